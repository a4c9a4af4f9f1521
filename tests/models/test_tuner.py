"""Choosing among setups. The timings are scripted here, and real in `test_real_models.py`."""

from contextlib import nullcontext

import pytest

from sagekin import InputError, ModelError
from sagekin.interfaces import doctor
from sagekin.models import speeds, tuner, weights
from sagekin.models.carriers import builds, tuning
from sagekin.models.carriers.choice import ModelChoice
from sagekin.models.speeds import Speeds

RIGHT = frozenset({"copy"})


@pytest.fixture
def tune(agent, monkeypatch, write):
    """Tunes with `timing(tuning)` as the engine, and gives what was said."""
    monkeypatch.setattr(weights, "obtain", lambda spec: write("model.gguf", "GGUF"))
    monkeypatch.setattr(speeds, "running", lambda model, setup: nullcontext(setup))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")

    def tune_(timing):
        monkeypatch.setattr(speeds, "measured", lambda setup: timing(setup.tuning))
        agent.tune((said := []).append)
        return "\n".join(said)

    yield tune_
    builds.choose("built-in")


def with_long_batches(outcome):
    def timing(tried):
        if tried.batch == tuning.BATCH_TOKENS:
            return Speeds(30, 10, 10, RIGHT)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    return timing


def test_a_faster_setup_stays_in_use_until_the_engine_is_chosen_again(tune, cli):
    assert "Ctrl-C" in tune(with_long_batches(Speeds(60, 10, 10, RIGHT)))
    assert builds.in_force().tuning.batch > tuning.BATCH_TOKENS
    cli("model", "engine", "built-in")
    assert builds.in_force().tuning.batch == tuning.BATCH_TOKENS


@pytest.mark.parametrize(
    ("outcome", "said"),
    [
        (Speeds(31, 10, 10, RIGHT), "reads 31"),
        (Speeds(90, 30, 30, frozenset()), "it answers worse"),
        (ModelError("It crashed."), "it does not run. It crashed."),
    ],
)
def test_a_setup_that_gains_little_or_fails_is_not_kept(tune, outcome, said):
    assert said in tune(with_long_batches(outcome))
    assert builds.in_force().tuning.batch == tuning.BATCH_TOKENS


def test_an_interruption_changes_nothing(tune):
    with pytest.raises(KeyboardInterrupt):
        tune(with_long_batches(KeyboardInterrupt()))
    assert tuning.saved() is None


def test_a_damaged_setting_is_named_and_passed_over(tune, caplog):
    tuning.file().parent.mkdir(parents=True, exist_ok=True)
    tuning.file().write_text('{"threads": 0}')
    assert builds.in_force().tuning.threads >= 1
    assert "tuning.json is not used" in caplog.text


def test_a_server_has_no_engine_to_tune():
    with pytest.raises(InputError, match="runs on a server"):
        tuner.tune(ModelChoice("ollama:tiny"), print)


def test_the_list_says_which_models_fit_and_which_were_measured(cli):
    listed = cli("model", "list", "--json").json["models"]
    assert [each["model"]["spec"] for each in listed if each["model"]["measured"]] == ["smollm3"]
    fits = [each["fits"] for each in listed]
    assert fits == sorted(fits, reverse=True)
    assert "Not measured" in cli("model", "list").out


def test_kernels_that_could_not_be_tried_are_not_ruled_out(tune, monkeypatch):
    monkeypatch.setenv("SAGEKIN_KERNELS", "0")
    assert "with faster kernels" not in tune(with_long_batches(Speeds(30, 10, 10, RIGHT)))
    assert tuning.saved().kernels


def test_doctor_says_when_a_gpu_is_idle(agent, monkeypatch, write):
    monkeypatch.setattr(doctor, "GPU_DEVICES", [write("nvidia0", "")])
    monkeypatch.setattr(builds.Wheel, "gpus", lambda self: [])
    assert "a GPU is idle" in str(list(doctor.examine(agent.home)))
