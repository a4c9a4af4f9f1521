"""Habits of real exporters, from public samples and each format's documents, written afresh."""

import json
from zoneinfo import ZoneInfo

import pytest

from sagekin.memory.importers.formats import entries_of, importer_for
from sagekin.memory.importers.protocol import Settings
from sagekin.memory.importers.walking import source_of


@pytest.fixture
def read(tmp_path):
    def entries(name, text):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        source = source_of(path, settings=Settings(zone=ZoneInfo("Europe/Berlin")))
        found = list(entries_of(source, importer_for(source, named=True)))
        entries.doubts = list(source.doubts)
        return found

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


MAIL = "From: Ana <ana@example.org>\nSubject: Hi\n"
SEPARATOR = "From ana@example.org Thu Mar 14 10:00:00 2024\n"


@pytest.mark.parametrize(
    ("rest", "encoding", "said"),
    [
        ("Content-Transfer-Encoding: quoted-printable \n\nCaf=C3=A9 Ri= \no", "ascii", "Café Rio"),
        ("Content-Type: text/plain; charset=gb2312\n\n镕", "gbk", "镕"),
        ("Content-Type: text/plain; charset=ks_c_5601-1987\n\n똠", "cp949", "똠"),
        ("Content-Type: text/plain; charset=shift_jis\n\n①", "cp932", "①"),
        ("Content-Type: text/plain; format=flowed; delsp=yes\n\nTea \npot", "ascii", "Teapot"),
        ("Content-Type: multipart/mixed; boundary=b\n\nTea", "ascii", "Tea"),
    ],
)
def test_a_mails_body_is_read_as_its_sender_saw_it(read, rest, encoding, said):
    [entry] = read("a.eml", (MAIL + rest).encode(encoding))
    assert entry.text.partition("\n")[2] == said


def test_headers_may_be_only_partly_quoted_or_encoded(read):
    subject = "日本 =?utf-8?q?th=C3=A9?=\n =?utf-8?q?s?="
    [entry] = read("a.eml", f"From: Lee, Ana <ana@example.org>\nSubject: {subject}\n\n")
    assert entry.text == "Mail from ana@example.org: 日本 thés"


def test_a_mail_that_is_attached_keeps_its_own_sender(read):
    enclosed = "Content-Type: message/rfc822\n\nFrom: Zoë <zoe@example.org>\n\nI moved"
    parts = f"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nLook\n--b\n{enclosed}\n--b--\n"
    own, other = read("a.eml", MAIL + parts)
    assert own.text.endswith("Look") and other.text.startswith("Zoë: ") and "moved" in other.text


def test_a_line_that_begins_with_from_need_not_begin_a_mail(read):
    [entry] = read("a.mbox", f"{SEPARATOR}{MAIL}\nHello\n\nFrom 9:00 to 10:00 I am out\n")
    assert entry.text.endswith("I am out")


def test_deleted_mail_that_is_still_on_disk_is_left_out(read):
    box = "".join(f"{SEPARATOR}X-Mozilla-Status: 000{n}\n{MAIL}\n{n}\n\n" for n in (1, 9))
    assert [text[-1] for text in texts(read("Inbox", box))] == ["1"]
    assert read("cur/1.host:2,RS", MAIL) and not read("cur/2.host:2,ST", MAIL)


def calendar(kind, *lines):
    return "\r\n".join(["BEGIN:VCALENDAR", f"BEGIN:{kind}", *lines, f"END:{kind}", "END:VCALENDAR"])


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data.replace(b"\xc3\xab", b"\xc3\r\n \xab"),
        lambda data: data.replace(b"\r\n", b" \r\n"),
        lambda data: data + b"\r\n  \r\n",
    ],
    ids=["folded inside a letter", "padded", "a line of spaces"],
)
def test_calendars_and_cards_may_be_folded_or_padded_anywhere(read, saved):
    party = calendar("VEVENT", "SUMMARY:Zoë", "DTSTART:20240314T090000").encode()
    assert texts(read("a.ics", saved(party))) == ["Zoë: Thursday 14 March 2024, 09:00"]
    card = "BEGIN:VCARD\r\nFN:Zoë\r\nRELATED;VALUE=text:Ben\r\nEND:VCARD".encode()
    assert texts(read("a.vcf", saved(card))) == ["name: Zoë; related: Ben"]


