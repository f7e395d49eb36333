"""Every part learns its task, and its ONNX form gives what the trained model gave, in any batch."""

import numpy as np
import pytest

from models.engine import Engine
from models.ensemble import Ensemble
from tests.toolkit.invented import FILLER, TELLING, invented
from training.toolkit.contest import Contest
from training.toolkit.decision import Judge
from training.toolkit.recipe import Recipe, parse
from training.toolkit.rows import Rows
from training.toolkit.steps import Steps
from training.toolkit.workshop import Workshop

FEATURES = {
    "tfidf": {"kind": "tfidf", "characters": [3], "words": [1, 2]},
    "telling": {"kind": "tfidf", "words": [1], "keep": 9},
    "ngrams": {"kind": "ngrams", "bits": 12},
    "linguistic": {"kind": "linguistic"},
    "punctuation": {"kind": "linguistic", "families": ["punctuation"]},
    "negation": {"kind": "negation"},
    "context": {"kind": "context"},
    "file": {"kind": "vectors", "file": "words.vec"},
    "distilled": {"kind": "vectors", "width": 32},
    "frozen": {"kind": "frozen"},
    "tuned": {"kind": "fine-tuned", "epochs": 8, "rate": 3e-3, "batch": 16},
    "other": {"kind": "auxiliary", "corpus": "invented", "features": ["ngrams"], "c": 10},
}
NETWORK = {"epochs": 12, "rate": 2e-2, "batch": 16, "units": 16, "patience": 0}
ENCODER = {"kind": "encoder", "epochs": 12, "rate": 3e-3, "batch": 16, "units": 16, "train_embeddings": True}
MEMBERS = {
    "logistic": {"kind": "logistic", "features": ["punctuation", "tfidf", "ngrams"], "scale": "minmax", "c": 30},
    "naive-bayes": {"kind": "logistic", "features": ["ngrams"], "naive_bayes": True, "balance": "weights", "c": 30},
    "svm": {"kind": "svm", "features": ["tfidf"], "balance": "duplicate", "refit": False},
    "rbf-svm": {"kind": "svm", "features": ["telling"], "kernel": "rbf", "balance": "svmsmote", "c": 30},
    "bagged-svm": {"kind": "bagged-svm", "features": ["tfidf"], "bags": 3},
    "bagged-rbf-svm": {"kind": "bagged-svm", "features": ["telling"], "kernel": "rbf", "bags": 3, "c": 30},
    "random-forest": {"kind": "random-forest", "features": ["telling", "context"], "trees": 10, "leaf": 1},
    "extra-trees": {"kind": "extra-trees", "features": ["telling", "negation"], "trees": 10, "chain": True},
    "mlp": {"kind": "mlp", "features": ["telling"], "batch_norm": True, **NETWORK, "patience": 3},
    "chained-mlp": {"kind": "mlp", "features": ["telling"], "chain": True, "balance": "svmsmote", **NETWORK},
    "cnn": {"kind": "cnn", "vectors": "file", **NETWORK},
    "bilstm": {"kind": "bilstm", "vectors": "distilled", "balance": "duplicate", **NETWORK},
    "bigru": {"kind": "bigru", "vectors": "file", "balance": "weights", **NETWORK},
    "pooled": {**ENCODER, "features": ["other"], "widths": [16]},
    "lstm-head": {**ENCODER, "head": "lstm"},
    "bigru-head": {**ENCODER, "head": "bigru"},
    "embeddings": {"kind": "logistic", "features": ["file", "frozen", "tuned", "linguistic"], "refit": False},
}
ENSEMBLES = {kind: {"kind": kind} for kind in ("vote", "weighted-vote", "mean", "stack")}
FOR_EVERY_TASK = ["logistic", "svm", "rbf-svm", "bagged-svm", "extra-trees", "mlp", "chained-mlp", "cnn", "pooled"]
CASES = [("multiclass", name) for name in (*MEMBERS, *ENSEMBLES)]
CASES += [(task, name) for task in ("binary", "multilabel", "regression") for name in (*FOR_EVERY_TASK, *ENSEMBLES)]


@pytest.fixture(scope="module")
def fit(tmp_path_factory, encoder, bert):
    runs = {}

    def fit(task):
        if task in runs:
            return runs[task]
        folder, random = tmp_path_factory.mktemp(task), np.random.default_rng(0)
        words = [*FILLER, *(word for words in TELLING.values() for word in words)]
        lines = [f"{word.title()} {' '.join(map(str, random.normal(size=24)))} \n" for word in words]
        (folder / "words.vec").write_text(f"{len(words)} 24\n{''.join(lines)}")
        members = {name: MEMBERS[name] for each, name in CASES if each == task and name in MEMBERS}
        table = {"name": "parts", "encoder": encoder if task == "multiclass" else bert, "folds": 1, "validation": 0.25}
        recipe = parse(Recipe, table | {"features": FEATURES, "members": members, "ensembles": ENSEMBLES}, folder)
        rows = Rows(invented(task, 160), invented(task, 40, seed=1), {"other": invented("binary", 40, seed=2)})
        steps = Steps(folder, seed=0)
        workshop = Workshop(recipe, rows, steps)
        outputs = {name: member.output for name, member in workshop.members().items()}
        contest = Contest(Judge(rows.pool.take(workshop.held), recipe.metrics), workshop.held, steps.folder)
        outputs |= {name: entry.output for name, entry in contest.ensembles(recipe.ensembles, outputs).items()}
        parts = {name: part for output in outputs.values() for name, part in output.parts.items()}
        runs[task] = rows, outputs, Ensemble(parts, steps.folder, Engine())
        return runs[task]

    return fit


@pytest.mark.parametrize(("task", "name"), CASES)
def test_onnx_gives_what_the_trained_model_gave(fit, task, name):
    rows, outputs, exported = fit(task)
    batch, trained = rows.batch[rows.test_rows], outputs[name].values[rows.test_rows]
    np.testing.assert_allclose(exported.output(name, batch), trained, atol=1e-4, rtol=1e-4)
    alone = np.vstack([exported.output(name, batch[np.array([row])]) for row in range(3)])
    np.testing.assert_allclose(alone, trained[:3], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("task", "name"), CASES)
def test_it_learns_the_task(fit, task, name):
    rows, outputs, _ = fit(task)
    values, test = outputs[name].values[rows.test_rows], rows.test
    if task == "regression":
        assert np.sqrt(np.mean((values[:, 0] - test.targets) ** 2)) < 0.7 * test.targets.std()
    else:
        assert np.mean((values > 0.5 if task == "multilabel" else values.argmax(1)) == test.targets) >= 0.8


def test_frozen_layers_and_what_precedes_them_are_not_trained(encoder):
    import transformers

    from training.toolkit.networks.modules import Transformer

    body = Transformer(transformers.AutoModel.from_pretrained(encoder, num_hidden_layers=3))
    body.freeze(2)
    trained = {name for name, parameter in body.model.named_parameters() if parameter.requires_grad}
    assert trained == {name for name, _ in body.model.named_parameters() if ".layer.2." in name} != set()
