"""Model files from the Hugging Face hub, kept in a cache that all agents share.

`huggingface_hub` restarts an interrupted download from zero, so this module does its own.
"""

import hashlib
import logging
import os
import re
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_cache_path

from sagekin import progress
from sagekin.errors import ModelError
from sagekin.record.disk import locked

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
    import httpx
    from tqdm import tqdm

    endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    partial = path.with_name(f"{path.name}.part")
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"}
    if have:
        # Ask for the last byte again: a range that starts at the very end would be refused.
        have -= 1
        headers["Range"] = f"bytes={have}-"
    if token := os.environ.get("HF_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"
    url = f"{endpoint}/{repo}/resolve/main/{quote(name)}"
    try:
        with httpx.stream(
            "GET",
            url,
            headers=headers,
            follow_redirects=True,
            timeout=httpx.Timeout(120, connect=10),
        ) as response:
            if response.status_code in {401, 403, 404}:
                raise NotServedError(
                    f"{endpoint} does not serve {repo}/{name} (HTTP {response.status_code}). "
                    "Check the name, and set HF_TOKEN if the repository is gated."
                )
            response.raise_for_status()
            start = have if response.status_code == 206 else 0
            size = start + int(response.headers.get("Content-Length", 0))
            verb = "Resuming" if start else "Downloading"
            log.warning("%s %s/%s (%.1f MB) from %s", verb, repo, name, size / 1e6, endpoint)
            bar = tqdm(
                total=size, initial=start, unit="B", unit_scale=True, leave=False, disable=None
            )
            with bar, partial.open("ab") as file:
                file.truncate(start)
                for chunk in response.iter_bytes():
                    bar.update(file.write(chunk))
                    progress.report(file.tell(), size)
    except httpx.HTTPError as error:
        raise ModelError(
            f"Cannot download {repo}/{name} from {endpoint}: {error}. "
            "Check the network and try again; the download resumes where it stopped."
        ) from error
    # The hub tags a large file with its SHA-256, on the answer that redirects to the file.
    first = (response.history or [response])[0].headers
    tag = (first.get("X-Linked-ETag") or first.get("ETag", "")).strip('"')
    if re.fullmatch("[0-9a-f]{64}", tag) and sha256_of(partial) != tag:
        partial.unlink()
        raise ModelError(f"{repo}/{name} arrived damaged and was discarded. Try again.")
    partial.replace(path)
