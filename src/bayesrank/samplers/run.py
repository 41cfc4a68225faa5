"""Run chains until they agree, or until a cap on work."""

import math
from collections.abc import Iterator

import numpy as np

from bayesrank._native.ahead import load_all
from bayesrank._native.random import Random
from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note, warning
from bayesrank._support.workers import Workers, has_cluster, on_cluster
from bayesrank.samplers import cluster_summary, diagnostics, plan
from bayesrank.samplers.chain import Segment, kernels_of, new_chain, run, scattered
from bayesrank.samplers.clock import Clock
from bayesrank.samplers.convergence import Verdict, judge
from bayesrank.samplers.effects import coefs_of_clusters
from bayesrank.samplers.ensemble import Ensemble
from bayesrank.samplers.model import Batch, Model
from bayesrank.samplers.moves.clusters import COEFS, TOTALS
from bayesrank.samplers.outcome import Sampled, Sink
from bayesrank.samplers.state import Chain
from bayesrank.samplers.tuning import Tuner

SETTLING = (8, 4)  # uncorrected iterations. The surrogate starts from the mean of the last
FIRST_DRAWS = 2000  # over all chains and imputations
MOST_KEPT = 12_000  # beyond this, chains are thinned instead of growing
# The cap on work, in seconds of the cost model, and its bounds in iterations over all chains.
WORK_CAP = 1200.0
CAP_BOUNDS = (12_000, 400_000)
HOPELESS = 10  # caps. A run that seems to need more stops at the lower bound
# The time left rests on the last few verdicts, as one alone is noisy. Runs stop a little late.
GUESSES, OVERSHOOT = 3, 1.2
SLOPE_FADING = 0.97
BATCH_CELLS = 1 << 22
FAILING_SHARE = 0.01  # of the iterations; fewer numerical failures are a trace


def _slopes(chain: Chain, model: Model) -> Array:
    """Of the log likelihood, as (predictor, row), up to a factor."""
    part, n_rows = chain.surrogate, model.design.n_rows
    if model.family.has_noise:
        return (part.weights * (part.response - chain.eta))[:, :n_rows]
    return part.slope_sums[:, :n_rows]


