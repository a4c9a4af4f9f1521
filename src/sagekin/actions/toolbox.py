"""Every tool that the gate can be asked for: built in, from a plugin, or from an MCP server."""

import logging
import os
import re
import threading
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import msgspec
from jsonschema import Draft202012Validator, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from sagekin.actions.secrets import filled
from sagekin.actions.tools import broker
from sagekin.actions.tools.broker import Broker, Publish
from sagekin.actions.tools.calculator import Calculate
from sagekin.actions.tools.command import Run
from sagekin.actions.tools.files import paths
from sagekin.actions.tools.files.archives import Pack, Unpack
from sagekin.actions.tools.files.arrangers import MakeFolder, RenameFiles, SortFiles
from sagekin.actions.tools.files.finder import FindFiles
from sagekin.actions.tools.files.movers import CopyFile, DeleteFile, MoveFile
from sagekin.actions.tools.files.readers import ListFiles, ReadFile, SearchFiles
from sagekin.actions.tools.files.writers import AppendFile, EditFile, ReplaceText, WriteFile
from sagekin.actions.tools.lists.tools import list_tools
from sagekin.actions.tools.machine import Machine
from sagekin.actions.tools.oauth import Login
from sagekin.actions.tools.outline import OutlineTool
from sagekin.actions.tools.protocol import (
    BUILT_IN,
    MAX_RESULT,
    PLUGIN,
    Args,
    Place,
    Result,
    Tool,
    ToolError,
    ToolSpec,
)
from sagekin.actions.tools.python import Python
from sagekin.actions.tools.servers import Connection, Server, ServerTool
from sagekin.actions.tools.settings.tool import SetValues
from sagekin.actions.tools.tables.tool import Table
from sagekin.actions.tools.web import Fetch
from sagekin.errors import InputError
from sagekin.plugins import plugins
from sagekin.record import Draft, Record
from sagekin.record.identity.vault import Vault

log = logging.getLogger(__name__)

MAX_NESTING = 32


@dataclass(frozen=True)
class ServerRemoved:
    KIND: ClassVar[str] = "server-removed"
    seq: int


def _page_text(html: str) -> str:
    from sagekin.memory.importers.pages import page_text

    return page_text(html)


def _for_many_files() -> list[Tool]:
    tools: list[Tool] = [OutlineTool(), FindFiles(), RenameFiles(), SortFiles(), ReplaceText()]
    return [*tools, MakeFolder(), Pack(), Unpack(), Table(), SetValues(), Machine()]


