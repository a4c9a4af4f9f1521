"""What the gate means for `forget`: events that it must spare, and effects that it cannot reach."""

from collections.abc import Sequence

from sagekin.actions.acts import Intent, Outcome
from sagekin.actions.law.rules import Repeal, SocietyLaw, unrepealed
from sagekin.actions.seals import OwnerKey
from sagekin.actions.warden.choice import WardenChoice
from sagekin.record import Event, Record
from sagekin.record.layout import TRASH


def spared(record: Record) -> dict[int, str]:
    """Events whose loss would quietly change what the agent may do, each with what it is."""
    kinds = (OwnerKey.KIND, Repeal.KIND, WardenChoice.KIND)
    fixed = (event.seq for kind in kinds for page in record.pages(kind) for event in page)
    newest = (e.seq for kind in (SocietyLaw.KIND, "membership") for e in record.last(1, kind))
    return dict.fromkeys([*fixed, *newest], "part of who governs the agent") | {
        seq: f"a rule of the law, until `sagekin law remove {seq}`" for seq in unrepealed(record)
    }


def beyond_the_gate(record: Record, events: Sequence[Event], match: str | None) -> tuple[str, ...]:
    is_unsearched = match is not None and any(record.path.with_name(TRASH).glob("*"))
    trash = ("deleted files in the trash, until `sagekin trash --empty`",) * is_unsearched
    if any(event.kind.startswith("fleet-") or event.kind == "lesson" for event in events):
        trash += (
            "the fleet's broker, which may still deliver it, and the members that it reached",
        )
    if not any(event.kind == Intent.KIND or event.kind == Outcome.KIND for event in events):
        return trash
    warden = ("the warden's own record",) if record.last(1, WardenChoice.KIND) else ()
    return ("the files and services that those acts read or wrote", *warden, *trash)
