"""The bubblewrap sandbox: the system's programs, the workspace, and nothing else."""

import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from sagekin.actions.tools.protocol import Place

PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
ORIGINAL = "/original"
SCRATCH_BYTES = 256 << 20
MOST_MOUNTS = 400
"""Of each kind. bubblewrap takes 9,000 arguments, and each mount is slower than the last."""
_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"]
_SYSTEM += [f"/etc/{name}" for name in ("alternatives", "ld.so.cache", "localtime", "fonts")]
_SYSTEM += ["/etc/passwd", "/etc/group"]
# Root keeps its capabilities unless they are dropped by name.
_APART = ["--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent"]


def is_available() -> bool:
    return not why_missing()


@cache
def why_missing() -> str:
    """Some kernels and containers refuse the namespaces, so it is tried rather than assumed."""
    if sys.platform != "linux":
        return "Only Linux has one."
    if not shutil.which("bwrap"):
        return "Installing bubblewrap gives one."
    trial = subprocess.run([*_base(), "/bin/sh", "-c", ":"], capture_output=True, check=False)
    if not trial.returncode:
        return ""
    with suppress(OSError):
        if APPARMOR.read_text().strip() == "1":
            return (
                "AppArmor keeps bubblewrap from making one, as on Ubuntu from 24.04. Install "
                "apparmor-profiles, link /usr/share/apparmor/extra-profiles/bwrap-userns-restrict "
                "into /etc/apparmor.d, and run `sudo systemctl reload apparmor`."
            )
    said = trial.stderr.decode(errors="replace").strip()[:200]
    return f"bubblewrap fails ({said}). The kernel or the container must allow user namespaces."


def _base() -> list[str]:
    words = [str(shutil.which("bwrap")), *_APART]
    for path in map(Path, _SYSTEM):
        if path.is_symlink() and path.is_dir():
            words += ["--symlink", str(path.readlink()), str(path)]
        else:
            words += ["--ro-bind-try", str(path), str(path)]
    words += ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]
    for scratch in ("/tmp", "/dev/shm"):
        words += ["--size", str(SCRATCH_BYTES), "--tmpfs", scratch]
    return words


def wrapper(place: Place, *, on_a_copy: bool = False) -> list[str]:
    """The words that go before a command.

    On a copy, the workspace's own path holds scratch space, so that not even an absolute path or a
    link leads to the real files. Those can be read under `ORIGINAL`.
    """
    workspace = str(place.workspace)
    hidden = [*place.own, *place.unreadable, *_programs(place.banned)]
    hidden = _fewer([path for path in hidden if _is_visible(path, place)])
    frozen = _fewer([path for path in (*place.code, *place.unwritable) if _is_visible(path, place)])

    words = [*_base(), "--bind", workspace, workspace]
    if on_a_copy:
        words = [*_base(), "--ro-bind", workspace, ORIGINAL]
        words += ["--size", str(SCRATCH_BYTES), "--tmpfs", workspace]
        return [*words, *_hiding(hidden, place.workspace, Path(ORIGINAL)), *_closing(workspace)]
    # A mount point cannot be renamed. Otherwise a command could carry a path out of its rule.
    above = {folder for path in hidden + frozen for folder in path.parents}
    for folder in sorted(each for each in above if place.workspace in each.parents):
        words += ["--bind", str(folder), str(folder)]
    for path in frozen:
        words += ["--ro-bind", str(path), str(path)]
    return [*words, *_hiding(hidden, place.workspace, place.workspace), *_closing(workspace)]


def _hiding(hidden: Sequence[Path], workspace: Path, shown_at: Path) -> Iterator[str]:
    for path in hidden:
        at = str(shown_at / path.relative_to(workspace) if path.is_relative_to(workspace) else path)
        yield from (
            ["--tmpfs", at, "--remount-ro", at] if path.is_dir() else ["--ro-bind", "/dev/null", at]
        )


def _closing(workspace: str) -> list[str]:
    return ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", workspace, "--"]


def _fewer(paths: Sequence[Path]) -> list[Path]:
    """Each takes a mount. Past the limit, the folders that hold the most stand in for them."""
    kept = set(paths)
    while True:
        kept = {path for path in kept if kept.isdisjoint(path.parents)}
        counts = Counter(folder for path in kept for folder in path.parents)
        if (excess := len(kept) + len(counts) - MOST_MOUNTS) <= 0 or len(kept) == 1:
            return sorted(kept)
        # The deepest folders that each save a good share, so that little else is caught.
        share = min(max(2, excess // 16), max(counts.values()))
        full = {folder for folder, count in counts.items() if count >= share}
        kept |= full - {folder.parent for folder in full if folder.parent != folder}


def _is_visible(path: Path, place: Place) -> bool:
    return path.exists() and any(map(path.is_relative_to, [str(place.workspace), *_SYSTEM]))


def _programs(names: tuple[str, ...]) -> Iterator[Path]:
    """The files themselves, so that no script, alias or other path can start them. Every
    command needs the shell, so that one is kept back by its name alone.
    """
    for name in names:
        for folder in PATH.split(":"):
            if (path := Path(folder, name)).is_file() and not path.samefile("/bin/sh"):
                yield path.resolve()
