"""What a plot needs to draw each ranked column that has a curve, steps or levels."""

from dataclasses import replace

import numpy as np

from bayesrank.terms.dataset import Curves
from bayesrank.terms.encoder import Encoder
from bayesrank.terms.term import Contrasts, Curve, Levels, Steps
from bayesrank.terms.variables import Variables

POINTS = 41


def curves_of(variables: Variables, encoder: Encoder) -> Curves:
    shapes: dict[int, list[Curve | Levels | Steps]] = {}
    for each in encoder.added:
        is_of_numbers = not isinstance(each, Contrasts)
        if (
            isinstance(each, Curve | Levels | Steps)
            and is_of_numbers
            and variables.owners[each.column] >= 0
        ):
            shapes.setdefault(each.column, []).append(each)
    columns = sorted(j for j, own in shapes.items() if not all(e.is_doubtful for e in own))
    ids = [
        [*encoder.terms_of([j]), *(t for each in shapes[j] for t in each.terms)] for j in columns
    ]
    terms = np.zeros((len(columns), max(map(len, ids), default=0)), int)
    grid, basis = np.empty((len(columns), POINTS)), np.zeros((len(columns), POINTS, terms.shape[1]))
    for at, j in enumerate(columns):
        values = variables.given([j])[j]
        grid[at] = np.linspace(np.nanmin(values), np.nanmax(values), POINTS)
        if isinstance(first := shapes[j][0], Levels):
            grid[at] = np.sort(first.values)[
                np.linspace(0, len(first.values) - 1, POINTS).round().astype(int)
            ]
        elif poles := [
            each.pole for each in shapes[j] if isinstance(each, Curve) and each.pole is not None
        ]:
            ends = grid[at, [0, -1]] - poles[0]  # more points go where the logarithm bends
            if ends.prod() > 0:  # a pole that was found in some of the rows can lie among others
                grid[at, 1:-1] = poles[0] + np.geomspace(ends[0], ends[1], POINTS)[1:-1]
        alone = replace(encoder, expansions={j: encoder.expansions[j]}, added=[*shapes[j]])
        points = {j: grid[at]}
        own = alone.terms_at(points, points, POINTS)[:, alone.places(ids[at])]
        terms[at], basis[at, :, : len(ids[at])] = ids[at][0], own
        terms[at, : len(ids[at])] = ids[at]
    return Curves(variables.names[columns], variables.owners[columns], terms, grid, basis)
