"""Random numbers for kernels."""

import math
from dataclasses import dataclass

import numpy as np

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.structs import Floats, Words
from bayesrank._support.arrays import Array

# Marsaglia and Tsang's ziggurat (2000): layers of equal area under the normal density.
LAYERS = 256
LAST_EDGE = 3.6541528853610088
LAYER_AREA = 0.00492867323399


def _layer_edges() -> Array:
    edges = [LAYER_AREA / math.exp(-(LAST_EDGE**2) / 2), LAST_EDGE]
    while len(edges) < LAYERS:
        edges.append(
            math.sqrt(-2 * math.log(LAYER_AREA / edges[-1] + math.exp(-(edges[-1] ** 2) / 2)))
        )
    return np.array([*edges, 0.0])


@dataclass
class Random:
    """Doty-Humphrey's SFC64 generator, seeded by NumPy's."""

    words: Words
    edges: Floats

    @classmethod
    def of(cls, seed: np.random.SeedSequence | int) -> "Random":
        return cls(
            np.array(np.random.SFC64(seed).state["state"]["state"], np.uint64), _layer_edges()
        )


@inlined
def uniform(random: Random) -> float:
    """Never 0 or 1."""
    words = random.words
    b, c = words[1], words[2]
    bits = words[0] + b + words[3]
    words[0] = b ^ (b >> np.uint64(11))
    words[1] = c + (c << np.uint64(3))
    words[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + bits
    words[3] += np.uint64(1)
    return (np.int64(bits >> np.uint64(12)) + 0.5) * 2.0**-52  # type: ignore[return-value]


@inlined
def pick(random: Random, count: int) -> int:
    return int(uniform(random) * count)


@kernel
def accepts(random: Random, log_ratio: float) -> bool:
    """The Metropolis test. NaN fails it."""
    return log_ratio >= 0 or (log_ratio > -40 and uniform(random) < math.exp(log_ratio))


@kernel
def normal(random: Random) -> float:
    while True:
        place = uniform(random) * LAYERS
        layer = int(place)
        outer, inner = random.edges[layer], random.edges[layer + 1]
        x = (2 * (place - layer) - 1) * outer
        if abs(x) < inner:
            return x
        while layer == 0:
            beyond = -math.log(uniform(random)) / LAST_EDGE
            if accepts(random, -beyond * beyond / 2):
                return math.copysign(LAST_EDGE + beyond, x)
        low, high = math.exp((x * x - outer * outer) / 2), math.exp((x * x - inner * inner) / 2)
        if low + uniform(random) * (high - low) < 1:
            return x


@kernel
def gamma(random: Random, shape: float) -> float:
    """With scale 1, by Marsaglia and Tsang's method (2000)."""
    boost = 1.0
    if shape < 1:
        boost = uniform(random) ** (1 / shape)
        shape += 1
    centre = shape - 1 / 3
    while True:
        x = normal(random)
        root = 1 + x / math.sqrt(9 * centre)
        cube = root * root * root
        if root > 0 and accepts(random, x * x / 2 + centre * (1 - cube + math.log(cube))):
            return centre * cube * boost
