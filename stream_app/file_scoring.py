"""Stream a file through the pipeline to stdout."""

import logging
import sys
from collections import Counter
from time import monotonic
from typing import Final

from schemas.post_files import FilePost, PostFile
from schemas.tables import BadRow
from stream_app.pipeline import Pipeline, Record, to_json
from stream_app.read_ahead import ReadAhead

log = logging.getLogger(__name__)

# A batch is measured in characters, with so many more for each post. The first is small, for an early first event.
_POST_WEIGHT: Final = 256
_FIRST_BATCH: Final = 8 * _POST_WEIGHT
_LARGEST_BATCH: Final = 4096 * _POST_WEIGHT
_BATCH_SECONDS: Final = 1.0


def _weight(row: FilePost | BadRow) -> int:
    return _POST_WEIGHT + (row.size if isinstance(row, FilePost) else 0)


def _score_batch(pipeline: Pipeline, name: str, rows: list[FilePost | BadRow]) -> Counter[str]:
    posts = [row for row in rows if isinstance(row, FilePost)]
    outcome = pipeline.moderate(
        [Record(f"{name}:{post.number}", post.value, default_id=str(post.number)) for post in posts]
    )
    if outcome.events:
        sys.stdout.buffer.write(b"\n".join(map(to_json, outcome.events)) + b"\n")
        sys.stdout.flush()
    bad = [row for row in rows if isinstance(row, BadRow)]
    for source, letter in zip(outcome.dead_letter_sources, outcome.dead_letters, strict=True):
        bad.append(BadRow(posts[source].number, letter.reason, posts[source].line))
    for row in sorted(bad):
        print(f"{name}: {row}", file=sys.stderr)
    return Counter(labelled=len(outcome.events), bad=len(bad), skipped=outcome.skipped.total() + len(outcome.deletions))


def score_file(pipeline: Pipeline, file: PostFile) -> bool:
    """Whether every row was read in full."""
    rows = ReadAhead(file.posts(attributes=pipeline.classifier.uses_context), _weight, _LARGEST_BATCH)
    counts, size = Counter[str](), _FIRST_BATCH
    while batch := rows.take(size):
        started = monotonic()
        counts += _score_batch(pipeline, file.name, batch)
        if monotonic() - started < _BATCH_SECONDS:
            size = min(4 * size, _LARGEST_BATCH)
    if counts["skipped"] or counts["bad"] or not counts["labelled"]:
        log.info(
            "%d labelled, %d unscored, %d skipped as no post", counts["labelled"], counts["bad"], counts["skipped"]
        )
    return not counts["bad"] and not file.ambiguous
