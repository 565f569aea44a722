"""The commands, as functions."""

import contextlib
import datetime
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, cast

import numpy as np
import pandas as pd

from latelab._command import Answer, Option, call, flags, spell
from latelab._errors import LatelabError, warn
from latelab._features import Features, services
from latelab._frames import StrPath, Table, Workspace, is_spark
from latelab._model import Model
from latelab._progress import Progress
from latelab._results import Audit, Profile, Replay, Result, Tuning
from latelab._run import Run
from latelab._service import Service

if TYPE_CHECKING:
    from pyspark.sql import DataFrame as SparkFrame

Study: TypeAlias = StrPath | Mapping[str, Any]
Columns: TypeAlias = str | Sequence[str]
Duration: TypeAlias = str | datetime.timedelta | Literal[0]
R = TypeVar("R", bound=Result)


def run(
    study: Study,
    log: Table | None = None,
    *,
    rows: Table | None = None,
    labels: Table | None = None,
    sources: Mapping[str, Table] | None = None,
    model: Model | None = None,
    features: Features | None = None,
    out: StrPath | None = None,
    progress: Progress = None,
    **options: Option,
) -> Run:
    """Runs a study, which is the path of a study file or a dict with the same keys.

    log, rows, labels and each of sources take the place of that table's path in the study. model is a
    fitted estimator, or a function from a DataFrame of features to scores. features is a function
    of rows and events that takes the place of the study's features. Without out, the run folder
    is temporary. The other keywords are the flags of `latelab run`, such as seeds=2.

    If log or any of sources is a Spark DataFrame, the study runs on that frame's cluster.
    """
    with _command("run", out, progress, options) as command:
        log, sources = command.take_spark(log, sources or {})
        command.add_study(study, log, rows, labels, sources)
        command.services = services(model, features)
        result = command.finish(Run)
    result._model, result._features = model, features
    return result


def training_set(
    study: Study,
    pipeline: str,
    log: Table | None = None,
    *,
    rows: Table | None = None,
    labels: Table | None = None,
    sources: Mapping[str, Table] | None = None,
    features: Features | None = None,
    progress: Progress = None,
    **options: Option,
) -> pd.DataFrame:
    """Returns the training and test rows as a pipeline, such as "dropped@15m", would have served them.

    The column part says which is which. The other arguments are as in run().
    """
    with _command("run", None, progress, {"training_set": pipeline, **options}, ".parquet") as command:
        log, sources = command.take_spark(log, sources or {})
        command.add_study(study, log, rows, labels, sources)
        command.services = services(None, features)
        warn({"sentence": sentence, "code": "", "about": ""} for sentence in command.call().warnings)
        served = pd.read_parquet(command.folder)
        command.workspace.remove()
    return served


def audit(
    study: Study,
    served: Table,
    *,
    log: Table | None = None,
    rows: Table | None = None,
    labels: Table | None = None,
    sources: Mapping[str, Table] | None = None,
    model: Model | None = None,
    features: Features | None = None,
    out: StrPath | None = None,
    progress: Progress = None,
    **options: Option,
) -> Audit:
    """Holds a study against the features that production served. The other arguments are as in run()."""
    with _command("audit", out, progress, options) as command:
        command.add_table("--served=", "served", served)
        command.add_study(study, log, rows, labels, sources)
        command.services = services(model, features)
        return command.finish(Audit)


def profile(
    log: Table | None = None,
    *,
    event_time: str | None = None,
    arrival_time: str | None = None,
    partition: Columns | None = None,
    key: Columns | None = None,
    where: str | None = None,
    by: Columns | None = None,
    percentile: float | None = None,
    save: StrPath | None = None,
    against: StrPath | None = None,
    out: StrPath | None = None,
    progress: Progress = None,
    **options: Option,
) -> Profile:
    """Measures how late a log's events are. Each keyword is a flag of `latelab profile`, and the others work too."""
    with _command("profile", out, progress, _flags_among(locals())) as command:
        command.add_log(log)
        return command.finish(Profile)


def replay(
    log: Table,
    *,
    event_time: str | None = None,
    arrival_time: str | None = None,
    partition: Columns | None = None,
    key: Columns | None = None,
    where: str | None = None,
    engine: str | Sequence[str] | None = None,
    window: str | None = None,
    watermark: Duration | Sequence[Duration] | None = None,
    lateness: Duration | Sequence[Duration] | None = None,
    idle: Duration | Sequence[Duration] | None = None,
    dedup: Columns | None = None,
    join: Table | None = None,
    max_lost: str | float | None = None,
    max_wait: Duration | None = None,
    survive: Duration | None = None,
    job: StrPath | None = None,
    value: str | None = None,
    out: StrPath | None = None,
    progress: Progress = None,
    **options: Option,
) -> Replay:
    """Shows what an engine would emit and drop. Each keyword is a flag of `latelab replay`, and the others work too."""
    with _command("replay", out, progress, {"out_format": "parquet", **_flags_among(locals())}) as command:
        command.add_log(log, join)
        return command.finish(Replay)


