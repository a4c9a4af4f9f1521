"""Whatever a parser is given, it reads it or raises one of our own errors, and soon.

Each is given its samples with a few random edits. FUZZ_ROUNDS=50000 makes that a long run.
"""

import base64
import io
import json
import os
import random
import re
import time
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec
import pytest

from sagekin.actions.law import evaluator, rules
from sagekin.actions.toolbox import check_args
from sagekin.actions.tools import web
from sagekin.actions.tools.broker import Broker
from sagekin.actions.tools.calculator import calculated
from sagekin.actions.tools.command import Run
from sagekin.actions.tools.files import paths
from sagekin.actions.tools.protocol import Place
from sagekin.actions.warden import wire as warden_wire
from sagekin.background.attention import observations
from sagekin.background.orders import order_in
from sagekin.errors import InputError, SagekinError, VerificationError
from sagekin.fleet import admission, broker, wire
from sagekin.fleet.society import Invitation, Standing
from sagekin.interfaces.claude_code import HookCall
from sagekin.language import marks, questions, wording
from sagekin.language.languages import other_than_english
from sagekin.language.times.periods import periods
from sagekin.language.times.schedules import timing
from sagekin.language.times.timestamps import moment
from sagekin.learning.skills import cases, history
from sagekin.learning.skills.edits import Edit
from sagekin.learning.skills.skill import Skill
from sagekin.memory.importers.archives import UNREADABLE, unpacked
from sagekin.memory.importers.formats import entries_of, importer_for
from sagekin.memory.importers.pages import page_text
from sagekin.memory.importers.protocol import Entry, Source
from sagekin.memory.importers.walking import source_of
from sagekin.record.checkpoint import Checkpoint
from sagekin.record.identity import cards

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "600"))
NOW = datetime(2026, 3, 28, 12, tzinfo=UTC)
KEYS = wire.Keys(lambda purpose: bytes(32))
PIECES = [
    *(piece.encode() for piece in "\0\n\r\t \"'\\/,;:.-*?~#<>[]{}()²٣İß\u2028\ufeff東"),
    *(b"null", b"true", b"[]", b"{}", b'""', b"0", b"-1", b"1e999", b"NaN", b"9" * 30, b"9" * 5000),
    *(b"\\ud800", b"\\u0000", b"\\U99999999", b"\xff", b"0001", b"9999", b"[" * 1500, b"a" * 300),
]
PARSERS = {}


def parser(*samples, text=True):
    """Text is decoded as a command line is, so a stray byte becomes half a surrogate pair."""

    def add(read):
        def given(data, folder):
            return read(os.fsdecode(data) if text else data, folder)

        made = [each.encode() if isinstance(each, str) else each for each in samples]
        PARSERS[read.__name__] = (given, made)
        return read

    return add


def mutated(samples, chance):
    """Whole words, numbers and strings are swapped, so that much of it is still well formed."""
    token = re.compile(rb'"[^"\n]{0,40}"|\w+|.', re.S)
    parts, others = token.findall(chance.choice(samples)), token.findall(chance.choice(samples))
    for _ in range(chance.choice([1, 1, 2, 3, 6])):
        at = chance.randrange(len(parts) + 1)
        new = chance.choice([PIECES, PIECES, others, [b""], [chance.randbytes(1)]])
        parts[at : at + chance.choice([0, 1, 1, 1, 4])] = [chance.choice(new)]
    return b"".join(parts)


def imported(source):
    """The import reports bytes that are not text, by the file's name, as it does our errors."""
    with suppress(UnicodeError):
        for entry in entries_of(source, importer_for(source, named=True)):
            if isinstance(entry, Entry):
                msgspec.json.decode(msgspec.json.encode(vars(entry) | {"time": None}), type=Entry)


def imported_as(name, data):
    imported(Source(name, len(data), NOW, lambda: io.BytesIO(data)))


def zipped(method):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("é/a.md"), "A note. " * 9, method)
    return file.getvalue()


