"""Feast's point-in-time join as feature code. Feast needs an older pandas, and so a Python of its own."""

import tempfile
import unittest
import warnings
from pathlib import Path

import feast
import pandas as pd
from cards import FIGURES, START, STUDY, payments

import latelab

LOG = payments(600)


class FeastTest(unittest.TestCase):
    def test_feast_gives_the_figures_of_an_as_of_join(self) -> None:
        self.enterContext(warnings.catch_warnings(action="ignore"))
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        config = feast.RepoConfig(
            project="cards",
            registry=str(folder / "registry.db"),
            online_store={"type": "sqlite", "path": str(folder / "online.db")},
            offline_store="dask",
            provider="local",
            entity_key_serialization_version=3,
        )
        path = str(folder / "events.parquet")
        LOG.assign(card="1", event_time=START, known_at=START).to_parquet(path)
        card = feast.Entity(name="card", value_type=feast.ValueType.STRING)
        view = feast.FeatureView(
            name="payments",
            entities=[card],
            schema=[feast.Field(name="amount", dtype=feast.types.Float64)],
            source=feast.FileSource(path=path, timestamp_field="event_time", created_timestamp_column="known_at"),
        )
        store = feast.FeatureStore(config=config)
        store.apply([card, view])

        def features(rows: pd.DataFrame, events: pd.DataFrame, *, by_created: bool = True) -> object:
            events.dropna(subset="known_at").to_parquet(path)
            asked = rows[["entity", "cutoff"]].drop_duplicates().set_axis(["card", "event_timestamp"], axis=1)
            found = store.get_historical_features(asked, ["payments:amount"], filter_by_created_timestamp=by_created)
            last = found.to_df().rename(columns={"card": "entity", "event_timestamp": "cutoff", "amount": "before"})
            return rows[["row", "entity", "cutoff"]].merge(last, how="left")

        study = STUDY | {"model": {"kind": "formula", "score": "before"}, "policies": ["kept", "dropped"]}
        own = latelab.run(study, log=LOG, features=features)
        expected = latelab.run(study | {"features": {"before": {"agg": "last", "of": "amount"}}}, log=LOG)
        self.assertGreater(expected.summary.rows_differ.min(), 0)
        columns = [*FIGURES, "rows_differ"]
        pd.testing.assert_frame_equal(own.summary[columns], expected.summary[columns])
        # By default Feast uses the created time only to break ties.
        with self.assertRaisesRegex(latelab.LatelabError, "ignores known_at"):
            latelab.run(study, log=LOG, features=lambda rows, events: features(rows, events, by_created=False))
