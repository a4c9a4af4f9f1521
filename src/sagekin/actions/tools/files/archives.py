"""Packing files into a zip or tar archive, and unpacking one."""

import lzma
import os
import shutil
import stat
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from sagekin.actions.tools.files import kinds, paths
from sagekin.actions.tools.files.planning import FilePlan, Planned, limited, some
from sagekin.actions.tools.files.selection import FILTERS, selected
from sagekin.actions.tools.files.steps import Create
from sagekin.actions.tools.protocol import Args, Place, ToolError, takes
from sagekin.language.plurals import counted
from sagekin.language.sizes import in_units

MOST_BYTES, MOST_TIMES, ALWAYS_FINE = 20 * 10**9, 1000, 100 * 10**6
"""An archive that would swell more than `MOST_TIMES`, to more than `ALWAYS_FINE`, is a bomb."""
_TAR_MODES = {
    ".tar": "w",
    ".tar.gz": "w:gz",
    ".tgz": "w:gz",
    ".tar.bz2": "w:bz2",
    ".tar.xz": "w:xz",
}
_ENDINGS = {".zip", *_TAR_MODES}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, ValueError)


class Pack(Planned):
    name = "pack"
    description = "Pack a folder or some files into a .zip or a .tar.gz. The files stay."
    parameters = takes("source", target="string", **FILTERS)

    def plan(self, args: Args, place: Place) -> FilePlan:
        found = selected(args["source"], args, place, deep=None, or_itself=True).or_fail()
        first = found.files[0]
        usual = first if found.is_one else found.root
        inside = usual == place.workspace
        stem = usual.name if usual.is_dir() else kinds.split(usual.name)[0]
        target = paths.spelled(args.get("target") or str(usual if inside else usual.parent), place)
        if (target.is_dir() and (target != usual or inside)) or args.get("target", "").endswith(
            "/"
        ):
            target /= stem
        ending = kinds.split(target.name)[1].lower()
        if ending not in _ENDINGS and kinds.kind_of(target.name) == "archives":
            raise ToolError(f"I cannot write {ending}. Use {', '.join(sorted(_ENDINGS))}.")
        target = paths.Destinations(place)(target if ending in _ENDINGS else Path(f"{target}.zip"))
        files = limited(paths.files_under(first)) if found.is_one else found.files
        if not (files := [file for file in files if file.is_file() and not file.is_symlink()]):
            raise ToolError(f"There are no files {found.described}.")
        members = {
            os.fsencode(f.relative_to(found.root)).decode(errors="replace"): f for f in files
        }
        step = Create(target, partial(_pack, members, _TAR_MODES.get(ending)))
        said = f"{counted(len(files), 'file')} {found.described} into {paths.shown(target, place)}"
        return FilePlan(f"Packed {said}.{found.note}", [step], files)


def _pack(members: dict[str, Path], tar_mode: Any, path: Path) -> None:
    if tar_mode:
        with tarfile.open(path, tar_mode, dereference=True) as tar:
            for name, file in members.items():
                tar.add(file, name)
        return
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, file in members.items():
            archive.write(file, name)


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    modified: float
    mode: int
    """With the bits for its type."""
    entry: Any


class Unpack(Planned):
    name = "unpack"
    description = "Unpack a zip or tar archive, or each one in a folder. The archive stays."
    parameters = takes("source", target="string")

    def plan(self, args: Args, place: Place) -> FilePlan:
        found = selected(args["source"], {}, place, deep=False, or_itself=False)
        archives = [
            f for f in found.files if found.is_one or kinds.split(f.name)[1].lower() in _ENDINGS
        ]
        if not archives:
            raise ToolError(f"There is no zip or tar archive {found.described}.")
        reader, real, steps, said = _Reader(), paths.Destinations(place), [], []
        room = MOST_BYTES
        for archive in archives:
            members = _checked(archive, room, paths.shown(archive, place))
            room -= sum(member.size for member in members)
            folder = paths.spelled(args.get("target") or str(archive.parent), place)
            tops = {m.name.partition("/")[0] if "/" in m.name else "" for m in members}
            has_own_folder = len(tops) == 1 and "" not in tops
            if not has_own_folder and (len(archives) > 1 or not args.get("target")):
                folder /= kinds.split(archive.name)[0]
            steps += [
                Create(real(folder / each.name), partial(reader.extract, archive, each))
                for each in members
            ]
            where = paths.shown(folder / tops.pop() if has_own_folder else folder, place)
            said.append(f"{archive.name} into {where} ({counted(len(members), 'file')})")
        return FilePlan(f"Unpacked {some(said)}.", steps, archives, "document", reader)


