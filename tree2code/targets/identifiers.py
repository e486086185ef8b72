"""Convert users' text to valid, unique identifiers."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

TRANSLITERATIONS = str.maketrans(
    {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L"}
)
SIGNS = {"<=": " le ", ">=": " ge ", "<": " lt ", ">": " gt ", "+": " plus ", "%": " pct "}


def to_ascii_words(text: str) -> str:
    """Return ASCII letters, digits and single underscores, preserving case."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text.translate(TRANSLITERATIONS))
        text = "".join(
            c if c.isascii() else f" u{ord(c):04x} " if c.isalnum() else " "
            for c in decomposed
            if not unicodedata.combining(c)
        )
    text = re.sub(r"<=|>=|[<>+%]", lambda sign: SIGNS[sign[0]], text)
    text = re.sub(r"^-(?=\d)|(?<=[A-Za-z])-$", " minus ", text)
    return "_".join(re.findall(r"[A-Za-z0-9]+", text))


def allocate_identifiers(
    texts: Iterable[str],
    to_identifier: Callable[[str], str],
    is_reserved: Callable[[str], bool] = lambda _: False,
) -> dict[str, str]:
    """Return a unique identifier for each text.

    A collision gets a suffix hashed from the text alone, so that reordering changes no name.
    Among colliding texts, one that is already its own identifier keeps it.
    """
    preferred = {text: to_identifier(text) for text in texts}
    use_counts = Counter(preferred.values())
    names = {
        text: name
        for text, name in preferred.items()
        if name and not is_reserved(name) and (use_counts[name] == 1 or name == text)
    }
    used = set(names.values())
    for text in sorted(preferred.keys() - names.keys()):
        digest, base = hashlib.sha256(text.encode()).hexdigest(), preferred[text] or "x"
        candidates = (to_identifier(f"{base}_{digest[:size]}") for size in range(4, 65, 4))
        names[text] = next(n for n in candidates if n not in used and not is_reserved(n))
        used.add(names[text])
    return {text: names[text] for text in preferred}
