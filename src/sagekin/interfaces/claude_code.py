"""Claude Code's tool hooks, translated into what the law sees and back."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from sagekin.actions.guests import GuestAct
from sagekin.actions.oversight import Oversight
from sagekin.actions.tools import web
from sagekin.actions.tools.files import paths
from sagekin.actions.tools.protocol import Effect, Place, Target
from sagekin.errors import InputError
from sagekin.record import Record
from sagekin.record.database import BUSY_SECONDS

EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
MAX_INPUT = 64_000_000
TIMEOUT_SECONDS = BUSY_SECONDS + 30
"""Past our wait for a busy record, so that we block first where `onFailure` is unknown."""
MAX_WORDS = 200
"""Of a command, that are looked up as paths."""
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
_PROTECTED = re.compile(
    r"""/\.claude/(?!worktrees/)
    | /\.(git|config/git|vscode|idea|husky|cargo|devcontainer|yarn|mvn)(/|$)
    | /( \.(mcp|claude|devcontainer)\.json | \.git(config|modules) | pyrightconfig\.json
       | \.(bash|zsh|env|npm|yarn|bazel|bazelisk|ripgrep)rc | \.bazelversion | \.yarnrc\.yml
       | \.bash_(profile|login|aliases|logout) | \.z?profile | \.z(shenv|login|logout)
       | \.pnp\.(cjs|loader\.mjs) | \.pnpmfile\.cjs | \.?bunfig\.toml
       | \.pre-commit-config\.yaml | \.?lefthook\.ya?ml | (gradle|maven)-wrapper\.properties
    )$""",
    re.I | re.M | re.X,
)
"""What Claude Code asks before writing, since it holds settings or something runs it later."""


@dataclass(frozen=True)
class HookCall:
    hook_event_name: Literal["PreToolUse", "PostToolUse", "PostToolUseFailure"]
    tool_name: str
    tool_input: dict[str, Any]
    cwd: str = "."
    tool_use_id: str = ""
    tool_response: Any = None
    error: str | None = None

    @classmethod
    def read(cls, data: bytes) -> "HookCall":
        if len(data) > MAX_INPUT:
            raise InputError(f"The hook's input is larger than {MAX_INPUT // 10**6} MB.")
        try:
            # Output that was cut in the middle of an emoji ends in half a character.
            whole = json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace")
            return msgspec.json.decode(whole, type=cls)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"That is not the input of a tool hook ({error}). See `sagekin hook --settings`."
            ) from None

    def text(self, name: str, default: str | None = None) -> str:
        if not isinstance(value := self.tool_input.get(name) or default, str):
            raise InputError(f"{self.tool_name} came with no {name} for the law to rule on.")
        return value


def settings(command: list[str]) -> dict[str, object]:
    """For `.claude/settings.json`. The project is the workspace. A crash or a hang blocks."""
    line = f'{shlex.join(command)} --workspace "$CLAUDE_PROJECT_DIR"'
    after = {"type": "command", "command": line, "timeout": TIMEOUT_SECONDS}
    before = after | {"command": f"{line} || exit 2", "onFailure": "block"}
    hooks = dict.fromkeys(EVENTS, after) | {EVENTS[0]: before}
    printed: dict[str, object] = {
        "hooks": {event: [{"matcher": "*", "hooks": [each]}] for event, each in hooks.items()}
    }
    if "--sandboxed" in command:
        # Otherwise it runs commands bare when its sandbox cannot start.
        printed["sandbox"] = {"enabled": True, "failIfUnavailable": True}
    return printed


def answer(oversight: Oversight, call: HookCall, *, sandboxed: bool) -> dict[str, object]:
    """An empty answer leaves the matter to Claude Code."""
    act = GuestAct("Claude Code", call.tool_use_id, call.tool_name, call.tool_input, _ours(call))
    if call.hook_event_name != EVENTS[0]:
        oversight.record_outcome(act, msgspec.json.encode(call.tool_response), call.error)
        return {}
    targets = list(_targets(call, oversight.place, sandboxed))
    # Its sandbox lets a command read nearly the whole disk.
    roaming = Target("write", "/") if act.ours == "run" else None
    roaming = targets[0] if act.ours == "search_files" else roaming
    seq, ruling = oversight.rule(act, targets, roaming)
    if not ruling:
        return {}
    reason = f"sagekin #{seq}, rule {ruling.rule}. {ruling.reason} {ruling.advice}".strip()
    return {
        "hookSpecificOutput": {
            "hookEventName": call.hook_event_name,
            "permissionDecision": ruling.verdict,
            "permissionDecisionReason": reason,
        }
    }


def _ours(call: HookCall) -> str:
    if call.tool_name in _FILE_TOOLS:
        return _FILE_TOOLS[call.tool_name][0]
    if call.tool_name == "Bash" or ("command" in call.tool_input and "__" not in call.tool_name):
        return "run"
    return "fetch" if call.tool_name == "WebFetch" else call.tool_name


def _targets(call: HookCall, place: Place, sandboxed: bool) -> Iterator[Target]:
    """None for a tool that touches nothing, such as its list of tasks."""
    here, ours = replace(place, workspace=Path(call.cwd).absolute()), _ours(call)
    if call.tool_name in _FILE_TOOLS:
        _, effect, argument = _FILE_TOOLS[call.tool_name]
        path = paths.spelled(call.text(argument, "." if argument == "path" else None), here)
        if call.tool_name == "Glob":
            path /= re.split(r"[^/]*[*?\[{]", call.text("pattern", ""), maxsplit=1)[0]
        # Claude Code can rewind its edits, but not once one has run or switched this hook off.
        undoable = not _PROTECTED.search(f"{path}\n{os.path.realpath(path)}")
        yield paths.aim(effect, path, place, undoable=undoable)
    elif ours == "run":
        command = call.text("command").strip()
        confined = sandboxed and not call.tool_input.get("dangerouslyDisableSandbox")
        yield Target("command", command=command, sandboxed=confined)
        words = re.findall(r"""[^\s'"`;|&<>()=]{1,4000}""", command)[1:MAX_WORDS]
        named = (paths.resolved(word, here) for word in words if not word.startswith("/dev/"))
        yield from (paths.aim("read", path, place) for path in named if os.path.lexists(path))
    elif ours == "fetch":
        host, port = web.server_of(web.address(call.text("url")))
        yield Target("outward", host=host, port=port)
    elif ours == "WebSearch" or ours.startswith("mcp__"):
        yield Target("outward")


def overseeing(home: Path, workspace: Path | None = None) -> Oversight:
    return Oversight(home, workspace, skill_folders=_skill_folders)


def _skill_folders(record: Record) -> list[Path]:
    """Most agents have no skill, and the hook is spared the time to load their code."""
    if not record.last(1, "skill"):
        return []
    from sagekin.learning.skills import shelf

    return shelf.folders(record)
