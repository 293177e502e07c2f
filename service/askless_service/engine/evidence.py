"""What a voter's statements establish. Nothing else decides what is implied or exact."""

from collections.abc import Sequence

import numpy as np

from askless_service.engine.arrays import Bools, Bytes, Floats, Ints, kernel, leaf
from askless_service.engine.reachability import (
    Sets,
    covers,
    link,
    relation,
    relations,
    unrelated,
)
from askless_service.engine.statements import (
    BELOW,
    BESIDE,
    CHOICE,
    LINK_BITS,
    LINK_MASK,
    RANKING,
    SKIP,
    TIED,
    group_end,
    localise,
    position_of,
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
        self.stated, self._reach, self.order, self.consistent, self.askable, self.skips, said = (
            _read(self.tokens, size, fallible)
        )
        self.questions = said - kept

    def constraints(self) -> Ints:
        """Rows (better, worse): the Hasse diagram of hard answers, or all fallible ones."""
        return strict_pairs(self.stated) if self.fallible else covers(self.stated, self._reach)

    def placed(self) -> Bools:
        """Which alternatives are open against fewer than half of all, unlike a new one."""
        return np.asarray(2 * np.count_nonzero(self.order == OPEN, axis=1) < self.size)

    def established(self) -> Ints:
        """The alternatives whose place is certain, as they are open against none."""
        return np.flatnonzero((self.order != OPEN).all(axis=1))

    def tiers(self) -> list[list[int]]:
        """The top of the ranking as far as it is established: groups of equals, best first."""
        # By how many an alternative is at least as good as, itself included.
        by_reach: dict[int, list[int]] = {}
        for alternative, reach in enumerate((self.order & BETTER).sum(axis=1).tolist()):
            by_reach.setdefault(reach, []).append(alternative)
        found, left = [], self.size
        while tier := by_reach.get(left):
            found.append(tier)
            left -= len(tier)
        return found


@kernel
def _read(
    tokens: Ints, size: int, fallible: bool
) -> tuple[Ints, Sets, Bytes, bool, Bools, Ints, int]:
    tokens = spell_out(tokens)
    stated = stated_pairs(tokens)
    reach, consistent = closed(stated[:0] if fallible else stated, size)
    order, askable = relations(reach), np.empty((size, size), np.bool_)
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
    return stated, reach, order, consistent, askable, skips, questions


@leaf
def _put(rows: Ints, count: int, a: int, b: int, stated: int) -> int:
    """Adds the row for two tokens."""
    rows[count, 0], rows[count, 1], rows[count, 2] = a >> LINK_BITS, b >> LINK_BITS, stated
    return count + 1


@kernel
def stated_pairs(tokens: Ints) -> Ints:
    """Rows (a, b, BETTER or EQUAL) whose closure is all that spelt-out statements say.

    A choice of several alternatives implies no single pair, so it adds none.
    """
    grouped = 0
    for at in range(len(tokens)):
        grouped += TIED <= tokens[at] & LINK_MASK <= BESIDE
    # Each member of a group after its first adds a tie, and links to the groups on both sides.
    rows = np.empty((len(tokens) + 4 * _MOST_LINKS * grouped, 3), np.int64)
    count = start = above = 0
    says_something = False
    while start < len(tokens):
        end = group_end(tokens, start)
        opener, upper, lower = tokens[start] & LINK_MASK, start - above, end - start
        if opener != BELOW:
            says_something = opener != SKIP and not (opener == CHOICE and lower > 1)
        elif says_something and upper == 1:
            for at in range(start, end):
                count = _put(rows, count, tokens[above], tokens[at], BETTER)
        elif says_something:
            for turn in range(min(upper, lower, _MOST_LINKS)):
                for at in range(max(upper, lower)):
                    a = at if upper >= lower else (at + turn) % upper
                    b = (at + turn) % lower if upper >= lower else at
                    count = _put(rows, count, tokens[above + a], tokens[start + b], BETTER)
        for at in range(start + 1, end):
            if tokens[at] & LINK_MASK == TIED:
                count = _put(rows, count, tokens[start], tokens[at], EQUAL)
        above, start = start, end
    return rows[:count]


@leaf
def extend(reach: Sets, a: int, b: int, stated: int) -> int:
    """How a stood to b. If that was OPEN it now stands as `stated`, with all that follows."""
    known = relation(reach, a, b)
    if known == OPEN:
        link(reach, a, b)
        if stated == EQUAL:
            link(reach, b, a)
    return known


@kernel
def closed(stated: Ints, size: int) -> tuple[Sets, bool]:
    """The transitive closure of stated pairs, newest first, and whether none had to give way."""
    reach, consistent = unrelated(size), True
    for row in range(len(stated) - 1, -1, -1):
        known = extend(reach, stated[row, 0], stated[row, 1], stated[row, 2])
        consistent &= known == OPEN or known == stated[row, 2]
    return reach, consistent


@kernel
def closure(stated: Ints, size: int) -> tuple[Bytes, bool]:
    """As `closed`, with a cell for each pair."""
    reach, consistent = closed(stated, size)
    return relations(reach), consistent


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
    positions, compared, count = np.full(size, -1), np.empty(len(tokens), np.int64), 0
    for row in range(len(stated)):
        for side in range(2):
            stated[row, side], count = position_of(stated[row, side], positions, compared, count)
    if fallible or statement_end(tokens, 0) >= len(tokens):
        return compared[:count], strict_pairs(stated)
    return compared[:count], covers(stated, closed(stated, count)[0])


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
    strict = names[covers(stated, closed(stated, len(order))[0])] << LINK_BITS | [CHOICE, BELOW]
    ties = names[rows[stated[:, 2] == EQUAL]] << LINK_BITS | [RANKING, TIED]
    return np.concatenate((strict.ravel(), ties.ravel()))
