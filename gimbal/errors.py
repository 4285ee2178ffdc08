"""The ways in which work ends early that are no fault of a device or of the code."""


class InputError(ValueError):
    """Bad input. The text is one line that names the cause."""


class Cancelled(BaseException):
    """Raised in a routine when the operator takes over. It may still yield requests, to tidy up."""
