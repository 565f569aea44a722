"""Trains random models with LightGBM and XGBoost, and saves each with the library's own scores.

Usage: random_models.py FOLDER COUNT ROWS. The folder gets rows.csv, which has
the inputs and a column of scores for each model, named like the model's file.
What a study must say of a model is in a file of that name and .keys.
"""

import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import xgboost

LIGHTGBM_OBJECTIVES = [
    "binary", "regression", "regression_l1", "huber", "fair", "quantile", "mape",
    "poisson", "gamma", "tweedie", "cross_entropy",
]  # fmt: skip
XGBOOST_OBJECTIVES = [
    "binary:logistic", "reg:squarederror", "binary:logitraw", "reg:logistic", "reg:squaredlogerror",
    "reg:pseudohubererror", "reg:absoluteerror", "reg:quantileerror", "count:poisson", "reg:gamma", "reg:tweedie",
]  # fmt: skip
TOWNS = ["Oslo", "Köln", "a,b", *(f"town {k}" for k in range(40))]
NUMBERS = ["smooth", "whole number", "sparse", "always there"]
# Before 3.1, XGBoost saves the codes of categories but not what they stand for.
XGBOOST_NAMES_CATEGORIES = tuple(map(int, xgboost.__version__.split(".")[:2])) >= (3, 1)


def make_rows(rng: np.random.Generator, count: int) -> pd.DataFrame:
    rows = pd.DataFrame(
        {
            "smooth": rng.normal(size=count),
            "whole number": rng.integers(-5, 6, count).astype(float),
            "sparse": rng.normal(size=count) * (rng.random(count) < 0.4),
            "always there": rng.random(count).round(1),
            "code": rng.integers(0, 70, count).astype(float),
            "town": pd.Categorical(rng.choice(TOWNS, count), TOWNS),
            "size": pd.Categorical(rng.choice([10, 20, 50], count), [10, 20, 50]),
        }
    )
    for name in rows.columns.drop("always there"):
        rows.loc[rng.random(count) < 0.1, name] = np.nan
    return rows


def make_labels(rng: np.random.Generator, rows: pd.DataFrame, objective: str) -> np.ndarray:
    signal = rows[NUMBERS].fillna(1).to_numpy() @ rng.normal(size=len(NUMBERS)) / 2
    for codes in (rows.code.fillna(70).astype(int), rows.town.cat.codes, rows["size"].cat.codes):
        signal += rng.normal(size=71)[codes]
    if any(word in objective for word in ("binary", "logistic", "entropy")):
        return (signal > np.quantile(signal, 0.7)).astype(float)
    return np.exp(signal / 3)


def save_lightgbm(rng: np.random.Generator, k: int, train: pd.DataFrame, test: pd.DataFrame, path: Path) -> np.ndarray:
    objective = LIGHTGBM_OBJECTIVES[k % len(LIGHTGBM_OBJECTIVES)]
    settings = {
        "objective": objective, "verbose": -1, "num_threads": 1, "min_data_in_leaf": 2, "min_data_per_group": 2,
        "num_leaves": rng.choice([2, 31, 32, 150]), "boosting": rng.choice(["gbdt", "gbdt", "dart", "rf"]),
        "bagging_fraction": 0.8, "bagging_freq": 1, "sigmoid": rng.choice([1, 0.5]),
        "zero_as_missing": rng.random() < 0.3, "use_missing": rng.random() < 0.8, "reg_sqrt": rng.random() < 0.3,
    }  # fmt: skip
    columns, categorical = ([*NUMBERS, "town", "size"], "auto") if k % 2 == 0 else ([*NUMBERS, "code"], ["code"])
    data = lightgbm.Dataset(train[columns], make_labels(rng, train, objective), categorical_feature=categorical)
    lightgbm.train(settings, data, int(rng.integers(1, len(train) // 40))).save_model(path)
    return lightgbm.Booster(model_file=path).predict(test[columns])


def save_xgboost(rng: np.random.Generator, k: int, train: pd.DataFrame, test: pd.DataFrame, path: Path) -> np.ndarray:
    objective = XGBOOST_OBJECTIVES[k % len(XGBOOST_OBJECTIVES)]
    labels, named = make_labels(rng, train, objective), k % 2 == 0
    columns = [*NUMBERS, "town", "size"] if named else [*NUMBERS, "code"]
    keys = Path(f"{path}.keys")
    if not named:
        keys.write_text("categories: {code: codes}")
    elif not XGBOOST_NAMES_CATEGORIES:
        keys.write_text(f"categories: {{town: {TOWNS}, size: [10, 20, 50]}}", encoding="utf-8")

    def matrix(rows: pd.DataFrame, label: np.ndarray | None = None) -> xgboost.DMatrix:
        if named:
            return xgboost.DMatrix(rows[columns], label, enable_categorical=True)
        kinds = ["q"] * len(NUMBERS) + ["c"]
        return xgboost.DMatrix(rows[columns].to_numpy(), label, feature_names=columns, feature_types=kinds, enable_categorical=True)

    if k % 7 == 6:  # an estimator that stops early
        estimator = xgboost.XGBRegressor(early_stopping_rounds=2, learning_rate=0.9, n_jobs=1, missing=[-3, 0][k % 2])
        keys.write_text(f"missing: {estimator.missing}")
        half = len(train) // 2
        estimator.fit(train[NUMBERS][:half], labels[:half], eval_set=[(train[NUMBERS][half:], labels[half:])], verbose=False)
        estimator._estimator_type = "regressor"  # which XGBoost 2 needs, and scikit-learn no longer sets
        estimator.save_model(path)
        return estimator.predict(test[NUMBERS])
    settings = {
        "objective": objective, "verbosity": 0, "nthread": 1, "max_depth": rng.choice([1, 4, 6, 9]), "quantile_alpha": 0.3,
        "booster": rng.choice(["gbtree", "gbtree", "dart"]), "rate_drop": 0.3, "num_parallel_tree": rng.choice([1, 2]),
        "max_cat_to_onehot": rng.choice([1, 100]), "gamma": rng.choice([0, 0.5]),
    }  # fmt: skip
    if objective in ("reg:absoluteerror", "reg:quantileerror"):
        settings["num_parallel_tree"] = 1
    xgboost.train(settings, matrix(train, labels), int(rng.integers(1, len(train) // 40))).save_model(path)
    return xgboost.Booster(model_file=path).predict(matrix(test))


def main(folder: Path, count: int, size: int) -> None:
    rng = np.random.default_rng(0)
    train, test = make_rows(rng, size), make_rows(rng, size // 4)
    test.loc[:5, "always there"] = np.nan
    test.loc[6:9, "code"] = [-1, -0.5, 3.5, 500]
    test = pd.concat([test, train[: size // 4]], ignore_index=True)  # whose values lie right on thresholds
    scores = {}
    for k in range(count):
        for name, save in ((f"{k}.txt", save_lightgbm), (f"{k}.json", save_xgboost)):
            scores[name] = save(rng, k, train, test, folder / name).astype(float)
    test.assign(**scores).to_csv(folder / "rows.csv", index=False)


main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
