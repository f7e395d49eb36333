"""Apostrophes that keep a spreadsheet from running text as a formula, and that can be taken off again exactly."""

import re
from typing import Final

MARK: Final = "verdict_id"
"""A table with this column is a feedback export, whose cells are defused."""

_SIGN = r"[=+\-@＝＋－＠]"
_FIRST = rf"""(?=['"\s]*{_SIGN}|'*[\t\r])"""
# A spreadsheet that expects another separator ignores our quotes, and starts a cell after any of these.
_BREAK = r"(?<=[,;\t\r\n])"
_LATER = rf"""(?=['" ]*{_SIGN})"""
_LIVE = re.compile(rf"\A{_FIRST}|{_BREAK}{_LATER}")
_DEFUSED = re.compile(rf"\A'{_FIRST}|{_BREAK}'{_LATER}")


def defuse(cell: str) -> str:
    return _LIVE.sub("'", cell)


def restore(cell: str) -> str:
    return _DEFUSED.sub("", cell)
