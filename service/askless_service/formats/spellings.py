"""Whether names that differ only in case or spacing are one alternative."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from askless_service.formats.file_ballots import ANSWERS, FileBallots
from askless_service.formats.orders import split_answers


def looks_like_an_id(name: str) -> bool:
    """Whether a name is a token like `aB3`, whose case nobody types by mistake."""
    typed = (name.lower(), name.upper(), name.title(), name.capitalize())
    return name not in typed and " " not in name and any(map(str.isdigit, name))


def told_apart(groups: Sequence[str], ballots: FileBallots) -> set[str]:
    """Those groups of codes, each the spellings of one name, that the ballots show to differ.

    Two differ if they meet in a question, or on most rankings that have the rarer of them. On a
    few rankings, they are a name that was written twice.
    """
    group_of = {code: group for group in groups for code in group}
    spelt, apart = group_of.keys(), set[str]()
    mentions, meetings = Counter[str](), Counter[tuple[str, str]]()
    for record, count, *_ in ballots.records():
        asked = record[0] == ANSWERS
        for order in split_answers(record) if asked else [record[2:]]:
            by_group: dict[str, list[str]] = {}
            for code in spelt & set(order):
                mentions[code] += count
                by_group.setdefault(group_of[code], []).append(code)
            for group, codes in by_group.items():
                if asked and len(codes) > 1:
                    apart.add(group)
                for pair in combinations(sorted(codes), 2):
                    meetings[pair] += count
    for (first, second), count in meetings.items():
        if 2 * count > min(mentions[first], mentions[second]):
            apart.add(group_of[first])
    return apart
