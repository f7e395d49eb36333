"""Creating the topics that are missing."""

import logging
from collections.abc import Iterable, Mapping

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import NoError, TopicAlreadyExistsError, for_code

from stream_app.kafka.clients import BrokerError, Cluster

log = logging.getLogger(__name__)

_BROKERS_CHOICE = -1

Configs = Mapping[str, Mapping[str, str]]


async def ensure_topics(cluster: Cluster, topics: Iterable[str], configs: Configs | None = None) -> None:
    """Create those that do not exist, with the broker's defaults unless `configs` differs, and warn at one replica."""
    wanted = set(topics)
    async with cluster.admin() as admin:
        missing = wanted - set(await admin.list_topics())
        # The embedded broker has no controller to ask. It makes any topic that it is asked to describe.
        if missing and await _has_controller(admin):
            await _create(admin, sorted(missing), cluster.settings.partitions, configs or {})
        fragile = sorted(
            topic["topic"]
            for topic in await admin.describe_topics(sorted(wanted))
            if any(len(partition["replicas"]) == 1 for partition in topic["partitions"])
        )
    if fragile:
        log.warning("These topics have one replica, so losing a broker loses their records: %s", ", ".join(fragile))


async def _has_controller(admin: AIOKafkaAdminClient) -> bool:
    cluster = await admin.describe_cluster()
    return any(broker["node_id"] == cluster["controller_id"] for broker in cluster["brokers"])


async def _create(admin: AIOKafkaAdminClient, names: list[str], partitions: int, configs: Configs) -> None:
    # aiokafka lets the broker choose the replication only beside an empty assignment.
    topics = [
        NewTopic(name, partitions, _BROKERS_CHOICE, replica_assignments={}, topic_configs=configs.get(name))
        for name in names
    ]
    for name, code, *detail in (await admin.create_topics(topics)).topic_errors:
        error = for_code(code)
        if error is NoError:
            log.info("Created the topic %s with %d partitions", name, partitions)
        elif error is not TopicAlreadyExistsError:
            raise BrokerError(f"cannot create the topic {name}: {next(filter(None, detail), error.__name__)}")
