import os
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sagekin import InputError
from sagekin.language.markup import marks_in
from sagekin.memory.importers import front_matter
from sagekin.memory.ledger import FileRead
from sagekin.memory.notes import Note
from sagekin.memory.tables.table import figures, kind_of
from sagekin.record import Draft

BEDS = Path(__file__).parents[1] / "fixtures" / "beds.md"
WIFI = """\
---
title: Home wifi
tags: [home, net]
router:
  channel: 6
  restarts: 6:59
---
# Access

The network is [[Networks/Pelican|Pelican]]. #guest
range:: 30 m

```sh
- [ ] not a task #nor-a-tag
```

## Chores

- [ ] Change the password
- [x] Move the router
"""


def texts(agent):
    return [hit.text for hit in agent.index.hits(dict.fromkeys(range(agent.record.size + 1), 0))]


def views(agent):
    with agent.record.reading() as db:
        return {
            "labels": db.execute(
                "SELECT term, kind, label, source FROM labels JOIN documents ON id = document"
                " ORDER BY 1, 2, 3, 4"
            ).fetchall(),
            "passages": db.execute("SELECT seq, line, dated, details FROM passages").fetchall(),
        }


def test_a_note_keeps_its_title_properties_tags_links_and_tasks(agent, write):
    agent.import_paths(write("vault/wifi.md", WIFI))
    [hit] = agent.recall("change the password", 1)
    note = agent.document(hit.seq)
    assert (hit.line, hit.ref, hit.dated) == (19, "Chores", False)
    assert note.title == "Home wifi"
    assert {("router restarts", "6:59"), ("range", "30 m")} < set(note.properties)
    assert note.tags == ("home", "net", "guest")
    assert note.links == ("Pelican",)
    assert note.tasks == (("Change the password", False), ("Move the router", True))
    with pytest.raises(InputError, match="not a passage"):
        agent.document(agent.remember("The router is beige."))


def test_a_field_left_blank_is_no_property(agent, write):
    agent.import_paths(write("vault/day.md", "Went out.\n\ntraining:: \nsteps:: 40\nlunch::\n"))
    [hit] = agent.recall("steps", 1)
    assert agent.document(hit.seq).properties == (("steps", "40"),)


def test_an_edit_moves_passages_without_storing_them_again(agent, write):
    agent.import_paths(write("a.md", "First thing.\n\nLast thing.\n"))
    [last] = agent.recall("last", 1)
    report = agent.import_paths(write("a.md", "First thing.\n\nNew thing.\n\nLast thing.\n"))
    assert report.imported == 1
    assert (agent.recall("last", 1)[0].seq, agent.recall("last", 1)[0].line) == (last.seq, 5)
    assert agent.document(last.seq).passages[-1] == last.seq


@pytest.mark.parametrize("broken", ["rating: [7", "rating: 7\n\tby: me", "a: &a [*a]\nrating: *b"])
def test_broken_front_matter_is_kept_as_text(agent, write, broken):
    agent.import_paths(write("a.md", f"---\n{broken}\n---\nThe body.\n"))
    assert texts(agent) == [broken, "The body."]


def test_aliases_cannot_multiply_front_matter():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)]
    front, _ = front_matter.split(iter(["---\n", "a0: &a0 [x]\n", *levels, "---\n"]))
    assert 0 < len(front.properties) <= front_matter.MAX_PROPERTIES
    assert front_matter.split(iter(["---\n", "a: &a [*a]\n", "---\n"]))[0].properties == ()


def test_each_row_of_a_table_keeps_its_header_and_its_empty_cells(agent, write):
    page = "<table><tr><th>Pot<th>Size<tr><td>Urn<td>9<tr><td>Jug<td>4</table>"
    gaps = "| Crop | Sown | Bed |\n|-|-|-|\n| Okra | | 5 |\n"
    agent.import_paths(BEDS, write("pots.html", page), write("gaps.md", gaps))
    assert {
        "Crop: Turnip; Seeds left: 53; Row gap cm: 86; Days to harvest: 58; Bed: 9",
        "Crop: Okra; Sown: (empty); Bed: 5",
        "Pot: Jug; Size: 4",
    } < set(texts(agent))