class Chains(Ensemble):
    """The general sampler, which serves every prior and family."""

    def __init__(
        self, models: list[Model], n_chains: int, seed: np.random.SeedSequence, workers: Workers
    ) -> None:
        self._summaries, self._n_fixed = [], len(models[0].fixed)
        self._effects = models[0].effects
        models = [model.with_random_columns(self._effects.as_columns) for model in models]
        if plan.summarises_clusters(models[0]):
            self._summaries = [cluster_summary.summarise(model, workers) for model in models]
            models = [summary.model for summary in self._summaries]
        super().__init__(models, n_chains, workers)
        self.tuners = list(map(Tuner, models))
        self.lanes = self.n_streams if has_cluster() else self.lanes
        # Few features settle at once, and several imputations are many chains to pay for.
        if len(models) > 1 and not self.tuners[0].schedule.set_size:
            self.fewest_windows = 1
        self.chains = []
        for tuner, child in zip(
            self.tuners * n_chains, seed.spawn(n_chains * len(models)), strict=True
        ):
            starting, moving = child.spawn(2)
            point = scattered(tuner.model, np.random.default_rng(starting))
            self.chains.append(new_chain(tuner.schedule, point, Random.of(moving)))
        self.iterations = self._adapted_at = self._counted = 0
        #: For each model, the mean coefficients of the random columns in each batch, and its size.
        self._random_batches: list[list[tuple[Array, int]]] = [[] for _ in models]
        # For each model: sums since the last adaptation, and since warm-up.
        self._recent_log_taus: list[list[Array]] = [[] for _ in models]
        self._recent_squares: list[Array] = [np.zeros(1) for _ in models]
        self._coef_sums: list[Array] = [np.zeros(1) for _ in models]
        self._square_sums: list[Array] = [np.zeros(1) for _ in models]
        # Of the log likelihood in each row, fading so that the first iterations hardly count.
        self._slope_sums: list[Array] = [np.zeros(1) for _ in models]

    @property
    def seconds(self) -> float:
        return max(tuner.schedule.seconds() for tuner in self.tuners)

    def first_thin(self) -> int:
        return self.tuners[0].schedule.thin

    def importance(self) -> Array:
        """By a feature's place so far, or by its fit to the mean residual if that is better.

        Among very many features, one that will lead may not have been large yet.
        """
        so_far = np.sum([tuner.importance for tuner in self.tuners], axis=0)
        designs = [model.design for model in self.models]
        fits = sum(
            design.per_feature((design.correlate(slopes) ** 2).sum(axis=0))
            for design, slopes in zip(designs, self._slope_sums, strict=True)
        )
        return np.maximum(np.argsort(np.argsort(so_far)), np.argsort(np.argsort(fits)))

    def load(self) -> None:
        if not has_cluster():
            needed = kernels_of(self.chains[0], self.models[0], self.tuners[0].tuning())
            load_all([*needed, *diagnostics.KERNELS], self.workers.count > 1)

    def _run_all(self, draws: int, thin: int) -> Iterator[tuple[int, Segment]]:
        tunings = [tuner.tuning() for tuner in self.tuners]
        calls = [
            (chain, self.models[s % len(tunings)], tunings[s % len(tunings)], draws, thin)
            for s, chain in enumerate(self.chains)
        ]
        if has_cluster():
            segments = iter(on_cluster(run, calls))
        else:
            # Compiling on this thread keeps it interruptible.
            needed = [each for call in calls[: len(tunings)] for each in kernels_of(*call[:3])]
            load_all([*needed, *diagnostics.KERNELS], self.workers.count > 1)
            segments = self.workers.map(lambda call: run(*call), calls)
        for stream, segment in enumerate(segments):
            self.chains[stream] = segment.chain
            m = stream % len(tunings)
            self._recent_squares[m] = self._recent_squares[m] + segment.square_sums
            self._recent_log_taus[m].append(segment.batch.monitors[:, 0].repeat(thin))
            slopes = _slopes(segment.chain, self.models[m])
            self._slope_sums[m] = SLOPE_FADING * self._slope_sums[m] + slopes
            yield stream, segment
        self.iterations += draws * thin

    def _adapt(self) -> None:
        for m, tuner in enumerate(self.tuners):
            log_taus = np.concatenate(self._recent_log_taus[m])
            tuner.adapt(self.chains[m :: len(self.models)], self._recent_squares[m], log_taus)
            self._recent_squares[m], self._recent_log_taus[m] = np.zeros(1), []
        self._adapted_at = self.iterations

    def advance(self, draws: int, thin: int, warming_up: bool) -> Iterator[tuple[int, Batch]]:
        """(stream, batch) pairs, in slices short enough to show progress and bound memory."""
        while draws:
            # Adapting ever more rarely keeps the right limit (Chimisov et al. 2018).
            due = 2 * self._adapted_at + 10 if self._adapted_at < 100 else 1.6 * self._adapted_at
            most = (20.0 if has_cluster() else 0.5) / self.seconds / thin
            most = min(
                most, BATCH_CELLS / self.chains[0].coefs.size, (due - self.iterations) / thin
            )
            count = min(draws, math.ceil(most))
            for stream, segment in self._run_all(count, thin):
                if not warming_up:
                    m = stream % len(self.models)
                    self._coef_sums[m] = self._coef_sums[m] + segment.coef_sums
                    self._square_sums[m] = self._square_sums[m] + segment.square_sums
                    random = segment.batch.fixed[:, 0, self._n_fixed :]
                    self._random_batches[m].append((random.mean(axis=0), len(random)))
                self.workers.progress.advance(count * thin)
                yield (
                    stream,
                    segment.batch._replace(fixed=segment.batch.fixed[..., : self._n_fixed]),
                )
            if not warming_up:
                self._counted += count * thin * len(self.chains) // len(self.models)
            draws -= count
            if self.iterations >= due:
                self._adapt()

    def _settle(self) -> None:
        """Far from the posterior, a correction would refuse every move."""
        for is_settling, count in zip((True, True, False), (*SETTLING, 0), strict=True):
            for chain in self.chains:
                chain.surrogate.is_settling = is_settling
            if count:
                list(self._run_all(count, 1))
                self._adapt()
        self.iterations = self._adapted_at = 0

    def warm_up(self, draws: int, clock: Clock) -> None:
        if not self.models[0].family.has_noise:
            self._settle()
        super().warm_up(draws, clock)
        for chain in self.chains:
            chain.failures = 0
            if chain.clusters is not None:
                chain.clusters.values[TOTALS] = 0

    def means(self) -> list[Array]:
        return [sums / self._counted for sums in self._coef_sums]

    def squares(self) -> list[Array]:
        return [sums / self._counted for sums in self._square_sums]

    def _cluster_means(self, m: int) -> list[Array]:
        totals = [each.clusters.values[TOTALS] for each in self.chains[m :: len(self.models)]]
        means = np.sum(totals, axis=0) / self._counted
        if self._summaries:
            return [self._summaries[m].original_intercepts(means)]
        return np.split(means, len(self._effects.block))

    def random_means(self) -> list[list[Array]]:
        found = []
        for m, batches in enumerate(self._random_batches):
            own = [] if self.chains[0].clusters is None else self._cluster_means(m)
            means, sizes = zip(*batches, strict=True)
            own += coefs_of_clusters(self._effects.as_columns, np.average(means, 0, sizes))
            found.append(own)
        return found

    def failing_share(self) -> float:
        return sum(chain.failures for chain in self.chains) / self._counted / len(self.models)

    def _remarks_of_family(self, parameters: Array) -> list[Note]:
        response, n_rows = self.models[0].response, self.models[0].design.n_rows
        etas = np.array([chain.eta[:, :n_rows] for chain in self.chains])
        if width := len(self._effects.block):
            coefs = [chain.clusters.values[COEFS].reshape(width, -1) for chain in self.chains]
            etas[:, 0] += [self._effects.block_of_rows(each) for each in coefs]
        return response.family.remarks(response.target, response.study, etas, parameters)

    def remarks(self, parameters: Array) -> list[Note]:
        has_rows = not (self.models[0].family.is_gaussian or self.models[0].summary)
        notes = self._remarks_of_family(parameters) if has_rows else []
        if (share := self.failing_share()) > FAILING_SHARE:
            text = (
                f"In {share:.0%} of the sampler's iterations a move was refused because it met "
                "numbers that it could not compute, so part of the posterior may be missing. "
                "Look for extreme values, and for columns that are exact copies or sums of others."
            )
            notes.append(warning("numerical_failures", text))
        return notes


