"""What every fit reports."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from askless_service.engine.priors.base import Prior

FittedPrior = TypeVar("FittedPrior", bound=Prior, covariant=True)


@dataclass(frozen=True)
class Fit(Generic[FittedPrior]):
    """A fitted prior. `converged` is false if a limit on iterations or work ended the fit."""

    prior: FittedPrior
    log_likelihood: float
    iterations: int
    converged: bool
