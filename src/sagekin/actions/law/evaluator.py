"""Asking Cedar about an act, and turning its permit or forbid into allow, ask or deny."""

import hashlib
import json
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from importlib.resources import files

import cedarpy

from sagekin.actions.acts import MEMBER, Intent, Ruling, ToolUsage
from sagekin.actions.law.hazards import Hazards
from sagekin.actions.law.paths_in_law import FOLDED, PathPatterns, folded
from sagekin.actions.law.rules import SIMPLE
from sagekin.actions.tools.protocol import Target
from sagekin.errors import InputError

PRESETS = ("cautious", "standard", "trusting")
"""Each holds those before it."""
MAX_LAW = 200_000
MAX_OPERATORS = 200
"""In one policy. Cedar's parser recurses, and a deep enough policy ends the process."""
Judge = Callable[[Target], Ruling]
_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}
_TAINTED = Ruling(
    "ask",
    "tainted",
    "The agent has read text that you did not write, and this leaves the workspace or destroys.",
    "A grant made with --even-tainted would cover it.",
)
OPEN_TO_MEMBERS = ("python", "answer", "share")
_UNGRANTED = Ruling(
    "deny",
    "members-need-a-grant",
    "A member gets only pure Python and answers, unless this agent's owner grants more.",
    "They can run `sagekin law allow WHAT [TARGET] --members`.",
)


def shipped(name: str) -> str:
    return (files("sagekin.actions.law") / "presets" / name).read_text("utf-8")


def preset_text(name: str) -> str:
    return "\n".join(shipped(f"{each}.cedar") for each in PRESETS[: PRESETS.index(name) + 1])


@cache
def _schema() -> cedarpy.Schema:
    return cedarpy.Schema.from_str(shipped("law.cedarschema"))


def validate(cedar: str, name: str) -> None:
    """Raises InputError unless `cedar` is a law that fits the schema."""
    if len(cedar) > MAX_LAW:
        raise InputError(f"{name} is longer than the limit of {MAX_LAW:,} characters.")
    if re.search("[\ud800-\udfff]", cedar):
        raise InputError(f"{name} is not valid text. Use UTF-8.")
    bare = re.sub(r'"(?:[^"\\]|\\.)*"?|//[^\n\r]*', "", cedar)
    operators = r"[-+*!.(\[{]|&&|\|\||\b(?:if|when|unless)\b"
    if any(len(re.findall(operators, policy)) > MAX_OPERATORS for policy in bare.split(";")):
        raise InputError(f"A policy in {name} has more than {MAX_OPERATORS} operators. Split it.")
    if errors := cedarpy.validate_policies(cedar, _schema()).errors:
        raise InputError(
            f"{name} is not valid law: {errors[0].error}. `sagekin law show --schema` prints what "
            "a rule can see."
        )
    if "?" in bare:
        raise InputError(f"{name} holds a template. Write the policy out.")


@dataclass(frozen=True)
class Source:
    """Some Cedar, and the seq of the rule that enacted it. A preset has none."""

    cedar: str
    seq: int | None = None
    says: str = ""
    target: str = ""


@dataclass(frozen=True)
class Situation:
    intent: Intent
    standing: ToolUsage
    now: datetime


@dataclass(frozen=True)
class _Policy:
    rule: str
    reason: str
    advice: str
    even_tainted: bool
    for_members: bool
    target: str