class Toolbox:
    def __init__(
        self, record: Record, vault: Vault, memory_tools: Sequence[Tool], place: Callable[[], Place]
    ) -> None:
        self._record = record
        self._vault = vault
        self._place = place
        files: list[Tool] = [ReadFile(), ListFiles(), SearchFiles(), WriteFile(), AppendFile()]
        files += [EditFile(), MoveFile(), CopyFile(), DeleteFile()]
        files += [*list_tools(), *_for_many_files()]
        tools: list[Tool] = [*files, Calculate(), Python(), Run(), Fetch(_page_text), *memory_tools]
        self._built_in = {tool.name: tool for tool in tools}
        self._connections: dict[str, Connection] = {}
        self._calling = threading.Lock()

    def specs(self) -> list[ToolSpec]:
        groups = {BUILT_IN: self._built_in, PLUGIN: self._plugins, broker.SOURCE: self._mqtt()}
        own = [
            ToolSpec(tool.name, tool.description, dict(tool.parameters), tool.effect, source)
            for source, tools in groups.items()
            for tool in tools.values()
        ]
        return own + [spec for server in self._servers().values() for spec in server.tools.values()]

    def find(self, name: str) -> tuple[Tool, str]:
        """The tool, and where it comes from."""
        if name in self._built_in:
            return self._built_in[name], BUILT_IN
        if name in self._plugins:
            return self._plugins[name], PLUGIN
        if tool := self._mqtt().get(name):
            return tool, broker.SOURCE
        for server in self._servers().values():
            for theirs, spec in server.tools.items():
                if spec.name == name:
                    call = partial(self._call, server, theirs)
                    return ServerTool(name, spec.description, spec.parameters, call), server.name
        alike = get_close_matches(name[:100], [spec.name for spec in self.specs()], 1)
        advice = f"Did you mean {alike[0]}?" if alike else "`sagekin tools list` shows them."
        raise InputError(f"There is no tool {name[:100]!r}. {advice}")

    @cached_property
    def _plugins(self) -> dict[str, Tool]:
        found: dict[str, Tool] = {}
        for name, entry in plugins("tools").items():
            try:
                tool: Tool = entry.load()()
                if tool.name not in self._built_in:
                    found[tool.name] = tool
            except Exception as error:  # Another package's fault must not stop our own tools.
                log.warning("The tool plugin %s did not load: %r", name, error)
        return found

    def lend(self, tool: Tool) -> None:
        """Have this tool too, as a plugin's, until the agent is closed."""
        self._plugins[tool.name] = tool

    def use_broker(self, chosen: Broker) -> None:
        self._record.add(Draft(chosen, "owner"))

    def _mqtt(self) -> dict[str, Tool]:
        chosen = self._record.latest(Broker)
        return {Publish.name: Publish(chosen)} if chosen and chosen.host else {}

    # MCP servers

    def add_server(self, server: Server) -> list[ToolSpec]:
        """Start it, and pin the tools that it lists. Adding a name again replaces it.

        If the server wants OAuth, this waits for the owner to sign in with a browser.
        """
        name = server.name
        if not re.fullmatch(r"[A-Za-z][\w-]{0,31}", name, re.A) or name in {BUILT_IN, PLUGIN}:
            raise InputError(f"{name!r} cannot name a server. Use up to 32 letters and digits.")
        if bool(server.command) == bool(server.url):
            raise InputError("Give either the server's URL or the command that starts it.")
        for file in filter(os.path.isfile, filter(os.path.isabs, server.command)):
            if paths.aim("write", Path(file), self._place()).place == "workspace":
                log.warning("The agent can edit %s, which runs with no sandbox. Move it.", file)
        with self._calling:
            listed = self._connection(server, afresh=True).list_tools()
        tools: dict[str, ToolSpec] = {}
        for tool in listed:
            ours = tool.name if tool.name.startswith(f"{name}_") else f"{name}_{tool.name}"
            ours = re.sub(r"[^\w-]", "_", ours, flags=re.A)[:64]
            if any(spec.name == ours for spec in tools.values()):  # As a.b and a_b would be.
                ours = f"{ours[:55]}_{zlib.crc32(ascii(tool.name).encode()):08x}"
            about = " ".join((tool.description or "").split())
            tools[tool.name] = ToolSpec(ours, about, tool.input_schema, "outward", name)
        with self._record.writing():
            taken = {spec.name for spec in self.specs() if spec.source != name}
            if clash := sorted(taken.intersection(spec.name for spec in tools.values())):
                raise InputError(
                    f"There is a tool {clash[0]} already. Give the server another name."
                )
            self._remove(name)
            self._record.add(Draft(replace(server, tools=tools), "owner"))
        return list(tools.values())

    def remove_server(self, name: str) -> None:
        if not self._remove(name):
            raise InputError(f"There is no server {name!r}. `sagekin tools list` shows them.")
        Login(self._vault, name).forget()

    def _remove(self, name: str) -> bool:
        seqs = [seq for seq, server in self._servers().items() if server.name == name]
        self._record.append([Draft(ServerRemoved(seq), "owner", parents=(seq,)) for seq in seqs])
        return bool(seqs)

    def _servers(self) -> dict[int, Server]:
        """A removal is read from its header, so that forgetting it brings no server back."""
        gone = {e.parents[0] for page in self._record.pages(ServerRemoved.KIND) for e in page}
        events = (event for page in self._record.pages(Server.KIND) for event in page)
        return {e.seq: e.read(Server) for e in events if e.body and e.seq not in gone}

    def _connection(self, server: Server, *, afresh: bool = False) -> Connection:
        secrets = self._vault.lent_to([server.name], [])
        fields = filled(msgspec.to_builtins(replace(server, tools={})), secrets, server.name)
        ready, old = msgspec.convert(fields, Server), self._connections.get(server.name)
        if old and old.server == ready and not afresh:
            return old
        if old:
            old.close()
        self._connections[server.name] = Connection(ready, self._vault)
        return self._connections[server.name]

    def _call(self, server: Server, tool: str, args: Args, place: Place) -> Result:
        with self._calling:
            return self._connection(server).call(tool, args)

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()


def check_args(name: str, parameters: Mapping[str, object], args: dict[str, Any]) -> None:
    """Raises InputError unless `args` are JSON within the limits that fit the tool's schema."""
    level: list[object] = [args]
    for _ in range(MAX_NESTING):
        inner = (
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        )
        level = [item for items in inner for item in items]
    if level:
        raise InputError(f"The arguments are nested more than {MAX_NESTING} deep.")
    try:
        encoded = msgspec.json.encode(args)
    except (TypeError, UnicodeEncodeError) as error:
        raise InputError(f"The arguments are not JSON in UTF-8: {error}.") from None
    if len(encoded) > 2 * MAX_RESULT:
        raise InputError(f"The arguments are larger than {2 * MAX_RESULT // 10**6} MB.")
    # An empty registry, or a server's schema could have us fetch whatever it refers to.
    checker = validators.validator_for(parameters, Draft202012Validator)
    try:
        fault = best_match(checker(parameters, registry=Registry()).iter_errors(args))
    except Exception as error:  # A faulty schema can raise nearly anything.
        raise ToolError(f"The schema of {name} is faulty ({error}). Add it again.") from None
    if fault:
        where = f" {'.'.join(map(str, fault.path))}:" if fault.path else ""
        properties = parameters.get("properties")
        takes = ", ".join(properties) if isinstance(properties, dict) else ""
        raise InputError(
            f"Bad arguments for {name}:{where} {fault.message[-200:]}. It takes {takes or 'none'}."
        )
