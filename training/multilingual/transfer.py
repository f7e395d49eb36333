"""The transfer set: the training texts and many variations, through which the small members learn from the teachers.

The teachers judge `judged` texts. A `derived` text takes the worst verdict among the texts that it was made from, so
that a disguised or buried attack counts as much as the plain one, whatever a teacher would make of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from models.batch import Array
from models.text.lexicon import Lexicon
from models.text.normaliser import normalise
from training.multilingual.disguises import disguise
from training.multilingual.examples import identities, written
from training.multilingual.plan import Plan
from training.multilingual.rows import LANGUAGES, SCORED, WRITTEN, Rows, of_examples

_ENGLISH = LANGUAGES.index("en")
USUAL_CORPUS = 12_000


@dataclass(frozen=True)
class Transfer:
    judged: list[str]
    """Starts with the training rows themselves."""
    derived: list[str]
    made_from: Array
    """For each derived text, the rows in it, repeated to a fixed number."""
    languages: Array
    """Of the judged texts, then the derived, as are `statements`."""
    statements: Array

    @property
    def texts(self) -> list[str]:
        return self.judged + self.derived

    def targets(self, rows: Rows, verdicts: Array) -> Array:
        """From the teachers' verdicts on the judged texts. Where there is gold, it has a say too."""
        targets = verdicts.astype(np.float32)
        own, trust = targets[: len(rows)], np.where(rows.sources == WRITTEN, 0.9, 0.4 * rows.weights)[:, None]
        own[:] = trust * rows.agreeing(own) + (1 - trust) * own
        worst = targets[self.made_from, 0].argmin(1)
        return np.concatenate([targets, targets[self.made_from[np.arange(len(worst)), worst]]])


def build_transfer(rows: Rows, lexicon: Lexicon, plan: Plan, seed: int) -> Transfer:
    """`rows` hold normalised texts. A row of a small corpus gets more than the plan says, and one of a large fewer."""
    maker = _Maker(rows, plan.window)
    judged, derived = list(zip(rows.texts, range(len(rows)), strict=True)), []
    for source in sorted(set(rows.sources)):
        own = np.flatnonzero(rows.sources == source)
        share = (USUAL_CORPUS / max(len(own), 1000)) ** 0.5 if source in SCORED else 0.7 if source == WRITTEN else 0.4
        for row in own.tolist():
            random = Random(f"{seed} {row}")
            many = share * (1 if rows.allowed[row, 0] else 1.5)
            varied, disguised = (range(int(many * n + random.random())) for n in (plan.variations, plan.disguises))
            judged += [(maker.varied(row, random), row) for _ in varied]
            derived += [maker.derived(row, lexicon, random) for _ in disguised]
    if plan.variations:
        refilled = of_examples(written(4 * plan.variations, seed=seed + 1))
        judged += [(normalise(text, lexicon), row) for row, text in enumerate(refilled.texts, len(rows))]
        rows = Rows.join([rows, refilled])
    made_from = np.array([np.resize(sources, 8) for _, sources in derived], int).reshape(-1, 8)
    origins = rows[np.append([row for _, row in judged], made_from[:, 0])]
    return Transfer(
        [text for text, _ in judged], [text for text, _ in derived], made_from, origins.languages, origins.statements
    )


class _Maker:
    def __init__(self, rows: Rows, window: int) -> None:
        self.rows, self.window = rows, window
        self.words = [text.split() or ["."] for text in rows.texts]
        harmless = rows.allowed[:, 0] & ~rows.allowed[:, 1:].any(1)
        languages = range(len(LANGUAGES))
        self.same_language = [np.flatnonzero(rows.languages == language).tolist() for language in languages]
        self.harmless = [np.flatnonzero((rows.languages == language) & harmless).tolist() for language in languages]
        self.identities = [[normalise(name) for name in identities(language)] for language in LANGUAGES]
        self.is_harmless = harmless

    def varied(self, row: int, random: Random) -> str:
        """A text near this one, whose label only a teacher can tell."""
        words = self.words[row]
        other = self.words[random.choice(self.same_language[self.rows.languages[row]])]
        match random.randrange(6):
            case 0:
                words = _stretch_of(words, random.randint(1, 7), random)
            case 1:
                words = _stretch_of(words, random.randint(len(words) // 3 + 1, len(words)), random)
            case 2:
                words = [word for word in words if random.random() > 0.3] or words
            case 3:
                words = [random.choice(other) if random.random() < 0.25 else word for word in words]
            case 4:
                words = words[: random.randint(1, len(words))] + other[random.randrange(len(other)) :]
            case _:
                at = random.randrange(len(other))
                words = [*other[:at], *_stretch_of(words, random.randint(1, 5), random), *other[at + 1 :]]
        return " ".join(_stretch_of(words, self.window // 6, random))

    def derived(self, row: int, lexicon: Lexicon, random: Random) -> tuple[str, list[int]]:
        text, language, draw = self.rows.texts[row], self.rows.languages[row], random.random()
        if draw < 0.2 and self.is_harmless[row]:
            words = list(self.words[row])
            words.insert(random.randint(0, len(words)), random.choice(self.identities[language]))
            return " ".join(words), [row]
        if draw < 0.55 or len(text) > self.window - 40:
            return normalise(disguise(text, random), lexicon), [row]
        sources, pool = [row], self.harmless[_ENGLISH if random.random() < 0.3 else language]
        for filler in random.choices(pool, k=7):
            sentence = self.rows.texts[filler]
            if len(text) + len(sentence) < self.window:
                sentence += "." * sentence[-1:].isalnum()
                text = f"{sentence} {text}" if random.random() < 0.5 else f"{text} {sentence}"
                sources.append(filler)
        return text, sources


def _stretch_of(words: Sequence[str], length: int, random: Random) -> list[str]:
    start = random.randint(0, max(0, len(words) - length))
    return list(words[start : start + length])
