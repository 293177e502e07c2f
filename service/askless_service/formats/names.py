"""Names as people type them."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from askless.v1.ballot_pb2 import Alternative


def clean(name: str) -> str:
    """A name without the differences that nobody can see."""
    return unicodedata.normalize("NFC", name.replace("\xa0", " ").strip().strip("\0\u200b\ufeff "))


def folded(name: str) -> str:
    """A name without its case, spacing, letter width or final full stop, for comparing."""
    plain = unicodedata.normalize("NFKC", clean(name)).casefold()
    return " ".join(plain.split()).removesuffix(".")


def make_distinct(alternatives: Sequence[Alternative]) -> None:
    """Number the later of alternatives with one id: Write-In, Write-In (2)."""
    taken = {alternative.id for alternative in alternatives}
    copies: Counter[str] = Counter()
    for alternative in alternatives:
        name = alternative.id
        copies[name] += 1
        if copies[name] > 1:
            while (distinct := f"{name} ({copies[name]})") in taken:
                copies[name] += 1
            alternative.id = distinct
