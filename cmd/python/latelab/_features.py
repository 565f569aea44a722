"""Answers the binary's --features protocol with a function."""

import contextlib
import json
from collections.abc import Callable, Iterator
from io import BufferedReader
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from latelab._errors import LatelabError
from latelab._frames import batches
from latelab._model import Model
from latelab._scorer import Scorer
from latelab._service import Service

Features: TypeAlias = Callable[..., object]


def services(model: Model | None, features: Features | None) -> list[Service]:
    """Returns what answers for the code that the caller brings."""
    return [*([] if model is None else [Scorer(model)]), *([] if features is None else [Builder(features)])]


class Builder(Service):
    FLAG = "features"

    def __init__(self, features: Features) -> None:
        if not callable(features):
            raise TypeError(f"features must be a function of rows and events, not {type(features).__name__}")
        self._features = features

    def answers(self, requests: BufferedReader) -> Iterator[bytes]:
        for rows, events in _requests(requests):
            if list(events) == ["events"]:
                table = _table(self._features(rows, events["events"]))
            else:
                table = _table(self._features(rows, **events))
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, table.schema) as stream:
                stream.write_table(table)
            yield bytes(sink.getvalue())


def _requests(requests: BufferedReader) -> Iterator[tuple[pd.DataFrame, dict[str, pd.DataFrame]]]:
    # A stream breaks off only when the binary has stopped, and it then says why.
    with contextlib.suppress(OSError, pa.ArrowInvalid):
        while requests.peek(1):
            rows = pa.ipc.open_stream(requests).read_all()
            names = json.loads(rows.schema.metadata[b"sources"])
            yield rows.to_pandas(), {name: pa.ipc.open_stream(requests).read_all().to_pandas() for name in names}


def _table(answer: object) -> pa.Table:
    if isinstance(answer, pd.Series):
        answer = answer.to_frame()
    if not isinstance(answer, pd.DataFrame) and not hasattr(answer, "__arrow_c_stream__"):
        advice = ": call its collect() first" if hasattr(answer, "collect") else ""
        raise LatelabError(f"features must return a pandas, Polars or Arrow frame, not {type(answer).__name__}{advice}")
    try:
        return batches("features", answer).read_all().combine_chunks()
    except (pa.ArrowException, ValueError) as error:
        raise LatelabError(f"what features returned is no table: {'; '.join(map(str, error.args))}") from error
