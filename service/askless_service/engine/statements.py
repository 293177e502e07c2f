"""The one encoding of what a voter said: every answer and ballot is a run of statements.

A statement lists groups of alternatives, best group first. Each alternative is one token,
`alternative << 3 | link`, where the link says how it stands to the token before:

    RANKING  opens a statement in which every group beats the next
    CHOICE   opens a statement of two groups, where the best of all is in the first
    SKIP     opens a statement that lists a question the voter could not answer
    BELOW    opens the next group
    TIED     joins the group, whose members are equally good
    BESIDE   joins the group, whose members' order is unknown
    REST     is a last group: every alternative below this number that the statement left out
    ABSENT   comes before a REST, and names one that was not on offer and so is not in it

Stored sessions and ballots hold these tokens, so the numbers are part of the storage format.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from askless_service.engine.arrays import Ints, kernel, leaf

RANKING, CHOICE, SKIP, BELOW, TIED, BESIDE, REST, ABSENT = range(8)
LINK_BITS = 3
LINK_MASK = (1 << LINK_BITS) - 1


def _group(members: Sequence[int], first: int, others: int) -> list[int]:
    tokens = [member << LINK_BITS | others for member in members]
    if tokens:
        tokens[0] += first - others
    return tokens


def order(alternatives: Sequence[int]) -> list[int]:
    """A ranking without ties, best first."""
    return _group(alternatives, RANKING, BELOW)


def tiers(groups: Sequence[Sequence[int]]) -> list[int]:
    """A ranking whose groups are ties, best first."""
    return [
        token
        for at, members in enumerate(groups)
        for token in _group(members, BELOW if at else RANKING, TIED)
    ]


def worse(alternatives: Sequence[int]) -> list[int]:
    """Continues a ranking with alternatives that are all worse, in no known order."""
    return _group(alternatives, BELOW, BESIDE)


def rest(offered: int, absent: Sequence[int] = ()) -> list[int]:
    """Ends a ranking: whatever it left out of the first `offered`, but the `absent`, is worse."""
    return [*_group(absent, ABSENT, ABSENT), offered << LINK_BITS | REST]


def choice(chosen: Sequence[int], others: Sequence[int]) -> list[int]:
    """The best of `chosen` and `others` is one of `chosen`."""
    return _group(chosen, CHOICE, BESIDE) + worse(others)


def skip(shown: Sequence[int]) -> list[int]:
    """A question that the voter could not answer."""
    return _group(shown, SKIP, BESIDE)


def split(tokens: Sequence[int]) -> Iterator[list[int]]:
    """Each statement in turn."""
    starts = [at for at, token in enumerate(tokens) if token & LINK_MASK <= SKIP]
    for start, end in zip(starts, [*starts[1:], len(tokens)], strict=False):
        yield list(tokens[start:end])


def groups(statement: Sequence[int]) -> list[list[int]]:
    """The groups that one statement lists, best first, without its REST."""
    found: list[list[int]] = []
    for token in statement:
        if token & LINK_MASK <= BELOW:
            found.append([])
        if token & LINK_MASK < REST:
            found[-1].append(token >> LINK_BITS)
    return found


def last_mentions(tokens: Sequence[int]) -> Iterator[int]:
    """The alternatives of the last statement, at a cost that the earlier ones do not add to."""
    for token in reversed(tokens):
        yield token >> LINK_BITS
        if token & LINK_MASK <= SKIP:
            return


@kernel
def spell_out(tokens: Ints) -> Ints:
    """The same statements with each REST replaced by the group that it stands for."""
    room = len(tokens)
    for token in tokens:
        if token & LINK_MASK == REST:
            room += 1 + (token >> LINK_BITS)
    if room == len(tokens):
        return tokens
    spelt = np.empty(room, np.int64)
    length = start = 0
    for at, token in enumerate(tokens):
        if token & LINK_MASK <= SKIP:
            start = at
        if token & LINK_MASK < REST:
            spelt[length] = token
            length += 1
        if token & LINK_MASK != REST:
            continue
        listed = np.zeros(token >> LINK_BITS, np.bool_)
        for earlier in tokens[start:at]:
            if earlier >> LINK_BITS < len(listed):
                listed[earlier >> LINK_BITS] = True
        link = BESIDE if tokens[start] & LINK_MASK == SKIP else BELOW
        for alternative in range(len(listed)):
            if not listed[alternative]:
                spelt[length] = alternative << LINK_BITS | link
                length += 1
                link = BESIDE
    return spelt[:length]


@leaf
def group_end(tokens: Ints, start: int) -> int:
    """Where the group that begins at `start` ends."""
    end = start + 1
    while end < len(tokens) and TIED <= tokens[end] & LINK_MASK <= BESIDE:
        end += 1
    return end


@leaf
def statement_end(tokens: Ints, start: int) -> int:
    """Where the statement that begins at `start` ends."""
    end = start + 1
    while end < len(tokens) and tokens[end] & LINK_MASK > SKIP:
        end += 1
    return end


@leaf
def position_of(alternative: int, positions: Ints, members: Ints, count: int) -> tuple[int, int]:
    """An alternative's position among the first `count` members, which it joins if it is new.

    Then the new count. `positions` holds those of all alternatives, or -1.
    """
    new = positions[alternative] < 0
    position = count if new else positions[alternative]
    positions[alternative], members[position] = position, alternative
    return position, count + new


@kernel
def localise(tokens: Ints, scratch: Ints) -> tuple[Ints, Ints]:
    """The alternatives of spelt-out statements as first met, and the same in positions among them.

    `scratch` holds -1 for every alternative, before and after.
    """
    (members, local), count = np.empty((2, len(tokens)), np.int64), 0
    for at in range(len(tokens)):
        position, count = position_of(tokens[at] >> LINK_BITS, scratch, members, count)
        local[at] = position << LINK_BITS | tokens[at] & LINK_MASK
    for at in range(count):
        scratch[members[at]] = -1
    return members[:count], local


@kernel
def _renumbered_rest(ranking: Ints, numbers: Ints) -> int:
    """The new number of a ranking's REST, or -1 if the new numbers of what it covers have gaps."""
    covered, count, highest = numbers[: ranking[-1] >> LINK_BITS].copy(), 0, -1
    for token in ranking[-2::-1]:
        if token & LINK_MASK != ABSENT:
            break
        if token >> LINK_BITS < len(covered):
            covered[token >> LINK_BITS] = -1
    for number in covered:
        count, highest = count + (number >= 0), max(highest, number)
    return count if count == highest + 1 else -1


