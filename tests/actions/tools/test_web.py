"""Fetching from servers of our own, on loopback."""

import pytest
from support import files_holding

from sagekin import InputError, Scope


@pytest.fixture
def site(serve):
    """Gives a server's URL and the requests that reached it."""

    def site_(status=200, headers=(), body=b"hello"):
        seen = []
        return serve(lambda request: seen.append(request) or (status, dict(headers), body)), seen

    return site_


def test_nothing_is_sent_before_the_owner_allows_the_host(agent, site):
    url, seen = site(
        headers={"Content-Type": "text/html"}, body=b"<script>x</script><p>Hi &amp; bye"
    )
    assert (agent.act("fetch", {"url": url}).status, seen) == ("pending", [])
    agent.law.enact("allow", "fetch", "127.0.0.1")
    assert agent.act("fetch", {"url": url}).result == "Hi & bye"


def test_a_redirect_to_another_server_is_ruled_on_afresh(agent, site):
    other, seen = site()
    url, _ = site(302, {"Location": other})
    agent.law.enact("allow", "fetch", url)
    act = agent.act("fetch", {"url": url, "headers": {"Authorization": "ours"}})
    assert (act.status, act.args, seen) == ("pending", {"url": other}, [])
    assert agent.approve(act.seq).result == "hello"
    assert "Authorization" not in seen[0].headers
    agent.law.enact("forbid", "fetch", other)
    assert (agent.act("fetch", {"url": url}).status, len(seen)) == ("denied", 1)


@pytest.mark.parametrize(
    "url",
    ["https://docs.test.evil.test", "https://docs.test@evil.test", "https://evil.test/docs.test"],
)
def test_a_grant_covers_its_host_and_no_look_alike(agent, url):
    agent.law.enact("allow", "fetch", "Docs.Test")
    assert agent.check("fetch", {"url": "https://DOCS.test./a"}).verdict == "allow"
    assert agent.check("fetch", {"url": url}).verdict == "ask"


@pytest.mark.parametrize(
    "url", ["file:///notes.txt", "http://", "http://a.test:99999", "http://[x"]
)
def test_what_is_not_a_web_address_is_refused(agent, url):
    with pytest.raises(InputError, match="not a web address"):
        agent.check("fetch", {"url": url})


def test_a_secret_in_an_address_arrives_whole(agent, site):
    url, seen = site()
    agent.law.enact("allow", "fetch", url)
    agent.vault.keep("KEY", "a b#c&d", Scope(("fetch",)))
    agent.act("fetch", {"url": url + "/?key={{secret:KEY}}"})
    assert seen[0].path == "/?key=a%20b%23c%26d"


def test_a_secret_goes_only_to_its_host_and_does_not_come_back(agent, site, home):
    url, seen = site(body=b"You sent tok/en+123 or tok%2Fen%2B123")
    args = {"url": url, "headers": {"Authorization": "Bearer {{secret:KEY}}"}}
    agent.law.enact("allow", "fetch", "127.0.0.1")
    agent.vault.keep("KEY", "tok/en+123", Scope(("fetch",), ("other.test",)))
    assert (agent.act("fetch", args).status, seen) == ("failed", [])
    agent.vault.keep("KEY", "tok/en+123", Scope(("fetch",), ("127.0.0.1",)))
    assert agent.act("fetch", args).result == "You sent {{secret:KEY}} or {{secret:KEY}}"
    assert seen[0].headers["Authorization"] == "Bearer tok/en+123"
    assert not files_holding(home, "tok/en+123")
