import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from training.evaluation.metrics import calibration_error, figures, intervals

LABELS = ("a", "b", "c", "d")


def assert_matches_scikit_learn(task, gold, predicted):
    ours = figures(task, gold, predicted, LABELS)
    for average in ("micro", "macro", "weighted"):
        theirs = precision_recall_fscore_support(gold, predicted, average=average, zero_division=0)[:3]
        assert [ours[f"{average}_{name}"] for name in ("precision", "recall", "f1")] == pytest.approx(theirs)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_class_figures_match_scikit_learn(pairs):
    assert_matches_scikit_learn("multiclass", *zip(*pairs, strict=True))


def test_multi_label_figures_match_scikit_learn():
    assert_matches_scikit_learn("multilabel", *np.random.default_rng(0).integers(0, 2, (2, 50, 4)))


def test_regression_gives_mse_and_its_root():
    assert figures("regression", [1.0, 2.0], [3.0, 4.0], ("degree",)) == {"mse": 4.0, "rmse": 2.0}


def test_the_interval_of_accuracy_is_the_binomial_one():
    accuracy = intervals("binary", [1] * 2000, [1] * 1600 + [0] * 400, ("no", "yes"))["micro_f1"]
    margin = 1.96 * (0.8 * 0.2 / 2000) ** 0.5
    assert (accuracy.low, accuracy.value, accuracy.high) == pytest.approx((0.8 - margin, 0.8, 0.8 + margin), abs=0.003)


def test_calibration_error_weighs_each_bin_by_its_rows():
    gold = np.array([True, False, False, False, False])
    assert calibration_error(gold, np.array([0.25, 0.25, 0.25, 0.25, 1.0])) == pytest.approx(0.2)
