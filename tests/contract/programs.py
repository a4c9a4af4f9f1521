"""What other programs use: the commands and their JSON, HTTP, MCP and the entry points."""

import json
import os
import pkgutil
import re
import shlex
import subprocess
import sys
import threading
import tomllib
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import click
import httpx
from click.testing import CliRunner

import sagekin

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
DEEPEST = 2
"""Below that, the keys of a command's JSON are mostly data."""
# In order, on one home. `$` is the `seq` that was printed last.
SESSION = """
init --name Ada --workspace work --tz UTC
whoami
persona Brief.
model use stub:model
model show
remember 'My dentist is Dr Ito.'
import work/rows.jsonl --wait
dream
recall dentist
facts
correct Ito 'Dr Sato'
instructions --add 'Be brief.'
instructions
ask 'Who is my dentist?'
why
feedback $ good
chat
act write_file --args '{"path": "a.txt", "text": "x"}'
undo
act delete_file --args '{"path": "b.txt"}'
pending
deny
ask 'Delete b.txt'
approve
resume
acts
tools list
law forbid read private
law show
law check read_file --args '{"path": "private/a"}'
act read_file --args '{"path": "private/a"}'
schedule add 'in 2 hours' 'Call Bo' --reminder
schedule list
order add 'when freezer is above -10, tell me'
order list
watch add work
watch list
sensor list
inbox
token add phone
token list
trust
procedure teach 'bin {file}' --step 'delete_file {"path": "{file}"}'
procedure list
hypothesis add 'A lock is left' --run ls --prints x.lock
hypothesis list
notebook plan --write Beans.
notebook
policies
raise --tutor stub:tutor
skill new ./triage --description 'Triage a ticket.' --text 'Say P1.'
skill list
skill ask triage 'It is down.'
skill observe triage Right. --expect Ito
skill history triage
card
card hash card.json
lab run stub --steps 4 --trials 1
lab ablate stub --steps 4 --trials 1 --seeds 1 --without policies --out ablation
status
doctor
log
show 1
checkpoint
prove 1
export copy.jsonl
backup copy.tar
forget --match dentist --yes
verify
rebuild
show 99999
recall
"""


# The command line


def command_line():
    """The click group that the console script runs."""
    with mock.patch.object(click.Command, "main", autospec=True) as main:
        pkgutil.resolve_name(PROJECT["scripts"]["sagekin"])()
    return main.call_args.args[0]


def commands(path="sagekin", command=None, parent=None):
    command = command or command_line()
    context = click.Context(command, parent, **command.context_settings)
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    items = ["runs alone"] * getattr(command, "invoke_without_command", False)
    for each in command.get_params(context):
        info = each.to_info_dict()
        if each in arguments:
            names = [f"argument {arguments.index(each) + 1}" + "..." * (each.nargs < 0)]
        else:
            value = "" if each.is_flag else f" {info['type']['name'].split()[0].upper()}"
            spellings = sorted(each.opts + each.secondary_opts)
            names = [name + value + "..." * each.multiple for name in spellings]
        default = info["default"]
        has_default = isinstance(default, str | int | float) and default is not False
        ending = "!" if each.required else f"={default}" if has_default else ""
        items += [name + ending for name in names]
        if choices := info["type"].get("choices"):
            yield f"{path} {names[0].removesuffix(' CHOICE')} is one of", choices
    yield path, items
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(f"{path} {name}", command.get_command(context, name), context)


def json_keys():
    install(carriers="Model", worlds="Corridor")
    Path("work").mkdir()
    Path("work/b.txt").touch()
    Path("card.json").write_text('{"name": "Ada"}')
    Path("work/rows.jsonl").write_text('{"text": "It rained."}\n{}\n')
    app, seq = command_line(), None
    for line in SESSION.strip().splitlines():
        words = [str(seq) if word == "$" else word for word in shlex.split(line)]
        ran = CliRunner().invoke(app, [*words, "--json"], "Hello\n", catch_exceptions=False)
        document = json.loads(ran.stdout or "{}")
        seq = document.get("seq", seq)
        if line != "doctor":  # Its verdict is the machine's.
            yield line, [f"exit {ran.exit_code}"]
        yield from keys(line, document)


def keys(path, document, depth=1):
    if isinstance(document, list):
        for each in document:
            yield from keys(f"{path}[]", each, depth)
    elif isinstance(document, dict) and document:
        yield path, document
        for key, value in document.items() if depth < DEEPEST else ():
            yield from keys(f"{path} .{key}", value, depth + 1)


@contextmanager
def running(*words):
    command = [sys.executable, "-m", "sagekin", *words]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


# HTTP and MCP


def http():
    os.environ["SAGEKIN_TOKEN"] = "throwaway"
    owners = {"Authorization": "Bearer throwaway"}
    with running("serve", "--port", "0", "--json") as server:
        started = json.loads(server.stdout.readline())
        yield "serve --json", started
        with httpx.Client(base_url=started["url"], trust_env=False, timeout=60) as client:
            for path in ("/", "/web/index.html", "/openapi.json"):
                got = client.get(path)
                yield (
                    f"GET {path}",
                    [str(got.status_code), got.headers["content-type"].split(";")[0]],
                )
            api = got.json()
            for path, methods in sorted(api["paths"].items()):
                # The schema does not give the keys that wrap a list.
                if "get" in methods and "{" not in path:
                    got = client.get(path, params={"query": "rain"}, headers=owners)
                    yield f"GET {path} gives", [str(got.status_code), *got.json()]
    schemas, sent = api["components"]["schemas"], set()
    for path, methods in sorted(api["paths"].items()):
        for method, route in methods.items():
            items = [f"id {route['operationId']}"]
            for each in route.get("parameters", ()):
                items.append(
                    typed(f"{each['in']} {each['name']}", each["schema"], each["required"])
                )
            body = route.get("requestBody", {})
            for media, each in body.get("content", {}).items():
                items.append(typed(f"body {media}", each.get("schema", {}), body.get("required")))
            for status, response in route["responses"].items():
                for media, each in response.get("content", {}).items():
                    items.append(typed(f"{status} {media}", each.get("schema", {}), False))
            sent |= referred(body, schemas)
            yield f"{method.upper()} {path}", items
    for name, schema in schemas.items():
        yield from properties(f"schema {name}", schema, is_input=name in sent)


