"""The tree as indented text: one line per branch, or the textbook's nested dictionary."""

from tree2code.formatting import format_json
from tree2code.tree import RULE_LIST, Tree
from tree2code.visualization.node_summary import TABLE_ROOT_TITLE, NodeSummaries

# Without these limits, the size of the output would be quadratic in the depth.
MAX_TEXT_INDENT = 40
MAX_DICT_INDENT = 80


def render_text(tree: Tree) -> str:
    nodes = NodeSummaries(tree)
    lines = [f"{nodes.target}: {tree.summary}"]
    if nodes.is_table:
        lines[0] += "; the first that matches applies"
    for node in nodes.preorder[1:] or [0]:
        line, depth = "always", nodes.depth[node]
        if nodes.is_table:
            line = nodes.describe_branch(node)
        elif node:
            indent = "|   " * min(depth - 1, MAX_TEXT_INDENT)
            indent += f"[depth {depth}] " if depth > MAX_TEXT_INDENT else ""
            line = f"{indent}{nodes.get_title(nodes.parent[node])} {nodes.describe_branch(node)}"
        if nodes.is_leaf(node):
            support = nodes.describe_support(node)
            line += f": {nodes.get_title(node)}" + (support and f" ({support})")
        lines.append(f"{line}  {nodes.format_id(node)}")
    return "\n".join(lines) + "\n"


def render_dict(tree: Tree) -> str:
    """Write the JSON line by line, because `json.dumps` recurses once per level."""
    nodes = NodeSummaries(tree)
    labels = [format_json(label) for label in tree.classes]
    names = {index: format_json(feature.name) for index, feature in enumerate(tree.features)}
    names[RULE_LIST] = format_json(TABLE_ROOT_TITLE)
    lines = []
    stack: list[tuple[int, str, str] | str] = [(0, "", "")]
    while stack:
        if isinstance(entry := stack.pop(), str):
            lines.append(entry)
            continue
        node, key, comma = entry
        indent = "    " * min(nodes.depth[node], MAX_DICT_INDENT)
        if nodes.is_leaf(node):
            lines.append(f"{indent}{key}{labels[nodes.label[node]]}{comma}")
            continue
        lines.append(f"{indent}{key}{{\n{indent}  {names[nodes.feature[node]]}: {{")
        stack.append(f"{indent}  }}\n{indent}}}{comma}")
        children = nodes.get_children(node)
        for child, text in zip(children[::-1], _list_keys(nodes, children)[::-1], strict=True):
            stack.append((child, f"{format_json(text)}: ", "" if child == children[-1] else ","))
    return "\n".join(lines) + "\n"


def _list_keys(nodes: NodeSummaries, children: range) -> list[str]:
    if nodes.is_table:
        return [f"{nodes.format_id(child)}: {nodes.describe_branch(child)}" for child in children]
    conditions = [nodes.get_condition(child) for child in children]
    if conditions[0].feature.is_number:
        keys = [nodes.describe_branch(child) for child in children]
    elif all(c.is_inclusive and len(c.codes) + c.missing == 1 for c in conditions):
        return ["" if c.missing else str(c.values[0]) for c in conditions]
    else:  # some branch has several values; quoting each keeps the keys distinct
        sets = [f" {{{', '.join(map(repr, c.values))}}}" if c.codes else "" for c in conditions]
        keys = [c.op + s + " or missing" * c.missing for c, s in zip(conditions, sets, strict=True)]
    return ["" if key.startswith("is missing") else key for key in keys]
