"""The faster kernels give the engine's own results, and whatever goes wrong leaves them out."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sagekin import ModelError
from sagekin.models.carriers import builds, kernels, tuning

pytestmark = pytest.mark.skipif(
    not (kernels.suit_this_processor() and kernels.compiler()),
    reason="the kernels need AVX-512 VNNI and a compiler",
)


@pytest.fixture
def uncompiled(monkeypatch, tmp_path):
    monkeypatch.setenv("SAGEKIN_CACHE", str(tmp_path / "cache"))


@settings(max_examples=25)
@given(st.integers(1, 20), st.integers(1, 5), st.integers(1, 10))
def test_every_shape_gives_what_the_engine_does(outputs, width, tokens):
    worst = kernels.worst_difference(kernels.obtain(), 8 * outputs, 256 * width, 4 * tokens)
    assert worst <= kernels.TOLERANCE


def test_they_are_in_force_unless_switched_off(monkeypatch):
    assert builds.in_force().tuning.kernels
    monkeypatch.setenv("SAGEKIN_KERNELS", "0")
    assert not builds.in_force().tuning.kernels


@pytest.mark.parametrize(
    ("compiler", "why"), [("no-such-compiler", "need a C compiler"), ("false", "did not compile")]
)
def test_without_a_working_compiler_the_engine_runs_as_shipped(
    uncompiled, monkeypatch, compiler, why
):
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(ModelError, match=why):
        kernels.obtain()
    assert not tuning.in_force(is_built_in=True).kernels


@pytest.mark.parametrize("body", ["", "__builtin_trap();"])
def test_kernels_that_are_wrong_or_crash_are_not_kept(uncompiled, monkeypatch, write, body):
    names = [f"ggml_gem{way}_q4_{form}_8x8_q8_{form}" for way in "vm" for form in "0K"]
    source = write("kernels.c", "".join(f"void {name}(void) {{ {body} }}\n" for name in names))
    monkeypatch.setattr(kernels, "SOURCE", source)
    with pytest.raises(ModelError, match="failed their check"):
        kernels.obtain()
    assert not kernels.library().exists()


def test_doctor_says_what_a_compiler_would_gain(cli, tmp_path):
    told = cli("doctor", env={"CC": "no-such-compiler", "SAGEKIN_CACHE": str(tmp_path)}).out
    assert "times as fast. The faster kernels need a C compiler" in told
