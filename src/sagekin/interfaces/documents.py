"""What the command line, the REST API and the MCP server all say of an act."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sagekin.actions.acts import Act


@dataclass(frozen=True)
class ActDocument:
    """`status` is done, failed, denied, pending, unknown or undone. `next` is what can be done."""

    status: str
    seq: int
    tool: str
    args: dict[str, Any]
    result: str | None
    rule: str | None
    reason: str
    time: str
    next: str | None
    asker: str
    tainted: bool
    undoable: bool

    @classmethod
    def of(cls, act: "Act") -> "ActDocument":
        undoable = act.status != "undone" and bool(act.outcome and act.outcome.changes)
        return cls(
            *(act.status, act.seq, act.tool, act.args, act.result, act.rule, act.reason),
            *(act.time, act.advice or None, act.intent.asker, act.intent.tainted, undoable),
        )
