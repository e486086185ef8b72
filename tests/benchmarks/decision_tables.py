"""Time decision tables: generated Python beside zen-engine, and the commands on a large table.

python -m tests.benchmarks.decision_tables
"""

import logging

import zen

import tree2code
from tests.benchmarks.comparison import HEADING, format_comparison
from tests.benchmarks.measurement import TREE2CODE, format_duration, run_benchmarks
from tests.decision_tables.random_tables import SHAPES, generate_large_inputs, generate_large_table

COMMAND_HEADING = ("Command", "Table", "Time", "Target", "Met")


def compare_with_zen_engine(run):
    rule_count = run.choose_size(300, 20)
    rows = generate_large_inputs(run.seed, run.choose_size(1_000, 20))
    for shape in SHAPES:
        table = generate_large_table(run.seed, rule_count, shape)
        model = tree2code.compile_table(table.write_csv(run.directory / "rules.csv"))
        source, module = tree2code.emit(model, "python"), {}
        exec(source, module)
        predict = module["predict"]
        decision = zen.ZenEngine().create_decision(table.build_zen_model())
        ours = run.time_best(lambda predict=predict: list(map(predict, rows)))
        peer = run.time_best(lambda d=decision: list(map(d.evaluate, rows)), max_runs=3)
        if ours.result != [response["result"].get("result") for response in peer.result]:
            raise RuntimeError(f"the results differ on the {shape} table")
        line_count = source.count("\n") / rule_count
        work = f"One call, {rule_count} rules, {shape} ({line_count:.1f} lines per rule)"
        seconds = peer.seconds / len(rows), ours.seconds / len(rows)
        yield format_comparison(work, "zen-engine", *seconds, target=50)


def time_commands(run):
    rule_count = run.choose_size(1_500, 30)
    commands = [(("lint",), 2), (("compile", "-o", "rules.py", "--force"), 10)]
    for shape in SHAPES:
        generate_large_table(run.seed, rule_count, shape).write_csv(run.directory / "rules.csv")
        for arguments, target in commands:
            allowed = (0, 1) if arguments == ("lint",) else (0,)

            def run_command(arguments=arguments, allowed=allowed):
                return run.run_command(*TREE2CODE, *arguments, "rules.csv", allowed=allowed)

            seconds, output = run.time_best(run_command, max_runs=2)
            if b"stopped at its limit" in output:
                raise RuntimeError(f"the analysis of the {shape} table is incomplete")
            name, size = " ".join(arguments[:3]), f"{rule_count:,} rules, 7 inputs, {shape}"
            is_met = "yes" if seconds <= target else "no"
            yield f"`{name}`", size, format_duration(seconds), f"{target} s", is_met


if __name__ == "__main__":
    logging.disable()  # the random tables have gaps
    tables = {
        HEADING: {"python": compare_with_zen_engine},
        COMMAND_HEADING: {"commands": time_commands},
    }
    run_benchmarks(__doc__.splitlines()[0], tables, ("tree2code", "zen-engine"))
