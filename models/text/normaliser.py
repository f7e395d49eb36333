"""One text in, the same text out with its disguises undone. Training and serving both read only this."""

import re

from models.text.characters import plain_characters
from models.text.lexicon import Lexicon
from models.text.lookalikes import one_script
from models.text.spelling import join_split_letters, letters_for_symbols, shorten_stretches

_LINK = re.compile(r"https?://[!-~]+")
_MENTION = re.compile(r"@(?<![\w@$]@)\w+(?:[.@$!-]+\w+)*[@$]*")
_NO_HANDLE = re.compile(r"[$!]|.@(?![\w-]+\.\w)(?!user)")
_LONGEST_HANDLE = 64
_NO_LEXICON = Lexicon()


def normalise(text: str, lexicon: Lexicon = _NO_LEXICON) -> str:
    """Lower case, with links as `url` and mentions as `@user`. Line breaks stay, as ends of sentences."""
    text = one_script(plain_characters(text)).lower()
    if "://" in text:
        text = _LINK.sub("url", text)
    text = join_split_letters(text, lexicon)
    if "@" in text:
        text = _MENTION.sub(lambda found: _mention(found[0], lexicon), text)
    text = shorten_stretches(letters_for_symbols(text, lexicon), lexicon)
    if "\n" not in text and "  " not in text:
        return text.strip()
    return "\n".join(filter(None, [" ".join(line.split()) for line in text.split("\n")]))


def _mention(mention: str, lexicon: Lexicon) -> str:
    """Who is addressed must not sway the label. But `@sshole` is a word, not a name."""
    if mention == "@user" or len(mention) > _LONGEST_HANDLE:
        return mention
    if (word := letters_for_symbols(mention, lexicon)) in lexicon:
        return word
    return letters_for_symbols(f"a{mention[1:]}", lexicon) if _NO_HANDLE.search(mention) else "@user"
