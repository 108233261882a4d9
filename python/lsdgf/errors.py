"""The errors that users are meant to read."""


class InputError(ValueError):
    """Refused input. The message names the file, the cause and the way out, in a line or two."""


class RunError(RuntimeError):
    """Work that started from good input and could not finish, such as training that diverged."""


class Stopped(RunError):
    """Training took a snapshot and stopped, because of a signal."""

    def __init__(self, message: str, number: int) -> None:
        super().__init__(message)
        self.status = 128 + number
        """The exit status that a shell reports for that signal."""
