"""The files that run as the user or grant access, which a misled model must not touch unasked."""

import os
import re
import stat
from pathlib import Path

from sagekin.actions.acts import Ruling
from sagekin.actions.tools.protocol import Place, Target

RUNS = Ruling(
    "ask",
    "runs-as-you",
    "Programs run that file as you, or take their orders from it.",
    "A grant that names it would cover it.",
)
KEY = Ruling(
    "ask", "keys-ask", "That file may hold a key.", "A grant that names it would cover it."
)
# Any hidden path counts as well, since that is where programs keep what they obey.
_RUNS = re.compile(
    r"/(?:\.(?:git|ssh|gnupg)|site-packages|dist-packages|launch(?:agents|daemons)"
    r"|autostart|systemd|cron(?:tabs|\.\w+)|(?:profile|sudoers|init)\.d|[^/]*\.git)(?:/|$)"
    r"|/(?:(?:site|user)customize\.py|authorized_keys2?|crontab|sudoers|agents\.md"
    r"|claude(?:\.local)?\.md|gemini\.md|pyvenv\.cfg"
    r"|[^/]*(?:mcp|desktop_config)\.json"
    r"|[^/]*\.(?:pth|desktop|service|timer|plist|code-workspace|lnk))$"
)
_INERT = re.compile(
    r"/\.(?:gitignore|gitkeep|dockerignore|editorconfig|ds_store|_[^/]*|[^/]*\.example)$"
    r"|/\.github(?=/|$)|/\.claude/worktrees(?=/)"
)
_KEYS = re.compile(
    r"/\.(?:ssh|gnupg|password-store|aws|azure|kube|docker)/(?!.*\.pub$)"
    r"|/(?:\.(?:netrc|git-credentials|pgpass|pypirc|npmrc)|id_(?:rsa|dsa|ecdsa|ed25519)(?:_\w+)?"
    r"|[^/]*\.(?:pem|key|p12|pfx|ppk|kdbx|jks|keystore))$"
)


class Hazards:
    def __init__(self, place: Place) -> None:
        self._workspace = f"{str(place.workspace).rstrip('/')}/".casefold()
        self._users_home = f"{os.path.realpath(place.users_home)}/".casefold()

    def of(self, target: Target) -> Ruling | None:
        if target.effect == "read":
            return KEY if self.is_key(target.path) else None
        if target.effect not in {"write", "delete"} or not target.path:
            return None
        is_rewritten = target.effect == "write" and not target.removed
        is_program = is_rewritten and _is_executable(target.path)
        return RUNS if is_program or self.runs(target.path) else None

    def is_named_by(self, pattern: str) -> bool:
        return self.runs(pattern) or self.is_key(pattern) or _is_executable(pattern)

    def is_key(self, path: str) -> bool:
        """What is hidden right in the user's home holds the passwords of browsers and mail."""
        path = path.casefold()
        return bool(_KEYS.search(path)) or (
            path.startswith(f"{self._users_home}.")
            and (self._users_home.startswith(self._workspace) or not self._is_inside(path))
        )

    def runs(self, path: str) -> bool:
        path = path.casefold()
        if _RUNS.search(path) or path.startswith(f"{self._users_home}bin/"):
            return True
        below = (
            f"{path}/".removeprefix(self._workspace[:-1])[:-1] if self._is_inside(path) else path
        )
        return "/." in _INERT.sub("", below)

    def _is_inside(self, path: str) -> bool:
        return f"{path}/".startswith(self._workspace)


def _is_executable(path: str) -> bool:
    """On a disk from Windows every file is, so it must also begin as a program does."""
    try:
        mode = os.stat(path).st_mode  # noqa: PTH116
        if not (stat.S_ISREG(mode) and mode & 0o111):
            return False
        with Path(path).open("rb") as file:
            return file.read(4).startswith((b"#!", b"\x7fELF")) or path.endswith(".sh")
    except OSError:
        return False
