"""The changes between two models that affect callers of the generated code."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from tree2code.formatting import format_label, format_list, quote_value
from tree2code.ir.symbols import Symbol, SymbolTable
from tree2code.tree import Feature, FeatureKind, Tree

_KIND_NAMES = {FeatureKind.TEXT: "text", FeatureKind.INTEGER: "an integer category"}
_LABEL_TYPE_NAMES = {str: "text", int: "integers", bool: "booleans", float: "decimals"}

# For each target, the symbols of the old and of the new model.
type SymbolTablePairs = list[tuple[SymbolTable, SymbolTable]]


def list_interface_changes(old: Tree, new: Tree, tables: SymbolTablePairs) -> list[str]:
    """Return one sentence for each change to the target, the features and the classes."""
    changes = []
    if old.target != new.target:
        changes.append(_describe_change("the target", *map(quote_value, (old.target, new.target))))
    before, after = ({feature.name: feature for feature in t.features} for t in (old, new))
    changes += _compare_membership(before, after, "feature", "features")
    symbols = ((a.language, a.features, b.features) for a, b in tables)
    changes += _compare_symbols("features", symbols)
    changes += _compare_order(before, after, "features")
    for name in filter(after.__contains__, before):
        feature_changes = _compare_features(before[name], after[name], tables)
        changes += [f"feature {quote_value(name)}: {change}" for change in feature_changes]
    return changes + _compare_outputs(old, new, tables)


def _compare_features(old: Feature, new: Feature, tables: SymbolTablePairs) -> list[str]:
    if old.kind is not new.kind:
        kinds = (_KIND_NAMES.get(f.kind, f"a {f.kind.name.lower()}") for f in (old, new))
        return [_describe_change("it", *kinds)]
    before, after = _describe_normalization(old), _describe_normalization(new)
    changes = [_describe_change("its text", before, after)] if before != after else []
    symbols = [
        (a.language, a.categories.get(old.name, {}), b.categories.get(old.name, {}))
        for a, b in tables
    ]
    if old.kind is not FeatureKind.BOOLEAN:
        changes += _compare_membership(old.categories, new.categories, "category", "categories")
        return changes + _compare_symbols("categories", symbols)
    # The categories of a boolean are only spellings, so its symbols correspond by position.
    symbols = [(name, a, dict(zip(a, b.values(), strict=False))) for name, a, b in symbols]
    cause = f", now spelled {'/'.join(map(str, new.categories))}"
    if old.categories == new.categories:
        cause = ", as it changed between a boolean and an enum"
    return changes + [change + cause for change in _compare_symbols("categories", symbols)]


def _compare_outputs(old: Tree, new: Tree, tables: SymbolTablePairs) -> list[str]:
    changes = []
    if old.has_no_match != new.has_no_match:
        changes.append(f"'no match' is {'now' if new.has_no_match else 'no longer'} a prediction")
    if old.output_names or new.output_names:
        after = {output.name: output for output in new.outputs}
        pairs = [(f"output {quote_value(o.name)}: ", o, after.get(o.name)) for o in old.outputs]
    else:
        pairs = [("", old.outputs[0], new.outputs[0])]
    order_changes = []
    for prefix, first, second in pairs:
        if second is None:
            continue  # reported as a change of the target
        if first.type is not second.type:
            old_type, new_type = _LABEL_TYPE_NAMES[first.type], _LABEL_TYPE_NAMES[second.type]
            changes.append(f"{prefix}the classes were {old_type} and are now {new_type}")
            tables = []
        if float not in (first.type, second.type):  # callers do not enumerate decimals
            texts = (
                [format_label(v) for v in first.values],
                [format_label(v) for v in second.values],
            )
            changes += [prefix + c for c in _compare_membership(*texts, "class", "classes")]
            order_changes += [prefix + change for change in _compare_order(*texts, "classes")]
    symbols = ((a.language, a.classes, b.classes) for a, b in tables)
    return changes + (_compare_symbols("classes", symbols) or order_changes)


def _describe_change(subject: str, old: str, new: str) -> str:
    return f"{subject} was {old} and is now {new}"


def _compare_membership(
    old: Collection[object], new: Collection[object], noun: str, plural: str
) -> list[str]:
    changes = []
    for verb, values, others in (("added", new, set(old)), ("removed", old, set(new))):
        if names := [quote_value(value) for value in values if value not in others]:
            changes.append(f"{noun if len(names) == 1 else plural} {verb}: {format_list(names)}")
    return changes


def _compare_order(old: Collection[str], new: Collection[str], plural: str) -> list[str]:
    shared = set(old) & set(new)
    is_reordered = [name for name in old if name in shared] != [n for n in new if n in shared]
    return [f"the {plural} are in a different order"] if is_reordered else []


def _compare_symbols(
    plural: str, symbols: Iterable[tuple[str, Mapping[Any, Symbol], Mapping[Any, Symbol]]]
) -> list[str]:
    """Return at most one sentence for values and one for names, however many languages change."""
    renumbered: dict[str, dict[Any, str]] = defaultdict(dict)  # by language, then by key
    renamed: dict[str, dict[Any, str]] = defaultdict(dict)
    for language, old, new in symbols:
        for key, before in old.items() if old != new else ():
            after = new.get(key, before)
            if before.value != after.value and None not in (before.value, after.value):
                renumbered[language][key] = f" {before.value} -> {after.value}"
            if before.name != after.name:
                renamed[language][key] = ""
    changes = []
    for attribute, by_language in (("values", renumbered), ("names", renamed)):
        if details := {**entries for entries in by_language.values()}:
            is_uniform = all(entries == details for entries in by_language.values())
            items = [
                quote_value(format_label(k)) + text * is_uniform for k, text in details.items()
            ]
            languages = ", ".join(by_language)
            changes.append(f"{languages} {attribute} of {plural} changed: {format_list(items)}")
    return changes


def _describe_normalization(feature: Feature) -> str:
    steps = [
        feature.cleaning.trim and f"{quote_value(feature.cleaning.trim)} trimmed",
        feature.cleaning.drop and f"{quote_value(feature.cleaning.drop)} dropped",
        "a decimal comma" if feature.cleaning.decimal == "," else "",
        "letter case ignored" if feature.ignore_case else "",
    ]
    return "read with " + ", ".join(filter(None, steps)) if any(steps) else "read verbatim"
