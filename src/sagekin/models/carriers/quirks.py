"""What a server and its model turn out to need, which is learned from their own answers.

Servers differ too much, and change too often, for a table of them to stay true.
"""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import msgspec

from sagekin.models.carriers.protocol import Request
from sagekin.record import disk

SERVERS = "servers"
"""The folder of a home that keeps them."""
_OPTIONAL = ("temperature", "stream_options", "chat_template_kwargs", "stream")


@dataclass
class Learned:
    limit: str = "max_tokens"
    """Its name for the limit of a reply."""
    refused: set[str] = field(default_factory=set)
    """The optional parameters that it does not take."""
    thinks: bool = False
    opens_thinking: bool = False
    """Its template opens the thought, so that only the closing tag is sent."""
    schemas: Literal["any", "objects", "none"] = "any"
    tools: Literal["native", "without reasoning", "none"] = "native"
    takes_past_calls: bool = True
    """False if it wants proof with each that only its own model can give."""


class Quirks:
    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self.known = Learned()
        with suppress(OSError, msgspec.DecodeError):
            self.known = msgspec.json.decode(file.read_bytes(), type=Learned) if file else Learned()

    @classmethod
    def of(cls, home: Path, spec: str, name: str | None) -> Self:
        return cls(home / SERVERS / hashlib.sha256(f"{spec} {name}".encode()).hexdigest()[:24])

    def learn(self, **facts: object) -> None:
        if any(vars(self.known)[name] != value for name, value in facts.items()):
            vars(self.known).update(facts)
            self._keep()

    def reset(self) -> None:
        self.known = Learned()
        self._keep()

    def adapt(self, said: str, request: Request, *, is_streaming: bool) -> bool:
        """To a refusal in these words. False if it shows no other way to ask."""
        known, has_past_calls = self.known, any(each.call for each in request.messages)
        tried = known.refused | ({"stream"} if is_streaming else set())

        def names(pattern: str) -> bool:
            return bool(re.search(pattern, said, re.I))

        if known.limit == "max_tokens" and names("max_completion_tokens"):
            # Only models that think refuse the old name.
            self.learn(limit="max_completion_tokens", thinks=True)
        elif name := next((n for n in _OPTIONAL if n not in tried and names(rf"\b{n}\b")), ""):
            self.learn(refused=known.refused | {name})
        elif request.tools and known.tools == "native" and names("reasoning_effort"):
            self.learn(tools="without reasoning")
        elif (
            has_past_calls and known.takes_past_calls and names("signature|thinking|reasoning_[cd]")
        ):
            self.learn(takes_past_calls=False)
        elif request.tools and known.tools != "none" and names("tool|function|reasoning_effort"):
            self.learn(tools="none")
        elif request.schema and takes(known, request) and names("response_format|schema|grammar"):
            is_bare = request.schema.get("type") != "object"
            self.learn(schemas="objects" if is_bare else "none")
        else:
            return False
        return True

    def _keep(self) -> None:
        if self._file:
            with suppress(OSError):  # It is then learned again by the next command.
                self._file.parent.mkdir(exist_ok=True)
                disk.write_whole(self._file, msgspec.json.encode(self.known))


def takes(known: Learned, request: Request) -> bool:
    """Whether the server would hold its model to the request's schema."""
    is_an_object = (request.schema or {}).get("type") == "object"
    return known.schemas == "any" or (known.schemas == "objects" and is_an_object)
