import io
import os

import pypdf
import pytest
from pypdf.generic import ContentStream, DictionaryObject, NameObject
from support import held, zipped

from sagekin import InputError

DIARY = """\
---
title: Allotment
date: 2024-03-01
tags: garden
---
Dug the north bed.
It took all day.

## 5 April 2024

### Sowing
- leeks
- beans

2024-05-02: First radishes.

```
# not a heading

code
```

## Buy netting
"""


def pdf(*pages):
    writer = pypdf.PdfWriter()
    writer.add_metadata({"/CreationDate": "D:20240301120000"})
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(name) for key, name in font.items()})
    fonts = DictionaryObject({NameObject("/F1"): font})
    for text in pages:
        page, content = writer.add_blank_page(300, 300), ContentStream(None, writer)
        content.set_data(f"BT /F1 12 Tf 10 200 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        page.replace_contents(content)
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


@pytest.mark.parametrize("saved", [DIARY, "\ufeff" + DIARY.replace("\n", "\r\n")])
def test_markdown_keeps_its_dates_and_headings(agent, write, saved):
    agent.import_paths(write("diary.md", saved))
    assert held(agent, "text", "day", "title") == [
        ("title: Allotment; date: 2024-03-01; tags: garden", "2024-03-01", "Allotment"),
        ("Dug the north bed.\nIt took all day.", "2024-03-01", "Allotment"),
        ("- leeks\n- beans", "2024-04-05", "Allotment / Sowing"),
        ("2024-05-02: First radishes.", "2024-05-02", "Allotment / Sowing"),
        ("```\n# not a heading\n\ncode\n```", "2024-04-05", "Allotment / Sowing"),
        ("Buy netting", "2024-03-01", "Allotment / Buy netting"),
    ]


def test_an_edit_supersedes_only_what_changed_and_a_revert_brings_it_back(agent, write):
    def imported(text):
        report = agent.import_paths(write("a.md", text))
        return report.imported, report.superseded

    assert imported("Port 80.\n\nSame.\n\nSame.") == (3, 0)
    assert imported("Port 80.\n\nSame.\n\nSame.") == (0, 0)
    assert imported("Port 443.\n\nSame.\n\nSame.") == (1, 1)
    assert held(agent) == ["Same.", "Same.", "Port 443."]
    assert "Port 80." in agent.record.event(2).body
    assert imported("Port 80.\n\nSame.\n\nSame.") == (1, 1)
    assert agent.import_paths(write("moved/a.md", "Port 80.\n\nSame.\n\nSame.")).imported == 0


def test_a_folder_imports_what_it_can_and_names_the_rest(agent, write, tmp_path):
    os.utime(write("vault/old.txt", "From long ago."), (1e9 + 40000, 1e9 + 40000))
    write("vault/2024_03_01.md", "A daily note.")
    write("vault/.obsidian/app.md", "Settings.")
    write("vault/report.pdf", pdf("Quarterly figures", ""))
    bad = {"blank.pdf": pdf(""), "torn.pdf": b"%PDF-1.4 torn", "photo.txt": b"\x89PNG\0\0"}
    bad |= {"run.py": b"print()"}
    for name, content in bad.items():
        write(f"vault/{name}", content)
    os.mkfifo(tmp_path / "vault/pipe.txt")
    (tmp_path / "vault/loop").symlink_to(tmp_path)
    report = agent.import_paths(tmp_path)
    reasons = {skip.source.rpartition("/")[2]: skip.reason for skip in report.skipped}
    assert held(agent, "text", "day", "origin") == [
        ("A daily note.", "2024-03-01", "document"),
        ("From long ago.", "2001-09-09", "document"),
        ("Quarterly figures", "2024-03-01", "document"),
    ]
    assert reasons.keys() == {*bad, "pipe.txt", "loop", "home"}
    with pytest.raises(InputError, match="no file or folder"):
        agent.import_paths(tmp_path / "missing")


def test_html_gives_what_a_reader_sees(agent, write):
    page = """<title>Trip</title><meta name="date" content="2024-03-01"><script>evil()</script>
    <h1>Ferries</h1><p>Fish &amp;\n<b>chips</b><table><tr><td>Oslo<td>9:30</table>"""
    agent.import_paths(write("page.html", page))
    assert held(agent, "text", "day", "title") == [
        ("Fish & chips", "2024-03-01", "Trip / Ferries"),
        ("Oslo 9:30", "2024-03-01", "Trip / Ferries"),
    ]


def test_a_bad_row_is_skipped_by_its_line(agent, write):
    rows = ['{"Text": "one", "Speaker": "Ana", "id": 0}', "", "{torn", "[1]", '{"text": 5}']
    rows += ['{"text": "x", "time": "soon"}', '{"text": "\\ud800"}', '{"text": "two"}']
    report = agent.import_paths(write("a.jsonl", "\n".join(rows)))
    assert held(agent, "text", "speaker", "ref") == [("one", "Ana", "0"), ("two", None, None)]
    assert [skip.source.rpartition(":")[2] for skip in report.skipped] == list("34567")


@pytest.mark.parametrize(
    "saved",
    [
        'time,speaker,text\n2024-02-01,Ana,"Hi, Ben"\n2024-02-25,Ben,Hello\n',
        "\ufeffsep=;\r\nDate;Author;Message\r\n01.02.2024;Ana;Hi, Ben\r\n25.02.2024;Ben;Hello\r\n",
        "My chat\t\t\n\nTEXT\tSpeaker\t Time \nHi, Ben\tAna\t2/1/2024\n\t\t\nHello\tBen\t2/25/2024",
        "date|time|from|note\n1/2/2024|09:00|Ana|Hi, Ben\n25/2/2024|10:00|Ben|Hello\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(agent, write, saved):
    assert agent.import_paths(write("a.csv", saved)).skipped == []
    assert held(agent, "text", "speaker", "day") == [
        ("Hi, Ben", "Ana", "2024-02-01"),
        ("Hello", "Ben", "2024-02-25"),
    ]


def test_a_table_with_no_text_column_keeps_every_cell_by_name(agent, write):
    agent.import_paths(write("a.csv", "Contacts\nName,Phone\nAna,555 0100\nBen,555 0101\n"))
    assert held(agent) == ["Name: Ana; Phone: 555 0100", "Name: Ben; Phone: 555 0101"]


def test_dates_that_could_go_either_way_need_the_option(agent, write):
    file = write("a.csv", "date,text\n01/02/2024,Paid rent\n")
    assert "--date-order" in agent.import_paths(file).skipped[0].reason
    agent.import_paths(file, date_order="mdy")
    assert held(agent, "day") == [("2024-01-02",)]


def test_a_zip_is_read_in_place_and_a_bomb_is_refused(agent, write):
    archive = write("notes.zip", zipped({"a/b.md": "Zipped.", "__MACOSX/a/b.md": "x"}))
    bomb = write("bomb.zip", zipped({"a.txt": "a" * 50_000_000}))
    report = agent.import_paths(archive, bomb, write("torn.zip", b"PK"))
    assert held(agent, "text", "source") == [("Zipped.", f"{archive}/a/b.md")]
    assert "past the limit" in report.skipped[0].reason
    assert "torn.zip" in report.skipped[1].source


def test_an_edit_whose_import_was_cut_off_is_retired_when_the_file_is_put_back(agent, write):
    file = write("diary.md", "The boiler is in the attic.")
    agent.import_paths(file)
    with pytest.raises(ZeroDivisionError):
        agent.import_paths(write(file.name, "It is in the cellar."), on_progress=lambda _: 1 / 0)
    assert agent.import_paths(write(file.name, "The boiler is in the attic.")).superseded == 1
    assert held(agent) == ["The boiler is in the attic."]
    assert agent.import_paths(file).unchanged_files == 1
