"""`askless simulate --target-top`."""

import json

import numpy as np
import pytest

from tests.service.test_command_line import run

SMALL = "--target-top", 1, "--voters", 40, "--shuffles", 3


@pytest.fixture
def file(tmp_path):
    """Whole rankings of five, of which the first is clearly the best."""
    utilities = np.random.default_rng(0).normal([2.5, 0.5, 0, 0, -0.5], 1, (200, 5))
    ranks = np.argsort(np.argsort(-utilities)) + 1
    header = ",".join(f"rank [{name}]" for name in "abcde")
    np.savetxt(path := tmp_path / "poll.csv", ranks, "%d", ",", header=header, comments="")
    return path


def test_the_table_the_json_and_the_plot_tell_the_same(file, tmp_path):
    flags = file, *SMALL, "--max-questions", 4
    rows = json.loads(run("simulate", *flags, "--json"))
    assert [(row["voters"], row["questions"]) for row in rows] == [(10, 40), (20, 80), (40, 160)]
    assert (rows[-1]["settled"], rows[-1]["aimed"], rows[-1]["whole_ballots"]) == (1, 0, 0)
    lines = run("simulate", *flags, "--plot", plot := tmp_path / "errors.svg").splitlines()
    assert rows[0]["unit"] in lines[0]
    for row, line in zip(rows, lines[-3:], strict=True):
        cells = line.split()
        assert cells[:3] == [str(row["voters"]), f"{row['questions']:.0f}", f"{row['settled']:.0%}"]
        errors = [row[name] for name in ("aimed", "random_pairs", "whole_ballots")]
        assert cells[3::3] == [f"{error:.2f}" for error in errors]
    assert "random pairs" in plot.read_text().lower()


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--target-top", 6], "top_k"),
        (["--target-top", 1, "--confidence", 0.4], "confidence"),
        (["--target-top", 1, "--target-scope", "voters"], "--target-scope"),
        (["--target-top", 1, "--family", "uniform"], "no family"),
        (["--target-top", 1, "--strategy", "insertion"], "strategy"),
        (["--target-top", 1, "--accuracy", 0.9], "accuracy"),
        (["--target-rule", "schulze"], "needs --target-top"),
    ],
)
def test_what_cannot_be_sized_is_refused_by_name(file, flags, named):
    assert named in run("simulate", file, *flags, fails=True)


def test_it_takes_one_file(file):
    assert "one file" in run("simulate", file, file, *SMALL, fails=True)
