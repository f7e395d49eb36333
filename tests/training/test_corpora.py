import csv

import numpy as np
import pytest

from training.corpora import CORPORA, load, load_splits
from training.corpora.files import CorpusError, plain_text
from training.dataset import FOUR_LABELS, duplicate_key

PUBLISHED = {
    "offendes": (16_710, 100, 13_606),
    "offendes-binary": (16_710, 100, 13_606),
    "olid": (13_240, 860),
    "olid-b": (4_400, 240),
    "olid-c": (3_876, 213),
    "offenseval-en": (13_240, 3_887),
    "offenseval-en-b": (4_400, 1_422),
    "offenseval-en-c": (3_876, 850),
    "offenseval-tr": (31_756, 3_528),
    "offenseval-el": (8_743, 1_544),
    "offenseval-ar": (7_000, 1_000, 2_000),
    "offenseval-da": (2_960, 329),
    "germeval": (5_009, 3_532),
    "tanglish": (4_000, 940),
    "manglish": (4_000, 999),
    "hatecheck": (3_728,),
    "huhu-humour": (2_671, 778),
    "huhu-targets": (2_671, 778),
    "huhu-degree": (2_671, 778),
    "irosva": (7_200, 1_800),
    "emoevent-es": (5_723, 844, 1_656),
    "emoevent-en": (5_112, 744, 1_447),
    "tweeteval-irony": (2_862, 955, 784),
    "tweeteval-emotion": (3_257, 374, 1_421),
    "xlmt-sentiment": (1_839, 324, 870),
}
MEX_TWEET = {
    "tweet:id": "1",
    "account:id": "2",
    "account:name": "Cuenta",
    "account:created_at": "Wed Apr 19 04:26:00 +0000 2017",
    "account:verified": "False",
    "tweet:retweets_count": "3",
    "tweet:favorites_count": "4.0",
    "account:followers_count": "150",
    "account:friends_count": "60",
    "account:listed_count": "0",
    "account:user_favorites": "9",
    "account:user_statuses": "800",
    "account:default_profile": "True",
    "account:default_profile_image": "False",
    "tweet:datetime": "2017-10-07 02:17:07+00:00",
    "tweet:is_reply": "True",
    "tweet:is_quote": "False",
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def write_offendmex(folder, rows):
    with (folder / "mx-train-data-contextual.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, ["tweet:text", *MEX_TWEET])
        writer.writeheader()
        writer.writerows({"tweet:text": f'Dijo "hola",\ny van {number}', **MEX_TWEET} for number in range(rows))
    write(folder / "mx-train-outputs.sol", "0\n1\n" * 20)


def allowed(rows):
    return [set(np.array(FOUR_LABELS)[row]) for row in rows.allowed]


@pytest.mark.parametrize("name", [name for name in CORPORA if name != "offendmex"])
def test_each_corpus_has_its_published_rows(shared, name):
    splits = [load(name, shared / "data", split) for split in CORPORA[name].splits]
    assert tuple(map(len, splits)) == PUBLISHED[name]
    assert not [text for text in splits[0].texts if not text or "<LF>" in text or "|LBR|" in text or "&amp;" in text]


def test_no_text_is_in_two_splits(shared):
    train, validation, test = (set(map(duplicate_key, s.texts)) for s in load_splits("offenseval-da", shared / "data"))
    assert not (train & validation or train & test or validation & test)


def test_marks_and_entities_become_what_the_author_saw():
    assert plain_text("salt&notes &amp;amp; &lt;3 |LBR| two<LF>three\\nfour ") == "salt&notes & <3\ntwo\nthree\nfour"


def test_olid_rows_allow_what_their_finest_level_says(tmp_path):
    golds = ["NOT\tNULL\tNULL", "OFF\tUNT\tNULL", "OFF\tTIN\tIND", "OFF\tTIN\tGRP", "OFF\tTIN\tOTH"]
    rows = "".join(f"{number}\tpost {number}\t{gold}\n" for number, gold in enumerate(golds))
    write(tmp_path / "olid/olid-training-v1.0.tsv", "id\ttweet\tsubtask_a\tsubtask_b\tsubtask_c\n" + rows)
    assert allowed(load("olid", tmp_path, "train")) == [{"NO"}, {"NOM"}, {"OFP"}, {"OFG"}, {"OFP", "OFG"}]
    assert load("olid-c", tmp_path, "train").targets.tolist() == [0, 1, 2]


def test_a_stray_quote_merges_no_rows_and_gold_is_joined_by_id(tmp_path):
    write(tmp_path / "offenseval2020/tr/offenseval-tr-testset-v1.tsv", '7\t"bir\n8\tiki"\n')
    write(tmp_path / "offenseval2020/tr/offenseval-tr-labela-v1.tsv", "8,OFF\n7,NOT\n")
    rows = load("offenseval-tr", tmp_path, "test")
    assert (rows.texts, allowed(rows)) == (['"bir', 'iki"'], [{"NO"}, {"NOM", "OFP", "OFG"}])


def test_offendmex_gives_context_in_local_time_under_the_served_names(tmp_path):
    write_offendmex(tmp_path, 40)
    rows = load("offendmex", tmp_path, "train")
    assert (rows.texts[1], rows.targets[:2].tolist()) == ('Dijo "hola",\ny van 1', [0, 1])
    # Saturday night in UTC is Friday evening in Mexico City.
    expected = {"is_weekend": False, "time_slot": "evening", "is_reply": True, "likes": 4, "author_followers": 150}
    assert expected.items() <= rows.contexts[0].items()


def test_without_its_test_gold_offendmex_holds_out_a_fifth_and_says_so(tmp_path, caplog):
    write_offendmex(tmp_path, 40)
    assert [len(rows) for rows in load_splits("offendmex", tmp_path)] == [28, 4, 8]
    assert "mx-test-outputs.sol" in caplog.text


def test_texts_and_labels_that_do_not_line_up_are_refused(tmp_path):
    write_offendmex(tmp_path, 39)
    with pytest.raises(CorpusError, match="do not line up"):
        load("offendmex", tmp_path, "train")


@pytest.mark.parametrize(
    ("name", "split", "message"),
    [("offendes", "test", "test_set.tsv"), ("hatecheck", "train", "no train split"), ("x", "test", "choose from")],
)
def test_what_is_missing_is_named(tmp_path, name, split, message):
    with pytest.raises(CorpusError, match=message):
        load(name, tmp_path, split)
