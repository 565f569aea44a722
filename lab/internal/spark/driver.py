"""Has Spark do what the latelab binary asks. Its Go package, spark, describes the requests.

This knows nothing of studies. It reads logs, pipes partitions through the binary, and shuffles
what comes out, which are parcels: pairs of a partition's number and some bytes. The number is
negative if the parcel is for the driver.

Each task that enters Python costs as much as the work on a few hundred thousand events, so it
starts as few as it can.

It must run on Python 3.9, the oldest that PySpark 4 allows.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
import select
import struct
import subprocess
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, TypedDict

import pyarrow as pa
from pyspark import RDD, Broadcast, SparkFiles, StorageLevel, TaskContext, cloudpickle
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as f

Parcel = tuple[int, bytes]

_PARCELS = pa.schema([("to", pa.int32()), ("data", pa.binary())])
_END = b"\xff" * 4  # in place of the size of a frame
_SECONDS_TO_CLEAN_UP = 30
_HEAD_ROWS = 20_000
_FETCH_BYTES = 32 << 20  # the most that the driver takes from the executors at once
_TASK_BYTES = 16 << 20  # what the driver sends in one task
_FAILED = re.compile(r"latelab failed: ([0-9a-f]+)\.")
_SETTINGS = {"spark.sql.legacy.parquet.nanosAsLong": "true"}


class Request(TypedDict):
    do: str
    binary: str
    key: str
    logs: list[str]
    format: str
    files: list[str]
    columns: list[str]
    sets: list[int]
    parts: int


class Reply(TypedDict, total=False):
    error: str
    set: int
    cores: int
    stretches: list[dict[str, int | str]]


class _Refusal(Exception):
    """A fault in what the user gave."""


def _work(binary: str, task: Broadcast[bytes], feed: Callable[[IO[bytes]], None]) -> Iterator[Parcel]:
    """Pipes one partition, which feed writes, through the binary on an executor."""
    context = TaskContext.get()
    assert context is not None
    folder = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or tempfile.gettempdir()
    with tempfile.TemporaryFile(dir=folder) as sent, tempfile.TemporaryFile(dir=folder) as said:
        command = [SparkFiles.get(binary), "spark-worker"]
        environment = os.environ | {"TMPDIR": folder}
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sent, stderr=said, env=environment)
        with contextlib.suppress(BrokenPipeError), process:  # it has then failed, and says why
            assert process.stdin is not None
            process.stdin.write(struct.pack("<i", context.partitionId()) + task.value)
            feed(process.stdin)
        if process.wait() != 0:
            said.seek(0)
            message = said.read(10_000).removeprefix(b"latelab: ").strip() or (
                f"a worker ended with code {process.returncode}. If it lacked memory, raise --shards".encode()
            )
            raise RuntimeError(f"latelab failed: {message.hex()}.")
        sent.seek(0)
        while head := sent.read(8):
            to, size = struct.unpack("<iI", head)
            yield to, sent.read(size)


def _on_parcels(binary: str, task: Broadcast[bytes], parcels: Iterable[Parcel]) -> Iterator[Parcel]:
    def feed(pipe: IO[bytes]) -> None:
        pipe.write(b"P")
        for to, data in parcels:
            if to >= 0:
                pipe.write(struct.pack("<iI", to, len(data)))
                pipe.write(data)

    return _work(binary, task, feed)


def _on_rows(binary: str, task: Broadcast[bytes], batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    def feed(pipe: IO[bytes]) -> None:
        first = next(batches, None)
        pipe.write(b"P" if first is None else b"R")
        if first is not None:
            with pa.ipc.new_stream(pipe, first.schema) as stream:
                for batch in itertools.chain([first], batches):
                    stream.write_batch(batch)

    for to, data in _work(binary, task, feed):
        yield pa.record_batch([[to], [data]], schema=_PARCELS)


def _itself(number: int) -> int:
    return number


def _column(name: str) -> Column:
    return f.col("`" + name.replace("`", "``") + "`")


def _url(path: str) -> str:
    """Returns the pattern by which Spark finds just one file."""
    url = "s3a" + path.removeprefix("s3") if path.startswith("s3://") else "file://" + path
    return re.sub(r"([*?\[\]{}\\])", r"\\\1", url)


def _scans_files(rows: DataFrame) -> bool:
    """Says whether a frame only picks and derives from one table, so that each row knows its file."""
    plan: str = rows._jdf.queryExecution().optimizedPlan().treeString()
    return all(re.match(r"[ +-]*(Project|Filter|Relation) ", line) for line in plan.splitlines())


def _stretches(rows: DataFrame, origin: list[Column], blank: Column) -> list[dict[str, int | str]]:
    """Counts the rows that come from each origin: a file, a place in it and a partition."""
    counted = rows.select(*origin, blank).toDF("file", "start", "part", "blank").groupBy("file", "start", "part")
    totals = counted.agg(f.count("*").alias("rows"), f.count_if("blank").alias("blank"))
    return [row.asDict() for row in totals.withColumn("id", f.xxhash64("file", "start", "part")).collect()]


class Server:
    """Serves one run. frames holds the DataFrames that stand for logs, by their keys in the study."""

    def __init__(self, spark: SparkSession, frames: Mapping[str, DataFrame]) -> None:
        self._spark, self._context, self._frames = spark, spark.sparkContext, frames
        self._tag = f"latelab-{uuid.uuid4()}"
        self._logs: dict[int, DataFrame] = {}
        self._parcels: dict[int, RDD[Parcel]] = {}
        self._undo = contextlib.ExitStack()
        self._begun = False

    def serve(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        """Answers requests until their pipe is closed, which also cancels the job in hand."""

        def send(frame: bytes) -> None:
            replies.write(struct.pack("<I", len(frame)))
            replies.write(frame)

        threading.Thread(target=self._cancel_at_end, args=[os.dup(requests.fileno())], daemon=True).start()
        with self._undo, contextlib.suppress(BrokenPipeError, EOFError):
            while True:
                data = list(iter(lambda: _read_frame(requests), b""))
                request: Request = json.loads(_read_frame(requests))
                try:
                    reply = self._answer(request, data, send)
                except Exception as error:  # noqa: BLE001 - the binary reports it
                    reply = {"error": _message(error)}
                send(b"")
                send(json.dumps(reply).encode())
                replies.flush()

    def _begin(self, logs: list[str]) -> None:
        self._begun = True
        if strangers := sorted(self._frames.keys() - logs):
            raise _Refusal(f"a DataFrame was given for {strangers[0]}, but the study has only {', '.join(logs)}")
        cloudpickle.register_pickle_by_value(sys.modules[__name__])  # type: ignore[no-untyped-call]
        self._context.addJobTag(self._tag)
        self._undo.callback(self._context.removeJobTag, self._tag)
        for name, value in _SETTINGS.items():
            self._undo.callback(self._spark.conf.set, name, str(self._spark.conf.get(name)))
            self._spark.conf.set(name, value)

    def _cancel_at_end(self, requests: int) -> None:
        hangup = select.poll()
        hangup.register(requests, select.POLLHUP)
        hangup.poll()
        os.close(requests)
        self.cancel()

    def cancel(self) -> None:
        with contextlib.suppress(Exception):  # the session may have stopped
            self._context.cancelJobsWithTag(self._tag)

    def _answer(self, request: Request, data: list[bytes], send: Callable[[bytes], None]) -> Reply:
        if not self._begun:
            self._begin(request["logs"])
        do, sets, parts = request["do"], request["sets"], request["parts"]
        if do == "cores":
            return {"cores": self._context.defaultParallelism}
        if do == "open":
            return self._open(request)
        if do == "map":
            return self._add(self._map(self._ship(request["binary"]), data[0], sets))
        if do == "shuffle":
            # Unlike filter, this forgets the old partitions, which Spark would take for the new ones.
            onward = self._parcels[sets[0]].flatMap(lambda parcel: [parcel] if parcel[0] >= 0 else [])
            return self._add(onward.partitionBy(parts, _itself))
        if do == "scatter":
            parcels = [(int.from_bytes(frame[-4:], "little"), frame[:-4]) for frame in data]
            tasks = sum(map(len, data)) // _TASK_BYTES + 1
            return self._add(self._context.parallelize(parcels, tasks).partitionBy(parts, _itself))
        if do == "frame":
            self._send_head(request["key"], send)
        elif do == "keep":
            self._undo.callback(self._parcels[sets[0]].persist(StorageLevel.DISK_ONLY).unpersist)
        elif do == "drop":
            self._parcels[sets[0]].unpersist()
        elif do == "collect":
            for _, parcel in self._collect(self._parcels[sets[0]]):
                send(parcel)
        return {}

    def _add(self, parcels: RDD[Parcel]) -> Reply:
        number = len(self._logs) + len(self._parcels)
        self._parcels[number] = parcels
        return {"set": number}

    def _ship(self, binary: str) -> str:
        """Sends the binary to the executors, once, and returns its name there."""
        name = os.path.basename(os.path.realpath(binary))
        if not os.path.exists(SparkFiles.get(name)):
            self._context.addFile(os.path.realpath(binary))
        return name

    def _send_head(self, key: str, send: Callable[[bytes], None]) -> None:
        if key not in self._frames:
            return
        head = self._frames[key].limit(_HEAD_ROWS).toArrow()
        if head.num_rows == 0:
            raise _Refusal(f"the DataFrame of {key} has no rows")
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, head.schema) as stream:
            stream.write_table(head)
        send(sink.getvalue().to_pybytes())

    def _open(self, request: Request) -> Reply:
        rows, blank = self._read(request)
        origin = [f.input_file_name(), f.input_file_block_start(), f.spark_partition_id()]
        stretches = _stretches(rows, origin, blank) if _scans_files(rows) else []
        if not stretches or not all(stretch["file"] for stretch in stretches):
            # Other rows may come in another order each time. With no way back to their source, they are never
            # made again: a lost executor has a copy elsewhere, or the job fails.
            rows = rows.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY_2)
            self._undo.callback(rows._jdf.logicalPlan().rdd().unpersist, False)
            origin = [f.lit(""), f.lit(0), f.spark_partition_id()]
            stretches = _stretches(rows, origin, blank)
        number = len(self._logs) + len(self._parcels)
        self._logs[number] = rows.select(f.xxhash64(*origin).alias("_latelab_stretch"), "*")
        return {"set": number, "stretches": stretches}

    def _read(self, request: Request) -> tuple[DataFrame, Column]:
        """Returns the columns of a log that are wanted, and what tells a blank line."""
        if request["format"] in ("csv", "jsonl"):
            lines = self._spark.read.text(list(map(_url, request["files"])), lineSep="\n")
            return lines.select(f.col("value").cast("binary")), ~f.col("value").cast("string").rlike(r"\S")
        if request["format"] == "parquet":
            rows = self._spark.read.parquet(*map(_url, request["files"]), mergeSchema=True)
        else:
            rows = self._frames[request["key"]]
        wanted = [name.lower() + "." for name in request["columns"]]
        kept = [name for name in rows.columns if any(path.startswith(name.lower() + ".") for path in wanted)]
        return rows.select(*map(_column, kept)), f.lit(False)

    def _map(self, binary: str, task: bytes, sets: list[int]) -> RDD[Parcel]:
        shared = self._context.broadcast(task)
        self._undo.callback(shared.unpersist)
        if sets[0] in self._logs:
            names = self._logs[sets[0]].columns
            rows = self._logs[sets[0]].toDF(*(f"c{i}" for i in range(len(names))))  # mapInArrow cannot take a dot
            sent = rows.mapInArrow(
                lambda batches: _on_rows(binary, shared, (batch.rename_columns(names) for batch in batches)),
                "to int, data binary",
            )
            return sent.rdd.map(lambda row: (row.to, bytes(row.data)))
        # Sets that were shuffled into equally many partitions are joined partition by partition.
        parcels = self._context.union([self._parcels[number] for number in sets])
        assert parcels.getNumPartitions() == self._parcels[sets[0]].getNumPartitions()
        return parcels.mapPartitions(lambda own: _on_parcels(binary, shared, own), preservesPartitioning=True)

    def _collect(self, parcels: RDD[Parcel]) -> Iterator[Parcel]:
        size = self._context.accumulator(0)  # a task that runs again may put it off, which does no harm

        def is_reply(parcel: Parcel) -> bool:
            size.add(len(parcel[1]) if parcel[0] < 0 else 0)
            return parcel[0] < 0

        replies = parcels.filter(is_reply).persist(StorageLevel.DISK_ONLY)
        try:
            replies._jrdd.count()  # RDD.count would start one more Python task for each partition
            fetches = size.value // _FETCH_BYTES + 1
            yield from replies.collect() if fetches == 1 else replies.partitionBy(fetches, _itself).toLocalIterator()
        finally:
            replies.unpersist()


def _read_frame(pipe: IO[bytes]) -> bytes:
    size = pipe.read(4)
    if len(size) < 4 or size == _END:
        raise EOFError
    return pipe.read(int.from_bytes(size, "little"))


def _message(error: Exception) -> str:
    """Returns the binary's own message if it is what failed, and else Spark's without its stack."""
    if failed := _FAILED.search(str(error)):
        return bytes.fromhex(failed[1]).decode(errors="replace")
    if isinstance(error, _Refusal):
        return str(error)
    lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith(("\t", " "))]
    return "Spark failed: " + "\n".join(lines[:6])


def _open_pipe(folder: str, name: str, flags: int) -> IO[bytes]:
    descriptor = os.open(os.path.join(folder, name), flags | os.O_NONBLOCK)  # never wait for a binary that has gone
    os.set_blocking(descriptor, True)
    return open(descriptor, "rb" if flags == os.O_RDONLY else "wb")


def _serve(server: Server, requests: IO[bytes], replies: IO[bytes]) -> None:
    with contextlib.suppress(BrokenPipeError), requests, replies:
        server.serve(requests, replies)


def _open_pipes(folder: str) -> tuple[IO[bytes], IO[bytes]]:
    return _open_pipe(folder, "requests", os.O_RDONLY), _open_pipe(folder, "replies", os.O_WRONLY)


@contextlib.contextmanager
def serving(frames: Mapping[str, DataFrame]) -> Iterator[dict[str, str]]:
    """Serves a run from the session that some frames belong to. It gives the environment for the binary."""
    server = Server(next(iter(frames.values())).sparkSession, frames)
    with tempfile.TemporaryDirectory() as folder:
        held = []  # the binary's ends, so that the server's can be opened before it starts
        for name, flags in (("requests", os.O_RDWR), ("replies", os.O_RDONLY)):
            os.mkfifo(os.path.join(folder, name))
            held.append(os.open(os.path.join(folder, name), flags | os.O_NONBLOCK))
        thread = threading.Thread(target=_serve, args=[server, *_open_pipes(folder)], daemon=True)
        thread.start()
        try:
            yield {"LATELAB_SPARK_PIPES": folder}
        finally:
            # Closing is not enough, as a process that was forked meanwhile has these ends too.
            with contextlib.suppress(BlockingIOError):
                os.write(held[0], _END)
            for end in held:
                os.close(end)
            server.cancel()
            thread.join(_SECONDS_TO_CLEAN_UP)


if __name__ == "__main__":
    with SparkSession.builder.getOrCreate() as session:
        _serve(Server(session, {}), *_open_pipes(sys.argv[1]))
