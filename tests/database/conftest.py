import pytest

from tests.database.stores import ENGINES, Store


@pytest.fixture(scope="module", params=ENGINES)
def store(request, tmp_path_factory):
    return Store(request.param, tmp_path_factory.mktemp("store"))


@pytest.fixture
def duckdb_store(tmp_path):
    return Store("duckdb", tmp_path)


@pytest.fixture
def sqlite_store(tmp_path):
    return Store("sqlite", tmp_path)


@pytest.fixture(params=["postgres", "mariadb", pytest.param("mysql", marks=pytest.mark.long)])
def server(request, tmp_path):
    return Store(request.param, tmp_path)
