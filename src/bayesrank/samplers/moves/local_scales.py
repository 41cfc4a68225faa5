"""Proposals for the local scales λ², which any solver can judge.

Most features are too small to matter, so much of the work goes to the few above a random
threshold: they are born, die, change size, and trade places with small ones.
"""

import math

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.random import normal, pick, uniform
from bayesrank._native.structs import Address, Floats
from bayesrank.samplers.prior_tables import draw_local, look_up
from bayesrank.samplers.solvers import NO_FEATURE, try_change
from bayesrank.samplers.state import Chain, Mix, Range

RESIZE_SHARE = 0.25  # of the offers in a visit
TRADE_SHARE = 0.6  # of the divisions within a pair
PAIR_SPAN = 24.0  # of log λ² above the threshold


@kernel
def noise_level(chain: Chain, scale: float, noise: float) -> float:
    """The λ² at which a feature adds as much variance as the noise and the small features do."""
    return chain.tuning.unit * noise / scale + chain.prior.background


@kernel
def draw_multiple(chain: Chain, large: Range) -> float:
    return large.lowest * (large.highest / large.lowest) ** uniform(chain.random)


@inlined
def is_wide(chain: Chain, f: int) -> bool:
    return bool(chain.data.starts[f + 1] - chain.data.starts[f] > chain.tuning.widest)


@inlined
def flip(chain: Chain, f: int, now: float) -> float:
    """With indicators, the other λ². It sets `log_odds`."""
    odds, count = chain.prior.inclusion_odds, chain.n_included
    own = chain.prior.own_odds[f]
    chain.scratch.log_odds = -odds[count - 1] - own if now > 1 else odds[count] + own
    return 1.0 if now > 1 else chain.large


@inlined
def set_local(chain: Chain, local: Floats, f: int, new: float) -> None:
    """Only a prior with indicators reads the count."""
    chain.n_included += int(new > 1) - int(local[f] > 1)
    local[f] = new


@kernel
def propose(chain: Chain, f: int, now: float, kind: int, centre: float) -> float:
    """A λ² from the prior (0), near `now` (1), or near `centre` (2). It sets `log_odds`."""
    if chain.prior.has_indicators:
        return flip(chain, f, now)
    table, random, scratch = chain.prior.local_density, chain.random, chain.scratch
    scratch.log_odds = 0.0
    if not chain.prior.has_local_scales:
        return now
    if kind == 0:
        return draw_local(random, chain.prior)
    here, width = math.log(now), chain.data.starts[f + 1] - chain.data.starts[f]
    # Many large coefficients pin λ² down, and many small ones do not.
    there = here + normal(random) * (2.0 if width == 1 else 3 * width ** (-uniform(random) / 2))
    if kind == 2:  # log λ is logistic, so its tails are as heavy as the horseshoe's
        level, ratio = uniform(random), math.sqrt(now / centre)
        there = math.log(centre) + 2 * math.log(level / (1 - level))
        scratch.log_odds = math.log(ratio / ((1 + ratio) * (1 + ratio) * level * (1 - level)))
    scratch.log_odds += look_up(table, there) - look_up(table, here)
    return math.exp(there)


@kernel
def _log_prior_over_jump(chain: Chain, local: float, centre: float) -> float:
    ratio, prior = math.sqrt(local / centre), look_up(chain.prior.local_density, math.log(local))
    return -math.log(1 + ratio / (2 * (1 + ratio) * (1 + ratio)) * math.exp(-prior))


@kernel
def _propose_jump(chain: Chain, f: int, now: float) -> float:
    """From the prior, or near the size that the feature has had. It sets `log_odds`.

    A feature that is either needless or very large could not cross the gap in small steps.
    """
    centre = chain.tuning.jump_centres[f] / chain.scale
    if not centre > chain.scratch.threshold:
        return propose(chain, f, now, 0, 0.0)
    new = propose(chain, f, now, 2 * pick(chain.random, 2), centre)
    odds = _log_prior_over_jump(chain, new, centre) - _log_prior_over_jump(chain, now, centre)
    chain.scratch.log_odds = odds
    return new


