"""Who is at the keyboard."""

import getpass


def operator() -> str:
    """The account that runs this command, as the audit log names it."""
    try:
        return f"operator:{getpass.getuser()}"
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return "operator"
