"""Faster matrix products for the built-in engine, compiled here from `kernels.c` in a second.

They are kept only if they give what the engine's own do. Without them it works as before.
"""

import ctypes
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version
from itertools import product
from pathlib import Path

from sagekin.errors import ModelError
from sagekin.models import hub
from sagekin.record.disk import locked, replacing

SOURCE = Path(__file__).with_suffix(".c")
FEATURES = ("avx512f", "avx512bw", "avx512vl", "avx512_vnni", "f16c", "fma")
BUILD_SECONDS = 120
TOLERANCE = 1e-4
"""Of the largest result. Adding in another order differs by a hundredth of this."""


def suit_this_processor() -> bool:
    """Only Linux lets one library's functions stand in for another's."""
    if sys.platform != "linux":
        return False
    with Path("/proc/cpuinfo").open() as lines:
        flags = next((line for line in lines if line.startswith("flags")), "")
    return set(flags.split()).issuperset(FEATURES)


def compiler() -> list[str]:
    """The command, or nothing if there is none."""
    command = shlex.split(os.environ.get("CC") or "cc")
    return command if command and shutil.which(command[0]) else []


def library() -> Path:
    digest = hashlib.sha256(SOURCE.read_bytes() + version("xllamacpp").encode()).hexdigest()
    return hub.cache_folder() / "kernels" / f"{digest[:16]}.so"


def obtain() -> Path:
    """The library, compiled and checked if it is not here yet."""
    if not suit_this_processor():
        raise ModelError("The faster kernels need Linux and a processor with AVX-512 VNNI.")
    if (target := library()).exists():
        return target
    if not (command := compiler()):
        raise ModelError("The faster kernels need a C compiler. Install gcc, or name one in CC.")
    flags = ["-O2", "-shared", "-fPIC", *(f"-m{name.replace('_', '')}" for name in FEATURES)]
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with locked(target.with_suffix(".lock")), replacing(target) as scratch:
            _run("did not compile", [*command, *flags, "-o", str(scratch), str(SOURCE)])
            # In a process of its own, since a wrong instruction kills the one that runs it.
            _run("failed their check", [sys.executable, "-P", "-m", __name__, str(scratch)])
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ModelError(f"The faster kernels could not be built: {error}.") from None
    return target


def _run(failure: str, command: list[str]) -> None:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, timeout=BUILD_SECONDS
    )
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines() or [f"status {done.returncode}"]
        cause = next((line for line in lines if "error" in line.lower()), lines[-1])
        raise ModelError(f"The faster kernels {failure}: {cause.strip()[:200]}")


def worst_difference(file: Path, outputs: int, width: int, tokens: int) -> float:
    """From the wheel's own functions, on random weights, as a share of the largest result."""
    import numpy as np
    from xllamacpp import xllamacpp as wheel

    theirs, ours = ctypes.CDLL(wheel.__file__), ctypes.CDLL(str(file))
    theirs.ggml_cpu_init()
    chance, worst = np.random.default_rng(width + outputs), 0.0
    # Each format's name, the weights in a packed row, the bytes of 8 rows, and those of scales.
    for (name, size, packed, scales), rows in product(
        [("0", 32, 144, 16), ("K", 256, 1152, 32)], [1, tokens]
    ):
        weights = chance.integers(0, 256, (outputs // 8 * width // size, packed), np.uint8)
        weights[:, :scales] = chance.random((len(weights), scales // 2)).astype("f2").view("u1")
        given = chance.standard_normal((rows, width), np.float32)
        quantised = np.zeros((rows, width // size * (34 if name == "0" else 292)), np.uint8)
        quantise = f"quantize_row_q8_{name}" if rows == 1 else f"ggml_quantize_mat_q8_{name}_4x8"
        for row in range(0, rows, 4):
            theirs[quantise](given[row:].ctypes, quantised[row:].ctypes, ctypes.c_int64(width))
        results = np.zeros((2, rows, outputs), np.float32)
        for out, kernels in zip(results, (theirs, ours), strict=True):
            kernels[f"ggml_gem{'v' if rows == 1 else 'm'}_q4_{name}_8x8_q8_{name}"](
                *(width, out.ctypes, ctypes.c_size_t(outputs)),
                *(weights.ctypes, quantised.ctypes, rows, outputs),
            )
        difference = np.abs(results[0] - results[1]).max() / np.abs(results[0]).max()
        worst = max(worst, float(np.nan_to_num(difference, nan=1.0)))
    return worst


if __name__ == "__main__" and worst_difference(Path(sys.argv[1]), 104, 768, 12) > TOLERANCE:
    sys.exit("their results differ from the engine's own.")
