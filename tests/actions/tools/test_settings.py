"""Changing a setting changes its value, and not a byte beside it."""

import json
import tomllib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from sagekin import ToolError
from sagekin.actions.tools.settings import jsons, lines, tomls, yamls

TEXTS = {
    "compose.yml": """# mine
services:
    web:
        image: &i 'app:1'   # pinned
        ports:
        -   "8000:8000"
        environment:
            - TZ=Europe/London
        tags: [a, b]
        debug: yes
        empty:

other: *i
""",
    "a.json": '{\r\n\t// size\r\n\t"editor.size": 12,\r\n\t"a": {"on": true, "v": "1"},\r\n}\r\n',
    "a.toml": "[server]  # main\nport = 80  # http\nname = 'a'\nhosts = [\"x\"]\n"
    '\n[log]\nlevel = "info"\n',
    "a.ini": "; top\n[db]\nhost = old ; near\nread only = No\n\n[ui]\nhost: x\n",
    ".env": '# keys\nexport PORT=80 # web\nNAME="a b"\nEMPTY=\nAPI_TOKEN=abcdefgh\n',
}


@pytest.fixture
def change(agent, workspace, write):
    agent.law.enact("allow", "write", ".env")

    def change_(name, values, **more):
        file = write(f"work/{name}", TEXTS[name])
        return agent.act(
            "set_values", {"path": name, "values": values} | more
        ), file.read_bytes().decode()

    return change_


@pytest.mark.parametrize(
    ("name", "key", "value", "old", "new"),
    [
        ("compose.yml", "tz", "Europe/Berlin", "Europe/London", "Europe/Berlin"),
        ("compose.yml", "ports.0", 8020, '"8000:', '"8020:'),
        ("compose.yml", "image", "it's", "'app:1'", "'it''s'"),
        ("compose.yml", "debug", False, "yes", "no"),
        ("compose.yml", "empty", "a: b", "empty:", 'empty: "a: b"'),
        ("compose.yml", "services.web.tags", "c", "a, b", "a, b, c"),
        ("compose.yml", "services.web.environment.A", 1, "London", "London\n            - A=1"),
        (
            "compose.yml",
            "services.web.log.max",
            5,
            "empty:",
            "empty:\n        log:\n          max: 5",
        ),
        ("a.json", "editor.size", "14", "12", "14"),
        ("a.json", "v", 2, '"1"', '"2"'),
        ("a.json", "theme", "dark", '"1"}', '"1"},\r\n\t"theme": "dark"'),
        ("a.toml", "port", "8080", "80 ", "8080 "),
        ("a.toml", "name", "b", "'a'", "'b'"),
        ("a.toml", "server.hosts", "y", '"x"', '"x", "y"'),
        ("a.toml", "log.keep", 7, '"info"\n', '"info"\nkeep = 7\n'),
        ("a.ini", "ui.host", "a b", "host: x", "host: a b"),
        ("a.ini", "db.host", "new", "old", "new"),
        ("a.ini", "read only", True, "No", "Yes"),
        ("a.ini", "ui.size", 3, "host: x", "host: x\nsize: 3"),
        (".env", "port", 81, "80", "81"),
        (".env", "EMPTY", "$(x) y", "EMPTY=", "EMPTY='$(x) y'"),
        (".env", "NEW", "1", "gh\n", "gh\nNEW=1\n"),
    ],
)
def test_only_the_value_changes(change, name, key, value, old, new):
    act, text = change(name, {key: value}, add=True)
    assert text == TEXTS[name].replace(old, new), act.result


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("a.ini", {"host": "x"}, "could be db.host or ui.host"),
        ("a.toml", {"port": 1, "prot": 1}, "no setting prot. It has server.port"),
        ("compose.yml", {"TZ": "a\nb: ["}, "without harming"),
        (".env", {"PORT": "1\nOTHER=2"}, "one line"),
    ],
)
def test_a_change_that_is_unclear_or_harmful_changes_nothing(change, name, values, reason):
    act, text = change(name, values)
    assert (act.status, text) == ("failed", TEXTS[name])
    assert reason in act.result


def test_a_secret_value_is_shown_to_nobody(agent, change):
    assert "abcdefgh" not in change(".env", {"API_TOKEN": "x"})[0].result
    change(".env", {"PORT": 1})
    assert "abcdefgh" not in agent.act("outline", {"path": ".env"}).result


_NAMES = st.sampled_from(["a", "b", "c d", "é"])
_WORDS = st.text(
    st.characters(codec="utf-8", exclude_categories=["Cc", "Cf", "Zl", "Zp", "Cn"]), max_size=8
)
_TREES = st.dictionaries(
    _NAMES, st.recursive(_WORDS, lambda t: st.lists(t, max_size=2) | st.dictionaries(_NAMES, t))
)


@given(_TREES, _WORDS, st.data())
def test_any_value_can_be_set_and_read_back(tree, value, data):
    import tomlkit

    for module, text, parse in [
        (jsons, json.dumps(tree, indent=data.draw(st.sampled_from([None, 2]))), json.loads),
        (yamls, yaml.safe_dump(tree, default_flow_style=data.draw(st.booleans())), yaml.safe_load),
        (tomls, tomlkit.dumps(tree), tomllib.loads),
    ]:
        for key in list(before := module.values(text))[:3]:
            parse(changed := module.changed(text, key, value))
            assert module.values(changed) == before | {key: value}


@given(st.text("a1=:[]{}#;,\"'\\/* \n\r-&.", max_size=30), st.text("a.1", min_size=1, max_size=3))
def test_any_text_is_changed_or_refused(text, key):
    from sagekin.actions.tools.settings.tool import FAULTS

    for module in (jsons, yamls, tomls, lines):
        try:
            module.values(text)
            assert isinstance(module.changed(text, key, "x"), str)
        except (ToolError, *FAULTS):
            continue


def test_odd_spaces_and_line_ends_stay_and_hide_no_setting(agent, workspace, write):
    for text in ("[a]\nport =\xa080\n", "# mine\rport=80\rhost=x\r"):
        file = write("work/a.conf", text)
        agent.act("set_values", {"path": "a.conf", "values": {"port": 81}, "add": True})
        assert file.read_bytes().decode() == text.replace("80", "81")
