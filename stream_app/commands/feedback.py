"""Write moderators' verdicts, with each post's text and context, as a file for `tamiz train --from`."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from stream_app.kafka.settings import KafkaSettings
from stream_app.settings import CommandSettings, Positional, TopicNames


class Settings(CommandSettings, TopicNames, KafkaSettings):
    action: Annotated[Literal["export"], Positional] = Field(description="What to do with the verdicts.")
    out: Path | None = Field(None, description="The file to write: .csv, .tsv or .jsonl. Default: CSV on stdout.")

    @field_validator("out")
    @classmethod
    def _writable(cls, out: Path | None) -> Path | None:
        if out is None or str(out) == "-":
            return None
        if out.suffix.lower() not in (".csv", ".tsv", ".jsonl"):
            raise ValueError("its name must end in .csv, .tsv or .jsonl")
        if not out.parent.is_dir():
            raise ValueError(f"there is no folder {out.parent}")
        return out


def run(settings: Settings) -> int:
    from stream_app.feedback.export import export, read_verdicts
    from stream_app.kafka.clients import Cluster

    counts = export(asyncio.run(read_verdicts(Cluster(settings), settings)), settings.out)
    summary = f"Verdicts exported: {counts.pop('exported', 0):,}."
    left_out = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
    print(f"{summary} Left out: {left_out}." if left_out else summary, file=sys.stderr)
    return 0
