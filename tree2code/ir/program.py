"""A tree prepared for code generation."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

from tree2code.errors import InputError
from tree2code.formatting import format_list, format_option, quote_value
from tree2code.ir.lowering import Statement, lower_to_statements
from tree2code.ir.merging import OutputKind, Rule, get_node_outputs, merge_tree
from tree2code.options.generation import GenerationOptions
from tree2code.tree import Tree

# Compilers accept about 100 levels, but deeper indentation than this is unreadable.
MAX_NESTING_DEPTH = 20

# Merged rules by feature names and output kind, shared by the programs of one model.
type RuleCache = dict[tuple[tuple[str, ...], OutputKind], Rule]


class Program[O: GenerationOptions]:
    """`model` is the tree as saved; `tree` has the column names that the code uses."""

    def __init__(self, model: Tree, options: O, rule_cache: RuleCache | None = None) -> None:
        self.model, self.options = model, options
        self.tree = _rename_features(model, options)
        self.outputs: list[OutputKind] = ["label"]
        if options.rule_id:
            self.outputs.append("rule_id")
        if options.probabilities:
            if model.table_rules:
                option = format_option("probabilities", True)
                raise InputError(f"{option} needs training rows, and a decision table has none")
            self.outputs.append("shares")
        if options.reasons:
            self.outputs.append("reason")
        self._rule_cache = {} if rule_cache is None else rule_cache

    def get_rules(self, kind: OutputKind) -> Rule:
        key = tuple(feature.name for feature in self.tree.features), kind
        if key not in self._rule_cache:
            self._rule_cache[key] = merge_tree(self.tree, get_node_outputs(self.tree, kind))
        return self._rule_cache[key]

    @cached_property
    def reasons(self) -> dict[int, str]:
        """The reason for each rule id."""
        pairs = zip(self.tree.rule_ids.tolist(), get_node_outputs(self.tree, "reason"), strict=True)
        return {rule_id: str(reason) for rule_id, reason in sorted(p for p in pairs if p[1])}

    @property
    def function_kinds(self) -> list[OutputKind]:
        """The outputs that need a function of their own, if a reason is looked up by rule id."""
        return list(dict.fromkeys("rule_id" if k == "reason" else k for k in self.outputs))

    def lower_functions(
        self, kinds: Iterable[OutputKind] | None = None, **features: bool
    ) -> dict[OutputKind, list[Statement]]:
        """Return the body of each function. `features` are those of `lower_to_statements`."""
        return {
            kind: lower_to_statements(self.get_rules(kind), MAX_NESTING_DEPTH, **features)
            for kind in kinds or self.function_kinds
        }


def to_snake_case(name: str) -> str:
    """Convert `Unit Price` or `unitPrice` to `unit_price`. Letters of any script are kept."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", " ", name)
    words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in spaced).split()
    return "_".join(words).lower()


NAME_STYLES: dict[str | None, Callable[[str], str]] = {
    None: str,
    "snake": lambda name: to_snake_case(name) or name,
    "lower": str.lower,
    "upper": str.upper,
}


def _rename_features(tree: Tree, options: GenerationOptions) -> Tree:
    if not options.rename and not options.names:
        return tree
    names = [feature.name for feature in tree.features]
    if unknown := sorted(set(options.rename) - set(names)):
        raise InputError(
            f"{format_option('rename')}: the model has no column {quote_value(unknown[0])}; "
            f"it has {format_list([quote_value(name) for name in names])}"
        )
    old_names: dict[str, str] = {}
    for old in names:
        new = options.rename.get(old) or NAME_STYLES[options.names](old)
        if old_names.setdefault(new, old) != old:
            raise InputError(
                f"columns {quote_value(old_names[new])} and {quote_value(old)} would both be named "
                f"{quote_value(new)}; change one with {format_option('rename')}"
            )
    features = tuple(replace(f, name=new) for f, new in zip(tree.features, old_names, strict=True))
    return replace(tree, features=features)
