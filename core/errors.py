"""The one error that is the user's to mend."""


class InputError(Exception):
    """Bad input. The message is one line that names the cause and, where it can, what to change."""
