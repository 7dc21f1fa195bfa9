"""parked.py [busy|abandoned]: tasks and named threads that wait in known places, in a child of this process.

The child writes its id to `ready` once they all do. If it is busy, other tasks start and end all the time.
With `abandoned`, one more task was made by a thread that has ended.
"""

import asyncio
import os
import sys
import threading


async def query(answered):
    await answered.wait()  # The line that waits.


async def handle(answered):
    await query(answered)


async def refresh():
    await asyncio.sleep(600)


async def rows(answered):
    yield await query(answered)


class Export:
    def __await__(self):
        return self.run(asyncio.Event()).__await__()

    async def run(self, answered):
        async for _ in rows(answered):
            pass


async def export():
    await Export()


async def take(lock):
    async with lock:
        pass


async def join(task):
    await task


async def left():
    await asyncio.sleep(0)


async def rite():
    await asyncio.sleep(0)


async def go_left():
    await left()


async def go_rite():
    await rite()


async def churn():
    while True:
        await asyncio.gather(*(go() for go in [go_left, go_rite] * 20))


def abandon(tasks):
    tasks.append(asyncio.new_event_loop().create_task(left()))


async def main():
    answered, lock = asyncio.Event(), asyncio.Lock()
    await lock.acquire()
    tasks = [asyncio.create_task(handle(answered)) for _ in range(200)]
    tasks.append(asyncio.create_task(refresh(), name="größe_漢"))
    tasks.append(asyncio.create_task(join(tasks[-1])))
    tasks.append(asyncio.tasks._PyTask(export()))
    tasks += [asyncio.create_task(job) for job in [take(lock), take(lock), left()]]
    await tasks[-1]
    if "busy" in sys.argv:
        tasks.append(asyncio.create_task(churn()))
    abandoned = []
    if "abandoned" in sys.argv:
        maker = threading.Thread(target=abandon, args=[abandoned])
        maker.start()
        maker.join()
    with open("pid", "w") as file:  # noqa: ASYNC230
        file.write(str(os.getpid()))
    os.rename("pid", "ready")
    await asyncio.wait(tasks)


def die_with_parent(pipe):
    os.read(pipe, 1)
    os._exit(0)


from_parent, to_child = os.pipe()
if os.fork() != 0:
    os.wait()
    sys.exit()
os.close(to_child)
threading.Thread(target=die_with_parent, args=[from_parent], name="a long name, with größe_漢").start()
inspected = threading.Thread(target=threading.Event().wait, name="before")
inspected.start()
vars(inspected)["_name"] = "renamed"
asyncio.run(main())