@parser(
    'Title\n\nDate,Time,From,Text\n25/02/2024,9:30 PM,Ana,"Hi,\nBen"\n01/02/2024,,Ben,Yes\n',
    "sep=;\n;Name;Time\n0;Ana;12.5\n1;Ben\n",
    "text\nHello, you\n",
    text=False,
)
def table(data, _):
    imported_as("a.csv", data)


@parser(
    '{"text":"a","speaker":{"name":"Ana"},"time":1709294400,"id":7}\n{"text":"b","thread":"t"}',
    '[{"message":"a","date":"2024-03-01"}]',
    '{\n "name":"a","messages":[{"text":"b","ts":"1709294400.5"}]}',
    '[{"id":"c","title":"t","create_time":1709294400,"current_node":"a","mapping":{"a":{"parent":'
    'null,"message":{"author":{"role":"user"},"metadata":{},"content":{"content_type":"text",'
    '"parts":["a",{"text":"b"}]}}}}}]',
    '[{"uuid":"u","name":"n","chat_messages":[{"uuid":"a","sender":"human","text":"a","created_at":'
    '"2024-03-01","parent_message_uuid":"a","attachments":[{"extracted_content":"b"}],"content":'
    '[{"type":"text","text":"c"}]}]}]',
    '{"type":"user","uuid":"1","sessionId":"s","timestamp":"2024-03-01T12:00:00Z","message":'
    '{"id":"m","content":"<bash-input>a</bash-input> b"}}\n',
    text=False,
)
def json_file(data, _):
    imported_as("a.json", data)


@parser(
    "---\ntitle: A\ndate: 2024-03-01\n---\nB\n===\n## 5 April 2024 ##\n- c\n```\n# d\n```\n",
    "[25/02/24, 09:30:00] Ana: hi\nMon, March 4, 2024\n1.3.2024 e",
    text=False,
)
def prose(data, _):
    imported_as("a.md", data)


@parser(
    '<!DOCTYPE html><title>A</title><meta name="date" content="2024-03-01"><script>b</script>'
    "<![if c]><![CDATA[d]]><!-- e --><?f?><h1>G</h1><nav>h</nav><p>&amp;&#65;&#x41;<li>i",
    text=False,
)
def html(data, _):
    page_text(data.decode(errors="replace"))
    imported_as("a.html", data)


def _samples(*names):
    folder = Path(__file__).parent / "memory/importers/samples/formats"
    return [(folder / name).read_bytes() for name in names]


@parser(*_samples("mail.eml", "mail.mbox"), text=False)
def mail(data, _):
    imported_as("a.mbox", data)


@parser(*_samples("_chat.txt", "_chat_de.txt", "WhatsApp Chat with Ana.txt"), text=False)
def phone_chat(data, _):
    imported_as("a.txt", data)


@parser(*_samples("telegram.json", "telegram_all.json", "slack.json", "keep.json"), text=False)
def app_export(data, _):
    imported_as("a.json", data)


@parser(*_samples("notes.enex"), text=False)
def evernote(data, _):
    imported_as("a.enex", data)


@parser(
    "BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART;TZID=Europe/Paris:20260301T090000\nDURATION:PT1H\n"
    "RRULE:FREQ=WEEKLY;COUNT=3\nEXDATE:20260308T080000Z\nEND:VEVENT\nEND:VCALENDAR\n",
    *_samples("contacts.vcf"),
    text=False,
)
def calendar_or_card(data, _):
    imported_as("a.ics", data)


@parser(*map(zipped, [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA]), text=False)
def zip_file(data, folder):
    (folder / "a.zip").write_bytes(data)
    for source in unpacked(source_of(str(folder / "a.zip"))):
        if isinstance(source, Source):
            with suppress(*UNREADABLE):
                imported(source)


