"""The table that a question is about: a group of notes by their properties, or a file's rows."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby
from math import fsum, isclose

from sagekin.language import intent
from sagekin.language.times.periods import spell
from sagekin.language.words import name_terms
from sagekin.memory import documents, labels
from sagekin.memory.documents import FOLDER, NAMING, PROPERTY, TABLE, TAG, read_details
from sagekin.memory.labels import Group
from sagekin.memory.tables.table import NAME, Row, Table, figures
from sagekin.record.database import EACH, each

OPEN, DONE = "open tasks", "done tasks"
MEANS_TOTAL, MAY_MEAN_TOTAL = 0.75, 0.5
"""The cosines from which a last row's name says that it is a total: alone, and if it adds up."""
_CALLED = {FOLDER: "in {}", TAG: "tagged #{}", TABLE: "in {}", PROPERTY: "with {}"}


def table_of(db: sqlite3.Connection, group: Group, question: str) -> Table:
    """Narrowed to the notes that the question names, or that a note which it names links to."""
    members, called = set(group.documents), _CALLED.get(group.kind, "marked {}").format(group.label)
    named = [each for each in labels.named(db, question) if each.is_whole]
    named = [each for each in named if not group.words.issuperset(name_terms(each.label))]
    if group.kind != TABLE and named:
        note = documents.document(db, named[0].document)
        links = labels.linked(db, note.links)
        lists_them = any(group.words.intersection(name_terms(name)) for name, _ in note.properties)
        if lists_them and members & links:
            members, called = members & links, f"{called} that {named[0].label} lists"
        elif inside := members.intersection(each.document for each in named):
            members, called = inside, f"{called} that you named"
        elif near := members & (links | labels.linking_to(db, named[0].label)):
            members, called = near, f"{called} linked with {named[0].label}"
    table = _rows(db, members, called, question) if group.kind in {TABLE, PROPERTY} else None
    is_tabular = table and (group.kind == TABLE or group.label.lower() in table.columns)
    return table if table and is_tabular else _notes(db, members, called)


def _notes(db: sqlite3.Connection, members: Collection[int], called: str) -> Table:
    passages = db.execute(
        "SELECT document, source, seq, iif(dated, day, 0), iif(is_row, NULL, details)"
        f" FROM documents JOIN passages ON document = id WHERE id IN {EACH}"
        " AND (details NOT NULL OR seq IN"
        f" (SELECT min(seq) FROM passages WHERE document IN {EACH} GROUP BY document))",
        (each(sorted(members)),) * 2,
    )
    rows, spelling = [], dict[str, str]()
    for (document, source), held in groupby(passages, key=lambda passage: passage[:2]):
        cells, seqs, day, tasks = dict[str, list[str]](), [], 0, list[bool]()
        tags: dict[str, None] = {}
        for _, _, seq, dated, packed in held:
            day = day or dated
            seqs.append(seq)
            if packed:
                details = read_details(packed)
                for name, value in details.fields:
                    cells.setdefault(lower := name.lower(), []).append(value)
                    spelling[lower] = name
                tags |= dict.fromkeys(details.tags)
                tasks += [task.done for task in details.tasks]
        if tags:
            cells["tags"] = list(tags)
        if tasks:
            cells |= {OPEN: [str(tasks.count(False))], DONE: [str(tasks.count(True))]}
        stated = date.fromordinal(day) if day else None
        name = (cells.pop(NAMING[0], None) or cells.get(NAME) or [_name(source, stated)])[0]
        rows.append(Row(document, name, stated, cells | {NAME: [name]}, seqs))
    return _told_apart(db, Table(called, rows, "note", spelling).without_strays())


def _name(source: str, day: date | None) -> str:
    stem = source.rpartition("/")[2].rpartition(".")[0] or source
    return spell(day) if day and not any(map(str.isalpha, stem)) else stem


def _told_apart(db: sqlite3.Connection, table: Table) -> Table:
    """Where each has a folder of its own and the same file name, the folder is its name."""
    counts = Counter(row.name for row in table.rows)
    if len(counts) == len(table.rows):
        return table
    query = f"SELECT id, source FROM documents WHERE id IN {EACH}"
    sources = dict(db.execute(query, (each(r.document for r in table.rows if counts[r.name] > 1),)))
    folders = {id_: source.split("/")[-2] for id_, source in sources.items() if "/" in source}
    rows = [
        row._replace(name=f"{folders[row.document]}/{row.name}") if row.document in folders else row
        for row in table.rows
    ]
    return replace(table, rows=rows)


def _rows(
    db: sqlite3.Connection, members: Collection[int], called: str, question: str
) -> Table | None:
    """Of the tables in these documents, those under the heading that fits the question best."""
    passages = db.execute(
        "SELECT document, title, seq, iif(dated, day, 0), details FROM passages"
        f" WHERE document IN {EACH} AND is_row AND details NOT NULL ORDER BY document, line, seq",
        (each(members),),
    )
    tables: dict[str, list[Row]] = {}
    spelling: dict[str, str] = {}
    for document, title, seq, day, packed in passages:
        fields = read_details(packed).fields
        spelling |= {name.lower(): name for name, _ in fields}
        cells = {name.lower(): [value] for name, value in fields}
        name = next((value for _, value in fields if any(map(str.isalpha, value))), fields[0][1])
        row = Row(document, name, date.fromordinal(day) if day else None, cells, [seq])
        tables.setdefault(title or "", []).append(row)
    asked = set(name_terms(question))
    fits = {
        title: len(asked.intersection(name_terms(" ".join([title, *rows[0].cells]))))
        for title, rows in tables.items()
    }
    most = max(fits.values(), default=0)
    best = [rows for title, rows in tables.items() if fits[title] == most]
    if summed := [rows.pop().name for rows in best if len(rows) > 2 and _ends_in_a_total(rows)]:
        called += f" (without the row {summed[0][:40]})"
    return Table(called, [r for rows in best for r in rows], "row", spelling) if best else None


def _ends_in_a_total(rows: Sequence[Row]) -> bool:
    def sum_of(some: Sequence[Row], column: str) -> float:
        cells = (cell for row in some for cell in row.cells.get(column, ()))
        return fsum(figure for cell in cells for figure in figures(cell, "number"))

    likeness = intent.likeness([rows[-1].name[:40]], ["total", "sum"]).max(initial=0)
    if not MAY_MEAN_TOTAL <= likeness < MEANS_TOTAL:
        return bool(likeness >= MEANS_TOTAL)
    totals = {column: sum_of(rows[-1:], column) for column in rows[-1].cells}
    return any(total and isclose(total, sum_of(rows[:-1], c)) for c, total in totals.items())
