"""The public corpora by name: where each lies under the data folder, who labelled it, and its splits."""

import csv
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple
from zipfile import BadZipFile

from training.corpora import auxiliary, offence
from training.corpora.files import CorpusError, NoGoldError, Split
from training.corpora.offence import ATTACK
from training.corpora.offendmex import offendmex
from training.dataset import Dataset, concatenate, drop_overlap, split_validation

logger = logging.getLogger(__name__)

HeldOut = Literal["test", "validation"]

WITH_DEV: tuple[Split, ...] = ("train", "dev", "test")


@dataclass(frozen=True)
class Corpus:
    title: str
    language: str
    credit: str
    read: Callable[[Path, Split], Dataset]
    splits: tuple[Split, ...] = ("train", "test")
    licence: str = "none stated"
    positive: tuple[str, ...] = ()
    """Which of the four labels its offensive class stands for, if not all but `NO`."""


class Splits(NamedTuple):
    """No text is in two of them."""

    train: Dataset
    validation: Dataset
    test: Dataset


def _levels(name: str, title: str, credit: str, read: Callable[..., Dataset]) -> dict[str, Corpus]:
    return {
        name: Corpus(title, "en", credit, partial(read, "a")),
        f"{name}-b": Corpus(f"{title}, level B", "en", credit, partial(read, "b"), positive=ATTACK),
        f"{name}-c": Corpus(f"{title}, level C", "en", credit, partial(read, "c")),
    }


def _offenseval(language: str, name: str, credit: str, splits: tuple[Split, ...] = ("train", "test")) -> Corpus:
    return Corpus(f"OffensEval 2020 {name}", language, credit, partial(offence.offenseval, language), splits)


def _tweeteval(title: str, language: str, credit: str, folder: str, labels: tuple[str, ...]) -> Corpus:
    read = partial(auxiliary.tweeteval, folder, labels, language)
    return Corpus(title, language, credit, read, WITH_DEV, licence="those of the original tasks")


_OFFENDES = "Plaza-del-Arco et al., RANLP 2021"
_HASOC = "Chakravarthi et al., FIRE 2020 and 2021"
_HUHU = "Labadie-Tamayo, Chulvi and Rosso, 2023"
_EMOEVENT = "Plaza-del-Arco et al., LREC 2020"
_TWEETEVAL = "Barbieri et al., 2020"

CORPORA: dict[str, Corpus] = {
    "offendes": Corpus("OffendES", "es", _OFFENDES, offence.offendes, WITH_DEV),
    "offendes-binary": Corpus(
        "OffendES, attacks against the rest", "es", _OFFENDES, offence.offendes_binary, WITH_DEV, positive=ATTACK
    ),
    "offendmex": Corpus(
        "OffendMEX", "es", "the organisers of MeOffendEs 2021", offendmex, licence="on request", positive=ATTACK
    ),
    **_levels("olid", "OLID", "Zampieri et al., NAACL 2019", offence.olid),
    **_levels("offenseval-en", "OffensEval 2020 English", "Rosenthal et al., 2020", offence.offenseval_english),
    "offenseval-tr": _offenseval("tr", "Turkish", "Çöltekin, 2020"),
    "offenseval-el": _offenseval("el", "Greek", "Pitenis et al., 2020"),
    "offenseval-ar": _offenseval("ar", "Arabic", "Mubarak et al., 2020", WITH_DEV),
    "offenseval-da": _offenseval("da", "Danish", "Sigurbergsson and Derczynski, 2020"),
    "germeval": Corpus(
        "GermEval 2018", "de", "Wiegand, Siegel and Ruppenhofer, 2018", offence.germeval, licence="CC BY 4.0"
    ),
    "tanglish": Corpus("HASOC Tanglish", "ta", _HASOC, offence.tanglish),
    "manglish": Corpus("HASOC Manglish", "ml", _HASOC, offence.manglish),
    "hatecheck": Corpus(
        "HateCheck", "en", "Röttger et al., ACL 2021", offence.hatecheck, ("test",), "CC BY 4.0", ("OFG",)
    ),
    "huhu-humour": Corpus("HUHU 2023, humour", "es", _HUHU, auxiliary.huhu_humour),
    "huhu-targets": Corpus("HUHU 2023, targets", "es", _HUHU, auxiliary.huhu_targets),
    "huhu-degree": Corpus("HUHU 2023, degree", "es", _HUHU, auxiliary.huhu_degree),
    "irosva": Corpus("IroSvA 2019", "es", "Ortega-Bueno et al., 2019", auxiliary.irosva),
    "emoevent-es": Corpus("EmoEvent Spanish", "es", _EMOEVENT, partial(auxiliary.emoevent, "es"), WITH_DEV),
    "emoevent-en": Corpus("EmoEvent English", "en", _EMOEVENT, partial(auxiliary.emoevent, "en"), WITH_DEV),
    "tweeteval-irony": _tweeteval("TweetEval irony", "en", _TWEETEVAL, "tweeteval/irony", auxiliary.IRONY),
    "tweeteval-emotion": _tweeteval(
        "TweetEval emotion", "en", _TWEETEVAL, "tweeteval/emotion", ("anger", "joy", "optimism", "sadness")
    ),
    "xlmt-sentiment": _tweeteval(
        "XLM-T Spanish sentiment",
        "es",
        "Barbieri, Espinosa-Anke and Camacho-Collados",
        "xlmt-sentiment/spanish",
        ("negative", "neutral", "positive"),
    ),
}


def find(name: str) -> Corpus:
    if name not in CORPORA:
        raise CorpusError(f"there is no corpus named {name!r}; choose from {', '.join(CORPORA)}")
    return CORPORA[name]


def load(name: str, data: Path, split: Split) -> Dataset:
    """One split, whole and as published."""
    corpus = find(name)
    if split not in corpus.splits:
        raise CorpusError(f"{corpus.title} has no {split} split, only {' and '.join(corpus.splits)}")
    try:
        return corpus.read(data, split)
    except OSError as error:
        raise CorpusError(f"{corpus.title} needs {error.filename}: {error.strerror}; see docs/corpora.md") from None
    except (LookupError, ValueError, csv.Error, BadZipFile):
        # The cause may quote a post, so it is not passed on.
        raise CorpusError(
            f"the {split} split of {corpus.title} under {data} is not as published: a column or label is unknown, "
            "or texts and labels do not line up; see docs/corpora.md"
        ) from None


def load_splits(name: str, data: Path, share: float = 0.1, seed: int = 0) -> Splits:
    """What a model may learn from, choose on and report on.

    Train and dev are pooled, as most corpora have no dev split and OffendES's has 100 rows. Texts of the test are
    dropped from the pool before validation is cut from it. Where the test's labels are withheld, a fifth of the pool
    stands in for it.
    """
    pool = load(name, data, "train")
    if "dev" in find(name).splits:
        pool = concatenate([pool, load(name, data, "dev")])
    try:
        test = load(name, data, "test")
    except NoGoldError as error:
        logger.warning("%s, so a fifth of its training rows stands in for it", error)
        _, test = split_validation(pool, 0.2)
    return Splits(*split_validation(drop_overlap(pool, test), share, seed), test)


def load_held_out(name: str, data: Path, split: HeldOut) -> Dataset:
    return load(name, data, "test") if split == "test" else load_splits(name, data).validation
