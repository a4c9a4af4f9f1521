"""Commands for what experience has taught: procedures, policies, hypotheses and the notebook."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from sagekin.errors import InputError
from sagekin.interfaces.cli.acts import document, parsed
from sagekin.interfaces.cli.app import EXIT_CODES, Call, app, brief, command, say, text_from

if TYPE_CHECKING:
    from sagekin.learning.hypotheses import Weighed
    from sagekin.learning.procedures.repertoire import LearnedProcedure


@app.group()
def learned() -> None:
    """See what it has learned from you, or take any of it back."""


@command("list", group=learned)
@click.option("--days", type=float, default=7, help="How far back to look. Default: 7.")
def list_learned(call: Call, days: float) -> None:
    """List it in plain words, the newest first."""
    found = call.agent().learned(days)
    lines = [f"#{each.seq}  {each.time[:10]}  {brief(each.text, 600)}" for each in found]
    empty = "Nothing new. It learns when you correct it, praise it, or ask for a chore again."
    call.show({"learned": found}, *(lines or [empty]))


@command("remove", group=learned)
@click.argument("seq", type=int)
def remove_learned(call: Call, seq: int) -> None:
    """Stop it going by one thing that it learned."""
    call.agent(create=False).unlearn(seq)
    call.show({"removed": seq}, f"Removed #{seq}.")


@app.group()
def procedure() -> None:
    """List, teach or remove chores that need no model."""


def _procedure(known: "LearnedProcedure") -> dict[str, object]:
    return {k: v for k, v in vars(known).items() if k != "procedure"} | vars(known.procedure)


def _procedure_lines(known: "LearnedProcedure") -> Iterator[str]:
    past = f"{'taught' if known.taught else 'induced'}; {known.successes} of {known.runs} runs good"
    yield f"#{known.seq}  {known.procedure.wording}  ({past})"
    for nth, step in enumerate(known.procedure.steps, 1):
        yield f"  {nth}. {step.tool} {json.dumps(step.args, ensure_ascii=False)}"
    if known.retired:
        yield f"  Retired: {known.retired}"


def _show(call: Call, seq: int) -> None:
    for known in call.agent().procedures():
        if known.seq == seq:
            return call.show(_procedure(known), *_procedure_lines(known))
    raise InputError(f"There is no procedure #{seq}. `sagekin procedure list` shows them.")


@command("list", group=procedure)
def list_procedures(call: Call) -> None:
    """List them, with their steps."""
    found = call.agent().procedures()
    lines = [line for known in found for line in _procedure_lines(known)]
    empty = "None yet. One is induced when a chore has gone well three times."
    call.show({"procedures": list(map(_procedure, found))}, *(lines or [empty]))


@command("show", group=procedure)
@click.argument("seq", type=int)
def show_procedure(call: Call, seq: int) -> None:
    """Show one."""
    _show(call, seq)


@command(group=procedure)
@click.argument("wording", required=False)
@click.option("--step", "steps", multiple=True, metavar="'TOOL JSON'", help="Once for each step.")
def teach(call: Call, wording: str | None, steps: tuple[str, ...]) -> None:
    """Teach one or, with no arguments, make one of the last task.

    \b
    sagekin procedure teach "archive {file}" \\
      --step 'move_file {"source": "{file}", "target": "archive/"}'

    A step can also use {file.name}, {file.stem}, {today}, and step 1's {result1}.
    """
    agent = call.agent()
    if wording is None and not steps:
        return _show(call, agent.teach_last())
    halves = (step.strip().partition(" ") for step in steps)
    return _show(
        call, agent.teach(wording or "", [(t, parsed(a or "{}", "--step")) for t, _, a in halves])
    )


@command("remove", group=procedure)
@click.argument("seq", type=int)
def remove_procedure(call: Call, seq: int) -> None:
    """Remove one. Its steps are not induced again."""
    call.agent(create=False).remove_procedure(seq)
    call.show({"removed": seq}, f"Removed #{seq}.")


@command()
def policies(call: Call) -> None:
    """Show what it predicts of each route, and how well."""
    known = call.agent().policies()
    counts, fit = known.counts(), known.calibration()
    lines = [f"{'route':10} {'good':>5} {'of':>5}  chance  seconds  context"]
    lines += [
        f"{c.route:10} {c.successes:5} {c.tries:5}  {c.chance:6.0%}  {c.seconds:7.2f}"
        f"  {brief(c.context, 60)}"
        for c in counts
    ]
    lines += [
        "",
        f"Brier score {fit.brier} on {fit.count} predictions; the base rate gets {fit.base_brier}.",
    ]
    lines += [
        f"  said {b.predicted:.0%}, and {b.observed:.0%} of {b.count} went well" for b in fit.bands
    ]
    call.show(
        {"policies": counts, "calibration": fit}, *(lines if counts else ["No outcomes yet."])
    )


@app.group()
def hypothesis() -> None:
    """List, add or test hypotheses."""


def hypothesis_lines(weighed: "Weighed") -> Iterator[str]:
    idea = weighed.hypothesis
    held, failed = idea.held + len(weighed.bearing_out), idea.failed + len(weighed.against)
    yield f"#{weighed.seq}  {weighed.status} ({held} for, {failed} against)  {idea.claim}"
    if "command" in idea.args:
        yield f"  {idea.question} `{idea.args['command']}` would print: {idea.prediction}"


@command("list", group=hypothesis)
def list_hypotheses(call: Call) -> None:
    """List them, with their evidence."""
    found = call.agent().hypotheses()
    lines = [line for each in found for line in hypothesis_lines(each)]
    call.show({"hypotheses": found}, *(lines or ['None. Try: sagekin ask "Why does `make` fail?"']))


@command("add", group=hypothesis)
@click.argument("claim")
@click.option("--run", "check", required=True, metavar="COMMAND", help="The experiment.")
@click.option(
    "--prints", required=True, metavar="TEXT", help="What it prints if the claim is true."
)
def suppose(call: Call, claim: str, check: str, prints: str) -> None:
    """Add one of your own."""
    seq = call.agent().suppose(claim, check, prints)
    call.show({"seq": seq}, f"Added #{seq}. `sagekin hypothesis test {seq}` runs its experiment.")


@command("test", group=hypothesis)
@click.argument("seq", type=int)
def experiment(call: Call, seq: int) -> None:
    """Run its experiment, through the gate."""
    agent = call.agent(create=False)
    act = agent.experiment(seq)
    found = [each for each in agent.hypotheses() if each.seq == seq]
    lines = [line for each in found for line in hypothesis_lines(each)]
    call.show({"act": document(act), "hypotheses": found}, *lines)
    if act.result is None:
        say(f"#{act.seq} {act.status}. {act.reason} {act.advice}", err=True)
        raise SystemExit(EXIT_CODES[act.status])


@command()
@click.argument("name", required=False)
@click.option("--write", "text", metavar="TEXT", help="Replace the page. `-` reads standard input.")
def notebook(call: Call, name: str | None, text: str | None) -> None:
    """List the agent's named pages, or print or write one."""
    agent = call.agent()
    if text is not None:
        seq = agent.write_page(name or "", text_from((text,)))
        call.show({"seq": seq}, f"Written as #{seq}.")
    elif name:
        page = agent.page(name)
        call.show(page, page.text)
    else:
        pages = agent.pages().items()
        lines = [f"#{seq}  {each}" for each, seq in pages] or ["The notebook is empty."]
        call.show({"pages": [{"seq": seq, "name": each} for each, seq in pages]}, *lines)
