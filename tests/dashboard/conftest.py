import os
import shutil

import pytest

from tests.fixtures.dashboards import MODERATORS, Site


@pytest.fixture
def site(embedded_kafka, unique, tiny_bundle):
    with Site(embedded_kafka, unique, tiny_bundle) as site:
        yield site.start(moderators=MODERATORS)


@pytest.fixture
def open_site(embedded_kafka, unique, tiny_bundle):
    """As under the default settings: on loopback, with no tokens."""
    with Site(embedded_kafka, unique, tiny_bundle) as site:
        yield site.start()


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        required = os.environ.get("CI", "").lower() in {"true", "1"}
        (pytest.fail if required else pytest.skip)("needs chromium on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """Fails the test on a script's error, on a breach of the page's policy, and on a request to any other host."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
    assert not faults
