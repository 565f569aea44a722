"""The user's own feature code, held to the built-in features."""

import contextlib
import tempfile
import unittest
import warnings

import duckdb
import numpy as np
import pandas as pd
import polars as pl
from cards import BUILT_IN, FIGURES, STUDY, payments
from sklearn.linear_model import LogisticRegression

import latelab


def with_duckdb(rows: pd.DataFrame, events: pd.DataFrame) -> object:
    return duckdb.sql("""
        SELECT r."row", count(e.card) AS recent, coalesce(sum(e.amount), 0) AS spent
        FROM rows r LEFT JOIN events e
          ON e.card = r.entity AND e.known_at <= r.cutoff AND e.made >= r.cutoff - INTERVAL 3 HOUR
        GROUP BY ALL""").df()


def with_polars(rows: pd.DataFrame, events: pd.DataFrame) -> object:
    counts = (pl.col("known_at") <= pl.col("cutoff")) & (pl.col("event_time") >= pl.col("cutoff").dt.offset_by("-3h"))
    pairs = pl.from_pandas(rows[["row", "entity", "cutoff"]]).join(
        pl.from_pandas(events), left_on="entity", right_on="card", how="left"
    )
    return pairs.group_by("row").agg(recent=counts.sum(), spent=pl.col("amount").filter(counts).sum())


def with_pandas(rows: pd.DataFrame, events: pd.DataFrame) -> object:
    pairs = rows[["row", "entity", "cutoff"]].merge(events, left_on="entity", right_on="card")
    pairs = pairs[(pairs.known_at <= pairs.cutoff) & (pairs.event_time >= pairs.cutoff - pd.Timedelta("3h"))]
    found = pairs.groupby("row").amount.agg(recent="count", spent="sum")
    return rows.join(found, on="row").fillna({"recent": 0, "spent": 0})  # with the rows' own columns


class FeaturesTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.enterClassContext(warnings.catch_warnings(action="ignore", category=latelab.LatelabWarning))
        cls.enterClassContext(contextlib.chdir(cls.enterClassContext(tempfile.TemporaryDirectory())))
        cls.log = payments()
        cls.built_in = latelab.run(STUDY | {"features": BUILT_IN}, log=cls.log)

    def test_each_library_gives_the_figures_of_the_built_in_features(self) -> None:
        self.assertNotEqual(self.built_in.summary.metric_change.abs().max(), 0)
        for features in (with_duckdb, with_polars, with_pandas):
            with self.subTest(features.__name__):
                own = latelab.run(STUDY, log=self.log, features=features)
                pd.testing.assert_frame_equal(own.summary[FIGURES], self.built_in.summary[FIGURES])

    def test_an_estimator_is_retrained_on_them(self) -> None:
        study = STUDY | {"remedies": ["retrain"], "policies": ["dropped"], "delays": {"logged": "logged"}}
        served = latelab.training_set(study, "dropped@0", self.log, features=with_duckdb)
        built_in = latelab.training_set(study | {"features": BUILT_IN}, "dropped@0", self.log)
        pd.testing.assert_frame_equal(served.drop(columns="has_row"), built_in.drop(columns="has_row"))
        self.assertEqual(list(served.label), list(self.log.fraud[served.id.astype(int)]))

        train = served[served.part == "train"]
        model = LogisticRegression().fit(train[["recent", "spent", "amount"]], train.label)
        own = latelab.run(study, log=self.log, features=with_duckdb, model=model)
        expected = latelab.run(study | {"features": BUILT_IN}, log=self.log, model=model)
        self.assertIn("retrain", list(own.remedies.remedy))
        pd.testing.assert_frame_equal(own.remedies, expected.remedies)
        self.assertEqual(own.explain("7").json["features"], ["recent", "spent"])

    def test_audit_takes_them(self) -> None:
        study = STUDY | {"policies": ["dropped"], "watermarks": [0], "delays": {"logged": "logged"}}
        served = latelab.training_set(study, "dropped@0", self.log, features=with_duckdb).query("part == 'test'")
        self.assertTrue(latelab.audit(study, served, log=self.log, features=with_duckdb).matches)
        in_cents = served.assign(spent=100 * served.spent)
        self.assertFalse(latelab.audit(study, in_cents, log=self.log, features=with_duckdb).matches)

    def test_sources_come_by_name_and_a_feature_may_be_text(self) -> None:
        def features(rows: pd.DataFrame, *, payments: pd.DataFrame, logins: pd.DataFrame) -> object:
            last = duckdb.sql("""
                SELECT r."row", arg_max(l.country, l.event_time) AS seen_in
                FROM rows r LEFT JOIN logins l ON l.card = r.entity AND l.known_at <= r.cutoff GROUP BY ALL""").pl()
            return last.join(with_polars(rows, payments), on="row").cast({"seen_in": pl.Categorical})

        study = {key: STUDY[key] for key in STUDY.keys() - {"log", "delays"}} | {
            "sources": {"payments": STUDY["log"], "logins": STUDY["log"] | {"policy": "kept"}},
            "model": {"kind": "formula", "score": 'recent + ((seen_in ?? "") == country ? 0 : 2)'},
            "policies": ["dropped"],
        }
        built_in = {name: feature | {"source": "payments"} for name, feature in BUILT_IN.items()}
        built_in["seen_in"] = {"source": "logins", "agg": "last", "of": "country"}
        sources = {"payments": self.log, "logins": self.log[::3]}
        own = latelab.run(study, sources=sources, features=features)
        expected = latelab.run(study | {"features": built_in}, sources=sources)
        pd.testing.assert_frame_equal(own.summary[FIGURES], expected.summary[FIGURES])

    def test_code_that_cannot_be_trusted_stops_the_run(self) -> None:
        def leaks(rows: pd.DataFrame, events: pd.DataFrame) -> object:
            honest = pd.DataFrame(with_duckdb(rows, events))
            return honest.assign(ever=honest.row.map(rows.set_index("row").entity.map(events.card.value_counts())))

        def fails(rows: pd.DataFrame, events: pd.DataFrame) -> object:
            raise ValueError("no such table")

        for message, features in {
            "ignores known_at.* ever of": leaks,
            "different answers": lambda rows, events: rows[["row"]].assign(n=np.random.random(len(rows))),
            "and not row": lambda rows, events: pd.DataFrame(with_duckdb(rows, events)).query("recent > 0"),
            "must return a pandas": lambda rows, events: None,
        }.items():
            with self.subTest(message), self.assertRaisesRegex(latelab.LatelabError, message):
                latelab.run(STUDY, log=self.log, features=features)
        with self.assertRaisesRegex(ValueError, "no such table"):
            latelab.run(STUDY, log=self.log, features=fails)
