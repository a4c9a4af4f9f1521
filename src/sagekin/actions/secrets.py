"""Putting secrets into an act at the last moment."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from sagekin.actions.tools.protocol import Args, ToolError
from sagekin.record.identity.vault import PLACEHOLDER, rewritten

_SHELL_PARTS = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^'"\\]+""", re.S)


def filled(value: Any, secrets: Mapping[str, str], user: str) -> Any:
    """JSON values with each placeholder replaced. One that `user` was not lent is an error."""

    def secret(found: re.Match[str]) -> str:
        if found[1] not in secrets:
            raise ToolError(
                f"The vault lends no secret {found[1]} to {user} here. See `sagekin vault list`."
            )
        return secrets[found[1]]

    return rewritten(value, lambda text: PLACEHOLDER.sub(secret, text), keys=True)


def in_request(args: Args, secrets: Mapping[str, str], user: str) -> Args:
    """In an address, a secret is encoded, or a # in it would end it."""
    encoded = {name: quote(value, safe="") for name, value in secrets.items()}
    return {
        key: filled(item, encoded if key == "url" else secrets, user) for key, item in args.items()
    }


def in_command(command: str, secrets: Mapping[str, str], user: str) -> str:
    """It names a variable instead, which no shell parses and `ps` does not show."""

    def part(found: re.Match[str]) -> str:
        form = {"'": "'\"${%s}\"'", '"': "${%s}"}.get(found[0][0], '"${%s}"')
        return str(filled(found[0], {name: form % name for name in secrets}, user))

    return _SHELL_PARTS.sub(part, command)
