"""Bring a file of an earlier format to the present one, before `schema` reads it."""

from typing import Any

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note, warning

# Format 1 kept only a note's text. These are the words with which that release began its warnings.
_FORMAT_1_WARNINGS = {
    "All but a copy of the target": "copy_of_target",
    "Enough alone to separate the classes": "separation",
    "The features fit the target perfectly": "perfect_fit",
    "There is no evidence that any feature matters": "no_evidence",
    "The sampler did not converge": "not_converged",
    "These draws may not have converged": "not_converged",
    "The counts are overdispersed": "overdispersion",
    "Rare classes say little": "rare_classes",
    "Over half of the values are missing": "mostly_missing",
    "Adjusted for the size of the numbers": "labels_as_numbers",
    "as a real value, though it stands apart": "missing_code",
}


def _format_1_note(text: str) -> Note:
    kinds = [kind for words, kind in _FORMAT_1_WARNINGS.items() if words in text[:80]]
    return warning(kinds[0], text) if kinds else Note("untyped", text)


def _added_terms(model: dict[str, Any], arrays: dict[str, Array]) -> None:
    """In format 2, a column's curve and gap were part of its expansion, and pairs were apart."""
    firsts, added = arrays["encoder/first_terms"].tolist(), []
    terms: dict[int, list[int]] = {}
    for each in model["expansions"]:
        j, knots = each["column"], each["knots"]
        end = firsts[j] + (len(each["levels"]) - 1 if each["levels"] else 1)
        if knots:
            own = list(range(end, end + len(knots) - 2))
            added.append({"kind": "curve", "column": j, "knots": knots, "terms": own})
            end += len(own)
        if each.get("fill") is not None:
            added.append({"kind": "gap", "column": j, "terms": [end]})
            end += 1
        terms[j] = list(range(firsts[j], end))
    is_filled = len(arrays["filler/spreads"]) > 0
    arrays["filler/known"] = np.array([t for own in terms.values() for t in own if is_filled], int)
    pairs, sizes = model.get("pairs", []), []
    for pair in pairs:
        for j in {*pair["sides"][0], *pair["sides"][1]} - terms.keys():
            terms[j] = [firsts[j]]
            model["expansions"].append({"column": j, "levels": None, "origin": None})
        pair["side_terms"] = [[t for j in side for t in terms[j]] for side in pair["sides"]]
        sizes.append(len(pair["side_terms"][0]) * len(pair["side_terms"][1]))
    end = len(arrays["encoder/centres"]) - sum(sizes)
    for pair, size in zip(pairs, sizes, strict=True):
        added.append(pair | {"kind": "pair", "terms": list(range(end, end + size))})
        end += size
    model["expansions"].sort(key=lambda each: each["column"])
    model["added"] = added


def _to_format_3(manifest: dict[str, Any], arrays: dict[str, Array]) -> None:
    if "notes" not in manifest:
        notes = map(_format_1_note, manifest["facts"]["notes"])
        manifest["notes"] = [{"kind": n.kind, "severity": n.severity, "columns": []} for n in notes]
    for name in ("terms/is_yes_no", "terms/is_added"):
        if name not in arrays:
            arrays[name] = np.zeros(len(manifest["terms"]), bool)
    arrays["terms/noes"] = np.full(arrays["terms/is_yes_no"].sum(), np.nan)
    arrays["curves/terms"] = arrays["curves/first_term"][:, None] + np.arange(
        arrays["curves/basis"].shape[2]
    )
    if manifest.get("model"):
        model = manifest["model"]
        _added_terms(model, arrays)
        labels = model.get("clusters")
        model["clusters"] = [{"role": "cluster", "labels": labels, "share": 1.0}] if labels else []
        if labels:
            arrays["cluster/intercepts"] = arrays["clusters/intercepts"]


def _to_format_4(model: dict[str, Any], arrays: dict[str, Array]) -> None:
    """In format 3, the last parameter was the sum of the random intercepts' variances."""
    clusters = model["clusters"]
    plain = {"new_variance": 1.0, "covariate": None, "centre": 0.0, "scale": 1.0}
    model["random_effects"] = [
        {"column": model["outcome"][each["role"]], "labels": each["labels"]} | plain
        for each in clusters
    ]
    for at, each in enumerate(clusters):
        arrays[f"random_effects/{at}"] = arrays[f"{each['role']}/intercepts"]
    count = len(model["parameter_names"]) - (1 if clusters else 0)
    model["parameter_names"] = model["parameter_names"][:count]
    for folder in ("draws", "spread"):
        if f"{folder}/parameters" in arrays:
            parameters, total = np.split(arrays[f"{folder}/parameters"], [count], axis=-1)
            arrays[f"{folder}/parameters"] = parameters
            arrays[f"{folder}/variances"] = total * [each["share"] for each in clusters]


def migrate(manifest: dict[str, Any], arrays: dict[str, Array]) -> None:
    """In place."""
    if manifest["format_version"] < 3:
        _to_format_3(manifest, arrays)
    if manifest["format_version"] < 4 and manifest.get("model"):
        _to_format_4(manifest["model"], arrays)
