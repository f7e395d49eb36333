from dataclasses import replace
from math import log1p

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.batch import Batch
from models.parts import linguistic, negation
from models.text.normaliser import normalise
from schemas.errors import TamizError
from training.corpora.files import classes
from training.wordlists import fit_linguistic, fit_negation

TEXTS = [f"you utter {word} number {n}" for n in range(30) for word in ("turnip", "treasure")]
ROWS = classes(TEXTS, ["rude", "kind"] * 30, ("kind", "rude"), "en")


def batch(*texts):
    return Batch([normalise(text) for text in texts], texts, [{}] * len(texts))


def fitted(folder, own=(), rows=ROWS):
    return linguistic.load(fit_linguistic(folder, batch(*TEXTS), rows, own).options, folder, None)


def features(part, text):
    return dict(zip(part.names, part(batch(text))[0].tolist(), strict=True))


@pytest.fixture(scope="module")
def part(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("linguistic"))


@pytest.fixture(scope="module")
def cues():
    return negation.load(fit_negation().options, None, None)


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("One two. Three!", "stylometry.sentences", log1p(2)),
        ("go go go stop", "stylometry.distinct_word_share", 0.5),
        ("@USER STOP it NOW", "punctuation.shouted_words", log1p(2)),
        ("ΑΒγδ", "punctuation.capital_share", 0.5),
        ("what?! really!!!", "punctuation.repeated_marks", log1p(2)),
        ("see https://example.com/a?b", "punctuation.question_marks", 0),
        # Nine syllables, five words, one sentence.
        ("La tía lee un poema.", "readability.inflesz", (206.835 - 62.3 * 9 / 5 - 5) / 100),
        ("The cat liked a little cake.", "readability.flesch", (206.835 - 84.6 * 7 / 6 - 1.015 * 6) / 100),
        ("tú y tus cosas", "function.second_person", 0.5),
        ("IDIOTAS, menudo imb\u200bécil", "register.insults", log1p(2)),
        ("I was terrified", "emotion.fear", log1p(1)),
        ("@ana write to a@b.es #hoy", "social.mentions", log1p(1)),
        ("jajaja lol 😂😂", "social.laughter", log1p(2)),
        ("jajaja lol 😂😂", "social.emoji", log1p(2)),
        ("holaaaaa, llave 1000", "misspellings.stretched_letters", log1p(1)),
        ("you uttr", "misspellings.unknown_word_share", 0.5),
        ("a turnip", "learned.rude", log1p(1)),
        ("you treasure", "learned.rude", 0),
    ],
)
def test_each_family_measures_what_it_is_named_for(part, text, name, value):
    assert features(part, text)[name] == pytest.approx(value, abs=1e-6)


@settings(max_examples=40)
@given(st.lists(st.text() | st.text("aA1@#!.no \n"), min_size=1, max_size=5))
def test_a_row_is_finite_and_does_not_depend_on_its_batch(part, cues, texts):
    for each in (part, cues):
        together = each(batch(*texts))
        assert np.isfinite(together).all()
        assert np.array_equal(together, np.vstack([each(batch(text)) for text in texts]))


def test_the_users_lists_extend_ours_or_stand_beside_them(tmp_path):
    files = {"Insults.txt": "\ufeffNumpt*\r\n\r\nwaste of space\r\n", "brands.txt": "acme", "dictionary.txt": "acme\na"}
    for name, content in files.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    found = features(fitted(tmp_path, [tmp_path / name for name in files]), "Acme numpties: a waste of space, idiots")
    assert found["register.insults"] == pytest.approx(log1p(3))
    assert found["own.brands"] == pytest.approx(log1p(1))
    assert found["misspellings.unknown_word_share"] == pytest.approx(5 / 7)


def test_a_regression_learns_the_words_of_its_high_half(tmp_path):
    rows = replace(ROWS, targets=ROWS.targets * 4.0, labels=("degree",), task="regression")
    assert features(fitted(tmp_path, rows=rows), "turnip")["learned.high"] > 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No vino", ["no"]),
        ("Ni siquiera vino", ["ni siquiera"]),
        ("No dijo nada", ["no ... nada"]),
        ("No vino. Nada pasó", ["no", "nada"]),
        ("It’s neither fair nor kind, and I don’t agree", ["neither ... nor", "don't"]),
        ("A notable nod", []),
    ],
)
def test_negation_cues_are_told_apart(cues, text, expected):
    assert list(cues.cues_in(normalise(text))) == expected


def test_negation_is_counted_by_kind(cues):
    found = features(cues, "Nunca. Ya no viene. No sé nada. Jamás.")
    assert [found[f"negation.{kind}"] for kind in negation.KINDS] == pytest.approx(np.log1p([2, 1, 1]))


def test_a_bad_list_is_named(tmp_path):
    with pytest.raises(TamizError, match=r"negation\.txt"):
        fit_negation([tmp_path / "negation.txt"])
    (tmp_path / "negation.txt").write_text("ne ... pas ... du tout")
    with pytest.raises(TamizError, match="at most one"):
        fit_negation([tmp_path / "negation.txt"])
