from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from sagekin.language.times.periods import periods
from sagekin.language.words import terms

PARTS = ["May", "last", "this", "week", "2024", "3", "C++", "don't", "Running", *" \n\x1c.,_-#("]


@given(st.lists(st.sampled_from(PARTS)).map("".join))
def test_the_quick_way_for_ascii_reads_a_text_as_the_general_way_does(text):
    today = date(2026, 6, 15)
    assert terms(text) == terms(f"{text} …")
    assert periods(text, today) == periods(f"{text} …", today)
