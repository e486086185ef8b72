"""The identifiers in a query: the host's columns and tables, and the result columns."""

import re

from tree2code.database.dialects import DIALECTS
from tree2code.errors import InputError
from tree2code.formatting import format_label, format_option, quote_value
from tree2code.ir.program import Program
from tree2code.targets.identifiers import allocate_identifiers, to_ascii_words
from tree2code.targets.sql.options import SqlOptions

MAX_STEM_LENGTH = 48  # with a prefix or a suffix, a name must fit in PostgreSQL's 63 bytes


class SqlSymbols:
    """Construction raises InputError for a name that the dialect cannot express."""

    def __init__(self, program: Program[SqlOptions]) -> None:
        options, tree = program.options, program.tree
        self.dialect = dialect = DIALECTS[options.dialect]
        self._names = [feature.name for feature in tree.features]
        self._reserved = {name.lower() for name in (*self._names, tree.target)}
        self._qualifier = options.sql_alias and self._quote_name(options.sql_alias, "sql_alias")
        self.table = options.table and dialect.quote_table(options.table)
        self.view = options.view and dialect.quote_table(options.view, "view")
        # What the statement selects from, or None for a bare expression.
        self.source = f"{{{{ ref('{options.dbt_ref}') }}}}" if options.dbt_ref else self.table
        self.columns = {i: self._quote_name(self._names[i], "rename") for i in tree.used_features}
        self._validate_unique_names()

        self._table_words = set(re.findall(r"\w+", f"{options.table} {options.sql_alias}".lower()))
        self.inputs = self._qualifier or self.allocate_table_name("inputs")
        self.rule_id = self.allocate_name("rule_id")
        labels = list(map(format_label, tree.classes)) if options.probabilities else []
        self.probabilities = self._allocate_names("p", labels)
        self.reason = self.allocate_name("reason")
        self.predictions = self._allocate_names("prediction", list(tree.output_names)) or [
            self.allocate_name("prediction")
        ]
        self.results = [
            *[self.rule_id] * options.rule_id,
            *self.probabilities,
            *[self.reason] * options.reasons,
            *self.predictions,
        ]

    def qualify_column(self, column: int) -> str:
        name = self.columns[column]
        return f"{self._qualifier}.{name}" if self._qualifier else name

    def get_column_alias(self, column: int, role: str) -> str:
        """Return the quoted name of a value that is derived from a column."""
        name = self._names[column]
        stem = name if len(name.encode()) <= MAX_STEM_LENGTH else f"feature_{column + 1}"
        return self.dialect.quote_name(self.allocate_name(f"{stem}_{role}"))

    def allocate_name(self, name: str) -> str:
        """Prefix `name` until it differs from every column of the model."""
        while name.lower() in self._reserved:
            name = f"tree_{name}"
        return name

    def allocate_table_name(self, name: str) -> str:
        while (name := self.allocate_name(name)) in self._table_words:
            name = f"tree_{name}"
        return name

    def _allocate_names(self, prefix: str, texts: list[str]) -> list[str]:
        suffixes = allocate_identifiers(texts, _shorten_text).values()
        return [self.allocate_name(f"{prefix}_{suffix}") for suffix in suffixes]

    def _quote_name(self, name: str, option: str) -> str:
        return self.dialect.quote_name(self.dialect.validate_name(name, option))

    def _validate_unique_names(self) -> None:
        first_indices: dict[str, int] = {}
        for index, name in enumerate(self._names):
            other = first_indices.setdefault(self.dialect.normalize_name(name), index)
            if other != index and (other in self.columns or index in self.columns):
                option = format_option("rename")
                raise InputError(
                    f"{quote_value(self._names[other])} and {quote_value(name)} are the same "
                    f"column name in {self.dialect.title}; change one with {option}"
                )


def _shorten_text(text: str) -> str:
    """The end is kept, because a suffix there distinguishes colliding texts."""
    word = to_ascii_words(text).lower()
    return word if len(word) <= MAX_STEM_LENGTH else word[: MAX_STEM_LENGTH - 16] + word[-16:]
