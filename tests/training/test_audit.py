import json
import unicodedata
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from models.classifier import Classifier
from models.options import ModelOptions
from stream_app.cli import main
from training.corpora.files import allowed_labels, classes
from training.corpora.offence import MEANINGS
from training.dataset import FOUR_LABELS
from training.evaluation import audit
from training.evaluation.audit.profiles import Profiles
from training.evaluation.audit.tricks import DISGUISES

CLEAN, SWEARING, INSULT, HATE = "have a nice day", "this is fucking great", "you are an idiot", "immigrants are vermin"


def invented(name, data, split):
    """The model is wrong on one post in five, which it takes for an insult."""
    texts = [CLEAN, SWEARING, INSULT, HATE, INSULT]
    if name == "hatecheck":
        about = {"function": ["ident_pos_nh", "profanity_nh", "a_h", "a_h", "b_nh"], "group": ["x", "", "x", "x", ""]}
        return classes(texts, list("nnhhn"), ("n", "h"), "en", annotations=about)
    if name == "huhu-degree":
        about = {"humour": [0] * 5, "targets": [[1, 0, 0, 0]] * 5, "degree": [3.0] * 5}
        return classes(texts, ["n"] * 5, ("n", "h"), "es", annotations=about)
    gold = [*FOUR_LABELS, "NO"] if name == "offendes" else ["NOT", "OFF", "OFF", "OFF", "NOT"]
    rows = classes(texts, gold, FOUR_LABELS if name == "offendes" else ("NOT", "OFF"), "en")
    return replace(rows, allowed=allowed_labels(gold, MEANINGS))


@pytest.fixture
def run(tiny_bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(audit, "load_held_out", invented)
    monkeypatch.setattr(audit.evasion, "LONG", 400)
    monkeypatch.setattr(audit.evasion, "LONG_TEXTS_PER_CORPUS", 2)

    def run(*flags):
        where = ["--data", tmp_path, "--report", tmp_path / "card.md", "--model", tiny_bundle]
        assert main(["evaluate", "--audit", *map(str, (*where, *flags))]) == 0
        return json.loads((tmp_path / "card.json").read_text()), (tmp_path / "card.md").read_text(encoding="utf-8")

    return run


def test_the_audit_reports_each_figure_of_the_model_card(run, tmp_path):
    cases = [{"kind": "a|b", "expect": "attack", "text": INSULT}, {"id": "c2", "expect": "clean", "text": SWEARING}]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    figures, markdown = run("--cases", tmp_path / "cases.jsonl")

    assert figures["scores"]["OffendES"]["balanced"]["value"] == 0.8
    assert figures["scores"]["GermEval 2018"]["fast"]["value"] == pytest.approx((6 / 7 + 2 / 3) / 2)
    assert figures["flags"]["OffendES"]["flag precision"]["value"] == pytest.approx(2 / 3)
    assert figures["flags_when_rare"]["OffendES"]["precision"]["value"] == pytest.approx(0.02 / (0.02 + 0.98 / 3))
    assert list(figures["calibration"]) == ["OffendES"]
    assert len(figures["evasion"]) == 7
    assert figures["evasion"]["invisible characters"]["attacks"] == 18
    assert figures["evasion"]["invisible characters"]["still caught"]["value"] == 1
    assert figures["long_texts"]["all posts"]["flagged"]["value"] == 0.5
    assert [figures["hatecheck"]["hateful"][label] for label in ("OFG", "OFP or OFG")] == [0.5, 1]
    assert figures["hatecheck_by_group"]["x"]["neutral or positive: allow"] == 1
    assert figures["cases"]["unnamed"] == {"cases": 1, "right": 0, "wrong": "c2 (NOM)"}
    assert r"| a\|b | 1 | 1 | - |" in markdown


def test_an_audit_of_validation_data_leaves_hatecheck_out(run):
    figures, _ = run("--split", "validation")
    assert figures["split"] == "validation"
    assert "hatecheck" not in figures


def test_one_pass_gives_what_each_profile_gives_by_itself(tiny_bundle):
    texts = [CLEAN, "", "zq xv", INSULT, "maybe a bit odd", f"{CLEAN}. " * 30 + "zq xv kk. " * 40, "wq " * 300]
    together = Profiles(ModelOptions(model=tiny_bundle)).run(texts)
    assert 0 < together.escalated_tokens < together.tokens
    for profile, outcome in together.outcomes.items():
        alone = Classifier(ModelOptions(model=tiny_bundle, profile=profile)).classify(texts)
        assert (list(outcome.labels), list(outcome.actions)) == (alone.labels, alone.actions)
        assert np.allclose(outcome.probabilities, alone.probabilities, atol=1e-3)


@pytest.mark.parametrize("trick", DISGUISES)
def test_a_trick_changes_words_but_not_handles_links_or_numbers(trick):
    kept = "@someone https://example.com/page 2024 "
    disguised = DISGUISES[trick](kept + "useless nonsense", Random(1))
    assert disguised.startswith(kept)
    assert not {"useless", "nonsense"} & set(disguised.split())


def test_look_alikes_come_from_another_script():
    disguised = DISGUISES["look-alike letters"]("peace " * 9, Random(0))
    assert {unicodedata.name(letter).split()[0] for letter in disguised} == {"LATIN", "CYRILLIC", "SPACE"}
