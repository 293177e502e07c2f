"""The ways in which the service refuses a call. A refused call changes nothing."""

_LONGEST_QUOTE = 80


def quote(text: str) -> str:
    """A caller's text, made short and printable for a message."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


class RefusalError(Exception):
    """`reason` is a constant that programs can rely on; the message is for people."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason, self.message = reason, message

    def __str__(self) -> str:
        return self.message


class InvalidError(RefusalError):
    """A field of the request is wrong, whatever the state of the service."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__("INVALID_FIELD", f"{field}: {problem}")
        self.args = (field, problem)
        self.field, self.problem = field, problem

    def within(self, parent: str) -> "InvalidError":
        """The same error, for a caller who knows where the checked message sits."""
        return InvalidError(f"{parent}.{self.field}" if self.field else parent, self.problem)


class ForbiddenError(RefusalError):
    pass


class NotFoundError(RefusalError):
    pass


class AlreadyExistsError(RefusalError):
    pass


class AbortedError(RefusalError):
    """The caller acted on a state that has since changed. They should read it again."""


class PreconditionError(RefusalError):
    pass


class BusyError(RefusalError):
    """The same call may well succeed later."""
