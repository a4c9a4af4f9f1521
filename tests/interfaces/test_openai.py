import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest
from support import DONE, call, eventually, files_holding, held, sent

from sagekin import Agent, ModelError


@pytest.fixture
def chatting(hosted):
    def connect(agent, key=None):
        owner = hosted(agent)
        client = openai.OpenAI(base_url=f"{owner.url}/v1", api_key=key or owner.token)

        def say(*texts, system=None, model="sagekin", **options):
            roles = ("user", "assistant")
            messages = [{"role": "system", "content": system}] if system else []
            messages += [{"role": roles[at % 2], "content": t} for at, t in enumerate(texts)]
            return client.chat.completions.create(model=model, messages=messages, **options)

        say.client = client
        return say

    return connect


def text(completion):
    return completion.choices[0].message.content


def test_the_official_client_gets_a_model_with_memory(open_agent, chatting):
    agent = open_agent("Your dentist is Dr Ito.")
    seq = agent.remember("My dentist is Dr Ito.")
    say = chatting(agent)
    assert [each.id for each in say.client.models.list()] == ["sagekin", "sagekin-plain"]
    whole = say([{"type": "text", "text": "Who is my dentist?"}])
    assert (text(whole), whole.choices[0].finish_reason) == ("Your dentist is Dr Ito.", "stop")
    assert (whole.sagekin["sources"][0]["seq"], "Dr Ito" in sent(agent)) == (seq, True)
    *chunks, last = say("And my doctor?", stream=True, stream_options={"include_usage": True})
    assert "".join(each.choices[0].delta.content or "" for each in chunks).startswith("Your dent")
    assert (chunks[0].choices[0].delta.role, chunks[-1].choices[0].finish_reason) == (
        "assistant",
        "stop",
    )
    assert last.usage.total_tokens > last.usage.completion_tokens > 0
    assert say("Go on", max_tokens=1).choices[0].finish_reason == "length"


def test_history_that_is_sent_again_is_stored_once_and_a_branch_is_followed(open_agent, chatting):
    agent = open_agent("one", "two", "two again", "three")
    say = chatting(agent)
    say("Apples grow.")
    say("Apples grow.", "one", "Pears grow.")
    say("Apples grow.", "one", "Pears grow.")  # The client regenerates.
    say("Apples grow.", "one", "Pears grow.", "two", "Plums grow.")
    said = [text for text, kind in held(agent, "text", "kind") if kind == "message"]
    assert said == ["Apples grow.", "Pears grow.", "Plums grow."]
    past = [each.content for each in agent.carrier.requests[-1].messages[:-1]]
    assert past == ["Apples grow.", "one", "Pears grow.", "two"]
    agent.ask("Figs grow.")
    assert len(agent.carrier.requests[-1].messages) == 1  # The terminal has its own conversation.


def test_what_only_the_client_holds_is_heard_and_never_stored(agent, home, chatting):
    say = chatting(agent)
    say("The code is zebra77.")
    agent.forget(match="zebra77")
    say("The code is zebra77.", "Noted.", "Ibis?", "Yes.", "Thanks.", system="Be a quokka.")
    past = [each.content for each in agent.carrier.requests[-1].messages[:-1]]
    assert past[::2] == ["Be a quokka.", "Ibis?"]
    assert files_holding(home, "zebra77") == files_holding(home, "quokka") == []
    say("Ibis?", "Yes.", "Thanks.", "Noted.", "Go on.")
    assert [each.content for each in agent.carrier.requests[-1].messages[:-1:2]] == [
        "Ibis?",
        "Thanks.",
    ]


def test_chats_that_end_alike_stay_apart_and_an_unanswered_message_is_heard(agent, chatting):
    say = chatting(agent)
    for topic in ("Moss.", "Ferns."):
        say(topic)
        say(topic, "Noted.", "Thanks.")
    say("Moss.", "Noted.", "Thanks.", "Noted.", "More.")
    assert agent.carrier.requests[-1].messages[0].content == "Moss."
    both = [{"role": "user", "content": each} for each in ("A long text.", "Sum it up.")]
    say.client.chat.completions.create(model="sagekin", messages=both)
    assert agent.carrier.requests[-1].messages[0].content == "A long text."


@pytest.mark.parametrize(
    ("opening", "options"),
    [
        ("", {"model": "sagekin-plain"}),
        ("", {"store": False}),
        ("", {"response_format": {"type": "json_object"}}),
        ("### Task:\n", {}),
        ("History:\n", {}),
    ],
)
def test_housekeeping_neither_reads_nor_writes_memory(agent, home, chatting, opening, options):
    agent.remember("The title of my thesis is Moss.")
    assert text(chatting(agent)(f"{opening}Make up a title, wombat.", **options)) == "Noted."
    assert ("Moss" in sent(agent), files_holding(home, "wombat")) == (False, [])


def test_a_regenerated_task_is_not_done_twice_but_a_repeated_one_is(
    open_agent, workspace, chatting
):
    def appends(request):
        fresh = request.schema and "Request: " in request.messages[-1].content
        return (
            call("append_file", path="a.txt", text="x")
            if fresh
            else DONE
            if request.schema
            else "Hi"
        )

    say = chatting(open_agent(appends))
    say("Hello")
    for history in (["Hello", "Hi"], ["Hello", "Hi"], [], []):
        say(*history, "Append x to a.txt.")
        say("Something else.")
    assert (workspace / "a.txt").read_text().count("x") == 3


def test_failures_have_openais_shape_and_are_not_retried(open_agent, chatting):
    def fails(request):
        raise ModelError("The model is out.")

    agent = open_agent(fails)
    say = chatting(agent)
    for texts, options, why in [
        (["Hi", "Hello"], {}, "last message"),
        ([" "], {}, "empty"),
        ([[{"type": "image_url", "image_url": {"url": "data:,"}}]], {}, "Only text"),
        (["Hi"], {"n": 2}, "body.n"),
        (["word " * 5000], {"model": "sagekin-plain", "stream": True}, "do not fit"),
    ]:
        with pytest.raises(openai.BadRequestError, match=why) as refused:
            say(*texts, **options)
        assert refused.value.type == "invalid_request_error"
    with pytest.raises(openai.AuthenticationError):
        say.client.with_options(api_key="wrong").models.list()
    with pytest.raises(openai.InternalServerError, match=r"is out.*kept as #"):
        say("Hi", stream=True)
    assert len(agent.carrier.requests) == 1


@pytest.mark.parametrize("stream", [True, False])
def test_a_client_that_hangs_up_frees_a_model_that_is_still_reading(home, serve, hosted, stream):
    asked, freed = threading.Event(), threading.Event()

    def never_answers(request):
        if request.body:
            asked.set()
            request.connection.recv(1, socket.MSG_PEEK)  # Returns when the agent hangs up.
            freed.set()
        return 404, {}, b""

    with Agent.open(home) as agent, ThreadPoolExecutor(1) as pool:
        agent.use_model(serve(never_answers), name="slow")
        owner = hosted(agent)
        body = {"messages": [{"role": "user", "content": "Tell a long story."}], "stream": stream}
        posted = pool.submit(owner.post, "/v1/chat/completions", json=body, timeout=3)
        assert asked.wait(30)
        assert owner.get("/api/recall", params={"query": "story"}).status_code == 200
        assert isinstance(posted.exception(), httpx.ReadTimeout)
        assert freed.wait(30)
        eventually(lambda: agent.log(kinds=["reply"]))
        assert agent.why().reply.ending.finish == "interrupted"
