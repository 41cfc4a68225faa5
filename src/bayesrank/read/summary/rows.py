"""Rows that have the correlations of summary statistics, once those are found to agree.

A linear model sees its data only through inner products, so these rows give the posterior that
the real ones would. docs/summary.md describes the checks.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.fft import idct

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, listing
from bayesrank._support.notes import Notes, warning
from bayesrank.read.rows import LEAST_ROWS

ZERO = 1e-11  # an eigenvalue
MOST_REPAIR = 0.05  # the change in any correlation
# Along directions with smaller eigenvalues than this, real effects hardly move the z-scores.
TIGHT = 0.1
SHRINKAGES = np.append(0, np.logspace(-8, -0.5, 31))
LEAST_GAIN = 8.0  # in log likelihood, for shrinking to be called for
SLIGHT = 0.01  # a shrinkage that rounding explains
MOST_SHRINKAGE_TO_FIT = 0.1
FALSE_ALARM = 0.01  # the chance of naming any flip, if there is none
MOST_FLIPS = 100
NEAR = 0.5  # a correlation


@dataclass
class Spectrum:
    """The matrix is `vectors @ diag(values) @ vectors.T`."""

    values: Array
    vectors: Array

    def shrunk(self, share: float) -> Array:
        """The eigenvalues of (1 - share) × the matrix + share × the identity."""
        return (1 - share) * self.values + share

    def inverse(self, share: float) -> Array:
        return (self.vectors / self.shrunk(share)) @ self.vectors.T

    def explained(self, r: Array, share: float) -> float:
        """The R² of all variants together, given each one's correlation with the target."""
        values = self.shrunk(share)
        return float(((r @ self.vectors)[values > ZERO] ** 2 / values[values > ZERO]).sum())


def _largest(sizes: Array, names: Array) -> list[str]:
    order = np.argsort(-sizes, kind="stable")
    return list(names[order[sizes[order] >= sizes.max() / 2]])


def _spectrum(ld: Array, names: Array, notes: Notes) -> Spectrum:
    """Of `ld` without its negative eigenvalues, which rounding and missing genotypes cause."""
    values, vectors = np.linalg.eigh(ld)
    if values[0] < -ZERO or np.abs(np.diag(ld) - 1).max() > ZERO:
        root = vectors * np.sqrt(np.maximum(values, 0))
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        changes = np.abs((repaired := root @ root.T) - ld).max(axis=1)
        if changes.max() > MOST_REPAIR:
            culprits = _largest(vectors**2 @ np.maximum(-values, 0), names)
            raise InputError(
                f"ld is far from positive semi-definite, so no data have these correlations: its "
                f"smallest eigenvalue is {values[0]:.2g}. The variants most at fault are "
                f"{listing(culprits)}. Compute every correlation from the same people and the "
                "same alleles, and do not set small ones to zero."
            )
        if changes.max() > 1e-5:
            text = (
                "ld was not quite positive semi-definite. Making it so changed no correlation by "
                f"more than {changes.max():.1g}."
            )
            notes.add("summary", text)
        values, vectors = np.linalg.eigh(repaired)
    return Spectrum(np.where(values > ZERO, values, 0), vectors)


def _shrinkage(spectrum: Spectrum, z: Array) -> float:
    """How much noise z has that the matrix cannot account for.

    Along an eigenvector with eigenvalue d, z has variance d from sampling, g d² from real effects
    and s from a matrix that is not the sample's own. Heavy tails let no few variants set s.
    """
    is_tight = spectrum.values < TIGHT
    d, squares = spectrum.values[is_tight], (z @ spectrum.vectors)[is_tight] ** 2
    from_effects = np.append(0, np.logspace(0, 8, 17))[:, None] * d**2

    def log_likelihood(share: float) -> float:
        variances = d + from_effects + share + ZERO
        return float(-(np.log(variances) + 5 * np.log1p(squares / variances / 4)).sum(1).min() / 2)

    fits = np.array([log_likelihood(share) for share in SHRINKAGES])
    return float(SHRINKAGES[fits.argmax()]) if fits.max() - fits[0] > LEAST_GAIN else 0.0


def _flips(ld: Array, precision: Array, z: Array) -> dict[int, int]:
    """Variants that the others predict well but for the sign, each with a neighbour that differs.

    One flip spoils its neighbours' predictions, so the clearest is undone first.
    """
    z, own = z.copy(), np.diag(precision)
    found: dict[int, int] = {}
    while len(found) < MOST_FLIPS:
        predicted = z - precision @ z / own
        log_ratios = -2 * z * predicted * own
        is_mirrored = np.abs(z + predicted) < np.maximum(3 / np.sqrt(own), np.abs(z) / 4)
        suspects = np.flatnonzero(is_mirrored & (log_ratios > math.log(len(z) / FALSE_ALARM)))
        # In a real sample, a variant's z-score seldom opposes that of a close neighbour.
        opposed = -np.sign(z[suspects, None]) * ld[suspects] * z * (np.abs(ld[suspects]) >= NEAR)
        is_clear = (opposed.max(axis=1) > 2) & ~np.isin(suspects, list(found))
        if not is_clear.any():
            break
        at = np.argmax(log_ratios[suspects] * is_clear)
        found[int(suspects[at])] = int(opposed[at].argmax())
        z[suspects[at]] *= -1
    return found


