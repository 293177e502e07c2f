"""The API's messages from plain Python: short names for enums, and integers for ids."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeVar

from google.protobuf.descriptor import EnumDescriptor, FieldDescriptor
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper
from google.protobuf.message import Message

from askless.v1.ballot_pb2 import Ranking

# The API's ids are text. An integer stands for its digits.
Id = str | int

_Message = TypeVar("_Message", bound=Message)


def id_text(id_: Id) -> str:
    if isinstance(id_, str):
        return id_
    if isinstance(id_, Integral) and not isinstance(id_, bool):
        return str(id_)
    raise TypeError(f"An id is a string or an integer, not {id_!r:.80}.")


def short_names(enum: EnumTypeWrapper) -> dict[str, str]:
    """Each value's full name by its short one, as RULE_INSTANT_RUNOFF by "instant-runoff"."""
    return _short_names(enum.DESCRIPTOR)


def short_name(enum: EnumTypeWrapper, value: int) -> str:
    """Empty for the unspecified value."""
    return {full: short for short, full in short_names(enum).items()}.get(enum.Name(value), "")


def _short_names(enum: EnumDescriptor) -> dict[str, str]:
    unspecified, *names = (value.name for value in enum.values)
    prefix = unspecified.removesuffix("UNSPECIFIED")
    return {name.removeprefix(prefix).lower().replace("_", "-"): name for name in names}


def message(kind: type[_Message], /, **fields: Any) -> _Message:
    """`kind(**fields)`, taking short names and integer ids, also in dicts for inner messages."""
    return kind(**_spelt_out(kind.DESCRIPTOR.fields_by_name, fields))


def _spelt_out(known: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _value(known[name], value) if name in known and value is not None else value
        for name, value in fields.items()
    }


def _value(field: FieldDescriptor, value: Any) -> Any:
    if field.enum_type and isinstance(value, str) and value not in field.enum_type.values_by_name:
        names = _short_names(field.enum_type)
        if not (name := names.get(value.lower().replace("_", "-"))):
            raise ValueError(f"{field.name} must be one of {', '.join(names)}, not {value!r:.80}.")
        return name
    if field.name == "id" or field.name.endswith("_id"):
        return id_text(value)
    if field.name.endswith("_ids"):
        if isinstance(value, str):
            raise TypeError(f"{field.name} must be a list, not one string")
        return [id_text(one) for one in value]
    if field.message_type and isinstance(value, Mapping):
        if field.message_type.GetOptions().map_entry:
            texts = field.message_type.fields_by_name["value"].type == field.TYPE_STRING
            return {id_text(key): id_text(one) if texts else one for key, one in value.items()}
        return _spelt_out(field.message_type.fields_by_name, value)
    if field.message_type and isinstance(value, list | tuple):
        return [one if isinstance(one, Message) else _value(field, one) for one in value]
    return value


def places(ranking: Ranking) -> Sequence[int]:
    """The place of each of `ranking.alternative_ids`, from 1. Those that tie share one."""
    return ranking.ranks or range(1, len(ranking.alternative_ids) + 1)
