"""Hands tables to the binary, as Arrow files in a temporary folder."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeGuard

import pandas as pd
import pyarrow as pa

from latelab._errors import LatelabError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame as SparkFrame

StrPath: TypeAlias = str | os.PathLike[str]


class ArrowStream(Protocol):
    """A frame of Polars, pyarrow, DuckDB or any other library that exports Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...  # noqa: ANN401


class SparkTable(Protocol):
    """A DataFrame of Spark."""

    def toArrow(self) -> ArrowStream: ...


Table: TypeAlias = StrPath | Sequence[StrPath] | pd.DataFrame | ArrowStream | SparkTable


class Workspace:
    """A temporary folder, which lasts for as long as something refers to this object."""

    def __init__(self, parent: StrPath | None = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="latelab-", dir=parent)).absolute()
        self.remove = weakref.finalize(self, _remove, self.folder, os.getpid())
        self._copies: list[Path] = []

    def paths(self, name: str, table: Table) -> list[str]:
        """Returns the paths that hold a table. A frame is first written to a file called after name."""
        if isinstance(table, str | os.PathLike):
            return [os.fspath(table)]
        if isinstance(table, Sequence) and table and all(isinstance(p, str | os.PathLike) for p in table):
            return [os.fspath(path) for path in table]
        stem = "".join(c if c.isalnum() else "_" for c in name)
        path = Path(tempfile.mkdtemp(dir=self.folder), stem + ".arrow")
        try:
            stream = batches(name, table)
            with pa.OSFile(str(path), "wb") as file, pa.ipc.new_stream(file, stream.schema) as writer:
                for batch in stream:
                    writer.write_batch(batch)
        except (pa.ArrowException, ValueError) as error:
            raise LatelabError(f"{name} cannot be passed as Arrow: {'; '.join(map(str, error.args))}") from error
        self._copies.append(path)
        return [str(path)]

    def shorten(self, text: str) -> str:
        """Returns a message without the temporary folders of the frames that it names."""
        for path in self._copies:
            text = text.replace(str(path), path.name)
        return text


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must not take its parent's files away
        shutil.rmtree(folder, ignore_errors=True)


def batches(name: str, frame: object) -> pa.RecordBatchReader:
    if is_spark(frame):
        if name not in ("rows", "labels"):  # which one machine holds in any case
            raise LatelabError(
                f"{name} is a Spark DataFrame, which only run() takes: "
                "write it to Parquet and give the path, or pass its toArrow() if it fits in memory"
            )
        frame = frame.toArrow()
    if isinstance(frame, pd.DataFrame):
        # An index with no name only numbers the rows, and must not reach a model as an input.
        named = [level for level in frame.index.names if level is not None and level not in frame.columns]
        columns = frame.reset_index(named) if named else frame
        return pa.Table.from_pandas(columns, preserve_index=False).to_reader(max_chunksize=1 << 16)
    if hasattr(frame, "__arrow_c_stream__"):
        return pa.RecordBatchReader.from_stream(frame)
    advice = ": call its collect() first" if hasattr(frame, "collect") else ""
    raise TypeError(f"{name} must be a path, or a pandas, Polars or Arrow frame, not {type(frame).__name__}{advice}")


def is_spark(frame: object) -> "TypeGuard[SparkFrame]":
    return type(frame).__module__.partition(".")[0] == "pyspark"
