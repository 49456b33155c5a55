"""Errors that a user can act on. The command line prints them without a traceback."""


class MajofastError(Exception):
    """A failure whose message names the cause and the remedy."""


class InputError(MajofastError, ValueError):
    """An argument, setting or file that cannot be used as given."""
