"""The only code that runs a tool. It trusts no caller: it wants a signed decision first."""

import time
from contextlib import nullcontext
from dataclasses import dataclass, replace

from sagekin.actions import seals
from sagekin.actions.acts import Act, Acts, Decision, Outcome
from sagekin.actions.recovery import changing_files
from sagekin.actions.secrets import in_command, in_request
from sagekin.actions.toolbox import Toolbox
from sagekin.actions.tools.command import REWRITTEN
from sagekin.actions.tools.files.planning import Planned
from sagekin.actions.tools.memory import Handlers
from sagekin.actions.tools.protocol import (
    CHANGED_SINCE,
    MAX_RESULT,
    Aimed,
    Args,
    Place,
    Result,
    Target,
    Tool,
    ToolError,
)
from sagekin.errors import SagekinError, UnclearError, VerificationError
from sagekin.record import Record, disk
from sagekin.record.identity.vault import Vault


@dataclass(frozen=True)
class Keys:
    """Whose decisions and approvals count, and the name of the log that they are made in."""

    log: str
    gate: bytes
    owner: bytes

    def about(self, number: int) -> str:
        return f"{self.log}#{number}"


def targets_of(tool: Tool, args: Args, place: Place) -> tuple[Target, ...]:
    aimed = tuple(tool.targets(args, place)) if isinstance(tool, Aimed) else ()
    return aimed or (Target(tool.effect),)


class Effector:
    def __init__(self, record: Record, tools: Toolbox, vault: Vault) -> None:
        self._record = record
        self._acts = Acts(record)
        self._tools = tools
        self._vault = vault
        self._running: dict[int, object] = {}

    def perform(
        self, act: Act, keys: Keys, place: Place, stand_ins: Handlers | None = None
    ) -> None:
        """Run the act and record its outcome. Raises VerificationError, and runs nothing, unless
        it has a live decision that allows it and has not been used.

        A handler among the `stand_ins` runs in place of the tool of its name.
        """
        decision, claim = self._verified(act, keys), object()
        if self._running.setdefault(act.seq, claim) is not claim:
            raise VerificationError(f"The decision on #{act.seq} is in use.")
        try:
            if self._acts.get(act.seq).status != "unknown":
                raise VerificationError(f"The decision on #{act.seq} has been used.")
            place = replace(place, origin=act.intent.origin, act=act.seq, allowed=decision.targets)
            place = replace(place, home=self._record.path.parent.resolve())
            is_change = any(t.path and t.effect in {"write", "delete"} for t in decision.targets)
            with disk.explained(), changing_files(self._record) if is_change else nullcontext():
                self._run_and_record(act, decision, place, stand_ins or {})
        finally:
            del self._running[act.seq]

    def _verified(self, act: Act, keys: Keys) -> Decision:
        decision, approval, now = act.decision, act.approval, self._record.clock()
        if not (decision and decision.verdict == "allow" and now < decision.expires):
            raise VerificationError(f"No live decision allows #{act.seq}.")
        seals.verify(decision, keys.about(act.seq), keys.gate)
        if decision.digest != act.intent.digest(decision.targets):
            raise VerificationError(f"The decision on #{act.seq} is for other arguments.")
        if decision.approved:
            if not (approval and approval.granted and approval.digest == decision.digest):
                raise VerificationError(f"The owner did not approve #{act.seq}.")
            seals.verify(approval, keys.about(act.seq), keys.owner)
        return decision

    def _run_and_record(
        self, act: Act, decision: Decision, place: Place, stand_ins: Handlers
    ) -> None:
        started, result = time.perf_counter(), Result("It was interrupted.", "agent", failed=True)
        is_inward = all(target.effect == "memory" for target in decision.targets)
        try:
            result = self._run(act, decision, place, stand_ins)
        except UnclearError as question:
            result = Result(str(question), "agent" if is_inward else "tool", failed=True, asks=True)
        except SagekinError as error:
            # A failure outside our own code may quote a server, a page or a file name.
            result = Result(str(error), "tool", failed=True)
        except OSError as error:
            result = Result(f"{error.strerror or error}: {error.filename}", "tool", failed=True)
        except Exception as error:  # A plugin's fault is a failed act, not a crash.
            result = Result(f"The tool broke: {error!r}", "tool", failed=True)
        finally:
            text = self._vault.redact(result.text.encode(errors="replace").decode())
            if len(text) > MAX_RESULT:
                text = f"{text[:MAX_RESULT]}\n(Cut at {MAX_RESULT:,} characters.)"
            seconds = round(time.perf_counter() - started, 4)
            self._acts.add(act.seq, Outcome(**vars(replace(result, text=text)), seconds=seconds))

    def _run(self, act: Act, decision: Decision, place: Place, stand_ins: Handlers) -> Result:
        tool, source = self._tools.find(act.tool)
        args: Args = act.args
        hosts = [target.host for target in decision.targets if target.host]
        if tool.effect in {"command", "outward"}:
            place = replace(place, secrets=self._vault.lent_to([tool.name, source], hosts))
        if tool.effect == "outward":
            args = in_request(args, place.secrets, tool.name)
        # One that plans compares the very plan that it carries out.
        if not isinstance(tool, Planned) and targets_of(tool, args, place) != decision.targets:
            raise ToolError(REWRITTEN if tool.name == "run" else CHANGED_SINCE)
        if tool.name == "run":
            args = {"command": in_command(args["command"], place.secrets, tool.name)}
        if tool.effect not in {"memory", "compute"}:
            place.workspace.mkdir(parents=True, exist_ok=True)
        result = stand_ins.get(tool.name, tool.run)(args, place)
        return Result(result) if isinstance(result, str) else result
