from email.message import EmailMessage

import pytest
from support import held, pdf_saying, zipped

HEADING = "Mail from ana@example.org to me@example.org"


def mail(number, body, subject="Café", html=None, **headers):
    message = EmailMessage()
    fixed = {"From": "Ana <ana@example.org>", "To": "me@example.org", "Subject": subject}
    fixed |= {"Date": "Thu, 14 Mar 2024 10:00:00 +0100", "Message-ID": f"<{number}@example.org>"}
    for name, value in (fixed | {k.replace("_", "-"): v for k, v in headers.items()}).items():
        message[name] = value
    message.set_content(html or body, subtype="html" if html else "plain")
    return message


def mbox(*messages):
    return b"".join(
        b"From ana@example.org Thu Mar 14 10:00:00 2024\n%s\n" % bytes(m) for m in messages
    )


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("Yes.\n\nOn 14 Mar 2024, Ben wrote:\n> Lunch?\n> At one.\n", None),
        ("Am 14.03.24 um 9:00 schrieb Ben <\nben@example.org>:\n\n> Lunch?\n\nYes.", None),
        ("Yes.\n\n________\nVon: Ben\nGesendet: 14.3.\nAn: Ana\nBetreff: x\n\nLunch?", None),
        ("", "<p>Yes.<div class=gmail_quote>Ben wrote:<blockquote>Lunch?</blockquote></div>"),
    ],
)
def test_a_reply_joins_its_thread_without_what_it_quotes(agent, write, text, html):
    reply = mail(2, text, "Re: Café", html, References="<1@example.org>")
    agent.import_paths(write("a.mbox", mbox(mail(1, "Lunch?"), reply)), mine=True)
    assert held(agent) == [f"{HEADING}: Café\nLunch?", f"{HEADING}: Re: Café\nYes."]
    assert held(agent, "speaker", "day", "origin") == [("Ana", "2024-03-14", "peer")] * 2
    assert all(
        '"thread":"mail:<1@example.org>"' in each.body for each in agent.record.last(2, "note")
    )


def test_attachments_are_documents_and_a_broken_message_costs_only_itself(agent, write):
    sent = mail(1, "See these.", From="user <x@example.org>")
    sent.add_attachment(pdf_saying("Total 420"), "application", "pdf", filename="bill.pdf")
    sent.add_attachment(zipped({"a.txt": "Zipped."}), "application", "zip", filename="a.zip")
    sent.add_attachment(b"%PDF-1.4 torn", "application", "pdf", filename="torn.pdf")
    sent.add_attachment(b"\x89PNG\0", "image", "png", filename="logo.png")
    report = agent.import_paths(
        write("a.mbox", mbox(sent, b"\x01\x02", mail(3, "Last."))), mine=True
    )
    assert [skip.source.rpartition("a.mbox")[2] for skip in report.skipped] == [
        "/torn.pdf",
        ":message 2",
    ]
    assert held(agent, "text", "origin")[1:3] == [
        ("Total 420", "document"),
        ("Zipped.", "document"),
    ]
    assert held(agent, "speaker")[0] == ("a sender called user",)
    assert held(agent)[-1].endswith("Last.")


def test_a_mail_is_held_once_as_it_moves_about_a_maildir(agent, write):
    file = write("mail/new/1.host", bytes(mail(1, "One.")))
    write("mail/.Sent/cur/2.host:2,S", bytes(mail(2, "Two.")))
    write("mail/tmp/3.host", bytes(mail(3, "Half written.")))
    copy = write("mail/cur/9.host:2,S", bytes(mail(1, "One.")))

    def bodies():
        agent.import_paths(file.parents[1])
        return sorted(text.rpartition("\n")[2] for text in held(agent))

    assert bodies() == ["One.", "Two."]
    copy.unlink()
    assert bodies() == ["One.", "Two."]
    file.unlink()
    assert bodies() == ["Two."]


def calendar(*events):
    blocks = "".join(f"BEGIN:VEVENT\n{each}\nEND:VEVENT\n" for each in events)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{blocks}END:VCALENDAR\n"


def test_an_event_recurs_on_its_own_clock_less_what_was_cancelled_or_moved(agent, write):
    agent.set_profile(zone="America/New_York")
    zone = ";TZID=Europe/Berlin:202603"
    weekly = f"UID:1\nSUMMARY:Call\nDTSTART{zone}16T150000\nDURATION:PT1H\n"
    weekly += "RRULE:FREQ=WEEKLY;UNTIL=20260413T130000Z\nEXDATE:20260406T130000Z"
    moved = f"UID:1\nSUMMARY:Call\nRECURRENCE-ID{zone}16T150000\nDTSTART{zone}17T150000"
    away = "SUMMARY:Away\nDTSTART;VALUE=DATE:20260701\nDTEND;VALUE=DATE:20260703\nLOCATION:Lima"
    off = "SUMMARY:Off\nSTATUS:CANCELLED\nDTSTART:20260701T100000Z"
    report = agent.import_paths(
        write("a.ics", calendar(weekly, moved, away, off, "SUMMARY:No start"))
    )
    assert held(agent) == [
        "Call: Monday 23 March 2026, 10:00 to 11:00",
        "Call: Monday 30 March 2026, 09:00 to 10:00",
        "Call: Monday 13 April 2026, 09:00 to 10:00",
        "Call: Tuesday 17 March 2026, 10:00",
        "Away: Wednesday 1 July 2026 to Thursday 2 July 2026, at Lima",
    ]
    assert [skip.source[-7:] for skip in report.skipped] == ["event 5"]


@pytest.mark.parametrize(
    ("rule", "count"), [("DAILY", 801), ("SECONDLY", 1), ("DAILY;BYMONTH=2;BYMONTHDAY=30", 1)]
)
def test_an_endless_recurrence_is_bounded(agent, write, rule, count):
    agent.import_paths(
        write("a.ics", calendar(f"SUMMARY:Pill\nDTSTART:19900101T080000Z\nRRULE:FREQ={rule}"))
    )
    assert len(held(agent)) == count


def test_a_recurrence_is_written_further_as_time_passes(agent, write, clock):
    file = write("a.ics", calendar("SUMMARY:Rent\nDTSTART:20260601T080000Z\nRRULE:FREQ=MONTHLY"))
    agent.import_paths(file)
    assert agent.import_paths(file).unchanged_files == 1
    clock.advance(days=61)
    assert agent.import_paths(file).imported == 2


def test_an_old_phones_contacts_are_rows(agent, write):
    old = "N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:M=C3=BCller;J=C3=B6rg;;;\nTEL;CELL:555 1"
    new = "FN:Ana\nBDAY:19900304\nADR:;;1 Elm St;Lyon;;69001;\nPHOTO;ENCODING=b:AAAA\n BBBB"
    cards = "".join(
        f"BEGIN:VCARD\nVERSION:{v}\n{c}\nEND:VCARD\n" for v, c in [(2.1, old), (3.0, new)]
    )
    assert agent.import_paths(write("a.vcf", cards)).skipped == []
    assert held(agent) == [
        "name: Jörg Müller; phone: 555 1",
        "name: Ana; address: 1 Elm St, Lyon, 69001; birthday: 1990-03-04",
    ]
