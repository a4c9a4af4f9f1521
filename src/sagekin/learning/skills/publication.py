"""A skill and its record as a folder that a stranger can check offline, and `datasets` can load."""

import hashlib
import json
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sagekin.errors import InputError, VerificationError
from sagekin.learning.skills import history, lines
from sagekin.learning.skills.cases import CASES
from sagekin.learning.skills.edits import REJECTED
from sagekin.learning.skills.events import described
from sagekin.learning.skills.history import ROAD, History
from sagekin.learning.skills.lines import HISTORY, MEMORY, Line
from sagekin.learning.skills.revisions import TEXTS
from sagekin.learning.skills.skill import FILE, Skill
from sagekin.record import Signer
from sagekin.record.identity import cards, lct
from sagekin.record.identity.cards import Persona
from sagekin.record.signatures import verify_signature

SUMMARY, CARD = "publication.json", "README.md"
_NOT_WORDING = re.compile(r"|[0-9a-f]{40,64}|\d{4}-\d\d-\d\d|memory-\d+|sagekin/\w+#[\w:]+")
_MARK = "<!-- Derived by `sagekin skill publish`. -->"
# A table's column has one type, and a line's key may have any. So text stays text, and all else
# that is not an integer in an integer's column is given as JSON.
_COLUMNS = {
    "memory": "id date question answer observation improvement finish limit:int limit_reason "
    "deliveries:int usage timings sampling carrier skill response_sha256",
    "history": "n:int version id date memory_line:int question answer improvement limit:int "
    "prompt_tokens:int completion_tokens:int headroom:int carrier",
}


@dataclass(frozen=True)
class Publication:
    """Nothing is on disk until `write`. `texts` is all the wording that would become public."""

    files: dict[str, bytes]
    texts: list[str]

    def write(self, folder: Path) -> None:
        """It replaces only what an earlier publication of a shorter record put there."""
        earlier = _still_as_published(folder)
        for name, data in self.files.items():
            present = lines.content(folder / name)
            grows = name in {MEMORY, CASES, REJECTED} and data.startswith(present)
            ours = name != MEMORY and (name in earlier or name == HISTORY)
            if present and present != data and not (grows or ours):
                raise InputError(f"{folder / name} is not ours to replace. Use another folder.")
        for name in earlier - self.files.keys():
            (folder / name).unlink()
        write_all(folder, self.files)


