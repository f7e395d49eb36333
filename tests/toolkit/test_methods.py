"""The toolkit's own arithmetic, against references and invariants."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer

from models.batch import Batch
from schemas.errors import TamizError
from tests.toolkit.invented import invented
from training.dataset import duplicate_key
from training.evaluation.metrics import calibration_error
from training.toolkit import specs
from training.toolkit.balance import balanced
from training.toolkit.ensembles import Stacker, mean_of, vote_of
from training.toolkit.features.context import learn_context
from training.toolkit.features.terms import fit_tfidf
from training.toolkit.networks.modules import shaped
from training.toolkit.networks.vectors import word_table
from training.toolkit.outputs import Output, served
from training.toolkit.recipe import Recipe, parse
from training.toolkit.rows import Rows, folds_of, sample_of
from training.toolkit.search import search
from training.toolkit.steps import Steps
from training.toolkit.tasks import goals_of
from training.toolkit.workshop import Workshop


def batch_of(texts, contexts=None):
    return Batch(texts, texts, contexts or [{}] * len(texts))


def test_tfidf_is_scikit_learns(tmp_path):
    data = invented("binary")
    texts = [text.rstrip("!?.") for text in data.texts]
    spec = specs.Tfidf(kind="tfidf", words=(1, 2))
    ours = fit_tfidf(spec, tmp_path, "t", batch_of(texts), np.arange(len(texts)), goals_of(data)).values
    theirs = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit_transform(texts)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


@settings(max_examples=15)
@given(st.lists(st.text("ab é🙂", max_size=9), min_size=1, max_size=5))
def test_a_tfidf_row_does_not_depend_on_its_neighbours(tmp_path_factory, texts):
    folder, spec = tmp_path_factory.mktemp("tfidf"), specs.Tfidf(kind="tfidf", characters=(1, 4), words=(1, 3), least=1)
    fitted = fit_tfidf(spec, folder, "t", batch_of(texts), np.arange(len(texts)), np.ones((len(texts), 1)))
    alone = served(folder, "t", "tfidf", fitted.parts["t"].options, batch_of(texts[-1:]))
    np.testing.assert_allclose(alone.values.toarray()[0], fitted.values.toarray()[-1], atol=1e-6)


def test_context_is_robust_to_outliers_spelling_and_gaps(tmp_path):
    seen = [
        {"likes": likes, "forum": "ab"[likes % 2], "same": 1, "id": f"x{likes}"} for likes in (*range(1, 10), 10**9)
    ]
    options = learn_context(seen, ())
    assert (list(options["categories"]), list(options["counts"])) == (["forum"], ["likes"])
    posts = [{"likes": 9, "forum": "a"}, {"LIKES": "9", "forum": " A"}, {"likes": "many", "forum": "c"}, {}, seen[-1]]
    values = served(tmp_path, "c", "context", options, batch_of([""] * 5, posts)).values
    np.testing.assert_array_equal(values[0], values[1])
    assert values[0, -1] > 0.5
    assert not values[2:4].any()
    assert values[4, -1] == 4


@settings(max_examples=25)
@given(st.sampled_from(["binary", "multiclass", "multilabel", "regression"]), st.integers(2, 6), st.integers(0, 99))
def test_folds_hold_each_row_out_once_and_keep_copies_together(task, count, seed):
    data = invented(task, 40, seed).take([*range(40), *range(10)])
    splits = folds_of(data, count, seed)
    assert sorted(np.concatenate([split.held for split in splits])) == list(range(50))
    for split in splits:
        train, held = ({duplicate_key(data.texts[row]) for row in rows} for rows in (split.train, split.held))
        assert train.isdisjoint(held)


def test_a_sample_keeps_the_classes_in_proportion():
    data = invented("multiclass", 400)
    assert np.abs(np.bincount(sample_of(data, 40, 0).targets) - np.bincount(data.targets) / 10).max() <= 1


def test_features_that_learn_from_labels_do_not_leak_into_held_out_rows(tmp_path):
    random = np.random.default_rng(0)
    texts = [
        " ".join(
            f"w{'abcdefghij'[a]}{'klmnopqrst'[b]}{'uvxyz'[c % 5]}" for a, b, c in random.integers(10, size=(30, 3))
        )
        for _ in range(200)
    ]
    noise = replace(invented("binary", 200), texts=texts, targets=np.arange(200) % 2)
    features = {"telling": {"kind": "tfidf", "words": [1], "keep": 60}, "lists": {"kind": "linguistic"}}
    members = {"linear": {"kind": "logistic", "features": list(features)}}
    recipe = parse(Recipe, {"name": "noise", "folds": 3, "features": features, "members": members})
    held_out = Workshop(recipe, Rows(noise), Steps(tmp_path, 0)).members()["linear"].output.values[:200]
    assert np.mean(held_out.argmax(1) == noise.targets) < 0.6


@pytest.mark.parametrize("how", ["weights", "duplicate", "svmsmote"])
def test_balancing_gives_the_classes_about_equal_weight(how):
    classes = (np.arange(200) < 30) * 1
    x = np.random.default_rng(0).normal(classes[:, None], 0.7, (200, 3)).astype(np.float32)
    more, goals, weights = balanced(how, "multiclass", x, np.eye(2)[classes], seed=0)
    assert weights @ goals / weights.sum() == pytest.approx([0.5, 0.5], abs=0.03)
    assert (len(np.unique(more, axis=0)) > 200) == (how == "svmsmote")


def test_a_vote_counts_heads_a_weighted_vote_merit_and_a_mean_confidence(tmp_path):
    said = [[0.55, 0.45], [0.55, 0.45], [0.0, 1.0]]
    members = [Output.of(f"m{at}", "graph", {}, [], np.array([row], np.float32)) for at, row in enumerate(said)]
    assert vote_of(tmp_path, "v", "multiclass", members, np.ones(3)).values.argmax() == 0
    assert vote_of(tmp_path, "v", "multiclass", members, np.array([0.3, 0.3, 0.9])).values.argmax() == 1
    assert mean_of(tmp_path, "v", members).values[0] == pytest.approx(np.mean(said, 0))


def test_a_stacker_calibrates_and_ignores_a_useless_member():
    random = np.random.default_rng(0)
    logits = random.normal(-1, 2, 4000)
    gold = random.random(4000) < expit(logits)
    members = [expit(np.outer(each, [-1, 1])) for each in (2 * logits + 2, random.normal(size=4000))]
    scores = Stacker.cross_validate("multiclass", members, np.eye(2)[gold * 1])[:, 1]
    assert calibration_error(gold, scores) < 0.03 < calibration_error(gold, members[0][:, 1])
    assert np.abs(scores - expit(logits)).mean() < 0.03


def test_the_search_keeps_its_budget_follows_its_seed_and_returns_its_best():
    space = {"units": {"low": 8, "high": 256, "log": True}, "dropout": {"low": 0, "high": 0.3}, "widths": [[4], [8, 4]]}
    spec, tried = specs.Mlp(kind="mlp", search={"trials": 9, "space": space}), []

    def merit(number, trial):
        tried.append(trial)
        return -abs(trial.units - 50)

    best = search(spec, merit, seed=1)
    assert len(tried) == 9
    assert spec.with_settings(best) == min(tried, key=lambda trial: abs(trial.units - 50))
    assert search(spec, merit, seed=1) == best != search(spec, merit, seed=2)


@pytest.mark.parametrize(
    ("shape", "widths"),
    [
        ("brick", [64, 64, 64, 64, 64]),
        ("funnel", [64, 32, 16, 8, 4]),
        ("long-funnel", [64, 64, 64, 32, 16]),
        ("rhombus", [16, 32, 64, 32, 16]),
        ("diamond", [32, 32, 64, 32, 16]),
        ("triangle", [4, 8, 16, 32, 64]),
    ],
)
def test_shapes(shape, widths):
    assert shaped(specs.Mlp(kind="mlp", shape=shape, layers=5, units=64)) == widths


def test_a_vector_file_gives_its_first_words_and_the_training_texts(tmp_path):
    (tmp_path / "a.vec").write_text("4 2\nthe 1 0\nof 0 1\nrare 1 1\nRarer 2 2\n")
    spec = specs.Vectors(kind="vectors", file=tmp_path / "a.vec", words=1)
    table = word_table(spec, tmp_path, "v", ["rarer still"], None).values
    assert (table / table[2, 0]).tolist() == [[0, 0], [0, 0], [1, 0], [2, 2]]
    (tmp_path / "a.vec").write_text("the 1 0\nrarer 0\n")
    with pytest.raises(TamizError, match="line 2: expected a word and then 2 numbers"):
        word_table(spec, tmp_path, "v", ["rarer"], None)
