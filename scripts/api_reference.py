"""Turns a FileDescriptorSet with source info, on standard input, into the API reference."""

import sys
from collections.abc import Iterator

from google.protobuf import descriptor_pb2 as pb

HEADER = """# API reference

Generated from `protos/askless/v1` by `make protos`. All names are in the package `askless.v1`.
See also [errors and retries](clients.md#errors-and-retries), and the [limits](polls.md#limits).
"""

# The numbers of FileDescriptorProto's fields, by which comments are found.
MESSAGES, ENUMS, SERVICES, MEMBERS = 4, 5, 6, 2


def link(name: str) -> str:
    short = name.rpartition(".")[2]
    return f"[{short}](#{short.lower()})" if name.startswith(".askless") else short


def kind(field: pb.FieldDescriptorProto, message: pb.DescriptorProto) -> str:
    for entry in message.nested_type:
        if field.type_name.endswith(f".{entry.name}"):
            return f"map of {' to '.join(kind(part, entry) for part in entry.field)}"
    scalar = pb.FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    name = link(field.type_name) if field.type_name else scalar
    if field.proto3_optional:
        return f"optional {name}"
    if field.HasField("oneof_index"):
        return f"{name}, one of `{message.oneof_decl[field.oneof_index].name}`"
    return f"repeated {name}" if field.label == field.LABEL_REPEATED else name


def sections(file: pb.FileDescriptorProto) -> Iterator[tuple[int, str]]:
    comments = {
        tuple(place.path): " ".join(place.leading_comments.split())
        for place in file.source_code_info.location
    }

    def section(group: int, at: int, name: str, header: str, rows: list[str]) -> tuple[int, str]:
        table = [f"| {row} | {comments[group, at, MEMBERS, n]} |" for n, row in enumerate(rows)]
        rule = "|---" * (header.count("|") + 2) + "|"
        body = "\n".join([f"| {header} | Meaning |", rule, *table]) if rows else "No fields."
        return group, "\n\n".join(filter(None, [f"### {name}", comments[group, at], body]))

    for at, service in enumerate(file.service):
        rows = [
            f"`{rpc.name}` | {'stream of ' * rpc.client_streaming}{link(rpc.input_type)} | "
            f"{'stream of ' * rpc.server_streaming}{link(rpc.output_type)}"
            for rpc in service.method
        ]
        yield section(SERVICES, at, service.name, "RPC | Request | Response", rows)
    for at, message in enumerate(file.message_type):
        rows = [f"`{field.name}` | {kind(field, message)}" for field in message.field]
        yield section(MESSAGES, at, message.name, "Field | Type", rows)
    for at, enum in enumerate(file.enum_type):
        yield section(ENUMS, at, enum.name, "Value", [f"`{value.name}`" for value in enum.value])


def main() -> None:
    files = pb.FileDescriptorSet.FromString(sys.stdin.buffer.read()).file
    found = sorted(section for file in files for section in sections(file))
    parts = [HEADER.strip()]
    for group, title in ((SERVICES, "Services"), (MESSAGES, "Messages"), (ENUMS, "Enums")):
        parts += [f"## {title}", *(text for own, text in found if own == group)]
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
