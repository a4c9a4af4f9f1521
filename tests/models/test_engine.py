import logging
import time
from concurrent.futures import ThreadPoolExecutor

from support import eventually

from sagekin.models.carriers import engine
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
