"""One module a command, each with a `Settings` class and `run(settings) -> int`. Only the one asked for is imported."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stream_app.settings import CommandSettings

_SUMMARIES = {
    "demo": "Watch sample posts being labelled, with nothing to set up.",
    "score": "Label the posts in a file, without Kafka.",
    "serve": "Label posts over HTTP, without Kafka.",
    "worker": "Label the posts on Kafka topics: the service.",
    "broker": "Run the embedded broker, for trying things out.",
    "send": "Put the posts in a file on a topic.",
    "tail": "Watch the events on a topic.",
    "status": "Show the workers' replicas, partitions and lag.",
    "replay": "Send dead letters back, or score a time range again.",
    "alerts": "Raise alerts from flagged posts.",
    "dashboard": "Serve the moderators' page.",
    "feedback": "Export moderators' verdicts for training.",
    "train": "Train a model on labelled posts.",
    "evaluate": "Measure a model on labelled posts.",
}
COMMANDS = {name: summary for name, summary in _SUMMARIES.items() if find_spec(f"{__name__}.{name}")}


def command_module(command: str) -> ModuleType:
    return import_module(f"{__name__}.{command}")


def settings_class(command: str) -> "type[CommandSettings]":
    settings: type[CommandSettings] = command_module(command).Settings
    return settings
