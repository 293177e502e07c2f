"""The report's table of head-to-head shares."""

from itertools import islice

from askless.v1.decision_pb2 import TallyResponse
from askless_service.report.markup import Html, Names, numbered, section, table, tag

_MOST_SHOWN = 20


def matrix(tally: TallyResponse, ranked: Names) -> Html:
    shown = list(islice(ranked, _MOST_SHOWN))
    shares = {(pair.first_id, pair.second_id): pair.share for pair in tally.shares}
    shares |= {(pair.second_id, pair.first_id): pair.reverse_share for pair in tally.shares}

    def cell(a: str, b: str) -> str:
        if a == b:
            return ""
        margin = shares[a, b] - shares[b, a]
        colour = f"rgb(var({'--wins' if margin > 0 else '--loses'})/{0.7 * abs(margin) ** 0.7:.2f})"
        return tag("span", f"{100 * shares[a, b]:.0f}", style=f"background:{colour}")

    rows = [
        [numbered(at, ranked[a]), *(cell(a, b) for b in shown)] for at, a in enumerate(shown, 1)
    ]
    explanation = (
        f"The {'estimated ' * (tally.estimated_share > 0)}percentage of voters who prefer the row"
        " to the column: blue where it wins, and orange where it loses. Opposite cells add up to"
        " under 100 where voters tie them or do not say."
    )
    if len(shown) < len(ranked):
        explanation += f" These are the leading {len(shown)}."
    header = ["", *(str(at) for at in range(1, len(shown) + 1))]
    return section("Head to head", explanation, table(header, rows, "matrix", wide=len(shown) > 9))
