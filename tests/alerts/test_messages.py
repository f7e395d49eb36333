import base64
import json
import re
import time

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from standardwebhooks import Webhook, WebhookVerificationError

from schemas.alerts import Alert
from stream_app.alerts.rules import PostRule
from stream_app.alerts.webhooks.endpoint import Endpoint
from stream_app.alerts.webhooks.messages import message
from stream_app.alerts.webhooks.sender import retry_after
from tests.fixtures.alerts import Desk, event

SECRET = "twenty-four bytes of key"
KEY = SECRET.encode()
MARKUP = ["@everyone", "<!channel>", "<@1>", "<#2>", "```", "[a](https://b.example)", "&", "\n", "\u202e", "😀" * 200]
texts = st.lists(st.sampled_from(MARKUP) | st.text(max_size=5), min_size=1).map("".join).filter(bool)


def sent(format, post, text=True, secret=SECRET):
    (alert,) = Desk(PostRule(name="any"), with_text=True).feed([post])
    secret = secret if format == "json" else None
    endpoint = Endpoint(name="a", format=format, url="http://127.0.0.1/", secret=secret, text=text)
    return message(endpoint, alert, int(time.time()))


@pytest.mark.parametrize("secret", [SECRET, f"whsec_{base64.b64encode(KEY).decode()}"])
def test_json_is_verified_by_the_standard_webhooks_library(secret):
    body, headers = sent("json", event(text="ñ😀"), secret=secret)
    alert = Alert.model_validate(Webhook(KEY).verify(body, headers))
    assert (alert.alert_id, alert.text) == (headers["webhook-id"], "ñ😀")
    with pytest.raises(WebhookVerificationError):
        Webhook(KEY).verify(body.replace(b"OFP", b"OFG"), headers)


@pytest.mark.parametrize("format", ["json", "slack", "discord"])
def test_ids_and_labels_always_and_text_only_when_asked(format):
    post = event(post_id="p-17")
    without, _ = sent(format, post, text=False)
    assert b"p-17" in without
    assert b"OFP" in without
    assert b"idiot" not in without
    assert b"idiot" in sent(format, post)[0]


def everywhere(text):
    return event(text[:512], text=text, post_id=text[:512], platform=text[:64])


@given(texts)
@example("&" * 3000)
def test_nothing_from_a_post_is_markup_in_slack(text):
    body = json.loads(sent("slack", everywhere(text))[0])
    assert not (body["mrkdwn"] or body["unfurl_links"] or body["unfurl_media"])
    assert {block["text"]["type"] for block in body["blocks"]} == {"plain_text"}
    for shown in (body["text"], *(block["text"]["text"] for block in body["blocks"])):
        assert len(shown) <= 3000
        assert not re.search(r"[<>\n\u202e]|@\w|://|&(?!amp;|lt;|gt;)", shown)


@given(texts)
@example("@" * 3000)
def test_nothing_from_a_post_is_markup_in_discord(text):
    body = json.loads(sent("discord", everywhere(text))[0])
    assert body["allowed_mentions"] == {"parse": []}
    assert len(body["content"].encode("utf-16-le")) <= 2 * 2000
    assert re.fullmatch(r"```\n([^`\n]+\n){3}```", body["content"])
    assert not re.search(r"[@#]\w|://", body["content"])


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        ("0.25", 0.25),
        ("Thu, 01 Jan 1970 00:02:00 GMT", 20),
        ("Thu, 01 Jan 1970 00:00:00 GMT", 0),
        ("1e99", 86_400),
        ("nan", 0),
        ("-1", 0),
        ("soon", 0),
        ("", 0),
    ],
)
def test_retry_after(header, seconds):
    assert retry_after(header, now=100) == seconds
