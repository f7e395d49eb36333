"""A consumer group as the brokers see it."""

from collections.abc import Sequence

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from aiokafka.errors import IncompatibleBrokerVersion, for_code
from pydantic import BaseModel
from rich.table import Table

from schemas.errors import TamizError
from stream_app.console.lines import Terminal, printable
from stream_app.kafka.clients import Cluster
from stream_app.kafka.groups import committed_offsets
from stream_app.kafka.reader import open_reader

_STATES = {"Stable": "stable", "Empty": "stopped", "Dead": "never started"}


class Replica(BaseModel, frozen=True):
    id: str
    host: str
    partitions: int
    lag: int


class Partition(BaseModel, frozen=True):
    topic: str
    partition: int
    committed: int | None
    end: int
    lag: int
    expired: int
    """Offsets past the committed one that retention has removed."""
    replica: str | None


class GroupStatus(BaseModel, frozen=True):
    group: str
    state: str
    lag: int
    replicas: list[Replica] | None
    """None where the broker does not tell, as the embedded one does not."""
    partitions: list[Partition]


async def _members(admin: AIOKafkaAdminClient, group: str) -> tuple[str, dict[str, str], dict[TopicPartition, str]]:
    """The group's state, each member's host, and each partition's member."""
    (response,) = await admin.describe_consumer_groups([group])
    code, _, state, _, _, members, *_ = response.groups[0]
    if code:
        raise for_code(code)(group)
    hosts = {member: host.lstrip("/") for member, _, host, _, _ in members}
    owners = {
        place: member
        for member, _, _, _, assignment in members
        if assignment
        for place in ConsumerProtocolMemberAssignment.decode(assignment).partitions()
    }
    return _STATES.get(state, "rebalancing"), hosts, owners


def _partition(place: TopicPartition, span: range, committed: int | None, replica: str | None) -> Partition:
    resumes = span.start if committed is None else committed
    return Partition(
        topic=place.topic,
        partition=place.partition,
        committed=committed,
        end=span.stop,
        lag=len(range(max(resumes, span.start), span.stop)),
        expired=max(0, span.start - resumes),
        replica=replica,
    )


async def group_status(cluster: Cluster, group: str, input_topics: Sequence[str]) -> GroupStatus:
    """The topics are those that the replicas hold or, with none running, those that the group has read."""
    await cluster.check()
    async with open_reader(cluster) as reader:
        committed = await committed_offsets(reader.admin, group, await reader.partitions(input_topics))
        hosts: dict[str, str] | None
        try:
            state, hosts, owners = await _members(reader.admin, group)
            committed = await committed_offsets(reader.admin, group)
        except IncompatibleBrokerVersion:  # The embedded broker answers only for partitions that are named.
            state, hosts, owners = "unknown", None, {}
        topics = {place.topic for place in owners or committed}
        if not owners and (not topics or topics.intersection(input_topics)):
            topics.update(input_topics)
        spans = await reader.spans(topics)
    if not spans and not hosts:
        raise TamizError(f"the group {group} has no replica, and there is no topic {' or '.join(sorted(topics))}")
    partitions = [_partition(place, span, committed.get(place), owners.get(place)) for place, span in spans.items()]
    replicas = []
    for member, host in sorted((hosts or {}).items()):
        lags = [each.lag for each in partitions if each.replica == member]
        replicas.append(Replica(id=member, host=host, partitions=len(lags), lag=sum(lags)))
    return GroupStatus(
        group=group,
        state=state,
        lag=sum(each.lag for each in partitions),
        replicas=None if hosts is None else replicas,
        partitions=partitions,
    )


def _table(headings: Sequence[str], rows: Sequence[Sequence[str | int | None]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading, cell in zip(headings, rows[0], strict=True):
        table.add_column(heading, justify="left" if isinstance(cell, str) else "right", overflow="fold")
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else printable(cell or "-") for cell in row))
    return table


def show_status(status: GroupStatus) -> None:
    terminal, replicas = Terminal(), status.replicas or []
    if not terminal.is_terminal:
        terminal.width = 1000
    count = f"{status.state}, {len(replicas)} {'replica' if len(replicas) == 1 else 'replicas'}"
    if status.replicas is None:
        count = "this broker does not list replicas"
    terminal.print(f"Group {status.group}: {count}, lag {status.lag:,}")
    numbers: dict[str | None, int] = {replica.id: number for number, replica in enumerate(replicas, 1)}
    if replicas:
        members = [(numbers[each.id], each.host, each.partitions, each.lag, each.id) for each in replicas]
        terminal.print("", _table(("replica", "host", "partitions", "lag", "member"), members))
    rows = [(p.topic, p.partition, p.committed, p.end, p.lag, numbers.get(p.replica)) for p in status.partitions]
    if rows:
        terminal.print("", _table(("topic", "partition", "committed", "end", "lag", "replica"), rows))
    if expired := sum(each.expired for each in status.partitions):
        terminal.print(f"\nRetention removed {expired:,} records before the group read them.", style="bold red")
