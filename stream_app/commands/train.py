"""Train a bundle from a file of your own labelled posts, or from a public corpus."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from pydantic import Field

from schemas.errors import TamizError
from stream_app.settings import CommandSettings, Positional
from training.options import TrainOptions


class Settings(CommandSettings, TrainOptions):
    file: Annotated[Path | None, Positional] = Field(
        None, description="Labelled posts: CSV, TSV, xlsx, Parquet or JSON Lines."
    )


def run(settings: Settings) -> int:
    _choose_hardware(settings)
    try:
        from training.job import train

        results = train(settings.file, settings)
    except ModuleNotFoundError as error:
        raise TamizError(f'training needs {error.name}; install Tamiz with the "train" extra') from error
    print(*filter(None, [results, f"The bundle is in {settings.out}"]), sep="\n\n")
    return 0


def _choose_hardware(settings: Settings) -> None:
    """The numerical libraries read these variables when they are first imported."""
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
    if settings.threads:
        for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "LOKY_MAX_CPU_COUNT"):
            os.environ[name] = str(settings.threads)
    if settings.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    if settings.device == "cuda" and find_spec("torch"):
        import torch

        if not torch.cuda.is_available():
            raise TamizError("cannot use the GPU: PyTorch finds no CUDA device")
