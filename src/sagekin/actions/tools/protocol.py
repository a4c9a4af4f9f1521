"""What the gate needs from any tool, and the data that passes between them."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

from sagekin.errors import SagekinError
from sagekin.record import Origin

Effect = Literal["read", "compute", "memory", "write", "delete", "command", "outward"]
Args = Mapping[str, Any]
BUILT_IN, PLUGIN = "built-in", "plugin"
MAX_RESULT = 4_000_000
"""Characters of a result that are stored."""
CHANGED_SINCE = "What it would touch has changed since the decision. Ask again."


class ToolError(SagekinError):
    """An act failed. The message goes to the model too, so it says what would work."""


@dataclass(frozen=True)
class Target:
    """One thing that an act would touch, resolved. The law rules on each."""

    effect: Effect
    path: str = ""
    place: Literal["workspace", "outside", "linked", "own", ""] = ""
    """`linked` is reached through a link that leaves the workspace. `own` is the agent's."""
    state: str = ""
    """A fingerprint of what would be replaced, so that a decision covers that content alone."""
    undoable: bool = False
    removed: bool = False
    """It would no longer be at this path."""
    host: str = ""
    port: int = 0
    command: str = ""
    sandboxed: bool = False
    topic: str = ""


@dataclass(frozen=True)
class Place:
    """Where an act happens, and what the law keeps from it there."""

    workspace: Path
    own: tuple[Path, ...] = ()
    """The agent's home and its models."""
    code: tuple[Path, ...] = ()
    """The running program and its skills, which may be read but not changed."""
    unreadable: tuple[Path, ...] = ()
    unwritable: tuple[Path, ...] = ()
    banned: tuple[str, ...] = ()
    """Programs that no command may start."""
    may_read: Callable[[Path], bool] = lambda path: True
    redact: Callable[[str], str] = str
    secrets: Mapping[str, str] = field(default_factory=dict)
    origin: Origin = "agent"
    """Whose words led to the act."""
    act: int = 0
    verdict_on: Callable[[Path | str], str] = lambda path: "allow"
    """What the law says to reading a path unasked. An approval does not change it."""
    home: Path | None = None
    """Where the gate keeps its journals and its trash."""
    today: date = field(default_factory=date.today)
    allowed: tuple[Target, ...] = ()
    """What the decision covers, while the act runs."""
    is_trial: bool = False
    """The law is only being asked, so the files that are named need not exist."""
    users_home: Path = field(default_factory=lambda: Path(os.path.expanduser("~")))  # noqa: PTH111
    """What ~ stands for. At a warden it is the owner's, and not the warden's own."""

    def holds_secret(self, text: str) -> bool:
        return self.redact(text) != text


@dataclass(frozen=True)
class Call:
    tool: str
    args: dict[str, Any]


@dataclass(frozen=True)
class Change:
    """A path as an act left it. `source` is where it was moved from."""

    path: str
    state: str
    source: str | None = None
    folders: tuple[str, ...] = ()
    """Those that the act made, innermost first."""


@dataclass(frozen=True)
class Result:
    """`origin` is whose words `text` holds. `then` is a further act, for the gate to rule on."""

    text: str
    origin: Origin = "tool"
    failed: bool = False
    changes: tuple[Change, ...] = ()
    then: Call | None = None
    quotes: tuple[int, ...] = ()
    """Events that `text` was drawn from. Forgetting one of them erases it too."""
    asks: bool = False
    """It failed for want of something that only the owner can say, and `text` asks for that."""


class Tool(Protocol):
    """Something the agent can do. `parameters` is the JSON Schema of its arguments."""

    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...

    @property
    def parameters(self) -> Mapping[str, Any]: ...

    @property
    def effect(self) -> Effect: ...

    def run(self, args: Args, place: Place) -> Result | str:
        """Raise ToolError to fail."""


@runtime_checkable
class Aimed(Protocol):
    """A tool that can say what it would touch. The law sees only the effect of any other."""

    def targets(self, args: Args, place: Place) -> Sequence[Target]: ...


@runtime_checkable
class Previewed(Protocol):
    def preview(self, args: Args, place: Place) -> str:
        """What the owner should see before approving."""


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a model or an owner is told of it. `source` is `built-in`, `plugin` or a server."""

    name: str
    description: str
    parameters: dict[str, Any]
    effect: Effect
    source: str


def takes(*required: str, **optional: str | Mapping[str, object]) -> dict[str, Any]:
    """The schema of these required strings, and of optional arguments by their type."""
    properties: dict[str, object] = {name: {"type": "string"} for name in required}
    for name, kind in optional.items():
        properties[name] = {"type": kind} if isinstance(kind, str) else kind
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }
