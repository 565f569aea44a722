"""A small log of card payments, and a study of it."""

from typing import Any

import numpy as np
import pandas as pd

START = pd.Timestamp("2026-03-01", tz="UTC")
STUDY: dict[str, Any] = {
    "log": {"entity": "card", "event_time": "made", "arrival_time": "arrived", "id": "id"},
    "inputs": ["amount"],
    "label": {"column": "fraud"},
    "model": {"kind": "formula", "score": "recent * 30 + spent / 9 + amount"},
    "schedules": {"live": {"train": {"to": "2026-03-02"}, "test": {"at": "events", "from": "2026-03-03"}}},
    "delays": {"logged": "logged", "slow": {"exponential": {"mean": "20m"}}},
    "policies": ["kept", "dropped", "flink"],
    "window": "10m",
    "watermarks": [0, "15m"],
    "seeds": 1,
    "draws": 20,
}
BUILT_IN = {
    "recent": {"agg": "count", "over": "3h", "default": 0},
    "spent": {"agg": "sum", "of": "amount", "over": "3h", "default": 0},
}
FIGURES = ["delays", "policy", "watermark_s", "metric_true", "metric_change", "ci_low", "missing_share"]


def payments(count: int = 1500) -> pd.DataFrame:
    dice = np.random.default_rng(7)
    made = START + pd.to_timedelta(np.sort(dice.choice(5 * 86400, count, replace=False)), "s")
    lags = pd.to_timedelta(dice.choice([1, 1, 1, 900, 7200], count), "s")
    return pd.DataFrame(
        {
            "id": np.arange(count),
            "card": dice.integers(0, 40, count),
            "country": dice.choice(["DE", "FR", "PL"], count),
            "made": made,
            "arrived": made + lags,
            "amount": dice.integers(4, 400, count) / 4,
            "fraud": dice.random(count) < 0.2,
        }
    )
