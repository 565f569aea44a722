"""A finished run, and the questions that can be put to it."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, overload

import pandas as pd

from latelab._command import Option, call, flags
from latelab._errors import warn
from latelab._features import Features, services
from latelab._frames import StrPath, Table, Workspace
from latelab._model import Model
from latelab._progress import Progress
from latelab._results import Result, frame


@dataclass(frozen=True, repr=False, eq=False)
class Decision:
    """The shortest watermark within a budget, for each policy."""

    qualifies: bool  # whether any policy does
    json: dict[str, Any]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each policy. Its watermark_s is missing if none qualifies."""
        return frame(self.json["policies"])

    def __repr__(self) -> str:
        lines = [self.json["headline"]]
        for choice in self.json["policies"]:
            lines += ["", choice["reason"], *choice["next"]]
            lines += [f"\n{setting['api']}:\n{setting['code']}" for setting in choice["settings"]]
        return "\n".join([*lines, "", *self.json["notes"]]).rstrip()


@dataclass(frozen=True, eq=False)
class Story:
    """One entity at one cutoff: its row in the truth and in each pipeline, and its events."""

    rows: pd.DataFrame
    events: pd.DataFrame
    json: dict[str, Any] = field(repr=False)

    def _repr_html_(self) -> str:
        return self.rows.to_html(max_rows=60) + self.events.to_html(max_rows=60)


class Run(Result):
    """A run folder. Run(folder) opens one that was written earlier; explain() needs its model and its features."""

    _FILE = "run.json"

    def __init__(self, folder: StrPath, model: Model | None = None, features: Features | None = None) -> None:
        super().__init__(folder)
        self._model, self._features = model, features

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each pipeline, with the columns of summary.csv."""
        return self.table("summary")

    @cached_property
    def remedies(self) -> pd.DataFrame:
        """A row for each pipeline and remedy, with the columns of remedies.csv."""
        return self.table("remedies")

    def choose(self, **budget: Option) -> Decision:
        """Names the shortest watermark within a budget, such as max_loss=0.001, max_differ="1%" or max_wait="1h"."""
        answer = call(["choose", "--json", *flags(budget), str(self.folder)], progress=False)
        decision = Decision(answer.ok, json.loads(answer.text))
        warn(decision.json["doubts"])
        return decision

    def compare(self, *others: "Run | str") -> pd.DataFrame:
        """Gives paired differences, the second minus the first.

        compare("kept", "dropped") is of two pipelines, and compare(other_run) of those that two runs share.
        Names of one or two pipelines may follow the other run.
        """
        operands = [str(other.folder) if isinstance(other, Run) else other for other in others]
        differences = json.loads(call(["compare", "--json", "--", str(self.folder), *operands], progress=False).text)
        warn([doubt for difference in differences for doubt in difference.pop("doubts")])
        table = frame(differences)
        return table[sorted(table.columns, key=lambda name: not str(name).startswith(("from_", "to_")))]

    @overload
    def explain(
        self, entity: None = None, *, log: Table | None = None, progress: Progress = None, **options: Option
    ) -> pd.DataFrame: ...

    @overload
    def explain(
        self, entity: str | int, *, log: Table | None = None, progress: Progress = None, **options: Option
    ) -> Story: ...

    def explain(
        self, entity: str | int | None = None, *, log: Table | None = None, progress: Progress = None, **options: Option
    ) -> pd.DataFrame | Story:
        """Follows one entity through every pipeline or, with none, lists those that were served worst.

        log is the run's log, if that has moved or was a frame in an earlier session.
        """
        workspace = Workspace()
        try:
            moved = [] if log is None else [f"--log={path}" for path in workspace.paths("log", log)]
            arguments = ["explain", "--json", *moved, *flags({"entity": entity, **options}), str(self.folder)]
            answer = json.loads(call(arguments, progress, services=services(self._model, self._features)).text)
        finally:
            workspace.remove()
        return frame(answer) if entity is None else _story(answer)


def _story(story: dict[str, Any]) -> Story:
    served = [{"policy": "truth", "watermark_s": None, **story["truth"]}, *story["pipelines"]]
    values = pd.DataFrame([row["values"] for row in served], columns=story["features"], dtype=float)
    rows = frame(served).drop(columns="values").join(values, rsuffix="_feature")
    return Story(rows, frame(story["events"]), story)
