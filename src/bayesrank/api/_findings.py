"""What a reader should know beyond the table."""

import numpy as np
import pandas as pd

from bayesrank._arrays import Array
from bayesrank._errors import listing
from bayesrank._workers import Workers
from bayesrank.ranking.separation import separating
from bayesrank.ranking.standing import near_copies, one_surely_matters, stand_out
from bayesrank.ranking.tail import RELATIVE_ERROR
from bayesrank.results.contents import Contents
from bayesrank.samplers.evidence import Screen
from bayesrank.samplers.model import NOISE_FLOOR, Model, class_contrasts
from bayesrank.samplers.outcome import Outcome

COPY_OF_TARGET = 0.98  # the share of its variance that one feature explains
LEAST_SPARE_ROWS = 10
MOST_COPY_NOTES = 5
SUSPECTS = 20  # features checked for separation, from each of two orders


def note_bounded_memory(contents: Contents) -> None:
    if (tail := contents.draws.tail) is not None:
        contents.facts.notes.append(
            f"To bound memory, draws were kept for {len(contents.draws.tracked):,} leading "
            f"features. For the rest, ranks up to {tail.n_places:,} are exact, and lower ones are "
            f"within {RELATIVE_ERROR:.0%}."
        )


def _leak_notes(model: Model, screen: Screen, order: Array, names: pd.Index) -> list[str]:
    design, fits = model.design, screen.fits.mean(axis=0)
    spare = model.n_rows - len(model.fixed) - design.widths >= LEAST_SPARE_ROWS
    copies = np.flatnonzero(spare & (fits > COPY_OF_TARGET))
    leaks = {"All but a copy of the target": copies}
    if model.family.target in ("binary", "classes"):
        suspects = np.setdiff1d([order[:SUSPECTS], np.argsort(-fits)[:SUSPECTS]], copies)
        leaks["Enough alone to separate the classes perfectly"] = separating(
            design, model.family.y.astype(int), suspects
        )
    return [
        f"{fault}: {listing(list(names[features]))}. If such a feature is derived from the target, "
        "it hides the others: name it in exclude (--exclude)."
        for fault, features in leaks.items()
        if len(features)
    ]


def add(
    contents: Contents,
    models: list[Model],
    outcome: Outcome,
    rng: np.random.Generator,
    workers: Workers,
) -> None:
    """Fill in the facts and notes that need both data and draws.

    Leaks and evidence are judged on the first imputation.
    """
    model = models[0]
    facts, draws, design = contents.facts, contents.draws, model.design
    by_number = contents.table.iloc[np.argsort(contents.order)]
    names, screen = by_number.index, Screen(model, workers)
    note_bounded_memory(contents)

    facts.notes += _leak_notes(model, screen, contents.order, names)
    if model.family.has_noise and np.median(draws.monitors[..., 1]) < 100 * NOISE_FLOOR:
        facts.notes.append("The features fit the target perfectly, with no noise left over.")

    facts.evidence = screen.has_evidence(outcome.squares[0], rng)
    importance = by_number["importance"].to_numpy() / contents.effect_unit**2
    degrees = design.widths * max(model.family.n_predictors - 1, 1)
    standing = stand_out(draws, degrees, importance, model.n_rows)
    facts.standing_out = standing.n_features
    if not facts.evidence:
        facts.notes.append(
            "There is no evidence that any feature matters: pure noise often fits as well, so this "
            "order may be chance."
        )
        return
    designs, means = [m.design for m in models], list(map(class_contrasts, outcome.means))
    copies = near_copies(designs, means, contents.order, standing, workers)
    facts.near_copies = [list(names[members]) for members in copies]
    for members in copies[:MOST_COPY_NOTES]:
        claim = (
            "at least one of them matters, and the data cannot say which"
            if one_surely_matters(draws, members, degrees, standing.noise)
            else "the data cannot say which of them matters, if any"
        )
        facts.notes.append(
            f"These features are near-copies: {claim}: {listing(list(names[members]))}."
        )
    if others := [members[0] for members in facts.near_copies[MOST_COPY_NOTES:]]:
        facts.notes.append(f"These leading features have near-copies too: {listing(others, 20)}.")
