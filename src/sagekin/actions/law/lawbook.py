"""The law in force: a preset and the owner's rules, each a signed event."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import get_args

from sagekin.actions import seals
from sagekin.actions.acts import PEER, Intent, Ruling, ToolUsage
from sagekin.actions.law import evaluator, rules
from sagekin.actions.law.evaluator import PRESETS, Judge, Law, Situation, Source
from sagekin.actions.law.fences import Fences
from sagekin.actions.law.hazards import Hazards
from sagekin.actions.law.rules import FILE_VERBS, Repeal, Rule, SocietyLaw, Stance, Terms
from sagekin.actions.seals import Owner
from sagekin.actions.tools.broker import PUBLISH
from sagekin.actions.tools.files import paths
from sagekin.actions.tools.protocol import Place, Target, ToolSpec
from sagekin.errors import InputError, VerificationError
from sagekin.record import Draft, Record

DEFAULT_PRESET = "standard"
NAMED_PATHS = 2
"""Among more paths than this, a ruling says which one it is about."""
_WITH_A_TARGET = {*FILE_VERBS, "run", "fetch", PUBLISH}
_NOT_OUR_TOOLS = re.compile(r"mcp__.*|WebSearch|answer|lab|share")
"""Claude Code's tools, and the jobs of a fleet that are no tool."""
_DOES_THE_WORK_OF = {
    "find_files": ("list_files", "search_files"),
    "outline": ("list_files", "read_file"),
    "table": ("read_file",),
    "rename_files": ("move_file",),
    "sort_files": ("move_file",),
    "replace_text": ("edit_file",),
    "set_values": ("edit_file",),
    "pack": ("copy_file",),
    "unpack": ("write_file",),
}
_ALL_ELSE = "@even_tainted @members permit (principal, action, resource);"


@dataclass(frozen=True)
class LawText:
    preset: str
    rules: dict[int, Rule]
    cedar: str
    society: SocietyLaw = field(default_factory=SocietyLaw)


