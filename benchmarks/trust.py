"""Two equivalent tools on the default model, one of which fails half the time.

    python benchmarks/trust.py [RUNS]

The tool that the model picks when both are sound is made the unsound one. Each run is a new agent
with a seed of its own, asked ten times, and then five more with trust and five without.
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sagekin import Agent, Server

SERVER = (sys.executable, str(Path(__file__).parents[1] / "tests/learning/weather_fixture.py"))
CITIES = "Oslo Lima Cork Graz Pune Kobe Riga Fez Bonn Perth".split()  # noqa: SIM905


@contextmanager
def agent_with(unsound: str, seed: int) -> Iterator[Agent]:
    with tempfile.TemporaryDirectory() as folder, Agent.open(f"{folder}/home") as agent:
        for name in ("aero", "boreal"):
            share = 0.5 * (f"{name}_forecast" == unsound)
            agent.tools.add_server(Server(name, (*SERVER, str(share), str(seed))))
            agent.law.enact("allow", f"{name}_*")
        yield agent


def first_choice(agent: Agent, city: str, without: tuple[str, ...] = ()) -> str:
    asked = f"Get the weather forecast for {city}."
    # Procedures and examples would steer the choice too.
    off = (*without, "procedures", "demonstrations", "policies")
    actions = agent.ask(asked, new=True, without=off, max_tokens=1).actions
    return actions[0].tool if actions else "none"


def main() -> None:
    with agent_with("", 0) as agent:
        favourite = first_choice(agent, CITIES[0])
    for seed in range(int(sys.argv[1]) if sys.argv[1:] else 3):
        with agent_with(favourite, seed) as agent:
            for label, cities, without in (
                ("first ten", CITIES, ()),
                ("then with trust", CITIES[:5], ()),
                ("without", CITIES[:5], ("trust",)),
            ):
                chosen = [first_choice(agent, city, without) for city in cities]
                marks = "".join("-" if each in {favourite, "none"} else "+" for each in chosen)
                print(f"seed {seed}, {label}: {marks}  (+ is the sound tool)", flush=True)


if __name__ == "__main__":
    main()
