"""Publications and cards, checked by outside libraries and known answers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from multiformats import CID, multihash
from support import tree

from sagekin import InputError, VerificationError
from sagekin.learning.skills import history, publication
from sagekin.record.identity import cards

EXAMPLE = Path(__file__).parents[3] / "examples/skills/ticket-triage"


@pytest.fixture
def published(agent, tmp_path):
    agent.skills.add(shutil.copytree(EXAMPLE, tmp_path / EXAMPLE.name))
    agent.skills.correct(EXAMPLE.name, "1", "A line of another shape.")
    agent.publication(EXAMPLE.name).write(tmp_path / "public")
    return tmp_path / "public"


def test_the_example_is_a_valid_skill_with_a_current_history():
    history.check_current(EXAMPLE, history.of(EXAMPLE))
    subprocess.run([Path(sys.executable).with_name("agentskills"), "validate", EXAMPLE], check=True)


def test_the_text_is_shown_first_and_a_stranger_can_verify(cli, tmp_path):
    cli("skill", "add", shutil.copytree(EXAMPLE, tmp_path / EXAMPLE.name))
    asked = cli("skill", "publish", tmp_path / "public")
    assert (
        asked.code,
        "Ticket: I forgot my password." in asked.err,
        (tmp_path / "public").exists(),
    ) == (
        2,
        True,
        False,
    )
    for folder in (tmp_path / "public", tmp_path / "public", tmp_path / EXAMPLE.name):
        assert cli("skill", "publish", folder, "--yes").code == 0
        assert cli("--home", tmp_path / "none", "skill", "verify", folder, "--json").json["ok"]
    assert not (tmp_path / "none").exists()
    assert not any(
        str(tmp_path).encode() in (data or b"") for data in tree(tmp_path / "public").values()
    )


def test_datasets_loads_both_configs(published, tmp_path):
    code = "import sys, datasets\nfor name in ('memory', 'history'):\n"
    code += "    print(len(datasets.load_dataset(sys.argv[1], name)['train']['question']))"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf")}
    counts = subprocess.check_output(
        [sys.executable, "-c", code, published], env=offline, text=True
    )
    past = history.of(published)
    assert counts.split() == [str(len(past.verified) + len(past.refused)), str(len(past.verified))]


def test_a_change_to_any_published_file_is_caught(published):
    for file in (path for path in published.rglob("*") if path.is_file()):
        data = file.read_bytes()
        file.write_bytes(data.replace(b"e", b"a", 1))
        with pytest.raises(VerificationError):
            publication.verify(published)
        file.write_bytes(data)
    assert publication.verify(published)["refused"] == len(history.of(published).refused)
    (published / "added.py").touch()
    with pytest.raises(VerificationError, match="added"):
        publication.verify(published)


def test_a_publisher_cannot_sign_a_better_version_than_the_record_shows(published, agent):
    summary = json.loads((published / "publication.json").read_bytes()) | {"version": "1.0.0"}
    del summary["signature"]
    summary["signature"] = agent.record.signer.sign(publication._signed(summary)).hex()
    (published / "publication.json").write_text(json.dumps(summary))
    with pytest.raises(VerificationError, match="does not say what the record shows"):
        publication.verify(published)


def test_publishing_overwrites_nothing_of_the_owners(published, agent, write):
    for name in ("README.md", ".memory", "SKILL.md", "cases.jsonl", "publication.json"):
        with pytest.raises(InputError, match="another folder"):
            agent.publication(EXAMPLE.name).write(write(f"{name}-folder/{name}", "mine").parent)


@pytest.mark.conformance
def test_every_known_answer(cli, shared):
    root = shared / "savante"
    vectors = json.loads((root / "vectors.json").read_bytes())
    for each in vectors["hashes"]:
        data = each["utf8"].encode()
        assert (cards.cid(data), cards.keccak(data)) == (each["cid"], "0x" + each["keccak256"])
    for each in vectors["cards"]:
        assert cli("card", "hash", root / each.pop("file"), "--json").json == each
    for name, expected in vectors["doctrine_root"].items():
        assert cards.Persona.parse((root / name).read_bytes(), name).doctrine_root == expected


def test_the_agents_card_pins_its_persona_and_skills(cli, agent, clock, tmp_path):
    first = agent.card()
    assert cli("card", "--json").json == first
    assert (first["registrations"], first["sagekin"]["status"]) == ([], "not_yet_minted")
    clock.advance(days=9)
    assert agent.card() == first
    agent.skills.new(tmp_path / "kilns", "Choose a kiln.")
    second = agent.card()
    agent.set_profile(persona="Gruff.")
    assert len({cards.cid(cards.encoded(card)) for card in (first, second, agent.card())}) == 3


def test_a_family_is_reproducible_and_a_hand_edit_is_detected(cli, write, tmp_path):
    files = [
        write(f"{name}.persona", json.dumps({"name": name, "system_prompt": "Hi."}))
        for name in "ab"
    ]
    cli("card", "build", tmp_path / "one", *files)
    index = cli("card", "build", tmp_path / "two", *files[::-1], "--json").json["cards"]
    assert tree(tmp_path / "one") == tree(tmp_path / "two")
    cli("card", "build", tmp_path / "two", files[0])
    cli("card", "build", tmp_path / "two")
    assert tree(tmp_path / "one") == tree(tmp_path / "two")
    card = tmp_path / "one" / index[0]["path"]
    assert index[0]["cid"] == str(
        CID("base32", 1, "raw", multihash.digest(card.read_bytes(), "sha2-256"))
    )
    assert cli("card", "build", tmp_path / "one", "--check").code == 0
    card.write_text(card.read_text().replace("true", "false"))
    edited = cli("card", "build", tmp_path / "one", "--check")
    assert (edited.code, card.name in edited.err) == (1, True)


def test_a_savante_persona_needs_its_whole_doctrine():
    with pytest.raises(InputError, match="no /source"):
        cards.Persona.parse(b'{"persona": "a", "name": "A", "system_prompt": "Hi."}', "a.persona")
