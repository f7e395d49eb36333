"""A contender as a process with one thread for inference, pinned to one core."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import psutil

from benchmarks.speed.ledger import BenchmarkError

ROOT = Path(__file__).parents[2]
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false", "PYTHONPATH": str(ROOT)}


class Pinned:
    """`with Pinned(["module", "argument"], core, settings)` leaves nothing running. Settings are Tamiz's."""

    def __init__(self, program: Sequence[str], core: int, settings: Mapping[str, object]) -> None:
        self._command = ["taskset", "--cpu-list", str(core), sys.executable, "-P", "-m", *program]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TAMIZ_")}
        named = {f"TAMIZ_{name.upper()}": str(value) for name, value in settings.items() if value is not None}
        self._environment = inherited | _ENVIRONMENT | named

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory(prefix="tamiz-speed-")
        self._log = Path(self._folder.name, "log")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._folder.name,
                env=self._environment,
                pipesize=1 << 20,
            )
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()

    def failure(self, what: str) -> BenchmarkError:
        return BenchmarkError(f"{' '.join(self._command[6:8])} {what}:\n{self._log.read_text()[-2000:]}")

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            raise self.failure("stopped")

    def cpu_seconds(self) -> float:
        times = psutil.Process(self.process.pid).cpu_times()
        return times.user + times.system

    def peak_mb(self) -> float:
        """The most that has been resident so far, or 0 once the process has ended."""
        found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{self.process.pid}/status").read_text())
        return int(found[1]) * 1024 / 1e6 if found else 0
