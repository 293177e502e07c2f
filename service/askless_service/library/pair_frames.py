"""Frames that hold pairs and nothing else, read a column at a time.

Only what the reader of tables would take just as it stands is read here. The rest, faults
included, is left to it.
"""

from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from askless.names import Id
from askless.text import counted
from askless_service.app.ballots.profiles import Profiles
from askless_service.app.runtime import limits
from askless_service.engine.arrays import Ints
from askless_service.engine.statements import BELOW, TIED
from askless_service.formats.file_ballots import summary_line
from askless_service.formats.names import clean, folded
from askless_service.formats.tables import cells
from askless_service.formats.tables.layout import AnyRole, how_read
from askless_service.library.rankings import factorised, profiles_of_orders
from askless_service.library.read_ballots import ReadBallots

_VERDICTS = _LEFT, _RIGHT, _TIE = "left", "right", "tie"


def read_plain_pairs(frame: nw.DataFrame[Any]) -> ReadBallots | None:
    """The columns `winner` and `loser`, or `left`, `right` and a `winner` that names a side."""
    headings = set(frame.columns)
    sides = ("left", "right") if "left" in headings else ("winner", "loser")
    if headings != {*sides, "winner"} or not len(frame):
        return None
    columns = {column.name: _factorised(column) for column in frame.iter_columns()}
    if not all(values for values, _ in columns.values()):
        return None
    names = list(dict.fromkeys(name for side in sides for name in columns[side][0]))
    ids, positions = list(map(str, names)), {name: at for at, name in enumerate(names)}
    pairs = np.empty((len(frame), 2), np.int64)
    for at, side in enumerate(sides):
        values, codes = columns[side]
        pairs[:, at] = np.array([positions[name] for name in values])[codes]
    if not _are_plain(ids, {*headings, *_VERDICTS}) or (pairs[:, 0] == pairs[:, 1]).any():
        return None
    tied = np.zeros(len(frame), np.bool_)
    if "left" in headings:
        verdicts, codes = columns["winner"]
        if not set(verdicts) <= set(_VERDICTS):
            return None
        tied, reverse = (np.equal(verdicts, word)[codes] for word in (_TIE, _RIGHT))
        pairs = np.where(reverse[:, None], pairs[:, ::-1], pairs)
    ordered, profile, *_ = profiles_of_orders(ids, pairs.ravel(), np.arange(0, pairs.size + 1, 2))
    profile.tokens[2 * np.flatnonzero(tied) + 1] += TIED - BELOW
    # As for pairs in a file: someone else chose them, and any of them may be a slip.
    marks = np.ones(len(frame), np.bool_)
    profile = replace(profile, elicited=marks, fallible=marks)
    roles: dict[AnyRole, list[str]] = {"best": ["winner"], "worst": ["loser"]}
    if "left" in headings:
        roles = {"shown": list(sides), "best": ["winner"]}
    how = how_read(counted(len(frame), "comparison"), roles, [])
    own_ids, notes = dict(zip(ids, names, strict=True)), [summary_line(len(frame), len(ids), how)]
    return ReadBallots(Profiles(ordered, profile, profile), own_ids, notes)


def _factorised(column: nw.Series[Any]) -> tuple[list[Id], Ints]:
    """The distinct values and each cell's position among them, or no values unless all are ids."""
    if column.dtype.is_integer() and not column.null_count():
        integers, codes = factorised(column.to_numpy())
        return list(integers), codes
    if column.dtype in (nw.String, nw.Categorical, nw.Enum):
        if column.implementation.is_pandas():
            # One pass, where narwhals would make two.
            codes, distinct = column.to_native().factorize()
            values = distinct.tolist()
            if codes.min() >= 0 and all(isinstance(value, str) for value in values):
                return values, codes
        elif not column.null_count():
            values = column.unique().to_list()
            numbered = column.replace_strict(values, range(len(values)), return_dtype=nw.Int64)
            return values, numbered.to_numpy()
    return [], np.empty(0, np.int64)


def _are_plain(ids: list[str], reserved: set[str]) -> bool:
    """Whether each is a name that no other spelling, heading or verdict could be taken for."""
    return len({*map(folded, ids)} - reserved) == len(ids) and all(
        id_ == clean(id_)
        and len(id_.encode()) <= limits.ID_BYTES
        and not (cells.no_name(id_) or cells.is_summary([id_, "0"]))
        for id_ in ids
    )
