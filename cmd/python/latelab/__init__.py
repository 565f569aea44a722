"""See what a watermark and a policy for late events cost, before production does.

Each function runs the latelab command of its name, and takes that command's flags as keywords:
``--event-time`` is ``event_time``. A table is a path, or a pandas, Polars or Arrow frame.

    result = latelab.run("study.yaml", log=events, model=estimator)
    result.summary
    result.choose(max_differ="5%")
"""

from latelab._api import audit, profile, replay, run, training_set, tune
from latelab._errors import LatelabError, LatelabWarning
from latelab._results import Audit, Profile, Replay, Tuning
from latelab._run import Decision, Run, Story

__all__ = [
    "Audit",
    "Decision",
    "LatelabError",
    "LatelabWarning",
    "Profile",
    "Replay",
    "Run",
    "Story",
    "Tuning",
    "audit",
    "profile",
    "replay",
    "run",
    "training_set",
    "tune",
]
