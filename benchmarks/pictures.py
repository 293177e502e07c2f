"""The pictures in the docs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from askless_service.engine.arrays import Floats

_BLUE, _PALE, _ORANGE, _GREY = "#1f5fbf", "#8db3e8", "#e08214", "#8a8a8a"


def _plain(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    axes.set_title(title, loc="left", fontsize=11)
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")


def _figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=100, layout="constrained")


def draw_accuracy(curves: Mapping[str, Floats], polls: int, path: Path) -> None:
    figure = _figure(7.2, 3.8)
    axes = figure.subplots()
    for (name, shares), colour in zip(curves.items(), (_BLUE, _PALE, _ORANGE), strict=True):
        axes.plot(shares[:31], color=colour, linewidth=2.2, label=name)
    title = f"The ranking so far, on {polls} real elections"
    _plain(axes, title, "Questions answered", "Pairs in the right order")
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set(xlim=(0, 30), ylim=(0.48, 1.005))
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path)


def draw_savings(ours: Floats, theirs: Floats, path: Path) -> None:
    """Each poll's saving against the paper's uniform column, by both methods."""
    figure, order = _figure(7.2, 3.8), np.argsort(ours)
    axes, spots = figure.subplots(), np.arange(len(ours))
    axes.vlines(spots, theirs[order], ours[order], color="#cfcfcf")
    for name, savings, colour in (
        ("askless", ours, _BLUE),
        ("Algorithm 1 with Mallows", theirs, _ORANGE),
    ):
        label = f"{name}: {savings.mean():.1%} on average"
        axes.plot(spots, savings[order], "o", color=colour, markersize=4, label=label)
    title = "Questions saved on the exact ranking, against Algorithm 1 with no prior"
    _plain(axes, title, f"{len(ours)} real polls", "Saving")
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set(xticks=[], ylim=(0, None))
    axes.legend(frameon=False, loc="upper left")
    figure.savefig(path)


def draw_entropy_bound(phis: Floats, bounds: Floats, path: Path) -> None:
    figure = _figure(4.4, 3.0)
    axes = figure.subplots()
    axes.plot(phis, bounds, color=_BLUE, linewidth=2)
    _plain(axes, "Mallows entropy per alternative, at most", "φ", "Γ (bits)")
    axes.set(xlim=(0, 1), ylim=(0, None))
    figure.savefig(path)


def draw_mallows(phis: Floats, questions: Floats, entropies: Floats, path: Path) -> None:
    """Row i of `questions` and `entropies` is for i + 1 alternatives."""
    figure = _figure(6.0, 4.2)
    axes = figure.subplots()
    for size, (asked, bits) in enumerate(zip(questions, entropies, strict=True), 1):
        axes.plot(phis, bits, color="#bdbdbd", linewidth=1)
        (line,) = axes.plot(phis, asked, linewidth=1.6)
        axes.text(1.01, asked[-1], f"m = {size}", color=line.get_color(), va="center", fontsize=8)
    _plain(axes, "Algorithm 1 on Mallows voters, and the entropy in grey", "φ", "Questions")
    axes.set_xlim(0, 1)
    figure.savefig(path)


def draw_shares(polls: Sequence[str], shares: Mapping[str, Sequence[float]], path: Path) -> None:
    figure = _figure(7.2, 3.4)
    axes, spots = figure.subplots(), np.arange(len(polls))
    colours = (_GREY, _ORANGE, "#f3c48e", _BLUE)
    for at, (name, own) in enumerate(shares.items()):
        bars = axes.bar(spots + 0.21 * at, own, 0.2, color=colours[at], label=name)
        axes.bar_label(bars, fmt="%.0f", fontsize=8)
    _plain(axes, "", "", "Questions (uniform = 100)")
    axes.set_xticks(spots + 0.315, polls)
    figure.legend(loc="outside upper center", ncols=len(shares), frameon=False)
    figure.savefig(path)
