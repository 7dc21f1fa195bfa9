"""A thread hands jobs to another through a pipe."""

import os
import threading
import time

source, sink = os.pipe()


def hand_over():
    time.sleep(0.02)
    os.write(sink, b"x")


def consume():
    for _ in range(30):
        os.read(source, 1)


threading.Thread(target=consume).start()
for _ in range(30):
    hand_over()
