"""What a voter's statements establish. Nothing else decides what is implied or exact."""

from collections.abc import Sequence

import numpy as np

from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, kernel
from askless_service.engine.statements import (
    BELOW,
    CHOICE,
    LINK_BITS,
    LINK_MASK,
    RANKING,
    SKIP,
    TIED,
    group_end,
    localise,
    number_locally,
    renumber,
    spell_out,
    split,
    statement_end,
)

# How a stands to b. Bit 0 says that a is at least as good as b, bit 1 the reverse.
OPEN, BETTER, WORSE, EQUAL = range(4)

# Between two large ties, each member is linked to this many on the other side, not to all.
_MOST_LINKS = 4


class Evidence:
    """The answers, with their closure, tiers and skips.

    `order[a, b]` is OPEN, BETTER, WORSE or EQUAL. Where statements conflict the later one wins,
    and `consistent` is false. Fallible statements imply nothing, so they leave every pair open.
    `askable[a, b]` says that a pair is open, and was neither skipped nor called a tie.
    `skips` counts the skipped questions that showed each alternative. `questions` counts the
    statements, but for the first `kept`, which are from earlier sessions.
    """

    def __init__(
        self, size: int, tokens: Sequence[int] | Ints = (), fallible: bool = False, kept: int = 0
    ):
        self.size, self.fallible, self.tokens = size, fallible, np.asarray(tokens, np.int64)
        self.stated, self.order, self.consistent, self.askable, self.skips, statements = _read(
            self.tokens, size, fallible
        )
        self.questions = statements - kept

    def constraints(self) -> Ints:
        """Rows (better, worse): the Hasse diagram of hard answers, or all fallible ones."""
        return strict_pairs(self.stated) if self.fallible else covers(self.stated, self.order)

    def placed(self) -> Bools:
        """Which alternatives are open against fewer than half of all, unlike a new one."""
        return np.asarray(2 * np.count_nonzero(self.order == OPEN, axis=1) < self.size)

    def established(self) -> Ints:
        """The alternatives whose place is certain, as they are open against none."""
        return np.flatnonzero((self.order != OPEN).all(axis=1))

    def tiers(self) -> list[list[int]]:
        """The top of the ranking as far as it is established: groups of equals, best first."""
        beaten = np.count_nonzero(self.order == BETTER, axis=1)
        equal = np.count_nonzero(self.order == EQUAL, axis=1)
        found: list[list[int]] = []
        left = self.size
        while left:
            tier = np.flatnonzero(beaten + equal == left)
            if not len(tier):
                break
            found.append(tier.tolist())
            left -= len(tier)
        return found


@kernel
def _read(tokens: Ints, size: int, fallible: bool) -> tuple[Ints, Bytes, bool, Bools, Ints, int]:
    tokens = spell_out(tokens)
    stated = stated_pairs(tokens)
    order, consistent = closure(stated[:0] if fallible else stated, size)
    askable = np.empty((size, size), np.bool_)
    for a in range(size):
        for b in range(size):
            askable[a, b] = order[a, b] == OPEN
    for row in range(len(stated)):
        if stated[row, 2] == EQUAL:
            askable[stated[row, 0], stated[row, 1]] = False
            askable[stated[row, 1], stated[row, 0]] = False
    skips = np.zeros(size, np.int64)
    questions = start = 0
    while start < len(tokens):
        end = statement_end(tokens, start)
        if tokens[start] & LINK_MASK == SKIP:
            for at in range(start, end):
                skips[tokens[at] >> LINK_BITS] += 1
                for other in range(start, end):
                    askable[tokens[at] >> LINK_BITS, tokens[other] >> LINK_BITS] = False
        questions += 1
        start = end
    return stated, order, consistent, askable, skips, questions


@kernel
def _put(rows: Ints, count: int, a: int, b: int, relation: int) -> int:
    rows[count, 0], rows[count, 1], rows[count, 2] = a, b, relation
    return count + 1


