"""A fit and a tally in the caller's own ids, to read, to print or to put in a frame."""

from askless.results.fit import FitResult
from askless.results.tally import TallyResult

__all__ = ["FitResult", "TallyResult"]
