"""Parse database URLs. No message quotes one: any part of a malformed URL may be the password."""

import os
import re
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from tree2code.errors import InputError
from tree2code.formatting import escape_text, format_choices

# The dialect of each scheme. As in SQLAlchemy, a scheme may be followed by `+driver`.
SCHEME_DIALECTS = {
    **{name: name for name in ("sqlite", "duckdb", "postgres", "mysql", "clickhouse", "spark")},
    **{"postgresql": "postgres", "mariadb": "mysql", "chdb": "clickhouse", "sc": "spark"},
}
URL_FORMATS = {
    "sqlite": "sqlite:///FILE",
    "duckdb": "duckdb:///FILE",
    "postgres": "postgresql://USER@HOST/DATABASE",
    "mysql": "mysql://USER@HOST/DATABASE",
    "clickhouse": "clickhouse://USER@HOST/DATABASE",
    "spark": "spark://HOST:PORT",
}
SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9]+)(?:\+\w+)?://")
CONNECT_TIMEOUT_SECONDS = 15
MYSQL_PARAMETERS = (
    *("user", "password", "host", "port", "database", "unix_socket", "charset", "connect_timeout"),
    *("ssl_mode", "ssl_ca", "ssl_cert", "ssl_key", "ssl_verify_cert", "ssl_verify_identity"),
)
MYSQL_SSL_MODES = ["DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"]


def split_scheme(url: str) -> tuple[str, str]:
    """Return the lower-case scheme without its driver, or "", and the text after `://`."""
    match = SCHEME.match(url)
    return (match[1].lower(), url[match.end() :]) if match else ("", url)


def find_dialect(url: str) -> str | None:
    return SCHEME_DIALECTS.get(split_scheme(url)[0])


def parse_file_url(url: str) -> Path:
    scheme, rest = split_scheme(url)
    if not rest.startswith("/"):
        raise InputError(f"the URL needs the form {scheme}:///FILE: three slashes, then the path")
    if not (path := Path(unquote(rest[1:].partition("?")[0]))).exists():
        raise InputError(f"there is no file {escape_text(path)}")
    return path


def parse_server_url(url: str) -> tuple[SplitResult, dict[str, str]]:
    """Return the parts of `url`, and its query parameters, in which `+` is not a space."""
    try:
        parts = urlsplit(url)
        if parts.port == 0 or "@" in parts.path or parts.fragment:
            raise ValueError
        pairs = [pair.split("=", 1) for pair in parts.query.split("&") if pair]
        if any("@" in pair[0] for pair in pairs):
            raise ValueError
        return parts, {unquote(key): unquote(value) for key, value in pairs}
    except ValueError:
        raise _build_url_error(url) from None


def parse_postgres_url(url: str, psycopg: Any) -> dict[str, Any]:
    """Return the connection parameters that libpq reads from `url`."""
    # libpq ends the password at its first @, and would print the remainder as a host name.
    rest = re.sub(r"^[^/?]*(?=@)", lambda m: m[0].replace("@", "%40"), split_scheme(url)[1])
    try:
        parameters = psycopg.conninfo.conninfo_to_dict(f"postgresql://{rest}")
    except psycopg.Error, ValueError:
        raise _build_url_error(url) from None
    path = rest.partition("?")[0].partition("/")[2]
    has_valid_ports = re.fullmatch(r"[\d,]*", parameters.get("port", ""))
    if "@" in path or "@" in parameters.get("host", "")[1:] or not has_valid_ports:
        raise _build_url_error(url)
    defaults = (
        {} if "PGCONNECT_TIMEOUT" in os.environ else {"connect_timeout": CONNECT_TIMEOUT_SECONDS}
    )
    return {**defaults, **parameters, "client_encoding": "UTF8"}


def parse_mysql_url(url: str) -> dict[str, Any]:
    """Return the arguments of `pymysql.connect`, which has no URL parser of its own."""
    parts, query = parse_server_url(url)
    query = {key.replace("-", "_"): value for key, value in query.items()}
    if query.keys() - set(MYSQL_PARAMETERS):
        raise InputError(f"after ? a MySQL URL takes only {', '.join(MYSQL_PARAMETERS)}")
    named = {"user": parts.username, "password": parts.password, "host": parts.hostname}
    named |= {"database": parts.path[1:], "port": str(parts.port or "")}
    values: dict[str, Any] = {key: unquote(value) for key, value in named.items() if value} | query
    for key, default in (("port", 3306), ("connect_timeout", CONNECT_TIMEOUT_SECONDS)):
        if not re.fullmatch(r"[1-9][0-9]{0,4}", text := str(values.get(key, default))):
            raise InputError(f"the {key} in a MySQL URL must be a positive integer")
        values[key] = int(text)
    values["password"] = values.get("password", os.environ.get("MYSQL_PWD", "")).encode()
    # `charset` only selects the encoding in transit, and utf8mb4 represents every other one.
    values["charset"] = "utf8mb4"
    tls = {key: values.pop(key) for key in list(values) if key.startswith("ssl_")}
    return values | _build_tls_arguments(tls)


def _build_tls_arguments(tls: dict[str, str]) -> dict[str, Any]:
    """Any TLS parameter turns on full verification, which only an explicit mode weakens."""
    mode = "VERIFY_IDENTITY" if tls else "PREFERRED"
    for key, weaker_mode in (("ssl_verify_identity", "VERIFY_CA"), ("ssl_verify_cert", "REQUIRED")):
        if tls.get(key, "").lower() in ("false", "0", "no"):
            mode = weaker_mode
    if (mode := tls.get("ssl_mode", mode).upper()) not in MYSQL_SSL_MODES:
        raise InputError(f"ssl_mode must be {format_choices(MYSQL_SSL_MODES)}")
    if mode == "DISABLED" or (mode == "PREFERRED" and tls.keys() <= {"ssl_mode"}):
        return {"ssl_disabled": mode == "DISABLED"}
    try:
        context = ssl.create_default_context(cafile=tls.get("ssl_ca"))
        if "ssl_cert" in tls:
            context.load_cert_chain(tls["ssl_cert"], tls.get("ssl_key"))
    except OSError as error:
        raise InputError(f"cannot load ssl_ca, ssl_cert or ssl_key: {error.strerror}") from None
    # The certificates that MySQL generates lack extensions that strict mode requires.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = mode == "VERIFY_IDENTITY"
    # As in MySQL's own client, a certificate authority that is named is never ignored silently.
    is_named = "ssl_ca" in tls and "ssl_verify_cert" not in tls
    if not mode.startswith("VERIFY") and not is_named:
        context.verify_mode = ssl.CERT_NONE
    return {"ssl": context}


def _build_url_error(url: str) -> InputError:
    return InputError(
        f"the URL needs the form {URL_FORMATS[str(find_dialect(url))]}, with known parameters, "
        "and with any of /?#[]% in a password percent-encoded"
    )
