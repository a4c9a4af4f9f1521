"""Claude Code's tool hooks, translated into what the law sees and back."""

import json
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from sagekin.actions.guests import GuestAct
from sagekin.actions.oversight import Oversight
from sagekin.errors import InputError
from sagekin.interfaces.claude_code_tools import ToolUse, our_name
from sagekin.record import Record
from sagekin.record.database import BUSY_SECONDS

EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
MAX_INPUT = 64_000_000
TIMEOUT_SECONDS = BUSY_SECONDS + 30
"""Past our wait for a busy record, so that we block first where `onFailure` is unknown."""
_PROMPTING_MODES = {"default", "plan", "acceptEdits", "dontAsk"}
"""In these, Claude Code runs nothing of consequence that the owner has not allowed there."""


@dataclass(frozen=True)
class HookCall:
    hook_event_name: Literal["PreToolUse", "PostToolUse", "PostToolUseFailure"]
    tool_name: str
    tool_input: dict[str, Any]
    cwd: str = "."
    permission_mode: str = ""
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
    """An empty answer leaves the matter to Claude Code, whose checks an `allow` would skip."""
    name, args, place = call.tool_name, call.tool_input, oversight.place
    act = GuestAct("Claude Code", call.tool_use_id, name, args, our_name(name, args))
    if call.hook_event_name != EVENTS[0]:
        oversight.record_outcome(act, msgspec.json.encode(call.tool_response), call.error)
        return {}
    here = replace(place, workspace=Path(call.cwd).absolute())
    use = ToolUse(name, args, here, place, sandboxed, call.permission_mode in _PROMPTING_MODES)
    seq, ruling = oversight.rule(act, list(use.touches()))
    if not ruling or ruling.verdict == "allow":
        return {}
    reason = f"sagekin #{seq}, rule {ruling.rule}. {ruling.reason} {ruling.advice}".strip()
    return {
        "hookSpecificOutput": {
            "hookEventName": call.hook_event_name,
            "permissionDecision": ruling.verdict,
            "permissionDecisionReason": reason,
        }
    }


def overseeing(home: Path, workspace: Path | None = None) -> Oversight:
    return Oversight(home, workspace, skill_folders=_skill_folders)


def _skill_folders(record: Record) -> list[Path]:
    """Most agents have no skill, and the hook is spared the time to load their code."""
    if not record.last(1, "skill"):
        return []
    from sagekin.learning.skills import shelf

    return shelf.folders(record)
