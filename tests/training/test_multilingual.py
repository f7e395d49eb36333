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
from training.multilingual.pretrained import full_tokenizer, load_network, trim  # noqa: E402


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


@pytest.mark.parametrize("recipe", ["multilingual", "multilingual-cpu"])
def test_the_recipe_gives_a_cascade_that_serves(recipe, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "gather", invented_corpora)
    monkeypatch.setattr(transfer, "written", lambda *arguments, **options: list(written(1))[::200])
    table = tomllib.loads((Path(training.__file__).parent / "recipes" / f"{recipe}.toml").read_text())
    table |= {"encoder": encoder, "disguises": 1, "variations": min(1, table["variations"])}
    table["student"] |= {"layers": [0, 1], "epochs": 1, "batch": 256}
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
