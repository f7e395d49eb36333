"""Settings that several commands share, and the base of every command's own."""

from stream_app.settings.base import CommandSettings, Positional
from stream_app.settings.stream import PipelineOptions, ReadingOptions, TopicName, TopicNames

__all__ = ["CommandSettings", "PipelineOptions", "Positional", "ReadingOptions", "TopicName", "TopicNames"]
