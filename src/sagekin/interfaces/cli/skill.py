"""Commands for Savante's loop, and for the edits that come of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sagekin.errors import InputError
from sagekin.interfaces.cli.app import Call, app, brief, command, complain, say, text_from
from sagekin.language.plurals import counted

if TYPE_CHECKING:
    from sagekin.learning.skills.lines import Line

_SKILL = click.argument("name", metavar="SKILL")
_EXPECT = click.option(
    "--expect", multiple=True, metavar="WORDS", help="A right answer has these, or this /pattern/."
)
_REJECT = click.option(
    "--reject", multiple=True, metavar="WORDS", help="A right answer lacks these."
)
_NEXT = {
    "observe": "An answer awaits `sagekin skill observe {} TEXT`.",
    "improve": "A failure awaits `sagekin skill improve {}`.",
    "approve": "An edit awaits `sagekin skill approve {0}` or `sagekin skill reject {0}`.",
    "ask": "An attempt was cut off. The next `sagekin skill ask {}` records it as refused.",
}


@app.group()
def skill() -> None:
    """Teach skills, and prove that they improve.

    SKILL is a name from `skill list`, or a folder.
    """


def _appended(call: Call, name: str, line: "Line") -> None:
    from sagekin.learning.skills import history

    past = history.of(call.agent().skills.folder(name))
    why = [why for each in past.refused if each["id"] == line["id"] for why in each["why"]]
    note = (
        "It is no interaction, so it does not count."
        if "question" not in line
        else "; ".join(why) and f"It is refused: {'; '.join(why)}"
    )
    document = {"id": line["id"], "version": past.version, "verified": not why, "line": line}
    call.show(document, f"Appended {line['id']}. {note}".strip(), past.summary)


@contextmanager
def _trials() -> Iterator[Callable[[], object]]:
    from tqdm import tqdm

    with tqdm(desc="Trying cases", unit=" answers", leave=False, disable=None) as bar:
        yield bar.update


@command(group=skill)
@click.argument("name")
@click.option("--description", help="What it is for. Requests that are like this load it.")
@click.option("--text", default="", help="Its instructions.")
def new(call: Call, name: str, description: str | None, text: str) -> None:
    """Make a skill. NAME may be a path."""
    about = description or f"Help with {Path(name).name.replace('-', ' ')}."
    made = call.agent().skills.new(name, about, text)
    call.show({"name": made.name, "folder": made.folder}, f"Made {made.folder / 'SKILL.md'}.")


@command(group=skill)
@click.argument("folder")
def add(call: Call, folder: str) -> None:
    """Use a skill's folder, as it is."""
    added = call.agent().skills.add(folder)
    call.show({"name": added.name, "folder": added.folder}, f"Added {added.name}.")


@command(group=skill)
@click.argument("name")
def remove(call: Call, name: str) -> None:
    """Stop using a skill. Its folder stays."""
    call.agent().skills.remove(name)
    call.show({"removed": name}, f"Removed {name}.")


@command("list", group=skill)
def list_skills(call: Call) -> None:
    """List the agent's skills."""
    from sagekin.learning.skills import history

    def version(folder: Path) -> str:
        try:
            return history.of(folder).version
        except InputError as error:
            complain(error)
            return "?"

    found = [(each, version(each.folder)) for each in call.agent().skills.readable().values()]
    rows = [
        {"name": s.name, "version": v, "description": s.description, "folder": s.folder}
        for s, v in found
    ]
    lines = [f"{s.name}  v{v}  {brief(s.description, 80)}" for s, v in found]
    call.show({"skills": rows}, *(lines or ["No skills yet. `sagekin skill new NAME` makes one."]))


@command(group=skill)
@_SKILL
def status(call: Call, name: str) -> None:
    """Show a skill's version, and what it waits for."""
    from sagekin.learning.skills import cases, history

    skills = call.agent().skills
    found, waiting = skills.find(name), skills.awaiting(name)
    past, known = history.of(found.folder), cases.read(found.folder / cases.CASES)
    held = sum(case.held_out for case in known)
    lines = [
        f"{found.name}, in {found.folder}",
        past.summary,
        f"{counted(len(known), 'case')}, {held} held out",
    ]
    if waiting:
        lines.append(f"Asked: {brief(waiting.attempt.question)}")
        lines += [f"Answer: {brief(waiting.delivery.answer)}"] if waiting.delivery else []
        lines += (
            [waiting.offer.edit.change, waiting.offer.measured.evidence] if waiting.offer else []
        )
        lines.append(_NEXT[waiting.awaits].format(name))
    counts = {"verified": len(past.verified), "refused": len(past.refused), "cases": len(known)}
    awaits = {"awaits": waiting and waiting.awaits, "interaction": waiting}
    call.show({"name": found.name, "version": past.version} | counts | awaits, *lines)


@command(group=skill)
@_SKILL
@click.argument("words", metavar="QUESTION", nargs=-1, required=True)
@click.option("--limit", type=int, help="Tokens. Default: from the headroom of earlier answers.")
@click.option("--reason", help="Why that limit is not below the last.")
def ask(
    call: Call, name: str, words: tuple[str, ...], limit: int | None, reason: str | None
) -> None:
    """Put the skill and one question to the model, once."""
    delivery = call.agent().skills.ask(name, text_from(words), limit=limit, reason=reason)
    call.show({"answer": delivery.answer} | vars(delivery.ending), delivery.answer.strip())
    if delivery.ending.finish != "stop":
        say(f"It ended early ({delivery.ending.finish}), so it is kept as refused.", err=True)
        raise SystemExit(1)
    say(_NEXT["observe"].format(name), dim=True, err=True)


