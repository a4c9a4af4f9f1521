"""Applying the owner's law to another agent's acts, and recording them.

It runs before each of that agent's steps, so it opens the record without memory's heavy views.
They catch up when the agent is next opened.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

from sagekin.actions import guests
from sagekin.actions.acts import PEER, Intent, Ruling, ToolUsage
from sagekin.actions.guests import GuestAct, GuestOutcome, Touch
from sagekin.actions.law.evaluator import is_written, strictest
from sagekin.actions.law.hazards import Hazards
from sagekin.actions.law.lawbook import Lawbook
from sagekin.actions.law.paths_in_law import folded
from sagekin.actions.law.rules import FILE_VERBS
from sagekin.actions.seals import Owner
from sagekin.actions.tools.files import paths
from sagekin.actions.tools.protocol import Place, Target
from sagekin.actions.warden.choice import WardenChoice
from sagekin.record import Draft, Record, disk
from sagekin.record.home import Home, PathLike, located
from sagekin.record.identity.vault import rewritten
from sagekin.record.layout import OWNER_KEY

KEPT_CHARACTERS = 2000
"""Of each argument, and of an error."""
_FENCED = Ruling("ask", "fenced", "It could reach a file there that one of your rules keeps back.")
_LEFT = Ruling("allow", "left-to-guest", "No rule is against it, so its own permissions decide.")
_UNGRANTED = {"tainted", "commands-ask", "outward-asks", "outside-asks"}
"""These rules ask only because nothing grants the act, and a guest has grants of its own."""


class Oversight:
    def __init__(
        self,
        home: PathLike | None,
        workspace: Path | None = None,
        *,
        skill_folders: Callable[[Record], Iterable[Path]],
    ) -> None:
        """`workspace` is the folder that the law takes for the workspace, if not the agent's."""
        with disk.explained():
            opened = Home(located(home, must_exist=True), views=[])
        self._home, self._record, self._vault = opened.path, opened.record, opened.vault
        own, code = paths.guarded(self._home)
        fixed = (*code, *skill_folders(self._record))
        self.place = Place((workspace or opened.workspace()).resolve(), own, fixed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._record.close()

    def rule(self, act: GuestAct, touches: Sequence[Touch]) -> tuple[int, Ruling | None]:
        """Record the act and its ruling. It is tainted: we cannot see all that a guest read."""
        with self._record.writing():
            usage = guests.guest_usage(self._record, act.ours)
            rulings = [self._rule_on(touch, act, usage) for touch in dict.fromkeys(touches)]
            ruling = strictest(rulings) if rulings else None
            return self._keep(replace(act, ruling=ruling)), ruling

    def _rule_on(self, touch: Touch, act: GuestAct, usage: ToolUsage) -> Ruling:
        target, intent = touch.target, Intent(touch.ours or act.ours, {}, PEER, "peer")
        if touch.asks != "all" and target.command:  # Or `no-sandbox` would hide the owner's rule.
            target = replace(target, sandboxed=True)
        ruling = self._law.judge(intent, usage, [target])
        if touch.asks == "hazards" and ruling.rule in _UNGRANTED:
            ruling = Hazards(self.place).of(target) or _LEFT
        elif touch.asks == "written" and ruling.verdict == "ask" and not is_written(ruling):
            ruling = _LEFT
        if ruling.verdict == "deny" and not touch.is_sure:
            return replace(ruling, verdict="ask")
        is_fenced = ruling.verdict == "allow" and touch.roams and self._is_fenced(touch.roams)
        return _FENCED if is_fenced else ruling

    def record_outcome(self, act: GuestAct, result: bytes, error: str | None = None) -> int:
        """An act that was never put to us is written down first, with no ruling."""
        digest = hashlib.sha256(result).hexdigest()
        outcome = GuestOutcome(error is not None, digest, self._cut(error or ""))
        with self._record.writing():
            seq = guests.seq_of(self._record, act.call) or self._keep(act)
            return self._record.add(Draft(outcome, "peer", PEER, parents=(seq,))).seq

    def _is_fenced(self, roaming: Target) -> bool:
        """Whether a rule keeps back a path that may lie in this folder."""
        law, verbs = self._law.show(), ("read",) if roaming.effect == "read" else FILE_VERBS
        rules = [*law.rules.values(), *law.society.rules.values()]
        starts = (
            folded(r.target).partition("*")[0]
            for r in rules
            if r.stance != "allow" and r.what in verbs
        )
        path = folded(roaming.path)
        return any(start.startswith(path) or path.startswith(start) for start in starts)

    def _keep(self, act: GuestAct) -> int:
        kept = replace(act, args=rewritten(act.args, self._cut, keys=True))
        return self._record.add(Draft(kept, "peer", PEER)).seq

    def _cut(self, text: str) -> str:
        """Secrets go first, or the cut could leave half of one."""
        text = self._vault.redact(text)
        return text if len(text) <= KEPT_CHARACTERS else f"{text[:KEPT_CHARACTERS]}…"

    @cached_property
    def _law(self) -> Lawbook:
        if socket := (self._record.latest(WardenChoice) or WardenChoice()).socket:
            from sagekin.actions.warden.wire import Line

            return Line(Path(socket)).to("law", Lawbook)
        owner = Owner(self._record, self._home / OWNER_KEY)
        return Lawbook(self._record, owner, list, lambda: self.place)
