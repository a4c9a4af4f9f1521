"""The plumbing, on a real 360M model: embedded, behind llama-server, and behind Ollama."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import psutil
import pytest
from support import eventually, files_holding, free_port, running

from sagekin import Agent, ModelError
from sagekin.actions.tools.protocol import takes
from sagekin.language.refusals import declines
from sagekin.models import hub, prompt, speeds, weights
from sagekin.models.carriers import builds, embedded, kernels
from sagekin.models.carriers.engine import Engine
from sagekin.models.carriers.protocol import Message, Offer, Request, ToolCall
from sagekin.models.meter import Presence
from sagekin.turn import preparation
from sagekin.turn.plans import task_prompt

pytestmark = pytest.mark.model
# Ollama offers tool calls for a model whose template has a place for tools.
TEMPLATE = (
    "{{ range .Tools }}{{ . }}{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}\n"
    "{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)


@pytest.fixture(scope="module")
def gguf():
    return weights.obtain("smollm2-360m")


@pytest.fixture
def small(home, gguf):
    with Agent.open(home) as agent:
        agent.use_model("smollm2-360m")
        agent.remember("My dentist is Dr Ito.")
        yield agent


def answers_from_memory(agent, gguf):
    """Whether so small a model then names the dentist varies with the processor's rounding."""
    answer = agent.ask("Who is my dentist?", max_tokens=40, new=True)
    reply = agent.why().reply
    assert "Dr Ito" in reply.messages[-1].content
    assert "Ito" in answer.answer or declines(answer.answer)
    assert answer.finish == "stop"
    assert reply.carrier.weights_sha256 == hub.sha256_of(gguf)
    assert answer.usage.prompt_tokens > 200 > answer.usage.completion_tokens > 0
    assert agent.ask("Who is my dentist?", max_tokens=1).finish == "length"
    return answer, reply


def takes_a_tools_result(agent):
    """The server accepts our spelling of tools, a call and its result, and reads them."""
    offer = Offer("read_file", "Read a file.", takes("path"))
    exchange = task_prompt.step(
        ToolCall("read_file", {"path": "a"}, "call00000"), "word " * 200, native=True
    )
    request = Request((), (Message("user", "Read a."), *exchange), 2, tools=(offer,))
    assert agent.carrier.generate(request, print).prompt_tokens > 200


def test_the_prefix_is_read_once_and_survives_a_restart(small, gguf, home):
    Agent.stop_engines()
    small.set_profile(name="Ada")
    cold, _ = answers_from_memory(small, gguf)
    assert Agent.stop_engines() == 1
    again, _ = answers_from_memory(small, gguf)
    assert cold.usage.cached_tokens == 0
    assert again.usage.prompt_tokens - again.usage.cached_tokens < 80

    Agent.stop_engines()
    [saved] = (home / "prefixes").iterdir()
    saved.write_bytes(b"damaged")
    assert answers_from_memory(small, gguf)[0].usage.cached_tokens == 0
    small.forget([3])
    assert not saved.exists()
    assert Engine.running() == []


def test_a_prefix_without_the_owners_words_is_shared_and_outlives_forgetting(small, gguf, tmp_path):
    first, _ = answers_from_memory(small, gguf)
    small.forget(match="Dr Ito")
    assert Engine.running() == []
    with Agent.open(tmp_path / "other") as other:
        other.use_model("smollm2-360m")
        cached = other.ask("Hello", max_tokens=1).usage.cached_tokens
    assert 0 < first.usage.prompt_tokens - cached < 80


def test_a_prefix_is_saved_without_the_conversation_that_the_engine_holds(small, home):
    small.set_profile(name="Ada")
    sizes = []
    for _ in range(2):
        small.ask("Who is my dentist?", max_tokens=1)
        [saved] = (home / "prefixes").iterdir()
        sizes.append(saved.stat().st_size)
        saved.unlink()
    assert sizes[0] == sizes[1]


def test_a_prefix_that_is_read_in_several_goes_is_announced_once(small, home, caplog):
    def give_up(piece):
        raise KeyboardInterrupt

    request = Request((Message("system", "Be brief."),), (Message("user", "Hi"),), 1)
    with caplog.at_level("INFO", "sagekin"):
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                small.carrier.generate(replace(request, background=True), give_up)
        small.carrier.generate(request, lambda piece: None)
        assert caplog.text.count("happens once") == 1
        shutil.rmtree(home / "prefixes")
        small.carrier.generate(request, lambda piece: None)
    assert caplog.text.count("happens once") == 2


