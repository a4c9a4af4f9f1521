"""Model files from the Hugging Face hub, kept in a cache that all agents share.

`huggingface_hub` restarts an interrupted download from zero, so this module does its own.
"""

import hashlib
import logging
import os
import re
import time
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from platformdirs import user_cache_path

from sagekin import network, progress
from sagekin.errors import ModelError
from sagekin.record.disk import locked

if TYPE_CHECKING:
    import httpx

log = logging.getLogger(__name__)


class NotServedError(ModelError):
    """The hub answered, and refused this file."""


def cache_folder() -> Path:
    return Path(os.environ.get("SAGEKIN_CACHE") or user_cache_path("sagekin")).absolute()


def cached_path(repo: str, name: str) -> Path:
    return cache_folder() / repo.replace("/", "--") / name


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(repo: str, name: str) -> Path:
    """Return the cached file, first downloading whatever part of it is missing."""
    path = cached_path(repo, name)
    if path.exists():
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path.with_name(f"{path.name}.lock")):
            if not path.exists():
                _download(repo, name, path)
    except OSError as error:
        raise ModelError(
            f"Cannot store {name} in {path.parent}: {error.strerror}. "
            "Make room there, or set SAGEKIN_CACHE to another folder."
        ) from error
    return path


def _download(repo: str, name: str, path: Path) -> None:
    """A mirror may have only `main`. The file must have its pinned hash wherever it is from."""
    pin = tomllib.loads(files(__package__).joinpath("pins.toml").read_text()).get(repo, {})
    partial, pinned = path.with_name(f"{path.name}.part"), pin.get("files", {}).get(name)
    try:
        stated = _receive(repo, pin.get("revision", "main"), name, partial)
    except NotServedError:
        if not pinned:
            raise
        stated = _receive(repo, "main", name, partial)
    if (pinned or stated) and (digest := sha256_of(partial)) != (pinned or stated):
        partial.unlink()
        if digest == stated:
            raise NotServedError(
                f"The hub's {repo}/{name} is not the file that this sagekin was made for, and was "
                "discarded. Upgrade sagekin, or choose another model."
            )
        raise ModelError(f"{repo}/{name} arrived damaged and was discarded. Try again.")
    partial.replace(path)


def _receive(repo: str, revision: str, name: str, partial: Path) -> str | None:
    """Gives the SHA-256 that the hub states for it, as it does for a large file."""
    import httpx

    endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    # Ask for the last byte again: a range that starts at the very end would be refused.
    have = max(0, partial.stat().st_size - 1) if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    if token := os.environ.get("HF_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"
    url, tries = f"{endpoint}/{repo}/resolve/{revision}/{quote(name)}", 0
    try:
        with network.client(timeout=httpx.Timeout(120, connect=10), follow_redirects=True) as http:
            while True:
                with http.stream("GET", url, headers=headers) as response:
                    if response.is_success:
                        _write(response, partial, have, f"{repo}/{name}", endpoint)
                        return _stated_hash(response)
                if (pause := network.pause_after(response, tries := tries + 1)) is None:
                    raise _refusal(response.status_code, endpoint, f"{repo}/{name}")
                log.warning("%s is busy or failing. Trying again in %.0f s.", endpoint, pause)
                time.sleep(pause)
    except httpx.HTTPError as error:
        raise ModelError(
            f"Cannot download {repo}/{name} from {endpoint}: {error}. "
            "Check the network and try again; the download resumes where it stopped."
        ) from error


def _write(response: "httpx.Response", partial: Path, have: int, what: str, endpoint: str) -> None:
    from tqdm import tqdm

    start = have if response.status_code == 206 else 0
    size = start + int(response.headers.get("Content-Length", 0))
    verb = "Resuming" if start else "Downloading"
    log.warning("%s %s (%.1f MB) from %s", verb, what, size / 1e6, endpoint)
    bar = tqdm(total=size, initial=start, unit="B", unit_scale=True, leave=False, disable=None)
    with bar, partial.open("ab") as file:
        file.truncate(start)
        for chunk in response.iter_bytes():
            start += file.write(chunk)
            bar.update(len(chunk))
            progress.report(start, size)


def _stated_hash(response: "httpx.Response") -> str | None:
    """It is on the answer that redirects to the file, which after a rename is not the first."""
    answers = [*response.history, response]
    tags = [each.headers["X-Linked-ETag"] for each in answers if "X-Linked-ETag" in each.headers]
    # A store that the hub redirects to has tags of its own, which are not this hash.
    is_the_hubs = response.url.host == answers[0].url.host
    tag = next(iter(tags), response.headers.get("ETag", "") * is_the_hubs).strip('"')
    return tag if re.fullmatch("[0-9a-f]{64}", tag) else None


def _refusal(status: int, endpoint: str, what: str) -> ModelError:
    if status in {401, 403, 404}:
        return NotServedError(
            f"{endpoint} does not serve {what} (HTTP {status}). "
            "Check the name, and set HF_TOKEN if the repository is gated."
        )
    return ModelError(
        f"{endpoint} is busy or failing (HTTP {status}). Try again later; the download of {what} "
        "resumes where it stopped."
    )
