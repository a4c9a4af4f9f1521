"""A seat's verdict with its own model: an opinion on a claim, or a trial of a skill's edit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import msgspec

from sagekin.agent import Agent
from sagekin.errors import InputError, ModelError
from sagekin.fleet.messages import Trial
from sagekin.learning.skills.cases import Bench, Gain
from sagekin.models.carriers.protocol import Message

AGREE, DISAGREE, UNSURE = "agree", "disagree", "unsure"
CLAIM_TOKENS = 200
_RULES = (
    "Check the statement. Give the relevant facts in one sentence, and then your verdict on it."
)
_SCHEMA = {
    "type": "object",
    "properties": {
        "facts": {"type": "string", "maxLength": 400},
        "statement_is": {"enum": ["true", "false", "unknown"]},
    },
    "required": ["facts", "statement_is"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class _Opinion:
    facts: str
    statement_is: Literal["true", "false", "unknown"]


def on_claim(agent: Agent, claim: str, cancelled: Callable[[], bool]) -> tuple[str, str]:
    """It sees neither its memory nor another seat's verdict."""
    messages = [Message("system", _RULES), Message("user", f"Statement: {claim}")]
    said = agent.complete(messages, CLAIM_TOKENS, schema=_SCHEMA, cancelled=cancelled).answer
    try:
        opinion = msgspec.json.decode(said, type=_Opinion)
    except msgspec.DecodeError:
        raise ModelError("Its model gave no verdict that could be read.") from None
    return {"true": AGREE, "false": DISAGREE}.get(opinion.statement_is, UNSURE), opinion.facts


def on_trial(agent: Agent, trial: Trial) -> tuple[str, str]:
    """It agrees if the second text fixes a case and breaks none."""
    if not trial.cases:
        raise InputError("There are no cases to try it on.")
    bench = Bench(agent.record, agent.metered(), agent.home, lambda: None)
    before, after = bench.run(trial.before, trial.cases), bench.run(trial.after, trial.cases)
    gain = Gain.between(before, after)
    said = f"{sum(before)} of {len(before)} cases passed before and {sum(after)} after"
    said += f": {gain.fixed} fixed, {gain.broken} broken. That is {gain.verdict}."
    is_worse = gain.broken > gain.fixed
    return AGREE if gain.fixed and not gain.broken else DISAGREE if is_worse else UNSURE, said
