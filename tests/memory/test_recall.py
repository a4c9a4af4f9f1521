import shutil
import unicodedata
from collections import Counter

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sagekin import InputError
from sagekin.language.excerpts import excerpt, pieces
from sagekin.language.words import query_terms, terms
from sagekin.memory import keywords, vectors
from sagekin.models.encoders import EmbedderChoice, Reranker

NOTES = [
    *("Backups go to nas-02.", "nas-01 is retired.", "I don't like olives.", "TODO: x"),
    *("Ported the parser to C++.", "Learning C at night.", "明天去東京見Maya", "Zoë, Łódź"),
    *("to be or not to be", "Купил новую машину", "मेरी बहन दिल्ली में रहती है", "ฉันชอบกินข้าวผัด"),
    *("서울에서 친구를 만났다", "ذَهَبْتُ إلى القاهرة", "Die Straße ist gesperrt"),
]


@pytest.mark.parametrize("embedded", [False, True])
def test_exact_words_are_found_in_any_script(agent, embedded, monkeypatch):
    for note in NOTES:
        agent.remember(note)
    if not embedded:
        monkeypatch.setattr(agent.index, "_vector", lambda text: None)
    decomposed = unicodedata.normalize("NFD", "Zoë")
    wanted = {"nas-02": 0, "don't": 2, "don’t": 2, "TODO: x": 3, "C++": 4, "東京": 6, "maya": 6}
    wanted |= {decomposed: 7, "zoe": 7, "lodz": 7, "not to be": 8, "машина": 9, "दिल्ली": 10}
    wanted |= {"ข้าวผัด": 11, "서울": 12, "ذهبت": 13, "strasse": 14}
    assert {query: NOTES.index(agent.recall(query)[0].text) for query in wanted} == wanted


@given(st.text())
def test_any_text_is_found_by_its_own_words(text):
    assert set(query_terms(text)) <= set(terms(text))


@given(st.text(max_size=400), st.integers(8, 60))
def test_pieces_lose_nothing_and_excerpts_keep_their_size(text, size):
    parts = list(pieces(text, size))
    assert "".join(parts) == text
    assert max(map(len, parts)) <= size
    assert len(excerpt(text, terms(text)[-1:], size)) <= size + len("[…]  […]")


def test_meaning_finds_what_shares_no_word(agent):
    agent.remember("The boiler was serviced.")
    seq = agent.remember("My dentist is Dr Ito.")
    assert agent.recall("who looks after my teeth")[0].seq == seq


def test_an_exact_note_is_not_buried_by_a_conversation_on_the_subject(agent, write):
    talk = [
        {"speaker": "AB"[n % 2], "text": f"Did you see how the garage door sticks in weather {n}?"}
        for n in range(30)
    ]
    agent.import_paths(write("talk.jsonl", talk), wait=True)
    seq = agent.remember("garage door code 4471")
    assert agent.recall("garage door code")[0].seq == seq


def test_an_irregular_verb_finds_its_other_forms(agent, monkeypatch):
    monkeypatch.setattr(agent.index, "_vector", lambda text: None)
    seq = agent.remember("I bought the kayak in Bergen.")
    agent.remember("The kayak leaks.")
    assert [hit.seq for hit in agent.recall("What did I buy?")] == [seq]


