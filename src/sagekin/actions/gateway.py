"""The agent's way to its gate, which is in this process or else at a warden."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sagekin.actions import r7
from sagekin.actions.acts import MEMBER, PEER, Act, Intent
from sagekin.actions.tools.broker import Broker
from sagekin.actions.tools.memory import Handlers
from sagekin.actions.tools.protocol import BUILT_IN, ToolSpec
from sagekin.actions.tools.servers import Server
from sagekin.actions.warden.choice import WardenChoice
from sagekin.errors import SagekinError, WardenError
from sagekin.plugins import plugins
from sagekin.record import Draft, Origin, audit
from sagekin.record.checkpoint import Checkpoint
from sagekin.record.home import Home, PathLike
from sagekin.record.identity import lct

if TYPE_CHECKING:
    from sagekin.actions.authority import Authority
    from sagekin.actions.warden.relay import Relay, Remote

MAX_HOPS = 5


class Gateway:
    def __init__(
        self,
        home: Home,
        handlers: Callable[[], Handlers],
        *,
        mode: Callable[[], str],
        skill_folders: Callable[[], Iterable[Path]],
    ) -> None:
        """`handlers` run the memory tools. Acts may read `skill_folders` but not change them."""
        self._home = home
        self._record = home.record
        self._handlers = handlers
        self._mode = mode
        self._skill_folders = skill_folders
        self._size_at_open = home.record.size

    def governed(self) -> "Authority | Remote":
        """The gate in force, with its law, its tools and its vault."""
        if not (relay := self.relay()):
            return self._authority
        from sagekin.actions.warden.relay import Remote

        return Remote.at(Path(self.warden().socket or ""), relay)

    def specs(self) -> list[ToolSpec]:
        return self.governed().tools.specs()

    def added_specs(self) -> list[ToolSpec]:
        """Those from servers and plugins. Most agents have none, and need not load the rest."""
        configured = self.warden().socket or self._record.last(1, Server.KIND, Broker.KIND)
        if configured or plugins("tools"):
            with suppress(WardenError):  # The agent can still talk while its warden is down.
                return [spec for spec in self.specs() if spec.source != BUILT_IN]
        return []

    # Acts

    def intent(
        self, tool: str, args: Mapping[str, Any] | None, asker: str, tainted: bool
    ) -> Intent:
        """For an act that is asked for directly, outside any turn."""
        origin: Origin = "document" if tainted else "agent"
        origin = "peer" if asker in {PEER, MEMBER} else origin
        return Intent(tool, dict(args or {}), asker, origin, mode=self._mode())

    def submit(
        self, intent: Intent, parents: Sequence[int] = (), stand_ins: Handlers | None = None
    ) -> Act:
        return self._followed(self.governed().gate.submit(intent, parents, stand_ins=stand_ins))

    def approve(self, seq: int) -> Act:
        return self._followed(self.governed().gate.approve(seq))

    def r7(self, act: Act) -> dict[str, object]:
        key = self._record.key_at(act.seq)
        gate = bytes.fromhex(self.warden().public_key) or key
        return r7.document(act, lct.lct_id(key), self._record.name, lct.lct_id(gate))

    def _followed(self, act: Act) -> Act:
        """An act can lead to another, as a redirect does. The gate rules on each."""
        for _ in range(MAX_HOPS):
            if not (act.outcome and (call := act.outcome.then)):
                break
            onward = replace(act.intent, tool=call.tool, args=call.args, number=0)
            act = self.governed().gate.submit(onward, [act.seq])
        return act

    # The warden

    def warden(self) -> WardenChoice:
        return self._record.latest(WardenChoice) or WardenChoice()

    def use_warden(self, socket: PathLike | None) -> None:
        from sagekin.actions.warden.relay import meet

        choice = WardenChoice() if socket is None else meet(Path(socket).absolute())
        self._record.add(Draft(choice, "owner"))

    def relay(self) -> "Relay | None":
        if not (choice := self.warden()).socket:
            return None
        from sagekin.actions.effector import Effector
        from sagekin.actions.warden.relay import Relay

        effector = Effector(self._record, self._authority.tools, self._home.vault)
        return Relay(self._record, choice, effector, self._home.workspace())

    def checkpoint(self) -> str:
        """The head of the log, cosigned by the warden if there is one."""
        relay = self.relay()
        return relay.cosign() if relay else str(self._record.head())

    def verify(self, checkpoint: str | None) -> int:
        """Check the log, and that it extends what the warden last saw of it."""
        saved = None if checkpoint is None else Checkpoint.parse(checkpoint)
        events = audit.verify(self._record, saved)
        if relay := self.relay():
            relay.witnessed()
        return events

    def close(self) -> None:
        """A warden cosigns whatever was written since the home was opened."""
        if "_authority" in vars(self):
            self._authority.tools.close()
        with suppress(SagekinError):  # The next act, or `verify`, reports a warden's refusal.
            if self._record.size > self._size_at_open and (relay := self.relay()):
                relay.cosign()

    @cached_property
    def _authority(self) -> "Authority":
        """Made at first use, since Cedar and the tools take time to import."""
        from sagekin.actions.authority import Authority

        home = self._home
        return Authority(
            home.record, home.vault, home.workspace, self._handlers(), skills=self._skill_folders
        )
