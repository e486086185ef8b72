"""Fix the generated identifiers of a new model."""

from tree2code.targets.registry import TARGETS
from tree2code.tree import Tree


def pin_identifiers(tree: Tree, like: Tree | None = None) -> Tree:
    """Call it last on every new model, and never on a loaded one, whose names are in use."""
    for target in TARGETS.values():
        tree = target.pin_identifiers(tree, like)
    return tree
