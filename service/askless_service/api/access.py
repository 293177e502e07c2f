"""Who may call what."""

from typing import Any

from google.protobuf.message import Message

from askless_service.api.errors import ForbiddenError
from askless_service.api.methods import Method
from askless_service.app import tokens
from askless_service.app.context import Context

# What a session token may call, on its own session alone.
_FOR_VOTERS = {"NextQuery", "Answer", "Undo", "FinishSession"}


async def call(context: Context, method: Method, request: Any, authorization: str) -> Message:
    """Runs a method, if the `authorization` header allows it."""
    own_session = tokens.session_of(authorization.partition(" ")[2]) if authorization else None
    if own_session is None:
        return await method.handler(context, request)
    if method.descriptor.name not in _FOR_VOTERS or request.session_id != own_session:
        raise ForbiddenError("NOT_THIS_SESSION", "A session token continues only its own session.")
    return await method.handler(context, request, trusted=False)
