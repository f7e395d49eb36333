"""Tamiz beside its peers on one core each, in one run, on Apache Kafka. docs/speed.md gives the method."""
