"""Logs, on standard error. They hold no key, token, password or answer."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "message": record.getMessage(),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An unforeseen error's own text could quote anything, so only its kind and place go in.
            line["exception"] = f"{type(error).__name__}\n{_places(error)}"
        if self._as_json:
            return json.dumps(line | {"logger": record.name, "process": record.process})
        return " ".join(line.values())


def _places(error: BaseException) -> str:
    """The frames of an error and of its causes, which include those in a worker process."""
    lines = "".join(traceback.format_exception(error)).splitlines()
    return "\n".join(
        line for line in lines if re.fullmatch(r'[ |]+File ".*", line \d+, in \S+', line)
    )


def start_logging(as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
