"""Hosted and thinking models, as imitated from their documents and their error messages."""

import json
import threading
from contextlib import ExitStack, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import files_holding, stream

from sagekin import Agent, Ending, Message, ModelError, Request
from sagekin.models import prompt
from sagekin.models.carriers import server
from sagekin.models.carriers.chat_stream import Chunk, Completion
from sagekin.models.carriers.protocol import Offer
from sagekin.models.carriers.quirks import Learned
from sagekin.models.carriers.thinking import Listener


def events(*deltas, finish="stop", **more):
    chunks = [{"choices": [{"delta": each}]} for each in deltas]
    chunks.append({"choices": [{"delta": {}, "finish_reason": finish}], **more})
    return 200, {}, "".join(f"data: {json.dumps(each)}\n\n" for each in chunks).encode()


def refusing(message):
    return 400, {}, json.dumps({"error": {"message": message}}).encode()


def calling(*names, **fields):
    functions = (
        {"name": "write_file", "arguments": json.dumps({"path": n, "text": "x"})} for n in names
    )
    return {"tool_calls": [{"function": each, **fields} for each in functions]}


@pytest.fixture
def using(serve, home, tmp_path):
    """An agent on a server that answers each chat request with `respond(body)`."""
    with ExitStack() as stack:

        def use(respond, pages=()):
            def handle(request):
                if not request.body:
                    page = dict(pages).get(request.path)
                    return (
                        (200, {}, json.dumps({"data": [page]}).encode()) if page else (404, {}, b"")
                    )
                agent.bodies.append(json.loads(request.body))
                return respond(agent.bodies[-1])

            agent = stack.enter_context(Agent.open(home))
            agent.bodies = []
            (tmp_path / "work").mkdir(exist_ok=True)
            agent.set_profile(workspace=tmp_path / "work")
            agent.use_model(serve(handle), name="m")
            return agent

        yield use


def strict(body):
    if "max_tokens" in body:
        return refusing("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    if "temperature" in body:
        return refusing("Unsupported value: 'temperature' does not support 0 with this model.")
    if "tools" in body and body.get("reasoning_effort") != "none":
        return refusing("Function tools with reasoning_effort are not supported.")
    shape = body.get("response_format", {}).get("json_schema", {}).get("schema")
    if shape and shape.get("type") != "object":
        return refusing("Invalid schema for response_format 'reply'.")
    if body["max_completion_tokens"] < 1000:
        return events(finish="length")
    return events({"content": "{}" if shape else "```json\n[1]\n```"})


def test_a_strict_api_is_learned_once_by_model_use(using, cli, home):
    agent = using(strict)
    told = cli("model", "use", agent.model.spec, "--name", "m", "--key", stdin="sk-private").out
    assert all(words in told for words in ("states no context", "thinks first", "natively"))
    assert not files_holding(home, "sk-private")
    agent.bodies.clear()
    assert agent.ask("Hello").finish == "stop"
    assert len(agent.bodies) == 1
    request = Request((), (Message("user", "Count."),), 9, {"type": "array"})
    assert prompt.deliver(agent.carrier, request)[0] == "[1]"


@pytest.mark.parametrize(
    "thought",
    [
        {"reasoning_content": "Hmm."},
        {"reasoning": "Hmm."},
        {"content": "<think>Hmm."},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}]},
    ],
)
def test_a_model_that_thinks_gets_room_and_only_its_answer_is_shown(using, thought):
    def respond(body):
        if body["max_tokens"] < 1000:
            return events(thought, finish="length")
        return events(thought, {"content": "</think>\n" * ("<" in str(thought)) + "Blue."})

    agent, shown = using(respond), []
    assert agent.ask("Name a colour.", on_text=shown.append).usage.model_calls == 2
    assert ("".join(shown), agent.ask("Another?").usage.model_calls) == ("Blue.", 1)


def test_a_refusal_is_the_answer_and_thoughts_alone_are_an_error(using):
    assert using(lambda _: events({"refusal": "Not that."})).ask("Hello").answer == "Not that."
    with pytest.raises(ModelError, match="only thought"):
        using(lambda _: events({"reasoning": "Hmm."}, finish="length")).ask("Hello")


def test_a_thought_with_no_opening_tag_is_found_by_the_probe(using):
    agent = using(lambda _: (200, {}, stream("Let me ", "see.", "</think>", "Blue.")))
    assert agent.probe_model().thinks
    assert agent.ask("Name a colour.").answer == "Blue."


