"""Answers the binary's --scorer protocol from this process, so that a model is never copied.

The binary starts _relay.py as its scorer, which connects back over loopback and shows a token.
"""

import contextlib
import os
import secrets
import shlex
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa

from latelab import _retrain
from latelab._model import Model, Scoring

_SCORES = pa.schema([("score", pa.float64())])


class Scorer:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._scoring = Scoring(model)
        self._token = secrets.token_hex(16)

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        with socket.create_server(("127.0.0.1", 0)) as self._server:
            self._server.settimeout(0.05)
            yield

    def flags(self) -> list[str]:
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        relay = join([sys.executable, "-I", "-S", str(Path(__file__).with_name("_relay.py"))])
        # A slow model needs no limit here, since the caller can interrupt it.
        return [f"--scorer={relay}", "--scorer-timeout=365d"]

    def environment(self) -> dict[str, str]:
        return {"LATELAB_SCORER_PORT": str(self._server.getsockname()[1]), "LATELAB_SCORER_TOKEN": self._token}

    def serve(self, running: Callable[[], bool]) -> None:
        """Scores every batch, in the calling thread. What the model raises is passed on."""
        while running():
            try:
                connection, _ = self._server.accept()
            except TimeoutError:
                continue
            with connection:
                if self._is_relay(connection):
                    self._answer(connection)
                    return

    def _is_relay(self, connection: socket.socket) -> bool:
        connection.settimeout(30)
        try:
            return secrets.compare_digest(connection.recv(len(self._token)), self._token.encode())
        except OSError:
            return False

    def _answer(self, connection: socket.socket) -> None:
        connection.settimeout(None)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for message in self._messages(connection):
            try:
                connection.sendall(message)
            except ConnectionError:  # the binary has stopped, and says why
                return

    def _messages(self, connection: socket.socket) -> Iterator[memoryview]:
        yield memoryview(_SCORES.serialize())
        for rows in _batches(connection):
            scores = _retrain.scores(self._scoring, self._model, rows)
            yield memoryview(pa.record_batch([scores], schema=_SCORES).serialize())


def _batches(connection: socket.socket) -> Iterator[pa.RecordBatch]:
    # A stream breaks off only when the binary has stopped, and it then says why.
    with connection.makefile("rb") as stream, contextlib.suppress(OSError, pa.ArrowInvalid):
        yield from pa.ipc.open_stream(stream)
