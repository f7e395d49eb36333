"""What differs between tasks: the layout of the goals, the link from logits to outputs, and the loss."""

import numpy as np
from scipy.special import expit, softmax

from models.batch import Array
from models.manifest import Task
from models.onnx_builder import GraphBuilder
from training.dataset import Dataset

_FLOOR = 1e-4


def task_of(dataset: Dataset) -> Task:
    """To a model, a binary task is one with two classes."""
    return "multiclass" if dataset.task == "binary" else dataset.task


def goals_of(dataset: Dataset) -> Array:
    """The outputs of a perfect model: a row for each text and a column for each label."""
    if task_of(dataset) == "multiclass":
        return np.eye(len(dataset.labels), dtype=np.float32).take(dataset.targets, axis=0)
    return dataset.targets.reshape(len(dataset), -1).astype(np.float32)


def link(task: Task, logits: Array) -> Array:
    return np.asarray(logits if task == "regression" else softmax(logits, 1) if task == "multiclass" else expit(logits))


def link_graph(task: Task, graph: GraphBuilder, logits: str) -> str:
    return {"multiclass": graph.Softmax, "multilabel": graph.Sigmoid, "regression": graph.Identity}[task](logits)


def unlink(task: Task, outputs: Array) -> Array:
    """Logits that give about these outputs, bounded so that no member is ever certain."""
    if task == "regression":
        return outputs
    logs: Array = np.log(outputs + _FLOOR)
    return logs if task == "multiclass" else logs - np.log(1 + _FLOOR - outputs)


def unlink_graph(task: Task, graph: GraphBuilder, outputs: str) -> str:
    if task == "regression":
        return outputs
    logs = graph.Log(graph.Add(outputs, _FLOOR))
    return logs if task == "multiclass" else graph.Sub(logs, graph.Log(graph.Sub(1 + _FLOOR, outputs)))


def losses(task: Task, outputs: Array, goals: Array) -> Array:
    """Each row's cross-entropy or half squared error. Its slope in the logits is always `outputs - goals`."""
    outputs = outputs.astype(float)
    if task == "regression":
        return np.asarray(((outputs - goals) ** 2).sum(1) / 2)
    cells = goals * np.log(outputs + 1e-15)
    if task == "multilabel":
        cells += (1 - goals) * np.log(1 - outputs + 1e-15)
    return np.asarray(-cells.sum(1))
