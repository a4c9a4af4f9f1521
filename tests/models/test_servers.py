"""Failures of outside servers, from a mock on loopback, and the choosing of a model."""

import json
from contextlib import closing

import pytest
from support import files_holding, free_port, stream

from sagekin import Agent, InputError, ModelError, network
from sagekin.models.carriers import ollama
from sagekin.models.carriers.openai import OpenAICarrier, declared
from sagekin.models.carriers.protocol import Message, Offer, Request
from sagekin.models.carriers.server import Server


@pytest.fixture
def asking(serve, home):
    """Asks an agent whose server answers a chat request with `respond`."""

    def ask(respond):
        url = serve(lambda request: respond(request) if request.body else (404, {}, b""))
        with Agent.open(home) as agent:
            agent.use_model(f"{url}/v1/chat/completions", name="mock")
            return agent.ask("Hello"), agent.why().reply

    return ask


def test_the_key_comes_from_the_environment_and_is_not_stored(asking, home, monkeypatch):
    monkeypatch.setenv("SAGEKIN_API_KEY", "sk-private")
    seen = []
    answer, reply = asking(
        lambda request: seen.append(request) or (200, {}, stream("a\u2028", "b"))
    )
    body = json.loads(seen[0].body)
    assert (seen[0].path, seen[0].headers["Authorization"]) == (
        "/v1/chat/completions",
        "Bearer sk-private",
    )
    assert (body["model"], body["max_tokens"], body["temperature"]) == ("mock", 512, 0)
    assert (answer.answer, answer.usage.prompt_tokens) == ("a\u2028b", 40)
    assert (reply.carrier.weights_sha256, reply.ending.cached_tokens) == (None, None)
    assert not files_holding(home, "sk-private")


def test_openais_key_goes_to_no_other_server(asking, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    answer, _ = asking(lambda request: (200, {}, stream(str(request.headers["Authorization"]))))
    assert answer.answer == "None"


def test_a_server_that_does_not_stream_is_understood(asking):
    whole = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}
    assert asking(lambda request: (200, {}, json.dumps(whole).encode()))[0].answer == "Hi"


@pytest.mark.parametrize(
    ("response", "words"),
    [
        ((401, {}, b'{"error": "bad key"}'), "SAGEKIN_API_KEY"),
        ((400, {}, b'{"error": {"type": "exceed_context_size_error"}}'), "--context"),
        ((400, {}, b"This model's maximum context length is 8192 tokens."), "--context"),
        ((400, {}, b"prompt is too long: 9 tokens > 8 maximum"), "--context"),
        (
            (200, {}, b'data: {"error": "The prompt is greater than the context length"}'),
            "--context",
        ),
        ((429, {"Retry-After": 3600}, b"slow down"), "in 3,600 seconds"),
        ((500, {}, b"out of memory"), "out of memory.*The fault is its own"),
        ((200, {}, b"data: {\xff}"), "did not answer as a model server"),
        ((200, {}, stream("word " * 9000)), "far past the limit"),
        ((200, {}, b"<html>a router</html>"), "before the reply was finished"),
        ((200, {}, stream("half", finish=None)), "before the reply was finished"),
        ((200, {}, b'data: {"error": {"message": "overloaded"}}\n'), "overloaded"),
        ((200, {}, b'data: {"choices": "what"}\n'), "did not answer as a model server"),
    ],
)
def test_a_failing_server_is_explained(asking, response, words, monkeypatch):
    monkeypatch.setattr(network, "PAUSES", (0,))
    with pytest.raises(ModelError, match=words):
        asking(lambda request: response)


@pytest.mark.parametrize("spec", ["http://127.0.0.1:{port}", "ollama:any"])
def test_a_dead_server_is_named_and_the_message_kept(cli, spec):
    port = free_port()
    env = {"OLLAMA_HOST": f"127.0.0.1:{port}"}
    assert "cannot answer yet" in cli("model", "use", spec.format(port=port), env=env).err
    ran = cli("ask", "Hello", "--json", env=env)
    assert ran.code == 1
    assert f"127.0.0.1:{port} is not answering" in ran.json["error"]
    assert "kept as #3" in ran.err


@pytest.mark.parametrize(
    "spec", ["gpt", "ollama:", "hf:a/b", "hf:a/b/../c.gguf", "gone.gguf", "http://", "http://u:p@h"]
)
def test_a_bad_spec_leaves_the_choice_alone(agent, spec):
    with pytest.raises(InputError):
        agent.use_model(spec)
    assert agent.model.spec == "smollm3"


