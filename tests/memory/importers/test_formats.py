"""Each format, from a small file as its own program writes it."""

import io
import json
from pathlib import Path

import pytest
import xlsxwriter
from PIL import Image, ImageDraw, ImageFont
from support import held, zipped

from sagekin import InputError
from sagekin.memory.importers import scans

SAMPLES = Path(__file__).parent / "samples"
LYON = ("I moved to Lyon", "Ana", "2024-03-14")


@pytest.mark.parametrize(
    ("name", "first", "count"),
    [
        ("WhatsApp Chat with Ana.txt", LYON, 2),
        ("_chat.txt", LYON, 1),
        ("_chat_br.txt", ("Mudei para Lyon", "Ana", "2024-03-14"), 2),
        ("_chat_de.txt", ("Ich wohne in Köln", "Ana", "2024-03-14"), 1),
        ("telegram.json", LYON, 2),
        ("telegram_all.json", LYON, 1),
        ("slack.json", ("Ship it", "Ana", "2024-03-14"), 1),
    ],
)
def test_a_chat_gives_messages_that_are_never_the_owners(agent, name, first, count):
    assert agent.import_paths(SAMPLES / "formats" / name, mine=True).skipped == []
    assert held(agent, "text", "speaker", "day")[0] == first
    assert held(agent, "origin") == [("peer",)] * count


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("formats/telegram.json", "The address is at https://example.org/x call +33 1 23"),
        ("formats/WhatsApp Chat with Ana.txt", "Nice!\nSecond line"),
        ("formats/keep.json", "Buy milk"),
        ("formats/notes.enex", "Evernote text"),
        ("formats/contacts.vcf", "name: Dr Ito; phone: 555"),
        ("formats/cp1252.html", "Café"),
        ("formats/table.html", "Name: Ana Lee; Phone: 555 1"),
        ("chatgpt-markers", "The museum opens at ten."),
        ("claude-code-queued", "Keep port 6120 free, the label printer needs it."),
        ("claude-projects", "The deck oven is leased from Brandt until 2029."),
    ],
)
def test_what_a_person_would_read_is_kept(agent, name, text):
    assert agent.import_paths(SAMPLES / name).skipped == []
    assert text in held(agent)


def test_a_chat_whose_dates_could_go_either_way_asks(agent):
    file = SAMPLES / "formats/wa_short.txt"
    assert "--date-order" in agent.import_paths(file).skipped[0].reason
    agent.import_paths(file, date_order="dmy")
    assert held(agent, "day") == [("2024-04-03",), ("2024-04-05",)]


def test_a_note_with_such_a_date_keeps_all_its_text(agent):
    [skip] = agent.import_paths(SAMPLES / "formats/ambig.md").skipped
    assert "03/04/2024" in skip.reason
    assert held(agent) == ["Lots of useful text here.", "We went to Lyon.", "Boots."]
    agent.import_paths(SAMPLES / "formats/ambig.md", date_order="dmy")
    assert held(agent, "text", "day")[-1] == ("We went to Lyon.", "2024-04-03")


def test_a_message_falls_on_the_owners_day(agent):
    agent.set_profile(zone="America/Los_Angeles")
    agent.import_paths(SAMPLES / "day-in-wrong-zone")
    assert held(agent, "day") == [("2026-03-14",)]
    assert agent.recall("lease", after="2026-03-14", before="2026-03-15")


def test_a_vault_gives_only_what_its_reader_sees(agent):
    agent.import_paths(SAMPLES / "vault")
    text = "\n".join(held(agent))
    assert all(each in text for each in ("kayaks", "Pelican", "Do not reset", "Mr Stone"))
    hidden = ("{{", "private", "TABLE", "abc123", "cssclasses", "UtpCm", "excalidraw-plugin")
    assert [each for each in hidden if each in text] == []


def test_a_filled_form_gives_its_values(agent):
    agent.import_paths(SAMPLES / "pdf-form-values")
    assert all(each in "\n".join(held(agent)) for each in ("QX-55102", "Mara Velde"))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Grüße von José, 5 €"),
        ("utf-16", "Café at nine"),
        ("cp1251", "Встреча завтра в десять часов"),
        ("cp932", "明日は会議があります。"),
    ],
)
def test_text_is_read_in_its_encoding_however_late_that_shows(agent, write, encoding, text):
    report = agent.import_paths(write("a.txt", f"{'x' * 70_000}\n\n{text}".encode(encoding)))
    assert held(agent)[-1] == text
    assert [encoding in each.reason for each in report.notices] == [True] * (encoding != "utf-16")


