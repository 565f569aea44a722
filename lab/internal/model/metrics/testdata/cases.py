"""Writes cases.json: small tables with ties and weights, and scikit-learn's metrics on them."""

import json
from pathlib import Path

import numpy as np
from sklearn import metrics as m

RATE = 0.23


def recall(y, s, sample_weight):
    """scikit-learn has no recall at an alert rate: read it off its ROC curve, whose straight lines share ties pro rata."""
    fpr, tpr, _ = m.roc_curve(y, s, sample_weight=sample_weight, drop_intermediate=False)
    positive = np.average(y, weights=sample_weight)
    return np.interp(RATE, tpr * positive + fpr * (1 - positive), tpr)


def precision(y, s, sample_weight):
    return recall(y, s, sample_weight) * np.average(y, weights=sample_weight) / RATE


METRICS = {
    "average_precision": m.average_precision_score,
    "roc_auc": m.roc_auc_score,
    "log_loss": m.log_loss,
    "recall": recall,
    "precision": precision,
    "mae": m.mean_absolute_error,
    "rmse": m.root_mean_squared_error,
}

rng, cases = np.random.default_rng(0), []
for rows, levels in [(12, 2), (40, 5), (60, 1000), (200, 4), (200, 50)]:
    s = rng.integers(0, levels + 1, rows) / levels
    y = (rng.random(rows) < 0.15 + 0.6 * s).astype(float)
    w = rng.poisson(1, rows)
    case = {"labels": y.tolist(), "scores": s.tolist(), "weights": w.tolist(), "rate": RATE}
    for key, weight in [("plain", None), ("weighted", w)]:
        case[key] = {name: float(f(y, s, sample_weight=weight)) for name, f in METRICS.items()}
    amounts = np.random.default_rng(rows).lognormal(3, 1, rows).round(2)
    case["amounts"] = amounts.tolist()
    case["byAmount"] = {name: float(f(y, s, sample_weight=amounts)) for name, f in METRICS.items()}
    for name, f in [("recall", m.recall_score), ("precision", m.precision_score)]:  # at a threshold
        case["byAmount"][name] = float(f(y, s >= 0.5, sample_weight=amounts))
    cases.append(json.dumps(case, separators=(",", ":")))
Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(cases) + "\n]\n")
