"""The files that have systemd or launchd keep `serve` running."""

import plistlib
import re
from collections.abc import Mapping, Sequence

_SYSTEMD = """\
# Save as ~/.config/systemd/user/sagekin.service, then: systemctl --user enable --now sagekin
[Unit]
Description=sagekin, a local agent
After=network.target

[Service]
ExecStart={command}
{environment}Restart=on-failure
RestartSec=5

[Install]
WantedBy=default.target"""


def systemd(command: Sequence[str], environment: Mapping[str, str]) -> str:
    settings = (f"Environment={_word(f'{name}={value}')}\n" for name, value in environment.items())
    words = (_word(each).replace("$", "$$") for each in command)
    return _SYSTEMD.format(command=" ".join(words), environment="".join(settings))


def _word(text: str) -> str:
    """In a unit, quotes take C's escapes, and % begins a specifier even there."""
    if re.fullmatch(r"[\w./=:-]+", text):
        return text
    escaped = re.sub(r"[\\\"\x00-\x1f]", lambda found: f"\\x{ord(found[0]):02x}", text)
    return f'"{escaped.replace("%", "%%")}"'


def launchd(command: Sequence[str], environment: Mapping[str, str]) -> str:
    job = {
        "Label": "local.sagekin",
        "ProgramArguments": list(command),
        "EnvironmentVariables": dict(environment),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
    }
    return plistlib.dumps(job).decode().rstrip()