def tune(
    log: Table,
    *,
    event_time: str | None = None,
    arrival_time: str | None = None,
    partition: Columns | None = None,
    key: Columns | None = None,
    where: str | None = None,
    engine: str | None = None,
    window: str | None = None,
    watermark: Duration | None = None,
    lateness: Duration | None = None,
    idle: Duration | None = None,
    dedup: Columns | None = None,
    join: Table | None = None,
    max_lost: str | float | None = None,
    max_wait: Duration | None = None,
    survive: Duration | None = None,
    job: StrPath | None = None,
    save: StrPath | None = None,
    out: StrPath | None = None,
    progress: Progress = None,
    **options: Option,
) -> Tuning:
    """Finds the watermark to deploy. Each keyword is a flag of `latelab tune`, and the others work too."""
    with _command("tune", out, progress, _flags_among(locals())) as command:
        command.add_log(log, join)
        return command.finish(Tuning)


def _flags_among(arguments: Mapping[str, object]) -> dict[str, Option]:
    """Returns those of a function's arguments that are passed on as flags."""
    named = {name: value for name, value in arguments.items() if name not in {"log", "join", "out", "progress"}}
    return cast("dict[str, Option]", named.pop("options")) | cast("dict[str, Option]", named)


@dataclass
class _Command:
    """A command line that is being put together, with the files that it needs."""

    workspace: Workspace
    folder: Path
    progress: Progress
    arguments: list[str]
    stdin: str = ""
    services: list[Service] = field(default_factory=list)
    spark_frames: "dict[str, SparkFrame]" = field(default_factory=dict)

    def take_spark(self, log: Table | None, sources: Mapping[str, Table]) -> tuple[Table | None, dict[str, Table]]:
        """Leaves the logs that are Spark's to their cluster, and returns the others."""
        logs = {"log": log} | {f"sources.{name}": table for name, table in sources.items()}
        self.spark_frames = {key: table for key, table in logs.items() if is_spark(table)}
        if any(".connect." in type(table).__module__ for table in self.spark_frames.values()):
            raise LatelabError("a session of Spark Connect cannot run a study: use a classic one, or spark-submit")
        if self.spark_frames:
            self.arguments.append("--spark=session")
        return None if is_spark(log) else log, {name: table for name, table in sources.items() if not is_spark(table)}

    def add_table(self, prefix: str, name: str, table: Table | None) -> None:
        if table is not None:
            self.arguments += [prefix + path for path in self.workspace.paths(name, table)]

    def add_log(self, log: Table | None, join: Table | None = None) -> None:
        self.add_table("--join=", "join", join)
        self.arguments.append("--")
        self.add_table("", "log", log)

    def add_study(
        self,
        study: Study,
        log: Table | None,
        rows: Table | None,
        labels: Table | None,
        sources: Mapping[str, Table] | None,
    ) -> None:
        self.add_table("--path=log=", "log", log)
        self.add_table("--path=rows=", "rows", rows)
        self.add_table("--path=label=", "labels", labels)
        for name, table in (sources or {}).items():
            self.add_table(f"--path=sources.{name}=", name, table)
        if isinstance(study, Mapping):
            self.stdin = json.dumps(study, indent=1, ensure_ascii=False, default=_study_value)
        self.arguments += ["--", "-" if isinstance(study, Mapping) else os.fspath(study)]

    def call(self) -> Answer:
        try:
            with self._spark() as environment:
                return call(self.arguments, self.progress, stdin=self.stdin, services=self.services, more=environment)
        except LatelabError as error:
            # The lines of a study that was a dict are none that the caller has seen.
            message = re.sub(r"^study line \d+:", "study:", str(error))
            error.args = (self.workspace.shorten(message),)
            raise

    def finish(self, kind: type[R]) -> R:
        answer = self.call()
        result = kind(self.folder)
        result._text, result._workspace = self.workspace.shorten(answer.text.rstrip()), self.workspace
        warn(result.doubts)
        return result

    def _spark(self) -> contextlib.AbstractContextManager[dict[str, str]]:
        if not self.spark_frames:
            return contextlib.nullcontext({})
        from latelab._spark import serving  # which needs pyspark

        return serving(self.spark_frames)


@contextlib.contextmanager
def _command(
    name: str, out: StrPath | None, progress: Progress, options: Mapping[str, Option], ending: str = ""
) -> Iterator[_Command]:
    temp_dir = options.get("temp_dir")
    workspace = Workspace(None if temp_dir is None else spell(temp_dir))
    folder = workspace.folder / (name + ending) if out is None else Path(out)
    try:
        yield _Command(workspace, folder, progress, [name, f"--out={folder}", *flags(options)])
    except BaseException:
        workspace.remove()  # now, since a notebook keeps the last traceback, and so the workspace
        raise


def _study_value(value: object) -> object:
    """Returns what stands in a study for a value that JSON lacks."""
    if isinstance(value, datetime.timedelta | datetime.date | os.PathLike):
        return spell(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a study cannot hold a {type(value).__name__}: pass frames as log, rows, labels or sources")
