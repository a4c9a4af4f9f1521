"""Putting secrets into an act at the last moment."""

from collections.abc import Mapping
from typing import Any

import msgspec

from sagekin.identity.vault import PLACEHOLDER, substituted
from sagekin.tools.protocol import ToolError


def filled(value: Any, secrets: Mapping[str, str], user: str) -> Any:
    """JSON values with each placeholder replaced. One that `user` was not lent is an error."""
    for name in PLACEHOLDER.findall(msgspec.json.encode(value).decode()):
        if name not in secrets:
            raise ToolError(
                f"The vault lends no secret {name} to {user} here. "
                f"`sagekin vault set {name} --tool {user}` would."
            )
    table = {f"{{{{secret:{name}}}}}": secret for name, secret in secrets.items()}
    return substituted(value, PLACEHOLDER, table)
