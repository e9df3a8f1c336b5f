"""Keeps a run's experiment.yaml meaning what it did when a default has changed since."""

from typing import Any

# A run records every setting. Nobody writes all of these by hand.
_MARKS_OF_A_RECORD = {"train.reset_optimizer", "threads.evaluation", "gossip.token_capacity"}
_BEFORE_THEY_WERE_SETTINGS = {"train.class_weights": "none"}


def migrated(settings: dict[str, Any]) -> dict[str, Any]:
    is_record = settings.keys() >= _MARKS_OF_A_RECORD
    return _BEFORE_THEY_WERE_SETTINGS | settings if is_record else settings