@parser(
    *("2024-03-01T09:30:00.5+01:00", "25.03.24 4:05 PM EST", "1711368000.5", "last March"),
    *("Fri Mar 01 2024 09:30:00 GMT+0100 (CET)", "01-Mar-69", "2024年3月1日", "999 years ago"),
)
def date(text, _):
    moment(text, NOW).astimezone(UTC)


@parser(
    "What did Ana's boss say on 8th of May, 2023, last Friday and 3 weeks ago?",
    "And what about this past winter, Dec 31, 2024-02-29 or in May last year: my trip?",
)
def question(text, _):
    [str(period) for period in periods(text, NOW.date())]
    questions.names(text), marks.has_path(text), questions.words_of_change(text)
    other_than_english(text), questions.asks_only_when(text, NOW.date())


@parser(
    *("every weekday at 8:30 pm Europe/Berlin", "every 2 hours", "every other week on monday"),
    *("*/5 0-6 L * *", "0 9 * jan 1#2", "@daily", "every month on the 31st", "every mon-fri"),
    *("every 3 days at noon", "tomorrow evening at 7", "in 90 minutes", "2027-03-01 09:00 +01:00"),
)
def schedule(text, _):
    timing(text, ZoneInfo("Europe/Berlin"), NOW).next_after(NOW)


@parser(
    *("when a pdf lands in ~/inbox, file it", "tell me when the cellar is above 21,5 °C"),
    "if the door is 'open', warn me",
)
def order(text, folder):
    str(order_in(text, folder).understood)


@parser(
    *("allow|run|git log 'a b' \"c\"|1h30m", "forbid|fetch|*.example.org:8080|2 days"),
    *("ask|delete|~/notes/../*|1.5w", "allow|mqtt_publish|home/+/#|9s", "forbid|run|/bin/rm -r|1d"),
)
def rule(text, folder):
    stance, what, target, lasting, *_ = [*text.split("|"), "", "", ""]
    stance = stance if stance in {"ask", "forbid"} else "allow"
    made = rules.plain(stance, what, target, rules.Terms(lasting), Place(folder), NOW)
    evaluator.validate(made.cedar, "The rule")


@parser('@id("a") // b\nforbid (principal, action, resource) when { resource.path like "/c\\*" };')
def cedar(text, _):
    evaluator.validate(text, "a.cedar")
    evaluator.Law([evaluator.Source(text, 1)])


@parser(str(Checkpoint("sagekin/a", 3, bytes(32), bytes(68))))
def checkpoint(text, _):
    saved = Checkpoint.parse(text)
    saved.text.encode()
    with suppress(VerificationError):
        saved.verify(bytes(32))


@parser(
    '{"deliveries":1,"limit":64,"finish":"stop","usage":{"completion_tokens":3},"id":"a",'
    '"improvement":{"change":"b","evidence":"c"}}\n' * 2,
    text=False,
)
def skill_memory(data, folder):
    history.derive(data, folder).encoded(history.OURS)


@parser(
    '---\nname: a-b\ndescription: "C \\u00e9"\nmetadata: {e: [&d f, *d]}\n---\n- G\r\n- H\n',
    "---\r\nname: a\r\ndescription: >\r\n  B\r\n---\r\n- H\n- I",
    text=False,
)
def skill(data, folder):
    (folder / "SKILL.md").write_bytes(data)
    read = Skill.read(folder)
    read.description.encode(), Edit("- J", "- H").applied(read).sha256, Edit("- J").applied(read)


@parser(
    r'{"question":"a","expect":["b c","/(?i)(d|[e-f]){2,3}\\1\\p{L}/"],"held_out":true}',
    '{"question":"a","reject":"/(?<b>c)(?&b){e<=1}/","observation":"d"}',
    text=False,
)
def skill_cases(data, folder):
    (folder / "cases.jsonl").write_bytes(data)
    for case in cases.read(folder / "cases.jsonl"):
        case.passes("b c dd"), msgspec.json.encode(case)


@parser("It should say \"A\", “/b+/” or `c`, not 'D'.")
def observed_case(text, _):
    cases.Case.observed("a", text, [], [])


