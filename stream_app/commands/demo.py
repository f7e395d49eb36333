"""Run all of Tamiz in one process: the embedded broker, a worker, alerts and the moderators' page.

The posts are model-written samples, and some are offensive. Ctrl-C ends it.
"""

from typing import Literal

from pydantic import Field

from stream_app.demo.settings import DemoOptions
from stream_app.settings import CommandSettings


class Settings(CommandSettings, DemoOptions):
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "error", description=CommandSettings.model_fields["log_level"].description
    )


def run(settings: Settings) -> int:
    from stream_app.demo.service import run_demo

    return run_demo(settings)
