"""The speed of the built-in engine on the default model, beside the same engine as it is shipped.

    python benchmarks/engine.py [LLAMA_SERVER ...]
    python benchmarks/engine.py look-ups
    python benchmarks/engine.py FILE.gguf

Each speed is the median of three runs of the check that `model tune` makes. The ceiling is the rate
of ONNX Runtime's 8-bit matrix product, counting only the products in the model's layers. `look-ups`
times the held-out questions, and uses only the public API, so it also runs on an earlier release.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sagekin import Agent

DATA = Path(__file__).parent / "data"
PRODUCTS_A_TOKEN = 36 * 2048 * (2 * 2048 + 2 * 512 + 3 * 11008)


def speeds_of(setup, model="smollm3"):
    from sagekin.models import speeds, weights

    with speeds.running(weights.obtain(model), setup) as client:
        runs = [speeds.measured(client) for _ in range(3)]
    found = {
        part: statistics.median(getattr(run, part) for run in runs)
        for part in ("reading", "writing", "copying")
    }
    print(f"{setup}: {', '.join(f'{part} {speed:.1f}' for part, speed in found.items())}")
    return found


def ceiling(tokens=256, width=2048, outputs=11008):
    import numpy as np
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    chance = np.random.default_rng(0)
    weights = numpy_helper.from_array(chance.integers(-64, 64, (width, outputs), np.int8), "w")
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, [tokens, width])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, [tokens, outputs])],
        [weights],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    session = onnxruntime.InferenceSession(model.SerializeToString())
    given, times = {"x": chance.integers(0, 128, (tokens, width), np.uint8)}, []
    for _ in range(30):
        started = time.perf_counter()
        session.run(None, given)
        times.append(time.perf_counter() - started)
    return tokens * width * outputs / min(times) / PRODUCTS_A_TOKEN


def look_ups(most=None):
    """The median seconds of a warm one."""
    cases = map(json.loads, (DATA / "held-out-questions.jsonl").read_text().splitlines())
    times = []
    with tempfile.TemporaryDirectory() as home, Agent.open(home) as agent:
        agent.import_paths(DATA / "held-out-notes.jsonl", wait=True)
        agent.warm_up()
        for case in list(cases)[:most]:
            started = time.perf_counter()
            agent.ask(case["question"], max_tokens=96, new=True)
            times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def beside_stock(model="smollm3"):
    from sagekin.models.carriers import builds, tuning

    Agent.stop_engines()
    stock = speeds_of(builds.Setup(builds.BUILT_IN, tuning.stock()), model)
    ours = speeds_of(builds.in_force(), model)
    print(", ".join(f"{part} {ours[part] / stock[part]:.2f} times stock" for part in ours))
    return ours


def main(*programs):
    from sagekin.models.carriers import builds, tuning
    from sagekin.models.carriers.engine import Engine

    ours = beside_stock()
    for program in programs:
        theirs = speeds_of(builds.Setup(program, tuning.stock()))
        print(f"reading {ours['reading'] / theirs['reading']:.2f} times that")
    print(
        f"the ceiling is {(most := ceiling()):.0f}, and reading {ours['reading'] / most:.0%} of it"
    )
    quiet = look_ups(9)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            shared = look_ups(9)
        finally:
            busy.kill()
    print(f"a look-up: {quiet:.2f} s, and {shared / quiet:.2f} times that with a core kept busy")
    [report] = [Path(f"/proc/{pid}/status").read_text() for pid in Engine.pids()]
    print("the engine's peak memory:", re.search(r"VmHWM:\s*(.*)", report)[1])


if __name__ == "__main__":
    if sys.argv[1:] == ["look-ups"]:
        Agent.stop_engines()
        print(f"a warm look-up: a median of {look_ups(17):.2f} s")
        Agent.stop_engines()
    elif sys.argv[-1].endswith(".gguf"):
        beside_stock(sys.argv[-1])
    else:
        main(*sys.argv[1:])