@kernel
def renumber(tokens: Ints, numbers: Ints) -> Ints:
    """The statements with each alternative called `numbers[alternative]`, or left out if -1.

    No ABSENT remains. The REST of a lone ranking stays one token if it can, and if nothing else is
    left the ranking becomes a skip of it. A choice that loses a chosen alternative says nothing
    about the others, so it is left out whole.
    """
    last, covered = len(tokens) - 1, -1
    if last > 0 and tokens[last] & LINK_MASK == REST and statement_end(tokens, 0) > last:
        covered = _renumbered_rest(tokens, numbers)
    if covered < 0:
        tokens = spell_out(tokens)
    kept = np.empty(len(tokens), np.int64)
    length = start = 0
    while start < len(tokens):
        end = statement_end(tokens, start)
        kind = tokens[start] & LINK_MASK
        first, opener = length, kind
        for at in range(start, end):
            link = tokens[at] & LINK_MASK
            if link == REST and covered:
                if length == first:
                    kept[length], length = SKIP, length + 1
                kept[length], length = covered << LINK_BITS | REST, length + 1
            if link >= REST:
                continue
            number = numbers[tokens[at] >> LINK_BITS]
            if link == BELOW and length > first:
                opener = BELOW
            if number >= 0:
                kept[length] = number << LINK_BITS | (opener if opener >= 0 else link)
                length += 1
                opener = -1
            elif kind == CHOICE and at < group_end(tokens, start):
                length = first
                break
        start = end
    return kept[:length]
