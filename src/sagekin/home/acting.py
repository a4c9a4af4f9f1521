"""Acting with no model: the gate, and the owner's say over it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sagekin.actions import r7
from sagekin.actions.acts import MEMBER, PEER, Act, Acts, Intent, Ruling
from sagekin.actions.tools.broker import Broker
from sagekin.actions.tools.protocol import BUILT_IN, ToolSpec
from sagekin.actions.tools.servers import Server
from sagekin.actions.warden.choice import WardenChoice
from sagekin.errors import InputError, SagekinError, WardenError
from sagekin.home.folder import Folder
from sagekin.learning.skills.shelf import Shelf
from sagekin.plugins import plugins
from sagekin.record import Draft, Origin
from sagekin.record.identity import lct

if TYPE_CHECKING:
    from sagekin.actions.authority import Authority
    from sagekin.actions.gate import Gate, Waiting
    from sagekin.actions.law.lawbook import Lawbook
    from sagekin.actions.toolbox import Toolbox
    from sagekin.actions.warden.relay import Relay, Remote
    from sagekin.record.identity.vault import Vault

MAX_HOPS = 5


class Acting(Folder):
    def act(
        self,
        tool: str,
        args: Mapping[str, Any] | None = None,
        *,
        asker: str = "owner",
        tainted: bool = False,
    ) -> Act:
        """Put one act to the gate, with the agent's authority. See its `status` for what came."""
        return self._submit(self._intent(tool, args, asker, tainted))

    def check(
        self,
        tool: str,
        args: Mapping[str, Any] | None = None,
        *,
        asker: str = "owner",
        tainted: bool = False,
    ) -> Ruling:
        """What the law would say to that act now. Nothing is written or run."""
        return self.gate.check(self._intent(tool, args, asker, tainted))

    def acts(self, count: int = 20) -> list[Act]:
        """The newest acts, oldest first."""
        return self.gate.acts(count)

    def pending(self) -> list["Waiting"]:
        return self.gate.pending()

    def approve(self, seq: int) -> Act:
        """Carry out a waiting act. `Agent.resume` then goes on with the task that it paused."""
        return self._followed(self.gate.approve(seq))

    def deny(self, seq: int) -> Act:
        return self.gate.deny(seq)

    def undo(self, seq: int) -> Act:
        """Take back what an act did to files, unless one of them has changed since."""
        return self.gate.undo(seq)

    def r7(self, act: Act) -> dict[str, object]:
        """The act as a Web4 R7 document."""
        gate = bytes.fromhex(self.warden.public_key) or self.record.key_at(act.seq)
        agent = lct.lct_id(self.record.key_at(act.seq))
        return r7.document(act, agent, self.record.name, lct.lct_id(gate))

    def _intent(
        self, tool: str, args: Mapping[str, Any] | None, asker: str, tainted: bool
    ) -> Intent:
        origin: Origin = "document" if tainted else "agent"
        origin = "peer" if asker in {PEER, MEMBER} else origin
        return Intent(tool, dict(args or {}), asker, origin, mode=self.mode().mode)

    def _submit(self, intent: Intent, parents: Sequence[int] = ()) -> Act:
        return self._followed(self.gate.submit(intent, parents))

    def _followed(self, act: Act) -> Act:
        """An act can lead to another, as a redirect does. The gate rules on each."""
        for _ in range(MAX_HOPS):
            if not (act.outcome and (call := act.outcome.then)):
                break
            onward = replace(act.intent, tool=call.tool, args=call.args, number=0)
            act = self.gate.submit(onward, [act.seq])
        return act

    # Whose gate

    @property
    def gate(self) -> "Gate | Relay":
        return self._governed.gate

    @property
    def law(self) -> "Lawbook":
        return self._governed.law

    @property
    def tools(self) -> "Toolbox":
        return self._governed.tools

    @property
    def vault(self) -> "Vault":
        return self._governed.vault

    @property
    def warden(self) -> WardenChoice:
        return self.record.latest(WardenChoice) or WardenChoice()

    def use_warden(self, socket: str | os.PathLike[str] | None) -> None:
        """Answer to the warden on this socket from now on or, with None, to our own gate."""
        from sagekin.actions.law.rules import SocietyLaw
        from sagekin.actions.warden.relay import meet

        if socket is not None and (self.record.latest(SocietyLaw) or SocietyLaw()).name:
            raise InputError("A warden does not apply a society's law. Leave the society first.")
        choice = WardenChoice() if socket is None else meet(Path(socket).absolute())
        self.record.add(Draft(choice, "owner"))

    @property
    def _governed(self) -> "Authority | Remote":
        if not (relay := self._relay()):
            return self._authority
        from sagekin.actions.warden.relay import Remote

        return Remote.at(Path(self.warden.socket or ""), relay)

    def _relay(self) -> "Relay | None":
        if not (choice := self.warden).socket:
            return None
        from sagekin.actions.effector import Effector
        from sagekin.actions.warden.relay import Relay

        effector = Effector(self.record, self._authority.tools, self._vault)
        return Relay(self.record, choice, effector, self.workspace)

    @cached_property
    def _authority(self) -> "Authority":
        """Made at first use, since Cedar and the tools take time to import."""
        from sagekin.actions.authority import Authority
        from sagekin.home.inward import Inward

        memory = Inward(self.record, self.index, lambda: self.zone).handlers()

        def skills() -> list[Path]:
            return [Path(added.folder) for added in Shelf(self.record).entries().values()]

        return Authority(self.record, self._vault, lambda: self.workspace, memory, skills=skills)

    def added_tools(self) -> list[ToolSpec]:
        """Those from servers and plugins. Most agents have none, and need not load the rest."""
        if not (
            self.warden.socket or self.record.last(1, Server.KIND, Broker.KIND) or plugins("tools")
        ):
            return []
        with suppress(WardenError):  # The agent can still talk while its warden is down.
            return [spec for spec in self.tools.specs() if spec.source != BUILT_IN]
        return []

    def _unfinished(self) -> tuple[int, int]:
        """How many acts are waiting, and how many have no outcome."""
        acts = Acts(self.record)
        waiting = sum(act.status == "pending" for act in acts.in_state("pending"))
        return waiting, len(acts.in_state("unknown"))

    def close(self) -> None:
        if "_authority" in self.__dict__:
            self._authority.tools.close()
        with suppress(SagekinError):  # The next act, or `verify`, reports a warden's refusal.
            if (
                not self._closed
                and self.record.size > self._size_at_open
                and (relay := self._relay())
            ):
                relay.cosign()
        super().close()
