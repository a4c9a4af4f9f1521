import hashlib

import pytest
from support import free_port

from sagekin import ModelError
from sagekin.models import hub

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
