import asyncio
import json
import re
import signal
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httplib2
import jsonschema
import pytest
import requests
from googleapiclient import discovery
from googleapiclient.errors import HttpError

from schemas.errors import TamizError
from stream_app.api.batcher import Batcher, Job
from stream_app.api.options import HttpOptions, ListenOptions
from stream_app.api.routes import mount_api
from stream_app.api.server import Refusal, create_app, listening
from stream_app.cli import main
from stream_app.metrics import Metrics
from stream_app.pipeline import Pipeline, Record
from tests.posts import samples as s
from tests.posts.samples import Altered, raises_on_poison

POST = {"id": "1", "text": s.INSULT}
ANALYZE = "/v1alpha1/comments:analyze"
TOKEN = "open-sesame"
client = requests.Session()
client.trust_env = False


@contextmanager
def serving(pipeline, port=0, **options):
    """Always on loopback, whatever address `options` give the guard."""
    options, loop = HttpOptions(**options), asyncio.new_event_loop()
    app = create_app(options, ready=lambda: pipeline is not None, registry=Metrics().registry)
    mount_api(app, lambda: pipeline, options)
    server = listening(app, ListenOptions(http_port=port))
    with ExitStack() as stack:
        stack.callback(loop.close)
        url = loop.run_until_complete(server.__aenter__())
        (thread := threading.Thread(target=loop.run_forever)).start()
        stack.callback(lambda: loop.run_until_complete(server.__aexit__(None, None, None)))
        stack.callback(thread.join)
        stack.callback(loop.call_soon_threadsafe, loop.stop)
        yield url


@pytest.fixture(scope="module")
def url(pipeline):
    with serving(pipeline) as url:
        yield url


def moderate(url, body, **options):
    return client.post(f"{url}/v1/moderate", data=body if isinstance(body, bytes) else json.dumps(body), **options)


def test_a_post_gets_the_event_that_the_worker_gives(url, pipeline):
    [event] = moderate(url, s.OWN).json()["events"]
    from_kafka = json.loads(pipeline.process([s.record(s.OWN)]).outputs[0].value)
    assert event == from_kafka | {"event_id": str(uuid.UUID(event["event_id"]))}


def test_a_list_is_answered_in_order_as_openapi_describes(url):
    posts = [{"text": s.KIND}, {"id": 2}, s.YOUTUBE, s.LIKE, s.SKEET_DELETED, {"id": 6, "text": "cut \ud83d"}]
    answer = moderate(url, posts, params={"sentences": "true"}).json()
    assert [(event["post_id"], event["warnings"]) for event in answer["events"]] == [
        *((name, []) for name in ("1", "Ug1", "Ug1.a")),
        ("6", ["broken_emoji"]),
    ]
    assert answer["errors"] == [{"index": 1, "code": "bad_text", "reason": "text is missing", "post_id": "2"}]
    assert len(answer["deletions"]) == 1
    described = client.get(f"{url}/openapi.json").json()
    operation = described["paths"]["/v1/moderate"]["post"]
    for value, part in ((posts, operation["requestBody"]), (answer, operation["responses"]["200"])):
        jsonschema.validate(
            value, part["content"]["application/json"]["schema"] | {"components": described["components"]}
        )


def test_sentences_are_scored_when_asked_for(url):
    text = f"😀 {s.KIND}. {s.INSULT}!"
    [event] = moderate(url, {"text": text}, params={"sentences": "1"}).json()["events"]
    sentences = [(text[each["start"] : each["end"]], each["label"]) for each in event["sentences"]]
    assert sentences == [(f"😀 {s.KIND}.", "NO"), (f"{s.INSULT}!", "OFP")]


@pytest.mark.parametrize(
    ("body", "query", "status"),
    [
        (b"{oops", {}, 400),
        (b"[" * 100_000, {}, 400),
        (POST, {"sentences": "perhaps"}, 400),
        ({"id": 1}, {}, 422),
        (b"5", {}, 422),
        ({"text": "a" * 65_537}, {}, 413),
        ([POST] * 1001, {}, 413),
        (b" " * ((1 << 20) + 1), {}, 413),
        ({"text": "a. " * 10_001}, {"sentences": "true"}, 413),
    ],
    ids=range(9),
)
def test_a_bad_request_gets_its_status_and_a_reason(url, body, query, status):
    response = moderate(url, body, params=query)
    assert (response.status_code, response.json()["error"]["code"]) == (status, status)


