"""Each stated limit, from just below and just past it, and inputs that could cost quadratic time.

Every test runs under a cap on processor time and on memory.
"""

import json
import os
import resource
import signal
import zipfile
from contextlib import contextmanager

import psutil
import pytest
from support import held

from sagekin import InputError
from sagekin.actions.law import evaluator
from sagekin.background.attention.observations import from_payload, shape
from sagekin.language import questions, wording
from sagekin.language.times.timestamps import timestamp
from sagekin.learning.skills import lines
from sagekin.learning.skills.cases import Case
from sagekin.learning.skills.skill import Skill
from sagekin.memory.importers import archives, jsons
from sagekin.memory.importers.formats import importer_for
from sagekin.memory.importers.protocol import Skipped
from sagekin.memory.importers.walking import source_of
from sagekin.record.checkpoint import Checkpoint
from sagekin.record.identity import cards
from sagekin.record.identity.vault import Scope

SECONDS, MEGABYTES = 10, 2000
POLICY = "forbid (principal, action, resource) when { %s };"


@contextmanager
def capped():
    def stop(*_):
        pytest.fail(f"it took over {SECONDS} s of processor time")

    was, handler = resource.getrlimit(resource.RLIMIT_AS), signal.signal(signal.SIGPROF, stop)
    most = psutil.Process().memory_info().vms + MEGABYTES * 10**6
    resource.setrlimit(resource.RLIMIT_AS, (most if was[0] < 0 else min(most, was[0]), was[1]))
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_AS, was)


@pytest.fixture(autouse=True)
def _capped():
    with capped():
        yield


def read(file):
    """The text of each entry, or the reason for leaving it out."""
    found = []
    for source in archives.unpacked(source_of(str(file))):
        try:
            named = not isinstance(source, Skipped)
            for each in importer_for(source, named=True).read(source) if named else [source]:
                found.append(each.reason if isinstance(each, Skipped) else each.text)
        except InputError as error:
            found.append(str(error))
    return found


def sparse(file, size):
    os.truncate(file, size)
    return file


# Importing


@pytest.mark.parametrize(
    ("name", "size", "limit"),
    [("a.txt", 8 * 10**9, "8 GB"), ("a.html", 10**8, "100 MB"), ("a.pdf", 5 * 10**8, "500 MB")],
)
def test_a_file_past_its_size_is_refused(agent, write, name, size, limit):
    [skip] = agent.import_paths(sparse(write(name, "a " * 40_000), size + 1)).skipped
    assert f"limit of {limit}" in skip.reason


def test_a_line_past_the_limit_is_skipped_and_the_lines_after_it_keep_their_numbers(agent, write):
    longest = '{"text":"a","b":"' + "b" * (32_000_000 - 19) + '"}'
    report = agent.import_paths(write("a.jsonl", f"{longest}\n{longest} \n[]\n"))
    assert report.imported == 1
    assert [(skip.source[-1], "32,000,000" in skip.reason) for skip in report.skipped] == [
        ("2", True),
        ("3", False),
    ]


def test_a_table_is_refused_at_a_line_too_long_or_too_wide(write):
    assert "32,000,000 characters" in read(write("a.csv", "text,b\n" + "a" * 32_000_001))[0]
    header = "text" + ",b" * 16_383
    assert read(write("a.csv", f"{header}\n" + "a\n" * 20_000)) == ["a"] * 20_000
    assert "16,384 columns" in read(write("a.csv", f"{header},b\na\n"))[0]


def test_an_item_of_an_array_may_be_long_up_to_a_limit(write, monkeypatch):
    file = write("a.json", json.dumps([{"text": "a"}, {"text": "b", "c": "c" * 60_000_000}]))
    assert read(file) == ["a", "b"]
    monkeypatch.setattr(jsons, "MAX_ITEM", 1_000_000)
    assert read(file) == ["a", "the item on line 1 is over the limit of 1,000,000 characters"]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize("opening", ["[", '{"a":'])
def test_json_nested_without_end_is_refused(write, name, opening):
    row = '{"text":"a","b":' + "[" * 200 + "]" * 200 + "}"
    start, between = ("[", ",") if name == "a.json" else ("", "\n")
    [text, reason] = read(write(name, f'{start}{row}{between}{{"text":{opening * 10**6}'))
    assert text == "a"
    assert "too deeply" in reason or "recursion" in reason


