"""What a command wrote to its folder, as DataFrames."""

import html
import json
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from latelab._errors import LatelabError
from latelab._frames import StrPath, Workspace

# The columns that hold names. One such as 007 or NA must stay text.
_NAMES = ("schedule", "delays", "policy", "feature", "segment", "source", "target", "key")
_TIMES = ("cutoff", "start", "end", "event_time", "stamped_time", "arrival_time", "first_arrival", "last_arrival")
# The apostrophe that keeps a spreadsheet from taking a name for a formula.
_FORMULA_GUARD = re.compile(r"^'(?=[' ]*[=+\-@\t\r\n])(?![' ]*[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)")


def frame(records: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Returns JSON objects as rows. The key p99 inside lag_s becomes the column lag_s_p99."""
    return _with_times(pd.json_normalize([dict(record) for record in records], sep="_"))


def _with_times(table: pd.DataFrame) -> pd.DataFrame:
    for name in table.columns:
        if name in _TIMES or name.endswith("_cutoff"):
            table[name] = pd.to_datetime(table[name], utc=True, format="ISO8601")
    return table


def _read_csv(path: Path) -> pd.DataFrame:
    table = pd.read_csv(
        path, dtype=dict.fromkeys(_NAMES, str), keep_default_na=False, na_values=[""], float_precision="round_trip"
    )
    for name in table.columns.intersection(list(_NAMES)):
        table[name] = table[name].str.replace(_FORMULA_GUARD, "", regex=True)
    return _with_times(table)


class Result:
    """An output folder. A notebook shows its report, and print() what the command printed."""

    _FILE: ClassVar[str]

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder).absolute()
        try:
            self.json: dict[str, Any] = json.loads((self.folder / self._FILE).read_bytes())
        except (OSError, ValueError) as error:
            raise LatelabError(f"cannot read {self._FILE} in {self.folder}: {error}") from error
        self._text = f"{type(self).__name__}({str(self.folder)!r})"
        self._workspace: Workspace | None = None  # keeps temporary files for as long as this result

    @property
    def report(self) -> Path:
        """The report, one page that works offline."""
        return self.folder / "report.html"

    @property
    def doubts(self) -> list[dict[str, Any]]:
        """The warnings, each with its code, about and sentence."""
        return list(self.json.get("doubts") or [])

    def table(self, name: str) -> pd.DataFrame:
        """Reads one of the folder's tables, such as per_seed, late or rows/true."""
        if (path := self.folder / f"{name}.parquet").is_file():
            return pd.read_parquet(path)
        if (path := self.folder / f"{name}.csv").is_file():
            return _read_csv(path)
        tables = sorted(path for path in self.folder.rglob("*") if path.suffix in (".csv", ".parquet"))
        names = ", ".join(path.relative_to(self.folder).with_suffix("").as_posix() for path in tables)
        raise LatelabError(f"there is no table {name} in {self.folder}, which has {names or 'none'}")

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        # Without a base of its own, a link to a section would load the notebook's address into the frame.
        page = self.report.read_text(encoding="utf-8").replace("<title>", '<base href="about:srcdoc"><title>', 1)
        page = html.escape(page)
        style = "width:100%;height:720px;border:0"
        return f'<iframe title="latelab report" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


class Profile(Result):
    """How late a log's events are."""

    _FILE = "profile.json"

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for the whole log, and then one for each group of by."""
        return frame([self.json["overall"], *(self.json.get("groups") or [])])

    @property
    def drifted(self) -> bool:
        """Whether the log fails to show that it keeps to the profile given as against."""
        drift = self.json.get("drift")
        return drift is not None and not drift.get("holds", not drift["drifted"])


class Replay(Result):
    """What an engine would emit and drop. table() reads windows, late, pairs or sent."""

    _FILE = "summary.json"

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each job."""
        of_the_folder = ("latelab", "format", "log", "warnings", "doubts", "notes", "budget", *_TIMES)
        jobs = self.json.get("runs") or [self.json]
        return frame({key: value for key, value in job.items() if key not in of_the_folder} for job in jobs)

    @property
    def within_budget(self) -> bool:
        return bool(self.json["within_budget"])


class Tuning(Result):
    """The watermark to deploy, which is the row "deploy" of summary."""

    _FILE = "summary.json"

    @property
    def watermark_s(self) -> float | None:
        """The shortest watermark for this log alone, in seconds, or None if none will do."""
        seconds = self.json["watermark_s"]
        return None if seconds is None else float(seconds)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The costs of the job to deploy, or of the nearest miss, and of the jobs tried beside it."""
        jobs = ("deploy", "nearest", "current", "with_idle", "with_lateness")
        return frame({"job": job, **self.json[job]} for job in jobs if self.json.get(job))

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The loss and the wait at each round watermark."""
        return frame(self.json["curve"])

    @cached_property
    def periods(self) -> pd.DataFrame:
        """A row for each period of the backtest."""
        return frame(self.json["periods"])

    @property
    def settings(self) -> dict[str, str]:
        """The code for the job, by the name of the engine's API."""
        return {setting["api"]: setting["code"] for setting in self.json.get("settings") or []}


class Audit(Result):
    """A study, held against what production served."""

    _FILE = "audit.json"

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each feature, with its verdict."""
        return frame(self.json["features"])

    @cached_property
    def pipelines(self) -> pd.DataFrame:
        """How well each pipeline matches production."""
        return frame(self.json["pipelines"])

    @property
    def matches(self) -> bool:
        return bool(self.json["matches"])
