"""Any Gymnasium environment with discrete actions, and discrete or grid observations."""

import os
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np

from sagekin.errors import InputError
from sagekin.lab.worlds.protocol import Grid, Move, Sight

EPISODE_STEPS = 1000
"""For an environment that sets no limit of its own."""
MAX_ACTIONS, MAX_CELLS = 256, 4096


class GymWorld:
    def __init__(self, name: str) -> None:
        """MiniGrid gets its own FullyObsWrapper and ImgObsWrapper. Nothing else is wrapped."""
        self._env = env = _made(name)
        from gymnasium import spaces

        actions, seen = env.action_space, env.observation_space
        if not isinstance(actions, spaces.Discrete) or actions.n > MAX_ACTIONS:
            raise InputError(
                f"{name} is not supported: its actions are {actions}, and the lab needs up to "
                f"{MAX_ACTIONS} discrete ones."
            )
        if not _is_discrete(seen):
            raise InputError(
                f"{name} is not supported: its observations are {str(seen)[:120]}, and the lab "
                f"needs discrete values, or a grid of up to {MAX_CELLS:,} cells of integers."
            )
        self._actions = tuple(range(int(actions.start), int(actions.start + actions.n)))
        self._rewards: list[float] = []

    def reset(self, seed: int) -> Sight:
        self._rewards = []
        return Sight(_view(self._env.reset(seed=seed)[0]), self._actions)

    def step(self, move: Move) -> Sight:
        seen, reward, ended, cut, _ = self._env.step(move[0])
        self._rewards.append(float(reward))
        cut = not ended and (cut or len(self._rewards) >= EPISODE_STEPS)
        won = ended and is_success(self._rewards)
        return Sight(_view(seen), self._actions, (), float(reward), won, bool(ended), bool(cut))

    def close(self) -> None:
        self._env.close()


def is_success(rewards: list[float]) -> bool:
    """An episode that ended in a reward or, where every step has a cost, in no penalty."""
    return rewards[-1] > 0 or (len(rewards) > 1 and rewards[-1] == max(rewards) < 0)


def _made(name: str) -> Any:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        import gymnasium
        from minigrid import minigrid_env, wrappers
    except ImportError:
        raise InputError(
            "That world needs an extra. In sagekin's folder: pip install '.[lab]'"
        ) from None
    try:
        env = gymnasium.make(name, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError, ValueError) as error:
        raise InputError(
            f"There is no world {name!r}. {error} The lab has `chores`, `arc:FOLDER` and "
            "Gymnasium's ids."
        ) from None
    if isinstance(env.unwrapped, minigrid_env.MiniGridEnv):
        return wrappers.ImgObsWrapper(wrappers.FullyObsWrapper(env))
    return env


def _is_discrete(space: Any) -> bool:
    from gymnasium import spaces

    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces
        return all(map(_is_discrete, parts))
    with suppress(TypeError):  # A space of text or graphs has no shape.
        small = len(space.shape) <= 3 and np.prod(space.shape[:2]) <= MAX_CELLS
        return bool(small and np.dtype(space.dtype).kind in "iub")
    return False


def _view(seen: Any) -> Hashable | Grid:
    if isinstance(seen, np.ndarray) and seen.ndim > 1:
        return np.atleast_3d(seen).astype(np.int64)
    return _plain(seen)


def _plain(seen: Any) -> Hashable:
    if isinstance(seen, dict):
        return _plain(list(seen.values()))
    return (
        tuple(map(_plain, seen)) if isinstance(seen, list | tuple) or np.ndim(seen) else int(seen)
    )
