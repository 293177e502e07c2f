"""HTML and SVG for the report. Whatever is not `Html` already is escaped."""

from collections.abc import Iterable, Sequence
from html import escape


class Html(str):
    """Markup that is safe as it stands."""


def tag(kind: str, /, *children: str, **attributes: str | float) -> Html:
    """In an attribute's name, `_` stands for `-`, and a last one is dropped, as in `class_`."""
    opening = kind
    for name, value in attributes.items():
        text = escape(value) if isinstance(value, str) else f"{value:.5g}"
        opening += f' {name.rstrip("_").replace("_", "-")}="{text}"'
    inner = "".join(child if isinstance(child, Html) else escape(child) for child in children)
    return Html(f"<{opening}>" if kind == "meta" else f"<{opening}>{inner}</{kind}>")


def section(title: str, explanation: str, *content: Html) -> Html:
    return tag("section", tag("h2", title), tag("p", explanation), *content)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], kind: str) -> Html:
    """Each row's first cell is its heading."""
    head = tag("tr", *(tag("th", cell, scope="col") for cell in header))
    body = [
        tag("tr", tag("th", first, scope="row"), *(tag("td", cell) for cell in rest))
        for first, *rest in rows
    ]
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body), class_=kind))


def chart(description: str, width: int, height: int, shapes: Iterable[Html]) -> Html:
    drawing = tag(
        "svg", *shapes, viewBox=f"0 0 {width} {height}", role="img", aria_label=description
    )
    return tag("div", drawing)


def span_bar(start: float, end: float, kind: str = "bar") -> Html:
    """A bar between two shares of the width of the track that it is put in."""
    left, width = min(start, end), abs(end - start)
    return tag("span", class_=kind, style=f"left:{left:.1%};width:{width:.1%}")


def track(*bars: Html) -> Html:
    return tag("span", *bars, class_="track")


def shorten(label: str, length: int) -> str:
    return label if len(label) <= length else label[: length - 1] + "…"
