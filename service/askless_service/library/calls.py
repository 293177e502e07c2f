"""`askless.fit` and `askless.tally`: read the ballots, and hand them to the service's functions."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args, get_type_hints

import numpy as np

from askless import FitResult, TallyResult
from askless.names import short_name
from askless.v1.decision_pb2 import Rule, TallyRequest
from askless.v1.elicitation_pb2 import FitPriorRequest
from askless.v1.prior_pb2 import PRIOR_FAMILY_PLACKETT_LUCE
from askless_service.app.priors.fits import fit_profile
from askless_service.app.results.counting import takes_unfinished, tally_profiles
from askless_service.app.runtime.errors import RefusalError
from askless_service.formats.errors import FileError
from askless_service.formats.options import ROLES, as_texts
from askless_service.formats.reading import BallotFile, Options, read_ballots
from askless_service.library.rankings import read_rankings
from askless_service.library.read_ballots import ReadBallots

# The words that each option allows, or none where it takes any.
_CHOICES = {
    name: [
        word
        for kind in get_args(hint) or ()
        for word in get_args(kind) or [kind]
        if isinstance(word, str)
    ]
    for name, hint in get_type_hints(Options).items()
}
_QUOTED = "'[^']*'|\"[^\"]*\""
_FLAG = re.compile(rf"--({'|'.join(_CHOICES).replace('_', '-')})(?![\w-])(?: ([\w-]+|{_QUOTED}))?")


def fit(request: FitPriorRequest, ballots: Any, /, **options: Any) -> FitResult:
    with _as_value_errors():
        read = _read(ballots, _options(options))
        ids, said, *_ = read.profiles(may_conflict=request.family == PRIOR_FAMILY_PLACKETT_LUCE)
        fitted = fit_profile(request, ids, said)
    return FitResult(fitted, read.own_ids, map(_in_python, read.notes))


def tally(request: TallyRequest, ballots: Any, /, **options: Any) -> TallyResult:
    with _as_value_errors():
        read = _read(ballots, _options(options).with_tags([*request.where, request.group_by]))
        if request.rule == Rule.RULE_STV and isinstance(read.ballots, BallotFile):
            request.seats = request.seats or read.ballots.seats
        counted = tally_profiles(request, read.profiles(unfinished=takes_unfinished(request)))
    rule = short_name(Rule, request.rule) or "borda"
    return TallyResult(counted, rule, read.own_ids, map(_in_python, read.notes))


def _read(ballots: Any, options: Options) -> ReadBallots:
    if isinstance(ballots, BallotFile):
        # The command line reads a file itself, to show its progress and its notes.
        return ReadBallots(ballots)
    if isinstance(ballots, str | os.PathLike):
        return ReadBallots.of_file(read_ballots(Path(ballots), options), {})
    if not isinstance(ballots, list | tuple | np.ndarray):
        # Only frames need narwhals.
        from askless_service.library.frames import as_frame, read_frame

        if (frame := as_frame(ballots)) is not None:
            return read_frame(frame, options)
    if options.tag:
        raise ValueError("A list of rankings has no tags. A frame or a file can have them.")
    if options != Options(unranked=options.unranked):
        raise ValueError("Of the options for reading, a list of rankings takes only `unranked`.")
    return read_rankings(ballots, options.unranked)


def _options(given: dict[str, Any]) -> Options:
    given = {name: value for name, value in given.items() if value is not None}
    columns = given.pop("columns", {})
    for name, value in given.items():
        if name not in _CHOICES:
            known = ", ".join([*_CHOICES, "columns"])
            raise TypeError(f"{name!r} is no option. Those for reading are {known}.")
        if _CHOICES[name] and value not in _CHOICES[name]:
            raise ValueError(f"{name} must be one of {', '.join(_CHOICES[name])}, not {value!r}.")
        if name in (*ROLES, "ignore", "blank"):
            given[name] = as_texts(value)
        elif name == "header" and (type(value) is not int or value < 0):
            raise ValueError(f"header must be a line's number, or 0 for none, not {value!r}.")
        elif name in ("question", "sheet"):
            given[name] = str(value)
    return Options(**given).with_columns(columns)


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except (FileError, RefusalError) as error:
        raise FileError(_in_python(str(error))) from None


def _in_python(text: str) -> str:
    """A reader's advice with keyword arguments in place of the command line's flags."""

    def keyword(flag: re.Match[str]) -> str:
        name, word = flag[1].replace("-", "_"), flag[2] or ""
        if word in _CHOICES[name] or (word and name == "encoding"):
            return f'{name}="{word}"'
        literal = word.isupper() or word.isdecimal() or word.startswith(("'", '"'))
        return f"{name}={word}" if literal else f"{name}=… {word}".rstrip()

    return _FLAG.sub(keyword, text)
