import pytest

from tests.targets.sql.hosts import open_host

QUICK_HOSTS = ("sqlite", "duckdb", "postgres", "mariadb")
SLOW_HOSTS = ("mysql", "spark", "clickhouse")
HOSTS = [*QUICK_HOSTS, *(pytest.param(name, marks=pytest.mark.long) for name in SLOW_HOSTS)]


@pytest.fixture(params=HOSTS)
def host(request):
    """Each engine that can be run."""
    return open_host(request.param)


@pytest.fixture(params=["postgres", "mariadb", pytest.param("mysql", marks=pytest.mark.long)])
def server(request):
    """Each engine that --db reaches over a connection."""
    return open_host(request.param)