def test_a_large_body_of_unstated_length_is_refused(url):
    assert client.post(f"{url}/v1/moderate", data=iter([b" " * (1 << 19)] * 3)).status_code == 413


def held(classifier):
    """A pipeline whose first batch waits until it is let go."""
    entered, release, batches = threading.Event(), threading.Event(), []

    def hold(texts, verdicts):
        batches.append(list(texts))
        entered.set()
        assert release.wait(60)
        return verdicts

    return Pipeline(Altered(classifier, hold)), entered, release, batches


def test_waiting_requests_share_a_batch_and_abandoned_ones_are_dropped(classifier):
    pipeline, entered, release, batches = held(classifier)

    async def ask():
        batcher = Batcher(lambda: pipeline, capacity=5)
        jobs = [Job([Record(str(n), {"id": n, "text": str(n)})], 1) for n in range(6)]
        tasks = [asyncio.create_task(batcher.submit(jobs[0]))]
        await asyncio.to_thread(entered.wait)
        tasks += [asyncio.create_task(batcher.submit(job)) for job in jobs[1:]]
        await asyncio.sleep(0)
        tasks[2].cancel()
        release.set()
        results = await asyncio.gather(*tasks, return_exceptions=True)
        assert isinstance(results[5], Refusal)
        await batcher.submit(jobs[5])
        return [[event["post_id"] for event in job.events] for job in jobs]

    assert asyncio.run(ask()) == [["0"], ["1"], [], ["3"], ["4"], ["5"]]
    assert batches == [["0"], ["1", "3", "4"], ["5"]]


def test_overload_gets_429_while_probes_answer(classifier):
    pipeline, entered, release, _ = held(classifier)
    with serving(pipeline, http_queue=2) as url, ThreadPoolExecutor() as pool:
        first = pool.submit(moderate, url, [POST] * 3)
        assert entered.wait(60)
        refused, alive = moderate(url, POST), client.get(f"{url}/healthz")
        release.set()
        assert (refused.status_code, refused.headers["Retry-After"], alive.status_code) == (429, "1", 200)
        assert (first.result().status_code, moderate(url, POST).status_code) == (200, 200)


