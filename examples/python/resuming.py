"""Continues a stored session, as another run of the program could."""

import asyncio

from roundtable import ask, frames, query

ROSTER = {
    "limits": {"max_streak": 2},
    "bots": [
        {"name": "Ada", "system_prompt": "You distrust estimates."},
        {"name": "Grace", "system_prompt": "You guard the margin."},
    ],
}


async def main() -> None:
    first = await ask(roster=ROSTER, topic="Should we add a free tier?")
    print(f"Session {first.session_id} is {first.status}.")

    async for frame in query(session_id=first.session_id, text="@Grace, what would it cost us?"):
        if isinstance(frame, frames.Message | frames.Complete):
            print(f"{frame.speaker}: {frame.text}")


asyncio.run(main())
