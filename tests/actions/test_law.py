"""What the law says, asked without running anything."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import free_port

from sagekin import InputError, Terms
from sagekin.actions.law.rules import Rule
from sagekin.actions.tools.protocol import Place


@pytest.fixture
def says(agent, workspace):
    return lambda tool, tainted=False, **args: agent.check(tool, args, tainted=tainted).verdict


def test_the_default_law(says, home, tmp_path):
    assert says("read_file", path="a") == says("python", code="1") == "allow"
    assert (
        says("write_file", path="a", text="")
        == says("move_file", source="a", target="b")
        == "allow"
    )
    assert says("delete_file", path="a") == says("run", command="ls") == "ask"
    assert says("fetch", url="https://a.test") == says("read_file", path="../a") == "ask"
    assert says("move_file", source="a", target=str(tmp_path)) == "ask"
    assert says("write_file", path=".git/hooks/pre-commit", text="") == "ask"
    assert (
        says("read_file", path=str(home / "agent.key"))
        == says("list_files", path="../home")
        == "deny"
    )


def test_no_rule_opens_the_home_or_a_link_out(agent, says, home, workspace, write):
    agent.law.load("permit (principal, action, resource);", "anything")
    (workspace / "link").symlink_to(write("outside/a", "").parent)
    assert says("read_file", path="../outside/a") == "allow"
    assert says("read_file", path="link/a") == says("write_file", path="link/b", text="") == "deny"
    assert says("write_file", path=str(home / "owner.key"), text="") == "deny"


def test_presets(agent, says):
    agent.law.use_preset("cautious")
    assert says("write_file", path="a", text="") == "ask"
    agent.law.use_preset("trusting")
    assert says("delete_file", path="a") == "allow"
    assert says("delete_file", tainted=True, path="a") == "ask"


def test_a_grant_covers_its_folder_and_verb_until_it_runs_out(agent, says, tmp_path, clock):
    agent.law.enact("allow", "read", str(tmp_path / "in"), Terms("1h 30 min"))
    clock.advance(minutes=89)
    assert says("read_file", path="../in/a/b") == "allow"
    assert (
        says("read_file", path="../inbox") == says("write_file", path="../in/a", text="") == "ask"
    )
    clock.advance(minutes=1)
    assert (says("read_file", path="../in/a"), agent.law.show().rules) == ("ask", {})


@pytest.mark.parametrize(
    "line",
    [
        *("echo hi; touch m", "echo hi && touch m", "echo hi\ntouch m", "echo `touch m`"),
        *('echo "$(touch m)"', "echo hi > m", "echo hi | sh", "./echo hi", "echoes", "X=1 echo"),
    ],
)
def test_a_grant_of_one_program_covers_no_other(agent, says, line):
    agent.law.enact("allow", "run", "echo")
    assert agent.check("run", {"command": line}).verdict == "ask"
    assert agent.check("run", {"command": "echo  'a; b' \"c\""}).rule in {
        "#4 allow run echo",
        "no-sandbox",
    }


def test_taint_suspends_a_grant_unless_it_says_otherwise(agent, says):
    agent.law.enact("allow", "fetch", "a.test")
    agent.law.enact("allow", "fetch", "*.b.test", Terms(even_tainted=True))
    assert says("fetch", url="a.test") == says("fetch", tainted=True, url="x.b.test") == "allow"
    assert agent.check("fetch", {"url": "a.test"}, tainted=True).rule == "tainted"
    assert says("write_file", tainted=True, path="a", text="") == "allow"


def test_a_forbidden_file_is_not_reached_by_a_search_a_copy_or_its_folder(agent, says, write):
    write("work/d/secret", "needle")
    seq = agent.law.enact("forbid", "read", "d/secret")
    assert (
        says("copy_file", source="d/*", target="e")
        == says("move_file", source="d", target="e")
        == "deny"
    )
    assert "secret" not in agent.act("search_files", {"pattern": "needle"}).result
    assert f"law remove {seq}" in agent.act("read_file", {"path": "d/secret"}).advice
    agent.law.remove(seq)
    assert says("read_file", path="d/secret") == "allow"


def test_a_ban_is_not_got_round_by_moving_or_by_the_copy_kept_for_undo(agent, says, write):
    for name, verb in {"keep": "delete", "key": "read"}.items():
        write(f"work/{name}", "")
        agent.law.enact("forbid", verb, name)
    assert says("move_file", source="keep", target="other") == "deny"
    assert says("append_file", path="key", text="x") == "deny"


def test_a_search_does_not_count_against_its_own_rate(agent, workspace, write):
    agent.law.enact("allow", "read", str(write("out/a", "needle").parent), Terms(per_hour=1))
    assert (
        "a:1: needle" in agent.act("search_files", {"pattern": "needle", "path": "../out"}).result
    )


@pytest.mark.parametrize(
    "words",
    [("forbid", "read", "a", "b"), ("allow", "delete", "--for", ""), ("allow", "run", "ls | head")],
)
def test_a_rule_that_would_mean_something_else_is_refused(cli, words):
    assert cli("law", *words).code == 2


def test_rules_see_rate_trust_time_and_who_asked(agent, workspace, clock):
    agent.law.enact("allow", "list_files", "/", Terms(per_hour=2))
    assert [agent.act("list_files", {"path": ".."}).status for _ in range(3)] == [
        "done",
        "done",
        "pending",
    ]
    clock.advance(minutes=61)
    assert agent.act("list_files", {"path": ".."}).status == "done"
    agent.law.load(
        """@id("doubt") forbid (principal, action, resource) when { context.trust < 30 };
        @id("night") forbid (principal == Asker::"peer", action, resource)
        when { context.hour > 21 && context.mode == "wake" };""",
        "mine",
    )
    assert [agent.act("read_file", {"path": "gone"}).status for _ in range(3)] == [
        "failed",
        "failed",
        "denied",
    ]
    assert agent.check("list_files", asker="peer").verdict == "allow"
    clock.advance(hours=9)
    assert agent.check("list_files", asker="peer").rule.endswith("night")


def test_a_forbid_that_errs_denies(agent, workspace):
    overflow = "context.now * 9223372036854775807 > 0"
    agent.law.load(f"forbid (principal, action, resource) when {{ {overflow} }};", "mine")
    act = agent.act("list_files")
    assert (act.status, act.rule) == ("denied", "fails-closed")


@pytest.mark.parametrize("edit", ["replace(body, 'forbid (', 'permit (')", "NULL"])
def test_a_rule_changed_behind_the_owners_back_stops_every_act(agent, open_agent, workspace, edit):
    seq = agent.law.enact("forbid", "delete")
    with agent.record.writing() as db:
        db.execute(f"UPDATE events SET body = {edit} WHERE seq = {seq}")
    agent = open_agent()
    assert agent.check("list_files").rule == "fails-closed"
    agent.law.remove(seq)
    assert agent.check("list_files").verdict == "allow"


@pytest.mark.parametrize(
    ("cedar", "cause"),
    [
        ("permit (principal, action", "not valid law"),
        ("forbid (principal, action, resource) when { context.tianted };", "tianted"),
        ("permit (principal == ?principal, action, resource);", "template"),
        (
            f"permit (principal, action, resource) when {{ {'(' * 3000}true{')' * 3000} }};",
            "operators",
        ),
    ],
    ids=["syntax", "schema", "template", "deep"],
)
def test_an_invalid_law_file_changes_nothing(cli, write, cedar, cause):
    refused = cli("law", "load", write("law.cedar", cedar))
    assert (refused.code, cause in refused.err) == (2, True)
    assert cli("law", "show", "--json").json["rules"] == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.sampled_from('a"\\\n ;{}/é\u2028'), min_size=1, max_size=12))
def test_a_name_in_a_rule_stays_a_name(agent, workspace, name):
    path = f"../out/x{name}x"
    seq = agent.law.enact("allow", "read", path)
    assert agent.check("read_file", {"path": path}).verdict == "allow"
    assert agent.check("read_file", {"path": "../out/other"}).verdict == "ask"
    agent.law.remove(seq)


def test_forgetting_never_lifts_a_rule(agent, says):
    seq = agent.law.enact("forbid", "read", "diagnosis")
    assert f"law remove {seq}" in agent.forget(match="diagnosis").out_of_reach[0]
    with pytest.raises(InputError, match="rule of the law"):
        agent.forget([seq])
    assert says("read_file", path="diagnosis") == "deny"
    agent.law.remove(seq)
    assert agent.forget(match="diagnosis").erased == (seq,)
    assert says("read_file", path="diagnosis") == "allow"


@pytest.mark.parametrize("pattern", ["*.pem", "**/*.pem", "**/secret.pem"])
def test_a_ban_that_begins_with_a_star_holds_everywhere(agent, says, pattern):
    agent.law.enact("forbid", "read", pattern)
    for path in ("secret.pem", "a/b/secret.pem", "../project/secret.pem"):
        assert says("read_file", path=path) == "deny"
    assert says("read_file", path="secret.txt") == "allow"


def test_a_grant_that_begins_with_a_star_stays_in_the_workspace(agent, says):
    agent.law.enact("allow", "delete", "*.log")
    assert [says("delete_file", path=path) for path in ("a.log", "../a.log")] == ["allow", "ask"]


def hidden(agent, workspace):
    found = agent.law.confining(Place(workspace), approved=True).unreadable
    return {str(path.relative_to(workspace)) for path in found}


def test_a_double_star_also_stands_for_no_folder(agent, says, workspace, write):
    names = ["d/key", "d/e/f/key", "d/monkey", "key"]
    for name in names:
        write(f"work/{name}", "")
    agent.law.enact("forbid", "read", "d/**/key")
    assert [says("read_file", path=name) for name in names] == ["deny", "deny", "allow", "allow"]
    assert hidden(agent, workspace) == {"d/key", "d/e/f/key"}


def test_a_stored_rule_means_what_its_cedar_says(agent, says, workspace, write):
    write("work/a.tax", ""), write("work/d/a.tax", "")
    target = f"{workspace}/**/*.tax"
    cedar = f'forbid (principal, action, resource) when {{ resource.path like "{target}" }};'
    seq = agent.law._add(Rule("forbid", "read", target, cedar))
    verdicts = [says("read_file", path=path) for path in ("d/a.tax", "a.tax", "../d/a.tax")]
    assert (verdicts, hidden(agent, workspace)) == (["deny", "allow", "ask"], {"d/a.tax"})
    agent.law.remove(seq)
    assert says("read_file", path="d/a.tax") == "allow"


@pytest.mark.parametrize("pattern", ["*.{pem,key}", "secret.pe?", "{a,b}/key"])
def test_a_wildcard_that_would_match_nothing_is_refused(agent, workspace, pattern):
    with pytest.raises(InputError, match=r"Only \* is a wildcard"):
        agent.law.enact("forbid", "read", pattern)


def test_a_name_that_only_looks_like_a_wildcard_is_taken(agent, says, write):
    write("work/why?/a.txt", "")
    agent.law.enact("forbid", "read", "why?/*.txt")
    assert says("read_file", path="why?/a.txt") == "deny"


@pytest.mark.parametrize(
    ("stance", "pattern", "covered", "spared"),
    [
        ("allow", "home/+/set", "home/lamp/set home//set", "home/door/lock/set home/set"),
        ("allow", "+/+", "a/b", "a a/b/c"),
        ("allow", "home/+/#", "home/a home/a/b/c", "home away/a"),
        ("allow", "home/+/set/#", "home/a/set home/a/set/b/c", "home/a/b/set home/a/b/set/c"),
        ("allow", "hall/*", "hall/a hall/a/b", "hall"),
        ("forbid", "home/lock/#", "home/lock home/lock/a/b", "home/locker home"),
        ("forbid", "home/+/set", "home/lamp/set", "home/door/lock/set"),
        ("forbid", "home/+/lock/#", "home/a/lock home/a/lock/lock/set", "home/a/lamp"),
    ],
)
def test_a_topic_in_a_rule_is_an_mqtt_filter(agent, stance, pattern, covered, spared):
    agent.use_broker(f"127.0.0.1:{free_port()}", [])
    agent.law.enact(stance, "mqtt_publish", pattern)

    def verdicts(topics):
        asked = ({"topic": topic, "payload": "x"} for topic in topics.split())
        return {agent.check("mqtt_publish", args).verdict for args in asked}

    assert verdicts(covered) == {"allow" if stance == "allow" else "deny"}
    assert verdicts(spared) == {"ask"}
