"""Commands for work among members: jobs, reviews, lessons, witnesses and the census."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from sagekin.errors import InputError, SagekinError
from sagekin.interfaces.cli.acts import ARGS, parsed
from sagekin.interfaces.cli.app import WITHOUT, Call, app, brief, command, say, text_from
from sagekin.interfaces.cli.society import joined
from sagekin.language.plurals import counted

if TYPE_CHECKING:
    from sagekin.fleet.census import Row
    from sagekin.fleet.jobs import JobState
    from sagekin.fleet.lessons import Offered

_TO = click.option("--to", metavar="MEMBER", help="This member, and no other.")
_TIMEOUT = click.option(
    "--timeout",
    type=click.FloatRange(0, 10**6),
    default=600,
    metavar="SECONDS",
    help="Default: 600.",
)
_GOOD = click.argument("verdict", type=click.Choice(["good", "bad"], False))


@app.group()
def fleet() -> None:
    """Share work and lessons with the society's members."""


def _line(job: "JobState") -> str:
    status = job.outcome or job.status
    worker = f" by {job.worker_name}" if job.worker_name else ""
    result = brief(". ".join(filter(None, [job.verdict, job.result])), 200)
    return f"{job.id}  {job.needs}  {status}{worker}  {result}".rstrip()


def _queued(call: Call, job: str) -> None:
    call.show(
        {"id": job, "status": "queued"}, f"Queued {job}. `sagekin fleet jobs` shows its result."
    )


@command(group=fleet)
@click.argument("tool")
@ARGS
@_TO
def submit(call: Call, tool: str, args: str, to: str | None) -> None:
    """Queue a tool call. Any but python needs a grant from its worker's owner."""
    _queued(call, joined(call).submit(tool, parsed(args), to=to))


@command(group=fleet)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@_TO
@_TIMEOUT
def ask(call: Call, words: tuple[str, ...], to: str | None, timeout: float) -> None:
    """Put a question to another member, and wait for its answer."""
    ours = joined(call)
    asked = ours.ask(text_from(words), to=to)
    say(f"Asked, as job {asked}. A member answers while its `serve` runs.", dim=True, err=True)
    [job] = ours.wait([asked], timeout)
    call.show(vars(job) | {"answer": job.result}, *[job.result or ""] * (job.status == "done"))
    if job.status != "done":
        raise SagekinError(job.result or f"No answer yet. See `sagekin fleet jobs {job.id}` later.")
    say(f"From {job.worker_name}, on {job.model}.", dim=True, err=True)


@command(group=fleet)
@click.argument("world")
@click.option("--steps", type=click.IntRange(0, 10**9), required=True, help="Of experience.")
@click.option("--seed", type=click.IntRange(0, 10**9), default=0, help="Chooses the episodes.")
@WITHOUT
@_TO
def lab(
    call: Call, world: str, steps: int, seed: int, without: tuple[str, ...], to: str | None
) -> None:
    """Queue a lab run."""
    _queued(call, joined(call).lab(world, steps, seed, without, to=to))


@command("eval", group=fleet)
@click.argument("skill")
@_TO
def evaluate(call: Call, skill: str, to: str | None) -> None:
    """Queue a skill's evaluation on another member's model."""
    _queued(call, joined(call).evaluate(skill, to=to))


@command(group=fleet)
@click.argument("named", metavar="[ID]", nargs=-1)
@click.option("-n", "count", type=click.IntRange(1, 10**7), default=10_000, help="The newest only.")
def jobs(call: Call, named: tuple[str, ...], count: int) -> None:
    """List this agent's jobs, or show the whole result of some."""
    found = joined(call).jobs(count, named)
    lines = [f"{_line(job)}\n{job.result or ''}".strip() if named else _line(job) for job in found]
    call.show({"jobs": found}, *(lines or ["No jobs yet. `sagekin fleet submit` queues one."]))


@command(group=fleet)
@click.argument("job", metavar="ID")
@_GOOD
def feedback(call: Call, job: str, verdict: str) -> None:
    """Judge a result. Jobs avoid a member whose trust is low."""
    joined(call).feedback(job, verdict == "good")
    call.show({"id": job}, "Noted.")


