"""A fleet of real `serve` processes on a real broker.

    python benchmarks/fleet.py [chaos] [speed] [seats] [lesson]

`chaos` needs root and iproute2: its 8 hosts are network namespaces on a bridge of its own, and its
members share one instant model. The last two run SmolLM3-3B and SmolLM2-360M, which take turns.
"""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from scale import median_ms
from stub import instant_model

from sagekin import Agent, Fleet, Terms
from sagekin.fleet import lessons
from sagekin.fleet.broker import LocalBroker
from sagekin.fleet.jobs import Result
from sagekin.fleet.messages import Claim, Ping, Question, Use

HOSTS, INSTANCES, JOBS = 8, 21, 1000
NET = "10.213.77"
CLAIMS = {
    "Water boils at 100 degrees Celsius at sea level.": "agree",
    "The capital of Australia is Sydney.": "disagree",
    "17 is a prime number.": "agree",
    "Spiders have six legs.": "disagree",
    "The Pacific is the largest ocean.": "agree",
    "The moon is a planet.": "disagree",
}


class Society:
    def __init__(self, stack: ExitStack, listen: str = "127.0.0.1") -> None:
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.founder = stack.enter_context(Agent.open(self.folder / "founder"))
        self.broker = LocalBroker(self.founder.home)
        stack.callback(self.broker.stop)
        self.fleet = stack.enter_context(Fleet.found(self.founder, "Bench", listen=listen))
        self.processes: dict[str, subprocess.Popen] = {}
        self._stack = stack
        stack.callback(lambda: [self.kill(name) for name in self.processes])

    def join(self, name: str) -> Agent:
        agent = self._stack.enter_context(Agent.open(self.folder / name))
        agent.set_profile(name=name)
        agent.workspace.mkdir()
        with Fleet.join(agent, self.fleet.invite()):
            return agent

    def serve(self, name: str, host: str | None = None) -> None:
        words = [sys.executable, "-m", "sagekin", "serve", "--port=0", "--home", self.folder / name]
        if host:
            named = ["unshare", "--uts", "sh", "-c", f'hostname {host} && exec "$@"', "sh"]
            words = ["ip", "netns", "exec", host, *named, *words]
        self.processes[name] = subprocess.Popen(words, stderr=subprocess.DEVNULL)

    def kill(self, name: str) -> None:
        self.processes[name].kill()
        self.processes[name].wait()

    def gather(self) -> None:
        while sum(row.online for row in self.fleet.census().members) < len(self.processes):
            time.sleep(1)
        time.sleep(2)

    def rate(self, works: list) -> float:
        """Jobs a second, from before the first is signed until the last result is recorded."""
        started = time.perf_counter()
        assert {job.status for job in self.fleet.wait(self.fleet.queue(works))} == {"done"}
        return len(works) / (time.perf_counter() - started)


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


@contextmanager
def network() -> Iterator[list[str]]:
    hosts = [f"skhost{nth}" for nth in range(HOSTS)]
    with ExitStack() as stack:
        ip("link add skbridge up type bridge")
        stack.callback(ip, "link del skbridge")
        ip(f"addr add {NET}.1/24 dev skbridge")
        for nth, host in enumerate(hosts, 2):
            ip(f"netns add {host}")
            stack.callback(ip, f"netns del {host}")
            ip(f"link add {host} master skbridge up type veth peer name eth0 netns {host}")
            stack.callback(ip, f"link del {host}")
            for words in (
                f"addr add {NET}.{nth}/24 dev eth0",
                "link set eth0 up",
                "link set lo up",
            ):
                ip(f"-n {host} {words}")
        yield hosts


def _work(nth: int):
    if nth % 10 == 0:
        return Question(f"Is {nth} a number?")
    if nth % 10 in {1, 2}:
        return Use("append_file", {"path": "done.log", "text": f"job{nth}"})
    return Use("python", {"code": f"import time; time.sleep(1); {nth} * 2"})


def chaos() -> None:
    with network() as hosts, instant_model(f"{NET}.1") as model, ExitStack() as stack:
        society, rng = Society(stack, f"{NET}.1"), random.Random(0)
        placed = {f"w{nth}": hosts[nth % HOSTS] for nth in range(INSTANCES)}
        agents = {name: society.join(name) for name in placed}
        for name, agent in agents.items():
            agent.use_model(model, name="instant")
            agent.law.enact("allow", "write", terms=Terms(members=True))
            society.serve(name, placed[name])
        society.gather()
        machines, started = len(society.fleet.census().machines), time.perf_counter()
        jobs = society.fleet.queue([_work(nth) for nth in range(JOBS)])

        def meanwhile(what: str, seconds: float) -> None:
            ended = sum(bool(job.outcome) for job in society.fleet.jobs())
            print(f"  {time.perf_counter() - started:3.0f} s, {ended} ended: {what}", flush=True)
            time.sleep(seconds)

        for name in rng.sample(sorted(placed), 6):
            society.kill(name)
            meanwhile(f"killed {name}", 1)
            society.serve(name, placed[name])
        for host in hosts[:3]:
            ip(f"link set {host} nomaster")
        meanwhile("three hosts are cut off", 20)
        for host in hosts[:3]:
            ip(f"link set {host} master skbridge")
        meanwhile("they are back, and the broker is killed", 0)
        society.broker._process().kill()
        time.sleep(3)
        society.broker.start()
        states = society.fleet.wait(jobs)
        seconds = time.perf_counter() - started
        time.sleep(15)  # For any late second result.
        society.fleet.jobs()
        news = society.founder.log(10 * JOBS, kinds=[Result.KIND])
        results = Counter(event.parents for event in news)
        logs = (agent.workspace / "done.log" for agent in agents.values())
        written = Counter(word for log in logs if log.exists() for word in log.read_text().split())
        python = [(nth, job) for nth, job in enumerate(states) if job.needs == "python"]
        appended = [
            n for n, job in enumerate(states) if (job.needs, job.status) == ("append_file", "done")
        ]
        runs = sum(act.tool == "python" for agent in agents.values() for act in agent.acts(JOBS))
        print(
            f"{INSTANCES} instances on {machines} hosts, {seconds:.0f} s:",
            dict(Counter(job.outcome for job in states)),
            f"\n  lost {JOBS - len(results)}, recorded twice {results.total() - len(results)},"
            f" wrong {sum(job.result != str(2 * nth) for nth, job in python)},"
            f" pure jobs run again {runs - len(python)};"
            f" appends repeated {written.total() - len(written)},"
            f" missing {sum(f'job{nth}' not in written for nth in appended)};"
            f" verified {sum(bool(agent.verify()) for agent in agents.values())}",
        )