@given(st.lists(st.integers(1, 9), min_size=1), st.sampled_from(["", " <think>a<b</think>\n"]))
def test_the_answer_does_not_depend_on_where_the_pieces_end(sizes, thought):
    shown, rest = [], f"{thought}<b> is a tag."
    listener = Listener(shown.append, is_thinking=False)
    for size in [*sizes, 99]:
        listener.text(rest[:size])
        rest = rest[size:]
    listener.finish(Ending("stop"))
    assert "".join(shown) == "<b> is a tag."


_ANY = st.none() | st.integers(0, 2) | st.sampled_from(["", "a", "{", "{}", "<think>"])
_CALL = st.fixed_dictionaries(
    {},
    optional={
        "index": _ANY,
        "id": _ANY,
        "function": st.dictionaries(st.sampled_from(["name", "arguments"]), _ANY),
    },
)
_DETAIL = st.dictionaries(st.sampled_from(["type", "index", "text", "data"]), _ANY)
_DELTA = st.fixed_dictionaries(
    {},
    optional={
        "content": _ANY,
        "tool_calls": st.lists(_CALL),
        "reasoning_details": st.lists(_DETAIL),
    },
)


@given(st.lists(_DELTA, max_size=5))
def test_any_stream_is_read_or_explained(deltas):
    completion, reader = (
        Completion(Listener(len, is_thinking=False)),
        server.Server("http://a", advice=""),
    )
    try:
        for delta in deltas:
            chunk = {"choices": [{"delta": delta, "finish_reason": "tool_calls"}]}
            completion.take(reader.parse(json.dumps(chunk).encode(), Chunk))
        assert all(isinstance(call.args, dict) for call in completion.ending().calls)
    except ModelError as error:
        assert "`sagekin model" in str(error)


def test_a_busy_server_is_asked_again_and_a_skill_counts_its_deliveries(using, tmp_path):
    answers = [
        (429, {"Retry-After": 0}, b""),
        (503, {"Retry-After": 0}, b""),
        events({"content": "A"}),
    ]
    answers += [events({"reasoning": "Hmm."}, finish="length"), events({"content": "A"})]
    skills = using(lambda _: answers.pop(0)).skills
    skills.new(tmp_path / "kilns", "Choose a kiln.")
    for deliveries in (1, 2):
        skills.ask("kilns", "mug")
        assert skills.observe("kilns", "Right.")["deliveries"] == deliveries


@pytest.mark.parametrize("fields", [{}, {"index": 0}])
def test_calls_made_at_once_all_run_and_go_back_with_their_proof(using, fields):
    proof = {"extra_content": {"google": {"thought_signature": "s"}}}
    details = [{"type": "reasoning.text", "index": 0, "text": each} for each in "ab"]

    def respond(body):
        if not (made := [row for row in body["messages"] if "tool_calls" in row]):
            thoughts = ({"reasoning_details": [each]} for each in details)
            return events(
                *thoughts, calling("a.txt", "b.txt", **fields, **proof), finish="tool_calls"
            )
        assert made[-1]["reasoning_details"][0]["text"] == "ab"
        assert made[-1]["tool_calls"][0]["extra_content"] == proof["extra_content"]
        return events({"content": "There."})

    answer = using(respond).ask("Write x to a.txt and to b.txt.")
    assert [(act.args["path"], act.status) for act in answer.actions] == [
        ("a.txt", "done"),
        ("b.txt", "done"),
    ]


def test_past_calls_become_words_where_their_proof_is_lost(using):
    def respond(body):
        if any("tool_calls" in row for row in body["messages"]):
            return refusing("Function call is missing a thought_signature.")
        is_done = "You called write_file" in body["messages"][-1]["content"]
        return events({"content": "There."} if is_done else calling("a.txt"))

    assert using(respond).ask("Write x to a.txt.").answer.startswith("There.")


def test_a_server_without_tools_falls_back_to_the_grammar(using):
    def respond(body):
        if "tools" in body:
            return refusing('"auto" tool choice requires --enable-auto-tool-choice to be set')
        is_first = "response_format" in body and "You called" not in str(body)
        chosen = (
            {"write_file": {"path": "a.txt", "text": "x"}} if is_first else {"reply_in_words": {}}
        )
        return events({"content": json.dumps(chosen) if "response_format" in body else "There."})

    agent = using(respond)
    assert [act.status for act in agent.ask("Write x to a.txt.").actions] == ["done"]
    assert not agent.carrier.describe().native_tools


