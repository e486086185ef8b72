import re
import socket
import ssl
import subprocess
import traceback

import psycopg
import pytest

import tree2code
from tests import servers
from tests.support import WEATHER, find_program, read_directory
from tree2code.database.connections import open_database
from tree2code.database.urls import parse_mysql_url, parse_postgres_url
from tree2code.errors import InputError


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("h/d?password=ab+cd", {"password": "ab+cd"}),
        ("h/d?user=me@corp", {"user": "me@corp", "host": "h"}),
        ("u@a:1,b:2/d", {"host": "a,b", "port": "1,2"}),
        ("h?dbname=shop&port=6543", {"dbname": "shop", "port": "6543"}),
        ("u:p@ss@[::1]:5/d", {"password": "p@ss", "host": "::1"}),
        ("u@%2Frun%2FPG/d?connect_timeout=3", {"host": "/run/PG", "connect_timeout": "3"}),
    ],
)
def test_a_postgres_url_is_read_as_libpq_reads_it(rest, expected):
    assert parse_postgres_url(f"postgresql+psycopg://{rest}", psycopg).items() >= expected.items()


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("h/d?password=ab+cd", {"password": b"ab+cd"}),
        ("h/d?user=me@corp", {"user": "me@corp", "host": "h"}),
        ("h/d?port=3307&charset=latin1", {"port": 3307, "charset": "utf8mb4"}),
        ("u:p%2F@h:1?database=shop", {"password": b"p/", "port": 1, "database": "shop"}),
        ("h/d?ssl-mode=disabled", {"ssl_disabled": True}),
    ],
)
def test_a_mysql_url_gives_the_drivers_arguments(rest, expected):
    assert parse_mysql_url(f"mysql://{rest}").items() >= expected.items()


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("port=x", "port in a MySQL URL must be"),
        ("local_infile=1", "takes only"),
        ("ssl_mode=maybe", "ssl_mode must be"),
        ("ssl_ca=absent.pem", "cannot load ssl_ca"),
    ],
)
def test_an_invalid_mysql_parameter_is_named(query, message):
    with pytest.raises(InputError, match=message):
        parse_mysql_url(f"mysql://h/d?{query}")


def test_verification_without_an_authority_uses_the_systems():
    context = parse_mysql_url("mysql://h/d?ssl_verify_cert=true")["ssl"]
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)


def test_mysql_verifies_the_authority_and_the_host_name():
    directory = servers.create_server_directory()
    for name in ("server", "other"):
        command = [
            *(find_program("openssl"), "req", "-batch", "-x509", "-nodes", "-subj", f"/CN={name}"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-addext", "subjectAltName=IP:127.0.0.1"),
            *("-keyout", directory / f"{name}.key", "-out", directory / f"{name}.pem"),
        ]
        subprocess.run(command, capture_output=True, check=True)
    (directory / "server.key").chmod(0o644)
    port = servers.find_free_port()
    socket_url = servers.start_mysql(
        "mariadb",
        [
            *("--bind-address=127.0.0.1", f"--port={port}"),
            *(f"--ssl-cert={directory}/server.pem", f"--ssl-key={directory}/server.key"),
        ],
    )

    def read_cipher(host, query):
        # Through the socket, the expected host name is localhost, which the certificate lacks.
        url = f"{socket_url}&" if host == "localhost" else f"mysql://root@{host}:{port}/?"
        engine = open_database(url + query)
        return engine.run_query("SHOW STATUS LIKE 'Ssl_cipher'")["Value"][0]

    trusted, untrusted = (f"ssl_ca={directory}/{name}.pem" for name in ("server", "other"))
    assert read_cipher("127.0.0.1", trusted)
    assert read_cipher("localhost", f"{trusted}&ssl_mode=VERIFY_CA")
    assert read_cipher("localhost", "ssl_mode=REQUIRED")
    for host, query in [
        ("127.0.0.1", untrusted),
        ("127.0.0.1", f"{untrusted}&ssl_mode=REQUIRED"),
        ("127.0.0.1", "ssl_mode=VERIFY_IDENTITY"),
        ("localhost", trusted),
    ]:
        with pytest.raises(InputError, match="certificate verify failed"):
            read_cipher(host, query)


def test_mysql_does_not_fall_back_to_plain_text():
    with pytest.raises(InputError, match="SSL is required"):
        open_database(servers.get_url("mariadb") + "&ssl_mode=REQUIRED")


@pytest.fixture
def closed_port():
    """A port that this test holds, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.mark.parametrize(
    "dialect",
    [
        "postgres",
        "mysql",
        *(pytest.param(d, marks=pytest.mark.long) for d in ("clickhouse", "spark")),
    ],
)
def test_an_unreachable_server_stops_and_writes_nothing(cli, directory, closed_port, dialect):
    url = f"{dialect}://reader:hunter2@127.0.0.1:{closed_port}/shop"
    for arguments in ([WEATHER, "--dialect", dialect, "--db", url], [url, "--table", "t"]):
        result = cli("train", *arguments, "-o", "play.json", "-o", "play.sql")
        assert (result.code, read_directory(directory)) == (2, {})
        assert "cannot connect" in result.err and "hunter2" not in result.err


@pytest.mark.parametrize(
    "password", ["hun@ter2", "hun%zzter2", "hun/ter2", "hun#ter2", "hun?ter2", "hun[ter2"]
)
def test_no_connection_error_holds_the_password(server, password):
    scheme, _, rest = server.url.partition("://")
    with pytest.raises(InputError, match=r"percent-encoded|cannot connect") as error:
        open_database(f"{scheme}://stranger:{password}@{rest.partition('@')[2]}")
    assert not re.search("hun|ter2", "".join(traceback.format_exception(error.value, limit=0)))


@pytest.mark.parametrize(
    "command",
    [
        "train URL",
        "train WEATHER URL",
        "train WEATHER --like URL",
        "train WEATHER -o URL",
        "train WEATHER -o out.sql --db URL",
        "emit URL -o out.py",
        "emit play.json --template URL",
        "verify URL out.py",
        "verify play.json URL",
        "predict play.json URL",
        "evaluate play.json URL",
        "show URL",
        "diff play.json URL",
        "cases URL",
        "URL",
    ],
)
@pytest.mark.parametrize("scheme", ["postgresql", "oracle"])
def test_no_command_prints_the_password_of_a_misplaced_url(
    cli, weather, closed_port, command, scheme
):
    weather.save("play.json")
    url = f"{scheme}://reader:hunter2@127.0.0.1:{closed_port}/shop"
    result = cli(*({"URL": url, "WEATHER": WEATHER}.get(word, word) for word in command.split()))
    assert result.code == 2 and "hunter2" not in result.out + result.err


@pytest.mark.parametrize("function", [tree2code.load, tree2code.train])
def test_no_exception_holds_the_password_of_a_misplaced_url(function, closed_port):
    with pytest.raises((InputError, OSError)) as error:
        function(f"postgresql://reader:hunter2@127.0.0.1:{closed_port}/shop")
    assert "hunter2" not in "".join(traceback.format_exception(error.value, limit=0))
