"""Three ways to stop a session that would go on and on. Each pauses it, so nothing more is spent."""

import asyncio
from contextlib import aclosing

from roundtable import Aborted, ask, frames, query

ENDLESS = {
    "topic": "Tabs or spaces?",
    "turn_order": "round_robin",
    "limits": {"max_turns": None},
    "bots": [
        {"name": "Ada", "system_prompt": "You want tabs."},
        {"name": "Milo", "system_prompt": "You want spaces."},
    ],
}


async def main() -> None:
    # With aclosing, the pause is stored before the next line runs.
    async with aclosing(query(roster=ENDLESS)) as talk:
        async for frame in talk:
            if isinstance(frame, frames.Complete):
                break
    print("Left after one reply.")

    try:
        async with asyncio.timeout(2):
            await ask(roster=ENDLESS)
    except TimeoutError:
        print("Cancelled after two seconds.")

    stop = asyncio.Event()
    try:
        async for frame in query(roster=ENDLESS, signal=stop):
            if isinstance(frame, frames.Token):
                stop.set()
    except Aborted as error:
        print(f"Aborted. Continue with session_id={error.session_id!r}.")


asyncio.run(main())
