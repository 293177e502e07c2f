"""The report's results for each value of a tag."""

from itertools import islice

from askless.names import places
from askless.text import counted
from askless.v1.decision_pb2 import TallyResponse
from askless_service.report.headline import headline, in_doubt
from askless_service.report.markup import (
    Html,
    Names,
    fill,
    paragraph,
    quoted,
    section,
    stacked,
    table,
    tag,
)
from askless_service.report.standings import place_range

_MOST_ROWS = 10
# So many groups fit side by side on paper.
_SIDE_BY_SIDE = 5


def groups(tally: TallyResponse, ranked: Names, tag_name: str) -> Html:
    title = fill("By {}", quoted(tag_name))
    values = sorted(tally.groups, key=lambda value: (-tally.groups[value].voter_count, value))
    if not values:
        return section(title, "No voter has this tag.")
    explanation = (
        "Each group's own result, largest group first, and each alternative's place in it."
    )
    if any(in_doubt(tally, details) for details in tally.group_details.values()):
        explanation += " Under an estimated place is the range that it is likely in."
    if len(ranked) > _MOST_ROWS:
        explanation += f" The rows are the leading {_MOST_ROWS} of the whole result."
    content = []
    for start in range(0, len(values), _SIDE_BY_SIDE):
        some = values[start : start + _SIDE_BY_SIDE]
        columns = [_places(tally, value) for value in some]
        rows = [
            [name, *(column[id_] for column in columns)]
            for id_, name in islice(ranked.items(), _MOST_ROWS)
        ]
        content += [_verdict(tally, ranked, value) for value in some]
        content.append(
            table(["Place among", *map(quoted, some)], rows, "groups", wide=len(some) > 4)
        )
    return section(title, explanation, *content)


def _verdict(tally: TallyResponse, ranked: Names, value: str) -> Html:
    size, details = counted(tally.groups[value].voter_count, "voter"), tally.group_details[value]
    if details.HasField("voter_weight"):
        size += f", of weight {details.voter_weight:.2f} each"
    opening = fill("{} ({}):", tag("b", quoted(value)), size)
    return paragraph(opening, headline(tally, ranked, value), kind="group")


def _places(tally: TallyResponse, value: str) -> dict[str, str]:
    details, cells = tally.group_details[value], {}
    for place, one in zip(places(tally.groups[value].ranking), details.standings, strict=True):
        likely = place_range(one) if in_doubt(tally, details) else ""
        cells[one.alternative_id] = stacked(f"{place:,}", likely)
    return cells | dict.fromkeys(details.uncompared_ids, "not compared")
