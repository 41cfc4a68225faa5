"""The global scale moves freely where the data hardly see it."""

import geweke
import numpy as np
import pytest
from geweke import LIMIT, only, worst_z
from responses import response_of

from bayesrank._support.workers import SERIAL
from bayesrank.design import Design
from bayesrank.families import FAMILIES
from bayesrank.priors import Horseshoe, Lasso
from bayesrank.samplers.clock import Clock
from bayesrank.samplers.diagnostics import diagnose
from bayesrank.samplers.model import Model
from bayesrank.samplers.run import Chains


def worst_z_alone(prior, family):
    def alone(tuning):
        return only(tuning, "rescale_centred")

    return worst_z(prior, family, "whole", collinear=True, grouped=True, retune=alone)


@pytest.mark.parametrize(("family", "slab"), [("gaussian", None), ("multinomial", 0.2)])
def test_the_move_alone_keeps_the_posterior(family, slab):
    assert worst_z_alone(Horseshoe(slab=slab), family) < LIMIT


def test_the_move_with_the_wrong_prior_of_the_local_scales_fails(monkeypatch):
    geweke.flatten_local_prior(monkeypatch)
    assert worst_z_alone(Lasso(slab=0.2), "gaussian") > LIMIT


def test_the_scale_mixes_when_the_slab_caps_many_separable_classes():
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(30), 10)
    values = rng.normal(size=(30, 3))[codes]
    values -= values.mean(axis=0)
    design = Design.of(values / np.linalg.norm(values, axis=0))
    response = response_of(FAMILIES["multinomial"], codes.astype(float), 0.0)
    model = Model.of(design, np.empty((0, len(codes))), response, Horseshoe(slab=1))
    chains = Chains([model], 2, np.random.SeedSequence(0), SERIAL)
    chains.warm_up(500, Clock(None))
    log_taus = [[], []]
    for stream, batch in chains.advance(500, 1, warming_up=False):
        log_taus[stream].extend(batch.monitors[:, :1])
    assert diagnose(np.array(log_taus)).ess[0] > 100
