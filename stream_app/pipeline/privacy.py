"""The privacy setting: no text, and a keyed hash in place of each account id."""

import hmac

from schemas.posts import Fields


class Privacy:
    def __init__(self, key: str) -> None:
        self._key = key.encode()

    def digest(self, value: bytes) -> str:
        """The first 128 bits of HMAC-SHA256, in hex."""
        return hmac.digest(self._key, value, "sha256")[:16].hex()

    def account(self, id: str | None) -> str | None:
        return id and self.digest(id.encode())

    def post(self, id: str | None) -> str | None:
        """A Bluesky post's id holds its author's."""
        if not id or not id.startswith("at://"):
            return id
        account, slash, rest = id.removeprefix("at://").partition("/")
        return f"at://{self.account(account)}{slash}{rest}"

    def conceal(self, event: Fields) -> None:
        event["text"] = None
        event["context"].pop("attributes", None)
        for name in ("author_id", "target_id"):
            event[name] = self.account(event[name])
        for name in ("post_id", "thread_id"):
            event[name] = self.post(event[name])
