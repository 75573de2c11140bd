"""AutoGen's default selector on the cases of a `roundtable eval --json` run. See docs/eval.md.

Usage: autogen_selector.py BASE_URL CASES.jsonl OURS.json
"""

import asyncio
import json
import math
import re
import sys

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import TextMessage
from autogen_agentchat.teams import SelectorGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient
from autogen_ext.models.replay import ReplayChatCompletionClient

INFO = {"vision": False, "function_calling": False, "json_output": False, "structured_output": False, "family": "unknown"}


def identifier(name: str) -> str:
    """AutoGen takes only Python identifiers as names."""
    return re.sub(r"\W|^(?=\d)", "_", name)


async def select(url: str, case: dict) -> str:
    silent = ReplayChatCompletionClient(["."])
    last = case["transcript"][-1]["speaker"]
    # As for our orchestrator, the last speaker is no candidate.
    eligible = [identifier(bot["name"]) for bot in case["roster"] if bot["name"] != last]
    team = SelectorGroupChat(
        [AssistantAgent(identifier(bot["name"]), silent, description=bot["role"]) for bot in case["roster"]],
        OpenAIChatCompletionClient(model="local", base_url=url, api_key="none", model_info=INFO, temperature=0),
        candidate_func=lambda _: eligible,
        max_turns=1,
    )
    task = [TextMessage(source=identifier(line["speaker"]), content=line["text"]) for line in case["transcript"]]
    return (await team.run(task=task)).messages[-1].source


def compare(title: str, pairs: list[tuple[bool, bool]]) -> None:
    """With the paired 95% interval of Agresti and Min, as `roundtable eval` gives it."""
    wins, losses = (sum(pair == kind for pair in pairs) + 0.5 for kind in [(True, False), (False, True)])
    size = len(pairs) + 2
    middle, half = (wins - losses) / size, 1.96 * math.sqrt(wins + losses - (wins - losses) ** 2 / size) / size
    ours, theirs = (sum(column) for column in zip(*pairs))
    print(f"{title}: ours {ours}, AutoGen {theirs} of {len(pairs)}; lead {middle - half:+.1%} to {middle + half:+.1%}")


async def main(url: str, cases_path: str, ours_path: str) -> None:
    with open(cases_path, encoding="utf-8") as lines, open(ours_path, encoding="utf-8") as ours:
        cases = {case["id"]: case for case in map(json.loads, lines)}
        results = json.load(ours)["results"]
    every, speaking = [], []
    for result in results:
        wanted = result["expect"].get("bot_name")
        right = wanted is not None and await select(url, cases[result["id"]]) == identifier(wanted)
        every.append((result["correct"], right))
        if wanted is not None:
            speaking.append(every[-1])
    compare("All cases", every)
    compare("Cases that need no hold", speaking)


asyncio.run(main(*sys.argv[1:]))
