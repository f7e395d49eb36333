"""`tamiz train --from`."""

from random import Random

import numpy as np
import pytest

from models.bundle import open_bundle
from models.classifier import Classifier
from models.options import ModelOptions
from stream_app.cli import main
from tests.toolkit.invented import FILLER, invented, labelled_rows, write_csv
from training.multilingual.examples import written

VERDICTS = [
    ("you are such a glorpnik", "OFP"),
    ("that glorpnik again", "ofp"),
    ("go away glorpnik", "OFP"),
    ("you are an idiot sandwich, as the chef says", "NO"),
]
UNSEEN = [each.text for each in written(1, held_out=True) if each.language in ("en", "es")]


def go_on(file, base, out, *flags):
    return main([str(word) for word in ("train", file, "--from", base, "--out", out, *flags)])


def classify(bundle, texts, profile="balanced", contexts=None):
    return Classifier(ModelOptions(model=bundle, profile=profile)).classify(texts, contexts)


@pytest.mark.parametrize("profile", ["fast", "thorough"])
def test_a_few_verdicts_are_learned_and_little_else_changes(tmp_path, tiny_bundle, profile):
    assert go_on(write_csv(tmp_path / "verdicts.csv", VERDICTS), tiny_bundle, tmp_path / "out") == 0
    texts = [text for text, _ in VERDICTS]
    assert classify(tiny_bundle, texts, profile).labels != ["OFP", "OFP", "OFP", "NO"]
    assert classify(tmp_path / "out", [*texts, "what a glorpnik"], profile).labels == ["OFP"] * 3 + ["NO", "OFP"]
    before, after = (classify(bundle, UNSEEN, profile) for bundle in (tiny_bundle, tmp_path / "out"))
    assert np.mean(np.equal(before.labels, after.labels)) > 0.95
    old, new = (open_bundle(bundle).manifest for bundle in (tiny_bundle, tmp_path / "out"))
    assert (new.labels, new.offensive, new.defaults, new.gate) == (old.labels, old.offensive, old.defaults, old.gate)
    assert classify(tmp_path / "out", ["immigrants are vermin"], profile).signals[0]


def test_verdicts_of_one_class_can_be_added_in_place_again_and_again(tmp_path, tiny_bundle):
    go_on(write_csv(tmp_path / "first.csv", VERDICTS[:3]), tiny_bundle, tmp_path / "out")
    assert go_on(write_csv(tmp_path / "second.csv", VERDICTS[3:]), tmp_path / "out", tmp_path / "out") == 0
    assert classify(tmp_path / "out", [text for text, _ in VERDICTS]).labels == ["OFP", "OFP", "OFP", "NO"]


def test_the_default_bundle_goes_on_with_no_download(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert go_on(write_csv(tmp_path / "verdicts.csv", VERDICTS), "default", tmp_path / "out") == 0
    assert classify(tmp_path / "out", [text for text, _ in VERDICTS]).labels == ["OFP", "OFP", "OFP", "NO"]


def test_many_rows_bring_in_context(tmp_path, tiny_bundle, capsys):
    random = Random(0)
    rows = [(" ".join(random.choices(FILLER, k=5)), ("NO", "OFP")[at % 2], "ab"[at % 2]) for at in range(500)]
    file = write_csv(tmp_path / "history.csv", rows, ("text", "label", "forum"))
    assert go_on(file, tiny_bundle, tmp_path / "out", "--context", "forum") == 0
    assert "100 of your rows, held out" in capsys.readouterr().out
    assert classify(tmp_path / "out", ["my song"] * 2, contexts=[{"forum": "a"}, {"Forum": "B"}]).labels == [
        "NO",
        "OFP",
    ]


@pytest.mark.parametrize("typical", [True, False])
def test_many_rows_set_new_thresholds_unless_they_are_all_mistakes(tmp_path, tiny_bundle, typical):
    examples = Random(0).sample([each for each in written(3) if each.language == "en"], 500)
    rows = [(each.text, each.label if typical else "OFP" if each.label == "NO" else "NO") for each in examples]
    assert go_on(write_csv(tmp_path / "history.csv", rows), tiny_bundle, tmp_path / "out") == 0
    assert (open_bundle(tmp_path / "out").manifest.defaults != open_bundle(tiny_bundle).manifest.defaults) == typical
    spanish = [each.text for each in written(1) if each.language == "es"]
    assert np.mean(np.equal(*(classify(bundle, spanish).labels for bundle in (tiny_bundle, tmp_path / "out")))) > 0.9


def test_the_encoder_is_tuned_only_when_asked(tmp_path, tiny_bundle):
    file = write_csv(tmp_path / "verdicts.csv", VERDICTS)
    go_on(file, tiny_bundle, tmp_path / "frozen")
    assert go_on(file, tiny_bundle, tmp_path / "tuned", "--tune-encoder") == 0
    base, frozen, tuned = (
        open_bundle(bundle).manifest.files["encoder.onnx"]
        for bundle in (tiny_bundle, tmp_path / "frozen", tmp_path / "tuned")
    )
    assert base == frozen != tuned


def test_other_labels_keep_what_the_bundle_knew(tmp_path, tiny_bundle):
    english = [each for each in written(1) if each.language == "en" and each.label != "NOM"]
    rows = [(each.text, "ok" if each.label == "NO" else "toxic") for each in Random(0).sample(english, 40)]
    assert go_on(write_csv(tmp_path / "own.csv", rows), tiny_bundle, tmp_path / "out", "--offensive", "toxic") == 0
    spanish = [each for each in written(1) if each.language == "es" and each.label != "NOM"]
    labels = classify(tmp_path / "out", [each.text for each in spanish]).labels
    assert np.mean(np.equal(labels, ["ok" if each.label == "NO" else "toxic" for each in spanish])) > 0.85
    assert open_bundle(tmp_path / "out").manifest.full


def test_a_users_own_bundle_goes_on_to_further_labels(tmp_path):
    first, second = (write_csv(tmp_path / f"{task}.csv", labelled_rows(task=task)) for task in ("binary", "multiclass"))
    main(["train", str(first), "--offensive", "rude", "--out", str(tmp_path / "first")])
    assert go_on(second, tmp_path / "first", tmp_path / "out") == 0
    assert classify(tmp_path / "out", ["a lovely song", "my moron", "the casino"]).labels == ["fine", "rude", "spam"]
    assert open_bundle(tmp_path / "out").manifest.offensive == ("rude",)


def test_a_regression_is_corrected_by_whole_numbers_under_another_header(tmp_path):
    numbers = invented("regression", 30)
    file = write_csv(tmp_path / "degrees.csv", zip(numbers.texts, numbers.targets, strict=True), ("text", "degree"))
    main(["train", str(file), "--label", "degree", "--task", "regression", "--out", str(tmp_path / "first")])
    assert go_on(write_csv(tmp_path / "verdicts.csv", [("glorpnik", 65)]), tmp_path / "first", tmp_path / "out") == 0
    assert classify(tmp_path / "out", ["glorpnik"]).probabilities[0, 0] == pytest.approx(65, abs=3)
