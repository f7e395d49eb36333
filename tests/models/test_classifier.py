import logging

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.batch import Batch
from models.classifier import Classifier
from models.engine import Engine
from models.errors import DeviceError, ScoringError
from models.options import ModelOptions
from models.parts.ngrams import hash_ngrams

TEXTS = ["hello", "you are an idiot", "immigrants are vermin", "this is fucking great", "zq xv", ""]
no_gpu = pytest.mark.skipif(Engine.choose(ModelOptions()).device == "cuda", reason="this machine has a GPU")


@pytest.fixture(scope="module")
def load(tiny_bundle):
    return lambda **options: Classifier(ModelOptions(model=tiny_bundle, **options))


@pytest.fixture(scope="module")
def balanced(load):
    return load()


def test_verdicts_follow_the_contract(balanced):
    verdicts = balanced.classify(TEXTS)
    assert verdicts.labels == ["NO", "OFP", "OFG", "NOM", "NO", "NO"]
    assert verdicts.actions[:4] == ["allow", "flag", "flag", "allow"]
    np.testing.assert_allclose(verdicts.scores, verdicts.probabilities[:, 2:].sum(1), atol=1e-6)
    np.testing.assert_allclose(verdicts.probabilities.sum(1), 1, atol=1e-5)
    assert [bool(signals) for signals in verdicts.signals] == [label == "OFG" for label in verdicts.labels]
    assert verdicts.signals[2].keys() == {"humour", "targets", "degree"}


def test_the_profile_decides_who_reaches_the_encoder(load, balanced):
    texts = ["you are an idiot", "zq"]
    assert load(profile="fast").classify(texts).stages == ["fast", "fast"]
    assert balanced.classify(texts).stages == ["fast", "full"]
    assert load(profile="thorough").classify(texts).stages == ["full", "full"]


def test_shedding_keeps_posts_from_the_encoder_and_says_which(balanced):
    verdicts = balanced.classify(["you are an idiot", "zq"], shed=True)
    assert (verdicts.stages, verdicts.shed) == (["fast", "fast"], [False, True])


def test_a_long_text_takes_its_worst_window(balanced):
    filler = " ".join(f"Thanks for sharing video {number}." for number in range(2000))
    verdicts = balanced.classify([filler, f"{filler} You are a worthless idiot. You are an idiot.", "\u200b" * 9999])
    assert verdicts.scores[1] > verdicts.scores[0] + 0.1
    assert verdicts.scores[2] == 0


def test_an_attack_is_found_in_a_long_text_without_punctuation(balanced):
    filler = " ".join(f"thanks for sharing video {number}" for number in range(60))
    verdicts = balanced.classify(
        [filler, f"{filler} you are a worthless idiot you are an idiot eres un imbécil {filler}"]
    )
    assert verdicts.labels == ["NO", "OFP"]


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(TEXTS) | st.text(max_size=30) | st.text("ab .", min_size=330, max_size=500), max_size=8)
)
def test_a_verdict_does_not_depend_on_its_batch(balanced, texts):
    together = balanced.classify(texts)
    for row, text in enumerate(texts):
        alone = balanced.classify([text])
        assert (alone.labels[0], alone.stages[0]) == (together.labels[row], together.stages[row])
        np.testing.assert_allclose(alone.probabilities[0], together.probabilities[row], atol=1e-5)


def test_a_lower_prevalence_lowers_scores_but_keeps_labels(load, balanced):
    usual, rare = balanced.classify(TEXTS[:5]), load(prevalence=0.02).classify(TEXTS[:5])
    odds_ratio = (rare.scores / (1 - rare.scores)) / (usual.scores / (1 - usual.scores))
    np.testing.assert_allclose(odds_ratio, (0.02 / 0.98) / (0.3 / 0.7), rtol=1e-3)
    assert rare.labels == usual.labels


def test_the_operators_thresholds_decide_the_action(load):
    assert load(flag_threshold=1, review_threshold=0).classify(TEXTS[:2]).actions == ["review", "review"]


def test_an_output_that_is_no_number_is_an_error(load, monkeypatch):
    classifier = load(profile="fast")
    monkeypatch.setattr(classifier.ensemble, "output", lambda *arguments: np.nan)
    with pytest.raises(ScoringError):
        classifier.classify(["hello"])


@no_gpu
def test_cuda_is_refused_without_a_gpu_and_auto_says_what_it_chose(load, caplog):
    with pytest.raises(DeviceError, match="cannot use the GPU"):
        load(device="cuda")
    with caplog.at_level(logging.INFO):
        assert load(device="auto").device == "cpu"
    assert "on cpu" in caplog.text


def test_hashing_stays_as_released_bundles_were_trained_with():
    hashed = hash_ngrams(Batch(["ñu é"], [""], [{}]), bits=20, sizes=(3,))
    assert hashed.indices.tolist() == [369773, 370512, 450142, 502489, 569453, 651926, 652625]
