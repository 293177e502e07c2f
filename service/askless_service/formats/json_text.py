"""JSON whose strings are all text that a message can hold."""

import json
import re
from typing import Any

TOO_DEEP = "the JSON is nested too deeply"

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def parse_json(text: str) -> Any:
    """As `json.loads`, with the check of `check_characters`."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if "\\u" in text:
        check_characters(value, text)
    return value


def check_characters(value: Any, text: str) -> None:
    """Refuse a value whose text has half a surrogate pair, on which protobuf fails."""
    try:
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        escape = f"\\u{ord(error.object[error.start]):04x}"
        raise ValueError(f"the escape {escape} is only half of a character") from None
