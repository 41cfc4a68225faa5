"""Labels that lie on a well-known scale of answers, such as "Never" to "Always"."""

import re
from collections.abc import Iterator, Sequence

from bayesrank.read.columns.variable import plainly_spelt
from bayesrank.read.files.value_labels import NON_ANSWER

FEWEST_STEPS = 3  # two labels make one contrast, whatever their order

_UNSURE = re.compile(r"not sure|unsure|no opinion|undecided")
_MIDDLE = re.compile(r"neutral|neither\b.*|(about )?the same|same|no change|unchanged")
#: How far each takes its pole from the middle of the scale. A pole by itself is at `_BARE`.
_INTENSIFIERS = (
    "slightly|a little|a bit|mildly",
    "somewhat|tend to|partly",
    "moderately|fairly|rather",
    "mostly|quite",
    "",
    "very|strongly|highly|much",
    "extremely|completely|totally|very strongly",
)
_BARE = _INTENSIFIERS.index("")
_NEGATIONS = ("not at all ", "not ", "dis", "un", "in", "im")
#: Poles whose opposite is another word, and not a negation.
_OPPOSITES = {
    "oppose": ("support", "favor", "favour"),
    "difficult": ("easy",),
    "negative": ("positive",),
    "worse": ("better",),
}
#: Scales whose steps are different words, lowest first. The ends can be intensified.
_LADDERS = (
    "never, almost never|hardly ever, rarely|seldom, occasionally, sometimes, often|frequently, "
    "usually|most of the time, almost always, always|all of the time",
    "never, yearly|annually, monthly, weekly, daily",
    "terrible, poor|bad, below average, fair, average|ok|okay, above average, good, excellent",
    "none, low, medium|moderate|middle|mid|average|normal|intermediate, high",
    "none|absent, mild|slight, moderate, severe",
    "small, medium, large",
    "not at all, slightly|a little, somewhat, moderately, quite a bit, very|very much|a lot, "
    "extremely|a great deal",
)

_Place = tuple[float, ...]


def _words(label: str) -> str:
    return " ".join(re.split(r"[\s_.-]+", plainly_spelt(label))).strip()


def _readings(words: str) -> Iterator[tuple[str, int]]:
    """Each pole that the words may have, with its strength. "Agree strongly" has its pole first."""
    yield words, _BARE + 1
    for strength, intensifier in enumerate(_INTENSIFIERS, 1):
        for pattern in (rf"(?:{intensifier}) (.+)", rf"(.+) (?:{intensifier})"):
            if match := re.fullmatch(pattern, words):
                yield match[1], strength


def _place_on_ladder(words: str, ladder: str) -> _Place | None:
    steps = [step.split("|") for step in ladder.split(", ")]
    for pole, strength in _readings(words):
        for height, step in enumerate(steps):
            if pole in step:
                outwards = 1 if height >= len(steps) / 2 else -1
                return height, outwards * strength
    return None


def _place_about_pole(words: str, pole: str) -> _Place | None:
    """On the scale of one word, from "very unlikely" or "not at all likely" to "very likely"."""
    if _MIDDLE.fullmatch(words):
        return (0,)
    if words == f"not at all {pole}":
        return (-len(_INTENSIFIERS),)
    if words in (f"not very {pole}", f"not too {pole}", f"not so {pole}"):
        return (-0.5,)
    opposites = [negation + pole for negation in _NEGATIONS]
    opposites += [word for word, poles in _OPPOSITES.items() if pole in poles]
    for word, strength in _readings(words):
        if word == pole:
            return (strength,)
        if word in opposites:
            return (-strength,)
    return None


def _placings(answers: list[str]) -> Iterator[list[_Place | None]]:
    for ladder in _LADDERS:
        yield [_place_on_ladder(words, ladder) for words in answers]
    for pole in sorted({pole for words in answers for pole, _ in _readings(words)}):
        yield [_place_about_pole(words, pole) for words in answers]


def is_non_answer(label: str) -> bool:
    return bool(NON_ANSWER.search(label) or _UNSURE.fullmatch(_words(label)))


def scale_order(labels: Sequence[str]) -> list[str] | None:
    """Those of the labels that lie on one known scale, lowest first.

    None unless every label is a step of its own on that scale, or a non-answer.
    """
    answers = [label for label in labels if not is_non_answer(label)]
    if not FEWEST_STEPS <= len(answers) <= 2 * len(_INTENSIFIERS) + 1:
        return None
    for placing in _placings([_words(label) for label in answers]):
        places = {place: label for place, label in zip(placing, answers, strict=True) if place}
        if len(places) == len(answers):
            return [places[place] for place in sorted(places)]
    return None
