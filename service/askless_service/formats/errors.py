"""What is wrong with a file, and where."""

from pathlib import Path


class FileError(ValueError):
    """A file cannot be read or written as asked. The message is meant for the user."""

    def __init__(
        self, cause: str, path: Path | None = None, line: int = 0, unit: str = "line"
    ) -> None:
        place = f"{path}, {unit} {line}" if line else path
        super().__init__(f"{place}: {cause}" if path else cause)


def quoted(*texts: str) -> str:
    """A file's own words for a message: quoted, on one line, and cut short if long."""
    shown = [repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:20]]
    return ", ".join(shown) + (f" and {len(texts) - 20} more" if len(texts) > 20 else "")
