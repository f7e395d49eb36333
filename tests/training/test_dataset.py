import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from training.dataset import Dataset, concatenate, drop_overlap, duplicate_key, split_validation


def dataset(texts, targets, task="multiclass"):
    contexts = [{"text": text} for text in texts]
    return Dataset(list(texts), np.array(targets), ("a", "b", "c"), task, ["en"] * len(texts), contexts)


def test_texts_of_the_test_leave_train_whatever_their_case_and_spacing():
    kept = drop_overlap(dataset(["Good  morning", "good night"], [0, 1]), dataset(["good morning "], [0]))
    assert (kept.texts, kept.targets.tolist(), kept.contexts) == (["good night"], [1], [{"text": "good night"}])


@given(st.lists(st.tuples(st.text("abAB ", max_size=3), st.integers(0, 2)), min_size=1), st.integers(0, 9))
def test_a_split_keeps_every_row_and_never_parts_duplicates(rows, seed):
    rest, held = split_validation(dataset(*zip(*rows, strict=True)), 0.3, seed)
    both = concatenate([rest, held])
    assert sorted(zip(both.texts, both.targets.tolist(), strict=True)) == sorted(rows)
    assert not set(map(duplicate_key, rest.texts)) & set(map(duplicate_key, held.texts))


def test_a_split_is_stratified_and_depends_on_the_seed_alone():
    rows = dataset([str(number) for number in range(1002)], [0] * 900 + [1] * 100 + [2] * 2)
    held = split_validation(rows)[1]
    assert np.bincount(held.targets).tolist() == [90, 10, 1]
    assert held.texts == split_validation(rows)[1].texts != split_validation(rows, seed=1)[1].texts


def test_a_regression_is_stratified_by_quantile():
    rows = dataset([str(number) for number in range(100)], np.arange(100.0), "regression")
    assert np.bincount(split_validation(rows)[1].targets.astype(int) // 20).tolist() == [2] * 5


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="differ in length"):
        dataset(["one"], [0, 1])
