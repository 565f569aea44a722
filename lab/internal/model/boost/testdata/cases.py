"""Writes cases.json: scikit-learn's scores on seeded tables, which boost_test.go makes again from the same stream."""

import json
from pathlib import Path

import numpy as np
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)


def table(rng, rows, width, missing, binary):
    u = rng.random((rows, width + 2))
    x, noise, gap = u[:, :width].copy(), u[:, width], u[:, width + 1]
    x[:, 1] = np.floor(x[:, 1] * 7)
    y = x[:, 0] + x[:, 1] / 8 + x[:, -1] / 2 + 2 * noise + (gap < 0.1)
    x[gap < missing, 0] = np.nan
    x[gap > 1 - missing, -1] = np.nan
    return x, (y > 2.4) * 1.0 if binary else y


cases = []
for seed, (rows, width, missing, binary, hold_out) in enumerate([
    (1021, 3, 0, True, False),
    (3000, 3, 0.1, True, True),
    (1500, 11, 0.1, False, False),
    (3000, 3, 0, False, True),
    (255, 3, 0, False, False),  # the most distinct values that each get a bin
    (256, 3, 0, False, False),
    (40, 3, 0, False, False),  # the fewest rows that can be split
    (39, 3, 0, True, False),
    (1020, 3, 0, False, False),  # 4 × 255, so every quantile falls between two values
]):
    rng = np.random.default_rng(seed)
    x, y = table(rng, rows, width, missing, binary)
    model = (HistGradientBoostingClassifier if binary else HistGradientBoostingRegressor)(early_stopping=hold_out)
    held = np.arange(rows) % 10 == 0
    model.fit(x[~held], y[~held], X_val=x[held], y_val=y[held]) if hold_out else model.fit(x, y)
    test, _ = table(rng, 70, width, 0.15, binary)
    scores = model.predict_proba(test)[:, 1] if binary else model.predict(test)
    case = {"rows": rows, "width": width, "missing": missing, "binary": binary, "holdOut": hold_out, "trees": model.n_iter_}
    cases.append(json.dumps(case | {"scores": scores.round(10).tolist()}, separators=(",", ":")))
Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(cases) + "\n]\n")
