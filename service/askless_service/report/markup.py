"""HTML and SVG for the report. Whatever is not `Html` already is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape


class Html(str):
    """Markup that is safe as it stands."""


# Alternatives' labels as `quoted` gives them, by id. In a result, best first.
Names = Mapping[str, Html]

_LONGEST_TEXT = 200
_EMPTY_TAGS = ("meta", "input")


def _escaped(text: str) -> str:
    return text if isinstance(text, Html) else escape(text)


def tag(kind: str, /, *children: str, **attributes: str | float) -> Html:
    """In an attribute's name, `_` stands for `-`, and a last one is dropped, as in `class_`."""
    opening = kind
    for name, value in attributes.items():
        text = escape(value) if isinstance(value, str) else f"{value:.5g}"
        opening += f' {name.rstrip("_").replace("_", "-")}="{text}"'
    inner = joined("", children)
    return Html(f"<{opening}>" if kind in _EMPTY_TAGS else f"<{opening}>{inner}</{kind}>")


def joined(between: str, parts: Iterable[str]) -> Html:
    return Html(between.join(_escaped(part) for part in parts if part))


def fill(template: str, *values: str) -> Html:
    """`template.format(*values)`, for a template that holds no user's text."""
    return Html(template.format(*map(_escaped, values)))


def quoted(text: str) -> Html:
    """A user's text, isolated so that its direction of writing cannot reorder what is around it."""
    return tag("bdi", text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…")


def numbered(number: int | str, name: Html) -> Html:
    return tag("span", tag("small", str(number)), name, class_="numbered")


def paragraph(*sentences: str, kind: str = "note") -> Html:
    return tag("p", joined(" ", sentences), class_=kind)


def section(title: str, explanation: str, *content: Html) -> Html:
    return tag("section", tag("h2", title), paragraph(explanation), *content)


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], kind: str, *, wide: bool = False
) -> Html:
    """Each row's first cell is its heading. A `wide` table may not fit a phone."""
    head = tag("tr", *(tag("th", cell, scope="col") for cell in header))
    body = [
        tag("tr", tag("th", first, scope="row"), *(tag("td", cell) for cell in rest))
        for first, *rest in rows
    ]
    whole = tag("table", tag("thead", head), tag("tbody", *body), class_=kind)
    hint = paragraph("The table scrolls sideways.", kind="hint") if wide else ""
    return joined("", [hint, tag("div", whole, class_="scrolls")])


def stacked(main: str, below: str) -> Html:
    """A cell with small print under it."""
    return joined("", [main, tag("small", below, class_="below") if below else ""])


def chart(description: str, width: int, height: int, shapes: Iterable[Html]) -> Html:
    return tag("svg", *shapes, viewBox=f"0 0 {width} {height}", role="img", aria_label=description)


def bar(value: float, interval: tuple[float, float], scale: tuple[float, float]) -> Html:
    """A bar from zero and a line over the interval, on a track whose ends are `scale`."""
    width = scale[1] - scale[0] or 1

    def span(start: float, end: float, kind: str) -> Html:
        left, length = (min(start, end) - scale[0]) / width, abs(end - start) / width
        return tag("span", class_=kind, style=f"left:{left:.1%};width:{length:.1%}")

    line = span(*interval, "interval") if interval[0] < interval[1] else ""
    return tag("span", span(0, value, "bar"), line, class_="track")
