"""The program that latelab starts as the user's. It only copies bytes to and from the caller's process."""

import os
import socket
import sys
import threading


def send_rows(connection: socket.socket) -> None:
    while chunk := os.read(sys.stdin.fileno(), 1 << 20):
        connection.sendall(chunk)
    connection.shutdown(socket.SHUT_WR)


def main() -> None:
    port, token = os.environ[sys.argv[1]].split()
    connection = socket.create_connection(("127.0.0.1", int(port)))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.sendall(token.encode())
    threading.Thread(target=send_rows, args=[connection], daemon=True).start()
    while chunk := connection.recv(1 << 20):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