class Lawbook:
    def __init__(
        self,
        record: Record,
        owner: Owner,
        tools: Callable[[], list[ToolSpec]],
        place: Callable[[], Place],
    ) -> None:
        self._record = record
        self._owner = owner
        self._tools = tools
        self._place = place
        self._loaded: tuple[int, dict[int, Rule], Law] | None = None

    def show(self) -> LawText:
        in_force = self._in_force()
        added = {seq: rule for seq, rule in in_force.items() if rule.stance != "preset"}
        return LawText(_preset(in_force), added, self.current().text, self._society())

    def enact(self, stance: Stance, what: str, target: str = "", terms: Terms = Terms()) -> int:  # noqa: B008
        """Add a rule in plain words. Returns its seq."""
        if stance not in get_args(Stance):
            raise InputError(f"{stance!r} is no stance. A rule may allow, ask or forbid.")
        what = what.lower() if what.lower() in _WITH_A_TARGET else what
        if what not in _WITH_A_TARGET and not (_NOT_OUR_TOOLS.fullmatch(what) and not target):
            named = [spec for spec in self._tools() if fnmatchcase(spec.name, what)]
            if not named:
                raise InputError(
                    f"{what!r} is not read, write, delete, run, fetch or a tool. "
                    "`sagekin tools list` shows the tools."
                )
            if target and not any(spec.effect in FILE_VERBS for spec in named):
                raise InputError(f"The law cannot see what {what} touches, so name no target.")
        rule = rules.plain(stance, what, target.strip(), terms, self._place(), self._record.clock())
        evaluator.validate(rule.cedar, "The rule")
        return self._add(rule)

    def use_preset(self, name: str) -> int:
        if name.lower() not in PRESETS:
            raise InputError(f"There is no preset {name!r}. They are {', '.join(PRESETS)}.")
        return self._add(Rule("preset", name.lower()), lambda old: old.stance == "preset")

    def load(self, cedar: str, name: str) -> int:
        """Add policies written in Cedar. They replace any that were loaded under this name."""
        evaluator.validate(cedar, name)
        new = Rule("file", name, cedar=cedar)
        return self._add(new, lambda old: old.says == new.says)

    def remove(self, seq: int) -> None:
        with self._record.writing():
            if seq not in rules.unrepealed(self._record):
                raise InputError(f"#{seq} is not a rule in force. `sagekin law show` lists them.")
            self._write(Repeal(seq))

    def _add(self, rule: Rule, replaces: Callable[[Rule], bool] = lambda old: False) -> int:
        if self._place().holds_secret(rule.says + rule.cedar):
            raise InputError("The rule holds a secret from the vault. Leave that out.")
        with self._record.writing():
            for seq, old in self._in_force().items():
                if replaces(old):
                    self._write(Repeal(seq))
            return self._write(rule)

    def _write(self, body: Rule | Repeal) -> int:
        signer = self._owner.signer()
        sealed = seals.seal(body, self._about(self._record.size + 1), signer)
        return self._record.add(Draft(sealed, "owner")).seq

    def _about(self, seq: int) -> str:
        return f"{self._record.name}#{seq}"

    # For the gate

    def rule(self, situation: Situation, targets: Sequence[Target]) -> tuple[Ruling, str]:
        """The strictest ruling on any target, with the hash of the law that gave it."""
        judge, digest = self._judging(situation)
        rulings: dict[Ruling, Target] = {}
        for target in targets:
            rulings.setdefault(judge(target), target)
        ruling = evaluator.strictest(rulings)
        if ruling.verdict != "allow" and len({target.path for target in targets}) > NAMED_PATHS:
            first = paths.shown(Path(rulings[ruling].path), self._place())
            ruling = replace(ruling, reason=f"{ruling.reason} ({first})")
        return ruling, digest

    def judge_of(self, situation: Situation) -> Judge:
        """For the many files that a search comes upon."""
        return self._judging(situation)[0]

    def _judging(self, situation: Situation) -> tuple[Judge, str]:
        """A restriction on a plain tool also binds those that do its work on many files."""
        judge, digest = self._judging_by_name(situation)
        named = (
            replace(situation.intent, tool=t)
            for t in _DOES_THE_WORK_OF.get(situation.intent.tool, ())
        )
        is_bound = digest and self._names_tools()
        others = [
            self._judging_by_name(replace(situation, intent=each))[0] for each in named if is_bound
        ]

        def strictest(target: Target) -> Ruling:
            written = filter(evaluator.is_written, (other(target) for other in others))
            return evaluator.strictest([judge(target), *written])

        return strictest if others else judge, digest

    def _names_tools(self) -> bool:
        written = [*self._in_force().values(), *self._society().rules.values()]
        return any("tool" in rule.cedar for rule in written)

    def _judging_by_name(self, situation: Situation) -> tuple[Judge, str]:
        try:
            in_force = self.current()
        except VerificationError as error:
            closed = Ruling("deny", "fails-closed", str(error), "Run `sagekin verify` too.")
            return lambda target: closed, ""
        ours = in_force.judge_of(situation, Hazards(self._place()))
        if not (society := self._society()).rules:
            return ours, in_force.digest
        shared = _law_of(tuple(society.rules.items()))
        theirs, reason = shared.judge_of(situation), f"The law of {society.name} says so."

        def both(target: Target) -> Ruling:
            said = theirs(target)
            said = Ruling(
                said.verdict, f"society {said.rule}", reason, "See `sagekin society show`."
            )
            return evaluator.strictest([ours(target), said])

        return both, f"{in_force.digest} {shared.digest}"

    def follow(self, society: SocietyLaw) -> None:
        """A warden is told its agent's society's law. That can only add restrictions."""
        if society != self._society():
            for rule in society.rules.values():
                evaluator.validate(rule.cedar, "The society's rule")
            self._record.add(Draft(society, "peer", PEER))

    def _society(self) -> SocietyLaw:
        return self._record.latest(SocietyLaw) or SocietyLaw()

    def judge(self, intent: Intent, standing: ToolUsage, targets: list[Target]) -> Ruling:
        """On an act that another agent would carry out itself."""
        return self.rule(Situation(intent, standing, self._record.clock()), targets)[0]

    def current(self) -> Law:
        """Raises VerificationError if any of it is not as the owner signed it."""
        return self._load()[2]

    def confining(self, place: Place, *, approved: bool) -> Place:
        """A command names no paths for the law to see, so the sandbox enforces the plain rules."""
        stances = {"forbid"} if approved else {"forbid", "ask"}
        every = [*self._in_force().values(), *self._society().rules.values()]
        bans = [rule for rule in every if rule.stance in stances]

        def patterns(*verbs: str) -> list[str]:
            return [each for rule in bans if rule.what in verbs for each in rule.patterns]

        grants = [r for r in every if r.stance == "allow" and "members" not in r.terms]
        readable = [rule.target for rule in grants if rule.what in FILE_VERBS]
        writable = [rule.target for rule in grants if rule.what == "write"]
        fences = Fences(place, patterns("read"), patterns("write", "delete"))
        unreadable, unwritable = fences.paths(readable, writable, with_hazards=not approved)
        programs = (rule.target for rule in bans if (rule.stance, rule.what) == ("forbid", "run"))
        return replace(place, unreadable=unreadable, unwritable=unwritable, banned=tuple(programs))

    def _in_force(self) -> dict[int, Rule]:
        now = self._record.clock()
        return {
            seq: rule for seq, rule in self._load()[1].items() if not rule.until or now < rule.until
        }

    def _load(self) -> tuple[int, dict[int, Rule], Law]:
        with self._record.reading():
            newest = max((e.seq for e in self._record.last(1, Rule.KIND, Repeal.KIND)), default=0)
            if self._loaded and self._loaded[0] == newest:
                return self._loaded
            repeals = [event for page in self._record.pages(Repeal.KIND) for event in page]
            events, key = self._record.get(rules.unrepealed(self._record)), self._owner.public_key
            for event in repeals + events:
                try:
                    seals.verify(event, self._about(event.seq), key)
                except VerificationError:
                    raise VerificationError(
                        f"The owner did not sign #{event.seq} of the law as it stands. "
                        f"`sagekin law remove {event.seq}` drops it.",
                        event.seq,
                    ) from None
        signed = {event.seq: event.read(Rule) for event in events}
        sources = [Source(rule.cedar, seq, rule.says, rule.target) for seq, rule in signed.items()]
        self._loaded = (
            newest,
            signed,
            Law([Source(evaluator.preset_text(_preset(signed))), *sources]),
        )
        return self._loaded


@lru_cache(1)
def _law_of(society: tuple[tuple[int, Rule], ...]) -> Law:
    return Law([Source(_ALL_ELSE), *(Source(rule.cedar, n, rule.says) for n, rule in society)])


def _preset(enacted: dict[int, Rule]) -> str:
    return next((rule.what for rule in enacted.values() if rule.stance == "preset"), DEFAULT_PRESET)
