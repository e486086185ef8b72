from tree2code.cli import run_main

run_main()
