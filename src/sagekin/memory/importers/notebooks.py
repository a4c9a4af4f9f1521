"""Notes from Evernote and Google Keep, and Obsidian's canvases. Notion exports plain Markdown."""

import binascii
import mimetypes
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from html.entities import entitydefs
from xml.etree import ElementTree

from sagekin.errors import InputError
from sagekin.memory.importers.jsons import json_items
from sagekin.memory.importers.pages import Page
from sagekin.memory.importers.prose import Outline
from sagekin.memory.importers.protocol import Entry, Skipped, Source

_MALFORMED = (KeyError, TypeError, AttributeError, ValueError)
_TODO = re.compile(r"<en-todo([^<>]*)>")
_UNREAD = 'en-crypt, div[style*="--en-task-group"]'
"""Ciphertext, and a notice for old versions that stands where the tasks are."""


class Evernote:
    name = "Evernote notebooks"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        return source.suffix == ".enex"

    def read(self, source: Source) -> Iterator[Entry | Skipped | Source]:
        line, parser = 1, ElementTree.XMLParser()
        parser.entity.update(entitydefs)  # Its titles may hold &nbsp;, which XML does not know.
        try:
            with source.open() as file:
                for _, note in ElementTree.iterparse(file, ["end"], parser):
                    if note.tag != "note":
                        continue
                    try:
                        for found in _evernote(source, note, line):
                            line = max(line, getattr(found, "line", 0) + 1)
                            yield found
                    except (InputError, binascii.Error) as error:
                        yield source.skip(note.findtext("title") or "a note", error)
                    note.clear()
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise InputError(f"the notebook is damaged or cut short ({error})") from None


def _evernote(source: Source, note: ElementTree.Element, line: int) -> Iterator[Entry | Source]:
    title, created = note.findtext("title") or "Untitled", note.findtext("created")
    tags = " ".join(f"#{(tag.text or '').replace(' ', '-')}" for tag in note.iterfind("tag"))
    lines = [*_lines(note.findtext("content") or ""), "\n", *_tasks(source, note), "\n", tags]
    lines += ["\n", note.findtext("note-attributes/source-url") or ""]
    outline = Outline(source, title, source.time(created) if created else None)
    yield from list(outline.read(lines, line)) or outline.placed(Entry(title, line=line))
    for resource in note.iterfind("resource"):
        suffix = mimetypes.guess_extension(resource.findtext("mime") or "") or ""
        name = resource.findtext("resource-attributes/file-name") or f"attachment{suffix}"
        yield source.holding(name, b64decode(resource.findtext("data") or ""))


def _lines(content: str) -> Iterator[str]:
    page = Page(_TODO.sub(lambda box: f"- [{'x' if 'true' in box[1] else ' '}] ", content))
    for each in page.tree.css(_UNREAD)[::-1]:
        each.decompose()
    # Evernote wraps the words of each item and cell, which would part them from their list or row.
    for each in page.tree.css("li > div, td > div, th > div"):
        each.insert_after(" ")
        each.unwrap()
    for item in page.tree.css('ul[style*="--en-todo"] > li'):
        is_done = "--en-checked:true" in (item.attributes.get("style") or "").replace(" ", "")
        if item.child:
            item.child.insert_before(f"[{'x' if is_done else ' '}] ")
    return (re.sub(r"^- (?=- \[[ x]\] )", "", line) for line in page.lines())


def _tasks(source: Source, note: ElementTree.Element) -> Iterator[str]:
    for task in note.iterfind("task"):
        due, is_done = "", task.findtext("taskStatus") == "completed"
        with suppress(InputError):  # Most have no date, and some have one that never comes.
            due = f" [due:: {source.time(task.findtext('dueDate') or ''):%Y-%m-%d}]"
        yield f"- [{'x' if is_done else ' '}] {task.findtext('title') or ''}{due}\n"


class Keep:
    """Takeout gives a file for each note."""

    name = "Keep notes"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        marks = r'(?<!\\)"(?:userEditedTimestampUsec|isTrashed)"\s*:'
        is_one = source.suffix == ".json" and source.start.lstrip().startswith("{")
        return is_one and bool(re.search(marks, source.start))

    def read(self, source: Source) -> Iterator[Entry]:
        for note in json_items(source):
            try:
                if note.get("isTrashed"):
                    continue
                listed = note.get("listContent") or ()
                items = [f"- [{'x' if e.get('isChecked') else ' '}] {e['text']}" for e in listed]
                tags = " ".join(f"#{e['name'].replace(' ', '-')}" for e in note.get("labels") or ())
                said = note.get("textContent") or ""
                links = [
                    f"{e.get('title') or ''} {e['url']}".strip()
                    for e in note.get("annotations") or ()
                    if e.get("url") and e["url"] not in said
                ]
                text = "\n".join(filter(None, [said, *items, *links, tags]))
                stamp = note.get("createdTimestampUsec") or note.get("userEditedTimestampUsec")
                outline = Outline(source, note.get("title"), source.time(stamp) if stamp else None)
                yield from outline.read((text or note.get("title") or "").splitlines(keepends=True))
            except _MALFORMED as error:
                raise InputError(f"the note is malformed ({error!r})") from None


class Canvas:
    name = "canvases"
    supersedes = True

    def recognises(self, source: Source) -> bool:
        return source.suffix == ".canvas"

    def read(self, source: Source) -> Iterator[Entry]:
        cards = (node.get("text") for node in json_items(source, "nodes") if isinstance(node, dict))
        text = "\n\n".join(card for card in cards if isinstance(card, str))
        yield from Outline(source, None, None).read(text.splitlines(keepends=True))