def _verdict(chains: Ensemble, sink: Sink, log_tau: Array) -> Verdict:
    count = len(chains.models)
    pairs = zip(chains.models, chains.squares(), strict=True)
    traces = sink.traces(np.sum([m.design.importance(s) for m, s in pairs], axis=0))
    n_chains = len(traces) // count
    return judge(
        traces.reshape(n_chains, -1, traces.shape[-1]), log_tau.reshape(n_chains, -1), count
    )


def _cap(chains: Ensemble, needed: float) -> float:
    """The most iterations for a chain that seems to need so many."""
    fewest, most = CAP_BOUNDS[0] * len(chains.models), CAP_BOUNDS[1]
    cap = float(np.clip(WORK_CAP / chains.seconds, fewest, most))
    is_hopeless = needed * chains.n_streams > HOPELESS * cap
    return (min(cap, fewest) if is_hopeless else cap) / chains.n_streams


def sample_chains(
    chains: Ensemble, draws: int | None, sink: Sink, seconds: float | None = None
) -> Sampled:
    """Put `draws` draws in each stream, or as many as convergence needs."""
    workers, n_streams = chains.workers, chains.n_streams
    most_kept = max(min(MOST_KEPT // n_streams, sink.room()), 2 * FIRST_DRAWS // n_streams, 100)
    wanted = draws or max(FIRST_DRAWS // n_streams, 50) // 2 * 2
    chains.load()
    chains.warm_up(wanted, clock := Clock(seconds))
    needed, guesses = 0.0, list[float]()  # of the iterations of each chain in all
    log_tau, thin, label, parameters = np.empty((n_streams, 0)), 1, "Sampling", []
    if not draws:
        thin = chains.first_thin()
    while True:
        sink.reserve(wanted, chains.importance())
        more = wanted - log_tau.shape[1]
        ahead = max(1.1 * more * thin, needed - log_tau.shape[1] * thin)
        workers.progress.expect(min(chains.wall_seconds(ahead), max(clock.left(), 0)))
        workers.progress.begin(label, more * thin * n_streams, chains.wall_seconds(more * thin))
        new: list[list[Array]] = [[] for _ in range(n_streams)]
        for count in clock.pieces(more, thin=thin):
            for stream, batch in chains.advance(count, thin, warming_up=False):
                sink.add(stream, batch)
                new[stream].append(batch.monitors[:, 0])
                parameters.append(batch.parameters)
        log_tau = np.hstack([log_tau, [np.concatenate(parts) for parts in new]])
        if is_late := log_tau.shape[1] < wanted or clock.left() <= 0:
            sink.reserve(log_tau.shape[1], chains.importance())
        verdict = _verdict(chains, sink, log_tau)
        cap = _cap(chains, wanted * thin * verdict.shortfall)
        guesses.append(wanted * thin * OVERSHOOT * verdict.shortfall)
        needed = min(float(np.median(guesses[-GUESSES:])), cap)
        if is_late or draws or verdict.converged or wanted * thin >= cap:
            break
        # R-hat is noisy, so growth is in modest steps that can stop early.
        growth = min(max(math.sqrt(verdict.shortfall), 1.2), 1.6, max(cap / wanted / thin, 1.05))
        if wanted * growth > most_kept and sink.thin():
            log_tau, thin, wanted = log_tau[:, 1::2], 2 * thin, wanted // 2
        wanted, label = 2 * math.ceil(wanted * growth / 2), "Sampling until the chains agree"

    enough = wanted * thin * n_streams * min(max(verdict.shortfall * 1.5, 2), 10)
    enough = int(float(f"{max(enough, FIRST_DRAWS):.1g}"))
    advice = "Leave draws unset" if draws else f"Set draws={enough} (--draws {enough})"
    notes = chains.remarks(np.concatenate(parameters))
    if is_late:
        advice = "Raise max_seconds (--max-seconds)"
        agreed = "had agreed" if verdict.converged else "had not agreed"
        notes.append(
            Note(
                "time_limit",
                f"Sampling stopped at the limit of {seconds:.3g} s, when the chains {agreed}.",
            )
        )
    if not verdict.converged:
        text = (
            f"The sampler did not converge, so do not rely on this order yet: "
            f"{verdict.describe()}. {advice} to run it for longer."
        )
        notes.append(warning("not_converged", text))
    return Sampled(
        chains.squares(),
        chains.means(),
        None,
        verdict.converged,
        notes,
        chains.random_means(),
    )
