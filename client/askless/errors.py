"""What a call raises when it fails."""

from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2

CODES = {code.value[0]: code for code in grpc.StatusCode}


class AsklessError(Exception):
    """`reason` is a constant such as POLL_CLOSED, and `field` names a bad field.

    Both are empty where the failure came from gRPC itself, as when the service is unreachable.
    """

    def __init__(self, code: grpc.StatusCode, message: str, reason: str = "", field: str = ""):
        super().__init__(code, message, reason, field)
        self.code, self.message, self.reason, self.field = code, message, reason, field

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"


def _error_of(status: status_pb2.Status) -> AsklessError:
    info, violations = error_details_pb2.ErrorInfo(), error_details_pb2.BadRequest()
    for detail in status.details:
        if not detail.Unpack(info):
            detail.Unpack(violations)
    field = violations.field_violations[0].field if violations.field_violations else ""
    return AsklessError(CODES[status.code], status.message, info.reason, field)


def error_of_call(call: Any) -> AsklessError:
    """From a failed call of either the blocking or the asyncio kind."""
    for key, value in call.trailing_metadata() or ():
        if key == "grpc-status-details-bin":
            return _error_of(status_pb2.Status.FromString(value))
    return AsklessError(call.code(), call.details() or "")
