"""What a member will do for another under both laws, and the doing of it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from sagekin.actions.acts import MEMBER, Intent, Ruling, ToolUsage
from sagekin.actions.tools.protocol import Target, ToolError
from sagekin.agent import Agent
from sagekin.background.troubles import described
from sagekin.errors import InputError
from sagekin.fleet import lessons, verdicts
from sagekin.fleet.messages import (
    ANSWER,
    LAB,
    PING,
    Claim,
    LabRun,
    Lesson,
    Outcome,
    Ping,
    Question,
    Trial,
    Use,
    Work,
)
from sagekin.fleet.society import Member
from sagekin.models.carriers.protocol import Message
from sagekin.turn.messages import REPLY_TOKENS, Channel
from sagekin.turn.replies import Answer

_RULES = "Answer briefly. You have no personal records, so say so if you are asked about any."
_UNMEASURED = ToolUsage(50, 0, 0)
_COVERED = {"read": {"read"}, "write": {"read", "write"}, "delete": {"read", "delete"}}


@dataclass(frozen=True)
class Done:
    outcome: Outcome
    text: str
    model: str = ""
    verdict: str = ""


class Duties:
    def __init__(self, agent: Agent, stopping: Callable[[], bool]) -> None:
        self._agent = agent
        self._stopping = stopping

    def capabilities(self) -> list[str]:
        """What it may be worth sending here. The gate still rules on each job."""
        rules = self._agent.law.show().rules.values()
        granted = [
            rule.what for rule in rules if rule.stance == "allow" and "@members" in rule.cedar
        ]
        tools = [
            spec.name
            for spec in (self._agent.tools.specs() if granted else [])
            if any(fnmatchcase(spec.name, w) or spec.effect in _COVERED.get(w, ()) for w in granted)
        ]
        willing = [name for name in ("python", ANSWER, LAB) if self.rule(name).verdict == "allow"]
        if self._agent.mode().mode == "crisis":
            willing = [name for name in willing if name == "python"]
        return sorted({PING, *willing, *tools})

    def rule(self, needs: str) -> Ruling:
        intent = Intent(needs, {}, MEMBER, "peer", mode=self._agent.mode().mode)
        return self._agent.law.judge(intent, _UNMEASURED, [Target("compute")])

    def refusal(self, asker: Member, work: Work) -> str:
        """Nobody is there to approve, so what the law would ask about is refused."""
        if asker.standing.only is not None and work.needs not in asker.standing.only:
            return f"{asker.name} may not ask for {work.needs}."
        if isinstance(work, Ping):
            return ""
        try:
            ruling = (
                self._agent.check(work.tool, work.args, asker=MEMBER)
                if isinstance(work, Use)
                else self.rule(work.needs)
            )
        except (InputError, ToolError) as error:
            return str(error)
        return "" if ruling.verdict == "allow" else _told(ruling)

    def is_repeatable(self, work: Work) -> bool:
        if not isinstance(work, Use):
            return True
        effect = self._agent.tools.find(work.tool)[0].effect
        return effect in {"read", "compute"} or work.tool == "recall"

    def do(self, asker: Member, work: Work) -> Done:
        try:
            return self._do(asker, work)
        except InputError as error:
            return Done("failed", str(error))
        except Exception as error:  # Left unanswered, it would go on to break the next worker.
            return Done("broke", described(error))

    def _do(self, asker: Member, work: Work) -> Done:
        agent = self._agent
        match work:
            case Ping():
                return Done("done", "")
            case Use():
                act = agent.act(work.tool, work.args, asker=MEMBER)
                if act.status == "pending":  # The law changed after it was checked.
                    act = agent.deny(act.seq)
                outcomes: dict[str, Outcome] = {"done": "done", "failed": "failed"}
                return Done(
                    outcomes.get(act.status, "refused"),
                    _told(act.decision) if act.result is None else act.result,
                )
            case Question():
                answer = self._answer(asker, work.text)
                whole = answer.finish in {"stop", "length"}
                return Done("done" if whole else "broke", answer.answer, model_of(agent))
            case Claim():
                verdict, reason = verdicts.on_claim(agent, work.text, self._stopping)
            case Trial():
                verdict, reason = verdicts.on_trial(agent, work)
            case Lesson():
                verdict, reason = lessons.receive(agent, asker, work)
            case LabRun():
                return Done("done", _lab(agent, work))
        return Done("done", reason, model_of(agent), verdict)

    def _answer(self, asker: Member, text: str) -> Answer:
        """Unless memory is shared, the question neither reads it nor enters it."""
        agent = self._agent
        if agent.check("recall", {"query": "any"}, asker=MEMBER).verdict == "allow":
            return agent.ask(text, via=Channel("fleet", asker.name, cancelled=self._stopping))
        messages = [Message("system", _RULES), Message("user", text)]
        return agent.complete(messages, REPLY_TOKENS, cancelled=self._stopping)


def _told(ruling: Ruling | None) -> str:
    """The owner's own rules name private paths, so they are not quoted."""
    if not ruling or ruling.rule.startswith("#"):
        return "Its worker's owner does not allow that."
    return f"Refused by the rule {ruling.rule}. {ruling.reason} {ruling.advice}".strip()


def model_of(agent: Agent) -> str:
    """Its name, found without loading it. A path or a server's address is not for others."""
    choice = agent.model
    if choice.scheme in {"http", "https"}:
        return choice.name or agent.carrier.describe().model
    return choice.spec.rpartition("/")[2]


def _lab(agent: Agent, work: LabRun) -> str:
    from sagekin.lab.runs import Setting, run

    if ":" in work.world:
        raise InputError(
            "A member may not name a module or a folder, which would run as a program."
        )
    result = run(Setting(work.world, work.steps, work.seed, work.without, model=agent.model))
    return json.dumps({"success_rate": result.success_rate, "seconds": result.seconds})
