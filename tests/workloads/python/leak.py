"""`remember` leaks 4 MB, and `parse` frees all that it takes."""

import os
import time

kept: list[bytes] = []


def remember() -> None:
    kept.append(bytes(4000))


def parse() -> int:
    return len(bytes(40000))


def serve() -> None:
    for _ in range(1000):
        parse()
        remember()
        time.sleep(0.0001)


serve()
# Python would free everything on its way out.
os._exit(0)
