"""Writes values.json, with scikit-learn 1.9.1 and GPy 1.16.1: python make.py > values.json

Gradients are in the logs of sds, lengths and so on, in uq's order, with the noise sd last. The
peers' own jitter is taken out, so that all three work on the same matrices.
"""

import json

import GPy
import numpy as np
from GPy.inference.latent_function_inference import FITC, Laplace, VarDTC
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

i = np.arange(40)
x = np.c_[2 * np.sin(1.7 * i), 3 * np.cos(0.9 * i) + i / 20]
y = np.sin(x[:, 0]) + 0.3 * x[:, 1] + (37 * i % 101 - 50) / 200
counts = np.round(np.exp(y + 0.5))
points = np.array([[-1.5, -1], [1.2, -1.5], [0, 0.5], [-1, 3], [1.5, 2], [0.3, 4]])
queries = np.array([[0.1, 0.2], [-1.9, 4.0], [5.0, -4.0]])
NOISE, LENGTHS = 0.09, [0.8, 1.5]


def record(evidence, gradient, mean, variance, **more):
    values = dict(gradient=gradient, mean=mean, variance=variance, **more)
    return dict(evidence=float(np.sum(evidence)), **{k: np.ravel(v).tolist() for k, v in values.items()})


def sklearn(kernel, order, factors, known=0.0):
    """`order` and `factors` turn its gradient, in logs of variances and sorted by name, into uq's."""
    gp = GaussianProcessRegressor(kernel + sk.WhiteKernel(NOISE), alpha=known, optimizer=None).fit(x, y)
    evidence, gradient = gp.log_marginal_likelihood(gp.kernel_.theta, eval_gradient=True)
    mean, covariance = gp.predict(queries, return_cov=True)
    gradient = np.r_[gradient[order] * factors, 2 * gradient[-1]]
    return record(evidence, gradient, mean, np.diag(covariance), covariance=covariance - NOISE * np.eye(3))


def gpy(gp):
    kern = gp.kern
    gradient = np.r_[2 * kern.variance * kern.variance.gradient, kern.lengthscale * kern.lengthscale.gradient]
    gaussian = isinstance(gp.likelihood, GPy.likelihoods.Gaussian)
    gradient = np.r_[gradient, 2 * NOISE * gp.likelihood.gradient if gaussian else 0]
    more = dict(inducing_gradient=gp.Z.gradient) if hasattr(gp, "Z") else {}
    return record(gp.log_likelihood(), gradient, *gp.predict_noiseless(queries), **more)


def matern():
    return GPy.kern.Matern52(2, variance=1.69, lengthscale=LENGTHS, ARD=True)


def sparse(method):
    method.const_jitter = 0.0
    likelihood = GPy.likelihoods.Gaussian(variance=NOISE)
    return gpy(GPy.core.SparseGP(x, y[:, None], points.copy(), matern(), likelihood, inference_method=method))


def laplace():
    method = Laplace()
    method._mode_finding_tolerance, method._mode_finding_max_iter = 1e-14, 200
    return gpy(GPy.core.GP(x, counts[:, None], matern(), GPy.likelihoods.Poisson(), inference_method=method))


scale, each = sk.ConstantKernel(1.69), ([0, 1, 2], [2, 1, 1])
exact = {
    "rbf(sd=1.3, length=[0.8, 1.5])": sklearn(scale * sk.RBF(LENGTHS), *each),
    "matern12(sd=1.3, length=[0.8, 1.5])": sklearn(scale * sk.Matern(LENGTHS, nu=0.5), *each),
    "matern32(sd=1.3, length=[0.8, 1.5])": sklearn(scale * sk.Matern(LENGTHS, nu=1.5), *each),
    "matern52(sd=1.3, length=[0.8, 1.5])": sklearn(scale * sk.Matern(LENGTHS, nu=2.5), *each),
    "rational_quadratic(sd=1.3, shared_length=1.1, alpha=0.7)": sklearn(
        scale * sk.RationalQuadratic(1.1, 0.7), [0, 2, 1], [2, 1, 1]
    ),
    "rbf(sd=1.3, shared_length=2) * matern32(sd=2, shared_length=3) + constant(sd=0.5)": sklearn(
        scale * sk.RBF(2.0) * sk.ConstantKernel(4.0) * sk.Matern(3.0) + sk.ConstantKernel(0.25),
        [0, 1, 2, 3, 4],
        [2, 1, 2, 1, 2],
    ),
}

# GPy's periodic kernel has a half where uq's has a 2, and its exact GP adds 1e-8 to the noise.
periodic = GPy.kern.StdPeriodic(2, 1.69, [2.0, 3.0], np.array(LENGTHS) / 2, ARD1=True, ARD2=True)
linear = GPy.kern.Linear(1, variances=0.16, active_dims=[1])
mixed = GPy.models.GPRegression(x, y[:, None], periodic + linear, noise_var=NOISE - 1e-8)
periodic, linear = mixed.kern.parts
parts = [(2, periodic.variance), (1, periodic.lengthscale), (1, periodic.period), (2, linear.variances)]
gradient = np.concatenate([f * p.values * p.gradient for f, p in parts] + [2 * NOISE * mixed.likelihood.gradient])
exact["periodic(sd=1.3, length=[0.8, 1.5], period=[2, 3]) + linear(b, slope=0.4, origin=0)"] = record(
    mixed.log_likelihood(), gradient, mixed.predict(queries)[0], mixed.predict_noiseless(queries)[1] + NOISE
)

known = 0.1 * (1 + i % 4)
values = dict(
    x=x.ravel().tolist(),
    y=y.tolist(),
    counts=counts.tolist(),
    known_noise_sds=known.tolist(),
    points=points.ravel().tolist(),
    queries=queries.ravel().tolist(),
    exact=exact,
    known_noise=sklearn(scale * sk.Matern(LENGTHS, nu=2.5), *each, known=known**2),
    vfe=sparse(VarDTC()),
    fitc=sparse(FITC()),
    poisson=laplace(),
)
print("{\n" + ",\n".join(f'"{name}": {json.dumps(value)}' for name, value in values.items()) + "\n}")