def speed() -> None:
    waiting, rates = Use("python", {"code": "import time; time.sleep(1)"}), {}
    with ExitStack() as stack:
        society = Society(stack)
        for count in (1, 2, 8):
            for name in (f"w{nth}" for nth in range(len(society.processes), count)):
                society.join(name)
                society.serve(name)
            society.gather()
            society.rate([Use("python", {"code": "1"})] * 10 * count)
            rates[count] = society.rate([waiting] * 16 * count)
            pings = society.rate([Ping()] * 2000)
            python = society.rate([Use("python", {"code": "pass"})] * 400)
            print(
                f"{count} workers, a second: {pings:.0f} no-op jobs, {python:.0f} of Python through"
                f" the gate, {rates[count]:.2f} that wait ({rates[count] / rates[1]:.1f}x)",
                flush=True,
            )
        member, broker = psutil.Process(society.processes["w0"].pid), society.broker._process()
        broker.cpu_percent()
        idle = member.cpu_percent(30)
        print(
            f"idle: a member takes {idle:.1f}% of a core, {member.memory_info().rss / 1e6:.0f} MB;"
            f" the broker {broker.cpu_percent():.1f}% and {broker.memory_info().rss / 1e6:.0f} MB"
        )
        before = sum(broker.cpu_times()[:2])
        society.rate([Ping()] * 2000)
        print(f"the broker's time for a job: {(sum(broker.cpu_times()[:2]) - before) / 2:.2f} ms")
        for _ in range(200):
            society.fleet.invite()
        entries = len(society.fleet.society().entries)
        replay = median_ms(lambda _: Fleet(society.founder).__exit__(), range(5))
        census = median_ms(lambda _: society.fleet.census(), range(5))
        print(f"replaying {entries} entries: {replay:.0f} ms; a census of 9: {census:.1f} ms")


@contextmanager
def two_models() -> Iterator[tuple[Society, Agent, Agent]]:
    with ExitStack() as stack:
        society = Society(stack)
        large, small = society.join("large"), society.join("small")
        small.use_model("smollm2-360m")
        for name in ("large", "small"):
            society.serve(name)
        society.gather()
        yield society, large, small


def seats() -> None:
    with two_models() as (society, _, _):
        fleet = society.fleet
        for claim, right in CLAIMS.items():
            seats = {}
            for name in ("large", "small"):  # One at a time, as there are two cores.
                [seats[name]] = fleet.wait(fleet.queue([Claim(claim)], to=name))
            print(
                f"{claim} ({right})",
                *(f"\n  {s.model}: {s.verdict}. {s.result}" for s in seats.values()),
            )
        society.founder.remember("My dentist is Dr Ito.")
        society.founder.use_model("fleet:large")
        print("borrowed:", society.founder.ask("Who is my dentist?").answer)


def lesson() -> None:
    """The script plays the owner: it faults a wrong result, and adopts what could not be tested."""
    with two_models() as (_, large, small):

        def chore(agent: Agent, name: str, **options) -> str:
            (agent.workspace / f"{name}.txt").write_text("x")
            started = time.perf_counter()
            answer = agent.ask(f"Move {name}.txt into attic/.", new=True, **options)
            right = (agent.workspace / f"attic/{name}.txt").exists()
            if not right:
                agent.feedback(answer.seq, good=False)
            return (
                f"{right}, {answer.usage.model_calls} calls, {time.perf_counter() - started:.2f} s"
            )

        print("large learns:", [chore(large, name) for name in ("ash", "beech", "cedar")])
        print("small, before:", chore(small, "elm"))
        with Fleet(large) as theirs:
            [job] = theirs.wait(theirs.share(str(large.procedures()[0].seq), to="small"))
        print("small's test:", job.verdict, job.result)
        if job.verdict == lessons.UNTESTED:
            lessons.decide(small, lessons.offers(small.record)[0].seq, adopt=True)
        print("small, after:", chore(small, "fir"))
        print("small, without procedures:", chore(small, "oak", without=["procedures"]))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("chaos", "speed", "seats", "lesson"):
        {"chaos": chaos, "speed": speed, "seats": seats, "lesson": lesson}[part]()
