"""Calendar days, encoded as the number of days since 1970-01-01."""

import re
from datetime import date

EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
MIN_DAY = date.min.toordinal() - EPOCH_ORDINAL
MAX_DAY = date.max.toordinal() - EPOCH_ORDINAL
_ISO_PREFIX = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?=[T ]|\Z)")


def encode_date(value: date) -> float:
    """A datetime gives its own calendar day, whatever its time zone."""
    return float(value.toordinal() - EPOCH_ORDINAL)


def decode_date(day: float) -> date:
    return date.fromordinal(int(day) + EPOCH_ORDINAL)


def parse_iso_date(text: str) -> float:
    """Parse `YYYY-MM-DD`, ignoring a time after `T` or a space. Other text raises ValueError."""
    if (match := _ISO_PREFIX.match(text.strip())) is None:
        raise ValueError(text)
    return encode_date(date.fromisoformat(match[0]))
