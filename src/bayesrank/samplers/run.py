"""Run chains until they agree, or until a cap on work."""

import math
from collections.abc import Iterator

import numpy as np

from bayesrank._arrays import Array
from bayesrank._notes import warning
from bayesrank._workers import SERIAL, Workers, has_cluster, on_cluster, spans
from bayesrank.samplers.chain import Chain
from bayesrank.samplers.convergence import Verdict, judge, leaders
from bayesrank.samplers.cost import Shape, marginal
from bayesrank.samplers.diagnostics import diagnose
from bayesrank.samplers.model import Batch, Model
from bayesrank.samplers.outcome import Sampled, Sink
from bayesrank.samplers.tuning import iteration_cost

WARM_UP_WINDOWS = (60, 90, 150, 300, 600)
FIRST_DRAWS = 2000  # over all chains and imputations
MOST_KEPT = 12_000  # beyond this, chains are thinned instead of growing
# The cap on work, in seconds of the cost model, and its bounds in iterations over a model's chains.
WORK_CAP = 1200.0
CAP_BOUNDS = (12_000, 120_000)
BATCH_CELLS = 1 << 22
# Shorter iterations of the general moves are mostly interpreter time, which threads fight over.
LEAST_COST_FOR_THREADS = 6e-4


def _run_remotely(chain: Chain, model: Model, *arguments: int) -> tuple[Chain, Batch]:
    draws, thin, warming_up = arguments
    return chain, chain.run(model, draws, thin, bool(warming_up))


