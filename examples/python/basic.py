"""Runs a table, and prints each reply."""

import asyncio

from roundtable import frames, query

ROSTER = {
    "bots": [
        {"name": "Ada", "system_prompt": "You distrust estimates and ask what breaks first."},
        {"name": "Grace", "system_prompt": "You guard the margin."},
    ]
}


async def main() -> None:
    async for frame in query(roster=ROSTER, topic="Should we add a free tier?", goal="Decide.", max_turns=6):
        match frame:
            case frames.Complete():
                print(f"{frame.speaker}: {frame.text}")
            case frames.SessionEnd():
                print(f"Ended ({frame.cause}) after {frame.usage.output_tokens} tokens.")


asyncio.run(main())
