"""`tamiz train` on a user's own file."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta
from random import Random
from types import SimpleNamespace

import numpy as np
import openpyxl
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from models.bundle import open_bundle
from models.classifier import Classifier
from models.options import ModelOptions
from stream_app.cli import main
from stream_app.pipeline import Pipeline
from stream_app.settings import PipelineOptions, TopicNames
from tests.toolkit.invented import invented, labelled_rows, write_csv
from training.toolkit import assembly, workshop
from training.toolkit.steps import work_folder

SMALL = """
folds = 2
features.words = { kind = "tfidf", words = [1] }
features.telling = { kind = "tfidf", words = [1], keep = 8 }
members.linear = { kind = "logistic", features = ["words"], c = 10 }
members.forest = { kind = "extra-trees", features = ["telling"], trees = 5 }
"""


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.toml").write_text(SMALL)
    return ["--recipe", tmp_path / "small.toml"]


@pytest.fixture
def posts(tmp_path):
    return write_csv(tmp_path / "posts.csv", labelled_rows())


def train(file, out, *flags, offensive=("--offensive", "rude")):
    return main([str(word) for word in ("train", file, "--out", out, *offensive, *flags)])


def version(bundle):
    return open_bundle(bundle).manifest.version


def classify(bundle, *texts):
    return Classifier(ModelOptions(model=bundle)).classify(texts)


def test_the_default_recipe_learns_the_users_labels_without_torch(tmp_path):
    write_csv(tmp_path / "posts.csv", labelled_rows(task="multiclass"))
    check = "import sys; from stream_app.cli import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    flags = ["train", "posts.csv", "--offensive", "RUDE", "spam", "--out", "bundle"]
    run = subprocess.run([sys.executable, "-P", "-c", check, *flags], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "stack (served)" in run.stdout
    assert "member 1 of 4" in run.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bundle", "posts.csv"]
    verdicts = classify(tmp_path / "bundle", "what a lovely song", "my friend the moron", "a casino video", "")
    assert verdicts.labels == ["fine", "rude", "spam", "fine"]
    assert verdicts.actions[0] == "allow"
    assert "allow" not in verdicts.actions[1:3]


def test_a_file_as_people_save_it_gives_the_same_bundle(tmp_path, posts, small):
    rows = labelled_rows()
    typed = [(text, label.upper() if at % 5 == 0 else label) for at, (text, label) in enumerate(rows)]
    lines = ["Moderation log;", "", "Text;Label", *(f"{text};{label}\n;" for text, label in typed)]
    (tmp_path / "messy.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    (tmp_path / "posts.tsv").write_text("\n".join(map("\t".join, [("text", "label"), *rows])))
    records = [{"text": text, "label": label} for text, label in rows]
    (tmp_path / "posts.jsonl").write_bytes(b"\n".join(map(orjson.dumps, records)))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "posts.parquet")
    book = openpyxl.Workbook()
    for row in [["Moderation log"], [], ["text", "label"], *typed]:
        book.active.append(row)
    book.save(tmp_path / "posts.xlsx")
    versions = set()
    for name in ("posts.csv", "messy.csv", "posts.tsv", "posts.jsonl", "posts.parquet", "posts.xlsx"):
        assert train(tmp_path / name, tmp_path / "out", *small) == 0
        versions.add(version(tmp_path / "out"))
    assert len(versions) == 1


def test_another_seed_gives_another_bundle(tmp_path, posts, small):
    for seed in "01":
        train(posts, tmp_path / seed, *small, "--seed", seed)
    assert version(tmp_path / "0") != version(tmp_path / "1")


@pytest.mark.parametrize(
    ("extra", "flags", "said"),
    [
        ([], ["--label", "verdict"], "verdict"),
        ([("a casino", "spam")], [], "the label spam has only one example, in row 61"),
        ([], ["--offensive", "fine"], "names every label"),
        ([], ["--recipe", "quik"], "there is no recipe quik"),
        ([], ["--recipe", "language-chain"], "trains on its own corpora"),
        ([], ["--recipe", "huhu"], "give its folder with --data"),
        ([], ["--corpus", "offendes"], "either a file"),
        ([], ["--tune-encoder"], "needs --from"),
        ([], ["--from", "nowhere"], "cannot open the bundle"),
        ([], ["--word-lists", "absent.txt"], "absent.txt"),
    ],
)
def test_a_mistake_gets_a_message_that_names_it(tmp_path, capsys, extra, flags, said):
    assert train(write_csv(tmp_path / "posts.csv", labelled_rows() + extra), tmp_path / "out", *flags) == 1
    assert said in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_labels_with_none_called_offensive_are_refused(tmp_path, posts, capsys):
    assert train(posts, tmp_path / "out", offensive=()) == 1
    assert "--offensive which labels are offensive; they are fine, rude" in capsys.readouterr().err


def test_an_unusable_row_is_named_and_the_rest_are_used(tmp_path, small, capsys):
    file = write_csv(tmp_path / "posts.csv", [*labelled_rows(), ("a secret with no label", "")])
    assert train(file, tmp_path / "out", *small) == 0
    errors = capsys.readouterr().err
    assert "row 61" in errors
    assert "secret" not in errors
    assert "60 rows of posts.csv, less 1" in (tmp_path / "out" / "MODEL_CARD.md").read_text()


def test_two_examples_of_each_class_are_enough(tmp_path):
    rows = [("you idiot", "rude"), ("what an idiot", "rude"), ("thanks", "fine"), ("\u200b🙂", "fine")]
    assert train(write_csv(tmp_path / "posts.csv", rows), tmp_path / "out") == 0
    assert classify(tmp_path / "out", "you idiot", "thanks").labels == ["rude", "fine"]


def test_an_interrupted_run_goes_on_to_the_same_bundle(tmp_path, posts, small, monkeypatch):
    train(posts, tmp_path / "unbroken", *small)
    fit, fitted = workshop.fit_classical, []

    def interrupted(spec, problem, features):
        fitted.append(problem.name)
        if len(fitted) == 5:
            raise KeyboardInterrupt
        return fit(spec, problem, features)

    monkeypatch.setattr(workshop, "fit_classical", interrupted)
    assert train(posts, tmp_path / "out", *small) == 130
    assert not (tmp_path / "out").exists()
    assert train(posts, tmp_path / "out", *small) == 0
    assert fitted[4:] == ["forest.2of2", "forest.2of2", "forest"]
    assert version(tmp_path / "out") == version(tmp_path / "unbroken")
    assert not list(tmp_path.glob(".out*"))


def test_steps_left_by_other_rows_are_not_reused(tmp_path, posts, small, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(assembly, "_TOLERANCE", -1)
        assert train(write_csv(tmp_path / "other.csv", labelled_rows(seed=5)), tmp_path / "out", *small) == 1
    train(posts, tmp_path / "out", *small)
    train(posts, tmp_path / "fresh", *small)
    assert version(tmp_path / "out") == version(tmp_path / "fresh")


def test_an_export_that_differs_leaves_the_old_bundle(tmp_path, posts, small, monkeypatch, capsys):
    train(posts, tmp_path / "out", *small)
    before = version(tmp_path / "out")
    monkeypatch.setattr(
        "training.toolkit.members.margins.link_graph", lambda task, graph, logits: graph.Sigmoid(graph.Neg(logits))
    )
    assert train(posts, tmp_path / "out", *small, "--seed", 1) == 1
    assert "differs from the trained model" in capsys.readouterr().err
    assert version(tmp_path / "out") == before


def test_a_folder_that_is_in_use_or_not_a_bundle_is_left_alone(tmp_path, posts, capsys):
    assert train(posts, tmp_path) == 1
    assert "not part of a bundle" in capsys.readouterr().err
    with work_folder(tmp_path / "out", "another"):
        assert train(posts, tmp_path / "out") == 1
    assert "another training is writing" in capsys.readouterr().err


def test_several_labels_a_row_and_numbers_are_served(tmp_path, small):
    several, numbers = invented("multilabel"), invented("regression")
    rows = [(text, *marks) for text, marks in zip(several.texts, several.targets, strict=True)]
    write_csv(tmp_path / "several.csv", rows, ("text", *several.labels))
    assert train(tmp_path / "several.csv", tmp_path / "several", *small, "--label-columns", *several.labels) == 0
    assert classify(tmp_path / "several", "my friend idiot casino", "the song").labels == ["spam+rude", "none"]

    write_csv(tmp_path / "numbers.csv", zip(numbers.texts, numbers.targets + 0.5, strict=True))
    assert train(tmp_path / "numbers.csv", tmp_path / "numbers", *small, offensive=()) == 0
    values = classify(tmp_path / "numbers", *numbers.texts).probabilities[:, 0]
    assert np.abs(values - numbers.targets).mean() < 6


def test_the_users_word_list_reaches_words_that_training_never_saw(tmp_path):
    random = Random(0)
    words = ["".join(random.choices("bcdfglmnprstaeiou", k=7)) for _ in range(82)]
    (tmp_path / "slurs.txt").write_text("\n".join(words[::2]))
    rows = [(f"you {word}", "fine" if at % 2 else "rude") for at, word in enumerate(words[:80])]
    train(write_csv(tmp_path / "posts.csv", rows), tmp_path / "out", "--word-lists", tmp_path / "slurs.txt")
    assert classify(tmp_path / "out", f"you {words[80]}", f"you {words[81]}").labels == ["rude", "fine"]


def test_the_weekend_flag_and_time_slot_are_used_alike_in_training_and_the_worker(tmp_path, monkeypatch):
    """The same few texts are rude only on weekend nights, in a zone where that is Friday or Saturday in UTC."""
    random, monday = Random(0), datetime(2026, 3, 2, tzinfo=UTC) - timedelta(hours=9)
    hours = [*range(7 * 24), *[hour for hour in range(5 * 24, 7 * 24) if hour % 24 < 6] * 4]
    posts = [
        {"id": at, "text": random.choice(["well done", "nice one"]), "created_at": f"{monday + timedelta(hours=hour)}"}
        for at, hour in enumerate(hours)
    ]
    labels = ["rude" if hour >= 5 * 24 and hour % 24 < 6 else "fine" for hour in hours]
    rows = [(*post.values(), label) for post, label in zip(posts, labels, strict=True)]
    write_csv(tmp_path / "posts.csv", rows, ("id", "text", "created_at", "label"))
    check, trained = assembly._check, []
    monkeypatch.setattr(assembly, "_check", lambda *given: trained.extend(given[1:]) or check(*given))
    assert train(tmp_path / "posts.csv", tmp_path / "out", "--timezone", "Asia/Tokyo") == 0

    classifier = Classifier(ModelOptions(model=tmp_path / "out"))
    records = [
        SimpleNamespace(topic="posts.tweets", partition=0, offset=at, key=None, value=orjson.dumps(post), timestamp=0)
        for at, post in enumerate(posts)
    ]
    outcome = Pipeline(classifier, PipelineOptions(timezone="Asia/Tokyo"), TopicNames()).process(records)
    assert [event["label"] for event in outcome.events] == labels
    probes, expected = trained
    inputs = list(zip(outcome.texts, outcome.contexts, strict=True))
    served = [outcome.events[inputs.index(probe)]["score"] for probe in zip(probes.raw, probes.contexts, strict=True)]
    assert served == pytest.approx(expected["stack"][:, 1], abs=1e-3)
