"""Keeps a thread busy for two seconds, in Python that C calls from Python."""

import _thread
import time


def leaf(item):
    for _ in range(2000):
        item += 1
    return item


def outer(done):
    while time.thread_time() < 2:
        sorted(range(50), key=leaf)
    done.release()


lock = _thread.allocate_lock()
lock.acquire()
_thread.start_new_thread(outer, (lock,))
lock.acquire()