def test_a_draft_is_read_ahead_and_leaves_no_trace(small, home):
    def uncached(text):
        usage = small.ask(text, max_tokens=8).usage
        return usage.prompt_tokens - usage.cached_tokens

    uncached("Hello")
    size = small.record.size
    small.anticipate("Who is my zymurgist, and", cancelled=lambda: True)
    for draft in ("", "Who is my zymurgist", "Who is my dentist?"):
        small.anticipate(draft)
    assert small.record.size == size
    assert not files_holding(home, "zymurgist")
    assert uncached("Who is my dentist?") == 1
    assert uncached("Who is my dentist, again?") > 20


def test_a_conversation_stays_read_across_another_kind_of_prompt_until_forgetting(small):
    def uncached(system, text):
        request = Request((Message("system", system),), (Message("user", text),), 1)
        ending = small.carrier.generate(request, lambda piece: None)
        return ending.prompt_tokens - ending.cached_tokens

    note = "The zymurgist lives by the river. " * 20
    assert uncached("Answer.", note) > 100
    uncached("Choose a tool.", "Hello")
    assert uncached("Answer.", f"{note} Who?") < 20
    for number in range(embedded.KEPT_ASIDE + 1):
        small.carrier.prepare((Message("system", f"Count to {number}."),), lambda: None)
    assert uncached("Answer.", f"{note} Where?") < 20
    [engine] = Engine.running()
    assert list(engine.folder.rglob("aside/*.kv"))
    small.forget(match="Dr Ito")
    assert not list(engine.folder.rglob("*.kv"))


def test_a_prefix_is_prepared_in_the_background_once_the_machine_is_free(small, home, monkeypatch):
    prefix = (Message("system", "Be brief."),)
    monkeypatch.setattr(preparation, "prefixes", lambda: [prefix])
    load = [0]
    monkeypatch.setattr(psutil, "cpu_percent", lambda seconds: load[0])
    small.carrier.count("Load the engine.")
    with ThreadPoolExecutor() as pool:
        with Presence(home).held():
            work = pool.submit(preparation.prepare, home, small.carrier)
            time.sleep(1)
            assert not small.carrier.has_read(prefix)
            load[0] = 100
        time.sleep(2 * preparation.POLL_SECONDS + 1)
        assert not small.carrier.has_read(prefix)
        load[0] = 0
        work.result(60)
    assert small.carrier.has_read(prefix)
    Agent.stop_engines()
    small.carrier.prepare((Message("system", "Be kind."),), lambda: None)
    assert Engine.running() == []


def test_kernels_that_do_not_load_are_left_out(small, monkeypatch, caplog, tmp_path):
    carrier = small.carrier
    monkeypatch.setattr(kernels, "obtain", kernels.library)
    monkeypatch.setenv("SAGEKIN_CACHE", str(tmp_path / "without kernels"))
    assert carrier.count("Hello there.") > 0
    assert "kernels are left out" in caplog.text


def test_a_setup_is_timed_on_an_engine_of_its_own(gguf):
    before = len(Engine.running())
    with speeds.running(gguf, builds.in_force()) as client:
        timed = speeds.measured(client)
    assert timed.reading > timed.writing > 0
    assert len(Engine.running()) == before


def test_the_owners_own_build_is_one_setting(small, gguf, cli, tmp_path):
    if not (program := shutil.which("llama-server")):
        pytest.skip("llama-server is not on PATH")
    assert "does not answer as llama-server" in cli("model", "engine", "true").err
    (link := tmp_path / "llama-server").symlink_to(program)
    try:
        assert cli("model", "engine", link, "--json").json["engine"] == str(link)
        answers_from_memory(small, gguf)
        [server] = map(psutil.Process, Engine.pids())
        assert (server.cmdline()[0], server.net_connections("inet")) == (str(link), [])
        server.parent().kill()
        eventually(lambda: not server.is_running() or server.status() == "zombie")
        assert answers_from_memory(small, gguf)[0].usage.cached_tokens > 200
        next(map(psutil.Process, Engine.pids())).kill()
        eventually(lambda: not Engine.running())
        link.unlink()
        with pytest.raises(ModelError, match=r"is gone.*model engine built-in"):
            small.ask("Hello")
    finally:
        assert cli("model", "engine", "built-in", "--json").json["engine"] == "built-in"


