import json
import logging
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from stream_app.cli import main
from stream_app.commands import COMMANDS, settings_class
from stream_app.logs import JsonFormatter, TextFormatter
from stream_app.read_ahead import ReadAhead
from stream_app.settings.flags import parse_flags
from stream_app.settings.manual import manual
from stream_app.settings.sources import load_settings
from tests.posts import samples as s

SECRET = "hunter2-hunter2-hunter2"


def settings(command, *words):
    flags = parse_flags(command, words)
    config = flags.pop("config", None)
    return load_settings(command, flags, config)


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("TAMIZ_CONFIG", str(tmp_path / "tamiz.toml"))
    return (tmp_path / "tamiz.toml").write_text


def test_a_flag_overrides_a_variable_which_overrides_the_file(config, monkeypatch):
    config('profile = "fast"\nthreads = 1\ntimezone = "Asia/Tokyo"\nbrokers = "k:1"\n[serve]\nhttp-port = 9\n[score]\n')
    monkeypatch.setenv("TAMIZ_THREADS", "2")
    monkeypatch.setenv("TAMIZ_PROFILE", "thorough")
    monkeypatch.setenv("TAMIZ_SERVICE_HOST", "set by Kubernetes")
    given = settings("serve", "--threads", "3")
    assert (given.threads, given.profile, given.timezone, given.http_port) == (3, "thorough", "Asia/Tokyo", 9)
    assert settings("worker").http_port is None


def test_lists_and_maps_can_be_spelt_in_each_usual_way(monkeypatch):
    for words in (["fri", "sat"], ["fri,sat"], ["Friday", "--weekend", "SAT"]):
        assert settings("score", "-", "--weekend", *words).weekend == ("fri", "sat")
    assert settings("worker", "--label-topics", "OFG=a", "NOM=b").label_topics == {"OFG": "a", "NOM": "b"}
    for value in ("OFG=a, NOM=b", '{"OFG": "a", "NOM": "b"}'):
        monkeypatch.setenv("TAMIZ_LABEL_TOPICS", value)
        assert settings("worker").label_topics == {"OFG": "a", "NOM": "b"}


def test_a_secret_comes_from_a_variable_or_a_file_and_is_not_shown(tmp_path, monkeypatch):
    (tmp_path / "token").write_text(SECRET + "\n")
    monkeypatch.setenv("TAMIZ_HTTP_TOKEN", "other")
    given = settings("serve", "--http-token-file", str(tmp_path / "token"))
    assert (given.http_token.get_secret_value(), settings("serve").http_token.get_secret_value()) == (SECRET, "other")
    assert SECRET not in repr(given)


@pytest.mark.parametrize(
    ("words", "variables", "toml", "message"),
    [
        (["scor"], {}, "", "there is no command scor; did you mean score?"),
        (["score"], {}, "", "FILE is required"),
        (["score", "a", "b"], {}, "", "too many arguments"),
        (["score", "-", "--profil", "fast"], {}, "", "no flag --profil; did you mean --profile?"),
        (["score", "-", "--profile", "quick"], {}, "", "--profile: should be 'fast', 'balanced' or 'thorough'"),
        (["score", "-", "--timezone", "Mars/Base"], {}, "", "--timezone: not an IANA time zone"),
        (["score", "-"], {"TAMIZ_THREADS": "many"}, "", "TAMIZ_THREADS: should be a valid integer"),
        (["score", "-"], {"TAMIZ_PROFLE": "fast"}, "", "did you mean TAMIZ_PROFILE?"),
        (["score", "-"], {}, "brokerz = 'a'", "there is no setting brokerz; did you mean brokers?"),
        (["score", "-"], {}, "[score]\nbrokers = 'a'", "[score] in"),
        (["score", "-"], {}, "threads = 0", "threads in"),
        (["score", "-"], {}, f"http_token = {SECRET}", "is not valid TOML"),
        (["score", "-"], {"TAMIZ_PRIVACY_KEY": SECRET[:7]}, "", "TAMIZ_PRIVACY_KEY:"),
        (["score", "-", "--config", "absent.toml"], {}, "", "absent.toml: No such file"),
        (["score", "absent.csv"], {}, "", "absent.csv: No such file"),
        (["serve", "--http-token", SECRET], {}, "", "set TAMIZ_HTTP_TOKEN or use --http-token-file"),
        (["serve", f"--http-tokn={SECRET}"], {}, "", "no flag --http-tokn"),
        (["serve", "--http-token-file", SECRET], {}, "", "--http-token-file: cannot read the file"),
        (["worker", "--labelled-topic", "posts.tweets"], {}, "", "both an input and an output"),
        (["worker", "--label-topics", "OFG"], {}, "", "--label-topics takes NAME=VALUE"),
    ],
)
def test_a_mistake_gives_one_clear_line(words, variables, toml, message, config, monkeypatch, capsys):
    config(toml)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert main(words) in (1, 2)
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert "hunter" not in line


