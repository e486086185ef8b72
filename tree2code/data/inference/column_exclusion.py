"""Exclude identifiers, on which ID3 would split, writing their values into the generated code.

The evidence is a column's name and the form of its values. If only its cardinality speaks against
a column, and the labels depend on it, the user must decide. Weights count as repeated rows.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tree2code.data.inference.categories import EncodedFeature
from tree2code.data.source import TableSource, split_name
from tree2code.formatting import format_option, quote_value
from tree2code.tree import EncodedColumn, Feature, FeatureKind, FloatArray, IntArray

MIN_ROWS = 10  # below this, distinct values in every row are no evidence
SMALL_CARDINALITY = 50
MAX_LOOKUP_CARDINALITY = 300
MAX_CARDINALITY = 1000
EMPTY = "it is empty"
DATES = "it holds dates"
PERSONAL = "it looks like personal identifiers"
ROW_NUMBERS = "it numbers the rows"
TOO_MANY = f"it has {{:,}} different values, over {MAX_CARDINALITY:,}"

# Patterns for the result of `split_name`.
_PERSON = (
    "customer|cust|client|cliente|kunden?|user|patient|employee|emp|member|student|person|passenger"
    "|respondent|participant|applicant|candidate|borrower"
)
_CREDENTIAL = (
    r"(?:t[eé]l[eé]|cell)?phone|mobile|tel|tel[eé]fon\w*|fax|ssn|social security|nino|iban"
    "|passport|national(?: insurance)?|tax|licen[cs]e|account|acct|konto|card|policy|mrn|contact"
)
_NUMBER = "no|nr|num|number|nummer|ref|reference|key|code|#"
_PERSONAL_NAME = re.compile(
    rf"(?:.* )?(?:(?:{_PERSON}|{_CREDENTIAL}) ?(?:id|no|nr|number|nummer|#)|ssn|iban"
    rf"|(?:first|last|full|given|family|sur|vor|nach|{_PERSON}) ?name)"
)
_CODE_NAME = re.compile(rf"(?!.*(?:per |tax$))(?:.* )?(?:{_PERSON}|{_CREDENTIAL}) ?(?:{_NUMBER})?")
_PERSON_NAME = re.compile(rf"(?:{_PERSON}|name|nom|nombre|nome|姓名|(?:.* )?(?:address|street))")
_ID_NAME = re.compile(r"(?:.* )?(?:id|uuid|guid|identifier)|id .*")
_ROW_KEY_NAME = re.compile(r"(?:row|record|case)? ?(?:id|uuid|guid|identifier)")
_COUNTER_NAME = re.compile(
    rf"(?:.* )?(?:{_NUMBER}|serial)|(?:{_PERSON}|rule|row|line|index|idx|case|record|item|example"
    "|sample|instance|obs|seq|order|invoice|sku|编号|序号)s?|(?!.*(?:a|b|al|gr|ac)id$).*id"
)
_FREE_TEXT_NAME = re.compile(r"(?:.* )?(?:comment|description|note|remark|title|text|message)s?")
_QUANTITY_NAME = re.compile(
    r"\b(?:age|year|month|week|hour|minute|time|timestamp|floor|level|grade|size|count|quantity|qty"
    r"|score|weight|height|temperature|price|amount|total|revenue|income|balance|population)s?\b"
)

_NOT_NUMBER = r"(?!\d+\.\d+$|(?:\d*0)?[01] ?- ?\d*(?:00|99)$)"  # a decimal, or a band: 1000-1999
_SHORT_CODE = re.compile(rf"{_NOT_NUMBER}[^\W\d]{{0,4}}[-+( ]*\d[\d ()./-]{{2,30}}\w{{0,3}}")
_EMAIL = re.compile(r"\w@[\w-]+\.[\w.-]*[^\W\d]{2}")
_PERSONAL_CODE = re.compile(
    rf"(?i){_NOT_NUMBER}(?:[A-Z]{{1,3}}[ -]?)?[+(]*(?:\d[ ()./-]{{0,3}}){{9,24}}"  # 9+ digits
    r"(?:[A-Z]|(?:x|ext\.?) ?\d+)?"
    r"|[A-Z]{2}\d\d(?: ?[A-Z\d]){11,30}"  # IBAN
    r"|[A-Z]{2}(?: ?\d\d){3} ?[A-D]|\d{8}-?[A-Z]"  # British and Spanish national ids
    r"|(?:\d{1,3}\.){3}\d{1,3}|(?=.*\d)(?:[\dA-F][:-]?){12,128}(?<![:-])"  # IP address, UUID
)
_KEY_CODE = re.compile(rf"{_NOT_NUMBER}(?=(?:\D*\d){{4}})[\w-]{{6,64}}")  # A10482, 3f9c01d2
_SERIAL_CODE = re.compile(r"(\D{0,20})\d+")


class _Verdict(NamedTuple):
    reason: str
    is_certain: bool  # False if the column may also be the key of a lookup table
    value_count: int = 0


def is_identifier_name(name: str) -> bool:
    return any(pattern.fullmatch(split_name(name)) for pattern in (_PERSONAL_NAME, _ROW_KEY_NAME))


def is_personal(feature: Feature, column: EncodedColumn, is_target: bool = False) -> bool:
    """Return whether the values are names, e-mail addresses, or phone, account or id numbers."""
    name = split_name(feature.name)
    is_named, is_code_name = _PERSONAL_NAME.fullmatch(name), _CODE_NAME.fullmatch(name)
    if feature.kind is FeatureKind.TEXT:
        texts = [str(category)[:200] for category in feature.categories]
        has_names = len(texts) >= (4 if name == "name" else 8) and _PERSON_NAME.fullmatch(name)
        has_emails = any("@" in text and _EMAIL.search(text) for text in texts)
        if is_named or has_emails or (has_names and not is_target):
            return True
        texts = texts[:: len(texts) // MAX_CARDINALITY + 1]
        patterns = [_PERSONAL_CODE, _SHORT_CODE] if is_code_name else [_PERSONAL_CODE]
        code_count = sum(any(pattern.fullmatch(text) for pattern in patterns) for text in texts)
        return code_count > len(texts) / (4 if len(texts) > 8 else 2)
    if (bounds := _get_integer_bounds(values := _get_numbers(feature, column))) is None:
        return False
    low, high = bounds
    if (is_named and high > 1) or (is_code_name and low >= 1e5):
        return True
    # Unlike an amount, a phone or account number has a fixed length and is not round.
    is_timestamp = any(10**power <= low <= high < 2 * 10**power for power in (9, 12, 15, 18))
    if low < 1e8 or high >= 10 ** (len(str(low)) + (low >= 1e10)) or is_timestamp:
        return False
    is_varied = len(distinct := np.unique(values[~np.isnan(values)])) >= 5
    return is_varied and not _QUANTITY_NAME.search(name) and bool(np.median(distinct % 100) > 0)


def find_exclusions(
    table: TableSource,
    encoded: dict[int, EncodedFeature],
    optional_indices: Sequence[int],
    labels: IntArray,
    weights: FloatArray | None,
    is_only: bool,
) -> dict[int, str]:
    """Return the reasons by column index. With `is_only`, the table has no other candidate."""
    repeats = None if weights is None else np.maximum(weights, 1)
    judged = ((i, _judge_column(*encoded[i], repeats, is_only)) for i in optional_indices)
    verdicts = {index: verdict for index, verdict in judged if verdict}
    kept = [column for index, (_, column) in encoded.items() if index not in verdicts]
    doubtful = {index: verdict for index, verdict in verdicts.items() if not verdict.is_certain}
    error_weight = sum_conflicts(kept, labels, weights) if doubtful else 0
    for index, verdict in doubtful.items() if error_weight else ():
        feature, column = encoded[index]
        # Noise also causes conflicts in a longer table, so the other columns must be useless.
        is_large = verdict.value_count > SMALL_CARDINALITY
        if is_large and error_weight < 0.75 * sum_conflicts([], labels, weights):
            continue
        if sum_conflicts([*kept, column], labels, weights) < error_weight:
            keep = format_option("numeric" if feature.is_number else "categorical", feature.name)
            raise table.build_error(
                f"column {quote_value(feature.name)} looks like an identifier ({verdict.reason}), "
                f"but without it identical rows have different labels; keep it with {keep}, or "
                f"exclude it with {format_option('ignore', feature.name)}"
            )
    return {index: verdict.reason for index, verdict in verdicts.items()}


def sum_conflicts(
    columns: Sequence[EncodedColumn], labels: IntArray, weights: FloatArray | None
) -> float:
    """Return the weight of the rows that every tree over `columns` must misclassify."""
    hashes = np.zeros(len(labels), np.uint64)
    for column in columns:
        bits = np.nan_to_num(column + 0.0, nan=-0.0).view(np.uint64)
        hashes = (hashes ^ bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> 29
    groups, class_count = np.unique(hashes, return_inverse=True)[1], int(labels.max()) + 1
    pairs, pair_indices = np.unique(groups * class_count + labels, return_inverse=True)
    totals = np.bincount(pair_indices, weights)
    order = np.lexsort((totals, pairs // class_count))
    is_minority = np.diff(pairs[order] // class_count) == 0
    return float(totals[order][:-1][is_minority].sum())


def _judge_column(
    feature: Feature, column: EncodedColumn, repeats: FloatArray | None, is_only: bool
) -> _Verdict | None:
    is_filled = ~np.isnan(column) if feature.is_number else column != feature.missing_code
    if not is_filled.any():
        return _Verdict(EMPTY, True)
    row_count = int(np.count_nonzero(is_filled) if repeats is None else repeats[is_filled].sum())
    verdict = _judge_cardinality(feature, column, row_count, is_only)
    if is_personal(feature, column):
        return _Verdict(verdict.reason if verdict else PERSONAL, True)
    return verdict


def _judge_cardinality(
    feature: Feature, column: EncodedColumn, row_count: int, is_only: bool
) -> _Verdict | None:
    name, is_text = split_name(feature.name), feature.kind is FeatureKind.TEXT
    bounds = _get_integer_bounds(_get_numbers(feature, column))
    if not (is_text or bounds):
        return None
    is_consecutive = bounds and row_count <= bounds[1] - bounds[0] + 1 <= row_count / 0.9
    is_id, is_row_key = _ID_NAME.fullmatch(name), _ROW_KEY_NAME.fullmatch(name)
    if feature.is_number and not (is_consecutive or is_id or _COUNTER_NAME.fullmatch(name)):
        return None
    value_count = len(np.unique(column[column >= 0]) if feature.is_number else feature.categories)
    is_small = value_count <= SMALL_CARDINALITY
    if value_count < 3 or (is_only and not is_row_key and (is_small or not is_text)):
        return None
    is_counter = bool(is_consecutive) and value_count == row_count
    reason = f"it identifies rows: {value_count:,} different values in {row_count:,} cells"
    verdict = _Verdict(ROW_NUMBERS if is_counter else reason, True, value_count)
    # An id with few values and many rows for each, such as `store_id`, is a category.
    min_id_count = min(row_count, max(8, row_count / 3), SMALL_CARDINALITY + 1)
    if is_row_key or (is_id and value_count >= min_id_count):
        return verdict
    if bounds and _is_row_number(name, bounds[0], value_count, row_count, is_counter):
        is_certain = _COUNTER_NAME.fullmatch(name) or (bounds[0] > 1 and bounds[0] % 100 <= 1)
        return verdict._replace(is_certain=bool(is_certain) or not is_small)
    return None if feature.is_number else _judge_categories(feature, verdict, row_count)


def _is_row_number(name: str, low: int, value_count: int, row_count: int, is_counter: bool) -> bool:
    is_long_key = low >= 10_000 and value_count >= row_count / 3
    if _COUNTER_NAME.fullmatch(name) and (is_long_key or (is_counter and low % 100 <= 1)):
        return True
    # Consecutive integers from 12 are more likely ages than row numbers.
    is_quantity = _QUANTITY_NAME.search(name) or (1 < low < 100 and value_count < 100)
    return is_counter and row_count >= MIN_ROWS and not is_quantity


def _judge_categories(feature: Feature, verdict: _Verdict, row_count: int) -> _Verdict | None:
    name, value_count = split_name(feature.name), verdict.value_count
    texts = list(map(str, feature.categories[:MAX_CARDINALITY]))
    prefixes = {match[1] if (match := _SERIAL_CODE.fullmatch(text)) else None for text in texts}
    is_serial = len(prefixes) == 1 and any(prefixes)  # D1, D2, D3
    is_coded = len(texts) > 4 and 2 * sum(bool(_KEY_CODE.fullmatch(t)) for t in texts) > len(texts)
    is_key = is_coded or (_COUNTER_NAME if is_serial else _PERSON_NAME).fullmatch(name)
    min_count = 0.7 * row_count if row_count >= MIN_ROWS else row_count if is_key else np.inf
    if feature.kind is not FeatureKind.TEXT or value_count < min_count:
        if value_count > MAX_CARDINALITY:
            return _Verdict(TOO_MANY.format(value_count), True)
        if value_count <= SMALL_CARDINALITY or row_count >= 10 * value_count:
            return None
        reason = f"it has {value_count:,} different values, with under 10 rows for each"
        verdict = verdict._replace(reason=reason)
    has_digits = 2 * sum(bool(re.search(r"\d", text)) for text in texts) > len(texts)
    max_count = SMALL_CARDINALITY if has_digits else MAX_LOOKUP_CARDINALITY
    is_certain = is_serial or is_coded or value_count > max_count or _FREE_TEXT_NAME.fullmatch(name)
    return verdict._replace(is_certain=bool(is_certain))


def _get_numbers(feature: Feature, column: EncodedColumn) -> FloatArray:
    if feature.kind is FeatureKind.NUMBER:
        return column
    return np.array(feature.categories if feature.kind is FeatureKind.INTEGER else (), np.float64)


def _get_integer_bounds(values: FloatArray) -> tuple[int, int] | None:
    """Return None unless there are values and all are non-negative integers."""
    if not len(values) or (values[:64] > np.floor(values[:64])).any():
        return None
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    is_integer = low >= 0 and high.is_integer() and not (values > np.floor(values)).any()
    return (int(low), int(high)) if is_integer else None
