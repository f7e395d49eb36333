"""Lines of text, with look-ahead and a bound on their length."""

import io
import re
from collections import deque
from collections.abc import Iterator
from typing import IO, Final

from schemas.posts import MAX_RECORD_BYTES
from schemas.tables.rows import BadRow, Row

TOO_LONG: Final = "over the limit of 1 MiB for a record"
_UNDECODED = re.compile("[\udc80-\udcff]")


def fault_in(text: str) -> str | None:
    if len(text) > MAX_RECORD_BYTES + 2:
        return TOO_LONG
    if not text.isascii() and _UNDECODED.search(text):
        return "not UTF-8; save the file as UTF-8"
    return None


class Lines:
    """Lines keep their endings. An overlong one is cut just past the limit, where `fault_in` sees it."""

    def __init__(self, binary: IO[bytes]) -> None:
        self._stream = io.TextIOWrapper(binary, encoding="utf-8-sig", errors="surrogateescape", newline="")
        self._ahead: deque[str] = deque()
        self._cut = False
        self.number = 0

    def _piece(self) -> str:
        piece = self._stream.readline(MAX_RECORD_BYTES + 3)
        self._cut = len(piece) == MAX_RECORD_BYTES + 3 and piece[-1] not in "\r\n"
        return piece

    def _read(self) -> str:
        while self._cut:
            self._piece()
        return self._piece()

    def peek(self, index: int) -> str:
        """The line `index` places on, left unread; empty at the end."""
        while len(self._ahead) <= index:
            if not (line := self._read()):
                return ""
            self._ahead.append(line)
        return self._ahead[index]

    def head(self, count: int) -> list[str]:
        """Up to `count` lines, left unread. It stops at an overlong line, whose rest may still be wanted."""
        while len(self._ahead) < count and not self._cut and self.peek(len(self._ahead)):
            pass
        return list(self._ahead)[:count]

    def take(self) -> str:
        self.number += 1
        return self._ahead.popleft() if self._ahead else self._read()

    def rest(self) -> Iterator[str]:
        """All that is left, uncut, in pieces that need not be lines."""
        while self._ahead:
            yield self._ahead.popleft()
        yield from iter(lambda: self._stream.read(1 << 16), "")


def plain_rows(lines: Lines, column: str) -> Iterator[Row | BadRow]:
    while line := lines.take():
        if fault := fault_in(line):
            yield BadRow(lines.number, fault, lines.number)
        elif line.strip():
            yield Row(lines.number, {column: line.rstrip("\r\n")}, lines.number)