@inlined
def _pick_feature(chain: Chain) -> int:
    if chain.scratch.in_working_set:
        return chain.working_set.features[pick(chain.random, chain.working_set.n_features)]
    return chain.tuning.proposals[pick(chain.random, chain.tuning.n_proposals)] + 0


@inlined
def _log_probability(chain: Chain, f: int) -> float:
    """That `_pick_feature` gives f."""
    if chain.scratch.in_working_set:
        return chain.scratch.log_even_probability
    return chain.tuning.log_probabilities[f]


@kernel
def _offer(chain: Chain, f: int, new_f: float, g: int, new_g: float, log_odds: float) -> bool:
    """Ask the solver, and keep λ² and the list of large features up to date."""
    if is_wide(chain, f) or (g != NO_FEATURE and is_wide(chain, g)):
        return False
    if not (log_odds > -math.inf and try_change(chain.solver, chain, f, new_f, g, new_g, log_odds)):
        return False
    scratch, local = chain.scratch, chain.local[chain.k]
    while f != NO_FEATURE:
        for slot in range(scratch.n_large if local[f] > scratch.threshold else 0):
            if scratch.features[slot] == f:
                scratch.n_large -= 1
                scratch.features[slot] = scratch.features[scratch.n_large]
                break
        if new_f > scratch.threshold:
            scratch.features[scratch.n_large] = f
            scratch.n_large += 1
        set_local(chain, local, f, new_f)
        f, new_f, g = g, new_g, NO_FEATURE
    return True


@kernel
def _birth_or_death(chain: Chain) -> None:
    """A birth passes the threshold by an exponential in log λ². A death is a prior draw."""
    scratch, random, local = chain.scratch, chain.random, chain.local[chain.k]
    is_birth, threshold = uniform(random) < 0.5, scratch.threshold
    count = scratch.n_large + is_birth
    if count == 0:
        return
    f = _pick_feature(chain) if is_birth else scratch.features[pick(random, count)]
    if chain.prior.has_indicators:
        new, odds = flip(chain, f, local[f]), _log_probability(chain, f) + math.log(count)
        if (new > 1) == is_birth:
            _offer(chain, f, new, NO_FEATURE, 0.0, scratch.log_odds + (-odds if is_birth else odds))
        return
    level = uniform(random)
    new = threshold / level / level if is_birth else draw_local(random, chain.prior)
    large, small = (new, local[f]) if is_birth else (local[f], new)
    if small <= threshold:
        odds = look_up(chain.prior.local_density, math.log(large)) - _log_probability(chain, f)
        odds += math.log(2 * math.sqrt(large / threshold) / count)
        _offer(chain, f, new, NO_FEATURE, 0.0, odds if is_birth else -odds)


@kernel
def _visit(chain: Chain, mix: Mix) -> None:
    """Resize one large λ², and offer it to small features. Correlated ones swap in one step."""
    scratch, local = chain.scratch, chain.local[chain.k]
    f = scratch.features[pick(chain.random, scratch.n_large)]
    for _ in range(mix.offers * mix.search):
        if uniform(chain.random) * mix.search < RESIZE_SHARE:
            new = propose(chain, f, local[f], 1, 0.0)
            if new > scratch.threshold:
                _offer(chain, f, new, NO_FEATURE, 0.0, scratch.log_odds)
            continue
        g = _pick_feature(chain)
        odds = _log_probability(chain, f) - _log_probability(chain, g)
        odds += chain.prior.own_odds[g] - chain.prior.own_odds[f]
        if local[g] <= scratch.threshold and _offer(chain, f, local[g], g, local[f], odds):
            f = g


@kernel
def _log_prior_over_proposal(chain: Chain, first: float, second: float) -> float:
    x, y, table = math.log(first), math.log(second), chain.prior.local_density
    if not 0 <= x - math.log(chain.scratch.threshold) <= PAIR_SPAN:
        return 0.0
    alike = math.exp(-(x - y) * (x - y) / 2 - look_up(table, x) - look_up(table, y))
    return -math.log(1 + alike / (PAIR_SPAN * math.sqrt(2 * math.pi)))


