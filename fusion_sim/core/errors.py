"""The error that the command line reports without a traceback."""


class InputError(ValueError):
    """Something the user gave (a scenario, a table, an option) cannot be used, and why."""
