"""The tools that use the agent's own record. They are described here, and handed what runs them.

A warden rules on them too, though it has no memory to run them on.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sagekin.actions.tools.protocol import Args, Effect, Place, Result, takes

Handler = Callable[[Args, Place], Result]
Handlers = Mapping[str, Handler]
_WHEN = {"type": "string", "description": "In plain English, such as 'friday at 4pm'."}
_TOOLS = {
    "recall": ("Look up what the user has told you or imported.", takes("query")),
    "remember": ("Keep a note in memory.", takes("text")),
    "remind": ("Set a reminder, an alarm or a timer.", takes("text", when=_WHEN)),
    "schedule": ("Do a job for the user at set times.", takes("text", when=_WHEN)),
    "add_order": (
        'Add a standing order, such as "when freezer is above -10, tell me".',
        takes("text"),
    ),
    "agenda": ("List the reminders, timers, jobs and standing orders.", takes(when=_WHEN)),
    "reschedule": (
        "Move or snooze a reminder, a timer or a job. `when` names only what changes.",
        takes("which", when=_WHEN),
    ),
    "cancel": (
        "Cancel a reminder, a timer, a job or a standing order.",
        takes("which", all="boolean"),
    ),
    "count_days": (
        "Give a date's weekday, and how long it is until a date or a time.",
        takes("when"),
    ),
    "time_in": ("Give the time now in a zone, such as Asia/Tokyo.", takes("zone")),
    "notebook_write": ("Keep a plan, a table or a program as a named page.", takes("name", "text")),
    "notebook_read": ("Open a page of your notebook.", takes("name")),
    "search_result": (
        "Search the whole result of an act that was shown in part.",
        takes("query", act="integer"),
    ),
}
NAMES = frozenset(_TOOLS)


@dataclass(frozen=True)
class MemoryTool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    handlers: Handlers
    effect: Effect = "memory"

    def run(self, args: Args, place: Place) -> Result:
        return self.handlers[self.name](args, place)


def tools(handlers: Handlers) -> list[MemoryTool]:
    return [MemoryTool(name, *described, handlers) for name, described in _TOOLS.items()]
