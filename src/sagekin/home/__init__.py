"""An agent's home: all that it keeps, and all that can be done there with no language model."""

from sagekin.home.learned import Learned
from sagekin.home.memories import Memories
from sagekin.home.routines import Routines
from sagekin.home.skilled import Skilled
from sagekin.home.trusting import Trusting
from sagekin.home.upkeep import Upkeep
from sagekin.reports.timeline import Timeline
from sagekin.reports.trends import Trending


class Home(Learned, Memories, Routines, Skilled, Timeline, Trending, Trusting, Upkeep):
    """The methods of `Agent` that generate no text."""


__all__ = ["Home"]
