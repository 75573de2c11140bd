class RoundtableError(Exception):
    """Every error of the library's. Its `code` is stable, and its message is not."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[object, ...]:
        # Task queues pickle errors, and the default would call __init__ with the message alone.
        return type(self).__new__, (type(self),), {**vars(self), "args": self.args}


class Refusal(RoundtableError):
    """Something asked for was not done, and nothing changed."""


class SessionFailed(RoundtableError):
    """The session is paused on a failure, and can be continued. The code is the failure's own."""

    def __init__(self, session_id: str, code: str, message: str) -> None:
        super().__init__(code, message)
        self.session_id = session_id


class Unreachable(RoundtableError):
    """No server answers, or none could be started."""

    def __init__(self, message: str) -> None:
        super().__init__("unreachable", message)


class Aborted(RoundtableError):
    """The `signal` was set. `session_id` is None if no session had been started."""

    def __init__(self, session_id: str | None) -> None:
        super().__init__("aborted", "The signal was set.")
        self.session_id = session_id
