import hashlib
import shutil
import sqlite3
from base64 import b64decode
from contextlib import closing

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from sagekin import Agent, InputError, StorageError, VerificationError
from sagekin.record import merkle
from sagekin.record.store import node_id


@pytest.fixture
def six(agent):
    for number in range(2, 7):
        agent.remember(f"note {number}")
    return agent


def tamper(home, script):
    with closing(sqlite3.connect(home / "record.db")) as db:
        db.executescript(script)


SWAP = (
    "UPDATE events SET seq = -seq WHERE seq IN (3, 4); UPDATE events SET seq = 7 + seq WHERE seq<0"
)


@pytest.mark.parametrize(
    ("script", "first_bad"),
    [
        ("UPDATE events SET body = replace(body, 'note', 'nope') WHERE seq > 3", 4),
        ("UPDATE events SET origin = 'document' WHERE seq = 3", 3),
        ("UPDATE events SET parents = 'junk' WHERE seq = 3", 3),
        ("UPDATE events SET body = CAST(x'ff' AS TEXT) WHERE seq = 3", 3),
        ("UPDATE events SET body = NULL, salt = NULL WHERE seq = 5", 5),
        ("DELETE FROM events WHERE seq = 4", 4),
        ("DELETE FROM events WHERE seq = 6", 6),
        ("DELETE FROM events", 1),
        ("DELETE FROM heads WHERE size > 4", 5),
        ("UPDATE heads SET signature = zeroblob(68) WHERE size = 2", 2),
        (SWAP, 3),
    ],
)
def test_verify_names_the_first_bad_event(six, home, cli, script, first_bad):
    tamper(home, script)
    ran = cli("verify", "--json")
    assert (ran.code, ran.json["ok"], ran.json["first_bad"]) == (1, False, first_bad)
    assert f"#{first_bad} " in ran.err


def test_a_dropped_tail_fails_only_against_a_checkpoint(six, home):
    saved = six.checkpoint()
    tamper(
        home,
        "DELETE FROM events WHERE seq > 4; DELETE FROM heads WHERE size > 4;"
        f"DELETE FROM nodes WHERE id >= {node_id(0, 4)}",
    )
    assert six.verify() == 4
    with pytest.raises(VerificationError, match="#5 is missing"):
        six.verify(saved)


def test_a_rollback_that_grew_again_fails_against_a_checkpoint(home, tmp_path):
    Agent.open(home).close()
    shutil.copytree(home, tmp_path / "old")
    with Agent.open(home) as agent, Agent.open(tmp_path / "old") as rolled_back:
        agent.remember("what happened")
        saved = agent.checkpoint()
        for each in (agent, rolled_back):
            each.remember("something else")
            each.remember("and more")
        assert agent.verify(saved.replace("\n", "\r\n")) == 4
        with pytest.raises(VerificationError, match="rewritten or rolled back"):
            rolled_back.verify(saved)


def test_an_altered_tree_is_never_signed_again(six, home):
    tamper(home, f"UPDATE nodes SET hash = zeroblob(32) WHERE id = {node_id(1, 2)}")
    with pytest.raises(StorageError, match="no longer matches its signature"):
        six.remember("would launder it")


def test_a_checkpoint_is_a_signed_note_that_others_can_check(six):
    text, signature_line = six.checkpoint().split("\n\n")
    dash, name, signature = signature_line.split()
    key, signature = bytes.fromhex(six.whoami().public_key), b64decode(signature)
    assert (dash, text.split("\n")[:2]) == ("—", [name, "6"])
    assert signature[:4] == hashlib.sha256(name.encode() + b"\n\x01" + key).digest()[:4]
    Ed25519PublicKey.from_public_bytes(key).verify(signature[4:], f"{text}\n".encode())


def test_an_inclusion_proof_leads_to_the_signed_root(six):
    proof = six.prove_inclusion(3)
    root, path = b64decode(proof.checkpoint.split("\n")[2]), list(map(bytes.fromhex, proof.path))
    merkle.verify_inclusion(bytes.fromhex(proof.start), 2, 6, path, root)
    assert len(path) == 3


def test_a_foreign_or_garbled_checkpoint_is_named_as_such(six, tmp_path):
    with Agent.open(tmp_path / "other") as other, pytest.raises(InputError, match="another agent"):
        six.verify(other.checkpoint())
    with pytest.raises(InputError, match="not a checkpoint"):
        six.verify("hello")
    with pytest.raises(VerificationError, match="signature"):
        six.verify(six.checkpoint().replace("\n6\n", "\n5\n"))