def test_chatter_about_a_subject_does_not_keep_its_reason_from_the_reranker(agent, write):
    news = ["is slow today", "was restarted", "is back up", "needs more disk", "failed overnight"]
    talk = [
        {"speaker": "AB"[n % 2], "thread": n // 4, "text": f"Redis {news[n % 5]}. Ticket {n}."}
        for n in range(150)
    ]
    seq = agent.remember(
        "We settled on Redis over Memcached because the queue must survive a boot."
    )
    agent.import_paths(write("talk.jsonl", talk), wait=True)
    assert seq not in [hit.seq for hit in agent.recall("Why do we use Redis?", 24)]
    assert seq in [hit.seq for hit in agent.recall("Why do we use Redis?", 3, deep=True)]


def test_a_note_outranks_questions_about_it_and_replies(open_agent):
    agent = open_agent("Your dentist is Dr Ito.")
    seq = agent.remember("My dentist is Dr Ito.")
    agent.ask("Who is my dentist?")
    hits = agent.recall("Who is my dentist?")
    assert hits[0].seq == seq
    assert {hit.origin for hit in hits} == {"owner", "agent"}


def test_time_words_speakers_and_filters_choose_among_like_records(agent, write):
    days = ["2025-03-10", "2025-08-10", "2026-03-10", "2026-05-10"]
    rows = [
        {"text": "Went climbing.", "speaker": who, "time": day, "thread": day, "id": f"{who} {day}"}
        for day in days
        for who in ("Ana", "Ben")
    ]
    agent.import_paths(write("log.jsonl", rows), wait=True)
    own = agent.remember("Climbing shoes are worn out.")

    def refs(query, **options):
        return [hit.ref for hit in agent.recall(query, **options)]

    assert refs("Did Ana go climbing last March?")[0] == "Ana 2026-03-10"
    assert refs("what did Ben do in August 2025")[0] == "Ben 2025-08-10"
    window = {"after": "2025-08-10", "before": "2026-03-10"}
    assert refs("climbing", speaker="ana", **window) == ["Ana 2025-08-10"]
    assert len(refs("climbing", source="LOG.jsonl")) == 8
    assert [hit.seq for hit in agent.recall("climbing", origin="owner")] == [own]
    for bad in ({"k": 0}, {"before": "soonish"}, {"origin": "me"}, {"after": "01/02/2024"}):
        with pytest.raises(InputError):
            agent.recall("climbing", **bad)


def test_indexes_work_across_blocks_and_see_another_process(agent, open_agent, write, monkeypatch):
    monkeypatch.setattr(keywords, "BLOCK", 16)
    monkeypatch.setattr(vectors, "BLOCK", 16)
    agent.import_paths(write("a.jsonl", [{"text": f"crate n{n}"} for n in range(70)]), wait=True)
    assert Counter(hit.text[:5] for hit in agent.recall("crate", k=100)) == {"crate": 70}
    other = open_agent()
    seq = other.remember("My dentist is Dr Ito.")
    other.embed()
    assert agent.recall("teeth")[0].seq == seq
    other.forget([seq])
    assert seq not in [hit.seq for hit in agent.recall("teeth")]


def test_a_changed_embedder_of_equal_dimension_is_noticed(agent, open_agent, write, tmp_path):
    model, tokenizer = EmbedderChoice().files()
    folder = tmp_path / "embedder"
    folder.mkdir()
    shutil.copy(model, folder / "model.onnx")
    shutil.copy(tokenizer, folder)
    agent.use_embedder(str(folder))
    rows = [{"text": f"crate n{n}"} for n in range(100)] + [{"text": "My dentist is Dr Ito."}]
    agent.import_paths(write("a.jsonl", rows), wait=True)

    # The same model with its output negated: every old vector now points the wrong way.
    changed = onnx.load(folder / "model.onnx")
    output = changed.graph.output[0]
    changed.graph.node.append(onnx.helper.make_node("Neg", [output.name], ["negated"]))
    output.name = "negated"
    onnx.save(changed, folder / "model.onnx")
    later = open_agent()
    assert "Ito" in later.recall("dentist")[0].text
    assert later.status().backlog > 0
    later.embed()
    assert "Ito" in later.recall("teeth")[0].text


def test_the_converted_reranker_gives_its_publishers_scores():
    """The pair and the logits are from the model's card."""
    passages = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square "
        "kilometers.",
        "Berlin is well known for its museums.",
    ]
    logits = Reranker().judge("How many people live in Berlin?", passages)
    assert np.allclose(logits, [8.61, -4.32], atol=0.5)
