"""The kinds of caller."""

import enum


class Role(enum.Enum):
    """Only an API key may see what other ballots suggest, unless a poll itself allows it."""

    API_KEY = enum.auto()
    SESSION_KEY = enum.auto()
    TOKEN = enum.auto()
