"""The manual's examples, on a scripted server. `make demo` runs the tutorial on the real model."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest
from support import DONE, call, stream

from sagekin import ScriptedCarrier
from sagekin.interfaces.cli.app import app
from sagekin.models import hub
from sagekin.models.pool import ModelPool

ROOT = Path(__file__).parents[1]
PAGES = {
    str(page.relative_to(ROOT)): page.read_text()
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
CHOICES = {
    r"Move (\S+) to whichever": lambda path: call("move_file", source=path, target="bills/"),
    r"[Dd]elete (\S+)\.$": lambda path: call("delete_file", path=path),
    r"Add (\w+) to (\S+)\.$": lambda text, path: call("append_file", path=path, text=text),
}
FACTS = {"Porto": "lives in", "Ghent": "lives in", "Dr Itto": "dentist"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.S | re.M)


def is_run(page):
    return re.search(r"(?<!-->)\n```console", PAGES[page])


def scripted(body):
    last, schema = body["messages"][-1]["content"], json.dumps(body.get("response_format"))
    if '"facts"' in schema:
        found = [value for value in FACTS if value in last]
        rows = [{"subject": "me", "relation": FACTS[value], "value": value} for value in found]
        return json.dumps({"facts": rows})
    if '"replaces"' in schema:
        return json.dumps({"when": "Passwords", "then": "ACCESS.", "replaces": 0})
    if '"anyOf"' in schema:
        chosen = (
            make(*m.groups()) for k, make in CHOICES.items() if (m := re.search(k, last, re.M))
        )
        return next(chosen, DONE)
    return (
        "ACCESS"
        if "ACCESS" in body["messages"][0]["content"] and "money" not in last
        else "BILLING"
    )


@pytest.fixture
def plugin(write):
    """The guide's own, as pip would install it."""
    [project], [code] = (blocks("docs/contributing.md", kind) for kind in ("toml", "python"))
    [(group, entries)] = tomllib.loads(project)["project"]["entry-points"].items()
    listed = "".join(f"{name} = {target}\n" for name, target in entries.items())
    write("site/guide-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: guide\nVersion: 1\n")
    write("site/guide-1.dist-info/entry_points.txt", f"[{group}]\n{listed}")
    return write(f"site/{code.split()[1]}", code).parent


@pytest.mark.parametrize("page", list(filter(is_run, PAGES)))
def test_a_pages_commands_run(page, serve, plugin, tmp_path):
    def respond(request):
        return (
            (200, {}, stream(scripted(json.loads(request.body))))
            if request.body
            else (404, {}, b"")
        )

    env = os.environ | {
        "MODEL": f"{serve(respond)} --name script --no-native-tools",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "MESSAGES": "100",
        "SAGEKIN_CACHE": str(hub.cache_folder()),
    }
    if page == "docs/contributing.md":
        env["PYTHONPATH"] = str(plugin)
    done = subprocess.run(
        ["sh", ROOT / "examples/demo.sh", page],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout
    assert "\n$ " in done.stdout
    if page == "docs/tutorial.md":
        for told in (
            "dentist: Dr Ito",
            "Moved inbox/may.txt",
            "Deleted inbox/may.txt",
            "flowerpot",
        ):
            assert told in done.stdout


@pytest.mark.parametrize("page", PAGES)
def test_every_command_shown_exists_with_its_options(page):
    text = "".join(blocks(page, "console")).replace("\\\n", "")
    for line in re.findall(r"^\w*\$ +sagekin (.*)", text, re.M):
        command, words = app, shlex.split(re.split(r" [>&|]", line)[0], comments=True)
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, line
        command.make_parser(click.Context(command)).parse_args(words)


def test_the_python_examples_run(open_agent, hosted, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ModelPool, "carrier", lambda _: ScriptedCarrier("Dr Ito."))
    exec(blocks("docs/architecture.md", "python")[0], {})
    assert capsys.readouterr().out == "My dentist is Dr Ito.\nDr Ito.\n"

    agent = open_agent()
    agent.remember("My dentist is Dr Ito.")
    client = hosted(agent)
    code = blocks("docs/http.md", "python")[0].replace("http://127.0.0.1:7243", client.url)
    exec(code, {"TOKEN": client.token})
    assert capsys.readouterr().out == "Dr Ito.\n"


def test_the_cedar_example_loads(cli, write):
    [policy] = blocks("docs/law.md", "cedar")
    assert cli("law", "load", write("nights.cedar", policy)).code == 0
    assert "quiet-nights" in cli("law", "show", "--cedar").out


def test_the_reference_is_current():
    generated = subprocess.check_output([sys.executable, ROOT / "docs/reference.py"], text=True)
    assert generated == PAGES["docs/commands.md"], "Run `make docs`."


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
