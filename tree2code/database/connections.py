"""Open an engine: in this process, or read-only and on one snapshot at the user's URL."""

import socket
import sqlite3
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from tree2code.database import dialects, engines, urls
from tree2code.database.engines import Database, Engine, QueryResult, import_driver, transpose_rows
from tree2code.errors import InputError, RunnerUnavailableError
from tree2code.formatting import escape_text, format_option, redact_passwords

EMBEDDED_ENGINES: dict[str, type[Engine]] = {
    "sqlite": engines.SQLite,
    "duckdb": engines.DuckDB,
    "spark": engines.Spark,
    "clickhouse": engines.ClickHouse,
}
# By default DuckDB caches a file's blocks in up to 80% of the machine's memory.
DUCKDB_MEMORY_LIMIT = "768MB"


class Postgres(Database):
    dialect = dialects.POSTGRES

    def __init__(self, url: str) -> None:
        psycopg = import_driver("psycopg", "psycopg[binary]")
        self.error_types = (psycopg.Error,)
        try:
            self.connection = psycopg.connect(**urls.parse_postgres_url(url, psycopg))
            self.connection.read_only = True
            self.connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            self.connection.execute("SET LOCAL jit = off")  # compiling a large tree takes minutes
            self.version = f"PostgreSQL {self.fetch_value('SHOW server_version').split()[0]}"
        except psycopg.Error as error:
            raise _build_connection_error(error) from None

    def run_query(self, sql: str) -> QueryResult:
        # Binary results are exact, and their protocol accepts only one statement.
        cursor = self.connection.execute(sql, binary=True)
        return transpose_rows(cursor.description, cursor.fetchall())

    def get_column_type(self, table: str, column: str) -> str:
        null = f"COALESCE((SELECT {column} FROM {table} LIMIT 0), NULL)"  # of a domain's base type
        name = "CASE typcategory WHEN 'E' THEN 'enum' ELSE format_type(oid, NULL) END"
        return str(self.fetch_value(f"SELECT {name} FROM pg_type WHERE oid = pg_typeof({null})"))


class MySQL(Database):
    dialect = dialects.MYSQL

    def __init__(self, url: str) -> None:
        pymysql = import_driver("pymysql", "pymysql")
        self.error_types = (pymysql.Error,)
        arguments = urls.parse_mysql_url(url)
        try:
            self.connection = pymysql.connect(**arguments)
            self.run_query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            self.run_query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
            version = self.fetch_value("SELECT version()")
        except (pymysql.Error, OSError, RuntimeError, OverflowError) as error:
            raise _build_connection_error(error) from None
        self.version = f"{'MariaDB' if 'MariaDB' in version else 'MySQL'} {version.split('-')[0]}"

    def run_query(self, sql: str) -> QueryResult:
        with self.connection.cursor() as cursor:
            cursor.execute(sql)
            return transpose_rows(cursor.description, cursor.fetchall())

    def get_column_type(self, table: str, column: str) -> str:
        columns = self.run_query(f"SHOW COLUMNS FROM {table}")
        types = dict(zip(map(str.lower, columns["Field"]), columns["Type"], strict=True))
        return str(types[column[1:-1].replace("``", "`").lower()])

    def close(self) -> None:
        if self.connection.open:
            self.connection.close()


class ClickHouseClient(Database):
    """A ClickHouse server's HTTP interface, or a chDB directory."""

    dialect = dialects.CLICKHOUSE

    def __init__(self, url: str) -> None:
        driver = import_driver("clickhouse_connect", "clickhouse-connect")
        self.error_types = (driver.driver.exceptions.ClickHouseError,)
        arguments: dict[str, Any]
        if urls.split_scheme(url)[0] == "chdb":
            import_driver("chdb", "chdb")
            arguments = {"interface": "chdb", "path": str(urls.parse_file_url(url))}
        else:
            # The driver parses the URL, but reads `secure` too late and `+` as a space.
            secure = urls.parse_server_url(url)[1].get("secure", "").lower() in ("true", "1")
            dsn = f"clickhouse://{urls.split_scheme(url)[1].replace('+', '%2B')}"
            interface = "https" if secure or "+https://" in url else None
            arguments = {"dsn": dsn, "interface": interface, "send_receive_timeout": 24 * 3600}
        try:
            self.connection = driver.get_client(**arguments)
            # An account that is read-only already may not change any setting.
            if self.connection.server_settings["readonly"].value == "0":
                for name in ("max_query_size", "max_ast_elements", "max_expanded_ast_elements"):
                    self.connection.set_client_setting(name, 100_000_000)
                self.connection.set_client_setting("readonly", 2)
        except (*self.error_types, RuntimeError, TypeError) as error:
            raise _build_connection_error(error) from None
        self.version = f"ClickHouse {self.connection.server_version}"

    def run_query(self, sql: str) -> QueryResult:
        return dict(self.connection.query_arrow(sql, use_strings=True).to_pydict())

    def get_column_type(self, table: str, column: str) -> str:
        return str(self.connection.query(f"DESCRIBE (SELECT {column} FROM {table})").first_row[1])


