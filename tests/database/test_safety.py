"""A source is only read, on one snapshot, and a failure changes no file."""

import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import tree2code
from tests import servers
from tests.database.stores import generate_orders
from tests.support import read_directory
from tree2code import progress
from tree2code.errors import InputError

SLEEP_FUNCTIONS = {"postgres": "pg_sleep(100)::text", "mysql": "SLEEP(100)"}
ACTIVE_QUERIES = {
    "postgres": "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
    "mysql": "SELECT id FROM information_schema.processlist WHERE state = 'User sleep'",
}


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def start_slow_training(server, directory):
    """Return the process, once the server runs its query, and the id of that query's session."""
    name = server.create_table(generate_orders(2))
    query = f"SELECT {SLEEP_FUNCTIONS[server.dialect_name]} AS x, verdict FROM {name}"
    command = [sys.executable, "-m", "tree2code", "train", server.url, "--query", query]
    process = subprocess.Popen(
        [*command, "-o", directory / "m.json"],
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with SIGINT ignored, and a child would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    return process, wait_until(lambda: server.run_statement(ACTIVE_QUERIES[server.dialect_name]))[
        0
    ][0]


def test_an_interrupt_cancels_the_servers_query(server, tmp_path):
    process, _ = start_slow_training(server, tmp_path)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert (process.returncode, read_directory(tmp_path)) == (130, {})
    assert not server.run_statement(ACTIVE_QUERIES[server.dialect_name])


SLOW_QUERIES = {
    "sqlite": "WITH RECURSIVE r(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM r) "
    "SELECT x, x % 2 AS y FROM r",
    "duckdb": "SELECT range AS x, range % 2 AS y FROM range(1000000000000)",
    "clickhouse": "SELECT number AS x, number % 2 AS y FROM numbers(1000000000000)",
    "spark": "SELECT id AS x, id % 2 AS y FROM range(1000000000000)",
}


@pytest.mark.parametrize(
    "store",
    [
        "sqlite",
        "duckdb",
        *(pytest.param(e, marks=pytest.mark.long) for e in ("clickhouse", "spark")),
    ],
    indirect=True,
)
def test_an_interrupt_stops_an_embedded_engine(store, request):
    if store.engine == "spark":  # after a failure, the job would block every later test
        request.addfinalizer(servers.get_spark_session().sparkContext.cancelAllJobs)
    store.create_table(generate_orders(2))
    events = []

    def interrupt_scan(stage, fraction):
        events.append(stage)
        if events[-30:] == [stage] * 30 and (store.engine == "sqlite" or "Counting" in stage):
            raise KeyboardInterrupt

    with progress.listener.set(interrupt_scan), pytest.raises(KeyboardInterrupt):
        tree2code.train(store.url, query=SLOW_QUERIES[store.engine])
    wait_until(lambda: not any("_resolve_future" in t.name for t in threading.enumerate()))


def test_a_lost_connection_is_an_error(server, tmp_path):
    process, session_id = start_slow_training(server, tmp_path)
    is_postgres = server.engine == "postgres"
    server.run_statement(
        f"SELECT pg_terminate_backend({session_id})" if is_postgres else f"KILL {session_id}"
    )
    message = process.communicate(timeout=30)[1]
    assert (process.returncode, read_directory(tmp_path)) == (2, {})
    assert "could not read it" in message and "Traceback" not in message


def test_a_missing_privilege_is_an_error_and_no_file_holds_the_password(server, cli):
    name = server.create_table(generate_orders(50))
    if server.engine == "postgres":
        user = "analyst"
        server.run_statement("CREATE ROLE analyst LOGIN PASSWORD 'hunter2'")
    else:
        user = "analyst@localhost"
        server.run_statement(f"CREATE USER {user} IDENTIFIED BY 'hunter2'")
        server.run_statement(f"GRANT INSERT ON {name} TO {user}")
    scheme, _, rest = server.url.partition("://")
    url = f"{scheme}://analyst:hunter2@{rest.partition('@')[2]}"
    result = cli("train", url, "--table", name, "-o", "m.json", "-o", "m.sql")
    assert result.code == 2 and "denied" in result.err and not Path("m.json").exists()
    server.run_statement(f"GRANT SELECT ON {name} TO {user}")
    result = cli("train", url, "--table", name, "-o", "m.json", "-o", "m.sql", "--tests")
    assert result.code == 0
    assert not any(
        b"hunter2" in text for text in [*read_directory(Path()).values(), result.err.encode()]
    )


def test_every_scan_reads_one_snapshot(server):
    name = server.create_table(generate_orders(1000))

    def delete_rows(stage, fraction):
        if stage == "Sampling rows":
            server.run_statement(f"DELETE FROM {name}")

    with progress.listener.set(delete_rows):
        model = tree2code.train(server.url, table=name, max_rows=200)
    assert model.tree.counts.totals[0] == 1000
    assert server.run_statement(f"SELECT count(*) FROM {name}") == [(0,)]


@pytest.mark.parametrize("server", ["postgres"], indirect=True)
def test_a_query_cannot_write(server):
    server.run_statement("CREATE SEQUENCE order_numbers")
    with pytest.raises(InputError, match="read-only"):
        tree2code.train(server.url, query="SELECT nextval('order_numbers') AS x, 'a' AS y")


def test_a_second_statement_is_not_run(duckdb_store, tmp_path):
    duckdb_store.create_table(generate_orders(2))
    query = f"SELECT 1); COPY (SELECT 1) TO '{tmp_path}/out'; SELECT * FROM (SELECT 1"
    with pytest.raises(InputError, match="single statement"):
        tree2code.train(duckdb_store.url, query=query)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("store", ["sqlite", "duckdb"], indirect=True)
def test_a_database_file_is_unchanged(store):
    name = store.create_table(generate_orders(1000))
    before = read_directory(store.path.parent)
    tree2code.train(store.url, table=name, max_rows=200)
    assert read_directory(store.path.parent) == before
