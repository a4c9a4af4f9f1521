"""The tools that use the agent's own memory. The home supplies what each one does."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sagekin.actions.tools.protocol import Args, Effect, Place, Result, takes

Handler = Callable[[Args, Place], Result]
_TOOLS = {
    "recall": ("Look up what the user has told you or imported.", takes("query")),
    "remember": ("Keep a note in memory.", takes("text")),
    "remind": ("Set a reminder.", takes("when", "text")),
    "notebook_write": ("Keep a plan, a table or a program as a named page.", takes("name", "text")),
    "notebook_read": ("Open a page of your notebook.", takes("name")),
    "search_result": (
        "Search the whole result of an act that was shown in part.",
        takes("query", act="integer"),
    ),
}
NAMES = frozenset(_TOOLS)


@dataclass(frozen=True)
class Inward:
    name: str
    description: str
    parameters: Mapping[str, Any]
    handlers: Mapping[str, Handler]
    effect: Effect = "memory"

    def run(self, args: Args, place: Place) -> Result:
        return self.handlers[self.name](args, place)


def tools(handlers: Mapping[str, Handler]) -> list[Inward]:
    return [Inward(name, *described, handlers) for name, described in _TOOLS.items()]
