"""PostgreSQL, MariaDB and MySQL servers for tests, each on a Unix socket in its own directory.

`get_url(name)` starts a server on first use, and the server stops when the process exits. Under
pytest-xdist each worker has its own. TREE2CODE_MYSQLD is the path of MySQL's `mysqld`, because
system packages cannot install it beside MariaDB's.
"""

import atexit
import importlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

from tests.support import skip_or_fail
from tree2code.database.engines import SPARK_QUIET_SETTINGS

START_TIMEOUT_SECONDS = 180
DATABASE = "scores"
# These servers refuse to run as root.
PROCESS_OPTIONS = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}


@cache
def get_url(name):
    """Return the URL of the "postgres", "mariadb" or "mysql" server."""
    return start_postgres() if name == "postgres" else start_mysql(name)


def open_connection(name):
    """Return a connection with write privileges, in autocommit mode."""
    if name == "postgres":
        return import_driver("psycopg").connect(get_url(name), autocommit=True)
    socket_path = parse_qs(urlsplit(get_url(name)).query)["unix_socket"][0]
    return _connect_mysql(socket_path, DATABASE)


def start_postgres():
    psycopg = import_driver("psycopg")
    debian_directories = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb = Path(_find_program("initdb", *debian_directories)).resolve()
    directory = create_server_directory()
    data = directory / "data"
    _initialize_data(
        directory,
        [initdb, "-D", data, "-U", "tester", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"],
    )
    (data / "pg_hba.conf").write_text("local all tester trust\nlocal all all scram-sha-256\n")
    command = [initdb.with_name("postgres"), "-D", data, "-k", directory, "-h", "", "-F"]
    url = f"postgresql://tester@/postgres?host={quote(str(directory))}"
    _start_server(
        directory, command, signal.SIGINT, lambda: psycopg.connect(url).close(), psycopg.Error
    )
    return url


def start_mysql(name, server_options=("--skip-networking",)):
    pymysql = import_driver("pymysql")
    if name == "mariadb":
        server = _find_program("mariadbd", "/usr/sbin")
        installer = _find_program("mariadb-install-db")
        install_options = ["--auth-root-authentication-method=normal", "--skip-test-db"]
    else:
        server = installer = os.environ.get("TREE2CODE_MYSQLD") or skip_or_fail(
            "TREE2CODE_MYSQLD is not set to the path of MySQL's mysqld"
        )
        install_options = ["--initialize-insecure"]
        server_options = [*server_options, "--mysqlx=OFF", "--skip-log-bin"]
    directory = create_server_directory()
    socket_path = str(directory / "socket")
    options = ["--no-defaults", f"--datadir={directory / 'data'}", f"--tmpdir={directory}"]
    _initialize_data(directory, [installer, *options, *install_options])

    def create_database():
        with _connect_mysql(socket_path, None) as connection:
            connection.query(f"CREATE DATABASE {DATABASE} CHARACTER SET utf8mb4")

    command = [server, *options, f"--socket={socket_path}", *server_options]
    _start_server(directory, command, signal.SIGKILL, create_database, pymysql.Error)
    return f"{name}://root@/{DATABASE}?unix_socket={quote(socket_path)}"


@cache
def get_spark_session():
    """Return the local session that `spark://` finds."""
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(create_server_directory()),
    }
    builder = import_driver("pyspark.sql").SparkSession.builder.master("local[2]")
    return builder.config(map=SPARK_QUIET_SETTINGS | settings).getOrCreate()


def find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def create_server_directory():
    """Not under pytest's `tmp_path`, which can exceed the maximum length of a socket path."""
    directory = Path(tempfile.mkdtemp(prefix="tree2code-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    if PROCESS_OPTIONS:
        shutil.chown(directory, PROCESS_OPTIONS["user"])
    return directory


def _connect_mysql(socket_path, database):
    return import_driver("pymysql").connect(
        unix_socket=socket_path, user="root", database=database, charset="utf8mb4", autocommit=True
    )


def import_driver(module_name):
    try:
        return importlib.import_module(module_name)
    except ImportError:
        return skip_or_fail(f"{module_name} is not installed")


def _find_program(name, *directories):
    path = os.pathsep.join([os.environ["PATH"], *map(str, directories)])
    return shutil.which(name, path=path) or skip_or_fail(f"{name} is not installed")


def _initialize_data(directory, command):
    result = subprocess.run(
        command, cwd=directory, capture_output=True, text=True, **PROCESS_OPTIONS
    )
    assert result.returncode == 0, result.stdout + result.stderr


def _start_server(directory, command, stop_signal, connect, connection_error):
    """Start `command`, and retry `connect` until it no longer raises `connection_error`."""
    log_path = directory / "log"
    with log_path.open("wb") as log:
        server = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log, **PROCESS_OPTIONS)
    atexit.register(server.wait)
    atexit.register(server.send_signal, stop_signal)
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while True:
        try:
            return connect()
        except connection_error:
            assert server.poll() is None and time.monotonic() < deadline, log_path.read_text()
            time.sleep(0.1)
