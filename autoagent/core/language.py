"""Words and sentences."""

import re
import unicodedata
from functools import lru_cache

CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+")
RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
WORD = re.compile(rf"[^\W_{RAISED_DIGITS}]+")
_STOP_WORDS = """
    a about after all also an and any are as at be been before being both but by can could did do does each for from
    had has have he her him his how i if in into is it its many may me more most much my no not of on one or other our
    out s she should so some such t than that the their them then there these they this those to too up us was we were
    what when where which while who whom whose why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
_ABBREVIATION = re.compile(
    r"(?:(?<![\w°/-])[A-Z]|\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Lt|Col|Capt|Rev|Sen|No|Nos|Fig|Vol|Inc|Co|Bros|vs|cf|"
    r"approx|ca|c|p|pp|v|al|e\.g|i\.e|Jan|Feb|Aug|Sept|Sep|Oct|Nov|Dec)|^\s*\d{1,2})$"
)
_GERMAN_DATE = re.compile(
    r"(?<=\d)(?<!\d{3})\.\s(?:Januar|Jänner|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember)\b"
)
_MARKERS = r"(?: ?\[\^[^\]\s]+\])*"
_BOUNDARY = re.compile(
    rf"[.!?][\"'”’)*_]*(?:\[\d+\])*{_MARKERS}(?=\s+[^\sa-z])|[。！？][”」）]*{_MARKERS}"
    r"|\n(?=[ \t]*(?:\n|[-*+#|>•]|\d+[.)] ))"
)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends. Footnote markers stay with the sentence before them."""
    spans, start = [], 0
    for found in [*_BOUNDARY.finditer(text), None]:
        if found and found[0][0] == "." and "[^" not in found[0]:
            before = text[max(start, found.start() - 12) : found.start()]
            if _ABBREVIATION.search(before) or _GERMAN_DATE.match(text, found.start()):
                continue
        end = found.end() if found else len(text)
        piece = text[start:end]
        stripped = piece.strip()
        if stripped:
            left = start + len(piece) - len(piece.lstrip())
            spans.append((left, left + len(stripped)))
        start = end
    return spans


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def is_whole_sentence(text: str) -> bool:
    return text.rstrip("\"'”’)」）*_ ").endswith(tuple(".!?。！？"))


def split_cjk(text: str) -> str:
    """Chinese, Japanese and Korean runs as overlapping pairs, so that two-character words can be found."""
    if text.isascii():
        return text
    text = re.sub(f"[{RAISED_DIGITS}]", " ", text)  # a note's mark is no part of the word before it
    return CJK.sub(lambda run: f" {' '.join(run[0][i : i + 2] for i in range(max(1, len(run[0]) - 1)))} ", text)


def keywords(text: str) -> list[str]:
    """The distinct words that carry meaning, in order."""
    return list(dict.fromkeys(word for word in WORD.findall(split_cjk(text.casefold())) if word not in STOP_WORDS))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Its English root, without accents. A stemmer is not safe to share between threads, and is cheap to make."""
    from Stemmer import Stemmer

    if not word.isascii():
        word = "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    return str(Stemmer("english", 0).stemWord(word))


def stems(text: str) -> set[str]:
    return {stem(word) for word in keywords(text)}


def coverage(part: str, whole: str) -> float:
    """The share of `part`'s words that stand in `whole`."""
    wanted = stems(part)
    return len(wanted & stems(whole)) / len(wanted) if wanted else 0.0


def word_count(text: str) -> int:
    """Counts two CJK characters as a word."""
    return len(CJK.sub(" ", text).split()) + sum(map(len, CJK.findall(text))) // 2
