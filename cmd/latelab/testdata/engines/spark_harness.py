"""Runs printed code on a local Spark, as Harness.java does on the other engines.

The arguments are the connector's jars, the broker, and the folder of the code.
"""

import sys
import traceback
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.streaming import StreamingQuery


def lines(results: DataFrame) -> list[str]:
    if "events" in results.columns:
        windows = results.select(F.unix_millis(results[0]["start"]), "events").collect()
        return [f"{start} {count}" for start, count in windows]
    sides = ["l.", "r."] if results.columns.count("record_value") > 1 else [""]
    ids = results.select([F.get_json_object(F.col(side + "record_value").cast("string"), "$.id") for side in sides])
    return [" ".join(cell or "" for cell in row) for row in ids.collect()]


def start(spark: SparkSession, brokers: str, folder: Path, name: str, sent: list[str]) -> StreamingQuery:
    given = {"spark": spark, "brokers": brokers, "topic": name + "-left", "left_topic": name + "-left", "right_topic": name + "-right"}
    exec((folder / f"{name}.txt").read_text(encoding="utf-8"), given)  # noqa: S102
    writer = given["writer"].option("checkpointLocation", str(folder / name))
    return writer.foreachBatch(lambda results, _: sent.extend(lines(results))).start()


def main(jars: str, brokers: str, folder: str) -> None:
    settings = {
        "spark.driver.extraClassPath": ":".join(str(jar) for jar in Path(jars).parent.glob("*.jar") if "kafka" in jar.name or "pool" in jar.name),
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": "Asia/Kathmandu",  # the code must not count on the session's
        "spark.ui.showConsoleProgress": "false",
        # These two only save time.
        "spark.sql.streaming.checkpoint.fileChecksum.enabled": "false",
        "spark.sql.streaming.checkpointFileManagerClass": "org.apache.spark.sql.execution.streaming.checkpointing.FileSystemBasedCheckpointFileManager",
    }
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    sent: list[str] = []
    for command, *words in map(str.split, sys.stdin):
        try:
            if command == "start":
                sent.clear()
                start(spark, brokers, Path(folder), words[0], sent)
            for query in spark.streams.active:
                if command == "settle":  # the first may end on an answer from before the records came
                    query.processAllAvailable()
                    query.processAllAvailable()
                elif command == "stop":
                    query.stop()
            print("> ok", ";".join(sent) if command == "sent" else "", flush=True)
        except Exception:  # noqa: BLE001
            traceback.print_exc(file=sys.stdout)
            print("> failed", flush=True)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
