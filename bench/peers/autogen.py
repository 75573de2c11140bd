"""AutoGen's SelectorGroupChat: a heat for each line of input, and its outcome on a line of output."""

import asyncio
import json
import os
import sys
import time

os.environ["AUTOGEN_DISABLE_RUNTIME_TRACING"] = "true"

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import ModelClientStreamingChunkEvent
from autogen_agentchat.teams import SelectorGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient

MODEL_INFO = {
    "family": "unknown",
    "vision": False,
    "function_calling": True,
    "json_output": False,
    "structured_output": False,
}

# The default names the candidates, which change on every turn, before the history.
REORDERED = "The roles:\n{roles}\n\n{history}\n\nNow select the next role from {participants}. Only return the role."
OPTIONS = {"selector_prompt": REORDERED} if "--reordered" in sys.argv else {}


async def session(heat: dict, index: int, client: OpenAIChatCompletionClient, outcome: dict) -> None:
    await asyncio.sleep(index * heat["staggerMs"] / 1000)
    bots = [
        AssistantAgent(
            bot["name"],
            client,
            description=bot["role"],
            system_message=bot["system_prompt"],
            model_client_stream=True,
        )
        for bot in heat["bots"]
    ]
    team = SelectorGroupChat(bots, client, max_turns=heat["turns"], **OPTIONS)
    heard_at = None
    async for event in team.run_stream(task=heat["topic"]):
        if not isinstance(event, ModelClientStreamingChunkEvent):
            continue
        if event.content.startswith("Point"):
            outcome["replies"] += 1
            if heard_at:
                outcome["silencesMs"].append((time.monotonic() - heard_at) * 1000)
        heard_at = time.monotonic()


async def time_heat(heat: dict) -> dict:
    client = OpenAIChatCompletionClient(
        model=heat["model"], base_url=heat["url"], api_key="none", model_info=MODEL_INFO
    )
    outcome = {"replies": 0, "silencesMs": []}
    before = time.process_time()
    await asyncio.gather(*(session(heat, index, client, outcome) for index in range(heat["sessions"])))
    outcome["cpuMs"] = (time.process_time() - before) * 1000
    await client.close()
    return outcome


for line in sys.stdin:
    print(json.dumps(asyncio.run(time_heat(json.loads(line)))), flush=True)
