"""An agent's home: all that it keeps, and all that can be done there with no language model."""

from sagekin.home.folder import default_home
from sagekin.home.learned import Learned
from sagekin.home.memories import Memories, checked_text
from sagekin.home.routines import Routines
from sagekin.home.skilled import Skilled
from sagekin.home.trusting import Trusting
from sagekin.home.upkeep import Upkeep


class Home(Learned, Memories, Routines, Skilled, Trusting, Upkeep):
    """The methods of `Agent` that generate no text."""


__all__ = ["Home", "checked_text", "default_home"]
