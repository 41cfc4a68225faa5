"""`interactions`: a short run without pairs, a search of its residuals, and the pairs found."""

from dataclasses import replace

import numpy as np

from bayesrank._arrays import Array
from bayesrank._errors import counted, listing
from bayesrank._notes import Notes
from bayesrank._workers import Workers
from bayesrank.api._sample import Settings, sample
from bayesrank.checks import Fitted
from bayesrank.checks.search import Search
from bayesrank.design.blocks import Block
from bayesrank.features.pair_terms import widest_pair
from bayesrank.features.pairs import named_pairs, pair_of_features, with_pairs
from bayesrank.features.prepare import Prepared
from bayesrank.features.roles import Request

PILOT_DRAWS = 200
MOST_COLUMNS, FEWEST_COLUMNS, MOST_CELLS = 2000, 100, 50_000_000
MOST_FOUND = 20
MOST_CHANCE = 0.1  # that a search of additive data finds any pair
EVIDENT = 0.01  # the chance at which a pair is evidence that something matters


def _pilot(
    data: Prepared, settings: Settings, seed: np.random.SeedSequence, workers: Workers
) -> Fitted:
    first = replace(data, dataset=replace(data.dataset, imputed=data.dataset.imputed[:1]))
    brief = replace(settings, draws=PILOT_DRAWS, chains=2)
    fit = sample(first.dataset, brief, False, seed, workers, Notes())
    importance = fit.estimates.importances[0]
    order, rng = np.argsort(-importance), np.random.default_rng(seed.spawn(1)[0])
    whole = fit.collector.whole_draws
    return Fitted(
        first, fit.models, fit.sampled, fit.draws, importance, order, rng, workers, whole, True
    )


def _spread_scores(block: Block, squares: Array) -> Array:
    values = block.dense() ** 2
    return squares @ values / np.maximum(values.std(axis=0), 1e-150)


def _searched(pilot: Fitted) -> Array:
    """All features if they fit. If not, the leaders and those with which the residuals widen.

    A product with no main effects leaves just that trace: larger errors at a feature's extremes.
    """
    design = pilot.small_model.design
    room = int(np.clip(MOST_CELLS // design.n_rows, FEWEST_COLUMNS, MOST_COLUMNS))
    if design.n_columns <= room:
        return np.arange(design.n_features)
    squares = (pilot.residuals.slopes**2).sum(axis=0)
    squares -= squares.mean()
    parts = design.map_columns(_spread_scores, lambda _: (squares,), pilot.workers)
    scores = design.per_feature(np.concatenate(list(parts))) / np.sqrt(design.widths)
    places = np.minimum(np.argsort(pilot.order), np.argsort(np.argsort(-scores)))
    order = np.argsort(places, kind="stable")
    order = order[design.widths[order] <= widest_pair(design.n_rows)]
    return np.sort(order[np.cumsum(design.widths[order]) <= room])


def _note_search(data: Prepared, search: Search, found: list[str], notes: Notes) -> None:
    names, count = data.dataset.names, int(np.isfinite(search.searched).sum())
    size = len(search.features)
    result = f"found {listing(found, 12)}" if found else "found none that stands out from chance"
    text = f"Searched {counted(count, 'pair')} of features for interactions, and {result}."
    if skipped := size * (size - 1) // 2 - count:
        most = widest_pair(data.survey.n_rows)
        text += f" Passed over {counted(skipped, 'pair')} with over {counted(most, 'term')}."
    notes.add("interactions", text, found)
    if size < len(names):
        text = (
            f"The search for interactions took in only {size:,} of {len(names):,} features: those "
            "that lead without pairs, and as many at whose extremes the residuals are largest. "
            f"They are {listing(list(names[search.features]))}. To test another pair, name it in "
            "interactions (--pair)."
        )
        notes.add("interactions_limited", text, names[search.features])


def add_pairs(
    data: Prepared,
    request: Request,
    settings: Settings,
    seed: np.random.SeedSequence,
    workers: Workers,
    notes: Notes,
) -> tuple[Prepared, bool | None]:
    """Also whether there is evidence of any effect, if picking pairs would fool the usual check."""
    if request.interactions is not True:
        pairs = named_pairs(data, request.interactions or [])
        return with_pairs(data, pairs, np.ones(len(pairs))), None
    pilot = _pilot(data, settings, seed, workers)
    workers.progress.begin("Searching pairs", 1)
    if not len(features := _searched(pilot)):
        features = pilot.order[:1]
    search = Search(pilot, features)
    found = search.run(pilot.residuals, MOST_CHANCE, MOST_FOUND)
    found = [each for each in found if len(each.features) == 2]
    pairs = [pair_of_features(data, each.features) for each in found]
    _note_search(data, search, [pair.name for pair in pairs], notes)
    if not found:
        return data, None
    # All pairs together get the prior odds that all single features have.
    odds = np.minimum([len(pilot.names) / each.searched for each in found], 1)
    evidence = min(each.chance for each in found) < EVIDENT or pilot.has_evidence
    return with_pairs(data, pairs, odds), evidence
