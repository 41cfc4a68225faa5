"""Find the z-scores, names, alleles and numbers of rows in an association study's table."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesrank._support.errors import InputError, listing, suggestion
from bayesrank._support.notes import Notes

# As the programs write them, in lower case and without punctuation, and the best first.
IDS = (
    "snp",
    "rsid",
    "id",
    "variant",
    "variantid",
    "snpid",
    "markerid",
    "marker",
    "markername",
    "name",
    "rs",
)
SCORES = ("z", "zscore", "zstat", "zorfstat", "tstat", "torfstat", "t", "stat")
ESTIMATES = ("beta", "b", "effect", "estimate", "logor")
RATIOS = ("or", "oddsratio", "hr", "hazardratio")
ERRORS = ("se", "stderr", "standarderror", "sebeta", "logorse")
P_VALUES = ("p", "pvalue", "pval", "pwald", "pboltlmm", "pboltlmminf")
LOG_P_VALUES = ("log10p", "neglog10p", "neglog10pvalue")
COUNTS = ("n", "obsct", "nmiss", "samplesize", "ntotal")
CLASS_COUNTS = ("ncase", "nctrl", "ncases", "ncontrols")
#: The allele that an effect is for, and the other. SAIGE's is its second, and others' their first.
ALLELES = (
    ("effectallele", "otherallele"),
    ("ea", "oa"),
    ("ea", "nea"),
    ("a1", "a2"),
    ("a1", "ax"),
    ("a1", "omitted"),
    ("allele1", "allele0"),
    ("allele1", "allele2"),
    ("alt", "ref"),
)
MOST_OFF = 1.25  # the usual ratio between a z-score and the one that its p-value gives


class _Table:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.names = {re.sub(r"[\W_]", "", str(name).casefold()): name for name in frame.columns}

    def every(self, usual: tuple[str, ...]) -> list[str]:
        found = (self.names[name] for name in usual if name in self.names)
        return [name for name in found if self.frame[name].notna().any()]

    def first(self, usual: tuple[str, ...]) -> str | None:
        return next(iter(self.every(usual)), None)

    def column(self, name: str) -> pd.Series:
        if name not in self.frame:
            raise InputError(f"There is no column {name!r}. {suggestion(name, self.frame.columns)}")
        return self.frame[name]

    def numbers(self, name: str) -> pd.Series:
        if self.column(name).dtype.kind not in "iuf":
            raise InputError(f"Column {name!r} must hold numbers.")
        return self.frame[name].astype(float)


def _sizes(table: _Table) -> pd.Series | None:
    """The z-scores without their signs, from the p-values."""
    if name := table.first(P_VALUES):
        p_values = pd.to_numeric(table.frame[name], errors="coerce")
    elif name := table.first(LOG_P_VALUES):
        p_values = 10.0 ** -table.numbers(name).abs()
    else:
        return None
    return pd.Series(-ndtri(p_values / 2), p_values.index)


def _estimates(table: _Table) -> tuple[str, pd.Series | None]:
    """The words for the effects' source, and the effects, if the table has them."""
    if name := table.first(ESTIMATES):
        return repr(name), table.numbers(name)
    if name := table.first(RATIOS):
        ratios = table.numbers(name)
        return f"the logarithm of {name!r}", np.log(ratios.where(ratios > 0))
    return "", None


def _candidates(table: _Table, sizes: pd.Series | None) -> Iterator[tuple[str, pd.Series]]:
    effect, estimates = _estimates(table)
    if estimates is not None and (error := table.first(ERRORS)):
        yield f"{effect} over {error!r}", estimates / table.numbers(error)
    for name in table.every(SCORES):
        if error := table.first(("set",)):  # fastGWA's T and SAIGE's Tstat are score statistics
            yield f"{name!r} over {error!r}", table.numbers(name) / table.numbers(error)
        elif variance := table.first(("var", "vart")):
            yield (
                f"{name!r} over the root of {variance!r}",
                table.numbers(name) / table.numbers(variance) ** 0.5,
            )
        else:
            yield repr(name), table.numbers(name)
    if estimates is not None and sizes is not None:
        yield f"the p-values and the sign of {effect}", np.sign(estimates) * sizes
    numeric = list(table.frame.select_dtypes("number").columns)
    if len(numeric) == 1 and estimates is None and table.frame[numeric[0]].min() < 0:
        yield repr(numeric[0]), table.numbers(numeric[0])


def _agrees(z: pd.Series, sizes: pd.Series | None) -> bool:
    if sizes is None:
        return True
    is_clear = sizes.between(0.3, 30) & (z.abs() > 0)
    if not is_clear.any():
        return True
    return bool(np.abs(np.log(z.abs() / sizes)[is_clear]).median() < np.log(MOST_OFF))


def _scores(table: _Table, given: str | None) -> tuple[str, pd.Series]:
    sizes = _sizes(table)
    tried = [(repr(given), table.numbers(given))] if given else list(_candidates(table, sizes))
    for source, z in tried:
        if _agrees(z, sizes):
            return source, z
    if tried:
        raise InputError(
            f"The p-values disagree with {tried[0][0]} as z-scores, so it is some other statistic. "
            "Give each variant's effect and its standard error."
        )
    raise InputError(
        f"Cannot tell which column has the z-scores, among "
        f"{listing(list(table.frame.columns), 12)}. "
        "They need a sign, which a p-value lacks. Name the column with --z-column."
    )


def _alleles(table: _Table) -> dict[str, pd.Series]:
    def text(name: str) -> pd.Series:
        return table.frame[table.names[name]].astype(str).str.upper()

    if {"a1", "ref", "alt"} <= table.names.keys():
        is_reference = text("a1") == text("ref")
        other = text("alt").where(is_reference, text("ref"))
        return {"allele": text("a1"), "other": other, "is_reference": is_reference}
    is_saige = any(name.endswith("allele2") for name in table.names.keys() - {"allele2"})
    for pair in ALLELES:
        if set(pair) <= table.names.keys():
            allele, other = map(text, pair[::-1] if is_saige else pair)
            return {"allele": allele, "other": other}
    return {}


def association_table(
    frame: pd.DataFrame, z_column: str | None, id_column: str | None, known: set[str], notes: Notes
) -> pd.DataFrame:
    """By name: "z", and what there is of "n", "allele", "other" and "is_reference".

    Of several columns of names, the one with the most `known` ones is taken.
    """
    if test := _Table(frame).first(("test",)):  # PLINK also has a row for each covariate
        is_additive = frame[test] == "ADD"
        if is_additive.any() and not is_additive.all():
            notes.add("summary", f"Read only the rows whose {test!r} is 'ADD'.")
            frame = frame[is_additive].reset_index(drop=True)
    table = _Table(frame)
    source, z = _scores(table, z_column)
    labels = table.every(IDS) or [
        str(name) for name in frame if frame[name].dtype.kind == "O" and frame[name].is_unique
    ]
    best = id_column or max(labels, key=lambda name: frame[name].isin(known).sum(), default=None)
    if best:
        source += f" and names from {best!r}"
    notes.add("summary", f"Took the z-scores from {source}.")
    found = pd.DataFrame({"z": z, **_alleles(table)})
    classes = table.every(CLASS_COUNTS)
    if name := table.first(COUNTS):
        found["n"] = table.numbers(name)
    elif len(classes) == 2:
        found["n"] = sum(map(table.numbers, classes))
    return found if best is None else found.set_axis(pd.Index(table.column(best)))
