"""Noticing that a bundle's folder has changed."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

from models.bundle import CARD

_Stamp = frozenset[tuple[str, int, int, int]]


class BundleWatch:
    """Make it before the bundle is first loaded, so that a change during that load is noticed too."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen = self._stamp()

    async def changes(self, seconds: float) -> AsyncIterator[None]:
        """Yield once for each change, when the folder has been still for one look: a copy takes a while."""
        last = self._seen
        while True:
            await asyncio.sleep(seconds)
            stamp = await asyncio.to_thread(self._stamp)
            if stamp == last != self._seen:
                self._seen = stamp
                yield
            last = stamp

    def _stamp(self) -> _Stamp:
        try:
            files = {path.name: path.stat() for path in self._folder.iterdir() if path.name != CARD}
        except OSError:
            return frozenset()
        return frozenset((name, file.st_ino, file.st_size, file.st_ctime_ns) for name, file in files.items())
