"""The one table from errors to status codes, with details as google.aip.dev/193 has them."""

import logging

from google.protobuf.message import Message
from google.rpc import error_details_pb2
from grpc import StatusCode

from askless_service.app.runtime import errors
from askless_service.store.base import StoreError, StoreFullError

DOMAIN = "askless"

_log = logging.getLogger(__name__)


class UnauthenticatedError(errors.RefusalError):
    pass


_CODES: dict[type[Exception], StatusCode] = {
    errors.InvalidError: StatusCode.INVALID_ARGUMENT,
    errors.NotFoundError: StatusCode.NOT_FOUND,
    errors.AlreadyExistsError: StatusCode.ALREADY_EXISTS,
    errors.AbortedError: StatusCode.ABORTED,
    errors.PreconditionError: StatusCode.FAILED_PRECONDITION,
    errors.BusyError: StatusCode.RESOURCE_EXHAUSTED,
    UnauthenticatedError: StatusCode.UNAUTHENTICATED,
    errors.ForbiddenError: StatusCode.PERMISSION_DENIED,
    StoreFullError: StatusCode.RESOURCE_EXHAUSTED,
    StoreError: StatusCode.UNAVAILABLE,
}


class Failure(Exception):
    """What a caller is told of an error. Of anything unforeseen they learn nothing."""

    def __init__(self, error: Exception) -> None:
        kinds = (kind for kind in type(error).__mro__ if kind in _CODES)
        self.code = _CODES.get(next(kinds, Exception), StatusCode.INTERNAL)
        self.violation = error if isinstance(error, errors.InvalidError) else None
        if isinstance(error, errors.RefusalError):
            self.reason, self.message = error.reason, error.message
        elif isinstance(error, StoreFullError):
            self.reason, self.message = "STORE_FULL", "The store is full."
        elif isinstance(error, StoreError):
            self.reason, self.message = "STORE_UNAVAILABLE", "The store is unavailable. Try again."
        else:
            _log.error("A call failed.", exc_info=error)
            self.reason, self.message = "INTERNAL", "The service failed. Its log has the cause."

    def details(self) -> list[Message]:
        found: list[Message] = [error_details_pb2.ErrorInfo(reason=self.reason, domain=DOMAIN)]
        if self.violation:
            violation = {"field": self.violation.field, "description": self.violation.problem}
            found.append(error_details_pb2.BadRequest(field_violations=[violation]))
        return found
