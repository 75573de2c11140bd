"""Without `url`."""

import asyncio
import functools
import json
import logging
import os
import signal
import subprocess
import sys

import pytest
from support import ADA, COMMAND, ENDLESS, EVERYTHING, PAIR, Server, pid_noting_command, stored, until

from roundtable import Engine, Refusal, SessionFailed, Unreachable, ask, frames, query

PROGRAM = """
import asyncio, json, sys
from roundtable import frames, query

async def main():
    global kept
    talk = lambda: query(**json.loads(sys.argv[2]))
    async for frame in (kept := talk()) if sys.argv[1] == "keep" else talk():
        if isinstance(frame, frames.Complete):
            print("spoke", flush=True)
            if sys.argv[1] != "stay":
                break

asyncio.run(main())
"""


def program(how, **options):
    command = [sys.executable, "-W", "error", "-c", PROGRAM, how, json.dumps({"roster": ENDLESS, **options})]
    # A shell's background job ignores SIGINT, and its children would too.
    hear_sigint = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, **pipes, text=True, preexec_fn=hear_sigint)


@pytest.mark.parametrize("how", ["break", "keep"])
async def test_a_break_as_the_program_ends_still_pauses_a_server_s_session(how, server):
    assert program(how, roster={**ENDLESS, "name": how}, **server.at).communicate() == ("spoke\n", "")
    listed = subprocess.check_output([COMMAND, "list", "--json"], env=server.env).splitlines()
    assert [one["status"] for one in map(json.loads, listed) if one["name"] == how] == ["paused"]


@pytest.mark.parametrize("end", [None, signal.SIGINT, signal.SIGKILL])
async def test_however_the_program_ends_the_session_is_paused_and_the_server_gone(end, tmp_path):
    command, alive = pid_noting_command(tmp_path)
    running = program("stay" if end else "break", command=command)
    assert running.stdout.readline() == "spoke\n"
    if end:
        running.send_signal(end)
    _, errors = running.communicate()
    if end == signal.SIGKILL:
        await until(lambda: asyncio.to_thread(lambda: not alive()))
    assert alive() == []
    assert [one["status"] for one in stored(tmp_path)] == ["paused"]
    assert end or errors == "Using the mock: replies are canned, and no model is called.\n"


async def test_carries_on_nobody_else_s_session(tmp_path):
    operators = Server(tmp_path)
    async with Engine(**operators.at) as engine:
        await engine.start(ENDLESS)
    operators.stop(signal.SIGKILL)
    listing = [COMMAND, "list", "--json"]
    before = subprocess.check_output(listing)

    command, alive = pid_noting_command(tmp_path)
    with pytest.raises(Unreachable, match="has exited"):
        async for frame in query(roster=ENDLESS, command=command):
            if isinstance(frame, frames.SessionStart):
                os.kill(alive()[0], signal.SIGKILL)

    await ask(roster=PAIR, max_turns=1)
    assert [one["status"] for one in stored(tmp_path)] == ["ended", "paused"]
    assert subprocess.check_output(listing) == before


async def test_two_servers_leave_each_other_s_sessions_alone():
    async with Engine() as engine:
        session = await engine.start(ENDLESS)
        assert (await ask(roster=PAIR, max_turns=1)).cause == "max_turns"
        assert (await session.record()).status == "running"


async def test_a_failure_is_raised_and_can_be_continued(provider):
    provider.script = [401, "Yes."]
    with pytest.raises(SessionFailed) as caught:
        await ask(roster=ENDLESS, max_turns=2, env=provider.env)
    assert caught.value.code == "provider_auth"
    result = await ask(session_id=caught.value.session_id, env=provider.env)
    assert result.reply.text == "Yes."


async def test_mcp_servers_join_those_of_the_settings_and_approve_is_asked(provider, tmp_path, caplog):
    folder = tmp_path / "with space"
    folder.mkdir()
    (folder / "tools.js").symlink_to(EVERYTHING["args"][0])
    (folder / "own.yaml").write_text(
        "mcp_servers:\n  old: { command: node, args: [tools.js], env: { A: no } }\n"
    )
    provider.script = [("echo", {"message": "one"}), ("echo", {"message": "two"}), ("env", {}), "Done."]
    roster = {"topic": "@Ada, go.", "bots": [{**ADA, "tools": ["old.echo", "new.get-env"]}]}
    asked = []

    async def approve(call):
        asked.append((call.name, call.arguments))
        return call.arguments != {"message": "two"}

    caplog.set_level(logging.DEBUG, "mine")
    talk = query(
        roster=roster,
        max_turns=1,
        approve=approve,
        config=folder / "own.yaml",
        mcp_servers={"new": {**EVERYTHING, "env": {"FACE": "é🙂"}}},
        env=provider.env,
        logger=logging.getLogger("mine"),
    )
    one, two, env = [frame async for frame in talk if isinstance(frame, frames.ToolResult)]
    assert asked == [("old.echo", {"message": "one"}), ("old.echo", {"message": "two"}), ("new.get-env", {})]
    assert (one.content, two.status) == ("Echo: one", "error")
    assert json.loads(env.content)["FACE"] == "é🙂"
    assert sorted(file.name for file in folder.iterdir()) == ["own.yaml", "tools.js"]
    assert any(
        r.name == "mine" and r.levelno == logging.DEBUG and "STDIO" in r.message for r in caplog.records
    )


async def test_leaves_the_triggers_to_the_operator_s_server(tmp_path):
    # A server that took this one up would refuse to start.
    trigger = "{ roster: missing, schedule: { cron: '* * * * *', time_zone: UTC } }"
    (tmp_path / "roundtable.yaml").write_text(f"limits: {{ max_turns: 1 }}\ntriggers:\n  daily: {trigger}\n")
    assert (await ask(roster=PAIR)).cause == "max_turns"


async def test_without_approve_a_call_is_denied(provider):
    provider.script = [("echo", {"message": "one"}), "Done."]
    roster = {"topic": "@Ada, go.", "bots": [{**ADA, "tools": ["demo.echo"]}]}
    talk = query(roster=roster, max_turns=1, mcp_servers={"demo": EVERYTHING}, env=provider.env)
    assert [frame.allow async for frame in talk if isinstance(frame, frames.Approval)] == [False]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"command": "./nothing"}, Unreachable, "ROUNDTABLE_COMMAND"),
        ({"env": {"ROUNDTABLE_DATABASE_URL": "postgres://db.invalid/x"}}, Refusal, "Give the url"),
        ({"config": "missing.yaml"}, Refusal, r"missing\.yaml"),
        ({"mcp_servers": {"demo": {"args": []}}}, Refusal, "needs either `command` or `url`"),
    ],
)
async def test_says_why_it_cannot_start(options, error, words, tmp_path):
    with pytest.raises(error, match=words):
        await ask(roster=PAIR, **options)
    assert list(tmp_path.iterdir()) == []