@pytest.mark.parametrize("command", COMMANDS)
def test_help_explains_every_setting(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: tamiz {command}" in capsys.readouterr().out
    assert [name for name, field in settings_class(command).model_fields.items() if not field.description] == []


def test_the_settings_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert page.read_text() == manual(), "run python -m stream_app.settings.manual > docs/settings.md"


def test_reading_every_commands_settings_imports_nothing_heavy():
    code = "import sys, stream_app.settings.manual as m; m.manual(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"faust", "aiokafka", "aiohttp", "torch", "sklearn", "scipy", "onnxruntime"} & set(loaded.split())


@pytest.mark.parametrize("formatter", [JsonFormatter(), TextFormatter()])
def test_a_logged_exception_does_not_quote_a_post(formatter):
    try:
        raise ValueError(s.INSULT)
    except ValueError:
        record = logging.makeLogRecord({"msg": "failed", "levelname": "ERROR", "exc_info": sys.exc_info(), "offset": 7})
    line = formatter.format(record)
    assert "ValueError" in line and "offset" in line and s.INSULT not in line


def test_score_names_bad_rows_and_scores_the_rest_in_order(tmp_path, tiny_bundle, capsys):
    lines = [json.dumps({"text": f"{s.KIND} {n}"}) for n in range(1, 301)]
    lines[9:13] = ["{oops", json.dumps({"id": 1}), json.dumps(s.LIKE), json.dumps(s.TWEET)]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    assert main(["score", str(tmp_path / "a.jsonl"), "--model", str(tiny_bundle), "--log-level", "error"]) == 1
    out, err = capsys.readouterr()
    events = [json.loads(line) for line in out.splitlines()]
    assert [event["event_id"] for event in events] == [f"a.jsonl:{n}" for n in (*range(1, 10), *range(13, 301))]
    assert (events[0]["post_id"], events[0]["context"]["time_slot"], events[9]["platform"]) == ("1", None, "twitter")
    assert [line[:31] for line in err.splitlines()] == [
        "a.jsonl: row 10: not valid JSON",
        "a.jsonl: row 11: text is missin",
    ]


def test_score_gives_the_event_that_the_worker_gives(tmp_path, tiny_bundle, pipeline, capsys):
    (tmp_path / "a.csv").write_text(f"id,text,created_at,likes\n17,{s.HATE},{s.SATURDAY},2\n")
    assert main(["score", str(tmp_path / "a.csv"), "--model", str(tiny_bundle)]) == 0
    post = {"id": 17, "text": s.HATE, "created_at": s.SATURDAY, "likes": 2}
    from_kafka = json.loads(pipeline.process([s.record(post)]).outputs[0].value)
    assert json.loads(capsys.readouterr().out) == from_kafka | {"event_id": "a.csv:1"}
    assert from_kafka["signals"]


@pytest.mark.parametrize("ending", ["interrupt", "reader leaves"])
def test_score_answers_line_by_line_and_ends_quietly(tiny_bundle, ending):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*s.TAMIZ, "score", "-", "--model", tiny_bundle], text=True, **pipes) as process:
        for text, label in ((s.INSULT, "OFP"), (s.KIND, "NO")):
            print(text, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["label"] == label
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            print(s.KIND, file=process.stdin, flush=True)
        assert process.wait(60) == (130 if ending == "interrupt" else 141)
        assert {json.loads(line)["level"] for line in process.stderr} == {"info"}


def test_reading_ahead_is_bounded_and_passes_errors_on():
    read = []

    def source():
        for number in range(100):
            read.append(number)
            yield number
        raise OSError("the disk has gone")

    ahead, taken = ReadAhead(source(), lambda _: 1, capacity=10), []
    with pytest.raises(OSError, match="disk"):
        while batch := ahead.take(3):
            taken += batch
            assert len(read) <= len(taken) + 11
    assert taken == list(range(100))
