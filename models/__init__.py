"""Everything that turns texts into verdicts. Needs neither Kafka nor torch."""
