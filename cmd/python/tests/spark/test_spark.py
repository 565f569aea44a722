"""Tests of the installed package on a cluster. TestWheel runs them, and names the folders in SHARED and MANUAL."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
import warnings
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

import latelab

SHARED = Path(os.environ["SHARED"])
STUDY = {
    "time_zone": "Asia/Tokyo",
    "log": {"entity": "customer", "event_time": "event_time", "arrival_time": "arrival_time", "unit": "order"},
    "features": {"lines": {"agg": "count", "over": "60d"}, "spend": {"agg": "sum", "of": "amount"}},
    "label": {"where": "not returned", "within": "30d"},
    "schedules": {
        "monthly": {
            "train": {"from": "2025-04-01", "to": "2025-06-01", "every": "1mo"},
            "test": {"from": "2025-08-01", "to": "2025-10-01", "every": "1mo"},
        }
    },
    "delays": {"slow": {"exponential": {"mean": "1d"}}},
    "policies": ["dropped", "flink"],
    "watermarks": [0, "6h"],
    "seeds": 2,
    "draws": 20,
}


def summary(run: latelab.Run) -> bytes:
    return (run.folder / "summary.csv").read_bytes()


def ancestors(pid: int) -> dict[int, bytes]:
    """Returns the command lines of a process and of those that started it."""
    lines = {}
    with contextlib.suppress(OSError):  # one of them has ended
        while pid > 1:
            lines[pid] = Path(f"/proc/{pid}/cmdline").read_bytes()
            pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    return lines


def kill_a_busy_executor(killed: list[int], ended: threading.Event) -> None:
    """Kills one of this process's own executors, while the binary works on it."""
    while not killed and not ended.is_set():
        for folder in Path("/proc").glob("[0-9]*"):
            family = ancestors(int(folder.name))
            if os.getpid() in family and family[int(folder.name)].endswith(b"spark-worker\0"):
                killed.append(next(pid for pid, line in family.items() if b"ExecutorBackend" in line))
                os.kill(killed[0], signal.SIGKILL)
                return
        time.sleep(0.02)


class ClusterTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.enterClassContext(contextlib.chdir(cls.enterClassContext(tempfile.TemporaryDirectory())))
        cls.spark = cls.enterClassContext(SparkSession.builder.master("local-cluster[2,1,1024]").getOrCreate())
        generate = ["generate", "shop", "--events", "5000", "--out", "shop.parquet"]
        subprocess.run([Path(sys.executable).with_name("latelab"), *generate], check=True, capture_output=True)

    def setUp(self) -> None:
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def test_flights_from_frames(self) -> None:
        study = SHARED / "flights/study.yaml"
        flights, weather, rows = (
            self.spark.read.parquet(str(study.with_name(f"{name}.parquet")))
            for name in ("flights", "weather", "scored")
        )
        run = latelab.run(study, sources={"flights": flights, "weather": weather}, rows=rows)
        self.assertEqual(summary(run), summary(latelab.run(study)))

    def test_umts_from_a_frame_that_was_shuffled(self) -> None:
        study = SHARED / "studies/umts.yaml"
        log = self.spark.read.csv(str(SHARED / "arrivals/umts-phones.csv"), sep=";", header=True, inferSchema=True)
        run = latelab.run(study, log=log.repartition(3))
        self.assertEqual(summary(run), summary(latelab.run(study)))
        with self.assertRaisesRegex(latelab.LatelabError, "name the log"):
            run.explain()

    def test_retail_from_a_frame_while_an_executor_is_killed(self) -> None:
        study, killed, ended = SHARED / "studies/retail-formula.yaml", [], threading.Event()
        killer = threading.Thread(target=kill_a_busy_executor, args=[killed, ended])
        self.addCleanup(ended.set)

        def progress(stage: str, done: int, total: int) -> None:
            if stage == "serving shards" and killer.ident is None:
                killer.start()

        log = self.spark.read.parquet(str(SHARED / "retail/online_retail_ii.parquet"))
        run = latelab.run(study, log=log, progress=progress)
        self.assertEqual(len(killed), 1)
        self.assertEqual(summary(run), summary(latelab.run(study)))

    def test_an_engine_and_a_trained_model_on_untidy_files_and_a_union(self) -> None:
        events = pq.read_table("shop.parquet")
        wall = events["event_time"].cast(pa.timestamp("ns")).combine_chunks()
        nested = events.append_column("made", pa.StructArray.from_arrays([wall], ["at"]))
        pq.write_to_dataset(nested, "by [kind]", partition_cols=["returned"])
        pq.write_table(events[:2000], "b.parquet")
        pq.write_table(events[2000:], "a.parquet")
        study = {key: value for key, value in STUDY.items() if key != "log"}
        study["sources"] = {
            "folder": {**STUDY["log"], "event_time": "made.at"},
            "frame": {**STUDY["log"], "where": "row > 1000", "id": "order"},
        }
        study["label"] = {**STUDY["label"], "source": "frame"}
        study["features"] = {"kept": {"source": "folder", "agg": "sum", "of": "amount", "where": "not returned"}}
        union = self.spark.read.parquet("b.parquet").union(self.spark.read.parquet("a.parquet"))
        run = latelab.run(study, sources={"folder": "by [kind]", "frame": union})
        alone = latelab.run(study, sources={"folder": "by [kind]", "frame": "shop.parquet"})
        self.assertEqual(summary(run), summary(alone))

    def test_errors_are_latelabs_own_and_leave_the_session_as_it_was(self) -> None:
        log = self.spark.read.parquet("shop.parquet")
        spoiled = log.selectExpr("* except (amount)", "if(amount > 50, 'many', string(amount)) amount")
        for message, study, tables in [
            ("log.fix_clocks: this does not", {**STUDY, "log": {**STUDY["log"], "fix_clocks": "order"}}, {"log": log}),
            ("given for sources.sales, but the study has only log", STUDY, {"sources": {"sales": log}}),
            ('^the DataFrame of log row \\d+, column "amount": "many"', STUDY, {"log": spoiled}),
        ]:
            with self.subTest(message), self.assertRaisesRegex(latelab.LatelabError, message):
                latelab.run(study, **tables)
        with self.assertRaisesRegex(latelab.LatelabError, "which only run"):
            latelab.profile(log)
        self.assertEqual(self.spark.conf.get("spark.sql.legacy.parquet.nanosAsLong"), "false")
        self.assertEqual(self.spark.sparkContext._jsc.getPersistentRDDs().size(), 0)

    def test_the_manuals_page(self) -> None:
        page = Path(os.environ["MANUAL"], "spark.md").read_text()
        Path("study.yaml").write_text(re.search(r"```yaml file=study.yaml\n(.*?)```", page, re.DOTALL)[1])
        names = {}
        exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)  # noqa: S102
        self.assertEqual(summary(names["result"]), summary(latelab.run("study.yaml")))
