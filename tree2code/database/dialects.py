"""Each dialect as its differences from the defaults."""

import sys
from functools import partial

from tree2code.database import literals
from tree2code.database.dialect import TYPE_NAMES, Dialect

ISO_DATE = "[0-9]{{4}}-[01][0-9]-[0-3][0-9]"

SQLITE = Dialect(
    title="SQLite",
    type_names={"double": "REAL", "integer": "INTEGER", "boolean": "INTEGER", "text": "TEXT"},
    quotes=("`", "`"),  # a misspelt "name" would be parsed as a string
    format_string=partial(literals.format_concatenated_string, function="char"),
    has_string_escapes=False,
    format_double=literals.format_sqlite_double,
    format_typed_double=None,
    booleans=("0", "1"),
    infinity="9e999",
    to_double="CAST({0} AS REAL)",
    to_text="{0}",
    to_exact_text="{0} COLLATE BINARY",
    fold_ascii="{0} COLLATE NOCASE",
    is_typed="typeof({0}) <> 'text'",
    pads_decimals=False,
    parse_number="CAST({0} AS REAL)",
    # Compared with a cast, numeric text becomes a number; other text sorts above all numbers.
    is_number="{0} = CAST({0} AS NUMERIC)",
    coercing_literal="CAST({0} AS REAL)",
    convert_typed_number="{0}",
    infinity_text="9e999",
    number_comment="The casts compare text as a number. x = CAST(x AS NUMERIC) tests for one.",
    # With a time appended, date() rejects numbers and 'now'.
    parse_date="date(substr(trim({0}), 1, 10) || 'T00:00')",
    statement_wrapper="subquery",
    max_nesting_depth=10,  # 3.45 and earlier parse 18 levels, including the host query's
    max_columns=2000,
)

DUCKDB = Dialect(
    title="DuckDB",
    format_string=partial(literals.format_concatenated_string, function="chr"),
    has_string_escapes=False,
    infinity="CAST('Infinity' AS DOUBLE)",
    to_text="{0}::VARCHAR",
    require_text="COALESCE({0}, ''::VARCHAR)",
    to_exact_text='{0} COLLATE "C"',
    is_typed="typeof({0}) !~ 'VARCHAR|ENUM.*'",
    parse_number="TRY_CAST({0} AS DOUBLE)",
    is_strict_number="NOT contains({0}::VARCHAR, '_')",
    nan_to_null="NULLIF({0}, 'NaN'::DOUBLE)",
    greater_than="{0} {op} {1} AND {0} <= 'inf'::DOUBLE",  # is planned as one range check
    number_comment="NaN is missing too: it sorts above infinity, hence x <= 'inf'.",
    parse_date=f"TRY_CAST(regexp_extract({{0}}::VARCHAR, '^ *({ISO_DATE})', 1) AS DATE)",
    exclude_keyword="EXCLUDE",
    in_long_list="{0} IN [{1}]",  # version 1.1 plans each long IN (...) as a join over every row
)

POSTGRES = Dialect(
    title="PostgreSQL",
    type_names=TYPE_NAMES | {"double": "float8", "text": "text"},
    normalize_name=lambda name: name.encode()[:63].decode(errors="ignore"),
    format_string=literals.format_postgres_string,
    format_double=literals.format_shortest_double,
    format_typed_double=None,  # its decimals convert to doubles exactly, via text
    infinity="CAST('Infinity' AS float8)",
    to_double="CAST({0} AS float8)",
    to_text="{0}::text",
    to_exact_text='{0} COLLATE "C"',
    trim="btrim({0}, {characters})",
    fold_ascii='lower({0} COLLATE "C")',
    is_typed="pg_typeof(COALESCE({0}, NULL))::text "  # COALESCE gives a domain's base type
    "~ '^(smallint|integer|bigint|real|double.*|numeric|boolean)$'",
    parse_number="{0}::float8",
    is_number='{0}::text COLLATE "C" ~* '
    "'^[[:space:]]*[-+]?([0-9.]+(e[-+]?[0-9]+)?|inf(inity)?)[[:space:]]*$'",
    nan_to_null="NULLIF({0}, 'NaN'::float8)",
    greater_than="NULLIF({0}, 'NaN'::float8) {op} {1}",
    convert_typed_number="{0}::text::float8",  # an enum has no direct cast to float8
    # As JSON, a date is in ISO format under every DateStyle.
    parse_date=f"""substring(to_json({{0}})::text, '^" *({ISO_DATE})')::date""",
    expression_wrapper="subquery",
    statement_wrapper="subquery",
    max_columns=1600,
)

