"""Merge categories that differ only by letter case, Unicode normal form or padding."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tree2code.data.columns import narrow_codes
from tree2code.data.inference.categories import EncodedFeature
from tree2code.data.inference.column_exclusion import sum_conflicts
from tree2code.data.source import TableSource
from tree2code.formatting import format_option, quote_value
from tree2code.tree import EncodedColumn, Feature, FloatArray, IntArray, TextNormalization
from tree2code.tree.features import BOOLEAN_PAIRS, PADDING, fold_case, list_spellings

SPACES = re.compile("[ \t\u00a0\u2009\u202f\u3000]+")
INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
BOOLEAN_WORDS = {*pair for pair in BOOLEAN_PAIRS}


def merge_spellings(
    feature: Feature, codes: EncodedColumn, weights: FloatArray | None, known: Sequence[object] = ()
) -> EncodedFeature:
    """Keep the spelling in `known`, a model's categories, or else the most frequent one."""
    texts, known_texts = list(map(str, feature.categories)), list(map(str, known))
    if _count_distinct(known_texts) < len(known_texts):
        return feature, codes  # the model distinguishes spellings
    if _count_distinct([text.strip(PADDING) for text in texts]) < _count_distinct(texts):
        feature = replace(feature, cleaning=TextNormalization(trim=PADDING))
    trimmed = [text.strip(feature.cleaning.trim) for text in texts]
    is_plain = trimmed == texts and not known and "".join(texts).isascii()
    if is_plain and _count_distinct(texts) == len(texts):
        return replace(feature, ignore_case=True), codes
    counts = np.bincount(codes, weights, len(texts))[: len(texts)]
    styles = (str.islower, str.istitle, str.isupper)
    has_usual_style = max(styles, key=lambda style: counts[list(map(style, trimmed))].sum())
    # Non-ASCII text is first, because Straße accepts STRASSE but not the reverse.
    pairs = zip(trimmed, counts.tolist(), strict=True)
    ranks = sorted((t.isascii(), -count, not has_usual_style(t), t) for t, count in pairs if t)
    owners: dict[str, str] = {}
    for text in (*known_texts, *(rank[-1] for rank in ranks)):
        composed = unicodedata.normalize("NFC", text)
        category = composed if fold_case(text) in list_spellings(composed) else text
        for spelling in list_spellings(category) if fold_case(text) not in owners else ():
            owners.setdefault(spelling, category)
    categories = tuple(sorted({owners[fold_case(text)] for text in trimmed if text}))
    merged = replace(feature, categories=categories, ignore_case=True)
    code_map = [*map(merged.encode_value, texts), merged.missing_code]
    return merged, narrow_codes(code_map, merged.unseen_code).take(codes)


def _count_distinct(texts: Sequence[str]) -> int:
    return len({unicodedata.normalize("NFC", text).casefold() for text in texts})


def _list_variants(exact: Feature, merged: Feature, counts: FloatArray) -> list[tuple[int, int]]:
    """Return the codes of each rarer spelling and of its category's most frequent spelling."""
    codes = np.argsort(-counts[: len(exact.categories)], kind="stable").tolist()
    keys = [merged.encode_value(exact.categories[code]) for code in codes]
    main_codes = dict(zip(reversed(keys), reversed(codes), strict=True))
    return [(c, main_codes[k]) for c, k in zip(codes, keys, strict=True) if c != main_codes[k]]


def revert_harmful_merges(
    table: TableSource,
    exact: dict[int, EncodedFeature],
    merged: dict[int, EncodedFeature],
    labels: IntArray,
    weights: FloatArray | None,
) -> None:
    """Restore in `merged` each column whose spellings determine the label, as A and a may."""
    for index, (feature, codes) in list(merged.items()):
        original, original_codes = exact[index]
        _reject_lookalikes(table, feature)
        if len(feature.categories) == len(original.categories):
            continue
        counts = np.bincount(original_codes, weights).astype(np.float64)
        variants = _list_variants(original, feature, counts)
        others = [column for other, (_, column) in merged.items() if other != index]
        pairs = ([*context, c] for context in (others, []) for c in (original_codes, codes))
        before, after, solo_before, solo_after = (sum_conflicts(p, labels, weights) for p in pairs)
        has_conflicts = after > 2 * before or solo_after > solo_before == 0
        # In noisy data a few new conflicts are chance, so the spelling must predict the label.
        harmful = (v for v in variants[:100] if _has_own_label(original_codes, *v, labels, weights))
        if variants and (pair := next(harmful, variants[0] if has_conflicts else None)):
            _reject_merge(table, original, pair, "but their rows have different labels")
            merged[index] = exact[index]


def _has_own_label(
    codes: EncodedColumn, code: int, main_code: int, labels: IntArray, weights: FloatArray | None
) -> bool:
    variant, main = (
        np.bincount(labels[rows], None if weights is None else weights[rows], int(labels.max()) + 1)
        for rows in (codes == code, codes == main_code)
    )
    return bool(variant.max() - variant[main.argmax()] > 3 * np.sqrt(variant.sum()))


def merge_class_spellings(
    table: TableSource, exact: EncodedFeature, weights: FloatArray | None, known: Sequence[object]
) -> EncodedFeature:
    feature, codes = merge_spellings(*exact, weights, known)
    _reject_lookalikes(table, feature)
    counts = np.bincount(exact[1], weights).astype(np.float64)
    for code, main_code in [] if known else _list_variants(exact[0], feature, counts):
        # A typo is rare, and a word has one meaning; short codes such as mA and MA have two.
        text = str(exact[0].categories[code]).lower()
        if len(text) <= 2 and text not in BOOLEAN_WORDS and 3 * counts[code] > counts[main_code]:
            _reject_merge(table, exact[0], (code, main_code), "and both are common labels")
            return exact
    return feature, codes


def _reject_merge(table: TableSource, feature: Feature, codes: Sequence[int], cause: str) -> None:
    """Stop for a file. A program wrote typed or in-memory data, so its spellings are deliberate."""
    if table.name and not table.is_typed:
        first, second = (quote_value(feature.categories[code]) for code in sorted(codes))
        raise table.build_error(
            f"{first} and {second} in column {quote_value(feature.name)} differ only by letter "
            f"case, spacing or encoding, {cause}; pass {format_option('case_sensitive', True)} "
            "to keep them apart, or correct the cells"
        )


def _reject_lookalikes(table: TableSource, feature: Feature) -> None:
    """No target ignores inner spacing or invisible characters, so these cannot be merged."""
    first_codes: dict[str, int] = {}
    for code, text in enumerate(map(str, feature.categories) if feature.ignore_case else ()):
        visible = SPACES.sub(" ", INVISIBLE.sub("", text)).strip(" ").lower()
        if first_codes.setdefault(visible, code) != code:
            _reject_merge(table, feature, (first_codes[visible], code), "so one is likely a typo")
