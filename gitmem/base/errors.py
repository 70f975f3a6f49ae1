"""Every refusal has a code, a message that names the cause, and a hint that says what to do next."""

from typing import ClassVar


class GitmemError(Exception):
    code: ClassVar[str]

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class Invalid(GitmemError):
    code = "invalid"


class Forbidden(GitmemError):
    code = "forbidden"


class NotFound(GitmemError):
    code = "not_found"


class Conflict(GitmemError):
    code = "conflict"


class SecretFound(GitmemError):
    code = "secret"


class TooLarge(GitmemError):
    code = "too_large"


class Busy(GitmemError):
    code = "busy"


class Unavailable(GitmemError):
    code = "unavailable"


BY_CODE = {kind.code: kind for kind in GitmemError.__subclasses__()}