@kernel
def stated_pairs(tokens: Ints) -> Ints:
    """Rows (a, b, BETTER or EQUAL) whose closure is all that spelt-out statements say.

    A choice of several alternatives implies no single pair, so it adds none.
    """
    rows = np.empty(((_MOST_LINKS * 2 + 1) * len(tokens), 3), np.int64)
    count = start = above = 0
    says_something = False
    while start < len(tokens):
        end = group_end(tokens, start)
        link = tokens[start] & LINK_MASK
        if link != BELOW:
            says_something = link != SKIP and not (link == CHOICE and end - start > 1)
        elif says_something:
            upper, lower = start - above, end - start
            for turn in range(min(upper, lower, _MOST_LINKS)):
                for at in range(max(upper, lower)):
                    a = at if upper >= lower else (at + turn) % upper
                    b = (at + turn) % lower if upper >= lower else at
                    a, b = tokens[above + a] >> LINK_BITS, tokens[start + b] >> LINK_BITS
                    count = _put(rows, count, a, b, BETTER)
        for at in range(start + 1, end):
            if tokens[at] & LINK_MASK == TIED:
                a, b = tokens[start] >> LINK_BITS, tokens[at] >> LINK_BITS
                count = _put(rows, count, a, b, EQUAL)
        above, start = start, end
    return rows[:count]


@kernel
def extend(order: Bytes, a: int, b: int, relation: int) -> None:
    """Adds that a is at least as good as b, or EQUAL to it, with all that follows from that."""
    _raise(order, a, b)
    if relation == EQUAL:
        _raise(order, b, a)


@kernel
def _raise(order: Bytes, a: int, b: int) -> None:
    """Makes everything at least as good as a at least as good as all that b is."""
    size = len(order)
    for x in range(size):
        if order[a, x] & WORSE and not order[b, x] & WORSE and x != a:
            _copy_bit(order[x], order[b], BETTER)
        if order[b, x] & BETTER and not order[a, x] & BETTER and x != b:
            _copy_bit(order[x], order[a], WORSE)
    _copy_bit(order[a], order[b], BETTER)
    _copy_bit(order[b], order[a], WORSE)


@kernel
def _copy_bit(target: Bytes, source: Bytes, bit: int) -> None:
    mask = np.uint8(bit)
    for x in range(len(target)):
        target[x] |= source[x] & mask


@kernel
def closure(stated: Ints, size: int) -> tuple[Bytes, bool]:
    """The transitive closure of stated pairs, newest first, and whether none had to give way."""
    order = np.zeros((size, size), np.uint8)
    for a in range(size):
        order[a, a] = EQUAL
    consistent = True
    for row in range(len(stated) - 1, -1, -1):
        a, b, relation = stated[row, 0], stated[row, 1], stated[row, 2]
        if order[a, b] == OPEN:
            extend(order, a, b, relation)
        elif order[a, b] != relation:
            consistent = False
    return order, consistent


@kernel
def covers(stated: Ints, order: Bytes) -> Ints:
    """Rows (better, worse) that hold in `order` with nothing between them, from the top down.

    Ties carry no row of their own. Instead each of their members gets the tier's rows.
    """
    size = len(order)
    leader = np.arange(size)
    for row in range(len(stated)):
        for side in range(2 * (stated[row, 2] == EQUAL)):
            a, first = stated[row, side], 0
            while order[a, first] != EQUAL:
                first += 1
            leader[a] = first
    members, height = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for a in range(size):
        members[leader[a]] += 1
        for b in range(size):
            height[a] += order[a, b] == WORSE
    # Between the leaders of tiers.
    covering, count = np.zeros((size, size), np.uint8), 0
    for row in range(len(stated)):
        a, b = leader[stated[row, 0]], leader[stated[row, 1]]
        if order[a, b] == BETTER and not covering[a, b]:
            between = 0
            for x in range(size):
                between |= (order[a, x] == BETTER) & (order[b, x] == WORSE)
            if not between:
                covering[a, b], count = 1, count + members[a] * members[b]
    rows, count = np.empty((count, 2), np.int64), 0
    for level in range(size):
        for x in range(size):
            for y in range(size if height[x] == level else 0):
                if covering[leader[x], leader[y]]:
                    rows[count, 0], rows[count, 1], count = x, y, count + 1
    return rows


