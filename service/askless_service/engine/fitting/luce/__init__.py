"""Plackett–Luce weights from any generalized multinomial data, by Gu and Yin's Markov chain."""

from askless_service.engine.fitting.luce.fit import LuceFit, fit_plackett_luce
from askless_service.engine.fitting.luce.standard_errors import MOST_FOR_STANDARD_ERRORS

__all__ = ["MOST_FOR_STANDARD_ERRORS", "LuceFit", "fit_plackett_luce"]
