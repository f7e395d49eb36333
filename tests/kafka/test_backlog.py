import asyncio
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from stream_app.kafka.backlog import BATCH_SECONDS, HEAVIEST_BATCH, Backlog, weight


def records(sizes):
    return [
        SimpleNamespace(offset=n, serialized_key_size=-1, serialized_value_size=size) for n, size in enumerate(sizes)
    ]


def batches(backlog, seconds_of):
    async def drain():
        taken = []
        while len(backlog):
            taken.append(await backlog.take())
            backlog.pace(seconds_of(taken[-1]))
        return taken

    return asyncio.run(drain())


@given(st.lists(st.integers(-1, 2 << 20)), st.floats(0, 100))
def test_batches_keep_the_order_and_stay_bounded(sizes, seconds):
    backlog = Backlog()
    backlog.add(given := records(sizes))
    taken = batches(backlog, lambda _: seconds)
    assert [record for batch in taken for record in batch] == given
    assert all(sum(map(weight, batch[:-1])) < HEAVIEST_BATCH for batch in taken)
    assert not backlog.full


def test_batches_follow_the_speed_of_the_model():
    for posts_per_second in (100, 2000):
        backlog = Backlog()
        backlog.add(records([200] * 10_000))
        taken = batches(backlog, lambda batch, rate=posts_per_second: len(batch) / rate)
        assert abs(len(taken[-2]) - posts_per_second * BATCH_SECONDS) <= 1


def test_empty_records_fill_the_backlog_too():
    backlog = Backlog()
    backlog.add(records([-1] * 10_000))
    assert backlog.full
