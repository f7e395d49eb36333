"""The accuracy to beat: one TF-IDF and logistic regression model for each language, scored as the audit scores.

python -m benchmarks.tfidf_baseline DATA
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, make_union

from training.corpora import CORPORA, load_splits
from training.evaluation.audit.accuracy import BENCHMARKS
from training.evaluation.metrics import HEADLINES, Estimate, Floats, draws, figures
from training.evaluation.tables import Cell, Table


def word_and_character_tfidf() -> FeatureUnion:
    return make_union(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True),
    )


def baseline(name: str, data: Path, seed: int) -> Floats:
    """Whether to balance the classes is chosen on validation data."""
    (train, validation, test), metric = load_splits(name, data), BENCHMARKS[name]
    features = word_and_character_tfidf()
    fitted, held = features.fit_transform(train.texts), features.transform(validation.texts)
    models = [
        LogisticRegression(C=4, class_weight=weight, max_iter=300).fit(fitted, train.targets)
        for weight in (None, "balanced")
    ]
    best = max(
        models, key=lambda model: figures(train.task, validation.targets, model.predict(held), train.labels)[metric]
    )
    return draws(test.task, test.targets, best.predict(features.transform(test.texts)), test.labels, seed=seed)[metric]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the corpora")
    data = parser.parse_args().data
    drawn = {name: baseline(name, data, seed) for seed, name in enumerate(BENCHMARKS)}
    rows: dict[str, dict[str, Cell]] = {
        CORPORA[name].title: {"metric": HEADLINES[BENCHMARKS[name]], "score": Estimate.of(values)}
        for name, values in drawn.items()
    }
    rows["Mean"] = {"score": Estimate.of(np.mean(list(drawn.values()), axis=0))}
    print(Table("TF-IDF baseline", "corpus", rows).markdown())


if __name__ == "__main__":
    main()
