"""A procedure: a wording with slots, and the steps that it stands for."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Any, ClassVar

from sagekin.language.wording import Slot
from sagekin.models.carriers.protocol import ToolCall
from sagekin.record.identity.vault import rewritten

PARTS: Mapping[str, Callable[[PurePosixPath], str]] = {
    "name": lambda path: path.name,
    "stem": lambda path: path.stem,
}
"""Of a file, as in `{file.stem}`."""
PATHS = {"path", "source", "target"}
PROGRAMS = {"command", "code", "url"}
REFERENCE = re.compile(rf"\{{(\w+)(?:\.({'|'.join(PARTS)}))?\}}")
_INERT = re.compile(r"\w[\w./-]*")


class UnsureError(Exception):
    """The procedure does not cover this case, for the reason given."""


@dataclass(frozen=True)
class Template:
    """Its arguments may hold `{slot}`, `{today}`, and `{result1}` for the first step's result."""

    tool: str
    args: dict[str, Any]

    def filled(self, values: Mapping[str, str]) -> ToolCall:
        """A value goes into a program only if it could not be taken for part of one."""

        def fill(name: str, text: str) -> str:
            def value(found: re.Match[str]) -> str:
                if (given := values.get(found[1])) is None:
                    return found[0]
                given = PARTS[found[2]](PurePosixPath(given)) if found[2] else given
                if name in PROGRAMS and not _INERT.fullmatch(given):
                    raise UnsureError(f"{given[:60]!r} is not safe to put into a {name}")
                return given

            return REFERENCE.sub(value, text)

        return ToolCall(
            self.tool,
            {k: rewritten(v, partial(fill, k), keys=True) for k, v in self.args.items()},
        )


@dataclass(frozen=True)
class Procedure:
    """Its event's parents are the episodes that it was made from. A taught one is the owner's."""

    KIND: ClassVar[str] = "procedure"
    wording: str
    slots: dict[str, Slot]
    steps: tuple[Template, ...]
