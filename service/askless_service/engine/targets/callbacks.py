"""Which known voters to call back for another visit."""

import heapq
import math
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from askless_service.engine.targets.elicitation import AimedElicitor

# Calling back a quarter of the voters at a time takes few rounds. Near the end it would overshoot.
_SHARE_TO_ASK, _LAST_SHARE_TO_ASK, _NEARLY_SETTLED, _MOST_TO_ASK = 0.25, 0.15, 0.8, 100

_Name = TypeVar("_Name")


def most_useful(
    elicitor: AimedElicitor,
    voters: Iterable[tuple[_Name, Sequence[int], bool]],
    everyone: int,
    confidence: float,
) -> list[_Name]:
    """Of voters with their tokens and fallibility, the few whose next question is worth most.

    They are a share of `everyone`, which is smaller once the `confidence` is high.
    """
    worths = [
        (elicitor.worth(np.array(said, np.int64), fallible), name)
        for name, said, fallible in voters
    ]
    share = _SHARE_TO_ASK if confidence < _NEARLY_SETTLED else _LAST_SHARE_TO_ASK
    count = min(math.ceil(share * everyone), _MOST_TO_ASK)
    return [name for worth, name in heapq.nlargest(count, worths, lambda one: one[0]) if worth > 0]