def test_a_to_do_is_due_on_the_owners_day_and_a_journal_is_read(read):
    to_do = calendar("VTODO", "SUMMARY:Pay", "DESCRIPTION:By card", "DUE:20240314T233000Z")
    assert texts(read("a.ics", to_do)) == ["- [ ] Pay [due:: 2024-03-15]", "By card"]
    [entry] = read("a.ics", calendar("VJOURNAL", "DTSTART:20240314", "DESCRIPTION:Walked"))
    assert (entry.text, entry.time.day) == ("Walked", 14)


def test_an_event_whose_time_may_be_wrong_says_why(read):
    lines = "DTSTART;TZID=Ours:20240314T090000", "RECURRENCE-ID;RANGE=THISANDFUTURE:20240314"
    [entry] = read("a.ics", calendar("VEVENT", *lines, "ATTENDEE:MAILTO:ben@example.org"))
    assert entry.text.endswith("with ben@example.org")
    assert "'Ours' is not known" in read.doubts[0] and "only that day" in read.doubts[1]


def test_whatsapp_may_have_spaces_that_do_not_break(read):
    [entry] = read("chat.txt", "14/03/2024, 10:02 - Ana: Tea?\n".replace(" ", "\xa0"))
    assert (entry.speaker, entry.text) == ("Ana", "Tea?")


def test_telegram_keeps_polls_contacts_and_places_in_any_order_of_keys(read):
    sent = {"id": 1, "type": "message", "date_unixtime": "1710406800", "from": None, "text": ""}
    shared = [
        {"poll": {"question": "When?", "answers": [{"text": "Now"}, {"text": "Later"}]}},
        {"contact_information": {"first_name": "Ben", "last_name": "", "phone_number": "555"}},
        {"place_name": "Rio", "address": "1 Quay"},
    ]
    chat = {"name": "Club", "messages": [sent | each for each in shared]}
    found = read("result.json", json.dumps(chat, sort_keys=True))
    assert texts(found) == ["Poll: When? Now; Later", "Contact: Ben 555", "Place: Rio, 1 Quay"]
    assert {(e.speaker, e.title) for e in found} == {("Deleted account", "Club")}


def test_slack_names_its_people_bots_and_groups(read, tmp_path):
    (tmp_path / "org_users.json").write_text('[{"id": "U1", "real_name": "Ana"}]')
    said = [
        {"user": "U1", "text": "Ask <!subteam^S1|@ops>"},
        {"bot_profile": {"name": "Builder"}, "text": "Done"},
        {"subtype": "tombstone", "text": "This message was deleted."},
    ]
    day = [{"type": "message", "ts": "1710406800.0001"} | each for each in said]
    found = read("general/2024-03-14.json", json.dumps(day))
    assert [(e.speaker, e.text) for e in found] == [("Ana", "Ask @ops"), ("Builder", "Done")]


def test_an_evernote_clip_keeps_its_address_and_a_file_with_no_name(read):
    note = "<title>A&nbsp;B</title><note-attributes><source-url>https://example.org</source-url>"
    note += "</note-attributes><resource><data>VGVh</data><mime>text/plain</mime></resource>"
    export = f'<!DOCTYPE en-export SYSTEM "export.dtd"><en-export><note>{note}</note></en-export>'
    assert texts(read("a.enex", export)) == ["https://example.org", "Tea"]


def test_notion_has_spans_of_days_and_callouts(read):
    [row] = read("a.csv", 'Name,Date\nTrip,"March 14, 2024 → March 16, 2024"\n')
    assert row.time.day == 14 and row.text.endswith("→ March 16, 2024")
    assert texts(read("a.md", "<aside>\nPack light\n\n</aside>\n")) == ["Pack light"]
