import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.sentences import sentence_spans, window_spans
from models.text.lexicon import Lexicon
from models.text.normaliser import normalise

KNOWN = "you a are an is it to what fool loser total silly asshole ass such μαλάκας είσαι حمار"
LEXICON = Lexicon(KNOWN.split())


@pytest.mark.parametrize(
    "disguised",
    [
        "you are a to\u200btal fo\u00ado\u2060l",
        "y\u200do\u200du are a t\u3164otal f\ufe0fool",
        "уоu аrе а tоtаl fооl",
        "yοu αre α tοtαl fοοl",
        "𝐲𝐨𝐮 𝒶𝓇𝑒 ⓐ ｔｏｔａｌ 🅵🅾🅾🅻",
        "ʏᴏᴜ ᴀʀᴇ ᴀ ᴛᴏᴛᴀʟ ꜰᴏᴏʟ",
        "you are a 🇹🇴🇹🇦🇱 🇫🇴🇴🇱",
        "you are a t̶o̶t̶a̶l̶ f̲o̲o̲l̲",
        "y0u 4r3 4 70741 f001",
        "you @re a t0t@l f00l",
        "youuuu are a tooootal foooool",
        "you are a t o t a l f o o l",
        "y o u  a r e  a  t o t a l  f o o l",
        "you are a t.o.t.a.l f-o-o-l",
        "YOU   are a Total FOOL",
    ],
)
def test_a_disguise_is_undone(disguised):
    assert normalise(disguised, LEXICON) == "you are a total fool"


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [("είσαι μaλάkaς", "είσαι μαλάκας"), ("είσαι μ4λ4κ4ς", "είσαι μαλάκας"), ("حـــمـار", "حمار"), ("7مار", "حمار")],
)
def test_a_disguise_is_undone_in_its_own_script(disguised, plain):
    assert normalise(disguised, LEXICON) == plain


@pytest.mark.parametrize(
    "text",
    [
        "το καλοκαίρι πάμε στο νησί με το ferry",
        "και το ναι",
        "صباح الخير يا جماعة",
        "അവള്\u200d നന്നായി പാടും",
        "сегодня хорошая погода, а у вас?",
        "👩\u200d👩\u200d👦 🇩🇰 🇪🇸🇬🇷",
        "7,350 people paid $15 on the 3rd, up 455%",
        "we won 3-1-0 on the ps4 at 5pm, version 1.0.5",
        "blåbærgrød på øen, çığlık, mañana, straße",
        "write to ana@example.org",
    ],
)
def test_plain_text_comes_through_unharmed(text):
    assert normalise(text, LEXICON) == text


def test_names_and_links_are_masked_but_a_disguised_word_is_not():
    text = "@Some_One and @other@example.social https://example.org/a?b=1 such an @sshole"
    assert normalise(text, LEXICON) == "@user and @user url such an asshole"


@given(st.text(st.characters(exclude_categories=()), max_size=200) | st.text("a1 .@!*$оο\n\u200d", max_size=60))
def test_any_text_gives_tidy_text_of_bounded_size(text):
    plain = normalise(text, LEXICON)
    assert plain == plain.strip()
    assert "  " not in plain
    assert len(plain) <= 5 * len(text)
    plain.encode()


def test_sentences_are_found_without_their_white_space():
    text = "  One. Two?!\n\nثلاثة؟ «Four.» 3.5 five "
    assert [text[start:end] for start, end in sentence_spans(text)] == [
        "One.",
        "Two?!",
        "ثلاثة؟",
        "«Four.»",
        "3.5 five",
    ]


@given(st.lists(st.lists(st.text("ab", min_size=1, max_size=90), min_size=1, max_size=12), min_size=1, max_size=20))
def test_windows_cover_a_text_and_hold_each_sentence_that_fits(sentences):
    text = " ".join(" ".join(words) + "." for words in sentences)
    spans = window_spans(text, 80)
    assert all(0 < end - start <= 80 for start, end in spans)
    assert all(any(start <= at < end for start, end in spans) for at, letter in enumerate(text) if letter != " ")
    for first, last in sentence_spans(text):
        assert last - first > 80 or any(start <= first and last <= end for start, end in spans)
    assert sum(end - start for start, end in spans) <= 4 * len(text)


def test_windows_overlap_where_there_are_no_sentences():
    text = " ".join(f"w{number}" for number in range(300))
    windows = [text[start:end] for start, end in window_spans(text, 100)]
    assert all(any(f"w{at} w{at + 1} w{at + 2}" in window for window in windows) for at in range(298))
