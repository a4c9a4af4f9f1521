import json
import stat

import jsonschema
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sagekin import Agent, InputError, StorageError
from sagekin.record.identity import lct
from sagekin.record.signatures import verify_signature


def test_it_is_the_same_agent_after_a_move_a_new_name_and_a_new_model(home, tmp_path):
    with Agent.open(home) as agent:
        before = agent.whoami()
        agent.remember("My dentist is Dr Ito.")
    home.rename(tmp_path / "moved")
    with Agent.open(tmp_path / "moved") as agent:
        agent.use_model("ollama:other")
        after = agent.set_profile(name="Ada")
        assert (after.id, after.public_key, after.name) == (before.id, before.public_key, "Ada")
        assert agent.recall("dentist")[0].seq == 2
        assert agent.verify() == 4


def test_the_home_and_the_key_are_private(agent, home):
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert stat.S_IMODE((home / "agent.key").stat().st_mode) == 0o600


def test_a_lost_key_is_not_silently_replaced(agent, home):
    (home / "agent.key").unlink()
    with pytest.raises(StorageError, match="Copy it back"):
        Agent.open(home)


def test_the_persona_reaches_the_prompt(agent):
    agent.set_profile(name="Ada", persona="You speak like a ship's captain.")
    agent.ask("Hello")
    system = agent.carrier.requests[0].prefix[0].content
    assert "You are Ada" in system
    assert "ship's captain" in system
    with pytest.raises(InputError, match="limit"):
        agent.set_profile(persona="x" * 3000)


def test_the_binding_proof_verifies(agent):
    binding = agent.lct()["binding"]
    key = bytes.fromhex(binding["public_key"][1:])
    signed = f"web4:lct:binding:v1\n{agent.whoami().id}\nai\n2026-06-15T12:00:00Z"
    assert binding["created_at"] == "2026-06-15T12:00:00Z"
    verify_signature(key, bytes.fromhex(binding["binding_proof"][1:]), signed.encode(), what="it")


@pytest.mark.conformance
def test_the_token_matches_web4s_schema_and_vectors(agent, shared):
    jsonschema.validate(
        agent.lct(), json.loads((shared / "web4/lct-jsonld.schema.json").read_bytes())
    )
    vectors = json.loads((shared / "web4/lct-id-vectors.json").read_bytes())
    key = Ed25519PrivateKey.from_private_bytes(b"\x07" * 32).public_key()
    assert lct.lct_id(key.public_bytes_raw()) == vectors["id_vector"]["lct_id"]
    bound = vectors["binding_vector"]
    key = bytes.fromhex(bound["public_key_hex"])
    message = lct.binding_message(key, bound["entity_type"], bound["created_at"])
    verify_signature(key, bytes.fromhex(bound["signature_hex"]), message, what="the vector")