def write_all(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        if not (folder / name).exists() or lines.content(folder / name) != data:
            lines.replace(folder / name, data)


def _present(folder: Path) -> dict[str, Path]:
    """Every file but links, and what git keeps."""
    found = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {
        name: path
        for name, path in found.items()
        if path.is_file() and not (path.is_symlink() or name.startswith(".git"))
    }


def _still_as_published(folder: Path) -> set[str]:
    try:
        listed = dict(json.loads(lines.content(folder / SUMMARY))["files"])
    except (ValueError, KeyError, TypeError):
        return set()
    files = ((name, path) for name, path in _present(folder).items() if name in listed)
    return {SUMMARY} | {name for name, path in files if _sha256(path) == listed[name]}


def _sha256(file: Path) -> str:
    return hashlib.sha256(lines.content(file)).hexdigest()


def prepare(skill: Skill, personas: Sequence[Persona], signer: Signer, date: str) -> Publication:
    folder, past = skill.folder, history.of(skill.folder)
    if not past.verified:
        raise InputError(f"{skill.name} has no verified interaction to publish yet.")
    derived = _derived(skill, personas)
    brought = {
        name: lines.content(path)
        for name, path in _present(folder).items()
        if name not in {*derived, SUMMARY} and not name.startswith(f"{cards.FOLDER}/")
    }
    files = brought | derived
    summary = _summary(skill, past) | {
        "skill": described(skill),
        "date": date,
        "publisher": {"id": lct.lct_id(signer.public_key), "public_key": signer.public_key.hex()},
        "files": {name: hashlib.sha256(data).hexdigest() for name, data in sorted(files.items())},
    }
    files[SUMMARY] = cards.encoded(summary | {"signature": signer.sign(_signed(summary)).hex()})

    written = [lines.read(folder / name) for name in (MEMORY, CASES, REJECTED)]
    texts = [skill.text.strip(), *_strings([[each.fields for each in personas], written])]
    for name, data in brought.items():
        text = f"({len(data):,} bytes)" if b"\0" in data else data.decode(errors="replace")
        if name.startswith(TEXTS):
            texts += [row for row in text.splitlines() if row not in skill.text]
        elif name not in {CASES, REJECTED}:
            texts.append(f"{name}:\n{text.strip()}")
    return Publication(files, list(dict.fromkeys(texts)))


def verify(folder: Path) -> dict[str, Any]:
    """Returns the summary, or raises VerificationError."""
    summary = cards.parsed(cards.read(folder / SUMMARY), str(folder / SUMMARY))
    try:
        key, signature = bytes.fromhex(summary["publisher"]["public_key"]), summary.pop("signature")
        verify_signature(key, bytes.fromhex(signature), _signed(summary), what=SUMMARY)
        listed: dict[str, str] = dict(summary["files"])
        claims = {"id": summary["publisher"]["id"], "sha256": summary["skill"]["sha256"]}
    except (KeyError, TypeError, ValueError):
        raise VerificationError(f"{folder / SUMMARY} lacks its publisher or its files.") from None
    present = _present(folder)
    for name in sorted({*listed, *present} - {SUMMARY}):
        if name not in present or _sha256(present[name]) != listed.get(name):
            raise VerificationError(f"{folder / name} was added, changed or removed since.")
    skill = Skill.read(folder)
    files = _derived(skill, cards.inputs_in(folder)[0])
    cards.check(folder, files)
    derived = _summary(skill, history.of(folder))
    is_true = (
        claims == {"id": lct.lct_id(key), "sha256": skill.sha256} and files.keys() <= listed.keys()
    )
    if not is_true or _signed({name: summary.get(name) for name in derived}) != _signed(derived):
        raise VerificationError(f"{folder / SUMMARY} does not say what the record shows.")
    return dict(summary)


def _signed(summary: Mapping[str, object]) -> bytes:
    return b"sagekin publication\n" + json.dumps(summary, sort_keys=True).encode()


def _derived(skill: Skill, personas: Sequence[Persona]) -> dict[str, bytes]:
    folder, past = skill.folder, history.of(skill.folder)
    return {
        FILE: skill.text.encode(),
        MEMORY: lines.content(folder / MEMORY),
        HISTORY: past.encoded(history.author_of(folder)),
        "data/memory.jsonl": _table(lines.read(folder / MEMORY), _COLUMNS["memory"]),
        "data/history.jsonl": _table(past.verified, _COLUMNS["history"]),
        CARD: _dataset_card(skill, past).encode(),
        **cards.family(personas, {skill.name: skill.text.encode()}),
    }


def _summary(skill: Skill, past: History) -> dict[str, Any]:
    spare, count = [row["headroom"] for row in past.verified] or [0], len(past.verified)
    last = past.verified[-1] if past.verified else {}
    return {
        "kind": "sagekin.skill_publication/1",
        "name": skill.name,
        "iteration": count,
        "version": past.version,
        "road": ROAD,
        "remaining": max(0, ROAD - count),
        "verified": count,
        "refused": len(past.refused),
        "headroom": {"least": min(spare), "median": statistics.median(spare), "most": max(spare)},
        "last_verified": {key: last.get(key) for key in ("id", "date", "version", "memory_line")},
        "derivation": f"{HISTORY} from {MEMORY}, by the three checks of sagi.skill_history/1",
    }


def _table(rows: Sequence[Line], columns: str) -> bytes:
    def cell(value: object, is_count: bool) -> object:
        if is_count:
            return int(value) if isinstance(value, int) and abs(value) < 1 << 63 else None
        return (
            value if value is None or isinstance(value, str) else json.dumps(value, sort_keys=True)
        )

    kinds = {name.removesuffix(":int"): name.endswith(":int") for name in columns.split()}
    cells = ({name: cell(row.get(name), kind) for name, kind in kinds.items()} for row in rows)
    return "".join(json.dumps(each) + "\n" for each in cells).encode()


def _dataset_card(skill: Skill, past: History) -> str:
    configs = "".join(
        f"- config_name: {name}\n  data_files: data/{name}.jsonl\n" for name in _COLUMNS
    )
    info = ""
    for name, columns in _COLUMNS.items():
        info += f"- config_name: {name}\n  features:\n"
        for column in columns.split():
            kind = "int64" if column.endswith(":int") else "string"
            info += f'  - name: "{column.removesuffix(":int")}"\n    dtype: {kind}\n'
    return (
        f'---\npretty_name: "{skill.name}"\nconfigs:\n{configs}dataset_info:\n{info}---\n'
        f"{_MARK}\n\n# {skill.name}\n\n{past.summary}.\n\n"
        f"`{FILE}` is the skill, and `{MEMORY}` holds every interaction with it. `{HISTORY}` holds "
        "those that were delivered once, within their limit, with at most one change. The `memory` "
        "and `history` configs are the same two as tables. The cards under `agents/` are not "
        "minted.\n\n`sagekin skill verify .` checks this folder offline.\n"
    )


def _strings(value: object) -> list[str]:
    """Hashes, ids and dates are not wording."""
    if isinstance(value, Mapping | list):
        items = value.values() if isinstance(value, Mapping) else value
        return [text for item in items for text in _strings(item)]
    return [value] if isinstance(value, str) and not _NOT_WORDING.fullmatch(value) else []
