"""`clickhouse://` URLs. ClickHouse's engine runs behind a minimal HTTP server on loopback."""

import base64
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

import tree2code
from tests.database.stores import Store, generate_customers
from tree2code.tree.serialization import serialize_tree

pytestmark = pytest.mark.long


class QueryHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        parameters = dict(parse_qsl(urlsplit(self.path).query))
        sql = (
            parameters.get("query", "")
            + self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        )
        self.server.requests.append((sql, parameters, self.headers["Authorization"]))
        query, output_format = re.fullmatch(r"(?s)(.*?)(?:\sFORMAT (\w+))?\s*", sql).groups()
        body = self.server.engine.query(query, output_format or "TSV").bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def test_training_and_verification_over_http_are_read_only(cli, tmp_path):
    store, table = Store("clickhouse", tmp_path), generate_customers()
    name = store.create_table(table)
    with HTTPServer(("127.0.0.1", 0), QueryHandler) as server:
        server.engine, server.requests = store.open_connection(), []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"clickhouse://reader:a+b%2F@127.0.0.1:{server.server_port}/default"
        result = cli("train", url, "--table", name, "--max-depth", 2, "-o", "m.json", "-o", "m.sql")
        server.shutdown()
        server.engine.close()
    assert result.code == 0 and "ClickHouse" in result.err, result.err
    expected = tree2code.train(table, max_depth=2)
    assert serialize_tree(tree2code.load("m.json").tree) == serialize_tree(expected.tree)
    credentials = "Basic " + base64.b64encode(b"reader:a+b/").decode()
    scans = {(query["readonly"], user) for sql, query, user in server.requests if name in sql}
    assert scans == {("2", credentials)}
