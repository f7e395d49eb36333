"""Prometheus series for alerting."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector


class AlertMetrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.events = self._counter("alerts_events", "Records read from the topic of flagged posts.")
        self.unreadable = self._counter("alerts_unreadable", "Records skipped because they are not events.")
        self.alerts = self._counter("alerts", "Alerts raised, by rule.", "rule")
        self.evicted = self._counter("alerts_evicted", "Subjects forgotten early for lack of memory.")
        self.requests = self._counter(
            "webhook_requests", "Requests to webhooks, by result: delivered, failed or refused.", "webhook", "result"
        )
        self.skipped = self._counter("webhook_skipped", "Alerts that a working webhook would not take.", "webhook")
        self.lag = Gauge("tamiz_alerts_lag_records", "Events and marks not yet handled.", registry=self.registry)
        self.memory = Gauge("tamiz_alerts_memory_bytes", "Memory in counts and cool-downs.", registry=self.registry)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"tamiz_{name}_total", meaning, labels, registry=self.registry)
