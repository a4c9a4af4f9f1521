"""Habits of real exporters, each seen in a public sample and written afresh here."""

import json

import pytest

from sagekin.memory.importers.formats import entries_of, importer_for
from sagekin.memory.importers.walking import source_of


@pytest.fixture
def read(tmp_path):
    def entries(name, text):
        (path := tmp_path / name).write_text(text, encoding="utf-8")
        source = source_of(path)
        return list(entries_of(source, importer_for(source, named=True)))

    return entries


def texts(entries):
    return [each.text for each in entries]


def reply(read, body):
    [entry] = read("a.eml", f"From: ana@example.org\nSubject: Re: Trip\n\n{body}\n")
    return entry.text.partition("\n")[2]


@pytest.mark.parametrize(
    ("own", "quoted"),
    [
        ("Here:\nFlight: XY 12\nDate: 14.3.2024\nSeat: 4A\nGate: 9\nSee you.", ""),
        ("From: Lyon\nTo: Nice\nDate: 14.3.2024\nTime: 9:10\nSee you.", ""),
        ("See you at 5", "\nOn 14 Mar 2024, Ben wrote:\n> When?"),
        ("About the 2024 budget:", "\n> Is it enough?"),
        ("Yes.", "\n\nOn 14 Mar 2024, at 9:00, Ben\n<ben@example.org>\nwrote:\n\n> Lunch?"),
        ("Yes.", "\n\nFrom: Ben\n<ben@example.org>\nSent: Monday\nTo: Ana\n\nLunch?"),
        ("Yes.", "\n\nDate: Monday\nSubject: x\nFrom: ben@example.org\nTo: Ana\n\nLunch?"),
        ("Ja.", "\n\n14. mars 2024 kl. 9:00 skrev Ben <ben@example.org\n>:\n\n> Lunsj?"),
        ("Code: 4411", "\nVon: Ben\nGesendet: Montag\nAn: Ana\n\nLunch?"),
        ("Yes.", "\n\nKimden: ben@example.org\nTarih: 14.3.2024 9:00\nKime: Ana\n\nLunch?"),
        ("Look.\n---- Forwarded message ----\nFrom: b@example.org\nTo: Ana\nSubject: x\n\nHi", ""),
    ],
)
def test_a_reply_loses_what_it_quotes_and_none_of_its_own_words(read, own, quoted):
    assert reply(read, own + quoted) == own


def event(read, *lines):
    start = "BEGIN:VCALENDAR", "BEGIN:VEVENT", "SUMMARY:Choir", "DTSTART:20190304T090000"
    return read("a.ics", "\n".join([*start, *lines, "END:VEVENT", "END:VCALENDAR"]))


def test_a_series_that_ran_out_long_ago_keeps_its_days(read):
    assert [e.time.day for e in event(read, "RRULE:FREQ=WEEKLY;COUNT=3")] == [4, 11, 18]


@pytest.mark.parametrize("line", ["DURATION:PT0S", "RRULE:"])
def test_a_line_that_says_nothing_does_not_cost_the_event(read, line):
    found = event(read, "DTEND:20190304T100000", line)
    assert texts(found) == ["Choir: Monday 4 March 2019, 09:00 to 10:00"]


def test_an_event_may_end_on_a_day_with_no_time(read):
    assert "to Tuesday 5 March" in event(read, "DTEND;VALUE=DATE:20190305")[0].text


def test_a_description_loses_its_markup(read):
    found = event(read, 'DESCRIPTION:Bring <b>tea</b><br><a href="https://example.org">Map</a>')
    assert found[-1].text == "Bring tea\nMap (https://example.org)"


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("URL:http\\://example.org", "; website: http://example.org"),
        ("item1.X-ABRELATEDNAMES:Ben\nitem1.X-ABLabel:_$!<Spouse>!$_", "; spouse: Ben"),
        ("item1.X-ABDATE:2001-06-02\nitem1.X-ABLabel:Met", "; met: 2001-06-02"),
        ("X-MS-ANNIVERSARY:20010602", "; anniversary: 2001-06-02"),
        ("PROFILE:VCard", ""),
    ],
)
def test_a_contact_as_address_books_write_it(read, lines, said):
    card = f"BEGIN:VCARD\nVERSION:3.0\nFN:Ana\n{lines}\nEND:VCARD\n"
    assert texts(read("a.vcf", card)) == [f"name: Ana{said}"]


@pytest.mark.parametrize(
    "stamp",
    [
        "\ufeff14.03.24, 15:04 - ",
        "\ufeff[\ufeff14.03.24, 15:04:00] ",
        "2024. 3. 14. 오후 3:04 - ",
        "2024/3/14 下午3:04 - ",
        "14.03.24, 3:04 nachm. - ",
    ],
)
def test_each_whatsapp_message_has_its_speaker_and_hour(read, stamp):
    found = read("chat.txt", f"{stamp}Ana: Tea?\n{stamp}Ben: Yes\n")
    assert [(e.speaker, e.text, e.time.hour) for e in found] == [
        ("Ana", "Tea?", 15),
        ("Ben", "Yes", 15),
    ]


def test_a_slack_message_may_be_all_attachment(read):
    attached = [{"fallback": "Build", "pretext": "Build 7:", "text": "passed"}]
    day = [{"type": "message", "ts": "1710406800.0001", "text": "", "attachments": attached}]
    assert texts(read("2024-03-14.json", json.dumps(day))) == ["Build 7:\npassed"]


@pytest.mark.parametrize(
    ("content", "beside", "said"),
    [
        ("<ul><li><div>Tea</div></li><li><div>Jam</div></li></ul>", "", "- Tea\n- Jam"),
        (
            '<ul style="--en-todo:true;"><li style="--en-checked:true;"><div>Tea</div></li></ul>',
            "",
            "- [x] Tea",
        ),
        ('<ul><li><en-todo checked="false"/>Tea</li></ul>', "", "- [ ] Tea"),
        ("<table><tr><td><div>Tea</div></td><td><div>4</div></td></tr></table>", "", "Tea 4"),
        ("<div>Tea</div><en-crypt>QUJD</en-crypt>", "", "Tea"),
        (
            '<div style="--en-task-group:true;"><div>Not supported</div></div>',
            "<task><title>Pay</title><dueDate>20240314T120000Z</dueDate></task>"
            "<task><title>Ask</title><taskStatus>completed</taskStatus></task>",
            "- [ ] Pay [due:: 2024-03-14]\n- [x] Ask",
        ),
    ],
)
def test_an_evernote_note_reads_as_it_looked(read, content, beside, said):
    note = f"<title>A</title><content><![CDATA[<en-note>{content}</en-note>]]></content>{beside}"
    assert "\n".join(texts(read("a.enex", f"<en-export><note>{note}</note></en-export>"))) == said


def test_a_link_saved_to_keep_is_kept(read):
    note = {"isTrashed": False, "annotations": [{"title": "Soup", "url": "https://example.org"}]}
    assert texts(read("a.json", json.dumps(note))) == ["Soup https://example.org"]


def test_a_telegram_forward_says_whose_words_they_are(read):
    sent = {"id": 1, "type": "message", "date": "2024-03-14T09:00:00", "from": "Ana"}
    chat = {"name": "Ana", "messages": [sent | {"forwarded_from": "Ben", "text": "I moved"}]}
    assert texts(read("result.json", json.dumps(chat))) == ["Forwarded from Ben: I moved"]
