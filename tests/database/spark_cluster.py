"""A standalone Spark cluster on loopback: a master and two worker processes."""

import os
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests import servers


@contextmanager
def start_cluster(directory):
    """Yield the master's URL once both workers have registered."""
    home = Path(servers.import_driver("pyspark").__file__).parent
    port = servers.find_free_port()
    url = f"spark://127.0.0.1:{port}"
    environment = os.environ | {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    }
    worker = ["worker.Worker", "--cores", "1", "--memory", "2g"]
    commands = {
        "master": ["master.Master", "--port", str(port)],
        **{name: [*worker, "--work-dir", directory / name, url] for name in ("first", "second")},
    }
    with ExitStack() as stack:
        for name, (class_name, *arguments) in commands.items():
            command = [home / "bin/spark-class", f"org.apache.spark.deploy.{class_name}"]
            command += ["--host", "127.0.0.1", "--webui-port", "0", *arguments]
            log = stack.enter_context((directory / f"{name}.log").open("wb"))
            process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.terminate)
        deadline = time.monotonic() + servers.START_TIMEOUT_SECONDS
        while (text := (directory / "master.log").read_text()).count("Registering worker") < 2:
            assert time.monotonic() < deadline, text
            time.sleep(0.5)
        yield url
