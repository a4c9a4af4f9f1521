"""How the agent stands at this moment."""

import os
from contextlib import suppress
from dataclasses import dataclass

from sagekin.actions.acts import Acts
from sagekin.actions.gateway import Gateway
from sagekin.background import errands, inbox, modes
from sagekin.errors import DeniedError, WardenError
from sagekin.memory import notes
from sagekin.memory.recall import Recall
from sagekin.models.energy import energy
from sagekin.record.home import Home


@dataclass(frozen=True)
class Status:
    name: str
    home: str
    model: str
    events: int
    records: int
    backlog: int
    """Records that are not embedded yet, which only keywords can find."""
    workspace: str
    waiting: int
    unknown: int
    """Acts that began and have no outcome."""
    assurance: str
    warden: str | None
    serving: bool
    mode: str
    reason: str | None
    """For a mode other than `wake`."""
    energy: float
    errands: int
    inbox: int


def status(home: Home, index: Recall, gateway: Gateway, model: str) -> Status:
    record, acts = home.record, Acts(home.record)
    with record.reading():
        events, records, backlog = record.size, notes.count(record), index.backlog()
    assurance, warden = _assurance(gateway)  # It learns what the owner has told the warden.
    shift = modes.current(home)
    return Status(
        name=home.profile().name,
        home=str(home.path),
        model=model,
        events=events,
        records=records,
        backlog=backlog,
        workspace=str(home.workspace()),
        waiting=sum(act.status == "pending" for act in acts.in_state("pending")),
        unknown=len(acts.in_state("unknown")),
        assurance=assurance,
        warden=warden,
        serving=modes.is_serving(home),
        mode=shift.mode,
        reason=shift.reason or None,
        energy=round(energy(record), 1),
        errands=errands.waiting_on(record),
        inbox=inbox.unread_count(record),
    )


def _assurance(gateway: Gateway) -> tuple[str, str | None]:
    socket = gateway.warden().socket
    try:
        if not (relay := gateway.relay()):
            return "A2", socket
        relay.keys()
        relay.catch_up()
        with suppress(DeniedError):  # An older warden does not say.
            if os.access(workspace := relay.workspace(), os.W_OK):
                return "A2", f"{socket} (but the agent's user can write in {workspace} without it)"
    except WardenError:
        return "none", f"{socket} (not answering, so nothing acts)"
    return "A3", socket
