"""Allocate the names of struct members and constants, and keep their meanings across retraining.

The default names depend only on the model's texts. So where texts collide, a new text could take
over another's name. A new model therefore pins the names that must differ from the defaults.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate

from tree2code.errors import InputError
from tree2code.formatting import format_option, quote_value
from tree2code.targets.identifiers import allocate_identifiers, to_ascii_words
from tree2code.tree import FeatureKind, Tree
from tree2code.tree.features import fold_case

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t char32_t
    char8_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
    virtual void volatile wchar_t while xor xor_eq
"""
_PLATFORM_NAMES = """
    cdecl complex errno far h_errno i386 imaginary int16_t int32_t int64_t interface linux
    math_errhandling mips near noreturn pascal size_t small sparc st_atime st_ctime st_mtime stderr
    stdin stdout sun uint16_t uint8_t unix
"""
# Reserved after the prefix; `t` would form size_t. A change here renames callers' members, so the
# templates' private names end in an underscore, which no member does.
_INTERFACE_NAMES = """
    class entry find flag gather input label node nodes number predict predict_array predict_many
    predict_proba rule_id step t trim
"""
RESERVED_NAMES = frozenset((_KEYWORDS + _PLATFORM_NAMES + _INTERFACE_NAMES).split())
SENTINEL_WORDS = ("missing", "unseen")
RESERVED_CONSTANTS = ("n_classes", "n_features")

# ("feature", name) or ("output", name) is a column; a constant's key adds its text to that.
type Key = tuple[str, ...]
type Names = dict[Key, str]
type Claims = defaultdict[str, set[Key]]  # the keys that have, had or prefer each name

CLASS_KEY: Key = ("output", "")  # the only output


def to_member_name(text: str) -> str:
    word = to_ascii_words(text).lower()
    return f"x_{word}" if word[:1].isdigit() else word


def allocate_names(
    model: Tree, feature_names: list[str], prefix: str, reserved_names: Collection[str] = ()
) -> Names:
    """Return each column's member name, and each constant's word after its column's name.

    `feature_names` are those of `model` after renaming.
    """
    columns = _list_columns(model)
    titles = {key: key[1] for key in columns}
    titles |= {("feature", f.name): n for f, n in zip(model.features, feature_names, strict=True)}
    members, reserved = _allocate_members(titles, prefix, reserved_names)
    for key, name in model.identifiers.items():
        is_current = key in members and to_member_name(titles[key]) == to_member_name(key[1])
        if is_current and name not in reserved:
            members[key] = name
    names = members | _allocate_words(model, members)
    names |= {key: word for key, word in model.identifiers.items() if len(key) > 2 and key in names}
    owners: dict[object, Key] = {}
    for key in names:
        name = names[key] if len(key) == 2 else _get_constant(key, names).upper()
        if owners.setdefault(name, key) != key:
            raise InputError(
                f"{quote_value(owners[name][-1])} and {quote_value(key[-1])} would both be named "
                f"{name} in C; change a column's name with {format_option('rename')}"
            )
    return names


def pin_identifiers(tree: Tree, like: Tree | None) -> Tree:
    """A text of `like` keeps its name. Any other text whose name is contested gets a suffix."""
    previous = _get_previous_names(tree, like) if like else {}
    columns = _list_columns(tree)
    words = {(*key, text): to_ascii_words(text).lower() for key in columns for text in columns[key]}
    defaults, reserved = _allocate_members({key: key[1] for key in columns}, "", ())
    kept = {key: name for key, name in previous.items() if key in defaults and name not in reserved}
    members = _resolve_members(defaults | kept, words, previous)
    defaults |= _allocate_words(tree, members)
    names = defaults | members | {key: previous[key] for key in words if key in previous}
    pinned = {
        key: name
        for key, name in _resolve_constants(names, words, previous).items()
        if name != defaults[key]
    }
    return replace(tree, identifiers=frozendict({**tree.identifiers, **pinned}))


def _resolve_members(members: Names, words: Names, previous: Names) -> Names:
    """Add a suffix to each new column whose name, or one of whose sentinels, is contested."""
    new_keys = sorted(members.keys() - previous.keys() - {CLASS_KEY})
    claims: Claims = defaultdict(set)
    for key in new_keys:
        claims[to_member_name(key[1])].add(key)
    for key in (key for key in previous if len(key) == 2):
        claims[previous[key]].add(key)
    constants = {_get_constant(key, previous) for key in previous if len(key) > 2}
    constants.update(f"{members[key[:2]]}_{word}" for key, word in words.items() if "_" in word)
    for key in new_keys:
        sentinels = (f"{members[key]}_{word}" for word in SENTINEL_WORDS)
        if claims[members[key]] - {key} or not constants.isdisjoint(sentinels):
            members[key] = _add_suffix(to_member_name(key[1]), key[1], claims)
    return members


