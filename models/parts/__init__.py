"""The kinds of part that a manifest can name. Each module has `load(options, folder, engine) -> Part`.

A part is called with the batch and the outputs of its inputs, and gives one row for each text. A row must not depend on
the other texts of the batch.
"""

from collections.abc import Callable

from models.batch import Features

Part = Callable[..., Features]
