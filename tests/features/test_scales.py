import numpy as np
import pytest

from bayesrank.read.columns.scales import scale_order

SCALES = [
    "Strongly disagree/Disagree/Neutral/Agree/Strongly agree",
    "Disagree strongly/Disagree a little/Neither agree nor disagree/Agree a little/Agree strongly",
    "very_dissatisfied/somewhat_dissatisfied/somewhat_satisfied/satisfied/very_satisfied",
    "Not at all important/Not very important/Slightly important/Very important/Extremely important",
    "Not too happy/Fairly happy/Very happy",
    "Strongly oppose/Oppose/Support/Strongly support",
    "Much worse/Worse/About the same/Better/Much better",
    "Never/Rarely/Sometimes/Often/Very often/Always",
    "Very poor/Poor/Fair/Good/Very good/Excellent",
    "very low/low/medium/high/very high",
    "NONE/MILD/MODERATE/SEVERE",
    "Not at all/A little/Somewhat/Very much",
]


@pytest.mark.parametrize("scale", SCALES)
def test_a_known_scale_is_put_in_order(scale):
    steps = scale.split("/")
    assert scale_order(sorted(steps)) == steps
    assert scale_order(np.random.default_rng(0).permutation(steps).tolist()) == steps


def test_non_answers_have_no_place():
    labels = ["Agree", "Disagree", "Don't know", "Neutral", "Not sure", "Prefer not to say"]
    assert scale_order(labels) == ["Disagree", "Neutral", "Agree"]


@pytest.mark.parametrize(
    "labels",
    [
        "red/green/blue",
        "low/high/Don't know",
        "low/medium/high/purple",
        "low/medium/moderate/high",
        "Never/Good/High",
        "employed/unemployed/retired",
        "Agree/Disagree/Very likely",
        "never/former/current",
    ],
)
def test_other_labels_are_no_scale(labels):
    assert scale_order(labels.split("/")) is None
