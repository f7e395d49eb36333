"""The recipes that ship, on invented corpora with a tiny encoder, and the faults of a user's own."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from models.bundle import open_bundle
from models.classifier import Classifier
from models.options import ModelOptions
from stream_app.cli import main
from tests.toolkit.invented import invented, labelled_rows, post, write_csv
from training import corpora, job
from training.corpora.offendmex import FIELDS
from training.toolkit.networks.learner import Learner
from training.toolkit.recipe import Recipe, RecipeError, locate, parse

TASKS = {"huhu-targets": "multilabel", "huhu-degree": "regression", "offendes": "multiclass"}


@pytest.fixture
def in_miniature(monkeypatch):
    """Every corpus is invented, and a recipe keeps its parts but has two folds, epochs and trials."""

    def shrunk(table):
        small = {"folds": 2, "epochs": 2, "trials": 2, "trees": 5}
        return {
            key: shrunk(value) if isinstance(value, dict) else min(value, small[key]) if key in small else value
            for key, value in table.items()
        }

    read = job.read_table
    monkeypatch.setattr(job, "read_table", lambda *given: shrunk(read(*given)))
    for number, (name, corpus) in enumerate(corpora.CORPORA.items()):
        if name != "offendmex":

            def invent(data, split, name=name, number=number):
                return invented(TASKS.get(name, "binary"), 60 if split == "train" else 20, 10 * number + len(split))

            monkeypatch.setitem(corpora.CORPORA, name, replace(corpus, read=invent))


def train(recipe, data, out, *flags):
    return main([str(word) for word in ("train", "--recipe", recipe, "--data", data, "--out", out, *flags)])


@pytest.mark.parametrize(
    ("recipe", "flags", "line"),
    [
        ("quick", [], "stack (served)"),
        ("umuteam", [], "weighted-vote-with-context"),
        ("code-mixed", ["--corpus", "tanglish"], "network, one fold's model"),
        ("huhu", ["--corpus", "huhu-targets"], "test macro_f1"),
        ("language-chain", [], "germeval (unseen)"),
    ],
)
def test_a_recipe_gives_its_figures_and_a_bundle_that_serves(in_miniature, tmp_path, capsys, bert, recipe, flags, line):
    assert train(recipe, tmp_path, tmp_path / "out", "--encoder", bert, *flags) == 0
    assert line in capsys.readouterr().out
    assert line in (tmp_path / "out" / "MODEL_CARD.md").read_text()
    classifier, texts = Classifier(ModelOptions(model=tmp_path / "out")), ["you idiot", "a lovely song " * 200, "🙂"]
    together = classifier.classify(texts).probabilities
    np.testing.assert_allclose([classifier.classify([text]).probabilities[0] for text in texts], together, atol=1e-3)
    assert set(classifier.votes("you idiot")) == set(classifier.manifest.members)


@pytest.mark.parametrize("recipe", ["umuteam", "lstm-folds"])
def test_a_recipe_runs_on_offendmexs_layout(in_miniature, tmp_path, bert, recipe, capsys):
    random = Random(0)
    gold = [at % 2 for at in range(50)]

    def cell(column):
        if column == "tweet:datetime":
            return f"2017-10-{random.randint(10, 28)} {random.randint(10, 23)}:17:07+00:00"
        return random.randint(0, 999) if column.endswith(("count", "favorites", "statuses")) else random.random() < 0.5

    rows = [(post(random, ("fine", "rude")[label]), *map(cell, FIELDS.values())) for label in gold]
    write_csv(tmp_path / "mx-train-data-contextual.csv", rows, ("\ufefftweet:text", *FIELDS.values()))
    (tmp_path / "mx-train-outputs.sol").write_text("\n".join(map(str, gold)))
    assert train(recipe, tmp_path, tmp_path / "out", "--encoder", bert, "--corpus", "offendmex") == 0
    assert ("stack-with-context" if recipe == "umuteam" else "bigru, one fold's model") in capsys.readouterr().out
    assert open_bundle(tmp_path / "out").manifest.labels == ("NOT", "OFF")


def test_an_interrupted_chain_goes_on_to_the_same_bundle(in_miniature, tmp_path, bert, monkeypatch):
    train("language-chain", tmp_path, tmp_path / "unbroken", "--encoder", bert)
    fit, steps = Learner.fit, []

    def interrupted(learner, problem):
        steps.append(problem.name)
        if len(steps) == 3:
            raise KeyboardInterrupt
        fit(learner, problem)

    monkeypatch.setattr(Learner, "fit", interrupted)
    assert [train("language-chain", tmp_path, tmp_path / "out", "--encoder", bert) for _ in range(2)] == [130, 0]
    assert steps == ["step1", "step2", "step3", "step3", "step4", "encoder"]
    assert open_bundle(tmp_path / "out").manifest == open_bundle(tmp_path / "unbroken").manifest


def test_cheap_members_answer_first_and_the_encoder_only_when_they_doubt(tmp_path, bert):
    (tmp_path / "mine.toml").write_text(
        'folds = 2\nencoder = "replaced"\nfeatures.words = { kind = "tfidf", words = [1] }\n'
        'members.linear = { kind = "logistic", features = ["words"], c = 30 }\n'
        'members.tuned = { kind = "encoder", epochs = 1, encoder = "replaced too" }'
    )
    file = write_csv(tmp_path / "posts.csv", labelled_rows())
    flags = ["--offensive", "rude", "--recipe", tmp_path / "mine.toml", "--encoder", bert, "--out", tmp_path / "out"]
    assert main(["train", str(file), *map(str, flags)]) == 0
    doubtful = ["idiot lovely", "idiot moron thanks", "loser thanks wonderful", "song"]
    stages = Classifier(ModelOptions(model=tmp_path / "out")).classify(["idiot moron loser", *doubtful]).stages
    assert stages[0] == "fast"
    assert "full" in stages


def own_trainer(table, data, work, out, seed):
    return f"{table} {data.name} {work.is_dir()} {out.name} {seed}"


def test_a_recipe_may_name_its_own_trainer(tmp_path, capsys):
    (tmp_path / "own.toml").write_text('trainer = "tests.toolkit.test_recipes:own_trainer"\nsize = 3')
    changes = ["--set", "size=4", "head.kind=lstm"]
    assert (
        train(tmp_path / "own.toml", tmp_path / "data", tmp_path / "out", "--seed", 7, "--encoder", "e", *changes) == 0
    )
    assert (
        "{'name': 'own', 'size': 4, 'head': {'kind': 'lstm'}, 'encoder': 'e'} data True out 7"
        in capsys.readouterr().out
    )


WORDS = {"words": {"kind": "tfidf", "words": [1]}}
LINEAR = {"kind": "logistic", "features": ["words"]}


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"members": {"a": {**LINEAR, "depth": 3}}}, "members.a.depth: there is no such setting"),
        ({"members": {"a": {**LINEAR, "kind": "tree"}}}, "'random-forest'"),
        ({"members": {"a": {**LINEAR, "features": ["wrods"]}}}, "a uses the feature wrods"),
        ({"members": {"a": {**LINEAR, "kind": "mlp"}}}, "a needs dense features"),
        ({"members": {"a": {"kind": "encoder"}}}, "a needs an encoder"),
        ({"members": {"a": {"kind": "cnn", "vectors": "words"}}}, "not a feature of kind vectors"),
        ({"members": {"a": {**LINEAR, "search": {"trials": 2, "space": {"c": [-1]}}}}}, "gives c the value -1"),
        ({"members": {"a": LINEAR}, "ensembles": {"b": {"kind": "vote", "members": ["c"]}}}, "b joins the member c"),
        ({"members": {"a": LINEAR}, "shared": {"mlp": {}}}, "shared.mlp is the kind of no member"),
        ({"members": {"a": LINEAR}, "features": {"v": {"kind": "vectors", "file": "a.vec"}}}, "there is no file a.vec"),
        ({"members": 3}, "table of tables"),
    ],
)
def test_a_faulty_recipe_is_refused_with_the_cause(table, said):
    with pytest.raises(RecipeError) as refusal:
        parse(Recipe, {"name": "mine", "features": WORDS} | table)
    assert said in str(refusal.value)


def test_an_unknown_name_lists_the_recipes():
    with pytest.raises(RecipeError, match=r"code-mixed, huhu, language-chain, lstm-folds, .*quick, umuteam"):
        locate("best")
