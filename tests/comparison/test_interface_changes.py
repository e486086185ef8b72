from dataclasses import replace

from tests.visualization import trees
from tests.visualization.trees import SplitSpec, build_tree
from tree2code.comparison.interface_changes import list_interface_changes
from tree2code.ir.symbols import Symbol, SymbolTable
from tree2code.pipeline.inspection import compare_interfaces, compare_models
from tree2code.targets.registry import TARGETS
from tree2code.tree import Feature, FeatureKind
from tree2code.tree.table_rules import Cell

X, Y = Feature("x", FeatureKind.NUMBER), Feature("y", FeatureKind.NUMBER)
COLOR = Feature("color", FeatureKind.TEXT, ("blue", "green", "red"))


def compare_c_interfaces(old, new):
    tables = TARGETS["c"].build_symbols(old), TARGETS["c"].build_symbols(new)
    return list_interface_changes(old, new, [tables])


def test_interface_changes_name_c_values():
    old = build_tree(0, [X, COLOR, Y], ("no", "yes"))
    color = replace(COLOR, categories=("amber", "blue", "red"))
    new = build_tree(1, [color, X, Feature("z", FeatureKind.NUMBER)], ("maybe", "no", "yes"))
    new = replace(new, target="verdict")
    expected = [
        "the target was 'label' and is now 'verdict'",
        "feature added: 'z'",
        "feature removed: 'y'",
        "the features are in a different order",
        "feature 'color': category added: 'amber'",
        "feature 'color': category removed: 'green'",
        "feature 'color': C values of categories changed: 'blue' 1 -> 2",
        "class added: 'maybe'",
        "C values of classes changed: 'no' 0 -> 1, 'yes' 1 -> 2",
    ]
    assert compare_c_interfaces(old, new) == expected
    assert len(compare_interfaces(old, new)) == len(expected), "more languages add no sentence"


def test_integers_keep_their_c_values():
    old = build_tree(0, [Feature("n", FeatureKind.INTEGER, (2, 3))], (5, 6))
    new = build_tree(1, [Feature("n", FeatureKind.INTEGER, (1, 2, 3))], (4, 5, 6))
    assert compare_c_interfaces(old, new) == [
        "feature 'n': category added: '1'",
        "class added: '4'",
    ]


def test_a_respelled_boolean_renames_its_c_constants():
    old, capitalized, new = (
        build_tree(
            SplitSpec(0, [0, 1], codes=[[0], [1]]), [Feature("on", FeatureKind.BOOLEAN, pair)]
        )
        for pair in (("no", "yes"), ("No", "Yes"), ("f", "t"))
    )
    assert compare_c_interfaces(old, capitalized) == []
    assert compare_c_interfaces(old, new) == [
        "feature 'on': C names of categories changed: 'no', 'yes', now spelled f/t"
    ]
    report = str(compare_models(old, new))
    assert report.startswith("The interface changed:\n  feature 'on': C")
    assert report.endswith("\n\nNo prediction changed.")


def test_one_sentence_lists_all_languages():
    def build_tables(language, first):
        return tuple(
            SymbolTable(language, classes={c: Symbol(c, v) for v, c in enumerate(order, first)})
            for order in ("ab", "ba")
        )

    old, new = build_tree(0, [], "ab"), build_tree(1, [], "ba")
    tables = [build_tables("One", 0), (SymbolTable("Two"),) * 2, build_tables("Three", 0)]
    assert list_interface_changes(old, new, tables) == [
        "One, Three values of classes changed: 'a' 0 -> 1, 'b' 1 -> 0"
    ]
    assert list_interface_changes(old, new, [*tables, build_tables("Four", 1)]) == [
        "One, Three, Four values of classes changed: 'a', 'b'"
    ]


def test_each_output_of_a_table_is_compared():
    def build_table(label, default=None):
        return trees.build_table([X], [(label, [Cell(0, ((0, 1),))])], default, ("carrier", "fee"))

    old = build_table(("post", 4.9))
    assert compare_interfaces(old, build_table(("post", 5.2))) == []
    assert compare_interfaces(old, build_table(("post", 5), default=("van", 9))) == [
        "'no match' is no longer a prediction",
        "output 'carrier': class added: 'van'",
        "output 'fee': the classes were decimals and are now integers",
    ]


def test_a_boolean_that_becomes_an_enum_is_reported():
    features = [Feature("on", FeatureKind.BOOLEAN, ("no", "yes"))]
    old = build_tree(SplitSpec(0, [0, 1], codes=[[0], [1]]), features)
    new = build_tree(SplitSpec(0, [0, 1], codes=[[0], [1]], missing=1), features)
    (change,) = compare_interfaces(old, new)
    assert "Java" in change and change.endswith("between a boolean and an enum")
