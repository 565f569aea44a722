"""Scores the batches of a study that retrains: they end in a column _label, which only training rows fill."""

import copy
from typing import Any

import pyarrow as pa

from latelab._errors import LatelabError
from latelab._model import Model, Scoring

_LABEL = "_label"


def scores(scoring: Scoring, model: Model, rows: pa.RecordBatch) -> pa.Array:
    """Gives the model's scores or, if the batch begins with training rows, those of a clone that learns from them."""
    if _LABEL not in rows.schema.names:
        return scoring.scores(rows)
    labels, rows = rows[_LABEL].drop_null(), rows.select([name for name in rows.schema.names if name != _LABEL])
    if len(labels) == 0:
        return scoring.scores(rows)
    clone = _clone(model)
    targets = labels.to_numpy()
    clone.fit(scoring.inputs(rows[: len(labels)].to_pandas()), targets.astype(int) if _classifies(model) else targets)
    return pa.concat_arrays([pa.nulls(len(labels), pa.float64()), Scoring(clone).scores(rows[len(labels) :])])


def _classifies(model: Model) -> bool:
    return hasattr(model, "classes_")


def _clone(model: Model) -> Any:  # noqa: ANN401
    """Returns an estimator with the model's settings, which has learned nothing."""
    if not hasattr(model, "fit"):
        raise LatelabError(
            f"retrain needs an estimator with a fit method, not a {type(model).__name__}: "
            "pass one, such as a scikit-learn Pipeline, or take retrain out of remedies"
        )
    if hasattr(model, "__sklearn_clone__"):
        return model.__sklearn_clone__()
    if hasattr(model, "get_params"):
        kind: Any = type(model)
        return kind(**copy.deepcopy(model.get_params(deep=False)))
    return copy.deepcopy(model)
