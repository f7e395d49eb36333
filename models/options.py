"""The settings that every command that scores has in common."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Profile = Literal["fast", "balanced", "thorough"]


class ModelOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    model: Path | None = Field(None, description="A bundle's folder. Default: the bundle that ships with Tamiz.")
    profile: Profile = Field("balanced", description="Which posts reach the encoder: none, the doubtful ones, or all.")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="Where the model runs. `auto` prefers a GPU.")
    runtime: Literal["onnx", "torch"] = Field("onnx", description="What runs the encoder: ONNX Runtime or PyTorch.")
    threads: int | None = Field(
        None, ge=1, le=256, description="Threads for inference. Default: the cores that the process may use, up to 4."
    )
    prevalence: float | None = Field(
        None, gt=0, lt=1, description="The share of your posts that are attacks. Re-bases scores and thresholds."
    )
    flag_threshold: float | None = Field(
        None, ge=0, le=1, description="An offensive label with a score over this is flagged. Default: the bundle's."
    )
    review_threshold: float | None = Field(
        None, ge=0, le=1, description="Any other post with a score over this goes to review. Default: the bundle's."
    )
