"""One table, saved in each file format and held in each form that `train` takes."""

import gzip
import zipfile

import openpyxl
import polars
import pyarrow
import xlwt

from tests.benchmarks import workloads

ODS = "application/vnd.oasis.opendocument.spreadsheet"
OPEN_DOCUMENT = "urn:oasis:names:tc:opendocument:xmlns"


def _format_csv(table, separator=",", **options):
    return table.to_csv(index=False, sep=separator, **options)


def _list_rows(table):
    return [list(table), *table.itertuples(index=False, name=None)]


def _format_arff(table):
    lines = ["@relation workload"]
    for name, column in table.items():
        is_category = column.dtype == "category"
        kind = "{" + ",".join(column.cat.categories) + "}" if is_category else "numeric"
        lines.append(f"@attribute {name} {kind}")
    return "\n".join([*lines, "@data", _format_csv(table, header=False)])


def _write_xlsx(table, path):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in _list_rows(table):
        sheet.append(row)
    book.save(path)


def _write_xls(table, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("table")
    for line, row in enumerate(_list_rows(table)):
        for column, value in enumerate(row):
            sheet.write(line, column, value)
    book.save(str(path))


def _write_ods(table, path):
    """Written as text, since odfpy would take longer than all the measurements."""

    def format_cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        text = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"

    rows = (
        f"<table:table-row>{''.join(map(format_cell, row))}</table:table-row>"
        for row in _list_rows(table)
    )
    namespaces = (
        f'xmlns:{name}="{OPEN_DOCUMENT}:{name}:1.0"' for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("mimetype", ODS, zipfile.ZIP_STORED)
        manifest = f'<manifest:manifest xmlns:manifest="{OPEN_DOCUMENT}:manifest:1.0"/>'
        archive.writestr("META-INF/manifest.xml", manifest)
        archive.writestr(
            "content.xml",
            f"<office:document-content {' '.join(namespaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="table">{"".join(rows)}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def _build_writer(format_table, encoding="utf-8"):
    return lambda table, path: path.write_bytes(format_table(table).encode(encoding))


# Each writes a table to a path.
FILES = {
    "CSV": workloads.write_csv,
    "gzipped CSV": lambda table, path: path.write_bytes(
        gzip.compress(_format_csv(table).encode(), 1)
    ),
    "tabs, UTF-16": _build_writer(lambda table: _format_csv(table, "\t"), "utf-16"),
    "semicolons, decimal commas": _build_writer(lambda table: _format_csv(table, ";", decimal=",")),
    "pipes, cp1252": _build_writer(
        lambda table: _format_csv(table, "|").replace("echo", "écho"), "cp1252"
    ),
    "padded cells": _build_writer(lambda table: _format_csv(table).replace(",", ", ")),
    "aligned spaces": _build_writer(lambda table: _format_csv(table).replace(",", "   ")),
    "ARFF": _build_writer(_format_arff),
    "JSON": lambda table, path: table.to_json(path, orient="records"),
    "JSON Lines": lambda table, path: table.to_json(path, orient="records", lines=True),
    "Parquet": lambda table, path: table.to_parquet(path),
}
WORKBOOKS = {"xlsx": _write_xlsx, "xls": _write_xls, "ods": _write_ods}
IN_MEMORY = {
    "pandas, strings": workloads.convert_categories,
    "pandas, categories": lambda table: table,
    "Polars": lambda table: polars.from_pandas(workloads.convert_categories(table)),
    "Arrow": lambda table: pyarrow.Table.from_pandas(workloads.convert_categories(table)),
    "dict of lists": lambda table: table.to_dict("list"),
    "list of dicts": lambda table: table.to_dict("records"),
}
