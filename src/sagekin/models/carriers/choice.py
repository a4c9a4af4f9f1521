"""From the spec that the owner typed to a carrier."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

from sagekin.errors import InputError
from sagekin.models import keys, weights
from sagekin.models.carriers.protocol import Carrier, is_this_machine
from sagekin.models.carriers.quirks import Quirks
from sagekin.plugins import plugins
from sagekin.record.home import Home

MIN_CONTEXT = 1024
MAX_CONTEXT = 1 << 20


@dataclass(frozen=True)
class ModelChoice:
    """The newest one in the record is in force. `name` picks among a server's models."""

    KIND: ClassVar[str] = "model"
    spec: str = "smollm3"
    name: str | None = None
    context: int | None = None
    native_tools: bool | None = None
    """Whether to use a server's own tool calls. None leaves it to what the server says."""

    @property
    def scheme(self) -> str:
        if self.spec in weights.PRESETS or self.spec.startswith(("hf:", "/")):
            return "embedded"
        return self.spec.partition(":")[0].lower()

    @property
    def server(self) -> str | None:
        """The scheme, host and port of an OpenAI-compatible one."""
        return _split(self.spec)[0] if self.scheme in {"http", "https"} else None

    @property
    def is_elsewhere(self) -> bool:
        """Whether what it is sent leaves this machine, as far as its address shows."""
        if self.scheme == "ollama":
            from sagekin.models.carriers.ollama import address

            return not is_this_machine(urlsplit(address()).hostname)
        return bool(self.server) and not is_this_machine(urlsplit(self.spec).hostname)

    @property
    def warning(self) -> str:
        """What the owner should know before anything of theirs is sent to it, if anything."""
        return (
            f"{self.spec} is not on this machine. It is sent your messages, and the notes and "
            "files that bear on them."
        ) * self.is_elsewhere

    def checked(self) -> "ModelChoice":
        """This choice as it should be stored. Contacts nothing."""
        if self.context is not None and not MIN_CONTEXT <= self.context <= MAX_CONTEXT:
            raise InputError(f"A context has {MIN_CONTEXT:,} to {MAX_CONTEXT:,} tokens.")
        if self.spec.lower() in weights.PRESETS:
            return replace(self, spec=self.spec.lower())
        if self.spec.startswith("hf:"):
            weights.hub_file(self.spec)
        elif self.scheme in {"http", "https"}:
            _split(self.spec)
        elif (file := Path(self.spec).expanduser()).is_file():
            if not weights.is_gguf(file):
                raise InputError(f"{file} is damaged or is not a GGUF model. Download it again.")
            return replace(self, spec=str(file.absolute()))
        elif self.spec.lower().endswith(".gguf"):
            raise InputError(f"There is no file {file}. Check the path.")
        elif not self.spec.partition(":")[2] or self.scheme not in {"ollama", *plugins("carriers")}:
            raise InputError(
                f"{self.spec!r} is not a model. Use {', '.join(weights.PRESETS)}, a .gguf file, "
                "hf:OWNER/REPO/FILE, ollama:NAME, or the URL of an OpenAI-compatible server."
            )
        return self

    def open(self, prefixes: Path, home: Home | None = None) -> Carrier:
        """The `home` has a server's key, and what has been learned of it.

        The carriers are imported here because commands without a model must start fast.
        """
        rest = self.spec.partition(":")[2]
        quirks = Quirks.of(home.path, self.spec, self.name) if home else Quirks()
        match self.scheme:
            case "embedded":
                from sagekin.models.carriers.embedded import EmbeddedCarrier

                return EmbeddedCarrier(self.spec, self.context, prefixes)
            case "ollama":
                from sagekin.models.carriers.ollama import OllamaCarrier

                return OllamaCarrier(rest, self.context, self.native_tools, quirks)
            case "http" | "https":
                from sagekin.models.carriers.openai import OpenAICarrier
                from sagekin.models.carriers.server import Server

                root, api = _split(self.spec)
                advice = "Check that it is running, or choose another with `sagekin model use`."
                server = Server(
                    root, advice=advice, key=keys.find(home.vault if home else None, root)
                )
                return OpenAICarrier(
                    server, api, self.name, self.context, self.native_tools, quirks
                )
            case scheme if scheme in plugins("carriers"):
                folder = [prefixes.parent] if scheme == "fleet" else []  # It needs the keys there.
                carrier: Carrier = plugins("carriers")[scheme].load()(rest, *folder)
                return carrier
        raise InputError(f"No installed package runs {self.spec}. Run `sagekin model use`.")


@dataclass(frozen=True)
class StrongerChoice(ModelChoice):
    """With an empty `spec`, there is none."""

    KIND: ClassVar[str] = "stronger-model"


def _split(url: str) -> tuple[str, str]:
    """The server, and the path of its API, from the URL as people paste it."""
    try:
        parts = urlsplit(url)
        valid = parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"{url} is not a URL such as http://127.0.0.1:8080/v1.")
    if parts.username or parts.query:
        raise InputError("The URL would be recorded, so keep keys out of it: use --key.")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return f"{parts.scheme}://{parts.netloc}", path or "/v1"
