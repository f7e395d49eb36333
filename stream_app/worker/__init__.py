"""The worker: the pipeline between Kafka topics."""
