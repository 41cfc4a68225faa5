"""Every repair that the default makes to public tables, to be read for false alarms."""

import argparse
import warnings

from public_tables import TABLES, from_r, load_table
from revisions import in_parallel, print_header, print_row

import bayesrank
from bayesrank.results.ranking import contents_of

REPAIRS = {"far_values", "missing_code", "repeated_rows", "repeated_ids", "cancelling"}
MORE = {
    "mtcars": ("datasets", "mtcars", "mpg"),
    "swiss": ("datasets", "swiss", "Fertility"),
    "birthwt": ("MASS", "birthwt", "bwt"),
    "UScrime": ("MASS", "UScrime", "y"),
    "Pima": ("MASS", "Pima.te", "type"),
    "Affairs": ("AER", "Affairs", "rating"),
    "HousePrices": ("AER", "HousePrices", "price"),
    "Prestige": ("carData", "Prestige", "prestige"),
    "Salaries": ("carData", "Salaries", "salary"),
    "penguins": ("modeldata", "penguins", "body_mass_g"),
}


def repairs(name):
    warnings.simplefilter("ignore")
    X, y = (from_r(*MORE[name][:2]), MORE[name][2]) if name in MORE else load_table(name)
    notes = contents_of(bayesrank.rank(X, y, draws=200, chains=2, rng=0, n_jobs=1)).facts.notes
    return [note.text for note in notes if note.kind in REPAIRS or "codes for" in note.text]


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    names = [*TABLES, *MORE]
    print_header(f"Of {len(names)} tables", "Note")
    for name, notes in zip(names, in_parallel(repairs, [[name] for name in names]), strict=True):
        for text in notes:
            print_row(name, text)
    flights = from_r("nycflights13", "flights")
    flights = flights[["arr_delay", "dep_delay", "distance", "air_time", "hour"]].dropna()
    ranking = bayesrank.rank(flights, "arr_delay", rng=0)
    print(f"\nThe chance of being first, on flights:\n{ranking.prob_top(1).to_string()}")
