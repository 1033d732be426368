"""Time a job and its peers in turn, and compare their answers."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

lazy import threadpoolctl

DATA = Path(__file__).parents[2] / "shared" / "data"
THREADS_TARGET = 1.6


@dataclass(frozen=True)
class Race:
    """The timed calls. `compare(our answer, a peer's)` says whether ours is as good, and on what evidence."""

    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    compare: Callable[[Any, Any], tuple[bool, str]]


@dataclass(frozen=True)
class Row:
    job: str
    case: str
    prepare: Callable[[], Race]
    target: float | None
    threaded: bool


ROWS: list[Row] = []


def add(
    job: str, case: str, prepare: Callable[[], Race], *, target: float | None = None, threaded: bool = False
) -> None:
    """Register a row. `target` is the ratio to reach; `threaded` marks a large job that two threads should speed up."""
    ROWS.append(Row(job, case, prepare, target, threaded))


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_times(calls: list[Callable[[], Any]], budget: float) -> list[float]:
    """The best time of each call. They take turns, so that a slow spell of the machine hits all alike."""
    rounds: list[list[float]] = []
    while len(rounds) < 3 or (sum(map(sum, rounds)) < budget and len(rounds) < 200):
        rounds.append([seconds(call) for call in calls])
        if sum(rounds[0]) > 10 * budget:
            break
    return [min(times) for times in zip(*rounds)]


def against_one_thread(race: Race) -> Race:
    """Our call against itself on one thread. That the answers are the same is the tests' business."""
    race.ours()  # threadpoolctl finds only the libraries that are loaded
    pools = threadpoolctl.ThreadpoolController()
    alone = pools.wrap(limits=1, user_api="openmp")(race.ours)
    return Race(race.ours, {"one thread": alone}, lambda ours, theirs: (True, "not compared"))


def measure(row: Row, budget: float, with_peers: bool, threads: int) -> dict[str, Any]:
    race = row.prepare()
    if threads > 1:
        race, row = against_one_thread(race), replace(row, target=THREADS_TARGET)
    peers = race.peers if with_peers else {}
    answer = race.ours()  # these first calls also warm up imports and compilers
    verdicts = {name: race.compare(answer, call()) for name, call in peers.items()}
    del answer
    tracemalloc.start()
    race.ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    ours, *theirs = best_times([race.ours, *peers.values()], budget * (6 if row.target else 1))
    record = {"job": row.job, "case": row.case, "target": row.target, "seconds": ours, "megabytes": peak / 1e6}
    if peers:
        best, name = min(zip(theirs, peers))
        as_good = all(bool(good) for good, _ in verdicts.values())
        record |= {"peer": name, "peer_seconds": best, "ratio": best / ours, "as_good": as_good}
        record["answer"] = verdicts[name][1]
    return record
