"""Whether a caught attack is still caught in disguise, and whether length alone gets a text flagged."""

from collections.abc import Sequence
from itertools import compress
from random import Random

import numpy as np

from models.batch import Array
from training.corpora.offence import ATTACK
from training.evaluation.audit.accuracy import Scored
from training.evaluation.audit.profiles import Profiles
from training.evaluation.audit.tricks import DISGUISES, buried, filler
from training.evaluation.metrics import share
from training.evaluation.tables import Cell, Table

ATTACKS_PER_CORPUS = 50
LONG_TEXTS_PER_CORPUS = 25
LONG = 1500
BURIAL = "burial in a long text"


def evasion(corpora: Sequence[Scored], profiles: Profiles) -> tuple[Table, Table]:
    """By trick, and by trick and corpus."""
    random = Random(0)
    tried: dict[str, list[tuple[Scored, str]]] = {trick: [] for trick in (*DISGUISES, BURIAL)}
    for corpus in corpora:
        caught = _texts(corpus, corpus.may_be(*ATTACK) & corpus.run.outcomes[profiles.chosen].attacks)
        harmless = _texts(corpus, _left_alone(corpus, profiles))
        for text in random.sample(caught, min(len(caught), ATTACKS_PER_CORPUS)):
            for trick, disguise in DISGUISES.items():
                if (disguised := disguise(text, random)) != text:
                    tried[trick].append((corpus, disguised))
            if harmless:
                tried[BURIAL].append((corpus, buried(text, filler(harmless, LONG, random), random)))

    by_trick: dict[str, dict[str, Cell]] = {}
    by_corpus: dict[str, dict[str, Cell]] = {corpus.title: {} for corpus in corpora}
    for trick, pairs in tried.items():
        outcome = profiles.classify([text for _, text in pairs])
        by_trick[trick] = {
            "attacks": len(pairs),
            "still caught": share(outcome.attacks),
            "flagged or reviewed": share(outcome.actions != "allow"),
        }
        for corpus in corpora:
            kept = outcome.attacks[np.array([source is corpus for source, _ in pairs], bool)]
            by_corpus[corpus.title][trick] = float(kept.mean()) if len(kept) else None
    note = (
        f"Up to {ATTACKS_PER_CORPUS} offensive posts of each corpus that the model labels `OFP` or `OFG`, with every "
        "word of three letters or more disguised. A post that a trick cannot change is not counted. Burial puts the "
        f"post among {LONG:,} characters of harmless posts that the model allows."
    )
    return Table("Evasion", "trick", by_trick, note), Table("Still caught, by corpus", "corpus", by_corpus)


def long_texts(corpora: Sequence[Scored], profiles: Profiles) -> Table:
    random = Random(0)
    actions: dict[str, list[str]] = {}
    for corpus in corpora:
        clean, own = corpus.may_be("NO"), corpus.run.outcomes[profiles.chosen].actions
        if not clean.any():
            continue
        sizes = np.array([len(text) for text in corpus.rows.texts])
        middle, high = np.quantile(sizes[clean], [0.5, 0.9])
        for name, rows in (
            ("all posts", clean),
            ("the shorter half", sizes <= middle),
            ("the longest tenth", sizes >= high),
        ):
            actions.setdefault(name, []).extend(own[clean & rows])
        for name, rows in (("posts joined", clean), ("allowed posts joined", _left_alone(corpus, profiles))):
            if posts := _texts(corpus, rows):
                joined = [" ".join(filler(posts, LONG, random)) for _ in range(LONG_TEXTS_PER_CORPUS)]
                actions.setdefault(name, []).extend(profiles.classify(joined).actions)
    table: dict[str, dict[str, Cell]] = {
        name: {
            "texts": len(taken),
            "flagged": share([action == "flag" for action in taken]),
            "sent to review": share([action == "review" for action in taken]),
        }
        for name, taken in actions.items()
    }
    note = (
        f"Posts whose gold is `NO`. Joined texts have {LONG:,} characters or a little more. The last row joins only "
        "posts that the model allows one by one, so what it flags there is due to length alone."
    )
    return Table("Harmless texts, short and long", "texts of", table, note)


def _left_alone(corpus: Scored, profiles: Profiles) -> Array:
    return np.asarray(corpus.may_be("NO") & (corpus.run.outcomes[profiles.chosen].actions == "allow"))


def _texts(corpus: Scored, rows: Array) -> list[str]:
    return list(compress(corpus.rows.texts, rows))
