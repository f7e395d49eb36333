"""The work folder. Each finished step is kept in it, so that an interrupted run goes on where it stopped."""

import logging
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import orjson
from filelock import FileLock, Timeout
from scipy.sparse import load_npz, save_npz

from models.manifest import PartSpec
from schemas.errors import TamizError
from training.toolkit.outputs import Output

log = logging.getLogger(__name__)


@contextmanager
def work_folder(out: Path, fingerprint: str) -> Iterator[Path]:
    """A folder beside `out` that outlives an interruption, and is emptied if it was left by a different run."""
    out = out.resolve()
    home = out.with_name(f".{out.name}.training")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with FileLock(home / "lock", timeout=0):
            work = home / fingerprint
            for other in home.iterdir():
                if other.is_dir() and other != work:
                    shutil.rmtree(other)
            if work.exists():
                log.info("going on from the interrupted run in %s", home)
            work.mkdir(exist_ok=True)
            yield work
            shutil.rmtree(work)
    except Timeout:
        raise TamizError(f"another training is writing {out}") from None
    shutil.rmtree(home)


class Steps:
    def __init__(self, work: Path, seed: int) -> None:
        self.folder = work / "files"
        """Where parts write their files."""
        self.scratch = work / "steps"
        self._seed = seed
        self.folder.mkdir(parents=True, exist_ok=True)
        self.scratch.mkdir(exist_ok=True)

    def seed(self, name: str) -> int:
        """A step's own seed, so that its result does not depend on the steps before it."""
        return zlib.crc32(f"{self._seed} {name}".encode()) >> 1

    def once(self, name: str, make: Callable[[], Output]) -> Output:
        record, dense, sparse = (self.scratch / f"{name}.{suffix}" for suffix in ("json", "npy", "npz"))
        if record.exists():
            parts = {part: PartSpec(**spec) for part, spec in orjson.loads(record.read_bytes()).items()}
            return Output(parts, np.load(dense) if dense.exists() else load_npz(sparse))
        start = time.monotonic()
        output = make()
        if output.sparse:
            save_npz(sparse, output.values, compressed=False)
        else:
            np.save(dense, output.values)
        partial = self.scratch / f"{name}.partial"
        partial.write_bytes(orjson.dumps({part: spec.model_dump() for part, spec in output.parts.items()}))
        partial.replace(record)
        log.info("fitted %s in %.1f s", name, time.monotonic() - start)
        return output
