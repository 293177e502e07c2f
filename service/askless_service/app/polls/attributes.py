"""A poll's attributes, and its alternatives' values of them."""

import math
from collections.abc import Sequence

import numpy as np

from askless.v1.ballot_pb2 import Alternative
from askless.v1.poll_pb2 import Attribute
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError, quote
from askless_service.engine.arrays import Floats
from askless_service.engine.voters import attributes as engine


def schema_of(attributes: Sequence[Attribute]) -> engine.Schema:
    return engine.Schema(
        tuple(engine.Attribute(len(one.categories), one.min, one.max) for one in attributes)
    )


def check_attributes(field: str, attributes: Sequence[Attribute]) -> None:
    columns = sum(len(attribute.categories) or 1 for attribute in attributes)
    limits.check_size(field, columns, engine.MOST_COLUMNS, "columns (numbers and categories)")
    names: set[str] = set()
    for at, attribute in enumerate(attributes):
        here = f"{field}[{at}]"
        limits.check_id(f"{here}.name", attribute.name)
        if attribute.name in names:
            raise InvalidError(f"{here}.name", f"{quote(attribute.name)} is listed twice")
        names.add(attribute.name)
        for category in attribute.categories:
            limits.check_id(f"{here}.categories", category)
        if len(set(attribute.categories)) < len(attribute.categories):
            raise InvalidError(f"{here}.categories", "must all be different")
        if not -math.inf < attribute.min <= attribute.max < math.inf:
            raise InvalidError(f"{here}.max", "min and max must be finite, and in order")


def check_added(field: str, attributes: Sequence[Attribute], known: Sequence[Attribute]) -> None:
    """Refuses a list that does not begin with the `known` ones. A range left at zero is kept."""
    for at, old in enumerate(known):
        if at < len(attributes) and attributes[at].min == attributes[at].max == 0:
            attributes[at].min, attributes[at].max = old.min, old.max
        if at >= len(attributes) or attributes[at] != old:
            problem = (
                f"must be {quote(old.name)} as it is, as attributes can only be added, at the end"
            )
            raise InvalidError(f"{field}[{at}]", problem)


def fill_ranges(
    field: str, attributes: Sequence[Attribute], values: Floats, first: int = 0
) -> None:
    """Gives each numeric attribute without a range that of the values, from the `first` on."""
    for at, attribute in list(enumerate(attributes))[first:]:
        if not attribute.categories and attribute.min == attribute.max == 0:
            if not len(values):
                problem = f"{quote(attribute.name)} needs min and max, as there are no alternatives"
                raise InvalidError(f"{field}[{at}].max", problem)
            attribute.min, attribute.max = values[:, at].min(), values[:, at].max()
    if not len(values) and all(
        len(one.categories) < 2 and one.min == one.max for one in attributes
    ):
        raise InvalidError(field, "none can vary, so there is nothing to ask")


def values_of(
    field: str,
    attributes: Sequence[Attribute],
    alternatives: Sequence[Alternative],
    required: int | None = None,
) -> Floats:
    """A row for each alternative, with a category as its position. Checks every value.

    With `required`, only so many attributes need a value. One left out after those is NaN.
    """
    columns = [
        (one.name, {category: at for at, category in enumerate(one.categories)})
        for one in attributes
    ]
    rows = np.empty((len(alternatives), len(columns)))
    for at, alternative in enumerate(alternatives):
        try:
            rows[at] = _row(alternative, columns, len(columns) if required is None else required)
        except InvalidError as error:
            problem = f"alternative {quote(alternative.id)} {error.problem}"
            raise InvalidError(f"{field}[{at}].{error.field}", problem) from None
    return rows


def _row(
    alternative: Alternative, columns: list[tuple[str, dict[str, int]]], required: int
) -> list[float]:
    numbers, categories, row = alternative.numbers, alternative.categories, []
    found = 0
    for at, (name, positions) in enumerate(columns):
        given = categories.get(name) if positions else numbers.get(name)
        if given is None and at >= required:
            row.append(math.nan)
            continue
        found += 1
        value = positions.get(given) if isinstance(given, str) else given
        if value is None or not math.isfinite(value):
            what = (
                quote(given) if isinstance(given, str) else "no value" if given is None else given
            )
            allowed = "one of its categories" if positions else "a finite number"
            problem = f"has {what} for the attribute {quote(name)}, which needs {allowed}"
            raise InvalidError("categories" if positions else "numbers", problem)
        row.append(value)
    if len(numbers) + len(categories) > found:
        for field, kind, names in (
            ("numbers", "numeric", numbers),
            ("categories", "categorical", categories),
        ):
            known = {name for name, positions in columns if bool(positions) == (kind != "numeric")}
            if strays := set(names) - known:
                problem = f"has {quote(min(strays))}, which is no {kind} attribute of the poll"
                raise InvalidError(field, problem)
    return row


def bare(alternative: Alternative) -> Alternative:
    """A copy without its attribute values, which are stored more compactly beside it."""
    return Alternative(
        id=alternative.id, label=alternative.label or alternative.id, metadata=alternative.metadata
    )


def described(bare: Alternative, attributes: Sequence[Attribute], values: Floats) -> Alternative:
    """Undoes `bare`. A made-up alternative has no label of its own, so it gets one in words."""
    alternative, words = Alternative(), []
    alternative.CopyFrom(bare)
    for attribute, value in zip(attributes, values.tolist(), strict=True):
        if math.isnan(value):
            continue
        if attribute.categories:
            alternative.categories[attribute.name] = attribute.categories[int(value)]
        else:
            alternative.numbers[attribute.name] = value
        words.append(f"{attribute.name}: {in_words(attribute, value)}")
    alternative.label = alternative.label or ", ".join(words)
    return alternative


def in_words(attribute: Attribute, value: float) -> str:
    return attribute.categories[int(value)] if attribute.categories else f"{value:.12g}"
