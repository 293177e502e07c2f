"""The one table from errors to status codes, with details as google.aip.dev/193 has them."""

import logging
from typing import NamedTuple

from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode

from askless_service.app import errors
from askless_service.store.base import StoreError, StoreFullError

DOMAIN = "askless"

_log = logging.getLogger(__name__)


class UnauthenticatedError(errors.RefusalError):
    pass


class ForbiddenError(errors.RefusalError):
    pass


_CODES: dict[type[Exception], StatusCode] = {
    errors.InvalidError: StatusCode.INVALID_ARGUMENT,
    errors.NotFoundError: StatusCode.NOT_FOUND,
    errors.AlreadyExistsError: StatusCode.ALREADY_EXISTS,
    errors.AbortedError: StatusCode.ABORTED,
    errors.PreconditionError: StatusCode.FAILED_PRECONDITION,
    errors.BusyError: StatusCode.RESOURCE_EXHAUSTED,
    UnauthenticatedError: StatusCode.UNAUTHENTICATED,
    ForbiddenError: StatusCode.PERMISSION_DENIED,
    StoreFullError: StatusCode.RESOURCE_EXHAUSTED,
    StoreError: StatusCode.UNAVAILABLE,
}


class Failure(NamedTuple):
    code: StatusCode
    status: status_pb2.Status


def failure_of(error: Exception) -> Failure:
    """What a caller is told. Anything unforeseen is logged, and they learn nothing of it."""
    code = _CODES.get(type(error), StatusCode.INTERNAL)
    if isinstance(error, errors.RefusalError):
        reason, message = error.reason, error.message
    elif isinstance(error, StoreFullError):
        reason, message = "STORE_FULL", "The store is full."
    elif isinstance(error, StoreError):
        reason, message = "STORE_UNAVAILABLE", "The store is unavailable. Try again."
    else:
        _log.error("A call failed.", exc_info=error)
        reason, message = "INTERNAL", "The service failed. Its log has the cause."
    status = status_pb2.Status(code=code.value[0], message=message)
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=reason, domain=DOMAIN))
    if isinstance(error, errors.InvalidError):
        violations = error_details_pb2.BadRequest()
        violations.field_violations.add(field=error.field, description=error.problem)
        status.details.add().Pack(violations)
    return Failure(code, status)