@command(group=fleet)
@click.argument("words", metavar="[CLAIM]", nargs=-1)
@click.option("--skill", help="Review this skill's edit, by trying it on its cases.")
@_TIMEOUT
def review(call: Call, words: tuple[str, ...], skill: str | None, timeout: float) -> None:
    """Get signed verdicts from members on different models."""
    if bool(words) == bool(skill):
        raise InputError("Give a claim, or --skill NAME.")
    found = joined(call).review(text_from(words), skill=skill, seconds=timeout)
    lines = [
        f"{seat.worker_name} on {seat.model}: {seat.verdict}. {brief(seat.result or '', 400)}"
        if seat.verdict
        else f"No verdict: {_line(seat)}"
        for seat in found.seats
    ]
    counts = ", ".join(f"{len(seats)} {verdict}" for verdict, seats in found.verdicts.items())
    if counts:
        lines.append(f"{'The seats disagree' if found.disagreement else 'Signed'}: {counts}.")
    call.show(found, *lines)
    if not found.verdicts:
        raise SagekinError("No seat gave a verdict.")


@command(group=fleet)
@click.argument("named", metavar="PROCEDURE|SKILL")
@_TO
def share(call: Call, named: str, to: str | None) -> None:
    """Send a procedure, by its number, or a skill with its cases."""
    sent = joined(call).share(named, to=to)
    call.show({"jobs": sent}, f"Sent to {len(sent)}. `sagekin fleet jobs` shows what each found.")


def _lesson_lines(offer: "Offered") -> Iterator[str]:
    received, lesson = offer.received, offer.received.lesson
    yield f"#{offer.seq}  {offer.status}  {received.what}  (from {received.name})"
    yield f"  There: {brief(lesson.evidence)}\n  Here: {offer.finding}"
    if offer.status in {"untested", "passed"}:
        for step in lesson.procedure.steps if lesson.procedure else ():
            yield f"  | {step.tool} {json.dumps(step.args, ensure_ascii=False)}"
        yield from (f"  | {line}" for line in lesson.skill.splitlines())
        yield f"  Run `sagekin fleet adopt {offer.seq}` or `sagekin fleet reject {offer.seq}`."


@command(group=fleet)
def lessons(call: Call) -> None:
    """List what others have shared, and how it did here."""
    from sagekin.fleet.lessons import offers

    found = offers(call.agent().record)
    lines = [line for offer in found for line in _lesson_lines(offer)]
    call.show({"lessons": found}, *(lines or ["Nothing has been shared with this agent."]))


def _decide(call: Call, seq: int, *, adopt: bool) -> None:
    from sagekin.fleet.lessons import decide

    decide(call.agent(), seq, adopt=adopt)
    call.show({"seq": seq, "adopted": adopt}, "Adopted." if adopt else "Rejected.")


@command(group=fleet)
@click.argument("seq", type=int)
def adopt(call: Call, seq: int) -> None:
    """Take a lesson that waits for you."""
    _decide(call, seq, adopt=True)


@command(group=fleet)
@click.argument("seq", type=int)
def reject(call: Call, seq: int) -> None:
    """Refuse a lesson that waits for you."""
    _decide(call, seq, adopt=False)


@command(group=fleet)
def witness(call: Call) -> None:
    """Have other members cosign this agent's log now."""
    found = joined(call).witness()
    ok = bool(found) and not any(each.fault for each in found)
    call.show({"ok": ok, "witnesses": found}, *(each.fault or each.note for each in found))
    if not ok:
        raise SagekinError("A witness did not cosign." if found else "No other member is serving.")


def _member_lines(row: "Row") -> Iterator[str]:
    name = f"{row.name}{' (this agent)' * row.you}  {row.role}  trust {row.trust:.2f}"
    if not row.last_contact:
        yield f"{name}  has never served"
        return
    state = row.mode if row.online else "offline"
    where = brief(f"{state} on {row.machine}, with {row.model}")
    yield f"{name}  {where}; last heard {row.last_contact}"
    if row.can:
        yield f"  Takes: {brief(', '.join(row.can))}"
    if dropped := [f"{count} {why}" for why, count in row.dropped.items()]:
        yield f"  Dropped: {brief(', '.join(dropped))}"
    if row.accused_by:
        yield f"  Its history was seen to change, by {', '.join(row.accused_by)}."


@command(group=fleet)
def census(call: Call) -> None:
    """List the machines and members, with their models and last contact."""
    found = joined(call).census()
    online = sum(row.online for row in found.members)
    machines = counted(len(found.machines), "machine")
    title = f"{found.society}: {online} of {len(found.members)} online, {machines} heard from."
    call.show(found, title, *(line for row in found.members for line in _member_lines(row)))
