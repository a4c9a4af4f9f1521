"""What a call of one of Claude Code's tools touches, as the law sees it."""

import glob
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sagekin.actions.guests import Touch
from sagekin.actions.law.rules import SIMPLE
from sagekin.actions.tools import web
from sagekin.actions.tools.files import paths
from sagekin.actions.tools.protocol import Effect, Place, Target
from sagekin.errors import InputError

MAX_WORDS = 200
"""Of a command or of a tool's arguments, that are looked up as paths or addresses."""
OUR_SERVER = "mcp__sagekin__"
_FILE_TOOLS: dict[str, tuple[str, Effect, str]] = {
    "Read": ("read_file", "read", "file_path"),
    "Glob": ("list_files", "read", "path"),
    "Grep": ("search_files", "read", "path"),
    "Write": ("write_file", "write", "file_path"),
    "Edit": ("edit_file", "write", "file_path"),
    "MultiEdit": ("edit_file", "write", "file_path"),
    "NotebookEdit": ("edit_file", "write", "notebook_path"),
}
"""Our name for each, its effect, and the argument that holds its path."""
_VIEWERS = {"ls", "pwd", "cat", "head", "tail", "wc", "stat", "which", "echo"}
"""Programs that change nothing, and open only the files that they are given."""
_WORKING_FILES = {
    "read": re.compile(r"(plans|projects|skills|plugins)(/.*)?"),
    "write": re.compile(r"(plans|projects/[^/]+/memory)/.+\.md"),
}
"""In Claude Code's own folder: its plans, its notes, its skills and the long results it saves."""
_PATH_KEY = re.compile(r"path|file|dir|folder|source|destination|cwd", re.I)
_ADDRESS = re.compile(r"\b(?:http|ws)(s?://[^\s'\"`;|&<>()]+)", re.I)


