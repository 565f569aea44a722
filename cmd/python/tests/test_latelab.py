"""Tests of the installed package. TestWheel, in cmd/latelab, installs it and runs them."""

import contextlib
import datetime
import gc
import io
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
import warnings
from pathlib import Path

import lightgbm
import pandas as pd
import polars as pl
import pyarrow as pa
import xgboost
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import latelab

TIMES = {"event_time": "event_time", "arrival_time": "arrival_time"}
STUDY = {
    "log": {"entity": "customer", **TIMES},
    "features": {
        "lines": {"agg": "count", "over": "60d", "default": 0},
        "spend": {"agg": "sum", "of": "amount", "default": 0},
    },
    "label": {"where": "not returned", "within": datetime.timedelta(days=30)},
    "model": {"kind": "formula", "score": "lines"},
    "schedules": {"monthly": {"test": {"from": datetime.date(2025, 8, 1), "to": "2025-10-01", "every": "1mo"}}},
    "watermarks": [0, "6h"],
    "seeds": 1,
    "draws": 20,
}


def command(*arguments: str) -> str:
    script = Path(sys.executable).with_name("latelab")
    return subprocess.run([script, *arguments], check=True, capture_output=True, text=True).stdout


class PackageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.enterClassContext(contextlib.chdir(cls.enterClassContext(tempfile.TemporaryDirectory())))
        command("generate", "shop", "--events", "5000", "--out", "shop.parquet")
        cls.events = pd.read_parquet("shop.parquet")
        with warnings.catch_warnings(action="ignore"):
            cls.plain = latelab.run(STUDY, log="shop.parquet", export_rows=True)
        cls.truth = cls.plain.table("rows/true")

    def setUp(self) -> None:
        self.enterContext(warnings.catch_warnings(action="ignore", category=latelab.LatelabWarning))
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_as_plain(self, result: latelab.Run) -> None:
        pd.testing.assert_frame_equal(result.summary, self.plain.summary, check_exact=True)

    def test_names_like_formulas_come_back_as_they_were(self) -> None:
        names = ["-1.2.3", "=1+1", "-1e5", "'-1e5", "'=a", "+", "-1.5", "'a"]
        log = self.events.assign(group=[names[c % len(names)] for c in pd.factorize(self.events.customer)[0]])
        result = latelab.run({**STUDY, "segment": "group"}, log=log)
        self.assertEqual(set(result.table("segments").segment), set(names))

    def test_retrain_fits_a_clone_on_the_served_rows(self) -> None:
        train = {"from": "2025-04-01", "to": "2025-07-01", "every": "1mo"}
        schedules = {"monthly": {"train": train, "test": {"from": "2025-08-01", "to": "2025-10-01", "every": "1mo"}}}
        study = {**STUDY, "schedules": schedules, "policies": ["dropped"], "watermarks": [0], "metric": "log_loss"}
        names = ["lines", "spend"]
        served = {}
        for part, cutoffs in schedules["monthly"].items():
            only = {**study, "metric": "roc_auc", "schedules": {"monthly": {"test": cutoffs}}}
            served[part] = latelab.run(only, log="shop.parquet", export_rows=True).table("rows/served")
        model = LogisticRegression(C=0.01).fit(self.truth[names], self.truth.label)
        fitted = model.coef_.copy()
        again = LogisticRegression(C=0.01).fit(served["train"][names], served["train"].label)
        losses = [log_loss(g.label, again.predict_proba(g[names])) for _, g in served["test"].groupby("cutoff")]

        study["remedies"] = ["retrain"]
        remedies = latelab.run(study, log="shop.parquet", model=model).remedies
        self.assertAlmostEqual(remedies.metric_after.item(), sum(losses) / len(losses), places=6)
        self.assertEqual(model.coef_.tolist(), fitted.tolist())
        with self.assertRaisesRegex(latelab.LatelabError, "needs an estimator with a fit method"):
            latelab.run(study, log="shop.parquet", model=lambda rows: model.predict_proba(rows[names])[:, 1])

    def test_summary_is_the_commands(self) -> None:
        study = self.plain.json["study"]
        Path("study.json").write_text(json.dumps(study))
        command("run", "study.json", "--out", "by-command")
        self.assert_as_plain(latelab.Run("by-command"))
        header = Path("by-command/summary.csv").read_text().splitlines()[0]
        self.assertEqual(",".join(self.plain.summary.columns), header)
        self.assertGreater(self.plain.summary.rows_differ.max(), 0)

    def test_every_kind_of_frame_gives_the_same_figures(self) -> None:
        categories = self.events.astype({"customer": "category"})
        frames = {
            "pandas with an index": categories.set_index("event_time"),
            "polars": pl.read_parquet("shop.parquet"),
            "polars with categories": pl.from_pandas(categories),
            "arrow in batches": pa.Table.from_pandas(self.events).to_reader(max_chunksize=700),
        }
        for name, log in frames.items():
            with self.subTest(name):
                self.assert_as_plain(latelab.run(STUDY, log=log))

    def test_frames_replace_the_tables_of_a_study_file(self) -> None:
        study = {key: STUDY[key] for key in ("features", "watermarks", "seeds", "draws")} | {
            "log": {"path": "gone.csv", "format": "csv", "separator": ";", "decimal": "comma", **STUDY["log"]},
            "rows": {"path": "gone.csv", "entity": "entity", "time": "cutoff"},
            "label": {"entity": "entity", "time": "cutoff", "column": "label"},
        }
        (self.scratch / "study.yaml").write_text(json.dumps(study))
        rows = self.truth.sample(frac=0.5, random_state=0)
        seen = set()

        def model(given: pd.DataFrame) -> pd.Series:
            seen.update(given.columns)
            return given.lines

        result = latelab.run(
            self.scratch / "study.yaml", log=self.events, rows=rows[["entity", "cutoff"]], labels=rows, model=model
        )
        self.assertEqual(set(result.summary.rows), {len(rows)})
        self.assertEqual(seen, {"lines", "spend"})

    def test_a_function_that_cannot_be_pickled_scores_in_this_thread(self) -> None:
        lock, threads = threading.Lock(), set()

        def model(rows: pd.DataFrame) -> pd.Series:
            with lock:
                threads.add(threading.current_thread())
            return rows.lines

        self.assert_as_plain(latelab.run(STUDY, log=self.events, model=model))
        self.assertEqual(threads, {threading.current_thread()})

    def test_an_estimator_gets_its_columns_by_name(self) -> None:
        inputs = self.truth[["spend", "lines"]]
        fitted = LogisticRegression().fit(inputs, self.truth.label)
        scores = latelab.run(STUDY, log=self.events, model=fitted, export_rows=True).table("rows/true").score
        pd.testing.assert_series_equal(scores, pd.Series(fitted.predict_proba(inputs)[:, 1], name="score"))

        other = LogisticRegression().fit(inputs.rename(columns={"spend": "age"}), self.truth.label)
        with self.assertRaisesRegex(latelab.LatelabError, "fitted on age, .* are lines, spend"):
            latelab.run(STUDY, log=self.events, model=other)

        unnamed = LogisticRegression().fit(inputs.to_numpy(), self.truth.label)
        with self.assertRaisesRegex(latelab.LatelabError, "does not know its inputs by name"):
            latelab.run(STUDY, log=self.events, model=unnamed)

        worded = LogisticRegression().fit(inputs, self.truth.label.map({1: "bought", 0: "left"}))
        with self.assertRaisesRegex(latelab.LatelabError, "which is positive"):
            latelab.run(STUDY, log=self.events, model=worded)

    def test_a_series_is_matched_by_its_index(self) -> None:
        for model in (lambda rows: rows.lines.sort_values(), lambda rows: rows.reset_index().lines.sort_values()):
            self.assert_as_plain(latelab.run(STUDY, log=self.events, model=model))
        with self.assertRaisesRegex(latelab.LatelabError, "which score is whose"):
            latelab.run(STUDY, log=self.events, model=lambda rows: rows.lines.sort_values().droplevel("cutoff"))
        with self.assertRaisesRegex(latelab.LatelabError, "in the order of the rows"):
            latelab.run(STUDY, log=self.events, model=lambda rows: rows.lines.sort_values().to_numpy())

    def test_xgboost_gets_its_missing_value_and_its_categories(self) -> None:
        rows = self.truth[["entity", "cutoff", "label"]].assign(
            age=self.truth.spend.where(self.truth.index % 4 > 0, -999),
            tier=pd.Categorical((self.truth.label + self.truth.index % 2).map({0: 3, 1: 10, 2: 20})),
        )
        study = {key: STUDY[key] for key in ("log", "features", "watermarks", "seeds", "draws")}
        study["rows"] = {"entity": "entity", "time": "cutoff", "label": "label"}
        for column in ("age", "tier"):
            inputs = rows[[column]].assign(lines=self.truth.lines)
            fitted = xgboost.XGBClassifier(n_estimators=5, missing=-999, enable_categorical=True).fit(
                inputs, rows.label
            )
            if column == "tier" and not hasattr(xgboost.Booster, "get_categories"):
                with self.assertRaisesRegex(latelab.LatelabError, "does not list them"):
                    latelab.run(study, log=self.events, rows=rows, model=fitted)
                continue
            result = latelab.run(study, log=self.events, rows=rows, model=fitted, export_rows=True)
            self.assertEqual(sorted(result.table("rows/true").score), sorted(fitted.predict_proba(inputs)[:, 1]))

    def test_lightgbm_gets_its_categories(self) -> None:
        rows = self.truth[["entity", "cutoff", "label"]].assign(
            region=pd.Categorical(self.truth.label.map({0: "north", 1: "east"}), ["north", "west", "east"]),
            tier=pd.Categorical(self.truth.index % 3 * 10),
        )
        inputs = rows[["tier", "region"]].assign(lines=self.truth.lines)
        fitted = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(inputs, rows.label)
        study = {key: STUDY[key] for key in ("log", "features", "watermarks", "seeds", "draws")}
        study["rows"] = {"entity": "entity", "time": "cutoff", "label": "label"}
        result = latelab.run(study, log=self.events, rows=rows, model=fitted, export_rows=True)
        self.assertEqual(sorted(result.table("rows/true").score), sorted(fitted.predict_proba(inputs)[:, 1]))

    def test_a_result_outlives_its_frame_and_then_cleans_up(self) -> None:
        log = self.events.copy()
        result = latelab.run(STUDY, log=log, model=lambda rows: rows.lines, temp_dir=self.scratch)
        del log
        gc.collect()
        hurt = result.explain(top=3)
        pd.testing.assert_frame_equal(hurt, self.plain.explain(top=3))
        story = result.explain(hurt.entity[0], cutoff=hurt.cutoff[0])
        self.assertEqual(story.rows.policy[0], "truth")
        self.assertGreater(story.rows.spend.nunique(), 1)
        self.assertEqual(set(result.compare(self.plain).differ_share), {0})
        self.assertTrue(result.choose(max_differ="99%").qualifies)
        self.assertFalse(result.choose(max_differ=0, policy="dropped").qualifies)
        self.assertIn('srcdoc="&lt;!doctype html', result._repr_html_().lower())
        del result
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_a_kept_folder_is_explained_from_the_frame_again(self) -> None:
        latelab.run(STUDY, log=self.events, out=self.scratch / "kept")
        again = latelab.Run(self.scratch / "kept").explain(log=self.events)
        pd.testing.assert_frame_equal(again, self.plain.explain())

    def test_names_stay_text(self) -> None:
        names = ["007", "NA", "=sum"]
        result = latelab.run(STUDY | {"policies": [{"kind": "kept", "name": n} for n in names]}, log=self.events)
        self.assertEqual(list(result.summary.policy.unique()), names)

    def test_doubts_are_warnings_at_the_callers_line(self) -> None:
        early = self.events.assign(arrival_time=self.events.event_time - pd.Timedelta("1h"))
        with warnings.catch_warnings(record=True, action="always") as caught:
            result = latelab.profile(early, **TIMES)
        self.assertTrue(result.doubts)
        self.assertEqual([w.message.code for w in caught], [doubt["code"] for doubt in result.doubts])
        self.assertEqual({w.filename for w in caught}, {__file__})

    def test_tune_and_replay_agree(self) -> None:
        job = {"engine": "flink", "window": "tumbling:1h", "key": ["customer"], "max_lost": 0.01, **TIMES}
        tuned = latelab.tune(self.events, **job)
        shortest = datetime.timedelta(seconds=tuned.watermark_s)
        pair = [shortest - datetime.timedelta(milliseconds=1), shortest]
        replayed = latelab.replay(self.events, watermark=pair, no_tables=True, **job)
        self.assertEqual(list(replayed.summary.within_budget), [False, True])
        self.assertIsNone(latelab.tune(self.events, max_wait="1ms", **job).watermark_s)

    def test_errors_say_what_is_wrong_and_leave_nothing(self) -> None:
        cases = [
            (latelab.LatelabError, "^study: .*customer", {"log": self.events.drop(columns="customer")}),
            (latelab.LatelabError, "^unknown flag: --sedes", {"sedes": 2}),
            (latelab.LatelabError, "has no rows", {"rows": self.truth}),
            (latelab.LatelabError, "column mixed", {"log": pd.DataFrame({"mixed": [1, "a"]})}),
            (latelab.LatelabError, "one score for each row", {"model": lambda rows: [1.0]}),
            (ZeroDivisionError, "division", {"model": lambda rows: 1 / 0}),
            (TypeError, "fitted estimator", {"model": LogisticRegression}),
            (TypeError, "collect", {"log": pl.scan_parquet("shop.parquet")}),
        ]
        for kind, message, arguments in cases:
            with self.subTest(message):
                with self.assertRaisesRegex(kind, message):
                    latelab.run(STUDY, **{"log": self.events, "temp_dir": self.scratch, **arguments})
                self.assertEqual(list(self.scratch.iterdir()), [])

    def test_progress_shows(self) -> None:
        with contextlib.redirect_stderr(io.StringIO()) as shown:
            latelab.run(STUDY, log=self.events, progress=True)
        self.assertRegex(shown.getvalue(), r"\r\w.* 100%")
        self.assertTrue(shown.getvalue().endswith(" \r"))

    @unittest.skipIf(os.name == "nt", "needs POSIX signals")
    def test_an_interrupt_stops_the_work(self) -> None:
        sent = []

        def interrupt(stage: str, done: int, total: int) -> None:
            if not sent:
                sent.append(stage)
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        endless = STUDY | {"delays": {"slow": ["logged", {"scale": 2}]}, "seeds": 1000, "draws": 100_000}
        for model in (None, lambda rows: rows.lines):
            sent.clear()
            with self.assertRaises(KeyboardInterrupt):
                latelab.run(endless, log=self.events, model=model, progress=interrupt, out=self.scratch / "run")
            self.assertEqual(list(self.scratch.iterdir()), [])
            with self.assertRaises(ChildProcessError):
                os.waitpid(-1, os.WNOHANG)