@pytest.mark.parametrize(
    ("listed", "more", "context"),
    [
        ({"max_model_len": 131_072}, {}, 131_072),
        ({"context_length": 200_000}, {}, 200_000),
        ({"owned_by": "organization_owner"}, {"loaded_context_length": 8192}, 8192),
        ({"owned_by": "organization_owner"}, {}, 4096),
    ],
)
def test_a_stated_context_is_used(using, listed, more, context):
    studio = {"id": "m", "state": "any", "max_context_length": 10**6, **more}
    agent = using(strict, {"/v1/models": {"id": "m", **listed}, "/api/v0/models": studio})
    assert agent.carrier.describe().context == context


@pytest.mark.parametrize("filler", [b"", b": still here\n\n"])
def test_a_stall_in_mid_reply_ends_it_and_keeps_what_there_is(using, serve, monkeypatch, filler):
    monkeypatch.setattr(server, "STALL_SECONDS", 0.3)
    over = threading.Event()

    def stalling(request):
        if request.body:
            request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + stream("Once. ", finish=None))
            while not over.wait(0.05):
                request.wfile.write(filler)
        return 404, {}, b""

    agent = using(strict)
    agent.use_model(serve(stalling), name="m", native_tools=False)
    with pytest.raises(ModelError, match="has stalled"):
        agent.ask("Tell me a story.")
    over.set()
    assert (agent.why().reply.text, agent.why().reply.ending.finish) == ("Once.", "error")


def test_a_server_elsewhere_is_announced_once_and_a_bad_proxy_is_named(home, monkeypatch, caplog):
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1")  # So that nothing can be sent.
    with Agent.open(home) as agent:
        agent.use_model("https://models.test/v1", name="m")
        for _ in range(2):
            with pytest.raises(ModelError, match=r"ALL_PROXY.*socks5://"):
                agent.ask("Hello")
    assert caplog.text.count("is not on this machine") == 1


def test_health_names_a_server_that_refuses_its_key(serve, home):
    with Agent.open(home) as agent:
        agent.use_model(serve(lambda request: (401, {}, b"no")), name="m")
        assert ["wants a key" in each.problem for each in agent.faults()] == [True]


def test_talk_of_a_closing_tag_is_only_talk(using):
    agent = using(lambda _: (200, {}, stream("It ends with ", "</think>", " tags.")))
    assert [agent.ask("How?").answer for _ in range(2)] == ["It ends with </think> tags."] * 2


@pytest.mark.parametrize(
    "fault",
    [
        lambda body: refusing(f"Bad request: {body}"),
        lambda body: (200, {}, b'data: {"error": "Provider disconnected: stream closed"}\n\n'),
        lambda body: (
            refusing("Invalid schema for function 'light'.")
            if "tools" in body
            else events({"content": "{}"})
        ),
    ],
)
def test_an_unrelated_refusal_teaches_nothing(using, fault):
    carrier = using(fault).carrier
    request = Request((), (Message("user", "On."),), 9, tools=(Offer("light", "", {}),))
    with suppress(ModelError):
        prompt.deliver(carrier, request)
    assert carrier.quirks.known == Learned()


def test_reasoning_is_not_sent_with_another_conversation(using):
    agent = using(lambda _: events({"reasoning_content": "private"}, calling("a.txt")))
    made = prompt.deliver(agent.carrier, Request((), (Message("user", "One."),), 9))[1].call
    for asked, is_sent in (("One.", True), ("Two.", False)):
        said = Message("user", asked), Message("assistant", "", made), Message("tool", "ok", made)
        prompt.deliver(agent.carrier, Request((), said, 9))
        assert ("private" in str(agent.bodies[-1])) == is_sent


def test_a_server_that_is_still_loading_is_asked_again_what_it_is(serve, home):
    ready = {"chat_template": "x", "default_generation_settings": {"n_ctx": 32_768}}
    answers = [(503, {}, b"Loading model"), (200, {}, json.dumps(ready).encode())]
    with Agent.open(home) as agent:
        agent.use_model(serve(lambda request: answers.pop(0)), name="m")
        with pytest.raises(ModelError, match="503"):
            agent.carrier.describe()
        assert agent.carrier.describe().context == 32_768