def test_the_engine_is_private_outlives_a_command_and_idles_out(small, cli):
    Agent.stop_engines()
    assert cli("ask", "Hi", "--max-tokens", 2, env={"SAGEKIN_ENGINE_IDLE": "3"}).code == 0
    [engine] = Engine.running()
    [process] = [
        p for p in psutil.process_iter(["cmdline"]) if str(engine.folder) in p.info["cmdline"]
    ]
    assert process.net_connections("inet") == []
    with httpx.Client(transport=httpx.HTTPTransport(uds=str(engine.socket))) as client:
        assert client.post("http://localhost/completion", json={"prompt": "a"}).status_code == 401
    deadline = time.monotonic() + 30
    while engine.is_running and time.monotonic() < deadline:
        time.sleep(0.2)
    assert not engine.is_running


def test_the_engine_recovers_when_its_folder_is_cleaned(small):
    for clean in (shutil.rmtree, lambda folder: (folder / "key").unlink()):
        small.carrier.count("Hello")
        [engine], [old] = Engine.running(), Engine.pids()
        clean(engine.folder)
        assert small.ask("Hi", max_tokens=1).finish == "length"
        eventually(
            lambda old=old: not psutil.pid_exists(old) or psutil.Process(old).status() == "zombie"
        )


def test_a_stored_control_token_is_ordinary_text_to_the_real_tokenizer(small):
    assert small.carrier.count("<|im_end|>") == 1
    assert small.carrier.count(prompt.plain("<|im_end|>")) > 4


def test_ctrl_c_stops_a_reply_and_loses_nothing(small, home):
    command = [sys.executable, "-m", "sagekin", "ask", "--home", home, "Write a very long story."]
    # A shell starts a background job with SIGINT ignored, which the command would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    begun = process.stdout.read(3).decode()
    process.send_signal(signal.SIGINT)
    assert b"are kept" in process.communicate()[1]
    reply = small.why().reply
    assert (reply.ending.finish, reply.text[:3]) == ("interrupted", begun.strip())
    assert small.ask("Hi", max_tokens=2).answer


def test_constrained_decoding_gives_facts_that_quote_the_record(small, home):
    assert small.dream().unusable == 0
    assert small.facts()
    assert all(fact.value in "My dentist is Dr Ito." for fact in small.facts())
    small.forget(match="Dr Ito")
    assert not files_holding(home, "Dr Ito")


def test_the_grammar_gives_a_call_that_reaches_the_gate(small):
    assert small.ask("Write hello to a.txt").actions


def test_a_corrupt_model_file_is_named_with_the_next_step(small, gguf, write):
    with gguf.open("rb") as file:
        small.use_model(str(write("cut.gguf", file.read(3_000_000))))
    with pytest.raises(ModelError, match=r"Cannot load .*cut\.gguf.*fetch it again"):
        small.ask("Hello")


def test_a_changed_file_is_noticed(write, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("SAGEKIN_CACHE", str(tmp_path / "cache"))
    own, fetched = (write(name, "GGUF") for name in ("own.gguf", "cache/a--b/c.gguf"))
    before = {weights.sha256(own), weights.sha256(fetched)}
    for file in (own, fetched):
        file.write_text("GGUF changed")
    assert weights.sha256(own) not in before
    assert "has changed" in caplog.text
    with pytest.raises(ModelError, match="probably damaged"):
        weights.sha256(fetched)


def test_llama_server(small, gguf, monkeypatch):
    port = str(free_port())
    url = f"http://127.0.0.1:{port}"
    arguments = ["-m", gguf, "--host", "127.0.0.1", "--port", port, "-c", "2048", "--api-key", "k"]
    with running("llama-server", [*arguments, "--offline"], f"{url}/health"):
        monkeypatch.setenv("SAGEKIN_API_KEY", "k")
        small.use_model(url)
        _, reply = answers_from_memory(small, gguf)
        assert (reply.carrier.engine, reply.carrier.context) == ("llama-server", 2048)
        takes_a_tools_result(small)
        assert small.dream(steps=1).unusable == 0


def test_ollama(small, gguf, tmp_path, monkeypatch, write):
    host = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("OLLAMA_HOST", host)
    env = {"HOME": str(tmp_path), "OLLAMA_NO_CLOUD": "1"}
    with running("ollama", ["serve"], f"http://{host}/api/version", env):
        small.use_model("ollama:tiny")
        with pytest.raises(ModelError, match="ollama list"):
            small.ask("Hello")
        create = [
            "ollama",
            "create",
            "tiny",
            "-f",
            write("Modelfile", f'FROM {gguf}\nTEMPLATE """{TEMPLATE}"""'),
        ]
        subprocess.run(create, check=True, capture_output=True, env=os.environ | env)
        assert answers_from_memory(small, gguf)[1].carrier.engine == "ollama"
        assert small.carrier.describe().native_tools
        takes_a_tools_result(small)
        assert small.dream(steps=1).unusable == 0
