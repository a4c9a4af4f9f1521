"""Deriving .history, and proving that .memory only grew. None of it needs an agent or a model."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sagekin.learning.skills import history, lines


def line(number=1, **changes):
    usage = {"prompt_tokens": 9, "completion_tokens": 3}
    checked = {"deliveries": 1, "finish": "stop", "limit": 8, "limit_reason": "why", "usage": usage}
    said = {"question": f"Q{number}", "answer": "A", "observation": "Fine."}
    digest = "559aead08264d5795d3909718cdd05abd49572e84fe55590eef31a88a08fdffd"
    return {"id": f"memory-{number:04}", "response_sha256": digest} | checked | said | changes


@pytest.mark.conformance
@pytest.mark.parametrize(
    "name", ["real/", "synthetic/empty.", "synthetic/quirks.", "synthetic/refusals."]
)
def test_it_is_savantes_history_byte_for_byte(cli, write, shared, home, name):
    folder = write("s/.memory", (shared / f"savante/{name}memory.jsonl").read_bytes()).parent
    assert cli("skill", "history", folder, "--savante").code == 0
    assert (folder / ".history").read_bytes() == (
        shared / f"savante/{name}history.jsonl"
    ).read_bytes()
    assert (cli("skill", "history", folder, "--check").code, home.exists()) == (0, False)


@pytest.mark.parametrize(
    ("count", "version"), [(99, "0.0.99"), (100, "0.1.0"), (999, "0.9.99"), (1000, "1.0.0")]
)
def test_the_road_to_version_one(cli, write, count, version):
    folder = write("s/.memory", [line(0, finish="length"), *map(line, range(1, count + 1))]).parent
    told = cli("skill", "history", folder, "--json").json
    assert (told["version"], told["verified"], told["refused"]) == (version, count, 1)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"deliveries": 2}, "deliveries is 2, not 1"),
        ({"limit": 8.0}, "no token limit recorded"),
        ({"usage": None}, "no completion_tokens"),
        ({"limit": 2}, "3 completion tokens exceed the limit 2"),
        ({"improvement": {"change": "x"}}, "one change and the evidence"),
        ({"limit_reason": " "}, "(the previous answer left 5 unused)"),
        ({"response_sha256": "ABC"}, "no response_sha256"),
    ],
)
def test_each_refusal(write, change, why):
    [refused] = history.of(write("s/.memory", [line(), line(2, **change)]).parent).refused
    assert [why in each for each in refused["why"]] == [True]


@pytest.mark.parametrize(
    "bad", [b'{"id": "tor', b"[1]", b'{"usage": 3}', b'{"a": "\xff"}', b"[" * 99999], ids=range(5)
)
def test_a_bad_line_is_named_and_nothing_is_rewritten(cli, write, bad):
    folder = write("s/.memory", json.dumps(line()).encode() + b"\n\n" + bad).parent
    write("s/.history", "as it was")
    refused = cli("skill", "history", folder)
    assert (refused.code, ".memory:3" in refused.err) == (2, True)
    assert (folder / ".history").read_text() == "as it was"


def test_a_file_saved_on_windows_gives_the_same_history(write):
    clean = write("a/.memory", [line(), line(2)])
    saved = write("b/.memory", b"\xef\xbb\xbf" + clean.read_bytes().replace(b"\n", b"\r\n"))
    assert history.of(saved.parent) == history.of(clean.parent)


def test_check_proves_growth_since_a_revision(cli, write):
    folder = write("repo/s/.memory", [line()]).parent
    git = ["git", "-C", folder.parent, "-c", "user.name=t", "-c", "user.email=t@example.org"]
    for words in (
        ["init"],
        ["commit", "--allow-empty", "-m", "0"],
        ["add", "."],
        ["commit", "-m", "1"],
    ):
        subprocess.run([*git, *words], check=True, capture_output=True)

    def check(base):
        return cli("skill", "history", folder, "--check", "--base", base).code

    write("repo/s/.memory", [line(), line(2)])
    assert check("HEAD") == 1
    cli("skill", "history", folder)
    assert (check("HEAD"), check("HEAD~"), check("HAED"), check("--all")) == (0, 0, 2, 2)
    write("repo/s/.memory", [line(answer="Rewritten"), line(2)])
    cli("skill", "history", folder)
    assert check("HEAD") == 1


def test_the_audit_finds_what_the_checks_let_through(cli, write):
    doubtful = [
        line(1),
        line(2, deliveries=True),
        line(3, usage={"completion_tokens": -5}),
        line(4, answer="B"),
    ]
    folder = write("s/.memory", [line(), *doubtful, line(5)]).parent
    assert history.of(folder).refused == []
    found = cli("skill", "audit", folder, "--json")
    assert (found.code, {each["line"] for each in found.json["findings"]}) == (1, {2, 3, 4, 5})


@given(texts=st.lists(st.text(st.sampled_from('a\n\r\x0b\x85\u2028\u2029"é')), max_size=4))
def test_any_text_takes_one_line_however_lines_are_split(tmp_path_factory, texts):
    file = tmp_path_factory.mktemp("s") / ".memory"
    for text in texts:
        lines.append(file, {"answer": text})
    assert [json.loads(row)["answer"] for row in lines.content(file).decode().splitlines()] == texts
