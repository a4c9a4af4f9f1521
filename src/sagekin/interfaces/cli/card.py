"""Commands for agent cards."""

from pathlib import Path

import click

from sagekin.interfaces.cli.app import Call, app, command, counted
from sagekin.interfaces.cli.skill_record import folder_of

_FILE = click.Path(path_type=Path)


@app.group(invoke_without_command=True)
@click.option("--home", type=_FILE, metavar="DIR", help="The agent's folder.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@click.pass_context
def card(context: click.Context, home: Path | None, as_json: bool) -> None:
    """Show the agent's card, or derive others.

    A card is ERC-721 metadata and an ERC-8004 registration in one. None is minted.
    """
    context.obj = home or context.obj
    if context.invoked_subcommand is None:
        context.invoke(show, as_json=as_json)


@command(group=card)
def show(call: Call) -> None:
    """Print the agent's own card."""
    from sagekin.identity import cards

    own = call.agent().card()
    call.show(own, cards.encoded(own).decode().removesuffix("\n"))


@command("hash", group=card)
@click.argument("file", type=_FILE)
def hash_card(call: Call, file: Path) -> None:
    """Give a card's size, sha256, CID and metadataRoot."""
    from sagekin.identity import cards

    found = cards.hashes(cards.read(file), str(file))
    call.show(found, *(f"{key}: {value}" for key, value in found.items()))


@command(group=card)
@click.argument("folder", metavar="DIR", type=_FILE)
@click.argument("files", metavar="[PERSONA]...", type=_FILE, nargs=-1)
@click.option("--skill", "names", multiple=True, help="A skill for the cards to pin.")
@click.option("--check", is_flag=True, help="Write nothing. Fail if any file was edited.")
def build(
    call: Call, folder: Path, files: tuple[Path, ...], names: tuple[str, ...], check: bool
) -> None:
    """Derive cards, an index and a ledger into DIR/agents.

    With no PERSONA it is the agent's own card, or for --check, those that are in DIR.
    """
    from sagekin.identity import cards
    from sagekin.skills.publication import write_all
    from sagekin.skills.skill import Skill

    chosen = [Skill.read(folder_of(call, name)) for name in names]
    personas = [cards.Persona.parse(cards.read(file), str(file)) for file in files]
    if check and not files:
        personas, skills = cards.inputs_in(folder)
    elif files:
        skills = {}
    else:
        agent = call.agent()
        personas = [agent.persona()]
        skills = {each.name: each.text.encode() for each in agent.skills.readable().values()}
    derived = cards.family(personas, {each.name: each.text.encode() for each in chosen} or skills)
    (cards.check if check else write_all)(folder, derived)
    index = cards.parsed(derived[f"{cards.FOLDER}/index.json"], "index.json")["cards"]
    roots = {persona.slug: persona.doctrine_root for persona in personas}
    verb = "are as derived" if check else "written"
    lines = [f"{each['path']}  {each['cid']}" for each in index]
    call.show(
        {"ok": True, "cards": index, "doctrine_roots": roots},
        *lines,
        f"{counted(len(derived), 'file')} {verb}.",
    )