def test_what_an_earlier_release_imported_gains_its_structure_when_imported_again(agent, write):
    file = write("books/Dune.md", "---\nrating: 9\n---\nSand everywhere.\n")
    agent.import_paths(file)
    old, [read] = agent.recall("sand", 1)[0], agent.record.last(1, FileRead.KIND)
    key = agent.record.event(old.seq).read(Note).key
    agent.record.erase([old.seq - 1, old.seq], [])
    shared = {"title": "Dune", "thread": f"{file}#", "source": str(file)}
    _, body, _ = agent.record.append(
        [
            Draft(Note(text="rating: 9", key="old", **shared), "document"),
            Draft(Note(text="Sand everywhere.", key=key, **shared), "document"),
            Draft(FileRead(str(file), read.read(FileRead).fingerprint), "owner"),
        ]
    )
    assert agent.document(body.seq).properties == ()
    report = agent.import_paths(file)
    assert (report.imported, report.superseded) == (1, 1)
    assert agent.document(body.seq).properties == (("rating", "9"),)
    assert agent.recall("sand", 1)[0].line == 4
    assert agent.import_paths(file).unchanged_files == 1


def test_a_table_that_was_forgotten_as_one_passage_does_not_return_as_rows(agent, write):
    table = "| Lock | Code |\n|-|-|\n| Shed | 7741 |"
    agent.forget([agent.remember(table)])
    agent.import_paths(write("codes.md", f"Intro.\n\n{table}\n"))
    assert "7741" not in " ".join(texts(agent))


def test_forgetting_reaches_the_labels_and_rebuild_gives_the_same_ones(agent, write):
    vault = write("vault/wifi.md", WIFI).parent
    write("vault/books/Dune.md", "---\nlent to: Odile\n---\nSand.\n")
    agent.import_paths(vault)
    write("vault/wifi.md", WIFI.replace("#guest", "#visitor"))
    agent.import_paths(vault)
    agent.forget(match="Odile")
    live = views(agent)
    assert {"visitor", "books"} < {label for _, _, label, _ in live["labels"]}
    assert not any(word in repr(live) for word in ("Odile", "lent", "guest"))
    agent.rebuild()
    assert views(agent) == live


def test_only_a_texts_own_date_resolves_its_relative_dates(agent, write):
    clipping = write("clip.md", "The bridge reopens tomorrow.\n")
    os.utime(clipping, (time.time(), time.time()))
    agent.import_paths(clipping, write("2026-03-02.md", "The ferry reopens tomorrow.\n"))
    agent.ask("When do the bridge and the ferry reopen?")
    sent = agent.carrier.requests[-1].messages[-1].content
    assert "bridge reopens tomorrow" in sent
    assert "ferry reopens (on 3 March 2026)" in sent


@pytest.mark.parametrize(
    ("cell", "figure"),
    [
        *[("4/5", 4), ("19.99$", 19.99), ("€ 1.234,50", 1234.5), ("1,234", 1234), ("12,5", 12.5)],
        *[("-3", -3), ("0,125", 0.125), ("1 234 567", 1234567), ("15m", 15), ("2:05", 125)],
    ],
)
def test_a_figure_is_read_as_people_write_it(cell, figure):
    assert figures(cell, kind_of(cell)) == (figure,)


@given(st.text("[]()#:|`~-x *\n>19.,/$'a", max_size=200))
def test_no_text_breaks_the_readers_of_marks_figures_or_front_matter(text):
    assert all(task.text for task in marks_in(text).tasks if "[[" not in text and "](" not in text)
    assert kind_of(text) == "text" or figures(text, kind_of(text))
    lines = f"---\n{text}\n---\nbody\n".splitlines(keepends=True)
    front, rest = front_matter.split(iter(lines))
    assert [*front.lines, *rest] == lines
