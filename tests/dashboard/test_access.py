import getpass

import pytest

from stream_app.cli import main
from stream_app.dashboard.settings import moderators_by_token
from tests.fixtures.dashboards import event

TOKEN = "0123456789abcdef"


def test_every_route_of_the_api_needs_a_token(site):
    reads = ["/api/status", "/api/live", "/api/queue", "/api/cases/1/text"]
    writes = ["/api/cases/1/verdict", "/api/verdicts/1/undo", "/api/try"]
    for who in ("", "wrong", "ñ"):
        assert {site.request(path, {} if path in writes else None, who)[0] for path in reads + writes} == {401}
    assert {site.request(path, who="")[0] for path in ("/", "/static/app.js", "/healthz", "/readyz")} == {200}
    behind_a_proxy = {"Origin": "https://page.example", "X-Forwarded-Host": "page.example"}
    assert site.request("/api/queue", headers=behind_a_proxy)[0] == 200


def test_another_site_can_neither_read_nor_judge(open_site):
    open_site.publish(event(1))
    verdict = f"/api/cases/{open_site.wait_listed(['1'])['1']['id']}/verdict"
    for headers in [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.rebound.example:80"},
    ]:
        assert open_site.request("/api/queue", headers=headers)[0] == 403
        assert open_site.request(verdict, {"label": "NO"}, headers=headers)[0] == 403
    assert open_site.request(verdict, {"label": "NO"}, headers={"Content-Type": "text/plain"})[0] == 415
    assert open_site.verdicts() == []

    assert {open_site.request("/", headers={"Host": host})[0] for host in ("localhost:1", "[::1]:1", "[::1]")} == {200}
    assert open_site.request(verdict, {"label": "NO"}, who="")[1]["moderator"] == getpass.getuser()
    for path in ("/", "/api/queue", "/nothing"):
        headers = open_site.request(path)[2]
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
        assert headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    "listed",
    [f"Día Shift={TOKEN}==,b=b{TOKEN}", f'# day, night\r\n\r\nDía Shift = "{TOKEN}=="\r\n b = b{TOKEN} \r\n'],
)
def test_moderators_are_listed_on_a_line_or_in_a_file(listed):
    assert moderators_by_token(listed) == {f"{TOKEN}==": "Día Shift", f"b{TOKEN}": "b"}


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ("", "off loopback needs tokens"),
        (TOKEN, "entry 1 is not written name=token"),
        (f"{TOKEN}==", "entry 1 is not written name=token"),
        ("a=short", "16 or more"),
        (f"a={TOKEN},b={TOKEN}", "entry 2 repeats"),
        ("# nobody", "names no moderator"),
    ],
)
def test_a_bad_list_is_refused_without_showing_a_token(listed, cause, monkeypatch, capsys):
    monkeypatch.setenv("TAMIZ_MODERATORS", listed)
    assert main(["dashboard", "--http-host", "0.0.0.0"]) == 2
    error = capsys.readouterr().err
    assert cause in error
    assert TOKEN not in error
