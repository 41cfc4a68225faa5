"""Build the values that the numerical core takes, without reading a table."""

from dataclasses import replace

import numpy as np

from bayesrank.families import FAMILIES, Response, Target
from bayesrank.study import Factor, RandomEffect, Study


def response_of(family, y, offset=0.0, **study):
    """`family` may be a name. `study` has what differs from independent rows."""
    family = FAMILIES.get(family, family)
    target = Target(y, offset)
    if family.target in ("classes", "ordered"):
        target = Target(y.astype(np.int64), offset, int(y.max()) + 1)
    elif family.target == "times":
        target = replace(target, times=np.arange(len(y)) * 1.0, entry=np.full(len(y), -np.inf))
    return Response(family, target, replace(Study.independent(len(y)), **study))


def gaussian(y):
    return response_of("gaussian", y)


def random_effect(codes, **more):
    labels = list(map(str, range(codes.max() + 1)))
    return RandomEffect("a random effect", Factor("cluster", labels, codes), **more)
