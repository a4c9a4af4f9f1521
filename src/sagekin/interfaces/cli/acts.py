"""Commands for acts: asking for one, answering those that wait, and taking one back."""

import io
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sagekin.errors import InputError, SagekinError
from sagekin.interfaces.cli.app import EXIT_CODES, Call, command, complain, say
from sagekin.interfaces.cli.lines import act_line, waiting_lines
from sagekin.interfaces.cli.replies import resumed

if TYPE_CHECKING:
    from sagekin.actions.acts import Act
    from sagekin.actions.warden.relay import Remote
    from sagekin.agent import Agent

UNDONE_WITHIN = 100
ARGS = click.option(
    "--args", default="{}", metavar="JSON", help="Its arguments. `-` reads standard input."
)


def warden() -> "Remote | None":
    """A warden's owner is another user, with no access to the agent's home."""
    if not (socket := os.environ.get("SAGEKIN_WARDEN")):
        return None
    from sagekin.actions.warden.relay import Remote

    return Remote.at(Path(socket))


def governed(call: Call) -> "Agent | Remote":
    return warden() or call.agent()


def parsed(text: str, option: str = "--args") -> dict[str, Any]:
    import msgspec

    try:
        text = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig").read() if text == "-" else text
        return msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'{option} is not a JSON object ({error}). Write it as \'{{"path": "notes.md"}}\'.'
        ) from None


def document(act: "Act") -> dict[str, object]:
    from sagekin.interfaces.documents import ActDocument

    return vars(ActDocument.of(act))


def _tell(call: Call, act: "Act", **more: object) -> None:
    """The result alone goes to stdout, so that it can be piped."""
    lines = [act.result.removesuffix("\n")] if act.status == "done" and act.result else []
    call.show(document(act) | more, *lines)
    if not call.as_json:
        said = act.result if act.status == "failed" else f"{act.reason} {act.advice}"
        detail = "" if act.status == "done" else said
        say(
            f"#{act.seq} {act.status} (rule {act.rule}). {detail}".strip(), dim=not detail, err=True
        )


def _the_one_waiting(call: Call) -> int:
    seqs = [each.act.seq for each in governed(call).gate.pending()]
    if not seqs:
        raise InputError("Nothing is waiting.")
    if len(seqs) > 1:
        raise InputError(f"{len(seqs)} acts are waiting. Give the number from `sagekin pending`.")
    return seqs[0]


def _leave(act: "Act") -> None:
    if code := EXIT_CODES.get(act.status):
        raise SystemExit(code)


@command()
@click.argument("tool")
@ARGS
def act(call: Call, tool: str, args: str) -> None:
    """Run one tool through the gate, with no model.

    It has the agent's authority, not yours. Exit code 3 is denied, and 4 is waiting for you.
    """
    done = call.agent().act(tool, parsed(args))
    _tell(call, done)
    _leave(done)


@command()
def pending(call: Call) -> None:
    """Show the acts that wait for you, with their diffs."""
    waiting = governed(call).gate.pending()
    documents = [document(each.act) | {"preview": each.preview} for each in waiting]

    def lines() -> Iterator[str]:
        for each in waiting:
            yield from (*waiting_lines(each), f"  {each.act.advice}", "")

    call.show({"pending": documents}, *(list(lines())[:-1] or ["Nothing is waiting."]))


@command()
@click.argument("seq", type=int, required=False)
def approve(call: Call, seq: int | None) -> None:
    """Carry out a waiting act, and go on with its task.

    SEQ may be left out while only one waits.
    """
    seq = _the_one_waiting(call) if seq is None else seq
    if remote := warden():
        done = remote.gate.approve(seq)
        _tell(call, done)
        return _leave(done)
    agent, answers = call.agent(create=False), []
    done = agent.approve(seq)
    if not (call.as_json or done.intent.task):
        _tell(call, done)
    try:
        answers = resumed(agent, quiet=call.as_json) if done.intent.task else []
    except SagekinError as error:
        error.add_note(f"#{seq} is {done.status}, and `sagekin resume` goes on from there.")
        complain(error)
    if call.as_json or (done.intent.task and not answers):
        _tell(call, done, answers=answers)
    if any(answer.finish == "waiting" for answer in answers):
        raise SystemExit(EXIT_CODES["pending"])
    return _leave(done)


@command()
@click.argument("seq", type=int, required=False)
def deny(call: Call, seq: int | None) -> None:
    """Refuse a waiting act. Its task ends there.

    SEQ may be left out while only one waits.
    """
    seq = _the_one_waiting(call) if seq is None else seq
    refused = governed(call).gate.deny(seq)
    call.show(document(refused), f"Denied #{seq}.")


@command()
@click.argument("seq", type=int, required=False)
def undo(call: Call, seq: int | None) -> None:
    """Take back what an act did to files.

    Without SEQ, that is the last such act. It refuses if one of the files has changed since.
    """
    gate = governed(call).gate
    if seq is None:
        recent = (each for each in gate.acts(UNDONE_WITHIN) if each.status != "undone")
        if not (seq := max((a.seq for a in recent if a.outcome and a.outcome.changes), default=0)):
            raise InputError("No recent act has a change to take back. `sagekin acts` lists them.")
    undone = (gate if warden() else call.agent()).undo(seq)
    call.show(document(undone), f"Undid #{seq}: {undone.result}")


@command()
@click.option("--empty", is_flag=True, help="Free the space. Those deletions then stand.")
def trash(call: Call, empty: bool) -> None:
    """Show how much space deleted files take while they can be undone."""
    from sagekin.language.sizes import in_units

    held = governed(call).gate.trash(empty)
    of = f"{in_units(held.size)}, deleted by {', '.join(f'#{act}' for act in held.acts)}"
    line = (
        f"{'Freed' if empty else 'The trash holds'} {of}." if held.acts else "The trash is empty."
    )
    call.show(vars(held) | {"emptied": empty}, line)


@command()
@click.argument("seq", type=int, required=False)
@click.option("-n", "count", type=click.IntRange(1, 1 << 53), default=20, help="How many acts.")
@click.option("--r7", is_flag=True, help="Print Web4 R7 documents instead.")
def acts(call: Call, seq: int | None, count: int, r7: bool) -> None:
    """List the newest acts, or show one with its result."""
    gate = (call.agent() if r7 else governed(call)).gate
    found = gate.acts(count) if seq is None else [gate.act(seq)]
    documents = list(map(call.agent().r7 if r7 else document, found))
    if r7:
        lines = [json.dumps(each, ensure_ascii=False) for each in documents]
    elif seq is None:
        lines = [act_line(each) for each in found] or ["No acts yet."]
    else:
        lines = [act_line(found[0]), found[0].result or found[0].reason]
    call.show({"acts": documents} if seq is None else documents[0], *lines)
