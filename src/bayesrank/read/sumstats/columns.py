"""Read an association study's table: its z-scores, names, alleles and numbers of rows."""

import pandas as pd

from bayesrank._support.errors import listing
from bayesrank._support.notes import Notes, warning
from bayesrank.read.sumstats.header import Header
from bayesrank.read.sumstats.scores import chosen_results, z_scores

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
    "rsnumber",
)
COUNTS = ("n", "obsct", "nobs", "samplesize", "totalsamplesize", "ntotal", "nsamples")
CLASS_COUNTS = ("ncase", "nctrl", "ncases", "ncontrols")
#: The allele that an effect is for, and the names that the other may then have.
ALLELES = {
    "effectallele": ("otherallele", "noneffectallele"),
    "ea": ("oa", "nea"),
    "a1": ("a2", "a0", "ax", "omitted"),
    "allele1": ("allele0", "allele2"),
    "alt": ("ref",),
}
#: Of the allele that an effect is for.
FREQUENCIES = ("effectallelefrequency", "eaf", "a1freq", "af1", "freq1", "af", "freq", "frq")


def _effect_allele(table: Header) -> tuple[str | None, str | None]:
    """The plain names of its column, and of the other allele's."""
    effect = next((name for name in ALLELES if table.has(name)), None)
    if effect is None:
        return None, None
    other = next((name for name in ALLELES[effect] if table.has(name)), None)
    is_saige = table.has("afallele2") or table.has("acallele2")
    return (other, effect) if is_saige and other == "allele2" else (effect, other)


def _alleles(table: Header, results: Header, notes: Notes) -> dict[str, pd.Series | str]:
    effect, other = _effect_allele(table)
    if effect is None:
        return {}
    notes.add("summary", f"Took the table's effects to be for {table.names[effect]!r}.")
    allele = table.alleles(effect)
    found = {"allele": allele, "other": table.alleles(other) if other else ""}
    if table.has("ref", "alt"):
        reference, alternative = table.alleles("ref"), table.alleles("alt")
        found["reference"] = reference
        if other is None:
            found["other"] = alternative.where(allele == reference, reference)
    usual = ("afallele2",) if effect == "allele2" else FREQUENCIES
    if name := results.first(usual) or table.first(usual):
        found["frequency"] = pd.to_numeric(table.frame[name], errors="coerce")
    return found


def _counts_studies(table: Header) -> bool:
    """As N does in PLINK's meta-analysis, beside a random-effects P(R) and heterogeneity."""
    return table.has("n", "pr") or table.has("n", "q", "i")


def _people(table: Header, notes: Notes) -> pd.Series | None:
    """The number behind each variant's result."""
    if _counts_studies(table):
        studies = table.names["n"]
        notes.add("summary", f"Took {studies!r} to count studies, as in PLINK's meta-analysis.")
        if table.numbers(studies).nunique() > 1:
            text = (
                "Some variants are in fewer studies than others, and so have fewer people. Unless "
                "n has a number for each variant, that can make false signals."
            )
            notes.extend([warning("ld_mismatch", text)])
        return None
    if name := table.first(COUNTS):
        return table.numbers(name)
    # PLINK's NMISS counts the people who are not missing, and GEMMA's n_miss those who are.
    if (name := table.first(("nmiss",))) and str(name).isalpha():
        return table.numbers(name)
    if table.has("weight", "zscore") and (table.has("direction") or table.has("markername")):
        return table.numbers(table.names["weight"])  # METAL's
    classes = table.every(CLASS_COUNTS)
    return table.numbers(classes[0]) + table.numbers(classes[1]) if len(classes) == 2 else None


def _names(table: Header, given: str | None, known: set[str]) -> tuple[str, pd.Series] | None:
    """The words for their source, and the names of which most are `known`."""
    frame = table.frame
    if given:
        return repr(given), table.column(given)
    columns = table.every(IDS) or [
        str(name) for name in frame if frame[name].dtype.kind == "O" and frame[name].is_unique
    ]
    found = {repr(name): frame[name] for name in columns}
    parts = [table.first(each) for each in (("chr", "chrom"), ("pos", "bp"), ("ref",), ("alt",))]
    if all(parts):  # Pan-UKB has no other names
        text = frame[parts].astype(str)
        if (joined := text.iloc[:, 0].str.cat(text.iloc[:, 1:], sep=":")).isin(known).any():
            found[listing(parts)] = joined
    return max(found.items(), key=lambda each: each[1].isin(known).sum(), default=None)


def association_table(
    frame: pd.DataFrame, z_column: str | None, id_column: str | None, known: set[str], notes: Notes
) -> pd.DataFrame:
    """By name: "z", and what there is of "n", "allele", "other", "reference" and "frequency".

    Of several columns of names, the one with the most `known` ones is taken.
    """
    if test := Header.of(frame).first(("test",)):  # PLINK also has a row for each covariate
        is_additive = frame[test] == "ADD"
        if is_additive.any() and not is_additive.all():
            notes.add("summary", f"Read only the rows whose {test!r} is 'ADD'.")
            frame = frame[is_additive].reset_index(drop=True)
    table, results = Header.of(frame), chosen_results(frame, z_column)
    source, z = z_scores(results, z_column)
    names = _names(table, id_column, known)
    if names:
        source += f" and names from {names[0]}"
    notes.add("summary", f"Took the z-scores from {source}.")
    found = pd.DataFrame({"z": z, **_alleles(table, results, notes)})
    if (people := _people(results, notes)) is None:
        people = _people(table, notes)
    if people is not None:
        found["n"] = people
    return found if names is None else found.set_axis(pd.Index(names[1]))
