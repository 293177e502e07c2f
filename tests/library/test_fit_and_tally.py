"""`askless.fit` and `askless.tally` give what the service gives, from every kind of input."""

import io

import choix
import numpy as np
import pandas as pd
import polars as pl
import pytest

import askless
from askless import Client
from askless.names import short_names
from askless.testing import local_service
from askless.v1.decision_pb2 import Rule

FRAMES = [pd.read_csv, pl.read_csv]
LUCE = "plackett-luce"


@pytest.fixture(scope="module")
def service():
    with local_service() as address, Client(address, timeout=300) as client:
        yield client


def rankings(size=12, voters=40, length=None):
    utilities = np.random.default_rng(size).gumbel(np.arange(size) / 4, size=(voters, size))
    return np.argsort(-utilities, axis=1)[:, :length]


def same_fit(first, second):
    assert first.ballots_used == second.ballots_used
    assert first.log_likelihood == second.log_likelihood
    assert {str(k): w for k, w in first.weights.items()} == {
        str(k): w for k, w in second.weights.items()
    }


def same_tally(first, second):
    assert first.outcome.scores == second.outcome.scores
    assert first.outcome.win_probabilities == second.outcome.win_probabilities
    assert set(first.outcome.winner_ids) == set(second.outcome.winner_ids)
    assert (first.counting, first.estimated_share) == (second.counting, second.estimated_share)
    assert first.outcome.voter_count == second.outcome.voter_count


@pytest.mark.parametrize("unranked", [None, "worse", "unknown"])
def test_a_poll_with_the_same_ballots_gives_the_same(service, unranked):
    ballots = rankings(length=unranked and 9)
    poll = service.create_poll(str(unranked), np.unique(ballots), refit={"mode": "manual"}).id
    service.add_ballots(poll, ballots, unranked=unranked)
    for rule in short_names(Rule):
        expected = service.tally(poll, rule=rule)
        for given in (ballots, ballots[::-1].tolist(), map(tuple, ballots)):
            same_tally(askless.tally(given, rule, unranked=unranked).message, expected)
    for family in (LUCE, "mallows", "thurstone"):
        served = askless.FitResult(service.fit_prior(poll, family=family, validate_only=True))
        fitted = askless.fit(ballots, family, unranked=unranked)
        assert fitted.log_likelihood == served.log_likelihood
        assert fitted.ranking == list(map(int, served.ranking))


def test_weights_are_choixs_under_the_callers_own_ids():
    ballots = rankings()
    expected = np.exp(choix.ilsr_rankings(12, ballots.tolist(), tol=1e-10))
    for ids in (np.arange(12), np.arange(12, dtype=np.uint8) * 3, np.arange(12) * 10**9 - 5):
        for given in (ids[ballots], ids[ballots].tolist(), list(ids[ballots])):
            weights = askless.fit(given, family=LUCE).weights
            assert weights == pytest.approx(dict(zip(ids, expected / expected.sum(), strict=True)))
            assert {type(id_) for id_ in weights} == {int}
            assert list(weights.values()) == sorted(weights.values(), reverse=True)
    assert askless.tally([("a", "A", 7), (7, "a", "A"), [7, "A", "a"]]).ranking == [7, "a", "A"]


TABLES = {
    "pairs": "winner,loser\n1,2\n2,30\n30,1\n1,2\n1,30\n4,1\n2,4\n",
    "named pairs": "loser,winner\nOak,Elm\nElm,Ash\nAsh,Oak\nAsh,Oak\n",
    "sides": "left,right,winner\na,b,left\nb,c,right\na,c,tie\nc,a,left\nb,a,left\n",
    "sides by name": "left,right,winner\na,b,a\nb,c,c\na,c,draw\nb,a,b\n",
    "pairs to mend": "winner,loser\nOak,Elm\noak,Ash\nElm,Elm\nAsh,Oak\nElm,Ash\n",
    "judges": "judge,winner,loser\n1,1,2\n1,2,1\n2,3,1\n1,2,3\n2,1,2\n",
    "ranks": "voter id,Ana,Bo,Cy\nx,1,2,3\nx,3,1,2\ny,2,1,3\nz,1,3,2\n",
    "places": "1st choice,2nd choice,3rd choice,count\n10,20,30,3\n20,10,,2\n30,,,2\n",
}


@pytest.mark.parametrize("read", FRAMES)
@pytest.mark.parametrize("name", TABLES)
def test_a_frame_is_read_as_its_file_is(name, read, tmp_path):
    (path := tmp_path / "ballots.csv").write_text(TABLES[name])
    options = {"values": "names", "unranked": "worse"} if name == "places" else {}
    frame = read(path)
    fitted, counted = askless.fit(frame, LUCE, **options), askless.tally(frame, **options)
    same_fit(fitted, askless.fit(path, LUCE, **options))
    expected = askless.tally(str(path), **options)
    same_tally(counted.message, expected.message)
    assert counted.notes == expected.notes
    kind = int if name in ("pairs", "judges", "places") else str
    assert {type(id_) for id_ in [*fitted.weights, *counted.ranking]} == {kind}


def test_pairs_are_estimated_and_a_repeated_voter_counts_once():
    assert askless.tally(pd.read_csv(io.StringIO(TABLES["pairs"]))).counting == "estimated"
    frame = pd.read_csv(io.StringIO(TABLES["ranks"]))
    for given in (frame, frame.set_index("voter id"), pl.DataFrame(frame.to_dict("list")).lazy()):
        counted = askless.tally(given)
        assert (counted.voters, counted.winners, counted.counting) == (3, ["Bo"], "stated")


