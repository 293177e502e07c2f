"""What people and tools call the columns that hold no answer."""

import re

from askless_service.formats.tables.table import key

NAME_THE_ROLES = (
    "Name the columns with --place (names, best first), --rank (an alternative's ranks or scores), "
    "or --shown, --best and --worst"
)

PEOPLE = ("voter", "user", "judge", "respondent", "participant", "annotator", "worker", "rater")
COUNTS = (
    *("count", "counts", "freq", "frequency", "votes", "voters", "ballots"),
    *(
        f"{start}{what}"
        for start in ("numberof", "num", "n")
        for what in ("votes", "voters", "ballots")
    ),
)
# Beside a plain table's headings, these may well be alternatives.
MAY_BE_COUNTS = ("weight", "n", "times")
# In a survey, these may well be among its questions.
MAY_BE_ANSWERS = (*MAY_BE_COUNTS, "frequency")
# These are held in doubt even where each row seems to be one response.
SOUNDS_LIKE_A_COUNT = re.compile(
    r".*(counts?|freq|frequency|weight|total)|cnt|qty|quantity|num|nb|wt|reps|repeats|repetitions"
    r"|multiplicity|tally"
)

_RESPONSE = "|".join((*PEOPLE, "response", "student", "ballot", "session", "submission", "record"))
# A row that has one of these is one person's, or one event's, and has no count.
ONE_RESPONSE = re.compile(
    rf"({_RESPONSE})(id|no|number|name)?|castvoterecord|cvr(number|id)|email(address)?"
    r"|.*(timestamp|tstamp|datetime)|(start|end|recorded|match|game|tourney)?date"
    r"|(start|end|completion|submit)?time|(created|submitted)(at)?"
)
_BOOKKEEPING = re.compile(
    r"|id|no|nr|number|#|index|row(id|no|number)?|unnamed\d*|name|comments?|notes?|remarks?"
    r"|(precinct|ward|district|batch|tabulator|ballotstyle|ballottype|contest|collector)"
    r"(id|no|num|number|name|portion)?|questionid|duration(inseconds)?|progress|finished"
)


def is_reserved(heading: str) -> bool:
    """Whether a heading is one that an alternative seldom has."""
    word = key(heading)
    known = ONE_RESPONSE.fullmatch(word) or _BOOKKEEPING.fullmatch(word)
    return bool(word in COUNTS or known or is_id(heading))


def is_id(heading: str) -> bool:
    """As `user_id` and `BoxID` are, and `Madrid` is not."""
    return bool(re.search(r"(?i:(^|[ _])id)$|[a-z]I[dD]$", heading))


def counts_rows(figures: list[float]) -> bool:
    """Whether a column's numbers go up by one from row to row."""
    return len(figures) > 1 and all(one == figures[0] + at for at, one in enumerate(figures))
