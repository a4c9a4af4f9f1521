"""Records and facts as plain files that need no sagekin to read."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from sagekin.errors import InputError
from sagekin.memory.facts import Fact
from sagekin.memory.notes import Said, note_in
from sagekin.record import Record
from sagekin.record.disk import replacing


def export(record: Record, facts: list[Fact], target: Path) -> list[Path]:
    """A `.jsonl` or `.md` target gets the records. Any other is a folder, and gets everything."""
    forms = {".jsonl": _json_lines, ".md": _markdown}
    if form := forms.get(target.suffix.lower()):
        files = {target: form(record)}
    else:
        files = {target / f"records{suffix}": form(record) for suffix, form in forms.items()}
        files[target / "facts.jsonl"] = (msgspec.json.encode(f).decode() + "\n" for f in facts)
    if taken := [path for path in files if path.exists()]:
        raise InputError(f"{taken[0]} exists already. Remove it, or export somewhere else.")
    with record.reading():
        for path, lines in files.items():
            _write(path, lines)
    return list(files)


def _write(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.writelines(lines)


def _rows(record: Record) -> Iterator[dict[str, object]]:
    for page in record.pages():
        with record.reading() as db:
            span = (page[0].seq, page[-1].seq)
            live = dict(db.execute("SELECT seq, echo FROM notes WHERE seq BETWEEN ? AND ?", span))
        for event in page:
            if note := note_in(event):
                row = {
                    "text": note.text,
                    "speaker": note.speaker,
                    "time": event.time,
                    "thread": note.thread,
                    "id": note.ref,
                    "seq": event.seq,
                    "kind": event.kind,
                    "origin": event.origin,
                    "title": note.title,
                    "source": note.source,
                    "superseded": event.seq not in live,
                    "asks": event.kind == Said.KIND and bool(live.get(event.seq)),
                }
                yield {key: value for key, value in row.items() if value}


def _json_lines(record: Record) -> Iterator[str]:
    """The plain import format, with further keys by which importing gives the same memory."""
    for row in _rows(record):
        line = msgspec.json.encode(row).decode()
        # Some readers take these for line ends.
        yield re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def _markdown(record: Record) -> Iterator[str]:
    """All that a person wrote stays inside a fence, where no viewer will render it."""
    yield "# Records\n"
    for row in _rows(record):
        about = [f"{key}: {row[key]}" for key in ("speaker", "title", "source") if key in row]
        block = "\n".join([*about, "", str(row["text"])]).lstrip("\n")
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block))])
        status = f"{row['origin']}, superseded" if "superseded" in row else row["origin"]
        yield f"\n## {row['time']} · #{row['seq']} · {status}\n\n{fence}text\n{block}\n{fence}\n"
