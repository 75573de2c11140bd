"""Run a group chat of persona bots from Python."""

from . import frames
from ._commands import Command
from ._engine import Engine, Session
from ._errors import Aborted, Refusal, RoundtableError, SessionFailed, Unreachable
from ._query import ask, query
from ._result import Result
from .frames import Frame, SessionRecord

__all__ = [
    "Aborted",
    "Command",
    "Engine",
    "Frame",
    "Refusal",
    "Result",
    "RoundtableError",
    "Session",
    "SessionFailed",
    "SessionRecord",
    "Unreachable",
    "ask",
    "frames",
    "query",
]