class Law:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.text = "\n".join(source.cedar for source in sources)
        self.digest = hashlib.sha256(self.text.encode()).hexdigest()
        self._set = cedarpy.PolicySet.from_str(self.text)
        self._patterns = PathPatterns(self.text)
        self._policies = [policy for source in sources for policy in _described(source)]

    def rule(self, situation: Situation, targets: Sequence[Target]) -> Ruling:
        """The strictest ruling on any target. Among equals, the first."""
        return strictest(map(self.judge_of(situation), targets))

    def judge_of(self, situation: Situation, hazards: Hazards | None = None) -> Judge:
        """It rules once on targets that the law cannot tell apart."""
        rulings: dict[object, Ruling] = {}

        def judge(target: Target) -> Ruling:
            hazard = hazards.of(target) if hazards else None
            seen = [value for name, value in vars(target).items() if name not in {"path", "state"}]
            fitted = self._patterns.fitted_by(target.path)
            key = (*seen, hazard, *fitted)
            if key not in rulings:
                # A grant is for the path as it is spelled, and a restriction for any spelling.
                laws = [self._set, *[self._patterns.in_any_case] * bool(target.path and fitted)]
                ask = partial(self._evaluate, situation, target)
                found = [self._rule(situation, target, partial(ask, law)) for law in laws]
                if hazard and hazards and not self._covers(ask(self._set, approved=False), hazards):
                    found.append(hazard)
                rulings[key] = strictest(found)
            return rulings[key]

        return judge

    def _covers(self, answer: cedarpy.AuthzResult, hazards: Hazards) -> bool:
        """Whether a grant is meant for such a file. One for a whole folder is not."""
        return any(
            grant.even_tainted or (grant.target and hazards.is_named_by(grant.target))
            for grant in self._deciding(answer)
        )

    def _rule(
        self, situation: Situation, target: Target, evaluate: Callable[..., cedarpy.AuthzResult]
    ) -> Ruling:
        unasked = evaluate(approved=False)
        asked = None if unasked.allowed else evaluate(approved=True)
        # Cedar skips a forbid that errs, and may then allow.
        for answer in (unasked, asked):
            if answer is not None and answer.diagnostics.errors:
                reason = f"The law could not be applied: {answer.diagnostics.errors[0]}."
                return Ruling("deny", "fails-closed", reason, "Mend it: see `sagekin law show`.")
        allowing = unasked if asked is None else asked
        if allowing.allowed and not self._admits(situation.intent, target, allowing):
            return _UNGRANTED
        if asked is None:
            grants = self._deciding(unasked)
            covered = any(grant.even_tainted for grant in grants)
            if situation.intent.tainted and _is_risky(target) and not covered:
                return _TAINTED
            return Ruling("allow", grants[0].rule, grants[0].reason)
        if asked.allowed:
            policy = (self._deciding(unasked) or self._deciding(asked))[0]
            return Ruling("ask", policy.rule, policy.reason)
        policy = self._deciding(asked)[0]
        return Ruling("deny", policy.rule, policy.reason, policy.advice)

    def _admits(self, intent: Intent, target: Target, answer: cedarpy.AuthzResult) -> bool:
        """What the owner lets their own agent do is not thereby open to its society."""
        is_open = target.effect == "compute" and intent.tool in OPEN_TO_MEMBERS
        return (
            intent.asker != MEMBER or is_open or any(p.for_members for p in self._deciding(answer))
        )

    def _deciding(self, answer: cedarpy.AuthzResult) -> list[_Policy]:
        numbers = sorted(int(name.removeprefix("policy")) for name in answer.diagnostics.reasons)
        return [self._policies[number] for number in numbers]

    def _evaluate(
        self, situation: Situation, target: Target, law: cedarpy.PolicySet, *, approved: bool
    ) -> cedarpy.AuthzResult:
        intent, now = situation.intent, situation.now
        context = vars(situation.standing) | {
            "tool": intent.tool,
            "approved": approved,
            "tainted": intent.tainted,
            "mode": intent.mode,
            "doubted": bool(intent.doubt),
            "now": int(now.timestamp()),
            "hour": now.hour,
            "weekday": now.isoweekday(),
        }
        resource = {"type": "Target", "id": "target"}
        request = {
            "principal": {"type": "Asker", "id": intent.asker},
            "action": {"type": "Action", "id": target.effect},
            "resource": resource,
            "context": context,
        }
        entity = {"uid": resource, "attrs": _attributes(target), "parents": []}
        return cedarpy.is_authorized(request, law, [entity])


def strictest(rulings: Iterable[Ruling]) -> Ruling:
    """Among those that ask, a written rule comes before a preset's, which a guest may waive."""
    return max(
        rulings, key=lambda r: (_STRICTNESS[r.verdict], r.verdict == "ask" and is_written(r))
    )


def is_written(ruling: Ruling) -> bool:
    """By the owner or their society, as against a preset."""
    return ruling.rule.startswith(("#", "society"))


def _is_risky(target: Target) -> bool:
    if target.effect == "write":
        return not target.undoable
    return target.effect in {"delete", "command", "outward"}


def _attributes(target: Target) -> Mapping[str, object]:
    simple = bool(SIMPLE.fullmatch(target.command))
    words = re.findall(r"[\w.+/-]+", re.sub(r"""['"\\]""", "", target.command))
    return {
        "path": target.path,
        FOLDED: folded(target.path),
        "place": target.place,
        "undoable": target.undoable,
        "removed": target.removed,
        "host": target.host,
        "port": target.port,
        "topic": target.topic,
        "command": shlex.join(shlex.split(target.command)) if simple else target.command,
        "simple": simple,
        "programs": sorted({word.rpartition("/")[2] for word in words}),
        "sandboxed": target.sandboxed,
    }


def _described(source: Source) -> list[_Policy]:
    policies = json.loads(cedarpy.policies_to_json_str(source.cedar))["staticPolicies"]
    described = []
    for number in range(len(policies)):
        notes = policies[f"policy{number}"].get("annotations", {})
        name, advice = notes.get("id") or "", notes.get("advice") or ""
        if source.seq:
            name = f"#{source.seq} {name or source.says}"
            advice = advice or f"`sagekin law remove {source.seq}` lifts that rule."
        reason = notes.get("reason") or ("Your rule says so." if source.seq else "")
        marks = "even_tainted" in notes, "members" in notes
        described.append(_Policy(name, reason, advice, *marks, source.target))
    return described
