"""Gets one score for each row out of an estimator or a function."""

import re
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from latelab._errors import LatelabError


class Estimator(Protocol):
    @property
    def predict(self) -> Callable[..., object]: ...


Model: TypeAlias = Estimator | Callable[[pd.DataFrame], object]

# A classifier's predict gives classes, which cannot be ranked, and that of XGBoost's Booster takes no frame.
_METHODS = ("predict_proba", "decision_function", "inplace_predict", "predict")
_KEYS = ["entity", "cutoff"]


class Scoring:
    def __init__(self, model: Model) -> None:
        method = next((name for name in _METHODS if hasattr(model, name)), None)
        if isinstance(model, type) or (method is None and not callable(model)):
            raise TypeError(f"model must be a fitted estimator or a function of a DataFrame, not {model!r}")
        self._is_estimator = method is not None
        self._predict: Callable[[Any], object] = getattr(model, method or "__call__")
        self._names = _input_names(model) if method else None
        self._booster = model.get_booster() if hasattr(model, "get_booster") else getattr(model, "booster_", model)
        _check_classes(model)

    def scores(self, rows: pa.RecordBatch) -> pa.Array:
        inputs = self.inputs(rows.to_pandas())
        index = inputs.index if isinstance(inputs, pd.DataFrame) else None  # before the model can sort it in place
        answer = self._predict(inputs)
        if index is not None and isinstance(answer, pd.Series | pd.DataFrame) and len(answer) == len(index):
            answer = answer.iloc[_places(answer.index, index)]
        try:
            scores = np.asarray(answer, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise LatelabError(f"the model must give numbers: {error}") from error
        if scores.ndim == 2 and scores.shape[1] <= (2 if self._is_estimator else 1):
            scores = scores[:, -1]  # of two classes, the second is the positive one
        if scores.shape != (len(rows),):
            raise LatelabError(
                f"the model answered {len(rows)} rows with an array of shape {scores.shape}: "
                "pass a function that gives one score for each row"
            )
        return pa.array(scores, pa.float64())

    def inputs(self, rows: pd.DataFrame) -> object:
        """Returns the rows as the model takes them."""
        if not self._is_estimator:
            return rows.set_index(_KEYS)
        offered = [name for name in rows.columns if name not in _KEYS]
        if self._names is None:
            if len(offered) > 1:
                raise LatelabError(
                    "the model was fitted on an array, so it does not know its inputs by name: pass a function that "
                    f"picks them in their order, such as lambda rows: model.predict_proba(rows[{offered}].values)[:, 1]"
                )
            return rows[offered].to_numpy()
        if lacking := [name for name in self._names if name not in rows.columns]:
            raise LatelabError(
                f"the model was fitted on {', '.join(lacking)}, which the study does not give it: "
                f"its features and inputs are {', '.join(offered)}"
            )
        return _with_xgboost_categories(_with_categories(rows[self._names], self._booster), self._booster)


def _check_classes(model: object) -> None:
    """Refuses a classifier whose second class may not be the positive one, as "ok" follows "fraud"."""
    classes = np.ravel(getattr(model, "classes_", [])).tolist()
    if len(classes) == 2 and str(classes[1]).lower() not in ("1", "1.0", "true", "yes"):
        raise LatelabError(
            f"the model's classes are {classes}, so it cannot be told which is positive: "
            "pass a function that gives that class's column of predict_proba"
        )


def _places(answered: pd.Index, asked: pd.Index) -> "np.ndarray[Any, Any]":
    """Returns the place in an answer of each row that was asked for, by their indexes."""
    in_order = np.arange(len(asked))
    # A function may have dropped a level of the index, or reset it.
    readings = [asked, *(asked.get_level_values(str(name)) for name in asked.names if name), pd.Index(in_order)]
    if any(answered.equals(reading) for reading in readings):
        return in_order
    for reading in readings:
        if answered.is_unique and reading.is_unique and answered.nlevels == reading.nlevels:
            places = answered.get_indexer(reading)
            if (places >= 0).all():
                return places
    raise LatelabError(
        "the model's answer has an index that does not tell which score is whose: "
        "keep the index of the rows, or answer in their order"
    )


def _with_xgboost_categories(rows: pd.DataFrame, booster: Any) -> pd.DataFrame:  # noqa: ANN401
    """Gives columns the categories that an XGBoost model was fitted on. It would take plain numbers for their codes."""
    kinds = getattr(booster, "feature_types", None) or []
    names = [name for name, kind in zip(rows.columns, kinds, strict=False) if kind == "c"]
    if not names:
        return rows
    kept = booster.get_categories(export_to_arrow=True) if hasattr(booster, "get_categories") else None
    if kept is None or kept.empty():
        raise LatelabError(
            f"the model takes {', '.join(names)} as categories and does not list them, as XGBoost before 3.1 keeps "
            "none: pass a function that makes each a pandas category like the one that it was fitted on"
        )
    lists = {name: pd.Index(listed.to_pandas()) for name, listed in kept.to_arrow() if name in names}
    coded = {name: pd.Categorical.from_codes(listed.get_indexer(rows[name]), listed) for name, listed in lists.items()}
    return rows.assign(**coded)


def _with_categories(rows: pd.DataFrame, booster: object) -> pd.DataFrame:
    """Makes categories of the columns that were such when a LightGBM model was fitted. It then finds their codes."""
    fitted = getattr(booster, "pandas_categorical", None)
    if not fitted:
        return rows
    names = set(rows.select_dtypes(exclude=["number", "bool"]).columns)
    if len(names) < len(fitted):  # some categories are numbers
        names.update(rows.columns[getattr(booster, "params", {}).get("categorical_column", [])])
    return rows.astype(dict.fromkeys(names, "category"))


def _input_names(model: object) -> list[str] | None:
    """Returns the columns that a model was fitted on, as scikit-learn, XGBoost, CatBoost or LightGBM keeps them."""
    for attribute in ("feature_names_in_", "feature_names", "feature_names_", "feature_name"):
        kept = getattr(model, attribute, None)
        if kept is not None:
            names = [str(name) for name in (kept() if callable(kept) else kept)]
            made_up = all(re.fullmatch(r"(Column_)?\d+", name) for name in names)
            return None if made_up else names
    return None
