"""Errors are classes with stable codes."""

import asyncio
import socket

from roundtable import Refusal, SessionFailed, Unreachable, ask

ROSTER = {"topic": "@Ada, do we ship?", "bots": [{"name": "Ada", "system_prompt": "You are careful."}]}


async def main(nowhere: str) -> None:
    try:
        await ask(roster={"bots": [{"name": "Ada"}]})
    except Refusal as error:
        print(f"Refusal ({error.code}): {error}")

    try:
        await ask(roster=ROSTER, url=nowhere)
    except Unreachable as error:
        print(f"Unreachable ({error.code}): {error}")

    try:
        env = {"ROUNDTABLE_MOCK": "false", "OPENAI_BASE_URL": f"{nowhere}/v1", "OPENAI_API_KEY": "none"}
        await ask(roster=ROSTER, provider="openai", model="any", env=env)
    except SessionFailed as error:
        print(f"SessionFailed ({error.code}): {error} Continue with session_id={error.session_id!r}.")


# A port of our own, on which nothing listens.
with socket.socket() as held:
    held.bind(("127.0.0.1", 0))
    asyncio.run(main(f"http://127.0.0.1:{held.getsockname()[1]}"))