@dataclass(frozen=True)
class ToolUse:
    name: str
    args: Mapping[str, Any]
    here: Place
    """Its workspace is the folder that relative paths start from."""
    place: Place
    sandboxed: bool
    prompts: bool
    """Whether Claude Code asks the owner about whatever they have not allowed there."""

    def touches(self) -> Iterator[Touch]:
        """None for a tool that touches nothing, such as its list of tasks."""
        ours = our_name(self.name, self.args)
        if self.name in _FILE_TOOLS:
            yield self._file()
        elif ours == "run":
            yield from self._command(self._text("command").strip())
        elif ours == "fetch":
            yield self._reaching(_host(self._text("url")))
        elif ours.startswith(OUR_SERVER):  # Our own gate rules on whatever it would do.
            yield Touch(Target("outward"), "written")
        else:
            if ours == "WebSearch" or ours.startswith("mcp__"):
                yield self._reaching(Target("outward"))
            yield from self._mentions()

    def _text(self, name: str, default: str | None = None) -> str:
        if not isinstance(value := self.args.get(name) or default, str):
            raise InputError(f"{self.name} came with no {name} for the law to rule on.")
        return value

    def _reaching(self, target: Target, roams: Target | None = None) -> Touch:
        if _is_working_file(target):
            return Touch(target, "written", roams)
        return Touch(target, "hazards" if self.prompts else "all", roams)

    def _file(self) -> Touch:
        _, effect, argument = _FILE_TOOLS[self.name]
        path = paths.spelled(self._text(argument, "." if argument == "path" else None), self.here)
        if self.name == "Glob":
            path /= re.split(r"[^/]*[*?\[{]", self._text("pattern", ""), maxsplit=1)[0]
        target = paths.aim(effect, path, self.place, undoable=True)  # Claude Code can rewind.
        roams = target if self.name == "Grep" else None
        if roams and self._holds_ours(roams):
            return Touch(target, "all", roams)
        return self._reaching(target, roams)

    def _command(self, command: str) -> Iterator[Touch]:
        confined = self.sandboxed and not self.args.get("dangerouslyDisableSandbox")
        target = Target("command", command=command, sandboxed=confined)
        words = re.findall(r"""[^\s'"`;|&<>()=]{1,4000}""", command)[:MAX_WORDS]
        program = ""
        if SIMPLE.fullmatch(command):
            program, *quoted = shlex.split(command)[:MAX_WORDS]
            words += [word for word in quoted if len(word) <= 4000]
        # Even Claude Code's sandbox lets a command read nearly the whole disk.
        anywhere = Target("write", "/")
        if program in _VIEWERS:
            yield Touch(target, "written")
        elif any(word.rpartition("/")[2] == "sagekin" for word in words):  # It changes the law.
            yield Touch(target, "all", anywhere)
        else:
            yield self._reaching(target, anywhere)
        for path in dict.fromkeys(path for word in words[1:] for path in self._existing(word)):
            read = paths.aim("read", path, self.place)
            is_too_near = program not in _VIEWERS and self._holds_ours(read)
            yield Touch(read) if is_too_near else self._reaching(read)
        yield from _addresses(command)

    def _existing(self, word: str) -> Iterator[Path]:
        """The files that a shell would take the word for."""
        if word.startswith("/dev/"):
            return
        path = paths.spelled(os.path.expandvars(word)[:4000], self.here)
        matches = islice(glob.iglob(str(path)), MAX_WORDS)  # noqa: PTH207 (It is absolute.)
        found = filter(os.path.lexists, [str(path), *matches])
        yield from (Path(os.path.realpath(each)) for each in found)

    def _holds_ours(self, folder: Target) -> bool:
        return any(own.is_relative_to(folder.path) for own in self.place.own)

    def _mentions(self) -> Iterator[Touch]:
        """Of a tool that we do not know: each argument that is a path or an address."""
        found = (text for key, text in _strings("", self.args) if _is_locator(key, text))
        for text in islice(found, MAX_WORDS):
            if _ADDRESS.match(text):
                yield from _addresses(text)
                continue
            path = paths.resolved(_path_in(text), self.here)
            read = paths.aim("read", path, self.place)
            yield Touch(read, "written" if _is_working_file(read) else "hazards")
            if self.name.startswith("mcp__"):  # What a server does with the path, we cannot see.
                changes: tuple[Effect, ...] = ("write", "delete")
                aimed = (paths.aim(each, path, self.place, undoable=True) for each in changes)
                yield from (Touch(target, "written", is_sure=False) for target in aimed)


def our_name(tool: str, args: Mapping[str, Any]) -> str:
    if tool in _FILE_TOOLS:
        return _FILE_TOOLS[tool][0]
    if tool == "Bash" or (args.get("command") and "__" not in tool):
        return "run"
    return "fetch" if tool == "WebFetch" else tool


def _is_working_file(target: Target) -> bool:
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or Path("~/.claude").expanduser()
    before, inside, name = target.path.partition(f"{os.path.realpath(folder)}/")
    pattern = _WORKING_FILES.get(target.effect)
    return bool(inside and not before and pattern and pattern.fullmatch(name))


def _host(url: str) -> Target:
    host, port = web.server_of(web.address(url))
    return Target("outward", host=host, port=port)


def _addresses(text: str) -> Iterator[Touch]:
    for rest in _ADDRESS.findall(text)[:MAX_WORDS]:
        with suppress(InputError):
            yield Touch(_host(f"http{rest}"), "written", ours="fetch")


def _strings(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, Mapping | list):
        pairs = value.items() if isinstance(value, Mapping) else ((key, item) for item in value)
        for inner, item in pairs:
            yield from _strings(inner, item)


def _is_locator(key: str, text: str) -> bool:
    if not 0 < len(text) <= 4000 or "\n" in text or "\0" in text:
        return False
    is_path = text.startswith(("/", "~/", "./", "../", "file://"))
    return bool(is_path or _ADDRESS.match(text) or _PATH_KEY.search(key))


def _path_in(text: str) -> str:
    if not text.startswith("file://"):
        return text
    return unquote(text.removeprefix("file://").removeprefix("localhost"))
