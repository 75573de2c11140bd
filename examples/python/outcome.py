"""Ends a review in a typed verdict."""

import asyncio
from typing import Literal

from pydantic import BaseModel

from roundtable import ask

ROSTER = {
    "bots": [
        {"name": "Ada", "system_prompt": "You look for what breaks first."},
        {"name": "Milo", "system_prompt": "You want to ship."},
    ]
}


class Risk(BaseModel):
    what: str
    severity: Literal["low", "high"]


class Review(BaseModel):
    verdict: Literal["approve", "reject"]
    risks: list[Risk]


async def main() -> None:
    plan = {"name": "plan.txt", "text": "Cache each page for 10 minutes, price included."}
    result = await ask(
        roster=ROSTER, topic="Review the plan.", attachments=[plan], max_turns=4, outcome=Review
    )
    if result.outcome is None:
        raise SystemExit(result.outcome_error)
    print("Verdict:", result.outcome.verdict)
    for risk in result.outcome.risks:
        print(f"Risk ({risk.severity}): {risk.what}")


asyncio.run(main())
