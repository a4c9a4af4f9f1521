"""The `calculate` tool: arithmetic as people write it, exact wherever a fraction can hold it."""

import ast
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction

from sagekin.actions.tools.protocol import Args, Effect, Place, Result, ToolError, takes

MAX_LENGTH, MAX_DEPTH, MAX_DIGITS = 500, 100, 1000
SHOWN_DIGITS = 10
"""Significant digits in a rounded result."""
EXACT_PLACES = 30
_WORKING = Context(prec=60)
_LIMIT = 10**MAX_DIGITS
_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494")
_ADVICE = (
    "Use numbers with + - * / ^ and brackets, as in (2 + 3) * 4 or 15% of 80, or sqrt, cbrt, abs, "
    "round, min, max, sum, mean, factorial, log, ln, sin, cos, tan and pi."
)
_SIGNS = str.maketrans(
    {"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "^": "**", "π": "pi", "[": "(", "]": ")"}
)
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"


@dataclass(frozen=True)
class Number:
    value: Fraction
    exact: bool = True


class Calculate:
    name = "calculate"
    description = "Work out arithmetic, such as 12 * (3 + 4), 15% of 80 or sqrt(2)."
    parameters = takes("expression")
    effect: Effect = "compute"

    def run(self, args: Args, place: Place) -> Result:
        return Result(calculated(args["expression"]), place.origin)


def calculated(expression: str) -> str:
    """The expression and its result, in one line."""
    number = evaluated(expression)
    text, is_whole = _written(number)
    shown = _trimmed(expression)
    shown = re.sub(r"(?<=[\w)%]) ?(?<!\*)\*(?!\*) ?", " × ", shown)
    shown = re.sub(r"(?<=[\w)%]) ?(?<!/)/(?!/) ?", " ÷ ", shown)
    return f"{shown} {'=' if number.exact and is_whole else '≈'} {text}"


def evaluated(expression: str) -> Number:
    if len(expression) > MAX_LENGTH:
        raise ToolError(f"An expression has at most {MAX_LENGTH} characters. Work it out in parts.")
    try:
        source, numbers = _as_python(expression)
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
        return _value(tree, numbers, 0)
    except (SyntaxError, UnicodeError, MemoryError, RecursionError):
        raise _unreadable() from None
    except ZeroDivisionError:
        raise ToolError("That divides by zero. Divide by any other number.") from None


def _unreadable() -> ToolError:
    return ToolError(f"That is not arithmetic that I can read. {_ADVICE}")


def _too_large() -> ToolError:
    return ToolError(f"That takes more than {MAX_DIGITS:,} digits. Use smaller numbers or powers.")


# Reading


def _trimmed(expression: str) -> str:
    kept = "".join(each for each in expression if unicodedata.category(each) != "Sc")
    return " ".join(kept.split()).rstrip("=? ")


def _as_python(expression: str) -> tuple[str, dict[str, Number]]:
    """Each number becomes a name, since Python would read 0.1 as a float and refuse 007."""
    text = re.sub(r"[⁰¹²³⁴-⁹⁻]+", r"^(\g<0>)", _trimmed(expression))
    text = unicodedata.normalize("NFKC", text).lower().translate(_SIGNS)
    if not re.fullmatch(r"[a-z0-9 .,+*/%()!√-]+", text):
        raise _unreadable()
    if not re.search(r"\b(?:min|max|sum|mean|round|log) ?\(", text):  # There a comma separates.
        grouped = r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?![\d,])"
        text = re.sub(grouped, lambda found: found[0].replace(",", ""), text)
        text = re.sub(r"(?<![\d.,])(\d+),(\d\d?)(?![\d.,])", r"\1.\2", text)
    elif re.search(r"\d,0\d\d|\d,\d{3}\b.*, |, .*\d,\d{3}\b", text):
        raise ToolError("A comma there has two readings. Write 1200 for 1,200.")
    numbers = {"pi": Number(_PI, exact=False), "e": Number(Fraction(_WORKING.exp(1)), exact=False)}

    def named(found: re.Match[str]) -> str:
        if abs(int(found[0].partition("e")[2] or 0)) > MAX_DIGITS:
            raise _too_large()
        numbers[name := f"N{len(numbers)}"] = Number(Fraction(found[0]))
        return f" {name} "

    text = re.sub(r"(?<=[\d)%]) ?x(?= ?[\d(.-])", "*", text)
    text = re.sub(r"\blog(10|2) ?\(([^()]*)\)", r"log(\2,\1)", text)
    text = re.sub(_NUMBER, named, text)
    text = re.sub(r"(N\d+) +!(?!!)", r"factorial(\1)", text)
    text = re.sub(r"√ *(N\d+)", r"sqrt(\1)", text).replace("√", "sqrt")
    # An attribute binds as tightly as a percent sign does. One before an operand is a remainder.
    text = re.sub(r"% *of\b", ".PERCENT *", text)
    text = re.sub(r"%(?! *[\w(]| +-\ N)", ".PERCENT ", text)
    text = re.sub(r"(N\d+|\)) *(?=\(|pi\b|sqrt\b)", r"\1*", text)
    return text.strip(), numbers


