import re
from pathlib import Path

import pytest

from stream_app.alerts.rule_file import RulesError, read_rules
from stream_app.cli import main

HOOK = '[[webhook]]\nname = "a"\n'
SLACK = HOOK + 'format = "slack"\n'
URL = 'url = "http://127.0.0.1/hush"\n'
PILE_ON = '[[rule]]\nkind = "pile_on"\n'


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "rules.toml").write_bytes(text.encode())
        return read_rules(tmp_path / "rules.toml")

    return read


def test_a_file_with_only_webhooks_keeps_the_default_rules(read):
    rules, (webhook,) = read(SLACK + URL + 'rules = "pile-on"')
    assert [rule.name for rule in rules] == ["group-hate", "pile-on", "repeat-offender"]
    assert "hush" not in repr(webhook)


def test_a_file_from_windows_with_loose_spellings(read):
    (rule,), _ = read('\ufeff[[rule]]\r\nkind = "Pile-On"\r\nmin-score = 0.5\r\nlabels = "ofp"\r\n')
    assert (rule.name, rule.min_score, rule.terms) == ("pile-on", 0.5, ("pile_on", 5, 600_000, 600_000))


def test_a_rule_may_be_named_in_any_script(read):
    assert read(f"{PILE_ON}name = 'கூட்டம் 🚨'").rules[0].name == "கூட்டம் 🚨"


@pytest.mark.parametrize("spelt", ["5400", '"90m"', '"1h30m"', '"1.5 Hours"', '"1 h 30 min"'])
def test_durations(read, spelt):
    assert read(f"{PILE_ON}window = {spelt}").rules[0].terms.window == 5_400_000


def test_secrets_come_from_the_environment_or_a_file(read, tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK", "http://127.0.0.1/hush")
    (tmp_path / "key").write_text("sixteen or more bytes\n")
    (webhook,) = read(f"{HOOK}url_env = 'HOOK'\nsecret_file = '{tmp_path / 'key'}'").webhooks
    assert webhook.url.get_secret_value() == "http://127.0.0.1/hush"
    assert webhook.secret.get_secret_value() == "sixteen or more bytes"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[rule]\n", "not valid TOML.*line 1"),
        ("[[rules]]", "there is no rules; did you mean rule"),
        ("[rule]", r"\[\[rule\]\]"),
        ("[[rule]]", "rule 1: kind should be one of post, pile_on, repeat_offender"),
        (PILE_ON * 2, "2 rules are named pile-on"),
        (PILE_ON + "windw = 5", "did you mean window"),
        (PILE_ON + "authors = 1", "authors: should be greater than or equal to 2"),
        (PILE_ON + "window = 0", "longer than zero"),
        (PILE_ON + "window = -5", "window: should be a duration"),
        (PILE_ON + "window = '1h30'", "should be a duration"),
        (PILE_ON + "window = '1 0m'", "should be a duration"),
        (PILE_ON + "cooldown = '900d'", "cooldown: should be at most 90 days"),
        (PILE_ON + "min_score = 90", "min_score: should be less than or equal to 1"),
        (PILE_ON + "labels = []", "labels should not be empty"),
        (PILE_ON + "labels = 'OFP, OFG'", "labels: should be a list"),
        (PILE_ON + "signals = { humor = 0.5 }", "no signal humor; choose from humour"),
        (PILE_ON + "signals.targets.women = 50", "from 0 to 1"),
        ("[[rule]]\nkind = 'post'\nper = 'author'", "needs a cooldown"),
        (SLACK, "webhook 1: url is required"),
        (SLACK + "url = 'hush.example/x'", "starts with https://"),
        (SLACK + "url = 'http://hush:port/'", "starts with https://"),
        (SLACK + "url_env = 'http://127.0.0.1/hush'", "variable that it names is not set"),
        (SLACK + "url_file = 'hush'", "cannot read the file"),
        (SLACK + URL + "url_env = 'A'", "only one of url and url_env"),
        (SLACK + URL + "rules = ['pileon']", "did you mean pile-on"),
        (SLACK + URL + "rules = 'http://127.0.0.1/hush'", "rules: .* no slash"),
        (SLACK + URL + "text = 'hush'", "text: should be a valid boolean"),
        ((SLACK + URL) * 2, "2 webhooks are named a"),
        (HOOK + URL, "needs secret"),
        (HOOK + URL + "secret = 'hush'", "at least 16 bytes"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is(read, text, said):
    with pytest.raises(RulesError, match=said) as raised:
        read(text)
    assert "hush" not in str(raised.value)


def test_the_command_reports_a_missing_file_in_one_line(tmp_path, capsys):
    assert main(["alerts", "--rules", str(tmp_path / "none.toml")]) == 1
    assert (
        capsys.readouterr().err == f"tamiz: cannot read the rules in {tmp_path}/none.toml: No such file or directory\n"
    )


def test_the_manuals_examples_are_valid(read, monkeypatch):
    examples = re.findall(r"```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/alerts.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        for variable in re.findall(r'_env = "(\w+)"', example):
            monkeypatch.setenv(variable, "http://127.0.0.1/long-enough")
        assert read(example).rules
