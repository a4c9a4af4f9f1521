"""A local agent that remembers, acts under your law, and proves what it learns.

These names are the whole public API. They load on first use, so that the command line starts fast.
To read the code, start with `turn/loop.py`. Each package's docstring says what it is for.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from sagekin import platforms
from sagekin.errors import (
    BrokerError,
    DeniedError,
    InputError,
    ModelError,
    SagekinError,
    StorageError,
    VerificationError,
)

if TYPE_CHECKING:
    from sagekin.actions.acts import Act
    from sagekin.actions.law.rules import Terms
    from sagekin.actions.tools.protocol import Place, Result, Target, Tool, ToolError
    from sagekin.actions.tools.servers import Server
    from sagekin.agent import Agent
    from sagekin.background.attention.observations import Observation
    from sagekin.background.life import Life
    from sagekin.background.sensors.protocol import Sensor
    from sagekin.fleet.fleet import Fleet
    from sagekin.lab.curriculum import Raising
    from sagekin.lab.worlds.protocol import Sight, World
    from sagekin.learning.skills.cases import Case
    from sagekin.memory.evidence import Evidence
    from sagekin.memory.facts import Fact
    from sagekin.memory.importers.protocol import Entry, Importer, Skipped, Source
    from sagekin.memory.recall import Hit
    from sagekin.memory.specialists.protocol import Inquiry, Specialist
    from sagekin.models.carriers.protocol import (
        Carrier,
        CarrierInfo,
        Ending,
        Message,
        Request,
        ToolCall,
    )
    from sagekin.models.carriers.scripted import ScriptedCarrier
    from sagekin.record.identity.vault import Scope
    from sagekin.turn.messages import Channel
    from sagekin.turn.rehearsal import Preview
    from sagekin.turn.replies import Answer

__version__ = "0.1.0"
__all__ = [
    "Act",
    "Agent",
    "Answer",
    "BrokerError",
    "Carrier",
    "CarrierInfo",
    "Case",
    "Channel",
    "DeniedError",
    "Ending",
    "Entry",
    "Evidence",
    "Fact",
    "Fleet",
    "Hit",
    "Importer",
    "InputError",
    "Inquiry",
    "Life",
    "Message",
    "ModelError",
    "Observation",
    "Place",
    "Preview",
    "Raising",
    "Request",
    "Result",
    "SagekinError",
    "Scope",
    "ScriptedCarrier",
    "Sensor",
    "Server",
    "Sight",
    "Skipped",
    "Source",
    "Specialist",
    "StorageError",
    "Target",
    "Terms",
    "Tool",
    "ToolCall",
    "ToolError",
    "VerificationError",
    "World",
]

_MODULES = {
    "agent": ["Agent"],
    "memory.facts": ["Fact"],
    "memory.importers.protocol": ["Entry", "Importer", "Skipped", "Source"],
    "memory.recall": ["Hit"],
    "models.carriers.protocol": [
        "Carrier",
        "CarrierInfo",
        "Ending",
        "Message",
        "Request",
        "ToolCall",
    ],
    "models.carriers.scripted": ["ScriptedCarrier"],
    "actions.acts": ["Act"],
    "actions.law.rules": ["Terms"],
    "record.identity.vault": ["Scope"],
    "learning.skills.cases": ["Case"],
    "actions.tools.protocol": ["Place", "Result", "Target", "Tool", "ToolError"],
    "actions.tools.servers": ["Server"],
    "turn.messages": ["Channel"],
    "turn.rehearsal": ["Preview"],
    "turn.replies": ["Answer"],
    "background.attention.observations": ["Observation"],
    "lab.worlds.protocol": ["Sight", "World"],
    "background.life": ["Life"],
    "memory.evidence": ["Evidence"],
    "fleet.fleet": ["Fleet"],
    "lab.curriculum": ["Raising"],
    "background.sensors.protocol": ["Sensor"],
    "memory.specialists.protocol": ["Inquiry", "Specialist"],
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            try:
                return getattr(import_module(f"sagekin.{module}"), name)
            except ImportError as error:
                if platforms.lacks_posix(error):
                    raise ImportError(platforms.NOT_POSIX) from None
                raise
    raise AttributeError(f"module 'sagekin' has no attribute {name!r}")
