"""The `calculate` tool."""

import operator
import time
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sagekin import ToolError
from sagekin.actions.tools.calculator import Number, calculated, evaluated

LINES = """
0.1 + 0.2 = 0.3
1234 × 5678 = 7006652
10 ÷ 3 ≈ 3.333333333
1 ÷ 3 × 3 = 1
15% of 80 = 12
80 × 15% = 12
80 + 15% = 92
10% + 5% = 0.15
50% - 3 = -2.5
17 % 5 = 2
17 % -5 = -3
17 // 5 = 3
2^100 = 1267650600228229401496703205376
-2**2 = -4
2^-1 = 0.5
3² + 007 = 16
3 x 4 = 12
2(3 + 4) = 14
1,200 + 3,5 = 1203.5
sqrt(2.25) = 1.5
sqrt(2) ≈ 1.414213562
cbrt(-27) = -3
round(2.5) + abs(-1) = 4
round(2.675, 2) = 2.68
max(1, 200) - min(3, 4) = 197
mean([1, 2, 6]) + sum(1, 2) = 6
factorial(5) + 3! = 126
log(1000) + log(8, 2) = 6
ln(2) ≈ 0.6931471806
2 × pi ≈ 6.283185307
sin(pi) + cos(0) ≈ 1
tan(1) ≈ 1.557407725
1000 × (1 + 0.05 ÷ 365)^3650 ≈ 1648.664814
100000000000 ÷ 3 ≈ 33333333333.33
"""


@pytest.mark.parametrize("line", LINES.strip().splitlines())
def test_a_result_is_exact_or_marked_as_rounded(line):
    assert calculated(line.replace("≈", "=").partition(" =")[0]) == line


def test_currency_signs_and_a_closing_equals_sign_are_ignored(agent):
    assert (
        agent.act("calculate", {"expression": "$19.99*3 + 2€ ="}).result == "19.99 × 3 + 2 = 61.97"
    )


@pytest.mark.parametrize(
    ("advice", "expressions"),
    [
        ("by zero", ["1/0", "1 % 0", "0^-1", "log(2, 1)"]),
        (
            "Use numbers",
            ["", "two", "1 +", "1 2", "1.2.3", "open(1)", "pi.real", "sqrt()", "1 < 2"],
        ),
        ("digits", ["9^9^9^9", "factorial(10^9)", "1e999999999", "0.1^99999", "1e900 * 1e900"]),
        ("in parts", ["1+" * 9999 + "1", "-" * 400 + "1"]),
        ("0 or more", ["sqrt(-1)", "factorial(1.5)"]),
        ("two readings", ["sum(1,200, 300)"]),
    ],
)
def test_what_cannot_be_worked_out_fails_soon_and_says_what_would_work(agent, advice, expressions):
    for expression in expressions:
        start = time.process_time()
        act = agent.act("calculate", {"expression": expression})
        assert (act.status, advice in act.result) == ("failed", True), expression
        assert time.process_time() - start < 1


OPERATORS = {"+": operator.add, "-": operator.sub, "×": operator.mul, "/": operator.truediv}
OPERATORS |= {"//": operator.floordiv, "%": operator.mod}


def combined(left, sign, right):
    """Some text and its value, which is None after a division by zero."""
    fails = None in (left[1], right[1]) or (sign in "//%" and right[1] == 0)
    value = None if fails else Fraction(OPERATORS[sign](left[1], right[1]))
    return f"({left[0]}) {sign} ({right[0]})", value


@given(
    st.recursive(
        st.decimals(-9999, 9999, places=3).map(lambda number: (str(number), Fraction(number))),
        lambda inner: st.builds(combined, inner, st.sampled_from(list(OPERATORS)), inner),
        max_leaves=10,
    )
)
def test_it_agrees_with_fractions(case):
    text, value = case
    if value is None:
        with pytest.raises(ToolError, match="by zero"):
            evaluated(text)
        return
    assert evaluated(text) == Number(value)
    *_, sign, digits = calculated(text).split()
    assert (sign == "=") == (Fraction(digits) == value)
    assert abs(Fraction(digits) - value) <= abs(value) / 10**9
