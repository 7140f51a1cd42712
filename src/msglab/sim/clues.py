"""What can be picked out of a prompt without understanding it: numbers, quotations, a length."""

import re
from dataclasses import dataclass
from typing import Self

_NUMBER_WORDS = {
    "zero": 0, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7,
    "eight": 8, "nine": 9, "ten": 10, "eleven": 11, "twelve": 12, "thirteen": 13, "fourteen": 14,
    "fifteen": 15, "sixteen": 16, "seventeen": 17, "eighteen": 18, "nineteen": 19, "twenty": 20,
    "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90,
    "a hundred": 100, "a thousand": 1000,
}  # fmt: skip
_DIGITS = r"-?(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)|\d{1,18})(?:\.\d{1,18})?"
NUMBER = rf"{_DIGITS}|\b(?a:{'|'.join(_NUMBER_WORDS)})\b"
_LONE_NUMBER = re.compile(rf"(?<![\w.-])({NUMBER})(?!\d)", re.IGNORECASE)
_LENGTH = re.compile(
    rf"(?<![\w.])({NUMBER})[ -]((?a:word|line|sentence|paragraph))s?\b", re.IGNORECASE
)
_QUOTATION = re.compile(r'"([^"]+)"|“([^”]+)”|`([^`]+)`|(?<!\w)[\'‘]([^\'’]+)[\'’](?!\w)')
# What is known by its look, under the name that JSON Schema has for it.
_FORMS = {
    "uri": r"https?://\S+[\w/]",
    "email": r"\b[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    "date": r"\b\d{4}-\d\d-\d\d\b",
    "file": r"\b[\w/-]+\.[a-z]\w{1,4}\b",
}
_ENDS = 2000  # of a long prompt, only so many characters at each end are read
_COMMON = {
    "about", "an", "and", "are", "as", "at", "be", "by", "can", "do", "for", "from", "get", "how",
    "if", "in", "is", "it", "its", "many", "me", "much", "my", "of", "on", "or", "please", "that",
    "the", "this", "to", "up", "use", "we", "what", "when", "which", "who", "with", "you", "your",
}  # fmt: skip


@dataclass(frozen=True)
class Length:
    count: int
    unit: str  # word, line, sentence or paragraph


@dataclass(frozen=True)
class Number:
    value: float
    neighbours: set[str]  # the stems of the words on each side, as in "50 metres"


@dataclass(frozen=True)
class Clues:
    text: str
    stems: set[str]
    quotations: list[str]
    forms: dict[str, list[str]]
    numbers: list[Number]  # apart from those in a quotation, a form or the length
    length: Length | None

    @classmethod
    def of(cls, prompt: str) -> Self:
        text = prompt if len(prompt) < 2 * _ENDS else f"{prompt[:_ENDS]}\n{prompt[-_ENDS:]}"
        quotations = ["".join(groups) for groups in _QUOTATION.findall(text)]
        forms, rest = {}, text
        for name, form in _FORMS.items():
            forms[name] = re.findall(form, rest)
            rest = re.sub(form, " ", rest)
        rest = _QUOTATION.sub(" ", rest)
        lengths = [Length(int(to_number(n)), unit.lower()) for n, unit in _LENGTH.findall(rest)]
        length = max(lengths, key=lambda length: length.count, default=None)
        return cls(
            text, stems_of(text), quotations, forms, _numbers(_LENGTH.sub(" ", rest)), length
        )

    def mentions(self, words: str) -> bool:
        """Whether `words` stand in the prompt, perhaps in the plural."""
        return bool(words and re.search(rf"(?<![\w']){re.escape(words)}(e?s)?\b", self.text, re.I))


def to_number(text: str) -> float:
    if text.casefold() in _NUMBER_WORDS:
        return _NUMBER_WORDS[text.casefold()]
    digits = text.replace(",", "")
    return float(digits) if "." in digits else int(digits)


def stems_of(text: str) -> set[str]:
    """The first letters of each telling word, so that "deliver" meets "delivery_time"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    words = set(re.findall(r"[^\W\d_]{2,}", spaced.casefold())) - _COMMON
    return {word.removesuffix("s")[:5] for word in words}


def _numbers(text: str) -> list[Number]:
    numbers = []
    for found in _LONE_NUMBER.finditer(text):
        before, after = text[: found.start()].split()[-1:], text[found.end() :].split()[:1]
        numbers.append(Number(to_number(found[1]), stems_of(" ".join(before + after))))
    return numbers