@kernel
def _divide(chain: Chain, f: int, g: int) -> None:
    """The data see only the sum of two near-copies' λ², so keep that and divide it anew."""
    local, table, random = chain.local[chain.k], chain.prior.local_density, chain.random
    new_f, new_g, odds = local[g], local[f], chain.prior.own_odds[f] - chain.prior.own_odds[g]
    if not chain.prior.has_indicators:
        ratio = new_f / new_g if uniform(random) < TRADE_SHARE else new_g / new_f
        ratio *= math.exp(2 * normal(random))
        new_g = (local[f] + local[g]) / (1 + ratio)
        new_f, odds = new_g * ratio, look_up(table, math.log(new_g * ratio))
        odds += look_up(table, math.log(new_g)) - look_up(table, math.log(local[f]))
        _offer(chain, f, new_f, g, new_g, odds - look_up(table, math.log(local[g])))
    elif new_f != new_g:
        _offer(chain, f, new_f, g, new_g, odds if new_f > 1 else -odds)


@kernel
def _move_pair(chain: Chain) -> None:
    """If the difference of two near-copies predicts, neither is any use until both are very large.

    Half of the proposals are from the prior, and half have both scales large and alike.
    """
    random, local = chain.random, chain.local[chain.k]
    pair = chain.tuning.pairs[pick(random, chain.tuning.n_pairs)]
    if chain.prior.has_indicators:  # both come, or both go
        now, count = local[pair[0]], chain.n_included
        new, odds = flip(chain, pair[0], now), chain.scratch.log_odds
        if (now > 1) == (local[pair[1]] > 1) and odds > -math.inf:
            table = chain.prior.inclusion_odds
            own = chain.prior.own_odds[pair[1]]
            odds += -table[count - 2] - own if now > 1 else table[count + 1] + own
            _offer(chain, pair[0], new, pair[1], new, odds)
        return
    first, second = draw_local(random, chain.prior), draw_local(random, chain.prior)
    if uniform(random) < 0.5:
        first = chain.scratch.threshold * math.exp(PAIR_SPAN * uniform(random))
        second = first * math.exp(normal(random))
    odds = _log_prior_over_proposal(chain, first, second)
    odds -= _log_prior_over_proposal(chain, local[pair[0]], local[pair[1]])
    _offer(chain, pair[0], first, pair[1], second, odds)


@kernel
def move_local_scales(chain: Chain, solver: Address, mix: Mix, count: int, in_set: bool) -> None:
    """Make `count` moves. They are chosen at random, so together they are reversible."""
    scratch, local, work = chain.scratch, chain.local[chain.k], chain.working_set
    chain.solver, scratch.in_working_set, scratch.loaded = solver, in_set, NO_FEATURE
    threshold = draw_multiple(chain, mix.large) * noise_level(chain, chain.scale, chain.noise)
    threshold = 1.0 if chain.prior.has_indicators else threshold
    features, n_large = work.features if in_set else chain.data.every_column, 0
    for slot in range(work.n_features if in_set else chain.data.n_features):
        if local[features[slot]] > threshold:
            scratch.features[n_large], n_large = features[slot], n_large + 1
    scratch.threshold, scratch.n_large = threshold, n_large
    scratch.log_even_probability = -math.log(work.n_features + 0.0)
    for _ in range(count):
        kind = uniform(chain.random)
        if kind < mix.resize:
            f = _pick_feature(chain)
            if pick(chain.random, 2):
                new = propose(chain, f, local[f], 1, 0.0)
            else:
                new = _propose_jump(chain, f, local[f])
            _offer(chain, f, new, NO_FEATURE, 0.0, scratch.log_odds)
        elif kind < mix.resize + mix.birth_or_death:
            _birth_or_death(chain)
        elif kind < mix.resize + mix.birth_or_death + mix.pair:
            _move_pair(chain)
        elif kind < mix.resize + mix.birth_or_death + mix.pair + mix.division:
            pair = chain.tuning.pairs[pick(chain.random, chain.tuning.n_pairs)]
            _divide(chain, pair[0], pair[1])
        elif scratch.n_large:
            _visit(chain, mix)
