"""ARC-AGI-3 through its official toolkit, offline. A learner gets frames and legal actions."""

import logging
import os
from pathlib import Path
from typing import Any

import numpy as np

from sagekin.errors import InputError, SagekinError
from sagekin.lab.worlds.protocol import Move, Sight


class Arcade:
    """A folder of games, with the toolkit's own scorecard."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder}. Name the games as arc:FOLDER.")
        os.environ["OPERATION_MODE"] = "offline"  # The variable can overrule the argument.
        try:
            import arc_agi
        except ImportError:
            advice = "With Python 3.12 or newer, run: pip install 'sagekin[arc]'"
            raise InputError(f"That world needs ARC-AGI-3's toolkit. {advice}") from None
        logging.getLogger("arc_agi.scorecard").disabled = True
        quiet = logging.Logger("arc", logging.CRITICAL)
        self._arcade = arc_agi.Arcade(
            operation_mode=arc_agi.OperationMode.OFFLINE, environments_dir=str(folder), logger=quiet
        )
        self.games = sorted(
            {each.game_id.split("-")[0] for each in self._arcade.get_environments()}
        )
        if not self.games:
            raise InputError(f"{folder} holds no game: there is no metadata.json under it.")

    def open(self, game: str, seed: int) -> "Game":
        return Game(self._arcade, game, seed)


class Game:
    """Finishing a level is a reward. After a loss, a reset starts that level again."""

    def __init__(self, arcade: Any, name: str, seed: int) -> None:
        self._arcade, self._name = arcade, name
        self._card = arcade.open_scorecard()
        if (game := arcade.make(name, seed=seed, scorecard_id=self._card)) is None:
            raise SagekinError(f"The toolkit cannot load the game {name}.")
        self._game, self._fresh = game, True
        self.levels, self.of_levels = 0, int(game.observation_space.win_levels)
        self.finished_at: list[int] = []
        self._steps = 0

    def reset(self, seed: int) -> Sight:
        # A reset of a level that has not been played would take the game back to its first.
        fresh, self._fresh = self._fresh, True
        return self._sight(self._game.observation_space if fresh else self._game.reset())

    def step(self, move: Move) -> Sight:
        from arcengine import GameAction

        self._fresh, place = False, dict(zip("xy", move[1:], strict=False))
        return self._sight(self._game.step(GameAction.from_id(move[0]), place))

    def score(self) -> float:
        """From 0 to 100, by the toolkit's rules."""
        return float(self._arcade.get_scorecard(self._card).score)

    def close(self) -> None:
        self._arcade.close_scorecard(self._card)

    def _sight(self, data: Any) -> Sight:
        from arcengine import GameAction, GameState

        if data is None or not data.frame:
            raise SagekinError(f"The game {self._name} failed inside the toolkit.")
        gained, self.levels = data.levels_completed - self.levels, data.levels_completed
        self.finished_at += [self._steps] * gained
        self._steps += 1
        legal = [GameAction.from_id(each) for each in data.available_actions if each]
        return Sight(
            np.asarray(data.frame[-1], np.int64),
            tuple(each.value for each in legal if each.is_simple()),
            tuple(each.value for each in legal if not each.is_simple()),
            reward=gained,
            won=data.state == GameState.WIN,
            ended=data.state in {GameState.WIN, GameState.GAME_OVER},
        )
