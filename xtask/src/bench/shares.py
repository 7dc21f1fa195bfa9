"""shares.py SECONDS: three functions take turns, 30 calls deep. Prints their shares, and the time lost to pauses."""

import json
import sys
import time

TURNS = {"parse": 0.0173, "render": 0.0097, "store": 0.0041}
# A longer gap between two looks at the clock is a pause that something else caused.
SHORTEST_PAUSE = 2e-6
spent: dict[str, float] = dict.fromkeys(TURNS, 0.0)


def work(name: str) -> float:
    start = last = time.perf_counter()
    stalled = 0.0
    while last - start < TURNS[name]:
        now = time.perf_counter()
        if now - last > SHORTEST_PAUSE:
            stalled += now - last
        last = now
    spent[name] += last - start
    return stalled


def parse() -> float:
    return work("parse")


def render() -> float:
    return work("render")


def store() -> float:
    return work("store")


def serve(depth: int) -> float:
    return serve(depth - 1) if depth else parse() + render() + store()


def main() -> None:
    stalled = 0.0
    while sum(spent.values()) < float(sys.argv[1]):
        stalled += serve(30)
    total = sum(spent.values())
    shares = {name: 100 * part / total for name, part in spent.items()}
    print(json.dumps({"shares": shares, "stalled": 100 * stalled / total}))


main()
