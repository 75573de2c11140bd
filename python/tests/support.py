"""The real built server, and a fake provider that it reaches over HTTP."""

import asyncio
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMAND = ROOT / "dist/cli/main.js"
TOKEN = "a-token-for-the-tests"
EVERYTHING = {
    "command": "node",
    "args": [str(ROOT / "node_modules/@modelcontextprotocol/server-everything/dist/index.js")],
}

ADA = {"name": "Ada", "system_prompt": "You doubt."}
PAIR = {"topic": "Ship it?", "bots": [ADA, {"name": "Milo", "system_prompt": "You hurry."}]}
ENDLESS = {**PAIR, "turn_order": "round_robin", "limits": {"max_turns": None}}


def environment(folder, **more):
    """With none of the developer's own keys and settings."""
    basics = {name: os.environ[name] for name in ("PATH", "HOME")}
    ours = {"ROUNDTABLE_COMMAND": str(COMMAND), "ROUNDTABLE_DATA_DIR": str(folder / "data")}
    return basics | ours | {"ROUNDTABLE_MOCK": "1"} | more


def stored(folder):
    """The sessions that servers of the library's own have left, by the command's account."""
    env = environment(folder, ROUNDTABLE_DATA_DIR=str(folder / "data/python"))
    lines = subprocess.check_output([COMMAND, "list", "--json"], env=env, cwd=folder).splitlines()
    return [json.loads(line) for line in lines]


def pid_noting_command(folder):
    """The command, and a function that says whether any process that it began is alive."""
    pids = folder / "pids"

    def alive():
        return [pid for pid in map(int, pids.read_text().split()) if exists(pid)]

    return ["sh", "-c", 'echo $$ >>"$0"; exec "$@"', str(pids), str(COMMAND)], alive


def exists(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def until(condition):
    while not await condition():
        await asyncio.sleep(0.05)


class Server:
    def __init__(self, folder, **env):
        self.folder, self.port = folder, "0"
        self.env = environment(folder, ROUNDTABLE_TOKEN=TOKEN, ROUNDTABLE_REQUESTS_PER_SECOND="1000", **env)
        self.start()

    def start(self):
        command = [COMMAND, "serve", "--port", self.port, "--rosters", ROOT / "sessions"]
        self.process = subprocess.Popen(
            command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, text=True
        )
        self.url = self.process.stdout.readline().strip()
        self.port = self.url.rpartition(":")[2]
        self.at = {"url": self.url, "token": TOKEN}

    def stop(self, signal=15):
        self.process.send_signal(signal)
        self.process.communicate()


class Provider(ThreadingHTTPServer):
    """Answers with the next of `script`: text, a tool's name and arguments, or a failing status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Completions)
        self.script, self.requests = [], []
        url = f"http://127.0.0.1:{self.server_port}/v1"
        self.env = {"ROUNDTABLE_MOCK": "0", "OPENAI_BASE_URL": url, "ROUNDTABLE_MODEL": "fake"}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Completions(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(404, "application/json", "{}")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        match self.server.script.pop(0):
            case int(status):
                return self.answer(status, "application/json", '{"error":{"message":"No."}}')
            case str(text):
                choice = {"delta": {"content": text}, "finish_reason": "stop"}
            case (tool, arguments):
                [name] = [
                    t["function"]["name"] for t in request["tools"] if t["function"]["name"].endswith(tool)
                ]
                call = {"index": 0, "id": "1", "function": {"name": name, "arguments": json.dumps(arguments)}}
                choice = {"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
        self.answer(
            200, "text/event-stream", f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n"
        )

    def answer(self, status, kind, body):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