# Computing


def _value(node: ast.expr, numbers: dict[str, Number], depth: int) -> Number:
    if depth > MAX_DEPTH:
        raise ToolError(f"That is more than {MAX_DEPTH} steps deep. Work it out in parts.")

    def inner(child: ast.expr) -> Number:
        return _value(child, numbers, depth + 1)

    match node:
        case ast.Name(name) if name in numbers:
            result = numbers[name]
        case ast.Attribute(operand, "PERCENT"):
            result = _operated(ast.Div(), inner(operand), Number(Fraction(100)))
        case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
            result = inner(operand)
            result = Number(-result.value, result.exact) if isinstance(sign, ast.USub) else result
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, ast.Attribute() as share) if (
            not _is_percent(left)
        ):
            # As on a till, 80 + 15% adds 15% of 80.
            base = inner(left)
            result = _operated(sign, base, _operated(ast.Mult(), base, inner(share)))
        case ast.BinOp(left, operator, right):
            result = _operated(operator, inner(left), inner(right))
        case ast.Call(ast.Name(name), arguments, []):
            if len(arguments) == 1 and isinstance(arguments[0], ast.Tuple):
                arguments = arguments[0].elts
            given = [inner(each) for each in arguments]
            result = _called(name, [each.value for each in given])
            result = Number(result.value, result.exact and all(each.exact for each in given))
        case _:
            raise _unreadable()
    if not result.exact:
        result = Number(Fraction(_decimal(result.value)), exact=False)
    if max(abs(result.value.numerator), result.value.denominator) >= _LIMIT:
        raise _too_large()
    return result