def test_a_connection_is_not_used_twice(serve):
    """llama-server drops the next request on a connection that it seemed to keep open."""
    ports = []

    def respond(request):
        ports.append(request.client_address[1])
        request.protocol_version, request.close_connection = "HTTP/1.1", False
        return 200, {}, b"{}"

    server = Server(serve(respond), advice="")
    server.get("/"), server.get("/")
    server.close()
    assert len(set(ports)) == 2


@pytest.fixture
def to_ollama(serve, monkeypatch):
    """Gives the context that the carrier reports, and the chat request that it sends."""

    def send(family, trained, schema=None):
        info, chats = {"general.architecture": family, f"{family}.context_length": trained}, []

        def respond(request):
            if request.path == "/api/show":
                shown = {"details": {"family": family}, "model_info": info}
                return 200, {}, json.dumps(shown).encode()
            chats.append(json.loads(request.body))
            return 200, {}, b'{"message": {"content": "{}"}, "done": true}'

        monkeypatch.setenv("OLLAMA_HOST", serve(respond))
        with closing(ollama.OllamaCarrier("any", 4096, None)) as carrier:
            carrier.generate(Request((), (Message("user", "Hi"),), 50, schema), len)
            return carrier.describe().context, chats[0]

    return send


def test_gpt_oss_gets_a_level_of_thinking_and_room_for_it(to_ollama):
    _, body = to_ollama("gptoss", 8192, {"type": "object"})
    assert (body["think"], body["format"]) == ("low", {"type": "object"})
    assert 3000 < body["options"]["num_predict"] < 4096
    _, body = to_ollama("llama", 8192)
    assert (body["think"], body["options"]["num_predict"], "format" in body) == (False, 50, False)


@pytest.mark.parametrize(("trained", "given"), [(2048, 2048), (8192, 4096), (None, 4096)])
def test_ollamas_context_is_no_more_than_the_models(to_ollama, trained, given):
    context, body = to_ollama("llama", trained)
    assert context == body["options"]["num_ctx"] == given


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        (":11434", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("::", "http://[::1]:11434"),
        ("::1", "http://[::1]:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("[::]:99", "http://[::1]:99"),
        (' "box.test:99" ', "http://box.test:99"),
        ("box.test:66000", "http://box.test:11434"),
        ("box.test/ollama/", "http://box.test:11434/ollama"),
        ("https://box.test/ollama", "https://box.test/ollama"),
        ("https://me:word@box.test:99", "https://me:word@box.test:99"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert ollama.address() == url


def test_a_tool_is_declared_without_the_limits_that_llama_server_refuses():
    def schema(text, items):
        word = {"type": "string"} | text
        properties = {
            "pattern": word,
            "properties": {"anyOf": [{"type": "array", "items": word} | items]},
            "options": {"default": {"pattern": "*"}, "additionalProperties": False},
        }
        return {"properties": properties, "required": ["pattern"], "$defs": {"maxItems": word}}

    limits = {"pattern": "a", "minLength": 1, "maxLength": 9999}, {"minItems": 1, "maxItems": 9999}
    offer = Offer("find", "Find.", schema(*limits))
    assert declared([offer])[0]["function"]["parameters"] == schema({}, {})
    assert offer.parameters == schema(*limits)


def test_a_llama_server_that_routes_is_asked_about_the_chosen_model(serve):
    properties = {
        "/props": {"role": "router", "default_generation_settings": {"n_ctx": 0}},
        "/props?model=a%2Fb%3AQ4": {
            "chat_template": "x",
            "default_generation_settings": {"n_ctx": 2048},
        },
    }

    def respond(request):
        if request.path == "/tokenize" and json.loads(request.body).get("model") == "a/b:Q4":
            return 200, {}, b'{"tokens": [1, 2, 3]}'
        found = properties.get(request.path)
        return 200 if found else 400, {}, json.dumps(found).encode()

    server = Server(serve(respond), advice="")
    with closing(OpenAICarrier(server, "/v1", "a/b:Q4", None, None)) as carrier:
        info = carrier.describe()
        assert (info.engine, info.context, carrier.count("x" * 99)) == ("llama-server", 2048, 3)
