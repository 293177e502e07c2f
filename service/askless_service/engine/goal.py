"""Which questions are candidates, and when to stop."""

import math
from dataclasses import dataclass

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.belief import Belief
from askless_service.engine.evidence import WORSE, Evidence
from askless_service.engine.priors.uniform import log2_factorial

# Fallible answers never establish a ranking. Unless told otherwise they stop at this accuracy.
FALLIBLE_ACCURACY = 0.98
_CERTAIN = 0.999


@dataclass(frozen=True)
class Goal:
    """The first condition met ends a session. Zero means unset; with none, all is established."""

    top_k: int = 0
    accuracy: float = 0.0
    max_questions: int = 0

    @property
    def settles_for_a_guess(self) -> bool:
        """Whether questions should serve the best guess rather than a proof."""
        return not self.top_k and bool(0 < self.accuracy < 1 or self.max_questions)

    def met(self, evidence: Evidence) -> bool:
        """Whether the answers alone end the session."""
        if evidence.questions >= self.most_questions(evidence) or _gave_up(evidence):
            return True
        return bool(self.top_k) and sum(map(len, evidence.tiers())) >= self.top_k

    def accurate_enough(self, belief: Belief) -> bool:
        """Whether the best guess is expected to reach the target accuracy, if there is one."""
        target = self._target(belief.evidence)
        # A ballot with no answer at all would be nothing but other people's opinion.
        return 0 < target < 1 and len(belief.evidence.stated) > 0 and belief.accuracy >= target

    def most_questions(self, evidence: Evidence) -> float:
        """The budget. Contradictions could go on for ever, so with them there always is one."""
        budget = self.max_questions or math.inf
        if evidence.consistent and not evidence.fallible:
            return budget
        return min(budget, 8 + 3 * math.ceil(log2_factorial(evidence.size)))

    def contenders(self, evidence: Evidence) -> Ints:
        """The alternatives that could take the best place that is still open."""
        placed = [alternative for tier in evidence.tiers() for alternative in tier]
        beaten_by = np.count_nonzero(evidence.order == WORSE, axis=1)
        beaten_by[placed] = -1
        return np.flatnonzero(beaten_by == len(placed))

    def effort(self, belief: Belief) -> float:
        """A rough count of the pairwise questions left, which a forecast then calibrates."""
        evidence, size = belief.evidence, belief.evidence.size
        wrong, effort = belief.doubt
        if self.top_k:
            later_places = self.top_k - sum(map(len, evidence.tiers())) - 1
            replays = later_places * 0.7 * math.log2(size)
            effort = min(effort, len(self.contenders(evidence)) - 1 + replays)
        if 0 < (target := self._target(evidence)) < 1:
            # Halving the error takes somewhat less than one question for each alternative.
            floor = 0.5 / size
            effort = min(effort, 0.7 * size * math.log2((wrong + floor) / (1 - target + floor)))
        return max(effort, 0.5)

    def _target(self, evidence: Evidence) -> float:
        if not evidence.fallible:
            return self.accuracy
        return min(self.accuracy or (1 if self.max_questions else FALLIBLE_ACCURACY), _CERTAIN)


def _gave_up(evidence: Evidence) -> bool:
    """A voter who skips everything is not led through every pair of a long list."""
    return evidence.questions > 2 * evidence.size and evidence.skips.sum() > 6 * evidence.size
