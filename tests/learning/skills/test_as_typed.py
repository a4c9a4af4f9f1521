"""Cases and skills as people type them."""

import pytest

from sagekin import InputError
from sagekin.learning.skills import cases
from sagekin.learning.skills.cases import Case
from sagekin.learning.skills.edits import Edit
from sagekin.learning.skills.skill import Skill


@pytest.mark.parametrize(
    "typed",
    [
        {"Question": "q", "EXPECT": "42", "Held-Out": True},
        {"question": "q", "expect": 42, "reject": None, "heldOut": "true", "id": 7},
        {"question": "q", "expect": [42], "reject": "", "held out": 1},
    ],
)
def test_a_case_reads_the_same_however_it_was_typed(write, typed):
    assert cases.read(write("cases.jsonl", [typed])) == [Case("q", ("42",), held_out=True)]


def test_a_misspelt_key_does_not_drop_its_check_unseen(write):
    with pytest.raises(InputError, match=r":1: .*'rejects'. Did you mean 'reject'"):
        cases.read(write("cases.jsonl", [{"question": "q", "expect": "a", "rejects": "b"}]))


def test_a_check_holds_whichever_way_its_quotes_and_accents_are_written():
    assert Case("q", ("Zoe\u0308’s",)).passes("It is Zoë's.")
    assert not Case("q", reject=("can't",)).passes("I can’t.")


@pytest.mark.parametrize(
    ("description", "words"),
    [("Use when: it rains", "colon in quotes"), (r'"\ud800"', "half"), (r'"\U99999999"', "YAML")],
)
def test_bad_front_matter_is_explained(tmp_path, description, words):
    with pytest.raises(InputError, match=words):
        Skill.parse(tmp_path, f"---\nname: a\ndescription: {description}\n---\n")


def test_an_edit_finds_its_line_among_mixed_line_ends(tmp_path):
    skill = Skill.parse(tmp_path, "---\r\nname: a\r\ndescription: b\r\n---\r\nC\nD\r\nE\r\n")
    assert Edit("F", "D").applied(skill).body == "C\nF\r\nE\r\n"
    with pytest.raises(InputError, match="no longer has the line 'G'"):
        Edit("F", "G").applied(skill)