def _is_percent(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        return _is_percent(node.left) and _is_percent(node.right)
    return isinstance(node, ast.Attribute)


_OPERATORS: dict[type[ast.operator], Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: lambda a, b: a + b,
    ast.Sub: lambda a, b: a - b,
    ast.Mult: lambda a, b: a * b,
    ast.Div: lambda a, b: a / b,
    ast.FloorDiv: lambda a, b: Fraction(a // b),
    ast.Mod: lambda a, b: a % b,
}


def _operated(operator: ast.operator, left: Number, right: Number) -> Number:
    exact = left.exact and right.exact
    if isinstance(operator, ast.Pow):
        power = _power(left.value, right.value)
        return Number(power.value, exact and power.exact)
    if type(operator) not in _OPERATORS:
        raise _unreadable()
    return Number(_OPERATORS[type(operator)](left.value, right.value), exact)


def _power(base: Fraction, exponent: Fraction) -> Number:
    if base == 0 and exponent < 0:
        raise ZeroDivisionError
    if base < 0 and exponent.denominator % 2 == 0:
        raise ToolError("A negative number has no real root of that kind. Use one of 0 or more.")
    sign, base = -1 if base < 0 and exponent.numerator % 2 else 1, abs(base)
    if base in {0, 1}:
        return Number(sign * base if exponent else Fraction(1))
    if abs(exponent * Fraction(_WORKING.log10(_decimal(base)))) > MAX_DIGITS:
        raise _too_large()
    top, bottom = (_root(each, exponent.denominator) for each in base.as_integer_ratio())
    if top and bottom and abs(exponent.numerator) < MAX_DIGITS / math.log10(max(top, bottom)):
        return Number(sign * Fraction(top, bottom) ** exponent.numerator)
    # Compound interest has too many digits to keep, though its size is modest.
    return Number(sign * Fraction(_WORKING.power(_decimal(base), _decimal(exponent))), exact=False)


def _root(number: int, degree: int) -> int | None:
    """The whole root, if there is one."""
    if number == 1 or degree == 1:
        return number
    if degree > number.bit_length():
        return None
    root = 1 << -(-number.bit_length() // degree)
    while (closer := ((degree - 1) * root + number // root ** (degree - 1)) // degree) < root:
        root = closer
    return root if root**degree == number else None


def _called(name: str, values: Sequence[Fraction]) -> Number:
    match name, values:
        case "sqrt" | "cbrt", [value]:
            return _power(value, Fraction(1, 2 if name == "sqrt" else 3))
        case "abs", [value]:
            return Number(abs(value))
        case "round", [value]:
            return Number(_rounded(value, 0))
        case "round", [value, places] if places.denominator == 1 and abs(places) <= MAX_DIGITS:
            return Number(_rounded(value, int(places)))
        case "min" | "max", [_, *_]:
            return Number(min(values) if name == "min" else max(values))
        case "sum" | "mean", [_, *_]:
            return Number(Fraction(sum(values), len(values) if name == "mean" else 1))
        case "factorial", [value]:
            if value < 0 or value.denominator != 1:
                raise ToolError("A factorial needs a whole number of 0 or more.")
            if value > MAX_DIGITS:
                raise _too_large()
            return Number(Fraction(math.factorial(int(value))))
        case "ln", [value]:
            return Number(_ln(value), exact=value == 1)
        case "log", [value]:
            return _log(value, Fraction(10))
        case "log", [value, base]:
            return _log(value, base)
        case "sin" | "cos" | "tan", [value]:
            return Number(_circular(name, value), exact=value == 0)
    raise _unreadable()


def _rounded(value: Fraction, places: int) -> Fraction:
    """A half goes away from zero, as it does at school and not in Python."""
    scale = Fraction(10) ** places
    return (-1 if value < 0 else 1) * math.floor(abs(value) * scale + Fraction(1, 2)) / scale


def _ln(value: Fraction) -> Fraction:
    if value <= 0:
        raise ToolError("A logarithm needs a number above 0.")
    return Fraction(_WORKING.ln(_decimal(value)))


def _log(value: Fraction, base: Fraction) -> Number:
    result = _ln(value) / _ln(base)
    whole = round(result)
    if abs(whole) <= 4 * MAX_DIGITS / len(str(base)) and base**whole == value:
        return Number(Fraction(whole))
    return Number(result, exact=False)


def _circular(name: str, radians: Fraction) -> Fraction:
    if abs(radians) > 10**20:
        raise ToolError("That angle is too large. Give one in radians, below 1e20.")
    quarters = round(radians / (_PI / 2))
    rest = radians - quarters * _PI / 2
    # What is left of a multiple of pi is only the error in pi, and sin(pi) should be 0.
    angle = 0.0 if quarters and abs(rest) < Fraction(1, 10**35) else float(rest)
    sine, cosine = Fraction(math.sin(angle)), Fraction(math.cos(angle))
    for _ in range(quarters % 4):
        sine, cosine = cosine, -sine
    if name == "tan" and not cosine:
        raise ToolError("The tangent of a right angle has no value. Use another angle.")
    return sine if name == "sin" else cosine if name == "cos" else sine / cosine


def _decimal(value: Fraction, context: Context = _WORKING) -> Decimal:
    return context.divide(value.numerator, value.denominator)


# Writing


def _written(number: Number) -> tuple[str, bool]:
    """The digits, and whether they are all of it."""
    value = number.value
    if number.exact and 10**EXACT_PLACES % value.denominator == 0:
        return f"{_decimal(value, Context(prec=MAX_DIGITS + EXACT_PLACES)):f}", True
    whole = len(str(abs(int(value))))
    # A large sum of money keeps its cents.
    context = Context(prec=max(SHOWN_DIGITS, whole + 2) if whole <= 13 else SHOWN_DIGITS)
    short = _decimal(value, context).normalize(context)
    return format(short, "f" if -10 < short.adjusted() < 14 else "e"), Fraction(short) == value
