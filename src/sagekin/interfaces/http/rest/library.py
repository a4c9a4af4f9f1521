"""Routes for what the agent reads from: uploads, sources, and their documents."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from secrets import token_hex
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from pydantic import Field

from sagekin.background.sources import SourceState
from sagekin.errors import InputError
from sagekin.interfaces.http import markdown, uploads
from sagekin.interfaces.http.access import TheAgent
from sagekin.interfaces.http.activities import Activity, TheActivities
from sagekin.interfaces.http.model_queue import StoppedError
from sagekin.interfaces.http.rest.common import OWNER, READ, Body, Seq, folder_at
from sagekin.memory import browsing
from sagekin.memory.browsing import File
from sagekin.memory.erasure import Forgetting
from sagekin.memory.filer import ImportReport
from sagekin.memory.importers.protocol import PassedOver, Skipped
from sagekin.memory.notes import Passage, note_in

MOST_FOLDERS = 200
_MARKDOWN = {".md", ".markdown", ".docx", ".odt", ".epub", ".pptx", ".odp"}
"""Their text is Markdown, or is read as that."""

router = APIRouter(tags=["Library"])


class NewSource(Body):
    """`address` is a folder's path on the server, or a URL. `mine` is for a folder."""

    kind: Literal["folder", "mailbox", "calendar"]
    address: str = Field(min_length=1, max_length=4096)
    password: str | None = None
    mine: bool = False


class OldSource(Body):
    name: str = Field(min_length=1, max_length=4096)
    dry_run: bool = False


@dataclass(frozen=True)
class Imported:
    """`unread` are files of a kind that is not read, and `skipped` those with a fault."""

    imported: int
    files: dict[str, int]
    unchanged_files: int
    ignored: int
    superseded: int
    skipped: list[Skipped]
    unread: list[Skipped]
    notices: list[Skipped]

    @classmethod
    def of(cls, report: ImportReport) -> "Imported":
        unread: list[Skipped] = [each for each in report.skipped if isinstance(each, PassedOver)]
        skipped = [each for each in report.skipped if not isinstance(each, PassedOver)]
        counts = report.imported, report.files, report.unchanged_files, report.ignored
        return cls(*counts, report.superseded, skipped, unread, report.notices)


@dataclass(frozen=True)
class ShownPassage:
    """`markdown` is its text as a tree, if it is Markdown."""

    seq: int
    time: str
    title: str | None
    speaker: str | None
    text: str
    markdown: markdown.Tree | None


@dataclass(frozen=True)
class Reading:
    """`earlier` and `later` are records that lead to the rest of a long one."""

    title: str
    source: str | None
    parts: list[ShownPassage]
    earlier: int | None
    later: int | None
    is_superseded: bool


def _counting(activity: Activity) -> Callable[[int], None]:
    def count(records: int) -> None:
        if activity.stopping.is_set():
            raise StoppedError("The import was stopped. What had been read is kept.")
        activity.change(done=activity.done + records)

    return count


@router.post("/uploads", dependencies=OWNER, openapi_extra=uploads.FORM)
async def upload(
    request: Request, agent: TheAgent, activities: TheActivities, mine: bool = False
) -> Imported:
    """Import these files. A file's name is only its label, and may begin with folders."""
    async with uploads.received(request) as files:
        activity = Activity("import", token_hex())

        def work() -> ImportReport:
            report = agent.upload(files, mine=mine, on_progress=_counting(activity))
            agent.embed_in_background()
            return report

        return Imported.of(await asyncio.wrap_future(activities.begin(activity, work)))


@router.post("/imports/stop", dependencies=OWNER, status_code=204)
def stop_importing(activities: TheActivities) -> None:
    """What has been read so far is kept."""
    for activity in (each for each in activities.shown() if each.kind == "import"):
        activity.stopping.set()


@router.get("/sources", dependencies=READ)
def sources(agent: TheAgent) -> dict[Literal["sources"], list[SourceState]]:
    return {"sources": agent.library()}


@router.post("/sources", dependencies=OWNER)
async def add_source(new: NewSource, agent: TheAgent, activities: TheActivities) -> Imported | None:
    """Read it now, and keep it in step from then on. A password goes into the vault."""
    activity = Activity("import", token_hex())

    def work() -> Imported | None:
        report = None
        if new.kind == "mailbox":
            agent.add_mailbox(new.address.strip(), new.password or "")
        elif new.kind == "calendar":
            agent.add_calendar(new.address.strip(), new.password or None)
        elif (folder := folder_at(new.address)).is_dir():
            count = _counting(activity)
            report = Imported.of(agent.import_paths(folder, mine=new.mine, on_progress=count))
            agent.watch(folder)
        else:
            raise InputError(f"There is no folder {folder} on the agent's machine.")
        agent.embed_in_background()
        return report

    return await asyncio.wrap_future(activities.begin(activity, work))


@router.post("/sources/refresh", dependencies=OWNER, status_code=204)
async def refresh_sources(agent: TheAgent, activities: TheActivities) -> None:
    """Read each again."""
    await asyncio.wrap_future(
        activities.begin(Activity("import", token_hex()), agent.refresh_sources)
    )
    agent.embed_in_background()


@router.post("/sources/remove", dependencies=OWNER)
def remove_source(old: OldSource, agent: TheAgent) -> Forgetting:
    """Stop reading it, and erase all that came from it."""
    if old.name not in {each.name for each in agent.library()}:
        raise InputError(f"{old.name[:200]!r} is not a source.")
    return agent.remove_source(old.name, dry_run=old.dry_run)


@router.get("/documents", dependencies=READ)
def documents(
    agent: TheAgent,
    source: str,
    query: str = "",
    after: str = "",
    count: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> dict[Literal["documents"], list[File]]:
    """The files of one source whose paths hold `query`. The next page is `after` the last."""
    return {"documents": browsing.files(agent.record, source, query, after, count)}


@router.get("/documents/{seq}", dependencies=READ)
def document(seq: Seq, agent: TheAgent) -> Reading:
    """The document, mail thread or chat that holds this record."""
    found, parts = browsing.opened(agent.record, seq), []
    is_markdown = PurePath(found.source or "").suffix.lower() in _MARKDOWN
    for event in found.events:
        note = note_in(event) or Passage(text="")
        tree = markdown.tree(note.text) if is_markdown and not note.is_row else None
        parts.append(ShownPassage(event.seq, event.time, note.title, note.speaker, note.text, tree))
    return Reading(
        found.title, found.source, parts, found.earlier, found.later, found.is_superseded
    )


@router.get("/folders", dependencies=OWNER)
def folders(typed: str = "~/") -> dict[Literal["folders"], list[str]]:
    """The server's folders that complete what has been typed of a path."""
    above, _, start = typed.rpartition("/")
    with suppress(InputError, OSError), os.scandir(folder_at(f"{above}/")) as entries:
        fitting = (e for e in entries if e.name.lower().startswith(start.lower()) and e.is_dir())
        names = sorted(e.name for e in fitting if e.name[0] != "." and e.name.isprintable())
        return {"folders": [f"{above}/{name}" for name in names[:MOST_FOLDERS]]}
    return {"folders": []}
