"""Roles and tags from the command line and the library, through to the result."""

import json

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import askless
from askless.testing import local_service
from askless_service.cli.main import askless as command

DUELS = "Wer,Ort,Sieger,Verlierer\nu,Nord,1,2\nu,Nord,1,3\nv,Süd,2,3\nv,Süd,1,2\n"
ROLES = {"voter": "Wer", "best": "Sieger", "worst": "Verlierer", "tag": ["Ort"]}


def test_the_command_says_how_it_read_the_file_apart_from_its_result(save):
    arguments = ["tally", str(save(DUELS)), "--json", "--columns", json.dumps(ROLES)]
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert json.loads(result.stdout)["outcome"]["winner_ids"] == ["1"]
    assert result.stderr == (
        "Read 2 ballots on 3 alternatives as 4 comparisons: "
        "voter 'Wer'; best 'Sieger'; worst 'Verlierer'; tag 'Ort'.\n"
    )


@pytest.mark.parametrize("load", [str, pd.read_csv, pl.read_csv])
def test_the_library_takes_roles_for_paths_and_frames(save, load):
    ballots = load(save(DUELS))
    for counted in (askless.tally(ballots, columns=ROLES), askless.tally(ballots, **ROLES)):
        assert (counted.winners, counted.voters) == (["1" if load is str else 1], 2)
        assert counted.notes[0].startswith("Read 2 ballots on 3 alternatives as 4 comparisons")
    with pytest.raises(ValueError, match=r"Add count='Mal' if .* ignore='Mal'$"):
        askless.tally(load(save("winner,loser,Mal\na,b,9\n")))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_may_hold_lists(frame):
    assert askless.tally(frame({"ranking": [[7, 5, 6], [7, 6, 5], [6, 7, 5]]})).ranking == [7, 6, 5]


@pytest.mark.parametrize("load", [pd.read_csv, pl.read_csv])
def test_a_frame_of_a_header_of_two_rows(save, load):
    text = "Respondent ID,Rank these,,\n,a,b,c\n1,2,1,3\n2,3,1,2\n"
    counted = askless.tally(load(save(text)))
    assert (counted.winners, counted.voters) == (["b"], 2)


def test_tags_are_imported_and_tell_equal_ballots_apart(save):
    def imported(rows, *flags):
        path = save("Ward,1st,2nd\n" + rows)
        arguments = ["import", str(path), "--server", address, "--poll", "p", *flags]
        return CliRunner().invoke(command, [*arguments, "--tag", "Ward"]).output

    with local_service() as address, askless.Client(address) as client:
        assert "2 of them new" in imported("N,a,b\nN,b,a\n")
        assert "1 of them new" in imported("S,a,b\nN,a,b\nN,b,a\n", "--overlap", "skip")
        assert "with other tags" in imported("W,a,b\nW,b,a\n")
        assert "2 of them new" in imported("W,a,b\nW,b,a\n", "--overlap", "add")
        assert sorted(one.tags["Ward"] for one in client.list_ballots("p")) == list("NNSWW")


@pytest.mark.parametrize(
    ("offered", "chosen", "cause"),
    [("aa", "a", "twice"), ("ab", "c", "one or more of"), ("az", "a", "not an alternative")],
)
def test_a_bad_pair_is_refused_by_its_cause(save, offered, chosen, cause):
    head = {"alternatives": [{"id": id_} for id_ in "abc"]}
    ballot = {"choices": [{"offeredIds": list(offered), "chosenIds": [chosen]}]}
    with pytest.raises(ValueError, match=f"line 2: .*{cause}"):
        askless.tally(save(f"{json.dumps(head)}\n{json.dumps(ballot)}"))