def _flip_sentence(flips: dict[int, int], ld: Array, z: Array, names: Array) -> str:
    first, other = next(iter(flips.items()))
    return (
        f"An allele may be flipped, as the z-score contradicts its neighbours', for "
        f"{listing(list(names[list(flips)]), 12)}. {names[first]!r} has z = {z[first]:.1f} and "
        f"{names[other]!r} has {z[other]:.1f}, though they correlate at {ld[first, other]:.2f}. "
        "Check that z and ld count the same allele: a flip makes false effects."
    )


def _agreed_shrinkage(
    spectrum: Spectrum, ld: Array, z: Array, r: Array, n: int, names: Array, notes: Notes
) -> float:
    """Say where z and the matrix disagree, and give the shrinkage that reconciles them."""
    scores = r * math.sqrt(n)  # unlike z, these are linear in the data
    share = _shrinkage(spectrum, scores)
    precision = spectrum.inverse(max(share, SLIGHT / 2))
    flips = _flips(ld, precision, scores)
    suspects = _largest((precision @ scores) ** 2 / np.diag(precision), names)
    allowed = SHRINKAGES[(share <= SHRINKAGES) & (max(share, MOST_SHRINKAGE_TO_FIT) >= SHRINKAGES)]
    fitting = [float(s) for s in allowed if spectrum.explained(r, s) <= 1 + 1e-7]
    unsigned = " ld has no negative value, so it may hold r²." * bool(
        ld.min() >= 0 > z.min() * z.max()
    )
    if not fitting:
        cause = f"The z-scores least like their neighbours' are those of {listing(suspects)}."
        raise InputError(
            f"z and ld cannot both come from {n:,} rows: the variants would explain more than all "
            f"of the variance. Check n.{unsigned} "
            f"{_flip_sentence(flips, ld, z, names) if flips else cause}"
        )
    share = fitting[0]
    if flips:
        text = _flip_sentence(flips, ld, z, names) + unsigned * (len(flips) > 1)
        notes.extend([warning("flipped_allele", text, names[list(flips)])])
    if share > SLIGHT:
        text = (
            f"The z-scores do not match ld well, least of all for {listing(suspects)}. "
            f"Correlations were shrunk by {share:.0%} to allow for it, but signals may still be "
            "false. Use the correlations of the people behind the z-scores, if you can."
        )
        notes.extend([warning("ld_mismatch", text, suspects)])
    elif share:
        text = f"Shrank the correlations by a share of {share:.1g}, so that they agree with z."
        notes.add("summary", text)
    empty = spectrum.vectors[:, spectrum.shrunk(share) <= SLIGHT]
    impossible = np.abs(empty @ (scores @ empty))
    if not flips and share <= SLIGHT and impossible.max() > 1:
        culprits = _largest(impossible, names)
        text = (
            f"The z-score contradicts its neighbours' for {listing(culprits)}: variants so alike "
            "should have all but the same one. Check their alleles and numbers of rows."
        )
        notes.extend([warning("ld_mismatch", text, culprits)])
    return share


def rows_from_statistics(z: Array, ld: Array, n: int, names: Array, notes: Notes) -> list[Array]:
    """X and y, centred. Each column of X has the squared length n, and y has variance 1."""
    spectrum, r = _spectrum(ld, names, notes), z / np.hypot(z, math.sqrt(n - 2))
    values = spectrum.shrunk(_agreed_shrinkage(spectrum, ld, z, r, n, names, notes))
    roots, vectors = np.sqrt(values[values > ZERO]), spectrum.vectors[:, values > ZERO]
    along = r @ vectors / roots
    left = max(1 - float(along @ along), 0.0)
    count = max(1 + len(roots) + (left > ZERO), LEAST_ROWS)
    rows = np.zeros((count, len(z) + 1))
    rows[1 : len(roots) + 1] = np.column_stack([roots[:, None] * vectors.T, along])
    rows[-1, -1] += math.sqrt(left) * (left > ZERO)
    # The cosine transform keeps inner products, and turns the empty first row into the mean.
    rows = idct(rows, axis=0, norm="ortho")
    return [rows[:, :-1] * math.sqrt(n), rows[:, -1] * math.sqrt(count)]