def test_a_loading_or_broken_model_gets_503(classifier):
    broken = Pipeline(Altered(classifier, lambda _, verdicts: raises_on_poison(["poison"], verdicts)))
    with serving(None) as loading, serving(broken) as failing:
        assert client.get(f"{loading}/readyz").status_code == 503
        assert (moderate(loading, POST).status_code, moderate(failing, POST).status_code) == (503, 503)


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_a_token_guards_all_but_probes_and_metrics(pipeline, host):
    with serving(pipeline, http_host=host, http_token=TOKEN) as url:
        assert [client.get(url + path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3
        assert client.get(f"{url}/openapi.json").status_code == 401
        for token, status in ((TOKEN, 200), ("wröng", 401), ("", 401)):
            ways = [{"headers": {"Authorization": f"Bearer {token}".strip()}}, {"params": {"key": token}}]
            assert [moderate(url, POST, **way).status_code for way in ways] == [status] * 2


def test_off_loopback_nothing_is_scored_without_a_token(pipeline, capsys):
    with serving(pipeline, http_host="0.0.0.0") as url:
        assert (client.get(f"{url}/healthz").status_code, moderate(url, POST).status_code) == (200, 401)
    assert main(["serve", "--http-host", "0.0.0.0", "--model", "absent"]) == 2
    assert "needs a token" in capsys.readouterr().err


def test_a_port_in_use_is_said_plainly(url, pipeline):
    with pytest.raises(TamizError, match="already in use"), serving(pipeline, int(url.rpartition(":")[2])):
        pass


@pytest.fixture(scope="module")
def analyze(pipeline):
    """Google's own client, as Perspective's users set it up, with only the address changed."""
    with serving(pipeline, http_token=TOKEN) as url:
        google = discovery.build(
            "commentanalyzer",
            "v1alpha1",
            developerKey=TOKEN,
            discoveryServiceUrl=f"{url}/$discovery/rest?version=v1alpha1",
            static_discovery=False,
            cache_discovery=False,
            http=httplib2.Http(proxy_info=None),
        )

        def analyze(text, attributes, **more):
            body = {"comment": {"text": text}, "requestedAttributes": attributes} | more
            return google.comments().analyze(body=body).execute()

        yield analyze


def test_perspectives_attributes_map_to_our_labels(analyze, url):
    [event] = moderate(url, {"text": s.HATE}).json()["events"]
    attributes = {"TOXICITY": {}, "INSULT": {}, "IDENTITY_ATTACK": {"scoreType": "PROBABILITY"}}
    answer = analyze(s.HATE, attributes, languages=["en"], clientToken="abc", doNotStore=True, sessionId="x")
    assert {name: scores["summaryScore"]["value"] for name, scores in answer["attributeScores"].items()} == {
        "TOXICITY": event["score"],
        "INSULT": event["probabilities"]["OFP"],
        "IDENTITY_ATTACK": event["probabilities"]["OFG"],
    }
    assert (answer["languages"], answer["clientToken"]) == (["en"], "abc")


def test_spans_count_utf16_units_and_thresholds_leave_scores_out(analyze):
    text = f"😀😀 {s.KIND}. {s.INSULT} 😀"

    def spans(**parameters):
        scores = analyze(text, {"TOXICITY": parameters}, spanAnnotations=True)["attributeScores"]["TOXICITY"]
        return [
            text.encode("utf-16-le")[2 * s["begin"] : 2 * s["end"]].decode("utf-16-le") for s in scores["spanScores"]
        ]

    assert spans() == [f"😀😀 {s.KIND}.", f"{s.INSULT} 😀"]
    assert spans(scoreThreshold=0.5) == [f"{s.INSULT} 😀"]
    assert analyze(s.KIND, {"TOXICITY": {"scoreThreshold": 0.9}})["attributeScores"] == {}


@pytest.mark.parametrize(
    ("text", "attributes", "more", "kind"),
    [
        (s.KIND, {"TOXICITY": {}, "THREAT": {}}, {}, "UNKNOWN_ATTRIBUTE"),
        (s.KIND, {"TOXICITY": {}}, {"languages": ["ja"]}, "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"),
        (s.KIND, {"TOXICITY": {"scoreType": "RAW"}}, {}, "UNSUPPORTED_SCORE_TYPE"),
        (s.KIND, {}, {}, "NO_REQUESTED_ATTRIBUTES"),
        ("", {"TOXICITY": {}}, {}, "COMMENT_EMPTY"),
    ],
)
def test_what_cannot_be_judged_is_refused_in_googles_shape(analyze, text, attributes, more, kind):
    with pytest.raises(HttpError) as caught:
        analyze(text, attributes, **more)
    assert (caught.value.status_code, caught.value.error_details[0]["errorType"]) == (400, kind)
    assert json.loads(caught.value.content)["error"]["status"] == "INVALID_ARGUMENT"


def test_unsupported_attributes_are_dropped_when_asked(analyze):
    both = {"TOXICITY": {}, "THREAT": {}}
    assert list(analyze(s.KIND, both, dropUnsupportedAttributes=True)["attributeScores"]) == ["TOXICITY"]
    assert analyze(s.KIND, both, dropUnsupportedAttributes=True, languages=["ja"])["attributeScores"] == {}


def test_perspective_takes_the_loose_json_that_google_took(url):
    body = '{comment: {text: "say: 😀"}, languages: "en", requested_attributes: {TOXICITY: null}}'
    [span] = client.post(url + ANALYZE, data=body.encode()).json()["attributeScores"]["TOXICITY"]["spanScores"]
    assert (span["begin"], span["end"]) == (0, 7)
    assert client.post(url + ANALYZE, json={"comment": {"text": 5}}).status_code == 400


def test_serve_scores_counts_and_stops_on_a_signal(tiny_bundle, monkeypatch):
    monkeypatch.setenv("TAMIZ_HTTP_TOKEN", TOKEN)
    command = [*s.TAMIZ, "serve", "--http-port", "0", "--model", tiny_bundle, "--log-level", "debug"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[0] for line in process.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
            assert moderate(url, POST, params={"key": TOKEN}).json()["events"][0]["label"] == "OFP"
            assert "tamiz_posts_total 1.0" in client.get(f"{url}/metrics").text
        finally:
            process.send_signal(signal.SIGTERM)
        logs = process.stderr.read()
    assert process.returncode == 0
    assert TOKEN not in logs and s.INSULT not in logs
