"""Without shrinkage, each design gives the estimates and standard errors that R does.

The figures are maximum-likelihood fits by R's survival, MASS, lme4 and stats packages.
"""

import numpy as np
import pandas as pd
import pytest

import bayesrank

# For each data set: the target, the design, and each term's estimate and standard error.
STUDIES = {
    "pbc": (
        "time",
        {"event": "status", "positive": 2, "missing": "drop"},
        {
            "age": (0.039604, 0.007673),
            "log bili": (0.86303, 0.08295),
            "log albumin": (-2.4966, 0.6528),
            "log protime": (2.3856, 0.7688),
            "edema": (0.8946, 0.2717),
        },
    ),
    "gbsg": (
        "rfstime",
        {"event": "status", "strata": "meno"},
        {
            "size": (0.0073303, 0.003914),
            "grade": (0.28296, 0.1061),
            "nodes": (0.050472, 0.007475),
            "pgr": (-0.0022175, 0.0005539),
            "hormon": (-0.33854, 0.1289),
        },
    ),
    "heart": (
        "stop",
        {"event": "event", "entry": "start"},
        {
            "age": (0.027152, 0.01372),
            "year": (-0.14612, 0.07047),
            "surgery": (-0.63584, 0.3672),
            "transplant": (-0.011896, 0.3136),
        },
    ),
    "housing": (
        "Sat",
        {"family": "ordinal", "frequency": "Freq"}
        | {"reference": {"Infl": "Low", "Type": "Tower", "Cont": "Low"}},
        {
            "Infl[Medium]": (0.56639, 0.1047),
            "Infl[High]": (1.2888, 0.1272),
            "Type[Apartment]": (-0.57235, 0.1192),
            "Type[Atrium]": (-0.36619, 0.1552),
            "Type[Terrace]": (-1.091, 0.1515),
            "Cont[High]": (0.36028, 0.09554),
            "(cut_1)": (-0.49614, 0.1248),
            "(cut_2)": (0.69071, 0.1255),
        },
    ),
    "sleepstudy": (
        "Reaction",
        {"cluster": "Subject"},
        {"(intercept)": (251.41, 9.747), "Days": (10.467, 0.8042)},
    ),
    "cbpp": (
        "incidence",
        {"trials": "size", "cluster": "herd", "reference": {"period": 1}},
        {
            "(intercept)": (-1.3983, 0.2312),
            "period[2]": (-0.99192, 0.3032),
            "period[3]": (-1.1282, 0.3228),
            "period[4]": (-1.5797, 0.422),
        },
    ),
    "infert": (
        "case",
        {"strata": "stratum"},
        {"spontaneous": (1.9859, 0.3524), "induced": (1.409, 0.3607)},
    ),
    "insurance": (
        "Claims",
        {"exposure": "Holders", "reference": {"District": 1, "Group": "<1l", "Age": "<25"}},
        {
            "(intercept)": (-1.8217, 0.07679),
            "District[2]": (0.025868, 0.04302),
            "District[3]": (0.038524, 0.05051),
            "District[4]": (0.23421, 0.06167),
            "Group[1-1.5l]": (0.16134, 0.05053),
            "Group[1.5-2l]": (0.39281, 0.055),
            "Group[>2l]": (0.56341, 0.07232),
            "Age[25-29]": (-0.19101, 0.08286),
            "Age[30-35]": (-0.34495, 0.08137),
            "Age[>35]": (-0.53667, 0.06996),
        },
    ),
}


def read(data_dir, name):
    frame = pd.read_csv(data_dir / "studies" / f"{name}.csv")
    if name == "pbc":
        frame = frame.join(np.log(frame[["bili", "albumin", "protime"]]).add_prefix("log "))
    if name == "housing":
        frame["Sat"] = pd.Categorical(frame["Sat"], ["Low", "Medium", "High"], ordered=True)
    return frame


def draws_by_term(ranking):
    """With the intercept and the cut points for a row of zeros, as R gives them."""
    contents = ranking._contents
    model, coefs = contents.predictor, ranking.coef_draws
    draws = dict(zip(ranking.coef_names, np.moveaxis(coefs, 2, 0), strict=True))
    intercept = model.centre + model.scale * contents.draws.shared["intercepts"].sum(axis=2)
    draws["(intercept)"] = intercept - coefs @ model.encoder.centres
    for at, name in enumerate(model.parameter_names):
        draws[f"({name})"] = contents.draws.shared["parameters"][..., at] - draws["(intercept)"]
    return draws


@pytest.mark.parametrize("name", STUDIES)
def test_unshrunk_effects_match(data_dir, name):
    (target, design, expected), frame = STUDIES[name], read(data_dir, name)
    columns = list(dict.fromkeys(term.split("[")[0] for term in expected if term[0] != "("))
    roles = [value for value in design.values() if isinstance(value, str) and value in frame]
    # Something has to be ranked. This prior holds its effect at zero.
    frame = frame[[target, *roles, *columns]]
    frame = frame.assign(idle=np.random.default_rng(0).normal(size=len(frame)))
    prior = bayesrank.priors.Ridge(slab=1e-4)
    ranking = bayesrank.rank(
        frame,
        target,
        adjust=columns,
        prior=prior,
        draws=6000,
        rng=0,
        nonlinear=False,
        interactions=False,
        robust="weights" in design,
        **design,
    )
    draws, (estimates, errors) = draws_by_term(ranking), np.transpose(list(expected.values()))
    shifts = (np.array([np.median(draws[term]) for term in expected]) - estimates) / errors
    ratios = np.array([draws[term].std() for term in expected]) / errors
    print(
        f"{name}: {np.abs(shifts).max():.2f} errors off, {ratios.min():.2f} to {ratios.max():.2f}"
    )
    assert np.abs(shifts).max() < 0.3
    assert np.abs(ratios - 1).max() < 0.2


@pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")
@pytest.mark.parametrize(
    ("name", "target", "options", "advice"),
    [
        ("pbc", "status", {"missing": "drop"}, "event='status'"),
        ("gbsg", "rfstime", {"family": "gaussian"}, "event='status'"),
        ("pbcseq", "albumin", {"missing": "drop", "robust": False}, "cluster='id'"),
        ("sleepstudy", "Reaction", {"robust": False}, "cluster='Subject'"),
        ("housing", "Sat", {}, "frequency='Freq'"),
        ("infert", "case", {"adjust": "stratum", "categorical": "stratum"}, "strata='stratum'"),
    ],
)
def test_a_forgotten_design_is_named(data_dir, name, target, options, advice):
    ranking = bayesrank.rank(read(data_dir, name), target, draws=20, chains=1, rng=0, **options)
    assert any(advice in text for text in ranking.warnings)
