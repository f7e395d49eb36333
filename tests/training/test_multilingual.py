"""Both recipes of the default bundle, end to end, on a tiny random encoder and corpora made of the written examples."""

import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import training
from models.classifier import Classifier
from models.options import ModelOptions
from tests.fixtures.bundles import letter_tokenizer
from training.multilingual.examples import written
from training.multilingual.rows import LANGUAGES, SCORED, SIGNALS, Rows, of_examples

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from training.multilingual import bundle, run, transfer  # noqa: E402
from training.multilingual.plan import Descent  # noqa: E402
from training.multilingual.pretrained import full_tokenizer, load_network, trim  # noqa: E402
from training.multilingual.pruning import narrowed  # noqa: E402
from training.multilingual.syllabus import draw_up  # noqa: E402
from training.multilingual.tuning import Tokens, predict, tune  # noqa: E402


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.XLMRobertaConfig(vocab_size=64, max_position_embeddings=514, initializer_range=0.3, **sizes)
    torch.manual_seed(0)
    transformers.XLMRobertaModel(config).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_object=letter_tokenizer()).save_pretrained(folder)
    return str(folder)


def invented_corpora(data, fills):
    everything = of_examples(written(1))
    train, held = (everything[np.arange(start, len(everything), 12)] for start in (0, 1))
    train, held = (replace(rows, sources=np.array(SCORED, object)[rows.languages]) for rows in (train, held))
    huhu = everything[np.arange(2, 400, 12)]
    huhu.sources[:], huhu.allowed[:], huhu.weights[:] = "huhu", True, 0
    huhu.signals[:] = np.random.default_rng(0).integers(0, 2, (len(huhu), len(SIGNALS)))
    return Rows.join([train, huhu, everything[np.arange(3, len(everything), 90)]]), held


def test_a_pretrained_encoder_keeps_its_outputs_when_trimmed(encoder):
    tokenizer = trim(full_tokenizer(encoder), ["a tiny text"], 64)
    network = load_network(encoder, tokenizer, outputs=16).eval()
    network.head = torch.nn.Linear(16, 16)
    ours, theirs = (torch.tensor([each.encode("a tiny text").ids]) for each in (tokenizer, letter_tokenizer()))
    expected = network.head(transformers.AutoModel.from_pretrained(encoder)(theirs).last_hidden_state[:, 0])
    torch.testing.assert_close(network(ours, torch.ones_like(ours, dtype=bool)), expected, atol=1e-4, rtol=0)


def test_narrowing_drops_the_units_that_others_can_stand_in_for(encoder):
    texts = [example.text.lower() for example in written(1) if example.language == "en"][:300]
    tokenizer = trim(full_tokenizer(encoder), texts, 64)
    network, tokens = load_network(encoder, tokenizer, outputs=4), Tokens.of(tokenizer, texts)
    for layer in network.layers:
        for parameter in layer.expand.parameters():
            parameter.data[1::2] = parameter.data[::2]
    narrow = narrowed(network, tokens, inner=16)
    assert narrow.layers[0].expand.out_features == 16
    np.testing.assert_allclose(predict(narrow, tokens), predict(network, tokens), atol=0.02)


def test_plainly_harmless_posts_are_read_less_and_count_the_same():
    rows = invented_corpora(None, 1)[1]
    rows = rows[rows.sources == "offendes"]
    doubts = np.random.default_rng(0).random(len(rows)) ** 3
    syllabus = draw_up(rows, doubts, transfer.Transfer([], [], np.empty((0, 8), int), rows.languages, rows.statements))
    plain, offensive = rows.allowed[:, 0] & (doubts < 0.05), ~rows.allowed[:, 0]
    assert syllabus.readings[plain].max() < syllabus.readings[offensive].min() / 3
    np.testing.assert_allclose(syllabus.readings * syllabus.rows.weights, syllabus.readings[offensive][0], rtol=1e-5)


def test_an_epoch_reads_each_text_as_often_as_it_is_told(encoder):
    tokenizer, seen = trim(full_tokenizer(encoder), ["text"], 64), []

    def loss(logits, batch):
        seen.extend(batch)
        return logits.mean()

    network, readings = load_network(encoder, tokenizer, outputs=4), np.tile([0, 0.25, 1, 2], 100)
    tune(network, Tokens.of(tokenizer, ["text"] * 400), readings, loss, Descent(epochs=4, batch=400, rate=1e-3), 0)
    never, seldom, once, twice = np.bincount(seen, minlength=400).reshape(-1, 4).T
    assert (set(never), seldom.sum(), set(once), set(twice)) == ({0}, 100, {4}, {8})
    assert (seldom > 0).sum() > 25


def test_averaged_training_ends_midway_between_its_last_two_epochs(encoder):
    tokenizer = trim(full_tokenizer(encoder), ["text"], 64)

    def train(averaged):
        torch.manual_seed(0)
        network, biases = load_network(encoder, tokenizer, outputs=4), []

        def loss(logits, batch):
            biases.append(network.head.bias.detach().clone())
            return logits.mean()

        plan = Descent(epochs=3, batch=4, rate=0.1, averaged=averaged)
        tune(network, Tokens.of(tokenizer, ["text"] * 4), np.ones(4), loss, plan, 0)
        return biases[-1], network.head.bias.detach()

    second, third = train(averaged=False)
    assert (second - third).abs().min() > 0.01
    torch.testing.assert_close(train(averaged=True)[1], (second + third) / 2)


@pytest.mark.parametrize("recipe", ["multilingual", "multilingual-teachers"])
def test_the_recipe_gives_a_cascade_that_serves(recipe, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "gather", invented_corpora)
    monkeypatch.setattr(transfer, "written", lambda *arguments, **options: list(written(1))[::200])
    table = tomllib.loads((Path(training.__file__).parent / "recipes" / f"{recipe}.toml").read_text())
    table |= {"encoder": encoder, "disguises": 1, "variations": min(1, table["variations"])}
    table["student"] |= {"layers": [0, 1], "inner": 24, "epochs": 1, "batch": 256}
    table["words"] |= {"rows": 2000, "epochs": 1, "batch": 128}
    table["linear"]["bits"] = 12
    if "teachers" in table:
        table["teachers"] |= {"encoder": encoder, "count": 2, "epochs": 1}
    bundle.train(table, tmp_path, tmp_path / "work", tmp_path / "out", seed=0)

    classifier = Classifier(ModelOptions(model=tmp_path / "out"))
    _, held = invented_corpora(None, 1)
    verdicts = classifier.classify(held.texts.tolist())
    assert classifier.manifest.languages == LANGUAGES
    assert set(verdicts.stages) == {"fast", "full"}
    attacks = held.allowed[:, 2:].any(1)
    assert verdicts.scores[attacks].mean() > verdicts.scores[~attacks].mean()


def test_no_held_out_frame_is_trained_on():
    held = {example.text for example in written(3, held_out=True)}
    assert len(held & {example.text for example in written(3)}) < 0.01 * len(held)