def test_a_stray_byte_costs_one_letter_and_an_encoding_can_be_given(agent, write):
    report = agent.import_paths(write("a.txt", "Café.\n\n".encode() * 2000 + b"caf\xe9"))
    assert (held(agent)[0], held(agent)[-1], len(report.notices)) == ("Café.", "caf\ufffd", 1)
    agent.import_paths(write("b.txt", b"\xa4 5"), encoding="iso-8859-15")
    assert held(agent)[-1] == "€ 5"
    with pytest.raises(InputError, match="no encoding"):
        agent.import_paths(write("c.txt", "x"), encoding="klingon")


def test_word_files_and_each_sheet_of_a_workbook_are_read(agent, write):
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    body = "<w:p><w:r><w:t>The rent is 5*180 for flat_2.</w:t></w:r></w:p>"
    word = {"word/document.xml": f"<w:document {space}><w:body>{body}</w:body></w:document>"}
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        for name, rows in {
            "Beds": [["Garden"], ["Bed", "Crop"], [1, "kale"]],
            "Pots": [["Pot", "Size"], ["red", 3]],
        }.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    files = write("lease.docx", zipped(word)), write("garden.xlsx", data.getvalue())
    assert agent.import_paths(*files).skipped == []
    assert held(agent) == [
        "The rent is 5*180 for flat_2.",
        "Bed: 1; Crop: kale",
        "Pot: red; Size: 3",
    ]


def test_scans_are_read_and_a_folders_pictures_only_when_asked(agent, write, monkeypatch):
    picture = Image.new("RGB", (900, 400), "white")
    ImageDraw.Draw(picture).text(
        (20, 30), "Policy number 48213", "black", ImageFont.load_default(44)
    )
    picture.save(png := write("scans/photo.png", ""))
    picture.save(pdf := write("scans/scan.pdf", ""))
    with monkeypatch.context() as patch:
        patch.setattr(scans, "is_installed", lambda: False)
        assert all("[ocr]" in skip.reason for skip in agent.import_paths(png, pdf).skipped)
    assert "--ocr" in agent.import_paths(png.parent).skipped[0].reason
    assert held(agent) == ["Policy number 48213"]
    agent.import_paths(png.parent, ocr=True)
    assert held(agent) == ["Policy number 48213"] * 2


def test_an_export_of_zips_in_zips_is_read_and_slack_finds_its_names(agent, write):
    page = f"Trip {'a1' * 16}"
    day = [{"type": "message", "user": "U1", "text": "<@U2> A &amp; B", "ts": "1710400000.0002"}]
    users = [{"id": "U1", "real_name": "Ana"}, {"id": "U2", "name": "ben"}]
    inner = {f"{page}.md": "Boots.", f"{page}.csv": "a,b\n1,2", f"{page}_all.csv": "a,b\n1,2"}
    inner |= {"general/2024-03-14.json": json.dumps(day), "users.json": json.dumps(users)}
    agent.import_paths(write("export.zip", zipped({"part-1.zip": zipped(inner)})))
    assert held(agent, "text", "speaker", "title") == [
        ("Boots.", None, "Trip"),
        ("a: 1; b: 2", None, None),
        ("@ben A & B", "Ana", "general"),
    ]


def test_zips_in_zips_share_one_limit(agent, write):
    inner = zipped({"a.bin": bytes(8_000_000)})
    report = agent.import_paths(write("a.zip", zipped({f"{n}.zip": inner for n in range(4)})))
    assert ["past the limit" in skip.reason for skip in report.skipped] == [
        False,
        False,
        True,
        True,
    ]
    deep = zipped({"a.md": "Deep."})
    for _ in range(6):
        deep = zipped({"a.zip": deep})
    assert "inside more than 5" in agent.import_paths(write("deep.zip", deep)).skipped[0].reason


def test_an_export_imports_as_the_same_memory(open_agent, write, tmp_path):
    agent = open_agent("The moon is cheese.")
    agent.import_paths(write("a.md", "Port 80."))
    agent.import_paths(write("a.md", "Port 443."))
    agent.remember("I keep bees.")
    agent.ask("What is the moon made of?")
    [file] = agent.export(tmp_path / "out.jsonl")
    with type(agent).open(tmp_path / "other") as other:
        other.import_paths(file)
        assert held(other, "text", "origin") == [
            ("Port 443.", "document"),
            ("I keep bees.", "owner"),
        ]
