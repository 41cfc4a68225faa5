"""Make the z-scores count the alleles that the correlations do.

Only some files say which those are. PLINK 1.9 counts the minor allele, PLINK 2 the major one or
else REF, and other programs ALT. Counting the other allele of every variant gives the same
correlations, so there are three ways to read them. The data choose among them.
"""

import re

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, counted, listing
from bayesrank._support.notes import Notes
from bayesrank.read.inputs.alleles import on_other_strand, orientations_as_written
from bayesrank.read.sumstats.correlations import NamedAlleles
from bayesrank.read.sumstats.mismatch import advantage, deviance, rotate, scores_of

WORDS = {
    "effect": "each variant's effect allele",
    "alt": "the ALT allele",
    "minor": "the minor allele",
    "named": "the allele in its names",
}
LD_ALLELES = ("auto", "effect", "alt", "minor")
NEEDS = {"alt": "the effect allele, with REF and ALT", "minor": "the effect allele's frequency"}
_NAME_WITH_ALLELES = re.compile(r"\w+[:_]\d+[:_]([ACGT]+)[:_]([ACGT]+)")  # 1:100:G:A, with ALT last
CLEAR = 6.0  # a difference in deviance that rules a reading out
HARMLESS = 2.0  # a change in what one variant's z-score predicts for another's
POSSIBLE_SIGNAL = 3.5  # a z-score
FEWEST_ON_OTHER_STRAND = 3

Readings = dict[str, Array]  # for each of WORDS, the signs that z needs. 0 is for other alleles


def _needed_by_many(is_needed: Array, is_telling: Array) -> bool:
    count, total = is_needed.sum(), is_telling.sum()
    return bool(count > total / 5 and count >= min(FEWEST_ON_OTHER_STRAND, total))


def _matched(allele: Array, other: Array, named: NamedAlleles, names: Array) -> Array:
    """1 where the effect allele is the one that ld counts, -1 where the other is, and else 0."""
    wanted, unwanted = named.of(names)
    same = orientations_as_written(allele, other, wanted, unwanted)
    turned = orientations_as_written(
        allele, other, on_other_strand(wanted), on_other_strand(unwanted)
    )
    is_proof = (wanted != "") & (unwanted != "")
    # If each names only one allele, two that differ must be the variant's two.
    is_other = (other == "") & ~is_proof & (same == 0)
    same[is_other] = np.where(wanted[is_other] == "", 1, -1)
    same[(allele == "") | ((wanted == "") & (unwanted == ""))] = 1
    # Any one base fits on some strand, so by itself it shows a strand only if many agree.
    is_telling = (same == 0) != (turned == 0)
    if not _needed_by_many(is_telling & (same == 0), is_telling):
        return np.where((same == 0) & is_proof, turned, same)
    if not _needed_by_many(is_telling & (turned == 0), is_telling):
        return np.where((turned == 0) & is_proof, same, turned)
    return np.where(same == 0, turned, same)


def _alleles_in(names: Array) -> tuple[Array, Array]:
    """The first and the last in each name, or empty text."""
    matches = [_NAME_WITH_ALLELES.fullmatch(name) for name in names]
    first, last = np.array([match.groups() if match else ("", "") for match in matches], object).T
    return first, last


def _from_table(table: pd.DataFrame, names: Array) -> Readings:
    readings = {"effect": np.ones(len(table))}
    if "allele" not in table:
        return readings
    reference = table["reference"].to_numpy() if "reference" in table else _alleles_in(names)[0]
    if (reference != "").any():
        readings["alt"] = np.where(table["allele"] == reference, -1.0, 1.0)
    if "frequency" in table:
        readings["minor"] = np.where(table["frequency"] > 0.5, -1.0, 1.0)
    return readings


def _from_ld(table: pd.DataFrame, names: Array, alleles: dict[str, NamedAlleles]) -> Readings:
    if "allele" in table:
        allele, other = table["allele"].to_numpy(object), table["other"].to_numpy(object)
    else:  # z may be for the last allele of each name
        other, allele = _alleles_in(names)
    if (allele == "").all():
        return {}
    return {kind: _matched(allele, other, named, names) for kind, named in alleles.items()}


def _possible(
    table: pd.DataFrame, names: Array, alleles: dict[str, NamedAlleles], ld_allele: str
) -> Readings:
    of_table, of_ld = _from_table(table, names), _from_ld(table, names, alleles)
    if ld_allele == "auto":
        return of_ld if of_ld and "allele" in table else of_table | of_ld
    if (signs := (of_table | of_ld).get(ld_allele)) is None:
        raise InputError(
            f"ld_allele (--ld-allele) is {ld_allele!r}, but z does not say which allele that is. "
            f"It needs columns for {NEEDS[ld_allele]}."
        )
    return {ld_allele: signs}


def _matters(is_turned: Array, z: Array, ld: Array) -> bool:
    """Whether these signs change what a possible signal predicts for some other variant."""
    large = np.flatnonzero(np.abs(z) > POSSIBLE_SIGNAL)
    changes = 2 * np.abs(ld[:, large] * z[large]) * (is_turned[:, None] != is_turned[large])
    return bool((changes > HARMLESS).any())


def _likeliest(readings: Readings, z: Array, ld: Array, counts: Array) -> str:
    """The first of those that fit about as well as any."""
    rotated, scores = rotate(ld, counts), scores_of(z, counts)
    deviances = {kind: deviance(rotated, scores * signs) for kind, signs in readings.items()}
    least = min(deviances.values())
    best, *rivals = [kind for kind in readings if advantage(least, deviances[kind], len(z)) < CLEAR]
    for rival in rivals:
        if _matters(readings[best] != readings[rival], z, ld):
            raise InputError(
                f"ld may count {WORDS[best]} or {WORDS[rival]}. The z-scores fit both, and the "
                f"result would differ. Give ld_allele={best!r} or {rival!r} (--ld-allele). PLINK's "
                "is 'minor', unless you gave it --keep-allele-order or ref-based."
            )
    return best


def aligning_signs(
    table: pd.DataFrame,
    names: Array,
    ld: Array,
    counts: Array,
    alleles: dict[str, NamedAlleles],
    ld_allele: str,
    notes: Notes,
) -> Array:
    """1 or -1, to make each z-score count the allele that ld does, or 0 if its alleles differ."""
    readings = _possible(table, names, alleles, ld_allele)
    is_kept = np.all([signs != 0 for signs in readings.values()], axis=0)
    if not is_kept.any():
        raise InputError(
            "No variant has the same alleles in z and ld. Check that both are of one build."
        )
    if strange := list(names[~is_kept]):
        text = f"Set aside {listing(strange)}, whose alleles differ between z and ld."
        notes.add("set_aside", text, strange)
    kept = {kind: signs[is_kept] for kind, signs in readings.items()}
    kind = next(iter(kept))
    if any(np.ptp(signs * kept[kind]) for signs in kept.values()):
        z = table["z"].to_numpy()[is_kept]
        kind = _likeliest(kept, z, ld[np.ix_(is_kept, is_kept)], counts[is_kept])
    signs = readings[kind] * is_kept
    if count := int((signs < 0).sum()):
        text = (
            f"Reversed the sign of {counted(count, 'variant')}, so that each effect is for "
            f"{WORDS[kind]}, by which ld was taken to be signed."
        )
        notes.add("summary", text, names[signs < 0])
    return signs