class Chains:
    """`n_chains` chains on each model, kept in step."""

    def __init__(
        self, models: list[Model], n_chains: int, seed: np.random.SeedSequence, workers: Workers
    ) -> None:
        self.models, self.workers = models * n_chains, workers
        self.n_models = len(models)
        seeds = seed.spawn(len(self.models))
        self.chains = [Chain.start(m, s) for m, s in zip(self.models, seeds, strict=True)]
        # Compiling on the calling thread keeps it interruptible.
        self.chains[0].run(models[0], 1, 1, warming_up=True)

    @property
    def are_collapsed(self) -> bool:
        return all(chain.collapsed is not None for chain in self.chains)

    @property
    def cost(self) -> float:
        """Seconds for an iteration, without the marginal move."""
        if self.are_collapsed:
            return max(chain.collapsed.seconds for chain in self.chains if chain.collapsed)
        return iteration_cost(Shape.of(self.models[0].design), self.models[0].family)

    def cap(self) -> float:
        """The most iterations over a model's chains."""
        every = 0 if self.are_collapsed else self.chains[0].tuning.marginal_every
        each = self.cost + (marginal(Shape.of(self.models[0].design)) / every if every else 0)
        return float(np.clip(WORK_CAP / each / self.n_models, *CAP_BOUNDS))

    def advance(self, draws: int, thin: int, warming_up: bool) -> Iterator[tuple[int, Batch]]:
        """(stream, batch) pairs, in slices short enough to show progress and bound memory."""
        streams, cluster = range(len(self.chains)), has_cluster()
        # Collapsed iterations vary in length, and threads wait for each other after a slice.
        seconds = 20.0 if cluster else 1.0 if self.are_collapsed else 0.25
        step = min(BATCH_CELLS // self.chains[0].state.coefs.size, int(seconds / self.cost / thin))
        for span in spans(draws, step):
            count = span.stop - span.start

            def run_here(stream: int, count: int = count) -> tuple[Chain, Batch]:
                chain, cancelled = self.chains[stream], self.workers.cancelled
                return chain, chain.run(self.models[stream], count, thin, warming_up, cancelled)

            if cluster:
                calls = [(self.chains[s], self.models[s], count, thin, warming_up) for s in streams]
                results = iter(on_cluster(_run_remotely, calls))
            else:
                is_compiled = any(chain.collapsed is not None for chain in self.chains)
                threaded = is_compiled or self.cost > LEAST_COST_FOR_THREADS
                results = (self.workers if threaded else SERIAL).map(run_here, streams)
            for stream, (self.chains[stream], batch) in enumerate(results):
                self.workers.progress.advance(count * thin)
                yield stream, batch
        self._share_findings()

    def _share_findings(self) -> None:
        """A chain alone is slow to learn which features matter now and then."""
        for m in range(self.n_models):
            group = self.chains[m :: self.n_models]
            total = np.sum([chain.tuning.importance for chain in group], axis=0)
            for chain in group:
                if chain.collapsed is not None:
                    chain.collapsed.heard = total - chain.tuning.importance
                    chain.collapsed.adapt(self.models[m].design, chain.tuning.importance)

    def warm_up(self) -> None:
        """Discard longer and longer windows until the chains overlap."""
        for number, window in enumerate(WARM_UP_WINDOWS):
            if number != 1:  # the first two always run, and share a progress bar
                total = window + (WARM_UP_WINDOWS[1] if number == 0 else 0)
                self.workers.progress.begin("Warming up", total * len(self.chains))
            monitors: list[list[Array]] = [[] for _ in self.chains]
            for stream, batch in self.advance(window, 1, warming_up=True):
                monitors[stream].append(batch.monitors)
            traces = np.stack([np.concatenate(parts) for parts in monitors])
            rhats = [diagnose(traces[m :: self.n_models]).rhat for m in range(self.n_models)]
            if number > 0 and np.mean(np.max(rhats, axis=1)) < 1.3:
                return

    def mean_of(self, name: str) -> list[Array]:
        """For each model, the mean over its kept iterations of a sum that chains keep."""
        groups = [self.chains[m :: self.n_models] for m in range(self.n_models)]
        return [np.mean([getattr(c, name) / c.counted for c in g], axis=0) for g in groups]


def _verdict(chains: Chains, sink: Sink, log_tau: Array) -> Verdict:
    """The worst verdict of any model. Its own leaders are judged, and the pooled ones."""
    count = chains.n_models
    importances = [
        model.design.importance(squares)
        for model, squares in zip(chains.models, chains.mean_of("squares"), strict=False)
    ]
    pooled = leaders(np.sum(importances, axis=0))
    verdicts = [
        judge(sink.traces(np.union1d(pooled, leaders(importance)))[m::count], log_tau[m::count])
        for m, importance in enumerate(importances)
    ]
    return max(verdicts, key=lambda verdict: verdict.shortfall)


def sample_chains(
    models: list[Model],
    n_chains: int,
    draws: int | None,
    seed: np.random.SeedSequence,
    sink: Sink,
    workers: Workers,
) -> Sampled:
    """Put `draws` draws in each stream, or as many as convergence needs."""
    chains = Chains(models, n_chains, seed, workers)
    chains.warm_up()
    n_streams = len(chains.chains)
    most_kept = max(min(MOST_KEPT // n_chains, sink.room()), 2 * FIRST_DRAWS // n_chains, 100)
    wanted = draws or max(FIRST_DRAWS // n_streams, FIRST_DRAWS // 2 // n_chains, 50) // 2 * 2
    log_tau, thin, label = np.empty((n_streams, 0)), 1, "Sampling"
    while True:
        sink.reserve(wanted, np.sum([chain.tuning.importance for chain in chains.chains], axis=0))
        more = wanted - log_tau.shape[1]
        workers.progress.begin(label, more * thin * n_streams)
        new: list[list[Array]] = [[] for _ in range(n_streams)]
        for stream, batch in chains.advance(more, thin, warming_up=False):
            sink.add(stream, batch)
            new[stream].append(batch.monitors[:, 0])
        log_tau = np.hstack([log_tau, [np.concatenate(parts) for parts in new]])
        verdict = _verdict(chains, sink, log_tau)
        cap = chains.cap() / n_chains
        if draws or verdict.converged or wanted * thin >= cap:
            break
        # R-hat is noisy, so growth is in modest steps that can stop early.
        growth = min(max(math.sqrt(verdict.shortfall), 1.2), 1.6, max(cap / wanted / thin, 1.05))
        if wanted * growth > most_kept and sink.thin():
            log_tau, thin, wanted = log_tau[:, 1::2], 2 * thin, wanted // 2
        wanted, label = 2 * math.ceil(wanted * growth / 2), "Sampling until the chains agree"

    notes = type(models[0].family).remarks([chain.state.family for chain in chains.chains])
    if not verdict.converged:
        enough = wanted * thin * n_streams * min(max(verdict.shortfall * 1.5, 2), 10)
        enough = int(float(f"{max(enough, FIRST_DRAWS):.1g}"))
        advice = "Leave draws unset" if draws else f"Set draws={enough} (--draws {enough})"
        text = (
            f"The sampler did not converge, so do not rely on this order yet: "
            f"{verdict.describe()}. {advice} to run it for longer."
        )
        notes.append(warning("not_converged", text))
    return Sampled(
        chains.mean_of("squares"), chains.mean_of("sums"), None, verdict.converged, notes
    )
