"""Files as other programs really write them."""

import io
import json
import zipfile
from functools import partial

import pytest
from support import held

from sagekin.memory.importers.jsons import json_items
from sagekin.memory.importers.protocol import Source


def reasons(agent, *files):
    return [skip.reason for skip in agent.import_paths(*files).skipped]


@pytest.mark.parametrize(
    ("saved", "texts"),
    [
        (",Name\n0,Ana\n1,Ben\n", ["0; Name: Ana", "1; Name: Ben"]),
        (
            "Name,City,\nAna,Oslo,5\nBen,Lima,6\n",
            ["Name: Ana; City: Oslo; 5", "Name: Ben; City: Lima; 6"],
        ),
        ("Account,12345678\n\nDate,Payee\n2024-03-01,Shop\n", ["Payee: Shop"]),
        ("Notes\nName,City\nAna,Oslo\n", ["Name: Ana; City: Oslo"]),
        ("```csv\nName,City\nAna,Oslo\n```\n", ["Name: Ana; City: Oslo"]),
        (
            'text\nHello, you\nOne; two, three, four\n"A ""b"""\n',
            ["Hello, you", "One; two, three, four", 'A "b"'],
        ),
        ("Notes\nHello, you\nBye, now\n", ["Hello, you", "Bye, now"]),
        ("Day,Time,Note\nMonday,9:30 am,Gym\n", ["Gym; Day: Monday; Time: 9:30 am"]),
        ("Date,Time,Note\n,9:30,Gym\nn/a,,Swim\n", ["Gym; Time: 9:30", "Swim"]),
        ("createdAt,authorName,Text\n2024-03-01,Ana,Hi\n", ["Hi"]),
    ],
)
def test_a_table_finds_its_header_and_keeps_every_cell(agent, write, saved, texts):
    assert reasons(agent, write("a.csv", saved)) == []
    assert held(agent) == texts


def test_a_quote_that_never_closes_does_not_swallow_the_rows_after_it(agent, write):
    file = write("a.csv", 'text,speaker\nOne,Ana\n"Two,Ben\nThree,Cy\n')
    assert reasons(agent, file) == ["a quote opens in the row on line 3, and never closes"]
    assert held(agent) == ["One"]


def test_a_spreadsheets_day_number_is_named(agent, write):
    assert "spreadsheet's number" in reasons(agent, write("a.csv", "time,text\n45323.5,Hi\n"))[0]


ROW = {"text": "Hi", "speaker": "Ana", "time": "2024-03-01T12:00:00"}


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.json", json.dumps(ROW, indent=2)),
        ("a.jsonl", json.dumps(ROW, indent=2)),
        ("a.json", f"\ufeff[{json.dumps(ROW)},]"),
        ("a.json", json.dumps({"name": "Family", "messages": [ROW]})),
        ("a.json", '[{"content": "Hi", "author": {"name": "Ana"}, "ts": "1709294400.000200"}]'),
        ("a.json", json.dumps([ROW | {"mapping": "none"}])),
        ("a.jsonl", json.dumps(ROW | {"sessionId": 3})),
    ],
)
def test_a_json_row_reads_the_same_however_it_was_saved(agent, write, name, saved):
    assert reasons(agent, write(name, saved)) == []
    assert held(agent, "text", "speaker", "day") == [("Hi", "Ana", "2024-03-01")]


def test_an_array_is_read_whole_wherever_its_blocks_end(clock):
    rows = [{"text": f"😀 {n}", "b": [True, None, -1.5e10] * (n % 7)} for n in range(30_000)]
    for escaped in (True, False):
        data = json.dumps(rows, ensure_ascii=escaped).encode()
        assert list(json_items(Source("a", len(data), clock(), partial(io.BytesIO, data)))) == rows


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        (b"", "cut short at line 2"),
        (b'{"text": "\xe6\x9d', "cut short at line 2"),
        (b'\n{"text" "and a good many more words"}]', "damaged at line 3"),
    ],
)
def test_a_damaged_array_keeps_what_came_before_and_names_the_line(agent, write, rest, reason):
    assert reason in reasons(agent, write("a.json", b'[{"text": "a"},\n' + rest))[0]
    assert held(agent) == ["a"]


def test_one_conversation_with_half_an_emoji_and_numbers_for_names_is_read(agent, write):
    turns = [{"uuid": 1, "sender": "human", "text": "Cut \ud83d and \ude00"}]
    chat = {"uuid": "u", "name": 2024, "chat_messages": turns}
    assert reasons(agent, write("a.json", json.dumps(chat))) == []
    assert held(agent, "text", "title", "ref") == [("Cut ? and ?", "2024", "1")]


def test_headings_of_either_style_are_read_and_a_long_one_is_kept(agent, write):
    long = "Say " + "more and " * 12 + "more"
    text = f'{{"text": "a"}}\n\nTrip\n====\nOne.\n----------\n## C# ##\nTwo.\n# {long}\nThree.'
    agent.import_paths(write("20240301.md", text))
    assert held(agent) == ['{"text": "a"}', "One.", "Two.", long, "Three."]
    assert held(agent, "ref", "day")[1:3] == [("Trip", "2024-03-01"), ("C#", "2024-03-01")]


@pytest.mark.parametrize(
    "saved",
    [
        "[01/02/24, 09:30:00] Ana: Hi\n\u200e[25/02/24, 09:31:00] Ben: Hello\n",
        "2/1/24, 9:30\u202fAM - Ana: Hi\n2/25/24, 9:31\u202fPM - Ben: Hello\n",
    ],
)
def test_a_chat_saved_as_text_dates_each_message(agent, write, saved):
    agent.import_paths(write("chat.txt", saved))
    assert held(agent, "day") == [("2024-02-01",), ("2024-02-25",)]


def test_a_page_keeps_text_that_looks_like_markup_or_follows_bad_markup(agent, write):
    page = "<nav>Menu<main><![x]><pre># A comment</pre><p>R&D"
    assert reasons(agent, write("a.html", page)) == []
    assert held(agent) == ["# A comment", "R&D"]


def test_a_block_that_only_wraps_an_item_or_a_cell_does_not_break_it(agent, write):
    agent.import_paths(
        write("a.html", "<ul><li><div>Tea</div></ul><table><td><p>A<td><p>1</table>")
    )
    assert held(agent) == ["- Tea", "A 1"]


def test_a_zip_gives_every_member_or_a_reason(agent, write):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("../a.md", (2024, 2, 31, 0, 0, 0)), "Kept.")
        for name in ("b.zip", "c.xlsx", "d.docx"):
            archive.writestr(name, b"PK\3\4\0")
    found = reasons(agent, write("a.zip", file.getvalue()), write("b.zip", b"PK\5\6" + bytes(18)))
    assert held(agent) == ["Kept."]
    for reason, words in zip(found, ["not a zip", "damaged", "damaged", "no files"], strict=True):
        assert words in reason


def test_a_link_to_itself_does_not_stop_a_folder(agent, write):
    folder = write("notes/b.md", "Kept.").parent
    (folder / "a.md").symlink_to("a.md")
    assert reasons(agent, folder) == ["it is not a regular file"]
    assert held(agent) == ["Kept."]