@command(group=skill)
@_SKILL
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@_EXPECT
@_REJECT
@click.option(
    "--failed", is_flag=True, help='It was wrong, and TEXT says how: should say "A", not "B".'
)
@click.option("--change", help="One change that you made to SKILL.md yourself.")
@click.option("--evidence", help="The evidence for that change.")
def observe(
    call: Call,
    name: str,
    words: tuple[str, ...],
    expect: tuple[str, ...],
    reject: tuple[str, ...],
    failed: bool,
    change: str | None,
    evidence: str | None,
) -> None:
    """Say what the answer was like, which completes its line.

    With checks it becomes a test case. If it fails them, the line waits for `skill improve`.
    """
    if (change is None) != (evidence is None):
        raise InputError("--change and --evidence go together.")
    improvement = None if change is None else (change, evidence or "")
    line = call.agent().skills.observe(
        name, text_from(words), failed=failed, expect=expect, reject=reject, improvement=improvement
    )
    if line:
        _appended(call, name, line)
    else:
        call.show(
            {"id": None, "awaits": "improve"}, "Kept as a case.", _NEXT["improve"].format(name)
        )


@command(group=skill)
@_SKILL
@click.argument("line_id", metavar="ID")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def correct(call: Call, name: str, line_id: str, words: tuple[str, ...]) -> None:
    """Correct an earlier line, with a later one."""
    _appended(call, name, call.agent().skills.correct(name, line_id, text_from(words)))


@command(group=skill)
@_SKILL
@click.argument("words", metavar="QUESTION", nargs=-1, required=True)
@_EXPECT
@_REJECT
@click.option("--held-out", is_flag=True, help="Judge edits by it, but never learn from it.")
def case(
    call: Call,
    name: str,
    words: tuple[str, ...],
    expect: tuple[str, ...],
    reject: tuple[str, ...],
    held_out: bool,
) -> None:
    """Add a test case."""
    from sagekin.learning.skills.cases import Case

    added = Case(text_from(words), expect, reject, held_out)
    call.agent().skills.add_case(name, added)
    call.show(added, "Added the case.")


@command(group=skill)
@_SKILL
@_EXPECT
@_REJECT
def improve(call: Call, name: str, expect: tuple[str, ...], reject: tuple[str, ...]) -> None:
    """Have the model propose one edit, and put it on trial.

    Exit code 4 means that one passed and awaits you. Exit code 1 means that none did.
    """
    with _trials() as tick:
        found = call.agent().skills.improve(name, expect=expect, reject=reject, on_trial=tick)
    lines = [f"Case: {brief(found.case.question)}"]
    lines += [f"Rejected, because {each.why}: {each.edit.change}" for each in found.rejected]
    if found.offer:
        lines += [found.diff, found.offer.measured.evidence, _NEXT["approve"].format(name)]
    else:
        cause = "No edit passed." if found.rejected else "The model proposed no new edit."
        lines.append(f"{cause} Observe it in other words, or edit SKILL.md yourself.")
    call.show(found, *lines)
    raise SystemExit(4 if found.offer else 1)


@command(group=skill)
@_SKILL
def approve(call: Call, name: str) -> None:
    """Apply the edit on offer."""
    _appended(call, name, call.agent().skills.approve(name))


@command("reject", group=skill)
@_SKILL
def refuse(call: Call, name: str) -> None:
    """Refuse the edit on offer, for good."""
    _appended(call, name, call.agent().skills.reject(name))


@command(group=skill)
@_SKILL
@click.argument("to", metavar="[VERSION | ID]", required=False)
@click.option("--reason", default="", help="Why, for the record.")
def rollback(call: Call, name: str, to: str | None, reason: str) -> None:
    """Bring back an earlier text, as a new line."""
    _appended(call, name, call.agent().skills.rollback(name, to, reason))


@command("eval", group=skill)
@_SKILL
@click.option(
    "--against", metavar="VERSION", help="The earlier text. Default: the one before this."
)
@click.option(
    "--cases",
    "file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Other cases, as JSON Lines.",
)
def evaluate(call: Call, name: str, against: str | None, file: Path | None) -> None:
    """Compare no skill, the previous text and this one."""
    with _trials() as tick:
        result = call.agent().skills.evaluate(name, against=against, file=file, on_trial=tick)
    kind = "held-out case" if result.held_out else "case"
    lines = [f"v{result.version} on {result.model}, over {counted(result.cases, kind)}:"]
    lines += [f"  {side:8}  {count} right" for side, count in result.passed.items()]
    for side, gain in result.gains.items():
        interval = f"95% interval {gain.low:+.0f} to {gain.high:+.0f}"
        lines.append(f"Against {side}: {gain.points:+.0f} points ({interval}), {gain.verdict}.")
    if not result.held_out:
        lines.append("None is held out, and edits were made to pass these, so this flatters them.")
    call.show(result, *lines)
