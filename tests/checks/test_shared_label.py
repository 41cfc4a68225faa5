"""One label for two people, and the tables that only look so."""

import numpy as np
import pandas as pd
import pytest
from flawed_data import notes_of

import bayesrank

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")

_rng = np.random.default_rng(0)
PERSON = np.arange(360) // 6
VISITS = pd.DataFrame({"person": PERSON, "dose": _rng.normal(size=360)})
Y = VISITS.dose / 2 + _rng.normal(size=60)[PERSON] + _rng.normal(size=360) / 2
SEX = np.where(PERSON % 3, "f", "m")
HEIGHT, SCHOOLING = _rng.normal(size=60)[PERSON], (PERSON * 7 % 11)
MERGED = np.where(PERSON == 4, 3, PERSON)


def found(y=Y, **columns):
    options = {"draws": 50, "chains": 1, "rng": 0, "nonlinear": False, "interactions": False}
    ranking = bayesrank.rank(VISITS.assign(**columns), y, cluster="person", **options)
    return " ".join(note.text for note in notes_of(ranking, "shared_label"))


def test_traits_that_change_under_one_label():
    assert "one person: '3'. There the rows differ in 'sex'" in found(person=MERGED, sex=SEX)
    assert "'height', 'schooling'" in found(person=MERGED, height=HEIGHT, schooling=SCHOOLING)


def test_labels_that_start_again():
    restarted = {"person": PERSON % 20, "site": PERSON // 20}
    assert "start again" in found(**restarted)
    assert "start again" in found(VISITS.dose + np.cos(np.arange(360)), **restarted, sex=SEX)


def test_people_move_and_have_rare_events():
    town = np.where(np.arange(360) == 5, 1, PERSON % 12)
    assert not found(town=town, town_size=np.sqrt(town))
    is_event = np.isin(np.arange(360), [7, 100])
    assert not found(fell=is_event, admitted=is_event | (PERSON == 30))


def test_the_same_people_at_every_site_and_classes_of_both_sexes():
    assert not found(site=np.arange(360) % 3, sex=SEX)
    assert not found(sex=np.arange(360) % 2)