@kernel
def linear_extension(order: Bytes, scores: Floats) -> Ints:
    """The ranking, best first, that follows the scores wherever `order` leaves a choice.

    A pair whose scores go against `order` swaps them, until none does.
    """
    size = len(order)
    scores, above = scores.copy(), np.zeros(size, np.int64)
    for a in range(size):
        for b in range(size):
            above[a] += order[a, b] == WORSE
    ranking = np.empty(size, np.int64)
    for place in range(size):
        top, best = -1, -1
        for a in range(size):
            if above[a] >= 0 and (top < 0 or scores[a] > scores[top]):
                top = a
        for a in range(size):
            if above[a] == 0 and order[a, top] & BETTER and (best < 0 or scores[a] > scores[best]):
                best = a
        ranking[place], scores[top], above[best] = best, scores[best], -1
        for b in range(size):
            above[b] -= order[best, b] == BETTER
    return ranking


@kernel
def constraints(ballot: Ints, size: int, fallible: bool) -> tuple[Ints, Ints]:
    """The alternatives that a ballot compares, and rows (better, worse) of positions among them.

    Hard statements are reduced to their Hasse diagram. Fallible ones all stay, repeats and
    cycles included. The work follows the ballot's length, not the poll's.
    """
    tokens = spell_out(ballot)
    stated = stated_pairs(tokens)
    ends = np.empty(2 * len(stated), np.int64)
    for at in range(len(ends)):
        ends[at] = stated[at >> 1, at & 1]
    compared, positions = number_locally(ends, np.full(size, -1))
    for at, position in enumerate(positions):
        stated[at >> 1, at & 1] = position
    if fallible or statement_end(tokens, 0) >= len(tokens):
        return compared, strict_pairs(stated)
    return compared, covers(stated, closure(stated, len(compared))[0])


@kernel
def strict_pairs(stated: Ints) -> Ints:
    """Rows (better, worse) of all stated pairs but the ties."""
    rows, count = np.empty((len(stated), 2), np.int64), 0
    for row in range(len(stated)):
        if stated[row, 2] == BETTER:
            rows[count, 0], rows[count, 1] = stated[row, 0], stated[row, 1]
            count += 1
    return rows[:count]


def localised(tokens: Ints) -> tuple[Ints, Ints]:
    """The alternatives that statements mention, and the statements in positions among them."""
    tokens = spell_out(tokens)
    return localise(tokens, np.full((tokens.max(initial=0) >> LINK_BITS) + 1, -1))


def translate(tokens: Ints, numbers: Ints, fallible: bool) -> Ints:
    """Statements about `numbers[alternative]`, without the alternatives numbered -1.

    What hard statements imply through one that is left out is kept: a > x and x > b leave a > b.
    """
    kept = renumber(tokens, numbers)
    if fallible or statement_end(tokens, 0) >= len(tokens):
        return kept
    mentioned, local = localised(tokens)
    if len(staying := np.flatnonzero(numbers[mentioned] >= 0)) == len(mentioned):
        return kept
    order = Evidence(len(mentioned), local).order.take(staying, 0).take(staying, 1)
    return np.concatenate((kept, restated(order, numbers[mentioned[staying]])))


def resolved(tokens: Ints) -> Ints:
    """Hard statements as they are or, if they conflict, as what stands once the later has won."""
    mentioned, local = localised(tokens)
    evidence = Evidence(len(mentioned), local)
    if evidence.consistent:
        return tokens
    skips = [t for one in split(tokens.tolist()) if one[0] & LINK_MASK == SKIP for t in one]
    return np.append(restated(evidence.order, mentioned), np.array(skips, np.int64))


def restated(order: Bytes, names: Ints) -> Ints:
    """Choices and ties between pairs, from which all of a closed order follows."""
    rows = np.argwhere((order == BETTER) | np.triu(order == EQUAL, 1))
    stated = np.column_stack((rows, order[rows[:, 0], rows[:, 1]])).astype(np.int64, order="C")
    strict = names[covers(stated, order)] << LINK_BITS | [CHOICE, BELOW]
    ties = names[rows[stated[:, 2] == EQUAL]] << LINK_BITS | [RANKING, TIED]
    return np.concatenate((strict.ravel(), ties.ravel()))
