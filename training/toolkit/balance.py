"""Giving rare classes their due: class weights, duplication and SVMSMOTE. A regression has no classes to balance."""

import logging

import numpy as np

from models.batch import Array
from models.manifest import Task
from training.toolkit.outputs import Matrix
from training.toolkit.specs import Balance

log = logging.getLogger(__name__)

_NEIGHBOURS = 5


def class_weights(task: Task, goals: Array) -> Array:
    """A weight for each row, with mean 1, that gives each class the same total."""
    if task == "regression":
        return np.ones(len(goals))
    classes = goals if task == "multiclass" else np.hstack([goals, 1 - goals])
    weights = classes @ (1 / np.maximum(classes.sum(0), 1)).astype(float)
    return np.asarray(weights / weights.mean())


def balanced_rows(how: Balance, task: Task, goals: Array, seed: int) -> tuple[Array, Array]:
    """The rows to train on, some more than once, and their weights."""
    rows, weights = np.arange(len(goals)), class_weights(task, goals)
    if how in ("duplicate", "svmsmote"):
        rows = np.repeat(rows, (weights / weights.min() + np.random.default_rng(seed).random(len(rows))).astype(int))
    return rows, weights if how == "weights" else np.ones(len(rows))


def balanced(how: Balance, task: Task, x: Matrix, goals: Array, seed: int) -> tuple[Matrix, Array, Array]:
    """Features, goals and weights to train on."""
    if how == "svmsmote" and task == "multiclass":
        from imblearn.over_sampling import SVMSMOTE

        try:
            more, classes = SVMSMOTE(random_state=seed, k_neighbors=_NEIGHBOURS).fit_resample(x, goals.argmax(1))
        except (ValueError, IndexError):
            log.warning("SVMSMOTE finds too few borderline examples of a class, so its rows are duplicated instead")
        else:
            return more.astype(np.float32), np.eye(goals.shape[1], dtype=np.float32)[classes], np.ones(len(classes))
    rows, weights = balanced_rows(how, task, goals, seed)
    return (x, goals, weights) if len(rows) == len(goals) else (x[rows], goals[rows], weights)
