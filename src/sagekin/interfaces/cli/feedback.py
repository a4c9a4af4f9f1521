"""Commands by which the owner teaches the agent, and sees whom it trusts."""

import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sagekin.interfaces.cli.app import Call, brief, command, printable, say
from sagekin.interfaces.cli.replies import streaming

if TYPE_CHECKING:
    from sagekin.lab.curriculum import Lesson, Raising
    from sagekin.models.carriers.protocol import Carrier


@command()
@click.argument("seq", type=int)
@click.argument("verdict", type=click.Choice(["good", "bad"], case_sensitive=False))
@click.option("--note", default="", metavar="TEXT", help='Why, as: should say "Ito".')
def feedback(call: Call, seq: int, verdict: str, note: str) -> None:
    """Judge a reply, an act or a notification.

    It moves trust in whatever was behind it or, for something noticed, what is found salient.
    """
    given = call.agent(create=False).feedback(seq, verdict == "good", note)
    call.show({"seq": given}, f"Noted as #{given}.")


@command()
def trust(call: Call) -> None:
    """Show what each tool, sensor, model and person has earned."""
    agent = call.agent()
    found, suggestions = agent.trust(), agent.suggestions()
    lines = [f"{'role':10}  {'T3':4}  {'V3':4}  {'good':>5} {'bad':>5}  lately  entity"] * bool(
        found
    )
    lines += [
        f"{each.role:10}  {each.t3:.2f}  {each.v3:.2f}  {each.successes:5} {each.failures:5}"
        f"  {each.confidence:6.0%}  {brief(each.entity, 60)}"
        for each in found
    ]
    lines.append("Whatever is not listed is unmeasured.")
    for each in suggestions:
        lines += ["", f"You approved this {each.approvals} times. To stop being asked:"]
        lines.append(f"  {each.command}")
    call.show({"trust": found, "suggestions": suggestions}, *lines)


@command("raise")
@click.option("--tutor", metavar="SPEC", help="A model to tutor it, as for `model use`.")
@click.option("--name", help="The tutor's name, on a server that has several.")
@click.option("--status", "only_status", is_flag=True, help="Only show how far it has come.")
def raise_(call: Call, tutor: str | None, name: str | None, only_status: bool) -> None:
    """Take it through the next of five tutored conversations.

    They are grounding, sensing, relating, questioning and creating. You are offered each question,
    to send or to change. Piped lines are sent as they are, and an empty one sends the question.
    """
    import tempfile

    from sagekin.lab.curriculum import OWNER, Raising
    from sagekin.models.carriers.choice import ModelChoice

    raising, carrier, lessons = Raising(call.agent()), None, list["Lesson"]()
    phase = None if only_status else raising.progress().phase
    if tutor and phase:
        scratch = Path(call.resources.enter_context(tempfile.TemporaryDirectory()))
        opened = ModelChoice(tutor, name).checked().open(scratch)
        carrier = call.resources.enter_context(closing(opened))
    with suppress(EOFError, KeyboardInterrupt):
        while phase and raising.progress().phase == phase:
            said = _said(raising, carrier, phase)
            with streaming(quiet=call.as_json) as stream:
                lessons.append(
                    raising.teach(said, carrier.describe().model if carrier else OWNER, stream)
                )
    progress = raising.progress()
    lines = [f"It keeps that, as #{each.kept}." for each in lessons if each.kept]
    lines.append(f"Done: {', '.join(progress.done) or 'none'}.")
    lines += [f"`sagekin raise` goes on with {progress.phase}."] if progress.phase else []
    call.show(vars(progress) | {"lessons": lessons}, *lines)


def _said(raising: "Raising", tutor: "Carrier | None", phase: str) -> str:
    question = raising.question(tutor)
    if not tutor and sys.stdin.isatty():
        from prompt_toolkit import prompt

        return prompt(f"\n{phase}> ", default=printable(question)).strip() or question
    said = question if tutor else input().strip() or question
    say(f"\n{phase}> {said}", err=True)
    return said
