"""Commands for agent cards."""

from pathlib import Path

import click

from sagekin.interfaces.cli.app import Call, app, command
from sagekin.interfaces.cli.skill_record import folder_of
from sagekin.language.plurals import counted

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
    elif as_json:
        raise click.UsageError(f"Put --json after `{context.invoked_subcommand}`.")


@command(group=card)
def show(call: Call) -> None:
    """Print the agent's own card."""
    from sagekin.record.identity import cards

    own = call.agent().card()
    call.show(own, cards.encoded(own).decode().removesuffix("\n"))


@command("hash", group=card)
@click.argument("file", type=_FILE)
def hash_card(call: Call, file: Path) -> None:
    """Give a card's size, sha256, CID and metadataRoot."""
    from sagekin.record.identity import cards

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

    These personas join any that are there. In a new DIR, the default is the agent's own.
    """
    from sagekin.learning.skills.publication import write_all
    from sagekin.learning.skills.skill import Skill
    from sagekin.record.identity import cards

    chosen = [Skill.read(folder_of(call, name)) for name in names]
    given = [cards.Persona.parse(cards.read(file), str(file)) for file in files]
    there, skills = cards.inputs_in(folder)
    if not (check or files) and all("id" in each.fields for each in there):
        given, chosen = (
            [call.agent().persona()],
            chosen or [*call.agent().skills.readable().values()],
        )
    personas = given + [each for each in there if each.slug not in {new.slug for new in given}]
    derived = cards.family(personas, skills | {each.name: each.text.encode() for each in chosen})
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
