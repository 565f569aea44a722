"""Answers the binary's requests from this process, so that a model or a function is never copied.

The binary starts _relay.py as the program of a flag, which connects back over loopback and shows a token.
"""

import abc
import contextlib
import os
import secrets
import selectors
import shlex
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from io import BufferedReader
from pathlib import Path
from typing import ClassVar


class Service(abc.ABC):
    FLAG: ClassVar[str]

    @abc.abstractmethod
    def answers(self, requests: BufferedReader) -> Iterator[bytes]:
        """Reads one request for each answer, until there are no more."""

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        self._token = secrets.token_hex(16)
        with socket.create_server(("127.0.0.1", 0)) as self.server:
            yield

    def flags(self) -> list[str]:
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        relay = join([sys.executable, "-I", "-S", str(Path(__file__).with_name("_relay.py")), self._variable()])
        # Slow code needs no limit here, since the caller can interrupt it.
        return [f"--{self.FLAG}={relay}", f"--{self.FLAG}-timeout=365d"]

    def environment(self) -> dict[str, str]:
        return {self._variable(): f"{self.server.getsockname()[1]} {self._token}"}

    def _variable(self) -> str:
        return f"LATELAB_{self.FLAG.upper()}_RELAY"

    def is_relay(self, connection: socket.socket) -> bool:
        connection.settimeout(30)
        try:
            return secrets.compare_digest(connection.recv(len(self._token)), self._token.encode())
        except OSError:
            return False
        finally:
            connection.settimeout(None)


def serve(services: Sequence[Service], running: Callable[[], bool]) -> None:
    """Answers every request in the calling thread. What the user's code raises is passed on."""
    with selectors.DefaultSelector() as selector, contextlib.ExitStack() as stack:

        def accept(service: Service) -> None:
            connection = stack.enter_context(service.server.accept()[0])
            if service.is_relay(connection):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                answers = service.answers(stack.enter_context(connection.makefile("rb")))
                selector.unregister(service.server)
                selector.register(connection, selectors.EVENT_READ, lambda: answer(connection, answers))
            else:
                connection.close()

        def answer(connection: socket.socket, answers: Iterator[bytes]) -> None:
            if (message := next(answers, None)) is not None:
                with contextlib.suppress(ConnectionError):  # the binary has stopped, and says why
                    connection.sendall(message)
                    return
            selector.unregister(connection)
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

        for service in services:
            selector.register(service.server, selectors.EVENT_READ, lambda service=service: accept(service))
        while selector.get_map() and running():
            for key, _ in selector.select(0.05):
                key.data()