def referred(schema, schemas, seen=frozenset()):
    names = set(re.findall(r'#/components/schemas/([^"]+)', json.dumps(schema))) - seen
    return names.union(*(referred(schemas[name], schemas, seen | names) for name in names))


def properties(path, schema, *, is_input):
    """An answer may gain a property that is always there, and a request may not."""
    required, named = schema.get("required", ()) if is_input else (), schema.get("properties", {})
    yield path, [typed(name, each, name in required) for name, each in named.items()]
    for name, each in named.items():
        for option in each.get("anyOf", [each]):
            if "enum" in option:
                yield f"{path}.{name} is one of", map(repr, option["enum"])


def typed(name, schema, required):
    has_default = not isinstance(schema.get("default", {}), dict)
    default = f"={json.dumps(schema['default'])}" if has_default else ""
    return f"{name} {type_of(schema)}{'!' if required else default}"


def type_of(schema):
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return "|".join(sorted(set(map(type_of, options))))
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"{{{type_of(values)}}}"
    if "items" in schema:
        return f"[{type_of(schema['items'])}]"
    return schema.get("$ref", "").rpartition("/")[2] or schema.get("type", "any")


def mcp():
    client = {"name": "contract", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    with running("mcp") as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin)
            return "id" in message and json.loads(server.stdout.readline())["result"]

        yield "server", [send(id=1, method="initialize", params=hello)["serverInfo"]["name"]]
        send(method="notifications/initialized")
        for tool in send(id=2, method="tools/list")["tools"]:
            yield from properties(f"tool {tool['name']}", tool["inputSchema"], is_input=True)


# Plugins


def install(**groups):
    """As pip would, with an entry named `stub` in each group."""
    (package := Path("site/stub-1.dist-info").absolute()).mkdir(parents=True)
    (package / "METADATA").write_text("Name: stub\nVersion: 1\n")
    entries = (f"[sagekin.{group}]\nstub = {__name__}:{name}\n" for group, name in groups.items())
    (package / "entry_points.txt").write_text("".join(entries))
    sys.path.append(str(package.parent))


class Model(sagekin.ScriptedCarrier):
    def __init__(self, rest):
        super().__init__(self.reply)

    def reply(self, request):
        last = request.messages[-1].content
        if not request.schema:
            return "It is Dr Ito."
        if "facts" in request.schema.get("properties", ()):
            fact = {"subject": "me", "relation": "dentist", "value": "Dr Ito"}
            return json.dumps({"facts": [fact] * last.endswith("Dr Ito.")})
        delete = {"tool": "delete_file", "args": {"path": "b.txt"}}
        return json.dumps(delete if "Request: " in last else {"tool": "done"})


class Corridor:
    def reset(self, seed):
        return sagekin.Sight(0, (0, 1))

    def step(self, move):
        return sagekin.Sight(1, (0, 1), reward=move[0], won=move == (1,), ended=True)

    def close(self):
        pass


CALLS = {}
"""What each group's entry point was called with."""


class Spy:
    """A tool, an importer, a specialist and a sensor, which have nothing to do."""

    name, description, effect, stage = "stub", "Does nothing.", "compute", "recall"
    parameters, supersedes = {"type": "object"}, False
    has_run = threading.Event()

    def run(self, *arguments):
        self.has_run.set()

    def recognises(self, source):
        return False

    def init_state(self, inquiry):
        return None


def __getattr__(name):
    """`programs:spied_GROUP` is an entry point that notes its arguments."""
    if not name.startswith("spied_"):
        raise AttributeError(name)
    group = name.removeprefix("spied_")

    def entry(*arguments):
        CALLS[group] = arguments
        return {"carriers": Model(""), "worlds": Corridor()}.get(group, Spy())

    return entry


def plugins():
    yield "extras", sorted(PROJECT["optional-dependencies"].keys() - {"dev"})
    for group, entries in {"scripts": PROJECT["scripts"], **PROJECT["entry-points"]}.items():
        yield group, [name for name, at in entries.items() if callable(pkgutil.resolve_name(at))]
    fleet = pkgutil.resolve_name(PROJECT["entry-points"]["sagekin.carriers"]["fleet"])
    needed = (name for name in dir(sagekin.Carrier) if not name.startswith("_"))
    yield "the fleet carrier", [name for name in needed if hasattr(fleet, name)]

    groups = ["carriers", "importers", "sensors", "specialists", "tools", "worlds"]
    install(**{group: f"spied_{group}" for group in groups})
    Path("note.txt").write_text("It rained.")
    with sagekin.Agent.open() as agent:
        agent.use_model("stub:the rest")
        agent.import_paths("note.txt")
        agent.ask("Did it rain?")
        agent.add_sensor("stub", "the target")
        with sagekin.Life(agent) as life:
            life.start()
            Spy.has_run.wait(20)
    CliRunner().invoke(command_line(), ["lab", "run", "stub", "--steps", "1", "--trials", "1"])
    for group, arguments in sorted(CALLS.items()):
        yield f"an entry point of sagekin.{group}", [f"is called with {arguments}"]
