"""Agent cards: ERC-721 metadata and an ERC-8004 registration in one, derived from a persona.

The same inputs give the same bytes. Nothing is minted, signed on a chain or sent.
"""

import hashlib
import json
import re
from base64 import b32encode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rfc8785

from sagekin.errors import InputError, VerificationError
from sagekin.record.identity.profile import Identity

REGISTRATION = "https://eips.ethereum.org/EIPS/eip-8004#registration-v1"
FOLDER = "agents"
MAX_BYTES = 10_000_000
DOCTRINE = [
    "/persona",
    "/name",
    "/source",
    "/format",
    "/system_prompt",
    "/mantra",
    "/oath",
    "/bdi/beliefs",
    "/skills/primary",
    "/skills/taxonomy",
    "/skills/defer_triggers",
    "/skills/validation",
    "/safety",
    "/embodiment",
    "/token/intelligence/tool_allowlist",
]
_SIMPLE_KEYS = {"name", "system_prompt", "description", "image", "id"}


def keccak(data: bytes) -> str:
    """Ethereum's hash, which is not SHA3-256."""
    from Crypto.Hash import keccak as algorithm

    return "0x" + algorithm.new(digest_bits=256, data=data).hexdigest()


def cid(data: bytes) -> str:
    raw = b"\x01\x55\x12\x20" + hashlib.sha256(data).digest()
    return "b" + b32encode(raw).decode().lower().rstrip("=")


def pinned(data: bytes) -> dict[str, Any]:
    return {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest(), "cid": cid(data)}


def hashes(card: bytes, name: str) -> dict[str, Any]:
    """The CID is of the file's bytes, and the metadataRoot of its canonical form."""
    return pinned(card) | {"metadataRoot": keccak(_canonical(parsed(card, name), name))}


def read(file: Path) -> bytes:
    if not file.is_file():
        raise InputError(f"There is no file {file}. Check the path.")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    return file.read_bytes()


def parsed(data: bytes, name: str) -> Any:
    try:
        return json.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise InputError(f"{name}:{line}: This is not JSON in UTF-8 ({error}).") from None


def encoded(document: object) -> bytes:
    return (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode()


def _canonical(value: Any, name: str) -> bytes:
    try:
        return rfc8785.dumps(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} has no canonical form: {error}.") from None


@dataclass(frozen=True)
class Persona:
    """A Savante persona, or a simple one: a `name`, a `system_prompt`, and little else."""

    data: bytes
    fields: Mapping[str, Any]
    doctrine_root: str

    @classmethod
    def parse(cls, data: bytes, name: str) -> "Persona":
        fields = parsed(data, name)
        for key in ("name", "system_prompt"):
            if not (isinstance(fields, dict) and isinstance(fields.get(key), str)):
                raise InputError(f"{name} is not a persona: it needs a /{key}, as text.")
        _canonical([fields.get(key) for key in _SIMPLE_KEYS], name)
        is_simple, doctrine = fields.keys() <= _SIMPLE_KEYS, b""
        for pointer in DOCTRINE:
            value = fields
            for key in pointer.split("/")[1:]:
                if not (is_simple or (isinstance(value, dict) and key in value)):
                    raise InputError(f"{name} has no {pointer}, which its doctrine root covers.")
                value = (value or {}).get(key)
            doctrine += pointer.encode() + b"\x1f" + _canonical(value, name) + b"\x1e"
        return cls(data, fields, keccak(doctrine))

    @property
    def slug(self) -> str:
        name = str(self.fields.get("persona") or self.fields["name"])
        return "-".join(re.findall("[a-z0-9]+", name.lower()))[:64] or self.doctrine_root[2:10]

    def card(self, skills: Mapping[str, bytes]) -> dict[str, Any]:
        """`skills` are the bytes of each SKILL.md, by name."""
        texts = {key: value for key, value in self.fields.items() if isinstance(value, str)}
        identified = (
            [{"name": "Web4", "endpoint": texts["id"], "version": "1"}] if "id" in texts else []
        )
        return {
            "type": REGISTRATION,
            "name": texts["name"],
            "description": texts.get("description")
            or texts.get("mantra")
            or texts["system_prompt"][:280],
            "image": texts.get("image") or _emblem(self.doctrine_root),
            "attributes": [{"trait_type": "skill", "value": name} for name in sorted(skills)],
            "services": identified,
            "x402Support": False,
            "active": True,
            "registrations": [],
            "supportedTrust": [],
            "sagekin": {
                "status": "not_yet_minted",
                "doctrineRoot": self.doctrine_root,
                "persona": pinned(self.data),
                "skills": {name: pinned(skills[name]) for name in sorted(skills)},
            },
        }


def _emblem(root: str) -> str:
    """A small symmetric picture, held in the card itself."""
    bits = int(root, 16)
    cells = [(x, y) for y in range(5) for x in range(5) if bits >> (3 * y + abs(x - 2)) & 1]
    path = "".join(f"M{x} {y}h1v1h-1z" for x, y in cells)
    svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-1 -1 7 7">'
    svg += f'<path fill="#{root[2:8]}" d="{path}"/></svg>'
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"


def family(personas: Sequence[Persona], skills: Mapping[str, bytes]) -> dict[str, bytes]:
    """Every file of `agents/`, by its path: each persona and card, the index and the ledger."""
    if not personas:
        raise InputError(f"There are no personas in {FOLDER}/. `sagekin card build` writes them.")
    files: dict[str, bytes] = {}
    index, roots = [], {}
    for persona in sorted(personas, key=lambda each: each.slug):
        if persona.slug in roots:
            raise InputError(f"Two personas are called {persona.slug}. Rename one.")
        card, path = encoded(persona.card(skills)), f"{FOLDER}/{persona.slug}.agentcard.json"
        files |= {f"{FOLDER}/{persona.slug}.persona": persona.data, path: card}
        index.append({"name": persona.fields["name"], "path": path} | hashes(card, path))
        roots[persona.slug] = persona.doctrine_root
    files |= {f"{FOLDER}/skills/{name}.md": skills[name] for name in sorted(skills)}
    files[f"{FOLDER}/index.json"] = encoded({"status": "not_yet_minted", "cards": index})
    artifacts = [{"path": path} | pinned(data) for path, data in files.items()]
    return files | {
        f"{FOLDER}/ledger.json": encoded({"doctrine_roots": roots, "artifacts": artifacts})
    }


def inputs_in(folder: Path) -> tuple[list[Persona], dict[str, bytes]]:
    """What the cards in a folder were derived from."""
    files = sorted((folder / FOLDER).glob("*.persona"))
    skills = {file.stem: read(file) for file in (folder / FOLDER / "skills").glob("*.md")}
    return [Persona.parse(read(file), str(file)) for file in files], skills


def check(folder: Path, files: Mapping[str, bytes]) -> None:
    """Raises VerificationError unless `folder` has these files, and `agents/` no others."""
    present = (path for path in (folder / FOLDER).rglob("*") if path.is_file())
    for name in sorted({*files, *(path.relative_to(folder).as_posix() for path in present)}):
        file = folder / name
        if not (
            file.is_file()
            and file.stat().st_size == len(files.get(name, b""))
            and file.read_bytes() == files.get(name)
        ):
            raise VerificationError(
                f"{file} is not what its sources give. It, or one of them, was changed."
            )


def persona_of(agent: Identity) -> Persona:
    """The agent itself, as what its card is derived from."""
    fields = {"name": agent.name, "id": agent.id, "system_prompt": agent.persona}
    return Persona.parse(encoded(fields), "The agent's persona")