MYSQL = Dialect(
    title="MySQL and MariaDB",
    type_names=TYPE_NAMES
    | {
        "integer": "SIGNED",
        "boolean": "SIGNED",
        "text": "CHAR CHARACTER SET utf8mb4",
        "binary": "BINARY",
        "timestamp": "DATETIME",
    },
    quotes=("`", "`"),
    invalid_name_pattern=r".{65}|\s\Z|[\U00010000-\U0010ffff]",
    format_string=literals.format_mysql_string,
    concatenation=("CONCAT(", ", ", ")"),
    to_text="CONVERT({0} USING utf8mb4)",
    to_exact_text="CAST({0} AS BINARY)",  # even utf8mb4_bin ignores trailing spaces
    non_ascii_prefix="_utf8mb4 ",  # otherwise a MySQL view stores other bytes
    has_loose_collation=True,
    trim="TRIM({characters} FROM {0})",
    trim_multiple="REGEXP_REPLACE({0}, {pattern}, '')",
    has_translate=False,
    is_typed="CHARSET({0}) = 'binary'",
    parse_number="CAST({0} AS DOUBLE)",
    # Under NO_BACKSLASH_ESCAPES the escapes reach the pattern, where they mean the same.
    is_number=r"{0} REGEXP '^[ \t]*[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?[ \t\r]*$'",
    infinity_text="1.7976931348623157e308",
    parse_date="NULLIF(REGEXP_SUBSTR(TRIM(CONVERT({0} USING utf8mb4)), "
    "'^[0-9]{{4}}-(0[1-9]|1[0-2])-[0-3][0-9]'), '')",  # 0000-00-00 is missing
    max_columns=4096,
)

SPARK = Dialect(
    title="Spark SQL",
    type_names=TYPE_NAMES | {"text": "STRING"},
    quotes=("`", "`"),
    invalid_name_pattern=r"\$\{",
    format_string=literals.format_escaped_string,
    infinity="CAST('Infinity' AS DOUBLE)",
    to_text="CAST({0} AS STRING)",
    require_text="{0}",
    to_exact_text="{0} COLLATE UTF8_BINARY",
    trim="btrim({0}, {characters})",
    is_typed="typeof({0}) NOT RLIKE 'string|char'",
    parse_number="try_cast({0} AS DOUBLE)",
    is_strict_number="CAST({0} AS STRING) COLLATE UTF8_BINARY NOT RLIKE '(?i)[0-9.][dfp]'",
    nan_to_null="nanvl({0}, NULL)",
    greater_than="nanvl({0}, NULL) {op} {1}",
    parse_date=f"try_cast(regexp_extract(CAST({{0}} AS STRING), '^ *({ISO_DATE})', 1) AS DATE)",
    exclude_keyword="EXCEPT",
    max_arms=5000,  # twice that fails on the default heap
)

CLICKHOUSE = Dialect(
    title="ClickHouse",
    type_names={
        "double": "Nullable(Float64)",
        "integer": "Nullable(Int64)",
        "boolean": "Nullable(Bool)",
        "text": "Nullable(String)",
        "date": "Nullable(Date32)",
    },
    has_identifier_escapes=True,
    normalize_name=str,
    format_string=partial(literals.format_escaped_string, escape=literals.escape_utf8),
    format_double=literals.format_shortest_double,
    format_typed_double=None,
    infinity="inf",
    to_double="toFloat64({0})",
    to_text="toString({0})",
    trim="replaceRegexpAll({0}, {pattern}, '')",  # trimBoth would strip bytes, not characters
    fold_ascii="lower({0})",
    is_typed="NOT match(toTypeName({0}), 'String|Enum')",
    pads_decimals=False,
    # A Decimal converts to the nearest double only via text, and a Float32 only directly.
    parse_number="if(match(toTypeName({0}), 'Float|Bool'), CAST({0} AS Nullable(Float64)), "
    r"toFloat64OrNull(trimBoth(toString({0}), ' \t\r\n')))",
    # Text, because a literal outside the range of the type Date would be clamped.
    parse_date=f"nullIf(extract(toString({{0}}), '^ *({ISO_DATE})'), '')",
    expression_wrapper="lambda",
    exclude_keyword="EXCEPT",
    nan_to_null="if(isNaN({0}), NULL, {0})",
    is_not_true="NOT ifNull({0}, false)",
    large_query_settings="SET max_query_size = 1000000000, max_ast_elements = 100000000, "
    "max_expanded_ast_elements = 100000000",
)