class LimitedDuckDB(engines.DuckDB):
    """DuckDB with bounded memory. It spills to a temporary directory, not beside the database."""

    def __init__(self, path: Path | None) -> None:
        duckdb = import_driver("duckdb", "duckdb")
        self.version, self.error_types = f"DuckDB {duckdb.__version__}", (duckdb.Error,)
        self.directory = tempfile.TemporaryDirectory(prefix="tree2code-")
        try:
            # A private instance has its own settings, even if the caller has the file open.
            config = {"memory_limit": DUCKDB_MEMORY_LIMIT, "temp_directory": self.directory.name}
            self.connection = duckdb.connect(config=config)
            if path:
                location = self.dialect.format_string(str(path.resolve()))
                stem = path.name.partition(".")[0]
                is_reserved = stem.lower() in ("", "main", "memory", "system", "temp")
                name = self.dialect.quote_name(f"{stem}_db" if is_reserved else stem)
                self.connection.execute(f"ATTACH {location} AS {name} (READ_ONLY); USE {name}")
            self.connection.execute("SET enable_progress_bar = true")
            self.connection.execute("SET enable_progress_bar_print = false")
        except duckdb.Error as error:
            raise _build_connection_error(error) from None

    def close(self) -> None:
        self.connection.close()
        self.directory.cleanup()


def open_engine(dialect: str, db: str | None) -> Engine:
    """Open the engine that verifies `dialect`. If `db` cannot be used, that is an InputError."""
    title, option = dialects.DIALECTS[dialect].title, format_option("db")
    if dialect not in urls.URL_FORMATS:
        raise (InputError if db else RunnerUnavailableError)(
            f"the {title} dialect was written from the vendor's documentation and has not been "
            f"run; {format_option('tests', True)} writes a query that checks it on your server"
        )
    if db is None and dialect in EMBEDDED_ENGINES:
        return EMBEDDED_ENGINES[dialect]()
    if db is None:
        example = format_option("db", urls.URL_FORMATS[dialect])
        raise RunnerUnavailableError(f"it needs a server: {example}")
    if urls.find_dialect(db) != dialect:
        raise InputError(f"{option} needs the form {urls.URL_FORMATS[dialect]} for this file")
    return open_database(db)


def open_database(url: str) -> Database:
    try:
        match urls.find_dialect(url):
            case "sqlite":
                return _open_sqlite(urls.parse_file_url(url))
            case "duckdb":
                return LimitedDuckDB(urls.parse_file_url(url))
            case "postgres":
                return Postgres(url)
            case "mysql":
                return MySQL(url)
            case "clickhouse":
                return ClickHouseClient(url)
        return _open_spark(url)
    except RunnerUnavailableError as error:  # the user asked for this server, so it is no skip
        raise InputError(str(error)) from None


def _open_sqlite(path: Path) -> Database:
    try:
        engine = engines.SQLite(path)
        engine.run_query("SELECT count(*) FROM sqlite_master")
    except sqlite3.Error as error:
        raise _build_connection_error(error) from None
    return engine


def _open_spark(url: str) -> Database:
    """`spark://` without a host is the active session, or else a local one."""
    builder = import_driver("pyspark.sql", "pyspark").SparkSession.builder
    scheme, rest = urls.split_scheme(url)
    parts, settings = urls.parse_server_url(url.partition(";")[0])
    is_connect = scheme == "sc"
    address = (parts.hostname, parts.port or (15002 if is_connect else 7077))
    master = f"spark://{parts.netloc}{'' if parts.port else ':7077'}"
    error_types: tuple[type[Exception], ...] = (OSError, ImportError)
    error_types += engines.list_spark_error_types()
    try:
        if parts.hostname:  # Spark itself retries for minutes
            socket.create_connection(address, urls.CONNECT_TIMEOUT_SECONDS).close()
        if is_connect:
            return engines.Spark(builder.remote(f"sc://{rest}").getOrCreate())
        if not (session := import_driver("pyspark.sql", "pyspark").SparkSession.getActiveSession()):
            builder = builder.master(master) if parts.hostname else builder
            session = builder.config(map=engines.SPARK_QUIET_SETTINGS | settings).getOrCreate()
        if parts.hostname and session.conf.get("spark.master") != master:
            raise ConnectionError("this process already has a Spark session with another master")
        if database := unquote(parts.path[1:]):
            session = session.newSession()
            session.catalog.setCurrentDatabase(database)
    except error_types as error:
        raise _build_connection_error(error) from None
    return engines.Spark(session)


def _build_connection_error(error: Exception) -> InputError:
    return InputError(f"cannot connect to the database: {format_driver_error(error)}")


def format_driver_error(error: BaseException) -> str:
    """Return the first line of a driver's message."""
    if (cause := getattr(error, "java_exception", None)) is not None:
        while (inner := cause.getCause()) is not None:
            cause = inner
        text = str(cause.getMessage())
    else:
        text = str(error.args[-1] if error.args and isinstance(error.args[0], int) else error)
    return escape_text(redact_passwords(text.strip().partition("\n")[0])[:300])
