"""The series that only a worker has."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from aiokafka import ConsumerRecord, TopicPartition
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from stream_app.metrics import SECONDS, Metrics


class WorkerMetrics(Metrics):
    def __init__(self, lag: Callable[[], Mapping[TopicPartition, int]]) -> None:
        super().__init__()
        self._lag = lag
        self._records = self.counter("records", "Input records whose outputs the broker has acknowledged.")
        self.assignments = self.counter("assignments", "Times that the group has dealt partitions to this worker.")
        self.swaps = self.counter("model_swaps", "New bundles found, by result: loaded or refused.", "result")
        self.shadow_posts = self.counter(
            "shadow_posts", "Posts scored by the candidate too, by the two labels.", "label", "shadow_label"
        )
        self.shadow_disagreements = self.counter(
            "shadow_disagreements", "Posts on which the candidate differs, by field: label or action.", "field"
        )
        self.shadow_missed = self.counter(
            "shadow_missed", "Sampled posts that the candidate did not score, by reason: busy or failed.", "reason"
        )
        for result in ("loaded", "refused"):
            self.swaps.labels(result)
        # Counted a batch at a time: Histogram.observe on each record would take a tenth of the worker's time.
        self._latencies = np.zeros(len(SECONDS) + 1, np.int64)
        self._latency_sum = 0.0
        self.registry.register(self)

    def observe_delivery(self, records: Sequence[ConsumerRecord], publish_seconds: float) -> None:
        self._records.inc(len(records))
        self.stage_seconds.labels("publish").observe(publish_seconds)
        produced = np.array([record.timestamp for record in records]) / 1000
        seconds = np.maximum(time.time() - produced[produced > 0], 0)
        self._latencies += np.bincount(np.searchsorted(SECONDS, seconds), minlength=len(self._latencies))
        self._latency_sum += float(seconds.sum())

    def collect(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily(
            "tamiz_lag_records", "Records not yet delivered, on each partition held.", labels=["topic", "partition"]
        )
        for place, records in self._lag().items():
            lag.add_metric([place.topic, str(place.partition)], records)
        yield lag
        bounds = map(floatToGoString, (*SECONDS, np.inf))
        yield HistogramMetricFamily(
            "tamiz_end_to_end_seconds",
            "From a record's timestamp until the broker acknowledges its outputs.",
            buckets=list(zip(bounds, self._latencies.cumsum().tolist(), strict=True)),
            sum_value=self._latency_sum,
        )