def _checked(archive: Path, room: float, name: str) -> list[_Member]:
    """Its files, each with a name that stays inside the folder."""
    room = min(room, max(ALWAYS_FINE, MOST_TIMES * archive.stat().st_size))
    found, left = [], room
    with _opened(archive) as (members, _):
        for count, member in enumerate(members):
            path = PurePosixPath(member.name.replace("\\", "/"))
            if path.is_absolute() or ".." in path.parts or "\0" in member.name:
                raise ToolError(f"{name} would write outside its folder, at {member.name[:200]!r}.")
            if not (stat.S_ISREG(member.mode) or stat.S_ISDIR(member.mode)):
                raise ToolError(f"{name} holds a link or a device, {member.name[:200]!r}.")
            if (left := left - member.size) < 0 or count >= 2 * paths.MAX_FILES:
                limit = f"{in_units(room)} or {paths.MAX_FILES:,} files"
                raise ToolError(f"{name} would unpack to more than the limit of {limit}.")
            if stat.S_ISREG(member.mode) and path.parts and path.parts[0] != "__MACOSX":
                found.append(replace(member, name=str(path)))
    if not found:
        raise ToolError(f"{name} holds no files.")
    return found


@contextmanager
def _opened(archive: Path) -> Iterator[tuple[Iterator[_Member], Callable[[Any], IO[bytes] | None]]]:
    try:
        if zipfile.is_zipfile(archive) and kinds.split(archive.name)[1].lower() not in _TAR_MODES:
            with zipfile.ZipFile(archive) as opened:
                yield _of_zip(opened.infolist(), archive), opened.open
        else:
            with tarfile.open(archive) as tar:
                types = {tarfile.DIRTYPE: stat.S_IFDIR} | dict.fromkeys(
                    tarfile.REGULAR_TYPES, stat.S_IFREG
                )
                members = (
                    _Member(
                        e.name, e.size, e.mtime, types.get(e.type, stat.S_IFLNK) | e.mode & 0o777, e
                    )
                    for e in tar
                )
                yield members, tar.extractfile
    except (*_DAMAGE, NotImplementedError) as error:
        cause = str(error).splitlines()[0] if str(error) else "it ends too soon"
        raise ToolError(
            f"{archive.name} is damaged, or is no zip or tar archive ({cause})."
        ) from None


def _of_zip(entries: Sequence[zipfile.ZipInfo], archive: Path) -> Iterator[_Member]:
    for entry in entries:
        if entry.flag_bits & 1:
            raise ToolError(f"{archive.name} needs a password.")
        mode = entry.external_attr >> 16
        kind = stat.S_IFDIR if entry.filename.endswith("/") else stat.S_IFMT(mode) or stat.S_IFREG
        modified = time.mktime((*entry.date_time, 0, 0, -1))
        yield _Member(entry.filename, entry.file_size, modified, kind | mode & 0o777, entry)


class _Reader(ExitStack):
    """Keeps one archive open, since a tar can be read quickly only from start to end."""

    _archive: Path | None = None

    def extract(self, archive: Path, member: _Member, path: Path) -> None:
        if archive != self._archive:
            self.close()
            self._archive, (_, self._open) = archive, self.enter_context(_opened(archive))
        packed = self._open(member.entry)
        assert packed
        with packed, path.open("xb") as file:
            shutil.copyfileobj(packed, file)
        path.chmod(path.stat().st_mode | member.mode & 0o111)
        os.utime(path, (member.modified, member.modified))
