"""Grants a bot one tool of an MCP server, with no approval asked. The mock calls no tools.

First: npm install @modelcontextprotocol/server-everything
"""

import asyncio

from roundtable import ask

EVERYTHING = {
    "command": "npx",
    "args": ["--no", "--", "@modelcontextprotocol/server-everything"],
    "approval": "auto",
}
ROSTER = {
    "bots": [{"name": "Ada", "system_prompt": "You never add in your head.", "tools": ["demo.get-sum"]}]
}


async def main() -> None:
    result = await ask(
        roster=ROSTER, topic="@Ada, what is 1234 + 4321?", max_turns=1, mcp_servers={"demo": EVERYTHING}
    )
    if result.reply:
        print(f"{result.reply.speaker}: {result.reply.text}")


asyncio.run(main())
