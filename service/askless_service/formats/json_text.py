"""JSON whose strings are all text that a message can hold."""

import json
import re
from typing import Any

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def parse_json(text: str) -> Any:
    """As `json.loads`, but half a surrogate pair, on which protobuf fails, is a ValueError."""
    try:
        value = json.loads(text)
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        escape = f"\\u{ord(error.object[error.start]):04x}"
        raise ValueError(f"the escape {escape} is only half of a character") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    return value
