"""Commands for choosing the models."""

import click

from sagekin.errors import ModelError
from sagekin.interfaces.cli.app import Call, app, command, counted, say


@app.group()
def model() -> None:
    """Show or change the model."""


@command(group=model)
def show(call: Call) -> None:
    """Show which model answers. It loads and contacts nothing."""
    from sagekin.reasoning import weights

    agent = call.agent()
    choice = agent.model
    file = weights.on_disk(choice.spec) if choice.scheme == "embedded" else None
    details = vars(choice) | {"file": file, "embedder": agent.index.embedder.spec}
    lines = [f"{key}: {value}" for key, value in details.items() if value]
    if choice.scheme == "embedded" and not file:
        lines.append("The file is not here yet.")
    call.show(details, *lines)


@command(group=model)
@click.argument("spec")
@click.option("--name", help="The model to ask for, on a server that has several.")
@click.option("--context", type=int, metavar="N", help="Its context in tokens. Default: 4096.")
@click.option(
    "--native-tools/--no-native-tools",
    default=None,
    help="Use a server's own tool calls, or a grammar. Default: what the server says it can do.",
)
def use(
    call: Call, spec: str, name: str | None, context: int | None, native_tools: bool | None
) -> None:
    """Choose the model. The agent and its memory stay the same.

    SPEC is smollm3, smollm2-360m, a .gguf file, hf:OWNER/REPO/FILE, ollama:NAME, or the URL of an
    OpenAI-compatible server, whose key goes in SAGEKIN_API_KEY.
    """
    agent = call.agent()
    choice = agent.use_model(spec, name=name, context=context, native_tools=native_tools)
    call.show(choice, f"Now using {choice.spec}.")
    if choice.scheme != "embedded":
        try:
            agent.carrier.describe()
        except ModelError as error:
            say(f"It cannot answer yet. {error}", err=True)


@command(group=model)
def stop(call: Call) -> None:
    """Unload the embedded engine now, to free its memory."""
    from sagekin.home import Home

    stopped = Home.stop_engines()
    call.show({"stopped": stopped}, f"Stopped {counted(stopped, 'engine')}.")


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
