"""Lets a bot read this folder, and denies any call that would change it. The mock calls no tools.

First: npm install @modelcontextprotocol/server-filesystem
"""

import asyncio
from pathlib import Path

from roundtable import frames, query

FOLDER = str(Path(__file__).resolve().parent)
FILES = {"command": "npx", "args": ["--no", "--", "@modelcontextprotocol/server-filesystem", FOLDER]}
ROSTER = {"bots": [{"name": "Ada", "system_prompt": "You look before you answer.", "tools": ["files"]}]}


def approve(call: frames.PendingCall) -> bool:
    return call.name in ("files.list_directory", "files.read_text_file")


async def main() -> None:
    topic = f"@Ada, which examples are in {FOLDER}?"
    async for frame in query(
        roster=ROSTER, topic=topic, max_turns=1, mcp_servers={"files": FILES}, approve=approve
    ):
        match frame:
            case frames.ToolCall(status="pending"):
                print(f"{frame.speaker} asks for {frame.name} {frame.arguments}")
            case frames.ToolResult():
                print(f"Result ({frame.status}): {frame.content}")
            case frames.Complete():
                print(f"{frame.speaker}: {frame.text}")


asyncio.run(main())
