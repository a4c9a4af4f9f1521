"""Commands for reading the record and proving it sound."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sagekin.errors import InputError, StorageError, VerificationError
from sagekin.interfaces.cli.app import Call, command
from sagekin.interfaces.cli.lines import event_line
from sagekin.language.plurals import counted

if TYPE_CHECKING:
    from sagekin.record import Event

MAX_NOTE_BYTES = 1 << 20
_CHECKPOINT = click.option(
    "--checkpoint",
    "saved",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A note saved from `sagekin checkpoint`.",
)
_SEQ = click.IntRange(1, 1 << 53)


def _note(file: Path) -> str:
    with file.open(encoding="utf-8-sig", errors="replace") as note:
        return note.read(MAX_NOTE_BYTES)


def _document(event: "Event") -> dict[str, object]:
    body = event.body and json.loads(event.body)
    return vars(event) | {"digest": event.digest.hex(), "body": body}


@command()
@click.option("-n", "count", type=_SEQ, default=20, show_default=True, help="How many events.")
@click.option("--kind", "kinds", multiple=True, help="Only this kind, such as note or reply.")
@click.option("--before", type=_SEQ, metavar="SEQ", help="Only events before this one.")
def log(call: Call, count: int, kinds: tuple[str, ...], before: int | None) -> None:
    """List the newest events."""
    events = call.agent().log(count, kinds=kinds, before=before)
    call.show({"events": [_document(event) for event in events]}, *map(event_line, events))


@command()
@click.argument("seq", type=int)
def show(call: Call, seq: int) -> None:
    """Print one event in full."""
    document = _document(call.agent(create=False).record.event(seq))
    call.show(document, json.dumps(document, indent=2, ensure_ascii=False))


@command()
@_CHECKPOINT
def verify(call: Call, saved: Path | None) -> None:
    """Check every hash and signature in the record."""
    size = 0
    try:
        agent = call.agent(create=False)
        size = agent.record.size
        size = agent.verify(_note(saved) if saved else None)
    except (VerificationError, StorageError, InputError) as error:
        first_bad = error.seq if isinstance(error, VerificationError) else None
        call.show({"ok": False, "events": size, "first_bad": first_bad, "error": str(error)})
        raise
    grown = ", and it extends the checkpoint" if saved else ""
    call.show(
        {"ok": True, "events": size}, f"The record verifies{grown}: {counted(size, 'event')}."
    )


@command()
def checkpoint(call: Call) -> None:
    """Print a signed note of the record, to keep elsewhere."""
    from sagekin.record.checkpoint import Checkpoint

    note = call.agent().checkpoint()
    head = Checkpoint.parse(note)
    call.show({"note": note, "size": head.size, "root": head.root.hex()}, note.removesuffix("\n"))


@command()
@click.argument("seq", type=int, required=False)
@_CHECKPOINT
def prove(call: Call, seq: int | None, saved: Path | None) -> None:
    """Prove that the record holds an event, or only grew.

    Give SEQ for an RFC 6962 inclusion proof, or --checkpoint for a consistency proof.
    """
    agent = call.agent(create=False)
    if saved and seq is None:
        proof = agent.prove_consistency(_note(saved))
    elif seq is not None and not saved:
        proof = agent.prove_inclusion(seq)
    else:
        raise InputError("Give either SEQ or --checkpoint FILE.")
    path = (f"path {digest}" for digest in proof.path)
    call.show(proof, f"from {proof.start} (#{proof.seq})", *path, "", proof.checkpoint.rstrip())


@command()
def rebuild(call: Call) -> None:
    """Derive every index and fact from the log again."""
    events = call.agent(create=False).rebuild()
    call.show({"events": events}, f"Rebuilt the views from {counted(events, 'event')}.")
