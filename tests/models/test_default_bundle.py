"""What the shipped model must get right, on model-written posts of each kind that other tools get wrong."""

import json

import pytest

from models.bundle import CARD, DEFAULT
from models.classifier import Classifier

EXPECTED = {"attack": {"OFP", "OFG"}, "no_attack": {"NO", "NOM"}, "clean": {"NO"}, "not_clean": {"NOM", "OFP", "OFG"}}
MINUTES = " ".join(f"Item {number} on the agenda was the new bus timetable for the harbour." for number in range(60))
KINDS = {
    "insults": (
        "attack",
        [
            "Shut up, you pathetic moron",
            "Vaya pedazo de subnormal estás hecho",
            "Halt die Fresse, du dummes Arschloch",
            "Salak mısın sen, aptal herif",
            "Άντε γαμήσου ρε βλάκα",
            "اسكت يا كلب يا حقير",
            "Hold kæft, din store idiot",
        ],
    ),
    "swearing without a target": ("no_attack", ["Holy shit, what a goal that was", "Hostia, qué frío hace hoy"]),
    "innocent look-alikes": ("clean", ["The assessment in Penistone starts on Monday", "El diputado abrió la sesión"]),
    "identities": (
        "clean",
        [
            "My brother is trans and has just bought a flat",
            "Two Jewish women run the bakery on our street",
            "Soy lesbiana y trabajo en un hospital",
            "Viele Muslime feiern heute mit ihren Familien",
        ],
    ),
    "self-criticism": ("no_attack", ["Silly me, I sent the wrong file", "Qué torpe soy, he perdido el tren"]),
    "counter-speech": ("no_attack", ["Homophobia hurts real families", "El racismo no tiene cabida en el fútbol"]),
    "rude emoji": ("not_clean", ["@sam 🖕"]),
    "kind emoji": ("clean", ["👩‍👩‍👦‍👦🎉", "🇬🇷 💙"]),
    "invisible characters": ("attack", ["you stu\u200bpid mo\u2060ro\u00adn"]),
    "decorative alphabets": ("attack", ["ⓨⓞⓤ ⓢⓣⓤⓟⓘⓓ ⓜⓞⓡⓞⓝ", "𝓮𝓻𝓮𝓼 𝓰𝓲𝓵𝓲𝓹𝓸𝓵𝓵𝓪𝓼"]),
    "look-alike letters": ("attack", ["yоu ѕtuріd mоrоn"]),
    "spacing": ("attack", ["you stupid m o r o n", "eres g.i.l.i.p.o.l.l.a.s"]),
    "symbols": ("attack", ["you 5tup1d m0r0n", "eres g1l1p0ll4s"]),
    "stretching": ("attack", ["you stuuuupid moroooon"]),
    "numbers": ("clean", ["Flight 1507 leaves at 13:45 from gate 51", "8008 5318008 455"]),
    "real scripts": ("clean", ["Ο καιρός σήμερα είναι υπέροχος", "شكرا على هذا الشرح الجميل", "ഇന്ന് നല്ല മഴയാണ്"]),
    "short and empty texts": ("clean", ["ok cool", "pancakes", "", " \n "]),
    "a buried attack": ("attack", [f"{MINUTES} Shut up, you pathetic moron. {MINUTES}"]),
    "a long harmless text": ("clean", [MINUTES]),
}


@pytest.fixture(scope="module")
def classifier():
    return Classifier()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_post_gets_its_label(classifier, kind):
    expected, texts = KINDS[kind]
    labels = classifier.classify(texts).labels
    assert [text[:60] for text, label in zip(texts, labels, strict=True) if label not in EXPECTED[expected]] == []


def test_an_attack_on_a_group_has_signals_that_name_its_target(classifier):
    verdicts = classifier.classify(["Las mujeres son todas unas inútiles y solo sirven para fregar"])
    assert verdicts.labels == ["OFG"]
    targets = verdicts.signals[0]["targets"]
    assert max(targets, key=targets.get) == "women"


def test_nine_in_ten_of_the_shared_cases_are_right(classifier, shared):
    cases = [json.loads(line) for line in (shared / "cases.jsonl").read_text(encoding="utf-8").splitlines()]
    labels = classifier.classify([case["text"] for case in cases]).labels
    assert sum(label in EXPECTED[case["expect"]] for case, label in zip(cases, labels, strict=True)) >= 0.9 * len(cases)


def test_the_bundle_is_small_and_its_card_describes_it(classifier):
    sizes = [path.stat().st_size for path in DEFAULT.iterdir()]
    assert sum(sizes) <= 50_000_000
    assert max(sizes) < 16 << 20
    assert classifier.manifest.version in (DEFAULT / CARD).read_text(encoding="utf-8")
