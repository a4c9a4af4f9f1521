"""The gate. Every act is written down, ruled on, and then run, refused or put to the owner."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, partial
from pathlib import Path

import msgspec

from sagekin.actions import recovery, seals
from sagekin.actions.acts import Act, Acts, Approval, Decision, Intent, Ruling, Undo, Undone
from sagekin.actions.effector import Effector, Keys, targets_of
from sagekin.actions.law.evaluator import Situation
from sagekin.actions.law.lawbook import Lawbook
from sagekin.actions.seals import Owner
from sagekin.actions.toolbox import Toolbox, check_args
from sagekin.actions.tools.files import paths, steps, transaction, trash, undoing
from sagekin.actions.tools.files.undoing import Kept
from sagekin.actions.tools.memory import Handlers
from sagekin.actions.tools.protocol import Place, Previewed, Target
from sagekin.errors import InputError, SagekinError
from sagekin.record import Record, disk
from sagekin.record.identity.vault import Vault

ASK_LIFE = timedelta(hours=1)
DECISION_LIFE = timedelta(minutes=10)
MAX_WAITING = 64


@dataclass(frozen=True)
class Waiting:
    """`preview` is a diff or a list of files. It is made when asked for, and never stored."""

    act: Act
    preview: str

    @property
    def outside(self) -> list[str]:
        targets = self.act.decision.targets if self.act.decision else ()
        return list(dict.fromkeys(each.path for each in targets if each.place == "outside"))


@dataclass(frozen=True)
class Parts:
    law: Lawbook
    tools: Toolbox
    vault: Vault
    owner: Owner


class Gate:
    def __init__(
        self, record: Record, parts: Parts, place: Callable[[], Place], *, has_memory: bool
    ) -> None:
        """A gate without memory, as a warden's is, only decides on the tools that use it."""
        self._record = record
        self._acts = Acts(record)
        self._parts = parts
        self._place = place
        self._has_memory = has_memory
        self._effector = Effector(record, parts.tools, parts.vault)

    def keys(self) -> Keys:
        return Keys(self._record.name, self._record.signer.public_key, self._parts.owner.public_key)

    def workspace(self) -> str:
        return str(self._place().workspace)

    def check(self, intent: Intent) -> Ruling:
        """What would be decided now. Nothing is written or run."""
        intent, targets = self._aim(intent, is_trial=True)
        return self._rule(self._situation(intent), targets)[0]

    def submit(
        self, intent: Intent, parents: Sequence[int] = (), *, stand_ins: Handlers | None = None
    ) -> Act:
        """Malformed arguments raise InputError. Anything else is an act in the record.

        `stand_ins` run memory tools for this one act, as a turn with a part switched off needs.
        """
        intent, targets = self._aim(intent)
        with self._record.writing():
            intent = replace(intent, number=intent.number or self._record.size + 1)
            if self._acts.seq_of(intent.number, Intent):
                raise InputError(f"#{intent.number} has been decided already.")
            ruling, law = self._rule(situation := self._situation(intent), targets)
            if ruling.verdict == "ask" and len(self._waiting()) >= MAX_WAITING:
                reason = f"{MAX_WAITING} acts are waiting already."
                ruling = Ruling("deny", "too-many-waiting", reason, "See `sagekin pending`.")
            self._acts.begin(intent, tuple(parents))
            self._decide(intent, targets, ruling, law)
        return self._carry_out(situation, stand_ins)

    def act(self, number: int) -> Act:
        return self._acts.get(number)

    def acts(self, count: int) -> list[Act]:
        return self._acts.last(count)

    # The owner's side

    def pending(self) -> list[Waiting]:
        return [Waiting(act, self._preview(act)) for act in self._waiting()]

    def approve(self, number: int) -> Act:
        """The approval is spent in the transaction that makes it, so it works exactly once."""
        with self._record.writing():
            situation = self._situation(self.act(number).intent)
            act, asked = self._answer(number, granted=True)
            ruling, law = self._rule(situation, asked.targets)
            if ruling.verdict != "deny":
                ruling = Ruling("allow", asked.rule, "The owner approved it.")
            self._decide(act.intent, asked.targets, ruling, law, approved=True)
        return self._carry_out(situation)

    def deny(self, number: int) -> Act:
        with self._record.writing():
            self._answer(number, granted=False)
        return self.act(number)

    def undo(self, number: int) -> Act:
        with disk.explained(), recovery.changing_files(self._record):
            act, home = self.act(number), self._record.path.parent.resolve()
            if act.status == "undone":
                raise InputError(f"#{number} has been undone already.")
            if not (act.decision and act.outcome and act.outcome.changes):
                raise InputError(
                    f"#{number} ({act.tool}, {act.status}) has no change to take back."
                )
            kept = {copy.path: copy for copy in self._acts.parts(number, Kept)}
            in_trash, left = partial(trash.spot, home, number), list(act.outcome.changes)
            for target in filter(undoing.would_lose, act.decision.targets):
                if not (target.path in kept or os.path.lexists(in_trash(Path(target.path)))):
                    raise InputError(f"No copy of {target.path} is kept, so #{number} must stand.")
            if self._acts.parts(number, Undo):
                left = undoing.unreversed(left, kept)
            undoing.check_unchanged(left)
            back = [undoing.reversal(each, kept.get(each.path), in_trash) for each in left]
            steps.check(back)
            signer, about = self._parts.owner.signer(), self.keys().about(number)
            self._acts.add(number, seals.seal(Undo(act.decision.digest), about, signer))
            made = (Path(each) for change in reversed(left) for each in change.folders)
            transaction.apply(back, paths.journal_of(home, number).with_suffix(recovery.UNDO), made)
            self._acts.add(number, Undone())
        return self.act(number)

    def trash(self, empty: bool = False) -> recovery.Trash:
        """What deletions keep for `undo` outside the record. With `empty`, it is let go."""
        return recovery.in_the_trash(self._record, empty=empty)

    def _answer(self, number: int, *, granted: bool) -> tuple[Act, Decision]:
        act = self.act(number)
        if act.status != "pending" or not act.decision:
            raise InputError(f"#{number} is not waiting: it is {act.status}. {act.reason}".strip())
        approval = Approval(granted, act.decision.digest, act.decision.expires)
        signer = self._parts.owner.signer()
        self._acts.add(number, seals.seal(approval, self.keys().about(number), signer))
        return act, act.decision

    def _waiting(self) -> list[Act]:
        since = (self._record.clock() - ASK_LIFE).timestamp() - 1
        return [act for act in self._acts.in_state("pending", since) if act.status == "pending"]

    def _preview(self, act: Act) -> str:
        try:
            tool, place = self._parts.tools.find(act.tool)[0], self._place_for(act.intent)
            if act.decision and targets_of(tool, act.args, place) != act.decision.targets:
                what = "A file that it names" if act.tool == "run" else "What it would touch"
                return f"({what} has changed since it was asked, so it would fail.)"
            preview = tool.preview(act.args, place) if isinstance(tool, Previewed) else ""
            targets = act.decision.targets if act.decision else ()
            if any(undoing.would_lose(each) and not each.undoable for each in targets):
                preview = f"{preview}\n(This cannot be undone.)"
            return str(self._parts.vault.redact(preview))
        except (SagekinError, OSError) as error:
            return f"(It would fail: {error})"

    # Deciding

    def _aim(self, intent: Intent, *, is_trial: bool = False) -> tuple[Intent, tuple[Target, ...]]:
        tool, _ = self._parts.tools.find(intent.tool)
        check_args(tool.name, tool.parameters, intent.args)
        args = self._parts.vault.redact(msgspec.json.decode(msgspec.json.encode(intent.args)))
        with disk.explained():
            place = replace(self._place_for(intent), is_trial=is_trial)
            return replace(intent, args=args), targets_of(tool, args, place)

    def _place_for(self, intent: Intent) -> Place:
        return self._reading(self._place(), cache(lambda: self._situation(intent)), approved=False)

    def _reading(
        self, place: Place, situation: Callable[[], Situation], *, approved: bool
    ) -> Place:
        """With the law's word on each file that a listing or a search comes upon."""

        aim = paths.Aimer(place)
        judge = cache(lambda: self._parts.law.judge_of(situation()))

        def verdict_on(path: Path | str) -> str:
            return judge()(aim("read", path)).verdict

        def may_read(path: Path) -> bool:
            return verdict_on(path) in (("allow", "ask") if approved else ("allow",))

        return replace(place, may_read=may_read, verdict_on=verdict_on)

    def _situation(self, intent: Intent) -> Situation:
        now = self._record.clock()
        return Situation(intent, self._acts.usage(intent.tool, now.timestamp()), now)

    def _rule(self, situation: Situation, targets: Sequence[Target]) -> tuple[Ruling, str]:
        return self._parts.law.rule(situation, targets)

    def _decide(
        self,
        intent: Intent,
        targets: tuple[Target, ...],
        ruling: Ruling,
        law: str,
        *,
        approved: bool = False,
    ) -> None:
        """What an allowed act would lose is kept in the same commit as its decision."""
        life = ASK_LIFE if ruling.verdict == "ask" else DECISION_LIFE
        decision = Decision(
            **vars(ruling),
            targets=targets,
            law=law,
            digest=intent.digest(targets),
            expires=self._record.clock() + life,
            approved=approved,
        )
        sealed = seals.seal(decision, f"{self._record.name}#{intent.number}", self._record.signer)
        with disk.explained():
            kept = undoing.to_keep(targets) if ruling.verdict == "allow" else []
        self._acts.add(intent.number, *kept, sealed)

    def _carry_out(self, situation: Situation, stand_ins: Handlers | None = None) -> Act:
        """`situation` is as it was at the decision, before the act counted in any rate."""
        act = self.act(situation.intent.number)
        if not (act.decision and act.decision.verdict == "allow"):
            return act
        effects = {target.effect for target in act.decision.targets}
        if "memory" in effects and not self._has_memory:
            return act
        place, approved = self._place(), act.decision.approved
        if "command" in effects:
            place = self._parts.law.confining(place, approved=approved)
        place = self._reading(place, lambda: situation, approved=approved)
        self._effector.perform(act, self.keys(), place, stand_ins)
        return self.act(act.seq)
