"""Commands for choosing the models."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from sagekin.errors import ModelError
from sagekin.interfaces.cli.app import Call, app, brief, command, say, text_from
from sagekin.language.plurals import counted

if TYPE_CHECKING:
    from sagekin.models.carriers.choice import ModelChoice
    from sagekin.reports.model_trial import ModelTrial


@app.group()
def model() -> None:
    """Show or change the model."""


@command(group=model)
def show(call: Call) -> None:
    """Show which model answers. It loads and contacts nothing."""
    from sagekin.models import weights

    agent = call.agent()
    choice = agent.model
    file = weights.on_disk(choice.spec) if choice.scheme == "embedded" else None
    details = vars(choice) | {"file": file, "embedder": agent.index.embedder.spec}
    details["stronger"] = agent.stronger.spec if agent.stronger else None
    lines = [f"{key}: {value}" for key, value in details.items() if value]
    if choice.scheme == "embedded" and not file:
        lines.append("The file is not here yet.")
    call.show(details, *lines)


_NAME = click.option("--name", help="The model to ask for, on a server that has several.")
_CONTEXT = click.option(
    "--context", type=int, metavar="N", help="In tokens. Default: a server's own, or 4096."
)
_NATIVE_TOOLS = click.option(
    "--native-tools/--no-native-tools",
    default=None,
    help="Use a server's own tool calls, or a grammar. Default: what the server says it can do.",
)


@command(group=model)
@click.argument("spec")
@_NAME
@_CONTEXT
@_NATIVE_TOOLS
@click.option("--key", is_flag=True, help="Ask for the server's key, or read it from a pipe.")
@click.option("--check/--no-check", default=True, help="Try a server with a few short requests.")
def use(call: Call, spec: str, key: bool, check: bool, **options: Any) -> None:
    """Choose the model. The agent and its memory stay the same.

    SPEC is smollm3, smollm2-360m, a .gguf file, hf:OWNER/REPO/FILE, ollama:NAME, or the URL of an
    OpenAI-compatible server, whose key goes in the vault with --key, or in SAGEKIN_API_KEY.
    """
    agent, abilities = call.agent(), None
    choice = agent.use_model(spec, key=_typed_key() if key else None, **options)
    _warn(choice)
    try:
        if check and (choice.server or choice.scheme == "ollama"):
            abilities = agent.probe_model()
        elif check and choice.scheme != "embedded":
            agent.carrier.describe()
    except ModelError as error:
        say(f"It cannot answer yet. {error}", err=True)
    lines = [f"Now using {choice.spec}.", *[str(abilities)] * bool(abilities)]
    call.show(vars(choice) | {"abilities": abilities}, *lines)


def _typed_key() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Key", hide_input=True, err=True))
    return text_from(("-",))


def _warn(choice: "ModelChoice | None") -> None:
    if choice and choice.warning:
        say(choice.warning, err=True)


@command(group=model)
@click.argument("spec")
@_NAME
@_CONTEXT
@_NATIVE_TOOLS
def stronger(call: Call, spec: str, **options: Any) -> None:
    """Name a second model, for what the first keeps getting wrong. `off` ends that.

    It is sent those requests, with the records and results that they need.
    """
    agent = call.agent()
    agent.use_stronger(None if spec.lower() == "off" else spec, **options)
    _warn(agent.stronger)
    told = f"{spec} takes over where the first model fails." if agent.stronger else "There is none."
    call.show({"stronger": agent.stronger}, told)


@command(group=model)
@click.argument("seconds", type=int, required=False)
def wait(call: Call, seconds: int | None) -> None:
    """Show or set the longest that you will wait while the model reads.

    A whole note may take all of it, a period or a subject a tenth, and a look-up a hundredth.
    """
    agent = call.agent()
    if seconds is not None:
        agent.set_wait(seconds)
    call.show({"seconds": agent.wait}, f"The model reads for at most {agent.wait:,} seconds.")


@command(group=model)
def stop(call: Call) -> None:
    """Unload the embedded engine now, to free its memory."""
    from sagekin.agent import Agent

    stopped = Agent.stop_engines()
    call.show({"stopped": stopped}, f"Stopped {counted(stopped, 'engine')}.")


@command(group=model)
@click.argument("program", required=False)
def engine(call: Call, program: str | None) -> None:
    """Show or choose the build of llama.cpp that runs model files.

    PROGRAM is your own llama-server, or `built-in`. One that was built for your GPU is faster.
    The choice holds for all your agents on this machine, and undoes `model tune`.
    """
    from sagekin.agent import Agent

    build = Agent.use_engine(program) if program else Agent.engine()
    gpus = build.gpus()
    told = f"The engine is {build.name}, on {' and '.join(gpus) or 'the CPU'}."
    call.show({"engine": build.name, "gpus": gpus}, told)


@command(group=model)
def tune(call: Call) -> None:
    """Find the fastest way to run the model on this machine, and leave it in use.

    It times a few setups of the engine, and keeps one only if it answers a quick check as well.
    `model engine built-in` goes back.
    """
    tuned = call.agent().tune(lambda line: say(line, dim=True, err=True))
    stock, before, after = tuned.stock, tuned.before, tuned.after
    lines = [f"As shipped: {stock.problem or stock.speeds}."] if before != stock else []
    lines += [f"Before: {before.problem or before.speeds}.", f"Now: {after.speeds}."]
    told = "It was already the fastest:" if after == before else "The engine is now"
    call.show(tuned, *lines, f"{told} {after.setup}.")


@command("list", group=model)
def list_(call: Call) -> None:
    """List some models to choose from, and whether each suits this machine."""
    from sagekin.models import shortlist

    fits, lines = shortlist.for_this_machine(), []
    for fit in fits:
        measured = "Measured" if fit.model.measured else "Not measured"
        lines += [f"{fit.model.spec} ({fit.model.gigabytes} GB): {fit.verdict}"]
        lines += [f"  {fit.model.good_for} {measured} with sagekin."]
    call.show({"models": fits}, *lines, "Choose one with `sagekin model use`.")


@command(group=model)
@click.argument("spec")
def embedder(call: Call, spec: str) -> None:
    """Choose the model that embeds records.

    SPEC is a hub repository or a folder, with an ONNX sentence model and its tokenizer.json.
    """
    agent = call.agent()
    agent.use_embedder(spec)
    agent.embed_in_background()
    call.show({"embedder": spec}, "Records are being embedded again. Keywords find them meanwhile.")


@command("try", group=model)
@click.argument("spec")
@_NAME
@click.option("-n", "most", type=click.IntRange(1, 10_000), default=20, help="Cases (20).")
def try_(call: Call, spec: str, name: str | None, most: int) -> None:
    """Compare a model with the present one, on the agent's own checked cases.

    They are answers that their citations or your feedback bear out, tasks that you approved or
    praised, and the cases of skills. Nothing is carried out, and the model is not changed.
    """
    from tqdm import tqdm

    from sagekin.models.carriers.choice import ModelChoice

    _warn(ModelChoice(spec.strip()).checked())
    with tqdm(desc="Trying", unit=" cases", leave=False, disable=None) as bar:
        report = call.agent().try_model(spec, name=name, most=most, on_case=bar.update)
    call.show(report, *_compared(report))


def _compared(report: "ModelTrial") -> Iterator[str]:
    if not (gain := report.gain):
        yield "There are no checked cases yet. Ask about your records, or give `sagekin feedback`."
        return
    for case in report.cases:
        if case.current_passes != case.candidate_passes:
            verdict = "Better" if case.candidate_passes else "Worse"
            yield f"{verdict} ({case.kind}): {brief(case.question)}"
            yield f"  now:   {brief(case.current)}"
            yield f"  tried: {brief(case.candidate) or '(nothing)'}"
    total = counted(len(report.cases), "case")
    yield f"{report.current} passes {sum(c.current_passes for c in report.cases)} of {total}."
    yield (
        f"{report.candidate} passes {sum(c.candidate_passes for c in report.cases)}, at "
        f"{report.seconds:g} s a case: {gain.points:+g} points ({gain.low:+g} to {gain.high:+g}), "
        f"{gain.verdict if gain.measurable else 'no measurable difference'}."
    )
    yield "Cases from past successes favour the present model. `sagekin model use` switches."
