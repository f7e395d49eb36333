"""How often an encoder reads each labelled text. Most posts are plainly harmless, and teach it little."""

from dataclasses import dataclass, replace

import numpy as np

from models.batch import Array
from training.multilingual.rows import SCORED, WRITTEN, Rows
from training.multilingual.transfer import USUAL_CORPUS, Transfer

_PLAINEST = 0.15
"""How often the plainest harmless post is read, where an offensive one is read once."""
_DOUBTFUL = 0.3
"""From this chance of offence, a harmless post is read as often as an offensive one."""
_DERIVED = 0.05


@dataclass(frozen=True)
class Syllabus:
    rows: Rows
    """Their weights make up for the rows that are read less often, so that the encoder stays calibrated."""
    readings: Array
    """Of each row in an epoch, on average."""


def draw_up(rows: Rows, doubts: Array, transfer: Transfer) -> Syllabus:
    """`doubts` are each row's chance of offence, from a cheap model that has not seen it."""
    # A written frame is easy only because the cheap model has seen it with other words in its slots.
    thinned = rows.allowed[:, 0] & (rows.sources != WRITTEN)
    kept = np.where(thinned, np.interp(doubts, (0, _DOUBTFUL), (_PLAINEST, 1)), 1)
    readings = rows.weights * kept
    for name in SCORED:
        own = rows.sources == name
        readings[own] *= (USUAL_CORPUS / max(own.sum(), 2000)) ** 0.25
    rows = replace(rows, weights=(1 / kept).astype(np.float32))
    origins = transfer.made_from[:, 0]
    derived = replace(rows[origins], texts=np.array(transfer.derived, object))
    again = readings[origins] * _DERIVED * readings.sum() / max(readings[origins].sum(), 1)
    return Syllabus(Rows.join([rows, derived]), np.append(readings, again))
