"""Kafka: connections, topics, publishing and the Faust consumer that delivers at least once."""
