"""Cases, verdicts and deletions, folded so that duplicates and the order of arrival do not matter."""

import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

import orjson

from schemas.events import DeadLetter, Deletion, Event
from schemas.verdicts import Verdict
from stream_app.feedback.cases import Case, post_of

_ADD = """
    INSERT INTO cases (id, post, event_id, kind, label, platform, lang, rank, words, body, seen)
    SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? WHERE NOT EXISTS (SELECT 1 FROM deleted WHERE post = ?)
    ON CONFLICT (id) DO UPDATE SET
        (kind, label, lang, rank, words, body, seen) =
        (excluded.kind, excluded.label, excluded.lang, excluded.rank, excluded.words, excluded.body, excluded.seen)
    WHERE excluded.seen > seen OR (excluded.seen = seen AND excluded.body != body)
"""
_SETTLE = """
    UPDATE cases SET (verdict, decided) = (
        SELECT id, decided FROM verdicts WHERE case_id = cases.id AND id NOT IN undone ORDER BY decided DESC, id LIMIT 1
    ) WHERE id = (SELECT case_id FROM verdicts WHERE id = ?)
"""


class Ledger:
    """An index of the topics, which are the only lasting record. It is built anew at each start."""

    def __init__(self) -> None:
        # With no name, SQLite spills to a private temporary file what does not fit its cache.
        self.db = sqlite3.connect("", check_same_thread=False)
        self.db.executescript(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
        self.unnoted: dict[str, tuple[str | None, str]] = {}
        """The platform and id of judged posts whose deletion is not yet on the feedback topic."""

    def add(self, items: Iterable[tuple[Event | DeadLetter, int]]) -> None:
        """Each item comes with its record's timestamp. The latest of a case is the one shown."""
        cases = ((Case.of(item), seen) for item, seen in items)
        self.db.executemany(_ADD, [(*case, seen, case.post) for case, seen in cases])

    def scored(self, events: Iterable[tuple[str, int]]) -> None:
        """Takes events' ids and timestamps. A dead letter that was replayed, and scored this time, no longer waits."""
        query = "UPDATE cases SET kind = 'allow' WHERE event_id = ? AND kind = 'unscored' AND seen <= ?"
        self.db.executemany(query, events)

    def known(self, posts: list[str | None]) -> set[str]:
        """Those of the posts that have a case."""
        query = "SELECT post FROM cases WHERE post IN (SELECT value FROM json_each(?))"
        return {post for (post,) in self.db.execute(query, [orjson.dumps(posts).decode()])}

    def delete(self, notice: Deletion | Verdict) -> None:
        post, noted = post_of(notice.platform, notice.post_id), isinstance(notice, Verdict)
        query = "INSERT INTO deleted VALUES (?, ?) ON CONFLICT (post) DO UPDATE SET noted = max(noted, excluded.noted)"
        self.db.execute(query, [post or "", noted])
        self.db.execute("DELETE FROM cases WHERE post = ?", [post])
        judged = self.db.execute("DELETE FROM verdicts WHERE post = ?", [post]).rowcount
        if post and noted:
            self.unnoted.pop(post, None)
        elif post and judged and notice.post_id:
            self.unnoted[post] = notice.platform, notice.post_id

    def record(self, verdict: Verdict) -> None:
        if verdict.decision == "deleted":
            self.delete(verdict)
        elif verdict.decision == "undone":
            self.db.execute("INSERT OR IGNORE INTO undone VALUES (?)", [verdict.undoes])
            self.db.execute(_SETTLE, [verdict.undoes])
        elif judged := verdict.judged:
            self._judge(judged, verdict)

    def _judge(self, judged: Event | DeadLetter, verdict: Verdict) -> None:
        case = Case.of(judged)
        if deleted := self.db.execute("SELECT noted FROM deleted WHERE post = ?", [case.post]).fetchone():
            if case.post and judged.post_id and not deleted[0]:
                self.unnoted[case.post] = judged.platform, judged.post_id
            return
        # The event may have passed its topic's retention. If it has not, it replaces this copy.
        self.db.execute(_ADD, [*case, -2, case.post])
        row = [verdict.verdict_id, case.id, case.post, verdict.decided_at.timestamp(), verdict.model_dump_json()]
        self.db.execute("INSERT OR IGNORE INTO verdicts VALUES (?, ?, ?, ?, ?)", row)
        self.db.execute(_SETTLE, [verdict.verdict_id])

    def item(self, case_id: str) -> Event | DeadLetter | None:
        row = self.db.execute("SELECT json_type(body, '$.label'), body FROM cases WHERE id = ?", [case_id]).fetchone()
        return row and (Event if row[0] else DeadLetter).model_validate_json(row[1])

    def verdict(self, verdict_id: str) -> Verdict | None:
        row = self.db.execute("SELECT body FROM verdicts WHERE id = ?", [verdict_id]).fetchone()
        return row and Verdict.model_validate_json(row[0])

    def standing(self, case_id: str) -> Verdict | None:
        row = self.db.execute("SELECT verdict FROM cases WHERE id = ?", [case_id]).fetchone()
        return row and self.verdict(row[0])

    def all_standing(self) -> Iterator[Verdict]:
        """Oldest first."""
        query = "SELECT v.body FROM cases c JOIN verdicts v ON v.id = c.verdict ORDER BY c.decided"
        return (Verdict.model_validate_json(body) for (body,) in self.db.execute(query))