@parser('{"name":"A","system_prompt":"b","description":"c","image":"d","id":"e"}', text=False)
def persona(data, _):
    cards.family([cards.Persona.parse(data, "a")], {})


@parser('{"a":[1.5,-0,1e21,{"é":null}],"b":9007199254740991}', text=False)
def card(data, _):
    cards.hashes(data, "a")


@parser("please back up 'a b.txt' and then put the file c/d.md in my folder, thanks")
def request(text, _):
    slots = {"a": "file", "b": "name", "c": "words"}
    wording.bind("backup {a} and move {b} to {c}", slots, text), wording.bind(text, slots, text)


@parser("~/a/../b.txt", "./c/*.log", "~root/d?")
def path(text, folder):
    place = Place(folder)
    paths.aim("read", paths.resolved(text, place), place), paths.shown(Path(text or "."), place)


@parser("git log 'a b' \"c\" | wc -l; d=$(e) \\\n f")
def command(text, folder):
    check_args("run", Run.parameters, {"command": text})
    [target] = Run().targets({"command": text}, Place(folder))
    evaluator._attributes(target)


@parser(
    *("15% of $1,280.50 + 17 % 5 - 2^10 × 3 ÷ 7 // 2 =", "round(mean([1, 2.5e3]), 2) ** -0.5 + 5!"),
    "sqrt(2) * cbrt(-27) + log(8, 2) / ln(factorial(20)) - tan(pi / 3)² + max(1, abs(-2))",
)
def arithmetic(text, _):
    calculated(text).encode()


@parser("https://a:b@xn--caf-dma.example:8080/c?d#e", "[::1]:80")
def web_address(text, _):
    web.server_of(web.address(text))


@parser("tls://a:b@c:1,d", "[::1]:4222")
def nats_address(text, _):
    broker.checked(text)


@parser("mqtts://a@b:8883", "mqtt://[::1]")
def mqtt_address(text, _):
    Broker.at(text, ["a/#"])


@parser('{"a":{"b":[1.5,true,"21,5 °C"]},"c":"d e"}', "80%", text=False)
def payload(data, _):
    [observations.shape(str(each)) for each in observations.from_payload("a", data)]


@parser(KEYS.signed("a", Invitation(KEYS.key, Standing(only=frozenset("b")), 1.5))[64:], text=False)
def letter(data, _):
    with suppress(wire.DroppedError):
        KEYS.unseal(data)
    wire.opened(KEYS._signing.sign(wire._DOMAIN + data) + data, "a", wire.Letter[Invitation])


@parser(
    json.dumps({"society": "a", "founder": KEYS.key, "broker": "nats://b:1", "seed": KEYS.key}),
    text=False,
)
def invitation(data, _):
    for token in (os.fsdecode(data), base64.urlsafe_b64encode(data).decode().rstrip("=")):
        with suppress(InputError):
            ticket = admission._ticket_in(admission.PREFIX + token)
            assert len(bytes.fromhex(ticket.seed)) == len(bytes.fromhex(ticket.founder)) == 32


@parser('{"value":[1],"error":"","message":"InputError"}', '{"value":{"a":1}}', text=False)
def warden_reply(data, _):
    with suppress(ConnectionError):  # It is reported as a warden that is not answering.
        warden_wire._value_in(data)


@parser(
    '{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"a"},"cwd":"/"}',
    text=False,
)
def hook_call(data, _):
    HookCall.read(data)


@pytest.mark.parametrize("name", PARSERS)
def test_a_parser_reads_its_input_or_raises_our_own_error(name, tmp_path):
    read, samples = PARSERS[name]
    for sample in samples:
        read(sample, tmp_path)
    chance = random.Random(name)
    for _ in range(ROUNDS):
        data, start = mutated(samples, chance), time.process_time()
        try:
            read(data, tmp_path)
        except SagekinError as error:
            assert str(error), data
        assert time.process_time() - start < 5, data
