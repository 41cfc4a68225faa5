"""Public tables of 5,000 rows or more, and a simulated one of any height."""

import numpy as np
import pandas as pd
from public_tables import from_r
from scipy.special import expit

GRADES = ["grade", "sub_grade"]
#: The R package, the name, the target, and what to drop.
TABLES = {
    "flights": ("nycflights13", "flights", "arr_delay", []),
    "Fertility": ("AER", "Fertility", "morekids", []),
    "military": ("openintro", "military", "gender", []),
    "diamonds": ("ggplot2", "diamonds", "cut", []),
    "loans": ("openintro", "loans_full_schema", "interest_rate", GRADES),
    "mlc_churn": ("modeldata", "mlc_churn", "churn", []),
    "nafld1": ("survival", "nafld1", "futime", ["id", "case.id"]),
    "wa_churn": ("modeldata", "wa_churn", "churn", []),
    "lending_club": ("modeldata", "lending_club", "Class", []),
    "Default": ("ISLR", "Default", "default", []),
    "CPS1988": ("AER", "CPS1988", "wage", []),
    "CPSSW8": ("AER", "CPSSW8", "earnings", []),
    "HealthInsurance": ("AER", "HealthInsurance", "insurance", []),
    "DoctorVisits": ("AER", "DoctorVisits", "visits", []),
    "nassCDS": ("DAAG", "nassCDS", "dead", ["caseid", "injSeverity", "weight"]),
    "GSSvocab": ("carData", "GSSvocab", "vocab", []),
    "Arrests": ("carData", "Arrests", "released", []),
    "HI": ("Ecdat", "HI", "whi", []),
}
FLIGHT_COLUMNS = ["month", "day", "hour", "carrier", "origin", "dest", "distance"]
MOST_MILITARY = 300_000


def simulated(n_rows, n_numbers=40, n_categories=10):
    """Two classes, from five numbers, a curve and two categories."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((n_numbers, n_rows)).T).add_prefix("x")
    eta = X.iloc[:, :5] @ np.linspace(0.6, 0.1, 5) + 0.2 * X["x5"] ** 2 - 1
    for at in range(n_categories):
        count = 3 + 3 * at
        codes = rng.integers(count, size=n_rows)
        X[f"c{at}"] = pd.Categorical.from_codes(codes, [f"level {k}" for k in range(count)])
        eta += rng.normal(0, 0.3, count)[codes] if at in (1, 6) else 0
    return X, pd.Series(rng.random(n_rows) < expit(eta), name="y"), {}


def load_tall(name):
    """X, y and any further arguments of `rank`. A number names a simulated table of that height."""
    if name.isdigit():
        return simulated(int(name))
    package, item, target, dropped = TABLES[name]
    frame = from_r(package, item).drop(columns=dropped).dropna(subset=target)
    if name == "military":
        frame = frame.sample(MOST_MILITARY, random_state=0)
    frame = frame.reset_index(drop=True)
    X, y = frame.drop(columns=target), frame[target]
    if name == "flights":
        return X[FLIGHT_COLUMNS], y > 15, {}
    return X, y, {"event": "status"} if name == "nafld1" else {}
