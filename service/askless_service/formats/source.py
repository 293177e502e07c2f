"""A file being read, which knows the line that has been reached."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from askless_service.formats.errors import FileError
from askless_service.formats.options import Options

Progress = Callable[[int], object]

_CHUNK = 2**20


@dataclass
class Source:
    path: Path
    options: Options
    progress: Progress | None = None
    line: int = 0
    notes: list[str] = field(default_factory=list)
    unit: str = "line"
    """What `line` counts."""
    _reported: int = 0

    def __post_init__(self) -> None:
        if not self.path.is_file():
            raise self.error("not a regular file" if self.path.exists() else "no such file")

    def error(self, cause: str, line: int | None = None) -> FileError:
        """An error at the line reached, or at `line`; 0 stands for the whole file."""
        return FileError(cause, self.path, self.line if line is None else line, self.unit)

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Give file and line to the plain ValueErrors with which readers state a cause."""
        try:
            yield
        except FileError:
            raise
        except ValueError as error:
            raise self.error(str(error)) from error
        except OSError as error:
            raise self.error(error.strerror or str(error), 0) from error

    def lines(self) -> Iterator[str]:
        """The text from its start, with line ends as they are."""
        self.line = 0
        with self._opened() as file:
            for self.line, text in enumerate(file, 1):
                if not self.line % 8192:
                    self.report(file.buffer.tell())
                yield text

    def opening(self) -> str:
        """As much of the text's start as shows its format."""
        with self._opened() as file:
            return file.read(_CHUNK)

    def chunks(self) -> Iterator[str]:
        """The text from its start, for a file that may be one long line."""
        with self._opened() as file:
            while text := file.read(_CHUNK):
                self.report(file.buffer.tell())
                yield text

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding=self.options.encoding, newline="") as file:
                yield file
        except UnicodeDecodeError as error:
            line = self.line + 1 + error.object.count(b"\n", 0, error.start)
            raise self.error(
                f"not {error.encoding} text. Save it as UTF-8, or name its encoding, "
                "such as --encoding cp1252 (Excel's CSV) or --encoding utf-16 (its Unicode text)",
                line if self.unit == "line" else 0,
            ) from error

    def filled_lines(self) -> Iterator[str]:
        """The lines that are not empty, trimmed."""
        return filter(None, map(str.strip, self.lines()))

    def report(self, position: int) -> None:
        """Tell `progress` how many more bytes have been read since it was last told."""
        if self.progress and position > self._reported:
            self.progress(position - self._reported)
            self._reported = position
