"""A few models to choose from, and which of them suit this machine."""

from dataclasses import dataclass

from sagekin.models.carriers import kernels, tuning

BESIDES_GB = 2.0
"""For the context, for sagekin itself and for the rest of the system."""
READ_A_CORE, KERNELS_GAIN = 36, 4
"""Tokens a second for a model of a billion parameters, from the default model's measured speeds."""
SLOW = 20


@dataclass(frozen=True)
class Listed:
    spec: str
    gigabytes: float
    billions: float
    """Of parameters that work on each token."""
    good_for: str
    measured: bool = False
    """Whether sagekin's benchmarks were run on it."""


@dataclass(frozen=True)
class Fit:
    model: Listed
    fits: bool
    reading: int
    """A rough guess at the tokens that it would read in a second, with no GPU."""

    @property
    def verdict(self) -> str:
        if not self.fits:
            return f"needs {self.model.gigabytes + BESIDES_GB:.0f} GB of memory"
        return "fits" if self.reading >= SLOW else "fits, but slow here"


MODELS = (
    Listed(
        "hf:ggml-org/Qwen3-1.7B-GGUF/Qwen3-1.7B-Q4_K_M.gguf",
        *(1.3, 1.7, "An old laptop or a small board. Expect more mistakes."),
    ),
    Listed("smollm3", 1.9, 3, "The default. Notes, reminders and chores in six languages.", True),
    Listed(
        "hf:Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf",
        *(2.5, 4, "Many more languages, for a little more memory."),
    ),
    Listed(
        "hf:Qwen/Qwen3-8B-GGUF/Qwen3-8B-Q4_K_M.gguf",
        *(5.0, 8, "Better writing, and longer chores. It wants eight cores or a GPU."),
    ),
    Listed(
        "hf:Qwen/Qwen3-30B-A3B-GGUF/Qwen3-30B-A3B-Q4_K_M.gguf",
        *(18.6, 3.3, "A home server with much memory. Only a tenth of it works on each token."),
    ),
)


def for_this_machine() -> list[Fit]:
    import psutil

    has_kernels = kernels.suit_this_processor() and kernels.compiler()
    speed = READ_A_CORE * tuning.stock().threads * (KERNELS_GAIN if has_kernels else 1)
    memory = psutil.virtual_memory().total / 1e9
    return [
        Fit(each, each.gigabytes + BESIDES_GB <= memory, round(speed / each.billions))
        for each in MODELS
    ]