SQLSERVER = Dialect(
    title="SQL Server",
    min_version="2017",  # for TRIM and TRANSLATE
    is_tested=False,
    type_names=TYPE_NAMES
    | {"double": "FLOAT", "boolean": "BIT", "text": "NVARCHAR(4000)", "timestamp": "DATETIME2"},
    quotes=("[", "]"),
    invalid_name_pattern=r".{129}",
    normalize_name=lambda name: name.lower().rstrip(" "),
    format_string=lambda text: literals.format_concatenated_string(text, "NCHAR", " + ", "N", True),
    has_string_escapes=False,
    concatenation=("(", " + ", ")"),
    format_double=literals.format_sqlserver_double,
    min_magnitude=sys.float_info.min,
    booleans=("0", "1"),
    to_double="CAST({0} AS FLOAT)",
    to_text="CAST({0} AS NVARCHAR(MAX))",
    to_exact_text="CAST({0} AS VARBINARY(MAX))",  # every collation ignores trailing spaces
    exact_literal="CAST({0} AS VARBINARY(MAX))",
    has_loose_collation=True,
    trim="TRIM({characters} FROM {0})",
    fold_operand="{0} COLLATE Latin1_General_BIN2",
    is_typed="CAST(SQL_VARIANT_PROPERTY({0}, 'BaseType') AS SYSNAME) NOT LIKE '%char'",
    parse_number="TRY_CAST({0} AS FLOAT)",
    is_number="CAST({0} AS NVARCHAR(MAX)) LIKE '%[0-9]%'",  # empty text would be cast to 0
    infinity_text="1.7976931348623157e308",
    parse_date="TRY_CONVERT(DATE, "
    "NULLIF(LEFT(LTRIM(CONVERT(NVARCHAR(40), {0}, 126)), 10), ''), 23)",
    statement_wrapper="subquery",
    is_not_true="IIF({0}, 1, 0) = 0",
    max_nesting_depth=8,  # of 10: IIF and COALESCE in a condition count as CASE
    max_columns=4096,
    max_view_columns=1024,
    max_operands=65_535,  # error 8632
)

BIGQUERY = Dialect(
    title="BigQuery",
    is_tested=False,
    type_names=TYPE_NAMES
    | {
        "double": "FLOAT64",
        "integer": "INT64",
        "boolean": "BOOL",
        "text": "STRING",
        "timestamp": "DATETIME",
    },
    quotes=("`", "`"),
    has_identifier_escapes=True,
    invalid_name_pattern=r".{301}|[!\"$()*,./;?@\[\\\]^`{}~\n]",
    has_table_paths=True,
    format_string=literals.format_escaped_string,
    format_double=literals.format_shortest_double,
    format_typed_double=None,
    infinity="CAST('Infinity' AS FLOAT64)",
    to_double="CAST({0} AS FLOAT64)",
    to_text="CAST({0} AS STRING)",
    to_exact_text="COLLATE({0}, '')",
    is_typed="TYPEOF({0}) <> 'STRING'",
    pads_decimals=False,
    parse_number="SAFE_CAST({0} AS FLOAT64)",
    nan_to_null="IF(IS_NAN({0}), NULL, {0})",
    parse_date="SAFE_CAST(REGEXP_EXTRACT(COLLATE(CAST({0} AS STRING), ''), "
    f"'^ *({ISO_DATE})') AS DATE)",
    exclude_keyword="EXCEPT",
    max_columns=10_000,
    max_characters=1_024_000,
    max_view_characters=256_000,
)

SNOWFLAKE = Dialect(
    title="Snowflake",
    is_tested=False,
    invalid_name_pattern=r".{256}",
    normalize_name=str,
    format_string=lambda text: literals.format_escaped_string(text, literals.escape_utf16, "''"),
    # A literal with an exponent may be fixed-point; a cast from text is a double in any case.
    format_double=partial(literals.format_short_decimal, format_long=literals.format_quoted_double),
    format_typed_double=literals.format_quoted_double,
    infinity="CAST('inf' AS DOUBLE)",
    to_text="TO_VARCHAR({0})",
    to_exact_text="COLLATE({0}, '')",
    is_typed="NOT IS_VARCHAR(TO_VARIANT({0}))",
    # TRY_TO_DOUBLE takes text only, and a double would lose digits as text.
    parse_number="COALESCE(AS_DOUBLE(TO_VARIANT({0})), TRY_TO_DOUBLE(TO_VARCHAR({0})), "
    "AS_BOOLEAN(TO_VARIANT({0}))::INT)",
    nan_to_null="NULLIF({0}, 'NaN'::DOUBLE)",
    greater_than="NULLIF({0}, 'NaN'::DOUBLE) {op} {1}",
    # The text of a date depends on DATE_OUTPUT_FORMAT, so only text is parsed.
    parse_date="IFF(IS_VARCHAR(TO_VARIANT({0})), TRY_TO_DATE(LEFT(TRIM(TO_VARCHAR({0})), 10), "
    "'YYYY-MM-DD'), TO_DATE(TO_VARIANT({0})))",
    exclude_keyword="EXCLUDE",
    is_not_true="NOT COALESCE({0}, FALSE)",
)

DIALECTS = {
    "sqlite": SQLITE,
    "duckdb": DUCKDB,
    "postgres": POSTGRES,
    "mysql": MYSQL,
    "spark": SPARK,
    "clickhouse": CLICKHOUSE,
    "sqlserver": SQLSERVER,
    "bigquery": BIGQUERY,
    "snowflake": SNOWFLAKE,
}