def _resolve_constants(names: Names, words: Names, previous: Names) -> Names:
    """Add a suffix to each new text's word if its constant is contested."""
    claims: Claims = defaultdict(set)
    for key, name in previous.items():
        if len(key) > 2:
            claims[_get_constant(key, previous)].add(key)
        elif key[0] == "feature":
            for word in SENTINEL_WORDS:
                claims[f"{name}_{word}"].add(key)
    for key, word in words.items():
        for candidate in {names[key]} if key in previous else {names[key], word}:
            claims[f"{names[key[:2]]}_{candidate}"].add(key)
    for key in sorted(words.keys() - previous.keys()):
        if claims[_get_constant(key, names)] - {key}:
            stem = f"{names[key[:2]]}_"
            names[key] = _add_suffix(stem + (words[key] or "x"), key[2], claims).removeprefix(stem)
    return names


def list_output_keys(tree: Tree) -> list[Key]:
    return [("output", name) for name in tree.output_names] or [CLASS_KEY]


def _list_columns(tree: Tree) -> dict[Key, list[str]]:
    """Return each column's texts that need a constant."""
    keys = [*(("feature", feature.name) for feature in tree.features), *list_output_keys(tree)]
    values = [*(f.categories for f in tree.features), *(o.values for o in tree.outputs)]
    texts = ([value for value in column if isinstance(value, str)] for column in values)
    return dict(zip(keys, texts, strict=True))


def _get_constant(key: Key, names: Mapping[Key, str]) -> str:
    return f"{names[key[:2]]}_{names[key]}"


def _allocate_members(
    titles: dict[Key, str], prefix: str, reserved_names: Collection[str]
) -> tuple[Names, frozenset[str]]:
    """Return the default names, and those that no member can have."""
    titles = {key: title for key, title in titles.items() if key != CLASS_KEY}
    outputs = [to_member_name(title) for key, title in titles.items() if key[0] == "output"]
    words = RESERVED_NAMES | set(map(to_member_name, titles.values()))
    reserved = RESERVED_NAMES.union(
        reserved_names,
        (f"{stem}_{word}" for stem in ("parse", prefix) for word in words),
        (*("outputs", f"label_{output}") for output in outputs),
    )
    # The space keeps an output distinct from a feature that was renamed to its name.
    texts = {key: title + " " * (key[0] == "output") for key, title in titles.items()}
    names = allocate_identifiers(texts.values(), to_member_name, reserved.__contains__)
    return {key: names[text] for key, text in texts.items()} | {CLASS_KEY: "class"}, reserved


def _allocate_words(tree: Tree, members: Mapping[Key, str]) -> Names:
    number_keys = {("feature", f.name) for f in tree.features if f.kind is FeatureKind.NUMBER}
    enum_names = {name for key, name in members.items() if key not in number_keys}
    sentinels = {"feature": SENTINEL_WORDS, "output": ("no_match",) * tree.has_no_match}

    def allocate_column(key: Key, texts: list[str]) -> Iterator[tuple[Key, str]]:
        def to_word(text: str) -> str:
            """A constant of `age` must not look like a constant of `age_group`."""
            word = to_ascii_words(text).lower()
            stems = accumulate(word.split("_")[:-1], "{}_{}".format, initial=members[key])
            return word if enum_names.isdisjoint(list(stems)[1:]) else f"x_{word}"

        def is_reserved(word: str) -> bool:
            return word in sentinels[key[0]] or f"{members[key]}_{word}" in RESERVED_CONSTANTS

        words = allocate_identifiers(texts, to_word, is_reserved)
        return (((*key, text), word) for text, word in words.items())

    return dict(*allocate_column(key, texts) for key, texts in _list_columns(tree).items())


def _get_previous_names(tree: Tree, like: Tree) -> Names:
    """Return the names of `like`. A category that only changed its case has its new key."""
    respelled: dict[Key, Key] = {
        ("feature", feature.name, fold_case(str(text))): ("feature", feature.name, str(text))
        for feature in tree.features
        if feature.ignore_case
        for text in feature.categories
    }
    names = allocate_names(like, [feature.name for feature in like.features], "")
    for key in [key for key in names if len(key) > 2]:
        if (new_key := respelled.get((*key[:2], fold_case(key[2])), key)) not in names:
            names[new_key] = names.pop(key)
    return names


def _add_suffix(name: str, text: str, claims: Claims) -> str:
    """Return `name` with an unclaimed suffix hashed from `text`, and claim the result."""
    digest = hashlib.sha256(text.encode()).hexdigest()
    candidates = (f"{name or 'x'}_{digest[:size]}" for size in range(4, 65, 4))
    claims[unique := next(c for c in candidates if not claims.get(c))] = {(text,)}
    return unique
