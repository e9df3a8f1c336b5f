"""The two ways in which gradwire says no."""


class InputError(ValueError):
    """The user must change something, and the message says what. Exit status 2."""


class RunError(RuntimeError):
    """A run that started could not go on. Exit status 1."""
