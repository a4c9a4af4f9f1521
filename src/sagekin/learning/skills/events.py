"""The events of one interaction with a skill, and the line of .memory that they become."""

import hashlib
from dataclasses import dataclass
from typing import ClassVar

from sagekin.learning.skills import history
from sagekin.learning.skills.cases import Case
from sagekin.learning.skills.edits import Edit, Measured
from sagekin.learning.skills.lines import Line
from sagekin.learning.skills.skill import FILE, Skill
from sagekin.models.carriers.protocol import CarrierInfo, Ending


@dataclass(frozen=True)
class Attempt:
    """Written before the model is called, so that no call can be hidden. The rest follow it."""

    KIND: ClassVar[str] = "skill-attempt"
    folder: str
    question: str
    limit: int
    limit_reason: str | None
    skill: dict[str, str | int | None]
    carrier: CarrierInfo
    system_sha256: str


@dataclass(frozen=True)
class Delivery:
    KIND: ClassVar[str] = "skill-answer"
    answer: str
    ending: Ending


@dataclass(frozen=True)
class Failure:
    """A failed observation. Its line waits to see whether an improvement follows."""

    KIND: ClassVar[str] = "skill-failure"
    case: Case


@dataclass(frozen=True)
class Offer:
    """An edit that passed its trial, while the text and the cases had this hash."""

    KIND: ClassVar[str] = "skill-edit"
    edit: Edit
    measured: Measured
    digest: str


@dataclass(frozen=True)
class Interaction:
    """`reference` names the attempt in the agent's record, and no other in any copy of it."""

    seq: int
    reference: str
    date: str
    attempt: Attempt
    delivery: Delivery | None
    failure: Failure | None
    offer: Offer | None

    @property
    def awaits(self) -> str:
        if self.offer or self.failure:
            return "approve" if self.offer else "improve"
        return "observe" if self.delivery else "ask"

    def line(self) -> Line:
        attempt, delivery, carrier = self.attempt, self.delivery, self.attempt.carrier
        answer, ending = (delivery.answer, delivery.ending) if delivery else ("", Ending("error"))
        counts = {
            "prompt_tokens": ending.prompt_tokens,
            "completion_tokens": ending.completion_tokens,
        }
        seen = f"The answer ended early ({ending.finish})." if delivery else "No answer came."
        if self.failure:
            seen = self.failure.case.observation or "The answer fails its case."
        return {
            "date": self.date,
            "attempt": self.reference,
            "question": attempt.question,
            "answer": answer,
            "carrier": {
                "engine": carrier.engine,
                "model": carrier.model,
                "sha256": carrier.weights_sha256,
                "system_prompt": f"{attempt.skill['source']} without its front matter",
                "system_prompt_sha256": attempt.system_sha256,
                "where": carrier.where,
            },
            "deliveries": ending.generations if delivery else 0,
            "finish": ending.finish,
            "limit": attempt.limit,
            "limit_reason": attempt.limit_reason,
            "usage": {name: count for name, count in counts.items() if count is not None},
            "timings": ending.timings,
            "sampling": {"temperature": 0},
            "response_sha256": hashlib.sha256(answer.encode()).hexdigest(),
            "observation": seen,
            "skill": attempt.skill,
        }


def described(skill: Skill) -> dict[str, str | int | None]:
    commit = history.git(skill.folder, "log", "-1", "--format=%H", "--", FILE)
    return {
        "source": f"{skill.name}/{FILE}",
        "commit": commit.decode().strip() if commit else None,
        "sha256": skill.sha256,
        "size": len(skill.text.encode()),
    }
