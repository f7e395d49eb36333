import logging
import uuid

from stream_app.kafka.client_logs import quieten_aiokafka


def test_an_error_that_repeats_is_shown_once(caplog):
    quieten_aiokafka()
    first, second = (f"{uuid.uuid4()} %d" for _ in range(2))
    for attempt in range(100):
        logging.getLogger("aiokafka").error(first, attempt)
        logging.getLogger("aiokafka.consumer.fetcher").error(second, attempt)
    assert caplog.messages == [first % 0, second % 0]
