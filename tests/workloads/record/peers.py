"""One function asks two servers on loopback in turn. The first keeps it waiting three times as long as the second.

It prints their ports, and makes 30 rounds. The servers are threads named `server`.
"""

import socket
import threading
import time
from pathlib import Path


def serve(listener: socket.socket, delay: float) -> None:
    Path(f"/proc/self/task/{threading.get_native_id()}/comm").write_text("server")
    while True:
        with listener.accept()[0] as client:
            client.recv(1)
            time.sleep(delay)
            client.send(b"x")


def ask(port: int, timeout: float | None) -> None:
    """Each question has a connection of its own, so one descriptor stands for both peers in turn."""
    with socket.create_connection(("127.0.0.1", port), timeout) as server:
        server.send(b"x")
        server.recv(1)


ports = []
for delay in 0.030, 0.010:
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=serve, args=(listener, delay), daemon=True).start()
    ports.append(listener.getsockname()[1])
print(*ports, flush=True)
# With a timeout, Python waits in `poll`.
for timeout in [None, 60.0] * 15:
    for port in ports:
        ask(port, timeout)
