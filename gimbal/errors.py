"""The error that users can mend."""


class InputError(ValueError):
    """Bad input. The text is one line that names the cause."""
