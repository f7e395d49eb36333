"""The review queue as the page lists it."""

from collections import Counter
from typing import Any, Final, Literal

import orjson
from pydantic import BaseModel, Field

from models.manifest import Manifest
from schemas.alerts import SubjectKind
from schemas.posts import Fields
from stream_app.dashboard.choices import Choices
from stream_app.feedback.cases import tag
from stream_app.feedback.ledger import Ledger

_LISTED_CHARACTERS: Final = 1000
_FACETS: Final = ("label", "platform", "lang")
_MOST_OPTIONS: Final = 100
_WAITING: Final = "verdict IS NULL AND kind != 'allow'"
_COLUMNS: Final = "id, kind, body, (SELECT json_remove(body, '$.event') FROM verdicts v WHERE v.id = verdict)"


class Filters(BaseModel, frozen=True):
    show: Literal["waiting", "review", "flag", "unscored", "judged"] = "waiting"
    label: str = ""
    platform: str = ""
    lang: str = ""
    search: str = Field("", max_length=200)
    subject: str = ""
    subject_kind: SubjectKind = "post"
    limit: int = Field(50, ge=1, le=1000)
    keep: str = Field("", description="A case to list even if worse ones have pushed it past the limit.")

    def condition(self) -> tuple[str, list[str]]:
        tests = [(f"{name} = ?", value) for name in _FACETS if (value := getattr(self, name))]
        if self.show not in ("waiting", "judged"):
            tests.append(("kind = ?", self.show))
        tests += [("instr(words, ?)", word) for word in self.search.casefold().split()]
        if self.subject:
            tests.append(("instr(words, ?)", tag(self.subject_kind, self.subject)))
        first = "verdict IS NOT NULL" if self.show == "judged" else _WAITING
        return " AND ".join([first, *(test for test, _ in tests)]), [value for _, value in tests]


class Queue:
    def __init__(self, ledger: Ledger, manifest: Manifest) -> None:
        self._db, self._manifest = ledger.db, manifest

    def view(self, filters: Filters) -> Fields:
        condition, values = filters.condition()
        order = "decided DESC" if filters.show == "judged" else "rank DESC, id"
        # A search may have to read every text, which is several times faster in the order that they are stored in.
        table = "cases NOT INDEXED" if filters.search or filters.subject else "cases"
        first = f"SELECT rowid FROM {table} WHERE {condition} ORDER BY {order} LIMIT ?"
        query = f"SELECT {_COLUMNS} FROM cases WHERE"
        rows = self._db.execute(f"{query} rowid IN ({first}) ORDER BY {order}", [*values, filters.limit + 1]).fetchall()
        more = len(rows) > filters.limit
        del rows[filters.limit :]
        if more and all(row[0] != filters.keep for row in rows):
            rows += self._db.execute(f"{query} {condition} AND id = ?", [*values, filters.keep])
        return {"cases": [self._listed(*row) for row in rows], "more": more, **self._tally(filters)}

    def waiting(self) -> int:
        return int(
            self._db.execute("SELECT total(cases) FROM tally WHERE state NOT IN ('allow', 'judged')").fetchone()[0]
        )

    def _listed(self, id: str, kind: str, body: str, verdict: str | None) -> Fields:
        item: Fields = orjson.loads(body)
        text: Any = item.pop("excerpt", None) or item.get("text")
        cut = "label" in item and len(text or "") > _LISTED_CHARACTERS
        return item | {
            "id": id,
            "kind": kind if "label" in item else "unscored",
            "text": text[:_LISTED_CHARACTERS] if cut else text,
            "cut": cut,
            "choices": Choices.of(item, self._manifest),
            "verdict": verdict and orjson.loads(verdict),
        }

    def _tally(self, filters: Filters) -> dict[str, Any]:
        """How many cases each state has under the chosen facets, and what each facet can be set to."""
        counts: Counter[str] = Counter()
        options: dict[str, Counter[str]] = {name: Counter() for name in _FACETS}
        query = "SELECT state, cases, label, platform, lang FROM tally WHERE cases > 0 AND state != 'allow'"
        for state, cases, *facets in self._db.execute(query):
            named = dict(zip(_FACETS, facets, strict=True))
            if all(getattr(filters, name) in ("", value) for name, value in named.items()):
                counts[state] += cases
            for name, value in named.items():
                options[name][value] += cases
        common = {name: [value for value, _ in seen.most_common(_MOST_OPTIONS)] for name, seen in options.items()}
        return {
            "counts": {"waiting": counts.total() - counts["judged"], **counts},
            "options": {name: sorted(filter(None, values)) for name, values in common.items()},
        }
