"""The pictures that `askless simulate --plot` draws."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from askless_service.simulation.comparison import Row


def savings_figure(rows: Sequence[Row]) -> Figure:
    """A bar for each file and method: its questions as a share of log₂ m!."""
    methods = list(dict.fromkeys((row["family"], row["strategy"]) for row in rows))
    files = [Path(row["file"]).name for row in rows[:: len(methods)]]
    figure = Figure(figsize=(8, 1.6 + 0.22 * len(rows)), layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(methods)
    for at, method in enumerate(methods):
        shares = [100 * (1 - row["saving"]) for row in rows[at :: len(methods)]]
        bars = axes.barh(
            np.arange(len(files)) + at * height, shares, height, label="/".join(method)
        )
        axes.bar_label(bars, fmt="%.0f%%", padding=2, fontsize=8)
    axes.set_yticks(np.arange(len(files)) + 0.4 - height / 2, files, parse_math=False)
    axes.axvline(100, color="black", linewidth=0.8)
    axes.set_xlabel("Questions per voter, as a share of log₂ m! (%)")
    axes.margins(x=0.08)
    axes.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=min(len(methods), 3))
    return figure


def errors_figure(rows: Sequence[Row], methods: Sequence[str]) -> Figure:
    """Each method's error against the questions asked, with a band of one standard error."""
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes, questions = figure.subplots(), [row["questions"] for row in rows]
    for method in methods:
        means, errors = np.array([(row[method], row[f"{method}_standard_error"]) for row in rows]).T
        axes.plot(questions, means, marker="o", label=method.replace("_", " "))
        axes.fill_between(questions, means - errors, means + errors, alpha=0.2)
    axes.set(
        xscale="log",
        xlabel="Questions (voters of the poll with a target)",
        ylabel=rows[0]["unit"],
        ylim=(0, None),
    )
    axes.set_xticks(questions, [f"{row['questions']:,.0f}\n({row['voters']:,})" for row in rows])
    axes.minorticks_off()
    axes.legend()
    return figure
