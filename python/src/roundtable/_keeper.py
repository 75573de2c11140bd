"""Runs `roundtable serve` for a program, and stops it when that program asks or dies, even by SIGKILL.

A script, which imports nothing of the package. Its arguments are a file to remove once the server has read
it, or an empty one, and then the command.
"""

import http.client
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing, suppress
from typing import Any

# The server gives replies five seconds to finish.
STOP_SECONDS = 10


def pause_running(url: str) -> None:
    """The next server would carry them on with nobody listening. One that another process drives refuses."""

    def call(path: str, body: str | None = None) -> Any:
        token = os.environ["ROUNDTABLE_TOKEN"]
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=STOP_SECONDS)) as link:
            link.request("POST" if body else "GET", f"/v1/sessions{path}", body, headers)
            return json.load(link.getresponse())

    with suppress(OSError, ValueError, KeyError, http.client.HTTPException):
        for session in call("?status=running&limit=200")["sessions"]:
            call(f"/{session['id']}/commands", '{"type":"pause"}')


def end(server: subprocess.Popen[str], by_force: bool = False) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(server.pid)], capture_output=True)
        return
    # The whole group, since the command may be a wrapper such as npx.
    with suppress(ProcessLookupError):
        os.killpg(server.pid, signal.SIGKILL if by_force else signal.SIGTERM)


def main(scratch: str, *command: str) -> int:
    server = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, start_new_session=True
    )
    assert server.stdout
    url = ""

    def watch() -> None:
        os.read(0, 1)
        if url:
            pause_running(url)
        end(server)
        try:
            server.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            end(server, by_force=True)

    threading.Thread(target=watch, daemon=True).start()
    url = next((line.strip() for line in server.stdout if line.startswith("http://")), "")
    with suppress(OSError):
        os.remove(scratch)
    if url:
        pause_running(url)
        with suppress(OSError):
            os.write(1, f"{url}\n".encode())
    return server.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