def test_ids_keep_their_type_and_spelling_in_frames():
    digits = {"winner": ["1", "2", "1"], "loser": ["2", "1", "2"], "count": [1, 2, 2]}
    assert askless.fit(pd.DataFrame(digits), LUCE).ranking == ["1", "2"]
    spaced = pl.DataFrame({"winner": [" a", "b", " a"], "loser": ["b", " a", "b"]})
    assert askless.fit(spaced, LUCE).ranking == [" a", "b"]
    scores = pd.DataFrame([[0.5, 2.25], [1.5, 3.0]], columns=[10, 20])
    assert askless.tally(scores, values="scores").ranking == [20, 10]
    assert askless.tally(pd.DataFrame([[2, 0, 1]]), values="names").ranking == [2, 0, 1]
    for frame in (pd.DataFrame([list("cab")]), pl.DataFrame([list("cab")], orient="row")):
        assert askless.tally(frame).ranking == list("cab")
    pairs = {"winner": list("aba"), "loser": list("bab")}
    for frame in (pd.DataFrame(pairs, dtype="category"), pl.DataFrame(pairs).cast(pl.Categorical)):
        assert askless.fit(frame, LUCE).weights == pytest.approx({"a": 2 / 3, "b": 1 / 3})


@pytest.mark.parametrize(
    ("ballots", "options", "problem"),
    [
        ([], {}, "no ballots"),
        (np.empty((0, 3), int), {}, "no ballots"),
        (pd.DataFrame({"winner": [], "loser": []}), {}, "no ballots"),
        ([[1, 2], [2, 2]], {}, "^row 1: 2 is ranked twice"),
        (np.array([[1, 2], [2, 1], [1, 1]]), {}, "^row 2: 1 is ranked twice"),
        ([[1, 2], [], [2]], {}, '^row 2: .* unranked="worse" if .* unranked="unknown" if'),
        ([["a", "b"], "ba"], {}, "^row 1: a ranking is a list"),
        ([["a", "b"], {"b", "a"}], {}, "^row 1: a ranking is a list"),
        ([["a", "b"], ["b", None]], {}, "^row 1: None is neither"),
        ([["a", "b"], [["a", "b"]]], {}, r"^row 1: \['a', 'b'\] is neither"),
        (np.ma.masked_equal([[1, 2], [2, 0]], 0), {}, "^row 1: None is neither"),
        (np.array([[0.5, 1.5]]), {}, "^row 0: 0.5 is neither"),
        ([[1, 2], ["1", 2]], {}, "^row 1: '1' and 1 are one id"),
        ([["a", ""]], {}, "^row 0: an id must"),
        (pd.DataFrame({"winner": ["a", None], "loser": ["b", "a"]}), {}, "^row 1: .* no name"),
        (pl.DataFrame({"winner": [1, 2], "loser": [2, None]}), {}, "^row 1: .* no name"),
        (pl.DataFrame({"a": [1, 9], "b": [2, 1]}), {}, '^row 1: .* values="ranks" if'),
        (pl.DataFrame({"a": [1, 2], "b": [2, 1]}), {"ignore": "c"}, "no column 'c'"),
        ("absent.csv", {}, "absent.csv: no such file"),
        ([[1, 2]], {"unranked": "worst"}, "unranked must be one of worse, unknown"),
        ([[1, 2]], {"values": "scores"}, "takes only `unranked`"),
        ([list(range(5001))], {}, "past the limit"),
    ],
)
def test_bad_input_is_a_value_error_that_names_the_row(ballots, options, problem):
    for call in (askless.fit, askless.tally):
        with pytest.raises(ValueError, match=problem):
            call(ballots, **options)


def test_results_print_and_make_frames():
    ballots = [("tea", "coffee", "juice")] * 3 + [("coffee", "juice", "tea"), ()]
    counted = askless.tally(ballots, rule="borda")
    assert counted.to_frame("polars").rows() == [(1, "tea", 6), (2, "coffee", 5), (3, "juice", 1)]
    assert "1.  tea" in repr(counted)
    assert str(counted).endswith("Condorcet winner: tea\n\nNote: 1 blank ballot was left out.")
    fitted = askless.fit(ballots, LUCE, standard_errors=True)
    frame = fitted.to_frame().set_index("alternative")
    assert frame["weight"].to_dict() == fitted.weights
    assert frame["standard_error"].to_dict() == fitted.standard_errors
    assert abs(frame["utility"].sum()) < 1e-12
    for family in ("thurstone", "mallows", "mallows-mixture", "uniform"):
        other = askless.fit(ballots, family)
        assert set(other.to_frame()["alternative"]) == {"tea", "coffee", "juice"}
        assert repr(other).startswith("4 ballots")
        with pytest.raises(AttributeError, match='family="plackett-luce"'):
            _ = other.weights
    long = askless.tally(rankings(50))
    assert "… and 30 more" in repr(long)
    assert len(str(long).splitlines()) > 50


def test_a_doubtful_leader_is_not_printed_as_the_winner():
    def printed(leading):
        return str(askless.tally([("a", "b")] * leading + [("b", "a")] * 10, scope="population"))

    assert "Ahead, but not sure to win: a" in printed(11)
    assert "Winner: a" in printed(40)
