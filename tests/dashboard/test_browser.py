import threading
from datetime import UTC, datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from tests.fixtures.dashboards import TOKENS, dead_letter, deletion, event

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>&amp;'


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def review(page, site, events):
    site.publish(*events)
    site.wait_listed([each["post_id"] for each in events])
    page.goto(f"{site.url}/#review")
    expect(page.locator("#cases li")).to_have_count(len(events))


def decisions(site, count):
    return [(each["post_id"], each["decision"], each["label"]) for each in site.verdicts(count)]


def test_a_moderator_signs_in_and_works_the_queue_by_keyboard(page, site):
    page.goto(f"{site.url}/#review")
    page.fill("#token", "wrong")
    press(page, "Enter")
    expect(page.get_by_text("That token is not known here.")).to_be_visible()
    page.fill("#token", TOKENS["second"])
    press(page, "Enter")
    expect(page.get_by_text("Nothing to review")).to_be_visible()

    first = event(1, "😀 What a lovely video. You are a worthless idiot. Thanks for sharing.", score=0.9)
    review(page, site, [first, *(event(n, f"post {n}", score=0.9 - n / 10) for n in range(2, 6))])
    text = page.locator("#case .text")
    expect(text).to_have_css("filter", "blur(9px)")
    expect(page.locator(".snippet").first).to_have_css("filter", "blur(5px)")
    press(page, "Space")
    expect(text).to_have_css("filter", "none")
    expect(text.locator("mark")).to_have_text("You are a worthless idiot.")

    press(page, "Enter", "j", "2", "x", "u")
    expect(text).to_have_text("post 4")
    expect(text).to_have_css("filter", "blur(9px)")
    assert decisions(site, 4) == [
        ("1", "confirmed", "OFP"),
        ("3", "corrected", "NOM"),
        ("4", "dismissed", None),
        ("4", "undone", None),
    ]

    for _ in range(3):
        page.keyboard.down("1")
    page.keyboard.up("1")
    site.wait_listed(["2", "5"])
    page.get_by_role("button", name="Judged 3").click()
    expect(page.locator(".standing")).to_contain_text("Labelled NO by second")
    press(page, "u")
    site.wait_listed(["2", "4", "5"])

    page.get_by_role("button", name="All 3").click()
    expect(page.locator("#cases li")).to_have_count(3)
    page.get_by_role("button", name="Confirm OFP").dblclick()
    press(page, "/")
    page.keyboard.type("POST 1 nowhere")
    expect(page.get_by_text("No post matches")).to_be_visible()
    assert len(site.verdicts()) == 7


def test_arrivals_leave_the_selection_alone_and_a_deletion_takes_it_away(page, open_site):
    review(page, open_site, [event(1, "being read")])
    open_site.publish(event(2, "worse", score=0.99))
    expect(page.locator("#cases li")).to_have_count(2)
    expect(page.locator("#case .text")).to_have_text("being read")
    open_site.send("deletions", deletion(1))
    expect(page.locator("#toast")).to_contain_text("That post has left the queue")
    assert "being read" not in page.content()

    open_site.stop()
    expect(page.locator("#notice")).to_contain_text("The server does not answer")
    open_site.restart()
    expect(page.locator("#notice")).to_be_hidden()


def test_markup_is_text_and_everything_fits_a_narrow_screen(page, open_site):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    now, labels = datetime.now(UTC).isoformat(), {MARKUP: 0.9, "fine": 0.1}
    about = {"subject": f"{MARKUP}:{MARKUP}", "subject_kind": "target", "count": 3, "at": now, "raised_at": now}
    posts = [{"event_id": "e", "post_id": "1", "label": "OFP", "score": 0.9, "created_at": now}]
    open_site.send(
        "alerts", {"alert_id": "a", "rule": MARKUP, "kind": "pile_on", "summary": MARKUP, "posts": posts} | about
    )
    named = dict.fromkeys(["label", "platform", "lang", "author_id", "target_id"], MARKUP)
    events = [
        event(1, MARKUP, 0.9, probabilities=labels, **named),
        event(2, "@some_long_latin_name أنت غبي", 0.8),
        event(3, "w" * 65_000, 0.7),
        event(4, None, 0.6),
    ]

    def check():
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("[document.title, document.documentElement.scrollWidth]") == ["Tamiz", 340]

    review(page, open_site, events)
    text = page.locator("#case .text")
    press(page, "b")
    expect(text).to_have_text(MARKUP)
    expect(page.locator(".choice bdi")).to_have_text([MARKUP, "fine"])
    check()
    press(page, "j")
    expect(text).to_have_css("direction", "rtl")
    press(page, "j")
    expect(text).to_have_text("w" * 65_000)
    check()
    press(page, "j")
    expect(page.locator("#case")).to_contain_text("The privacy setting leaves the text out.")

    press(page, "t")
    page.fill("#trial", f"you are an idiot {MARKUP}")
    expect(page.locator("#result .text")).to_have_text(f"you are an idiot {MARKUP}")
    expect(page.locator("#result .heat")).to_contain_text("encoder")
    check()
    press(page, "Escape", "l")
    expect(page.locator(".figure b").first).to_have_text("4")
    expect(page.locator("#volume .bar")).not_to_have_count(0)
    check()
    page.locator("#alerts a").click()
    expect(page.locator("#cases li")).to_have_count(1)
    check()


def test_unscored_posts_and_other_kinds_of_label_can_be_judged(page, open_site):
    events = [
        event(2, score=0.9, label="spam", probabilities={"spam": 0.9, "threat": 0.4}),
        event(3, score=0.5, label="degree", probabilities={"degree": 2.5}),
    ]
    review(page, open_site, events)
    press(page, "2", "Enter", "1")
    page.keyboard.type("4")
    press(page, "Enter")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    open_site.send("dead_letter", dead_letter(1, post_id="1", excerpt="you … idiot"))
    expect(page.locator("#case header")).to_contain_text("Unscored")
    press(page, "Enter", "3")
    assert decisions(open_site, 3) == [
        ("2", "corrected", "spam+threat"),
        ("3", "corrected", "4"),
        ("1", "corrected", "OFP"),
    ]


def test_a_page_of_another_origin_gets_nothing(browser, open_site, tmp_path):
    open_site.publish(event(1))
    verdict = f"{open_site.url}/api/cases/{open_site.wait_listed(['1'])['1']['id']}/verdict"
    (tmp_path / "index.html").write_text(f'<iframe src="{open_site.url}/#review"></iframe>')
    attempts = """([queue, verdict]) => {
        const post = { method: "POST", body: '{"label": "NO"}', headers: { "Content-Type": "application/json" } };
        const tries = [fetch(queue), fetch(verdict, post), fetch(verdict, { ...post, mode: "no-cors" })];
        return Promise.all(tries.map((each) => each.then((answer) => answer.text(), () => "")));
    }"""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other, browser.new_context() as context:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        assert page.evaluate(attempts, [f"{open_site.url}/api/queue", verdict]) == ["", "", ""]
        assert page.frames[1].locator("#review").count() == 0
        other.shutdown()
    assert open_site.verdicts() == []