def test_a_zip_is_refused_past_its_count_of_files(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 2000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for number in range(2000):
            archive.writestr(f"{number}.txt", "a")
    assert read(tmp_path / "a.zip") == ["a"] * 2000
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("last.txt", "a")
    assert "in 2,001 files, past the limit" in read(tmp_path / "a.zip")[0]


def test_folders_are_read_to_a_depth(agent, write, tmp_path):
    write("a/" * 101 + "b.txt", "Deep."), write("a/" * 102 + "b.txt", "Deeper.")
    [skip] = agent.import_paths(tmp_path / "a").skipped
    assert (skip.reason, held(agent)) == (
        "it is over 100 folders deep; name it to import it",
        ["Deep."],
    )


@pytest.mark.parametrize("piece", ["<a ", "<a b='", "<!--", "</", "<?", "<![", "<a b='c' ", "&#1"])
def test_html_that_never_closes_keeps_what_a_browser_shows(write, piece):
    found = read(write("a.html", f"<p>First.</p>{piece * 100_000} Last."))
    assert found[0] == "First."


def test_html_nested_without_end_is_refused(write):
    assert "nested past" in read(write("a.html", "<div>" * 100_000 + "</div>" * 100_000))[0]


@pytest.mark.parametrize(
    ("name", "start", "piece"),
    [
        ("a.html", "", "<nav></p>"),
        ("a.txt", "", '{"text"} '),
        ("a.md", "# ", "a"),
        ("a.md", "", "# a\nb\n"),
    ],
)
def test_a_long_run_of_one_piece_is_read_to_its_end(write, name, start, piece):
    assert read(write(name, f"{start}{piece * 50_000}\n\n</nav>Last."))[-1].endswith("Last.")


def test_a_long_title_is_not_kept_with_every_turn(agent, write):
    turns = [{"uuid": str(n), "sender": "human", "text": "a"} for n in range(200)]
    chat = {"chat_messages": turns, "uuid": "u", "name": "b" * 10**7}
    assert agent.import_paths(write("a.json", json.dumps([chat]))).imported == 200
    assert len(json.loads(agent.record.event(2).body)["title"]) == 1000


# Single values


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def policy_of(size):
    return (POLICY % "true").ljust(size)


STATED = {
    "record": (8_000_000, lambda agent, n: agent.remember("a" * n), "holds 8,000,000"),
    "hits": (1000, lambda agent, n: agent.recall("a", n), "1 to 1,000"),
    "instructions": (1500, lambda agent, n: agent.instruct("a" * n), "1,500"),
    "persona": (2000, lambda agent, n: agent.set_profile(persona="a" * n), "limit is 2,000"),
    "name": (64, lambda agent, n: agent.set_profile(name="a" * n), "1 to 64"),
    "job": (4000, lambda agent, n: agent.schedule("@daily", "a" * n), "1 to 4,000"),
    "when": (200, lambda agent, n: agent.schedule("@daily".ljust(n), "a"), "is not a time"),
    "order": (1000, lambda agent, n: agent.order("when a is b, c".ljust(n, "c")), "most 1,000"),
    "secret": (32_768, lambda agent, n: agent.vault.keep("A", "z" * n, Scope(())), "to 32,768"),
    "law": (200_000, lambda agent, n: agent.law.load(policy_of(n), "a"), "limit of 200,000"),
    "operators": (
        200,
        lambda agent, n: agent.law.load(POLICY % " || ".join(["true"] * (n - 2)), "a"),
        "more than 200 operators",
    ),
    "command": (100_000, lambda agent, n: agent.check("run", {"command": "a" * n}), "100,000"),
    "path": (4096, lambda agent, n: agent.check("read_file", {"path": ("a/" * n)[:n]}), "too long"),
    "payload": (65_536, lambda _, n: from_payload("a", b"a" * n), "at most 65,536"),
    "date": (100, lambda _, n: timestamp(f"1 March{'2024':>{n - 7}}"), "is not a date"),
    "checks": (1000, lambda _, n: Case("a", ("b",) * n), "at most 1,000 checks"),
    "checked": (20_000, lambda _, n: Case("a", ("b" * n,)), "20,000 characters"),
}


@pytest.mark.parametrize("name", STATED)
def test_a_value_is_taken_at_its_limit_and_refused_past_it(agent, name):
    limit, attempt, words = STATED[name]
    with pytest.raises(InputError, match=words):
        attempt(agent, limit + 1)
    attempt(agent, limit)


@pytest.mark.parametrize(
    ("load", "size", "limit"),
    [
        (cards.read, 10**7, "10 MB"),
        (lambda file: Skill.read(file.parent), 10**6, "1 MB"),
        (lines.content, 10**9, "1 GB"),
    ],
)
def test_a_file_of_a_skill_or_a_card_is_refused_past_its_size(write, load, size, limit):
    file = write("SKILL.md", "---\nname: a\ndescription: b\n---\n")
    assert load(sparse(file, min(size, 10**7)))
    with pytest.raises(InputError, match=f"limit of {limit}"):
        load(sparse(file, size + 1))


def test_a_payload_is_read_to_its_depth_and_its_count_of_fields():
    def count(value):
        return len(from_payload("a", json.dumps(value).encode()))

    assert [count(nested(4)), count(nested(5)), count([1] * 64), count([1] * 65)] == [1, 0, 64, 64]


def test_arguments_nested_without_end_are_refused(agent):
    with pytest.raises(InputError, match="more than 32 deep"):
        agent.check("read_file", nested(500))


def test_a_giant_query_is_searched_by_its_ends(agent):
    seq = agent.remember("The boiler is in the cellar.")
    agent.remember("Other words.")
    assert agent.recall("Zq " * 2_000_000 + "boiler")[0].seq == seq


def test_a_giant_question_is_kept_and_refused(agent):
    with pytest.raises(InputError, match="does not fit"):
        agent.ask("Who is " + "Ana Ito said it rains today. " * 100_000 + "?")
    assert agent.recall("Ito")[0].text.startswith("Who is Ana")


@pytest.mark.parametrize(
    "pattern", ["a{100000000}", "((a{1000}){1000}){1000}", "(?x)(a{999}) {999}"]
)
def test_a_pattern_that_would_fill_memory_is_not_compiled(agent, workspace, write, pattern):
    with pytest.raises(InputError, match="repeats written out"):
        Case("a", (f"/{pattern}/",))
    write("work/a.txt", pattern)
    assert agent.act("search_files", {"pattern": pattern}).result == f"a.txt:1: {pattern}"


def test_ordinary_counted_repeats_are_allowed():
    assert Case("a", (r"/^[\da-f]{64}( [\da-f]{8}(-[\da-f]{4}){3}){2}$/",)).passes(
        "a" * 64 + " 01234567-89ab-cdef-0123" * 2
    )


def test_a_search_pattern_has_a_length(agent, workspace):
    assert agent.act("search_files", {"pattern": "a" * 10_000}).status == "done"
    assert "at most 10,000" in agent.act("search_files", {"pattern": "a" * 10_001}).result


def test_a_checkpoint_of_an_impossible_size_is_not_one():
    with pytest.raises(InputError, match="not a checkpoint"):
        Checkpoint.parse(str(Checkpoint("a", 1 << 63, bytes(32), bytes(68))))


# Text that costs more than its length


def test_a_law_with_a_string_that_never_ends_is_refused():
    with pytest.raises(InputError, match="not valid law"):
        evaluator.validate('"\\' * 100_000, "a")


def test_a_message_of_many_digits_has_a_shape():
    assert shape("1" * 65_000 + "z") == "0z"


def test_the_names_in_a_long_text_are_found():
    assert questions.names("Ask " + "Ana " * 1_000_000 + ". Then") == ["Ana"]


def test_quotes_that_never_close_are_passed_over():
    assert Case.observed("a", "“b " * 100_000 + "not 'c'", [], []).reject == ("c",)
    assert len(wording.tokens("“b " * 100_000)) == 200_000


def test_a_request_with_countless_readings_matches_none():
    slots = dict.fromkeys("abcdefghijklmnopqrst", "words")
    worded = " ".join(f"{{{name}}}" for name in slots)
    assert wording.bind(worded, slots, "foo " * 50) is None
    assert wording.bind("go " + "and b " * 14 + "end", {}, "go " + "and , , b " * 14 + "end") == {}
