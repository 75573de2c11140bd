"""Sits at a live table as Ana, and speaks up. With `Engine(url=…)` and `open(id)`, any program can."""

import asyncio

from roundtable import Engine, frames

ROSTER = {
    "turn_order": "round_robin",
    "bots": [
        {"name": "Ada", "system_prompt": "You distrust estimates."},
        {"name": "Grace", "system_prompt": "You guard the margin."},
    ],
}


async def main() -> None:
    async with Engine() as engine:
        session = await engine.start(ROSTER, topic="Should we add a free tier?")
        said: list[str] = []
        async for frame in session.frames(name="Ana", until_rest=True):
            if isinstance(frame, frames.Message | frames.Complete):
                print(f"{frame.speaker}: {frame.text}")
                said.append(frame.speaker)
                if len(said) == 2:
                    await session.send({"type": "say", "text": "@Grace, can we afford it?"}, name="Ana")
                elif "Ana" in said and frame.speaker == "Grace":
                    await session.send({"type": "end"})


asyncio.run(main())
