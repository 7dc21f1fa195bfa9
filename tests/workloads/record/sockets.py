"""Threads that wait on each kind of socket. Prints the port of the TCP server."""

import socket
import threading

servers = [socket.create_server(("127.0.0.1", 0)), socket.socket(socket.AF_UNIX)]
servers[1].bind("db.sock")
servers[1].listen()
ends = [*socket.socketpair(), socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)]
for server in servers:
    client = socket.socket(server.family)
    client.connect(server.getsockname())
    ends += [client, server.accept()[0]]
for end in ends:
    threading.Thread(target=end.recv, args=[1]).start()
with open("ready", "w") as ready:
    print(servers[0].getsockname()[1], end="", file=ready)
servers[0].accept()
