"""NumPyro's NUTS on the logistic horseshoe posterior. nuts.py runs this, and it needs no bayesrank.

python benchmarks/nuts_peer.py PROBLEM.npz RESULT.npz
"""

import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import NUTS

SLAB, INTERCEPT_SD = 5.0, 100.0


def horseshoe(X, y, squared_steps):
    """The horseshoe model, non-centred. The slab caps the effect of each column's step."""
    n, p = X.shape
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    slab_precisions = squared_steps / SLAB**2
    expected = n / 10
    tau_scale = expected / (p - expected) if expected < p / 2 else 1.0

    def model():
        tau = numpyro.sample("tau", distributions.HalfCauchy(tau_scale))
        local = numpyro.sample("local", distributions.HalfCauchy(jnp.ones(p)))
        z = numpyro.sample("z", distributions.Normal(jnp.zeros(p)))
        intercept = numpyro.sample("intercept", distributions.Normal(0, INTERCEPT_SD))
        # τλ is for a column of unit length, and these have length √n.
        beta = z / jnp.sqrt(n / (tau * local) ** 2 + slab_precisions)
        numpyro.deterministic("coefs", beta / X.std(axis=0))
        logits = intercept + jnp.asarray(standard) @ beta
        numpyro.sample("y", distributions.Bernoulli(logits=logits), obs=y)

    return model


def main(problem_file, result_file):
    numpyro.enable_x64()
    problem = np.load(problem_file)
    warm_up, draws = int(problem["warm_up"]), int(problem["draws"])
    model = horseshoe(problem["X"], problem["y"], problem["squared_steps"])
    kernel = NUTS(model, target_accept_prob=float(problem["accept"]))
    first = kernel.init(jax.random.PRNGKey(int(problem["seed"])), warm_up, None, (), {})

    def step(state, _):
        state = kernel.sample(state, (), {})
        return state, (state.z, state.diverging)

    # Compiling ahead keeps it out of the time without running the chain twice.
    chain = jax.jit(lambda state: jax.lax.scan(step, state, length=warm_up + draws)[1])
    compiled = chain.lower(first).compile()
    start = time.process_time()
    points, diverging = jax.block_until_ready(compiled(first))
    seconds = time.process_time() - start
    coefs = jax.vmap(kernel.postprocess_fn((), {}))(points)["coefs"]
    np.savez(result_file, seconds=seconds, coefs=coefs[warm_up:], diverging=diverging[warm_up:])


if __name__ == "__main__":
    main(*sys.argv[1:])
