"""Answers the binary's --scorer protocol with a model."""

import contextlib
from collections.abc import Iterator
from io import BufferedReader

import pyarrow as pa

from latelab import _retrain
from latelab._model import Model, Scoring
from latelab._service import Service

_SCORES = pa.schema([("score", pa.float64())])


class Scorer(Service):
    FLAG = "scorer"

    def __init__(self, model: Model) -> None:
        self._model = model
        self._scoring = Scoring(model)

    def answers(self, requests: BufferedReader) -> Iterator[bytes]:
        opening = bytes(_SCORES.serialize())
        for rows in _batches(requests):
            scores = _retrain.scores(self._scoring, self._model, rows)
            yield opening + bytes(pa.record_batch([scores], schema=_SCORES).serialize())
            opening = b""


def _batches(requests: BufferedReader) -> Iterator[pa.RecordBatch]:
    # A stream breaks off only when the binary has stopped, and it then says why.
    with contextlib.suppress(OSError, pa.ArrowInvalid):
        yield from pa.ipc.open_stream(requests)
