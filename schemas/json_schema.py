"""Write the JSON Schema of posts and of what Tamiz publishes: `python -m schemas.json_schema`."""

import json
from pathlib import Path
from typing import Final

from pydantic import BaseModel

from schemas.alerts import Alert
from schemas.events import DeadLetter, Deletion, Event
from schemas.posts import Post
from schemas.verdicts import Verdict

FOLDER: Final = Path(__file__).with_name("json")
_MODELS: Final[dict[str, type[BaseModel]]] = {
    "post": Post,
    "event": Event,
    "dead-letter": DeadLetter,
    "deletion": Deletion,
    "alert": Alert,
    "verdict": Verdict,
}


def documents() -> dict[Path, str]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        FOLDER / f"{name}.schema.json": json.dumps(dialect | model.model_json_schema(), indent=2) + "\n"
        for name, model in _MODELS.items()
    }


if __name__ == "__main__":
    for path, text in documents().items():
        path.write_text(text, encoding="utf-8")
