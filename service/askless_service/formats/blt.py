"""BLT, the format of single transferable vote counts."""

import re
from collections.abc import Iterator

from askless.v1.ballot_pb2 import Alternative
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.names import clean
from askless_service.formats.orders import TIE
from askless_service.formats.source import Source

_MAX_CANDIDATES = 100_000
_QUOTED = r'"(?:[^"\\]|\\.|"")*"'


def read(source: Source, box: BallotBox) -> None:
    lines = (line for line in source.filled_lines() if line[0] != "#")
    sizes = re.fullmatch(r"(\d+)\s+(\d+)\s*(#.*)?", next(lines, ""))
    if not sizes or int(sizes[1]) > _MAX_CANDIDATES:
        raise ValueError("expected the numbers of candidates and of seats, like '4 2'")
    box.seats = int(sizes[2])
    numbers = [str(number + 1) for number in range(int(sizes[1]))]
    words = _next_words(lines)
    withdrawn = set()
    while words[0].startswith("-"):
        withdrawn |= {word.removeprefix("-") for word in words if word != "0"}
        if strangers := withdrawn.difference(numbers):
            raise ValueError(f"cannot withdraw {quoted(*sorted(strangers))}: no such candidate")
        words = _next_words(lines)
    # A skipped rank and a withdrawn candidate take no place in an order.
    codes = dict.fromkeys(["-", "0", *withdrawn], "")
    codes |= {n: box.declare(Alternative(id=n)) for n in numbers if n not in withdrawn}
    while words != ["0"]:
        _add_ballot(words, codes, box)
        words = _next_words(lines)
    texts = [text for line in lines for text in _texts(line)]
    if len(texts) < len(numbers):
        raise ValueError(f"expected {len(numbers)} names after the ballots, not {len(texts)}")
    for number, name in zip(numbers, texts, strict=False):
        if number in withdrawn:
            source.notes.append(f"{quoted(name)} withdrew, and is left out.")
        else:
            box.alternatives[codes[number]].id = clean(name) or number
    box.title = "".join(texts[len(numbers) :][:1])


def _next_words(lines: Iterator[str]) -> list[str]:
    line = next(lines, None)
    if line is None or line[0] == '"':
        raise ValueError("the ballots must end with a line that holds only 0, before the names")
    words = line.partition("#")[0]
    return (re.sub(r"\s*=\s*", "=", words) if "=" in words else words).split()


def _add_ballot(words: list[str], codes: dict[str, str], box: BallotBox) -> None:
    if words[0].startswith("("):  # The ballot paper's number.
        words = words[1:]
    if len(words) < 2 or words[-1] != "0":
        raise ValueError("expected a weight, the candidates and a closing 0, like '3 1 3 4 0'")
    weight, _, fraction = words[0].partition(".")
    if not weight.isdecimal() or fraction.strip("0"):
        raise ValueError(f"the weight {quoted(words[0])} is not a whole number of voters")
    order = "".join([codes.get(word) or _tier(word, codes) for word in words[1:-1]])
    box.add(order, int(weight), "worse")


def _tier(word: str, codes: dict[str, str]) -> str:
    try:
        return TIE.join(sorted(filter(None, [codes[number] for number in word.split("=")])))
    except KeyError as error:
        raise ValueError(f"{quoted(error.args[0])} is not a candidate's number") from None


def _texts(line: str) -> list[str]:
    """The quoted texts on a line, or else the line itself."""
    if found := re.fullmatch(rf"((?:{_QUOTED}\s*)++)(#.*)?", line):
        return [re.sub(r'[\\"]"', '"', text[1:-1]) for text in re.findall(_QUOTED, found[1])]
    return [re.sub(r'^"(.*)"$', r"\1", re.sub(r"\s+#\s.*", "", line))]
