"""The `roundtable` command, as a reader of files and as a server of our own."""

import asyncio
import json
import logging
import os
import secrets
import shutil
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from ._door import Door
from ._errors import Refusal, RoundtableError, Unreachable
from ._options import EngineOptions
from ._settings import amended_settings

BAD_INPUT = 2
LINE_BYTES = 2**24


class Program:
    def __init__(self, options: EngineOptions) -> None:
        self._options = options
        laid_over = {**os.environ, **(options.get("env") or {})}
        self._env = {key: value for key, value in laid_over.items() if value is not None}
        self._logger = options.get("logger") or logging.getLogger("roundtable")
        self._keeper: Process | None = None
        self._logging: asyncio.Task[None] | None = None
        self._last_words: deque[str] = deque(maxlen=20)

    async def read_roster(self, file: str) -> Any:
        roster = await self._ask("invalid_roster", "check", "--", file)
        if "bots" not in roster:
            raise Refusal("invalid_roster", f"{file} is not a roster: it has no list of `bots`.")
        return roster

    async def serve(self) -> Door:
        settings = await self._ask("invalid_request", "info")
        if settings.get("database_url", {}).get("value"):
            # It would become a node among the others, and take on and pause their sessions.
            raise Refusal(
                "invalid_request",
                "ROUNDTABLE_DATABASE_URL is set, so sessions are shared with other servers. "
                "Give the url of one of them, or unset it.",
            )
        token = secrets.token_urlsafe(32)
        env = self._env | {
            "ROUNDTABLE_TOKEN": token,
            # A folder apart, since a server carries on every running session in its own that nobody drives.
            "ROUNDTABLE_DATA_DIR": str(Path(settings["data_dir"]["value"], "python")),
        }
        if self._logger.isEnabledFor(logging.INFO) and settings["log_level"]["from"] == "default":
            env["ROUNDTABLE_LOG_LEVEL"] = "debug"
        copy = amended_settings(self._options)
        self._keeper = keeper = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", "-S", Path(__file__).with_name("_keeper.py"), copy or ""),
            *self._command("serve", "--host", "127.0.0.1", "--port", "0", config=copy),
            env=env,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            limit=LINE_BYTES,
            # Out of reach of Ctrl-C, which would stop the server before its sessions are paused.
            start_new_session=True,
        )
        assert keeper.stdout and keeper.stderr
        self._logging = asyncio.create_task(self._log(keeper.stderr))
        if url := (await keeper.stdout.readline()).decode().strip():
            return Door(url, token, exited=lambda: keeper.returncode is not None)
        await self._logging
        said = "\n".join(self._last_words)
        said = said.replace(copy, "mcp_servers") if copy else said
        raise failure(await keeper.wait(), "invalid_request", said)

    async def stop(self) -> None:
        if not self._keeper:
            return
        assert self._keeper.stdin
        if not self._keeper.stdin.is_closing():
            # Closing alone would go unseen while a forked copy of this process holds the pipe.
            self._keeper.stdin.write(b"\n")
            self._keeper.stdin.close()
        await self._keeper.wait()
        if self._logging:
            await asyncio.wait([self._logging])

    def _command(self, verb: str, *arguments: str, config: str | None = None) -> list[str]:
        named = self._options.get("command") or self._env.get("ROUNDTABLE_COMMAND") or "roundtable"
        program, *first = [os.fspath(named)] if isinstance(named, str | os.PathLike) else named
        found = shutil.which(program, path=self._env.get("PATH"))
        if not found:
            raise Unreachable(
                f"The command {program} was not found. Put Roundtable's on PATH, "
                "or name it with command= or ROUNDTABLE_COMMAND."
            )
        file = config or self._options.get("config")
        return [found, *first, verb, *([f"--config={os.fspath(file)}"] if file else []), *arguments]

    async def _ask(self, if_bad_input: str, verb: str, *arguments: str) -> Any:
        command = self._command(verb, "--json", *arguments)
        try:
            process = await asyncio.create_subprocess_exec(
                *command, env=self._env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
            )
        except OSError as error:
            raise Unreachable(f"The roundtable command failed: {error}") from error
        try:
            output, errors = await process.communicate()
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
            raise
        # Whatever the status: `check` prints a roster even if its tools are not in the settings here.
        with suppress(ValueError):
            return json.loads(output)
        raise failure(process.returncode, if_bad_input, errors.decode(errors="replace").strip())

    async def _log(self, lines: asyncio.StreamReader) -> None:
        async for raw in lines:
            line = raw.decode(errors="replace").rstrip()
            try:
                entry = json.loads(line)
                # Its levels are Python's, ten higher.
                level, message = entry.pop("level") - 10, entry.pop("msg", "")
            except (ValueError, KeyError, TypeError, AttributeError):
                self._last_words.append(line)
                self._logger.warning("%s", line)
            else:
                details = {key: entry[key] for key in entry if key not in ("time", "pid", "hostname")}
                self._logger.log(level, "%s", f"{message} {json.dumps(details)}" if details else message)


def failure(status: int | None, if_bad_input: str, said: str) -> RoundtableError:
    if status == BAD_INPUT:
        return Refusal(if_bad_input, said)
    return Unreachable(f"The roundtable command failed: {said or f'it exited with status {status}'}")
