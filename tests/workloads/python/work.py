"""work.py JOB [SECONDS]: each job has a known call tree, and works for a given CPU time."""

import asyncio
import contextlib
import importlib
import os
import sys
import threading
import time
import zlib

SECONDS = float(sys.argv[2]) if len(sys.argv) > 2 else 0.3
NOISE = os.urandom(1 << 15)


def spin():
    total = 0
    for number in range(20_000):
        total += number * number  # The hot line.
    return total


def repeat(work):
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        work()


class Handler:
    def __init__(self):
        spin()

    def pack(self):
        zlib.compress(NOISE, 9)

    def rank(self):
        sorted(range(400), key=score)


def score(item):
    for _ in range(30):
        item = item * 7 % 1009
    return item


def größe_漢():
    spin()


def produce():
    for _ in range(3):
        yield spin()


async def fetch():
    await asyncio.sleep(0)
    spin()


async def handle():
    for _ in range(4):
        await fetch()


def descend(depth):
    return descend(depth - 1) if depth > 1 else repeat(spin)


def bounce(depth):
    return sum(map(bounce, [depth - 1])) if depth > 1 else repeat(spin) or 0


def mixed():
    def request():
        handler = Handler()
        handler.pack()
        handler.rank()
        größe_漢()
        sum(produce())

    repeat(request)


def coroutines():
    repeat(lambda: asyncio.run(handle()))


def thrown():
    async def inner():
        try:
            await asyncio.sleep(0)
        finally:
            spin()

    async def outer():
        await inner()

    def cancel():
        coroutine = outer()
        coroutine.send(None)
        with contextlib.suppress(KeyError):
            coroutine.throw(KeyError)

    repeat(cancel)


def rare():
    """The profile that guides an optimised build of CPython has no `async with`."""

    class Lock:
        def __aenter__(self):
            repeat(spin)
            os._exit(0)

        __aexit__ = None

    async def enter():
        async with Lock():
            pass

    enter().send(None)


def deep():
    sys.setrecursionlimit(20_000)
    descend(1200)
    bounce(200)


def too_deep():
    sys.setrecursionlimit(20_000)
    descend(6000)


def family():
    def on_thread():
        repeat(spin)

    def in_child():
        repeat(spin)
        os._exit(0)

    if os.fork() == 0:
        in_child()
    thread = threading.Thread(target=on_thread)
    thread.start()
    thread.join()
    os.wait()


def churn():
    """Each function is freed before the next is made, at the same address. Its name says who must call it."""

    def make(side):
        names = {}
        exec(compile(f"def {side}_made():\n for _ in range(9000): pass", f"{side}.py", "exec"), names)  # noqa: S102
        return names.pop(f"{side}_made")

    def left():
        make("left")()

    def rite():
        make("rite")()

    repeat(lambda: (left(), rite()))


def flicker():
    """Calls through C that are so short that many samples fall where a frame is being pushed or popped."""

    def left_leaf(item):
        return item

    def left(item):
        return sum(map(left_leaf, (item, item)))

    def rite_leaf():
        yield from range(30)

    def rite():
        return sum(rite_leaf())

    repeat(lambda: (sum(map(left, range(50))), rite(), rite()))


def waits():
    def nap():
        time.sleep(0.01)  # The line that waits.

    for _ in range(20):
        nap()


def callbacks():
    extension = importlib.import_module("extension")
    repeat(lambda: (extension.kernel(spin), sorted(NOISE[:3000], key=lambda byte: byte)))


def lookups():
    """Under the JIT, these calls come from traces with large frames that use every register."""

    def look():
        for number in range(20_000):
            getattr(int, "real", {"number": number * number})

    repeat(look)


def greenlets():
    """The first starts the second from deep in C, and both outlive the frames that they started on."""
    greenlet = importlib.import_module("greenlet").greenlet
    hub, tasks = greenlet.getcurrent(), []

    def start(job, depth):
        if depth:
            return sum(map(start, [job], [depth - 1]))
        tasks.append(greenlet(job))
        return tasks[-1].switch() or 0

    def second():
        while True:
            spin()
            hub.switch()

    def first():
        start(second, 3)
        while True:
            spin()
            hub.switch()

    start(first, 5)
    repeat(lambda: (spin(), [task.switch() for task in tasks]))


def subinterpreters():
    """The older one is called by the younger, and by another thread than the one that made it."""
    name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    interpreters = importlib.import_module(name)
    older, younger = interpreters.create(), interpreters.create()
    tenant = f"""import time
def tenant():
    end = time.thread_time() + {SECONDS}
    while time.thread_time() < end:
        for _ in range(5000): pass
tenant()"""

    def nested():
        relay = f"import {name}\ndef relay(): {name}.run_string({int(older)}, {tenant!r})\nrelay()"
        interpreters.run_string(younger, relay)

    def borrowed():
        interpreters.run_string(older, tenant)

    nested()
    thread = threading.Thread(target=borrowed)
    thread.start()
    thread.join()
    os._exit(0)


globals()[sys.argv[1]]()
