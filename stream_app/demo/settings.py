"""The demo's settings. None names a broker or a topic, so samples can never reach a real cluster."""

from pydantic import Field

from models.options import ModelOptions
from schemas.context import ClockOptions
from stream_app.api.options import Port


class DemoOptions(ClockOptions, ModelOptions, frozen=True):
    posts: int | None = Field(None, ge=1, description="Send this many posts, and end once all are labelled.")
    rate: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Posts a second. Default: 3, or with --posts no limit."
    )
    http_port: Port = Field(0, description="The port of the moderators' page; 0 takes a free one.")
