"""The agent's side of a warden: the same gate to ask, with its answers copied into our record."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sagekin.actions import seals
from sagekin.actions.acts import Act, Acts, Intent, Ruling, Undone
from sagekin.actions.effector import Effector, Keys
from sagekin.actions.gate import Gate, Waiting
from sagekin.actions.law.lawbook import Lawbook
from sagekin.actions.law.rules import SocietyLaw
from sagekin.actions.recovery import Trash
from sagekin.actions.toolbox import Toolbox
from sagekin.actions.tools import memory
from sagekin.actions.tools.memory import Handlers
from sagekin.actions.tools.protocol import Place
from sagekin.actions.warden.choice import WardenChoice
from sagekin.actions.warden.wire import Line
from sagekin.actions.warden.witness import Witness
from sagekin.errors import InputError, VerificationError
from sagekin.record import Body, Record, audit, disk
from sagekin.record.checkpoint import Checkpoint
from sagekin.record.identity.vault import Vault


@dataclass(frozen=True)
class Remote:
    """A warden's parts, as any user whom it knows may call them."""

    gate: "Gate | Relay"
    law: Lawbook
    tools: Toolbox
    vault: Vault

    @classmethod
    def at(cls, socket: Path, relay: "Relay | None" = None) -> "Remote":
        line = Line(socket)
        parts = line.to("law", Lawbook), line.to("tools", Toolbox), line.to("vault", Vault)
        return cls(relay or line.to("gate", Gate), *parts)


def meet(socket: Path) -> WardenChoice:
    """Learn a warden's key, to hold it to from then on."""
    line = Line(socket)
    keys = line.to("gate", Gate).keys()
    if line.uid == os.getuid():
        raise InputError("That warden runs as this same user, so it could enforce nothing.")
    return WardenChoice(str(socket), keys.gate.hex())


class Relay:
    def __init__(
        self, record: Record, choice: WardenChoice, effector: Effector, workspace: Path
    ) -> None:
        """`effector` runs the tools that use our memory, on the warden's signed decision."""
        line = Line(Path(choice.socket or ""))
        self._record = record
        self._acts = Acts(record)
        self._key = bytes.fromhex(choice.public_key)
        self._gate = line.to("gate", Gate)
        self._law = line.to("law", Lawbook)
        self._witness = line.to("witness", Witness)
        self._effector = effector
        self._place = Place(workspace)

    def keys(self) -> Keys:
        keys = self._gate.keys()
        if keys.gate != self._key:
            raise VerificationError("Another warden is on that socket. See `sagekin warden use`.")
        return keys

    def workspace(self) -> str:
        return self._gate.workspace()

    def check(self, intent: Intent) -> Ruling:
        if self._record.last(1, SocietyLaw.KIND):
            self._law.follow(self._record.latest(SocietyLaw) or SocietyLaw())
        return self._gate.check(intent)

    def submit(
        self, intent: Intent, parents: Sequence[int] = (), *, stand_ins: Handlers | None = None
    ) -> Act:
        # What would stop the act is found first, so that it leaves no intent without a decision.
        self.keys()
        self.check(intent)
        self.witnessed()
        with self._record.writing():
            intent = replace(intent, number=self._record.size + 1)
            self._acts.begin(intent, tuple(parents))
        self.cosign()
        return self._copied(self._gate.submit(intent), stand_ins)

    def act(self, number: int) -> Act:
        ours = self._acts.get(number)
        with suppress(InputError):  # It is from before the warden.
            return self._copied(self._gate.act(number))
        return ours

    def acts(self, count: int) -> list[Act]:
        self.catch_up()
        return self._acts.last(count)

    def catch_up(self) -> None:
        """Learn what the owner has answered since."""
        for act in self._acts.in_state("pending") + self._acts.in_state("unknown"):
            self.act(act.seq)

    def pending(self) -> list[Waiting]:
        """A preview shows files that the agent may not read, so only the owner gets one."""
        self.catch_up()
        return [
            Waiting(act, "") for act in self._acts.in_state("pending") if act.status == "pending"
        ]

    def approve(self, number: int) -> Act:
        return self._gate.approve(number)

    def deny(self, number: int) -> Act:
        return self._gate.deny(number)

    def undo(self, number: int) -> Act:
        return self._gate.undo(number)

    def trash(self, empty: bool = False) -> Trash:
        return self._gate.trash(empty)

    def _copied(self, theirs: Act, stand_ins: Handlers | None = None) -> Act:
        keys, number = self.keys(), theirs.seq
        with self._record.writing():
            ours = self._acts.get(number)
            if theirs.decision:
                seals.verify(theirs.decision, keys.about(number), keys.gate)
            news: list[Body | None] = [
                None if ours.approval else theirs.approval,
                None if ours.decision == theirs.decision else theirs.decision,
                None if ours.outcome else theirs.outcome,
                Undone() if theirs.status == "undone" != ours.status else None,
            ]
            self._acts.add(number, *filter(None, news))
        # Only the process that copied the decision may use it, which makes it single-use.
        if news[1] and theirs.status == "unknown" and theirs.tool in memory.NAMES:
            self._effector.perform(theirs, keys, self._place, stand_ins)
        return self._acts.get(number)

    # The log

    def witnessed(self) -> Sequence[str]:
        """The proof that the log has only grown since the warden last saw it."""
        if not (note := self._witness.last()):
            return ()
        try:
            return audit.prove_consistency(self._record, Checkpoint.parse(note)).path
        except VerificationError as error:
            raise VerificationError(f"The warden saw another history. {error}", error.seq) from None

    def cosign(self) -> str:
        with disk.explained(), disk.locked(self._record.path.with_name("warden.lock")):
            with self._record.reading():
                head, proof = self._record.head(), self.witnessed()
            return self._witness.cosign(str(head), proof)
