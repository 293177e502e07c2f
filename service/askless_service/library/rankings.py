"""Rankings in lists or in an array, as a profile, with no message for each ballot."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain, count
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from askless.names import Id, id_text
from askless_service.app.ballots.profiles import Profiles
from askless_service.app.runtime import limits
from askless_service.engine.arrays import Ints, kernel
from askless_service.engine.profile import Profile
from askless_service.engine.ragged import starts_of
from askless_service.engine.statements import BELOW, LINK_BITS, RANKING, REST
from askless_service.formats.ballot_box import LEFT_OUT_UNSAID
from askless_service.formats.errors import FileError
from askless_service.formats.file_ballots import blank_note
from askless_service.formats.options import LeftOut
from askless_service.library.read_ballots import ReadBallots

_RANKINGS = (list, tuple, np.ndarray, range)


def read_rankings(rankings: Any, unranked: LeftOut | None) -> ReadBallots:
    """Each ranking is an anonymous voter's own, best first."""
    if type(rankings) is np.ndarray and rankings.ndim == 2 and rankings.dtype.kind in "iu":
        values, codes = factorised(rankings.ravel())
        starts = np.arange(len(rankings) + 1) * rankings.shape[1]
    elif isinstance(rankings, Iterable) and not isinstance(rankings, Mapping | Set | bytes):
        rows = rankings.tolist() if isinstance(rankings, np.ndarray) else list(rankings)
        values, codes, starts = _flattened(rows)
    else:
        kinds = "a path, a list of rankings, an array or a frame"
        raise TypeError(f"ballots must be {kinds}, not a {type(rankings).__name__}.")
    if not values:
        raise ValueError("There are no ballots.")

    def refusal(position: int, cause: str) -> FileError:
        return FileError(f"row {starts.searchsorted(position, 'right') - 1}: {cause}")

    own_ids: dict[str, Id] = {}
    for code, value in enumerate(values):
        if problem := _problem(value, own_ids):
            raise refusal(int(np.argmax(codes == code)), problem)
        own_ids[id_text(value)] = str(value) if isinstance(value, str) else int(value)
    if (repeat := _first_repeat(codes, starts, len(values))) >= 0:
        raise refusal(repeat, f"{values[codes[repeat]]!r:.80} is ranked twice")
    lengths = np.diff(starts)
    if not unranked and (short := (lengths > 0) & (lengths < len(values))).any():
        raise refusal(
            starts[short.argmax()], LEFT_OUT_UNSAID.replace("the file does not say", "nothing says")
        )
    starts = np.append(starts[:-1][lengths > 0], len(codes))
    profiles = profiles_of_orders(list(own_ids), codes, starts, truncated=unranked == "worse")
    return ReadBallots(profiles, own_ids, blank_note(len(lengths) + 1 - len(starts)))


def factorised(integers: NDArray[np.integer[Any]]) -> tuple[list[int], Ints]:
    """The distinct values, and each integer's position among them."""
    low, high = (int(integers.min()), int(integers.max())) if len(integers) else (0, 0)
    if not (0 <= low <= high < len(integers)):
        values, codes = np.unique(integers, return_inverse=True)
        return values.tolist(), codes
    # Small numbers need no sort.
    integers = integers.astype(np.int64, copy=False)
    present = np.zeros(high + 1, np.bool_)
    present[integers] = True
    codes = integers if present.all() else (np.cumsum(present) - 1)[integers]
    return np.flatnonzero(present).tolist(), codes


def profiles_of_orders(
    ids: Sequence[str], codes: Ints, starts: Ints, *, truncated: bool = False
) -> Profiles:
    """A voter for each run of `codes`, which are positions in `ids`, best first.

    The alternatives are numbered by id, as a fit or a tally would otherwise do in a further pass.
    """
    order = sorted(range(len(ids)), key=ids.__getitem__)
    tokens, starts = _tokens(codes, starts, np.argsort(order), truncated)
    profile = Profile(len(ids), tokens, starts, np.ones(len(starts) - 1))
    return Profiles([ids[at] for at in order], profile, profile)


def _flattened(rows: list[Any]) -> tuple[list[Any], Ints, Ints]:
    """The distinct values, the position of each entry among them, and where each row starts."""
    if not all(issubclass(kind, _RANKINGS) for kind in set(map(type, rows))):
        at = next(at for at, row in enumerate(rows) if not isinstance(row, _RANKINGS))
        raise ValueError(f"row {at}: a ranking is a list or a tuple, not {rows[at]!r:.80}")
    starts = starts_of(np.fromiter(map(len, rows), np.int64, len(rows)))
    positions = defaultdict[Any, int](count().__next__)
    try:
        entries = map(positions.__getitem__, chain.from_iterable(rows))
        codes = np.fromiter(entries, np.int64, starts[-1])
    except TypeError:
        at, value = next((at, v) for at, row in enumerate(rows) for v in row if _problem(v, {}))
        raise ValueError(f"row {at}: {_problem(value, {})}") from None
    return list(positions), codes, starts


def _problem(value: object, taken: Mapping[str, Id]) -> str:
    """Why a value cannot be an alternative beside those `taken`, if it cannot."""
    if isinstance(value, bool) or not isinstance(value, str | int | Integral):
        return f"{value!r:.80} is neither a string nor an integer"
    if not 0 < len(str(value).encode(errors="replace")) <= limits.ID_BYTES:
        return f"an id must have 1 to {limits.ID_BYTES} bytes, unlike {value!r:.80}"
    if str(value) in taken:
        return f"{value!r} and {taken[str(value)]!r} are one id, as a string and as an integer"
    return ""


@kernel
def _first_repeat(codes: Ints, starts: Ints, size: int) -> int:
    """The position of the first code that its own run already has, or -1."""
    last_run = np.full(size, -1)
    for run in range(len(starts) - 1):
        for at in range(starts[run], starts[run + 1]):
            if last_run[codes[at]] == run:
                return at
            last_run[codes[at]] = run
    return -1


@kernel
def _tokens(codes: Ints, starts: Ints, numbers: Ints, truncated: bool) -> tuple[Ints, Ints]:
    """The tokens and starts of rankings. If `truncated`, a short one ends with a REST."""
    tokens = np.empty(len(codes) + truncated * len(starts), np.int64)
    new_starts, length = np.zeros_like(starts), 0
    for run in range(len(starts) - 1):
        for at in range(starts[run], starts[run + 1]):
            link = RANKING if at == starts[run] else BELOW
            tokens[length], length = numbers[codes[at]] << LINK_BITS | link, length + 1
        if truncated and starts[run + 1] - starts[run] < len(numbers):
            tokens[length], length = len(numbers) << LINK_BITS | REST, length + 1
        new_starts[run + 1] = length
    return tokens[:length], new_starts
