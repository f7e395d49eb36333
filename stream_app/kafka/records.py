"""What a consumer hands back for publishing."""

from collections.abc import Sequence
from typing import NamedTuple


class Output(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes
    headers: Sequence[tuple[str, bytes]] = ()
    source: int = 0
    """The place, in its batch, of the record that this came from."""
