import hashlib
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import free_port

from sagekin import ModelError
from sagekin.models import hub, weights

DATA = bytes(range(256)) * 2000
TAG = {"ETag": f'"{hashlib.sha256(DATA).hexdigest()}"'}


@pytest.fixture
def hub_at(tmp_path, monkeypatch):
    monkeypatch.setenv("SAGEKIN_CACHE", str(tmp_path / "cache"))
    return lambda url: monkeypatch.setenv("HF_ENDPOINT", url)


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_broken_download_resumes(serve, hub_at, honours_ranges):
    asked = []

    def respond(request):
        asked.append(request.headers["Range"])
        if len(asked) == 1:
            return 200, TAG | {"Content-Length": len(DATA)}, DATA[:200_000]
        start = int(asked[-1].removeprefix("bytes=").rstrip("-")) * honours_ranges
        return 206 if start else 200, TAG, DATA[start:]

    hub_at(serve(respond))
    with pytest.raises(ModelError, match="resumes"):
        hub.fetch("a/b", "file")
    assert hub.fetch("a/b", "file").read_bytes() == DATA
    hub.fetch("a/b", "file")
    assert asked == [None, "bytes=199999-"]


def test_a_download_with_the_wrong_hash_is_discarded(serve, hub_at):
    hub_at(serve(lambda request: (200, TAG, DATA[::-1])))
    with pytest.raises(ModelError, match="damaged"):
        hub.fetch("a/b", "file")
    assert not list(hub.cache_folder().glob("a--b/*.part"))


def test_with_no_network_ask_says_so_and_keeps_the_message_and_recall_works(cli, tmp_path):
    offline = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "SAGEKIN_CACHE": str(tmp_path)}
    ran = cli("ask", "My locker is number 88.", env=offline)
    assert ran.code == 1
    assert "Check the network" in ran.err
    assert "kept as #2" in ran.err
    ran = cli("recall", "locker", "--json", env=offline)
    assert [hit["seq"] for hit in ran.json["hits"]] == [2]
    assert "keyword only" in ran.err


def test_the_hash_is_checked_behind_a_rename_and_a_busy_hub_is_asked_again(serve, hub_at):
    answers = [(503, {"Retry-After": 0}, b""), (307, {"Location": "/renamed"}, b"")]
    answers += [(302, {"Location": "/store", "X-Linked-ETag": TAG["ETag"]}, b""), (200, {}, b"x")]
    hub_at(serve(lambda request: answers.pop(0)))
    with pytest.raises(ModelError, match="damaged"):
        hub.fetch("a/b", "file")


def test_the_default_model_is_asked_for_by_revision_and_must_have_its_hash(serve, hub_at):
    asked, preset = [], weights.PRESETS["smollm3"]
    hub_at(serve(lambda request: asked.append(request.path) or (200, TAG, DATA)))
    with pytest.raises(hub.NotServedError, match="not the file"):
        hub.fetch(preset.repo, preset.file)
    assert re.search("/resolve/[0-9a-f]{40}/", asked[0])


def test_a_socks_proxy_is_used(hub_at, monkeypatch):
    for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with socket.create_server(("127.0.0.1", 0)) as proxy, ThreadPoolExecutor() as pool:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.getsockname()[1]}")
        hub_at("http://hub.test")
        fetching = pool.submit(hub.fetch, "a/b", "file")
        with proxy.accept()[0] as connection:
            assert connection.recv(9)[0] == 5
            connection.sendall(b"\x05\xff")
        assert "Check the network" in str(fetching.exception())
