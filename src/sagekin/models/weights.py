"""Find the GGUF file that a model spec names, fetching it if need be, and know its hash."""

import hashlib
import logging
import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sagekin.errors import InputError, ModelError
from sagekin.models import hub
from sagekin.record.disk import locked, replacing, write_whole

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Preset:
    """A ready GGUF, and the publisher's weights to convert where the hub refuses it."""

    repo: str
    file: str
    source: str
    quantisation: str

    @property
    def converted(self) -> Path:
        return hub.cached_path(self.source, f"{Path(self.source).name}-{self.quantisation}.gguf")


PRESETS = {
    "smollm3": Preset(
        "ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf", "HuggingFaceTB/SmolLM3-3B", "Q4_0"
    ),
    "smollm2-360m": Preset(
        "HuggingFaceTB/SmolLM2-360M-Instruct-GGUF",
        "smollm2-360m-instruct-q8_0.gguf",
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        "Q8_0",
    ),
}


@dataclass(frozen=True)
class _Hashed:
    size: int
    modified: int
    sha256: str


def hub_file(spec: str) -> tuple[str, str]:
    """Split `hf:OWNER/REPO/FILE` into the repository and the file."""
    match = re.fullmatch(r"hf:(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf)", spec)
    if not match:
        raise InputError(f"{spec} is not of the form hf:OWNER/REPO/FILE.gguf.")
    return match[1], match[2]


def on_disk(spec: str) -> Path | None:
    """The weights' file if it is already here. Downloads nothing."""
    if preset := PRESETS.get(spec):
        places = [hub.cached_path(preset.repo, preset.file), preset.converted]
    elif spec.startswith("hf:"):
        places = [hub.cached_path(*hub_file(spec))]
    else:
        places = [Path(spec)]
    return next((path for path in places if path.is_file()), None)


def obtain(spec: str) -> Path:
    if path := on_disk(spec):
        return path
    path = _fetch(spec)
    _memo(path).unlink(missing_ok=True)
    return path


def _fetch(spec: str) -> Path:
    if preset := PRESETS.get(spec):
        try:
            return hub.fetch(preset.repo, preset.file)
        except hub.NotServedError:
            log.warning("The hub refuses %s, so %s is converted here.", preset.repo, preset.source)
            return _convert(preset)
    if spec.startswith("hf:"):
        return hub.fetch(*hub_file(spec))
    raise ModelError(f"The model file {spec} is gone. Put it back, or run `sagekin model use`.")


def _convert(preset: Preset) -> Path:
    from sagekin.models.conversion import convert

    target = preset.converted
    target.parent.mkdir(parents=True, exist_ok=True)
    with locked(target.with_suffix(".lock")):
        if not target.exists():
            with replacing(target) as scratch:
                shards = convert(preset.source, preset.quantisation, scratch)
            for shard in shards:
                shard.unlink()
    return target


def is_gguf(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) == b"GGUF"
    except OSError:
        return False


def _memo(path: Path) -> Path:
    return hub.cache_folder() / "hashes" / hashlib.sha256(bytes(path.resolve())).hexdigest()


def sha256(path: Path) -> str:
    """The file's hash, computed once and again only when its size or date changes.

    A file of the owner's may change. One in our own cache should not, so that is damage.
    """
    path = path.resolve()
    memo = _memo(path)
    stat = path.stat()
    known = msgspec.json.decode(memo.read_bytes(), type=_Hashed) if memo.exists() else None
    if known and (known.size, known.modified) == (stat.st_size, stat.st_mtime_ns):
        return known.sha256
    digest = hub.sha256_of(path)
    if known and known.sha256 != digest:
        if path.is_relative_to(hub.cache_folder().resolve()):
            raise ModelError(
                f"The model file {path} has changed since it was fetched, so it is probably "
                "damaged. Delete it, and the next question fetches it again."
            )
        log.warning("The model file %s has changed. Replies now carry its new hash.", path)
    memo.parent.mkdir(parents=True, exist_ok=True)
    write_whole(memo, msgspec.json.encode(_Hashed(stat.st_size, stat.st_mtime_ns, digest)))
    return digest
