"""Where a text divides: into sentences for people, and into overlapping windows for the model."""

import re
from bisect import bisect_left, bisect_right

_END = re.compile(r"[.!?…؟।。！？\n](?:(?<=[。！？\n])\s*|[\"'”»)]?\s+)")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence, without the white space around it."""
    spans, start = [], 0
    for end in [*(found.end() for found in _END.finditer(text)), len(text)]:
        sentence = text[start:end]
        if bare := sentence.strip():
            begin = start + len(sentence) - len(sentence.lstrip())
            spans.append((begin, begin + len(bare)))
        start = end
    return spans


def window_spans(text: str, size: int) -> list[tuple[int, int]]:
    """Spans of at most `size` characters that cover a normalised text.

    They hold whole sentences where they can, so that a sentence of up to `size` characters is read in one piece.
    Each starts within the one before it, unless that would cut a sentence that could be read whole.
    """
    if len(text) <= size:
        return [(0, len(text))]
    starts = [found.end() for found in _END.finditer(text)]
    spans, start, covered = [], 0, 0
    while start + size < len(text):
        at = bisect_right(starts, start + size + 1) - 1
        if at >= 0 and starts[at] > max(start, covered):
            covered = starts[at]
            following = starts[at + 1] if at + 1 < len(starts) else len(text)
            again = max(start + 1, covered - size // 3, min(following - size, covered))
            resume = starts[bisect_left(starts, again)]
        else:
            covered = text.rfind(" ", start + size * 3 // 4, start + size) + 1 or start + size
            resume = text.find(" ", covered - size // 4, covered - 1) + 1 or covered - size // 4
        spans.append((start, covered - text[covered - 1].isspace()))
        start = resume
    return [*spans, (start, len(text))]
