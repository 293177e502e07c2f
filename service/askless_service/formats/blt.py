"""BLT, the format of single transferable vote counts."""

import re
from collections.abc import Iterator

from askless.text import counted
from askless.v1.ballot_pb2 import Alternative
from askless_service.app.runtime.limits import LUCE_ALTERNATIVES
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.names import clean
from askless_service.formats.orders import level
from askless_service.formats.source import Source

_QUOTED = r'"(?:[^"\\]|\\.|"")*"'
# `# 1: Ana`, `# Candidate 1 "Ana"` or `# ALTERNATIVE NAME 1: Ana`.
_NAMING_COMMENT = re.compile(
    r'#\s*(?:(?:candidate|alternative)(?: name)?\s*)?(\d+)\s*(?:[:=.)-]\s*|\s(?="))(\S.*)',
    re.IGNORECASE,
)
# After the names may come a title, a source and a comment.
_TRAILING_TEXTS = 3


def read(source: Source, box: BallotBox) -> None:
    commented: dict[str, str] = {}
    lines = _without_comments(source.filled_lines(), commented)
    sizes = re.fullmatch(r"(\d+)\s+(\d+)\s*(#.*)?", next(lines, ""))
    if not sizes or int(sizes[1]) > LUCE_ALTERNATIVES:
        raise ValueError("expected the numbers of candidates and of seats, like '4 2'")
    box.seats, box.hand_marked = int(sizes[2]), True
    numbers = [str(number + 1) for number in range(int(sizes[1]))]
    words, withdrawn, nicknames = _read_options(lines, numbers)
    # A skipped rank and a withdrawn candidate take no place in an order.
    codes = dict.fromkeys(["-", "0", *withdrawn], "")
    codes |= {n: box.declare(Alternative(id=n)) for n in numbers if n not in withdrawn}
    codes |= {nickname: codes[number] for nickname, number in nicknames.items()}
    while words != ["0"]:
        _add_ballot(words, codes, box)
        words = _next_words(lines)
    texts = [_texts(line) for line in lines]
    if sum(map(len, texts)) <= (len(numbers) > 1) and commented.keys() >= set(numbers):
        texts = [*([commented[number]] for number in numbers), *texts]
    elif not texts:
        source.notes.append("The file names no candidates, so their numbers stand for them.")
        texts = [numbers]
    names, box.title = _names_and_title(texts, len(numbers))
    for number, name in zip(numbers, names, strict=True):
        if number in withdrawn:
            source.notes.append(f"{quoted(name)} withdrew, and is left out.")
        else:
            box.alternatives[codes[number]].id = clean(name) or number


def _without_comments(lines: Iterator[str], names: dict[str, str]) -> Iterator[str]:
    """The other lines. The names that comments give to numbers are put in `names`."""
    for line in lines:
        if line[0] != "#":
            yield line
        elif (found := _NAMING_COMMENT.fullmatch(line)) and len(names) < LUCE_ALTERNATIVES:
            names.setdefault(found[1], _texts(found[2])[0])


def _read_options(
    lines: Iterator[str], numbers: list[str]
) -> tuple[list[str], set[str], dict[str, str]]:
    """The words of the first ballot, the withdrawn candidates, and the number of each nickname.

    Of the options in brackets, such as `[tie 3 2 1]`, only `withdrawn` and `nick` bear on ballots.
    """
    withdrawn: set[str] = set()
    nicknames: dict[str, str] = {}
    while (words := _next_words(lines))[0][0] in "-[":
        line = " ".join(words)
        while line.count("[") > line.count("]"):
            line = " ".join([line, *_next_words(lines)])
        for name, values in re.findall(r"\[\s*(\w+)([^]]*)\]", line):
            if name == "withdrawn":
                withdrawn.update(nicknames.get(word, word) for word in values.split())
            elif name == "nick":
                nicknames = dict(zip(values.split(), numbers, strict=False))
        others = re.sub(r"\[[^]]*\]", " ", line).split()
        if others and not others[0].startswith("-"):
            words = others
            break
        withdrawn |= {word.removeprefix("-") for word in others if word != "0"}
    if strangers := withdrawn.difference(numbers):
        raise ValueError(f"cannot withdraw {quoted(*sorted(strangers))}: no such candidate")
    return words, withdrawn, nicknames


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
        return level(filter(None, [codes[number] for number in word.split("=")]))
    except KeyError as error:
        raise ValueError(f"{quoted(error.args[0])} is not a candidate's number") from None


def _texts(line: str) -> list[str]:
    """The quoted texts on a line, or else the line itself."""
    if found := re.fullmatch(rf"((?:{_QUOTED}[\s,]*)++)(#.*)?", line):
        return [re.sub(r'[\\"]"', '"', text[1:-1]) for text in re.findall(_QUOTED, found[1])]
    return [re.sub(r'^"(.*)"$', r"\1", re.sub(r"\s+#\s.*", "", line))]


def _names_and_title(lines: list[list[str]], size: int) -> tuple[list[str], str]:
    """Names stand one after another, or one on each line with a party beside it."""
    texts = [text for line in lines for text in line]
    if len(texts) < size:
        raise ValueError(f"expected {counted(size, 'name')} after the ballots, not {len(texts)}")
    with_party = sum(len(line) > 1 for line in lines[:size])
    if len(texts) > size + 1 and with_party and len(lines) >= size:
        if 2 * with_party > size or (len(lines) == size + 1 and len(lines[0]) < size):
            texts = [line[0] for line in lines]
        elif len(lines[0]) < size:
            texts = []
    if not texts or (with_party and len(texts) > size + _TRAILING_TEXTS):
        raise ValueError(f"cannot tell the {size} names from other texts. Put one name on a line")
    return texts[:size], "".join(texts[size : size + 1])
