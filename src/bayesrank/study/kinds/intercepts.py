"""Each cluster has its own level."""

from collections.abc import Iterator

from bayesrank.study.random_effect import Factor, RandomEffect


def find(factors: list[Factor], lookup: object) -> Iterator[RandomEffect]:
    for factor in factors:
        yield RandomEffect("a random intercept", factor)
