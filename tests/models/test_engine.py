import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import eventually

from sagekin import ModelError
from sagekin.models.carriers import engine, tuning
from sagekin.models.carriers.builds import Setup
from sagekin.models.carriers.engine import Engine


def test_only_a_long_wait_for_the_engine_is_announced(tmp_path, caplog, monkeypatch):
    def take_a_turn():
        with Engine(tmp_path).turn():
            time.sleep(0.1)

    monkeypatch.setattr(engine, "PATIENT_SECONDS", 0.02)
    caplog.set_level(logging.INFO, "sagekin")
    take_a_turn()
    assert not caplog.text
    with ThreadPoolExecutor() as pool, Engine(tmp_path).turn():
        pool.submit(take_a_turn)
        eventually(lambda: "Waiting for the model" in caplog.text)
        assert Engine(tmp_path).is_wanted


@pytest.fixture
def start(tmp_path, write):
    """Starts an engine whose llama-server is this shell script."""

    def start_(script):
        (program := write("llama-server", f"#!/bin/sh\n{script}\n")).chmod(0o755)
        Engine(tmp_path).ensure_started(program, 1024, Setup(str(program), tuning.stock()))

    return start_


def test_a_build_for_another_processor_is_named_by_its_signal(start):
    with pytest.raises(ModelError, match="Illegal instruction"):
        start("ulimit -c 0; kill -ILL $$")


def test_an_engine_that_never_loads_can_be_stopped(start, tmp_path):
    with ThreadPoolExecutor() as pool:
        starting = pool.submit(start, "sleep 60")
        eventually(lambda: Engine(tmp_path).is_running)
        pool.submit(Engine(tmp_path).stop).result(20)
        assert "Killed" in str(starting.exception(20))
