"""Attention over the simulated week of house.py, beside two baselines and with parts off.

    python benchmarks/week.py [--quick] [--costs] [SEED...]

Every observation goes through the intake, the beat and the record, on a simulated clock. No
language model runs. The z-score baseline is told in hindsight which threshold fills its budget.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import psutil
from house import FACTS, MINUTES, ROOMS, House

from sagekin import Agent, Life, Observation, ScriptedCarrier
from sagekin.background.attention.attention import Attention
from sagekin.background.modes import Vitals
from sagekin.memory.salience import DIMENSIONS, Appraisal

START = datetime(2027, 3, 1, tzinfo=UTC)
Wakes = list[tuple[int, str]]


def extractor(request) -> str:
    """Stands in for the model, to give the agent the facts that some messages contradict."""
    told = request.messages[-1].content
    rows = [{"subject": "me", "relation": r, "value": v} for text, r, v in FACTS if text == told]
    return json.dumps({"facts": rows}) if request.schema else "Check it."


def lived(house: House, without: tuple[str, ...] = (), *, costs: bool = False) -> Wakes:
    now = [START]
    with (
        tempfile.TemporaryDirectory() as home,
        Agent.open(home, carrier=ScriptedCarrier(extractor), clock=lambda: now[0]) as agent,
    ):
        for text, _, _ in FACTS:
            agent.remember(text)
        agent.dream()
        agent.compare(ROOMS)
        with Life(agent, without=without, dream_after=timedelta.max, vitals=Vitals) as life:
            for minute in range(MINUTES):
                now[0] = START + timedelta(minutes=minute)
                for source, value in house.at(minute):
                    life.offer(Observation(source, value))
                life.tick()
                while costs and life.work():
                    pass
                if costs and minute % 1440 == 1439:
                    used = psutil.Process().memory_info().rss / 1e6
                    print(f"day {minute // 1440 + 1}: {used:.0f} MB, {agent.record.size} events")
        if costs:
            agent.record.scrub()
            print(f"the record: {agent.record.path.stat().st_size / 1e6:.1f} MB")
            time_salience(agent, house)
        events = [event for page in agent.record.pages(Appraisal.KIND) for event in page]
    return [
        ((event.when - START) // timedelta(minutes=1), appraisal.source)
        for event in events
        if (appraisal := event.read(Appraisal)).wakes
    ]


def time_salience(agent: Agent, house: House) -> None:
    from sagekin.memory.conflicts import contradicts

    def conflicts(text: str) -> bool:
        with agent.record.reading() as db:
            return contradicts(db, text, START.date())

    attention, times, known = Attention(agent.index.encoder().embed, conflicts), {}, set()
    attention.peers = dict.fromkeys(ROOMS, ROOMS)
    for minute in range(MINUTES):
        now = START + timedelta(minutes=minute)
        if attention.hour_ended(now):
            attention.roll_up()
        for seen in (Observation(*each) for each in house.at(minute)):
            started = time.perf_counter()
            attention.appraise(seen, now)
            took, words = time.perf_counter() - started, "".join(filter(str.isalpha, str(seen)))
            kind = "reading" if not seen.is_text else "repeat" if words in known else "new text"
            times.setdefault(kind, []).append(1000 * took)
            known.add(words)
    for kind, each in times.items():
        p95 = statistics.quantiles(each, n=20)[-1]
        print(f"{kind}: mean {statistics.fmean(each):.3f} ms, p95 {p95:.3f} ms, of {len(each)}")


def first_come(house: House, budget: int) -> Wakes:
    """The budget is shared out by the hour, and goes to whatever arrives first."""
    wakes: Wakes = []
    for minute in range(MINUTES):
        arrived = house.at(minute)
        house.rng.shuffle(arrived)
        room = budget * (minute // 60 + 1) * 60 // MINUTES - len(wakes)
        wakes += [(minute, source) for source, _ in arrived[:room]]
    return wakes


def z_score(house: House, budget: int, rest: int) -> Wakes:
    """Against each source's running mean. A source that woke then rests for some minutes."""
    scored, sums = [], defaultdict(lambda: [0, 0.0, 0.0])
    for minute in range(MINUTES):
        for source, value in house.at(minute):
            if isinstance(value, float):
                count, total, squares = held = sums[source]
                if count > 60 and (spread := squares / count - (total / count) ** 2) > 0:
                    scored.append((minute, source, abs(value - total / count) / spread**0.5))
                held[:] = count + 1, total + value, squares + value**2

    def above(threshold: float) -> Wakes:
        wakes, last = [], defaultdict(lambda: -MINUTES)
        for minute, source, z in scored:
            if z > threshold and minute - last[source] > rest:
                wakes.append((minute, source))
                last[source] = minute
        return wakes

    low, high = 0.0, 100.0
    for _ in range(16):
        middle = (low + high) / 2
        low, high = (middle, high) if len(above(middle)) > budget else (low, middle)
    return above(high)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=range(100, 105))
    parser.add_argument("--quick", action="store_true", help="no baseline, and nothing off")
    parser.add_argument("--costs", action="store_true", help="time and memory, on the first seed")
    options = parser.parse_args()
    if options.costs:
        lived(House(options.seeds[0]), costs=True)
        return
    woke, missed, observations, incidents = defaultdict(Counter), defaultdict(Counter), 0, 0
    for seed in options.seeds:
        house = House(seed)
        observations += (count := sum(len(house.at(minute)) for minute in range(MINUTES)))
        incidents += len(house.incidents)
        runs = {"sagekin": lived(house)}
        if not options.quick:
            runs |= {f"without {each}": lived(house, (each,)) for each in DIMENSIONS}
            for label, budget in (("same wakes", len(runs["sagekin"])), ("1%", count // 100)):
                runs[f"first come, {label}"] = first_come(house, budget)
                runs[f"z-score, {label}"] = z_score(house, budget, 0)
                runs[f"z-score with an hour's rest, {label}"] = z_score(house, budget, 60)
        for name, wakes in runs.items():
            woke[name].update(source for _, source in wakes)
            missed[name].update(
                each.kind
                for each in house.incidents
                if not any(s == each.source and each.start <= at <= each.end for at, s in wakes)
            )
    print(f"{observations:,} observations, {incidents} incidents")
    for name, sources in woke.items():
        attended, share = incidents - missed[name].total(), sources.total() / observations
        print(f"{name}: {attended} attended ({attended / incidents:.0%}), {share:.2%} woke")
        print(f"    missed: {dict(missed[name])}")
    print(f"woken by: {dict(woke['sagekin'])}")


if __name__ == "__main__":
    main()
