"""Times a peer's batch GP: batch_gp.py PEER JOB FILE ROWS SIZE.

FILE has a header and the target last, and its first ROWS rows are for training. Prints the median time in
seconds and a figure to check the work by.

    evidence    the log evidence and its gradient               the log evidence
    predict     means and variances of the next SIZE rows       the sum of mean² + variance
    bound       the VFE bound and its gradient, SIZE points     the bound
    fit         a whole exact fit, Matérn 5/2                   the NLL of the other rows
    sparse-fit  a whole fit that moves SIZE points, RBF         the NLL of the other rows

The first three use an RBF kernel of variance 1 with a length of 2 for each input, and noise sd 0.1.
"""

import sys
import time
import warnings

import numpy as np

warnings.simplefilter("ignore")
peer, job, file, rows, size = *sys.argv[1:4], *map(int, sys.argv[4:])
table = np.loadtxt(file, delimiter=",", skiprows=1)
scale = 1.0
if job.endswith("fit"):
    spread = table[:rows].std(axis=0)
    table, scale = (table - table[:rows].mean(axis=0)) / spread, spread[-1]
x, y = np.ascontiguousarray(table[:rows, :-1]), table[:rows, -1].copy()
rest, inputs = np.ascontiguousarray(table[rows:, :-1]), x.shape[1]

# A sparse fit is timed until its test NLL reaches this.
GOAL = -0.29


def typical(work):
    began, times = time.perf_counter(), []
    while len(times) < 3 or time.perf_counter() - began < 0.5:
        start = time.perf_counter()
        figure = work()
        times.append(time.perf_counter() - start)
    return np.median(times), float(figure)


def once(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def nll(mean, variance):
    mean, variance = np.ravel(mean), np.ravel(variance)
    terms = np.log(2 * np.pi * variance) + (table[rows:, -1] - mean) ** 2 / variance
    return terms.mean() / 2 + np.log(scale)


def total(mean, variance):
    return (mean**2 + variance).sum()


def sklearn():
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

    if job == "fit":
        gp = GaussianProcessRegressor(ConstantKernel() * Matern(np.ones(inputs), nu=2.5) + WhiteKernel(0.1))
        seconds = once(lambda: gp.fit(x, y))
        mean, sd = gp.predict(rest, return_std=True)
        return seconds, nll(mean, sd**2)
    kernel = ConstantKernel() * RBF(np.full(inputs, 2.0)) + WhiteKernel(0.01)
    gp = GaussianProcessRegressor(kernel, optimizer=None).fit(x, y)
    if job == "evidence":
        return typical(lambda: gp.log_marginal_likelihood(kernel.theta, True, clone_kernel=False)[0])

    def predict():
        mean, sd = gp.predict(rest[:size], return_std=True)
        return total(mean, sd**2)

    return typical(predict)


def gpy():
    import GPy

    if job == "fit":
        gp = GPy.models.GPRegression(x, y[:, None], GPy.kern.Matern52(inputs, ARD=True), noise_var=0.1)
        return once(gp.optimize), nll(*gp.predict(rest))
    if job == "sparse-fit":
        return gpy_sparse_fit(GPy)
    kernel = GPy.kern.RBF(inputs, lengthscale=np.full(inputs, 2.0), ARD=True)
    if job == "bound":
        gp = GPy.models.SparseGPRegression(x, y[:, None], kernel, Z=x[:size].copy())
    else:
        gp = GPy.models.GPRegression(x, y[:, None], kernel)
    gp.likelihood.variance = 0.01
    if job == "predict":
        return typical(lambda: total(*gp.predict(rest[:size])))
    return typical(lambda: -gp._objective_grads(gp.optimizer_array + 1e-12)[0])


def gpy_sparse_fit(GPy):
    """GPy's own optimiser, with the clock stopped while the test rows are scored."""
    from scipy.optimize import minimize

    start = time.perf_counter()
    points = x[np.random.default_rng(0).choice(rows, size, replace=False)]
    gp = GPy.models.SparseGPRegression(x, y[:, None], GPy.kern.RBF(inputs, ARD=True), Z=points)
    outcome = {"paused": 0.0}

    def score(_):
        outcome["seconds"] = time.perf_counter() - start - outcome["paused"]
        outcome["paused"] += once(lambda: outcome.update(nll=nll(*gp.predict(rest))))
        if outcome["nll"] <= GOAL:
            raise StopIteration

    minimize(gp._objective_grads, gp.optimizer_array, jac=True, method="L-BFGS-B", callback=score, options={"maxiter": 300})
    return outcome["seconds"], outcome["nll"]


def gpytorch():
    import gpytorch
    import torch

    torch.set_default_dtype(torch.float64)
    train, targets = torch.from_numpy(x), torch.from_numpy(y)
    noise = gpytorch.likelihoods.GaussianLikelihood()
    kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=inputs))
    noise.noise, kernel.outputscale, kernel.base_kernel.lengthscale = 0.01, 1.0, 2.0
    if job == "bound":
        kernel = gpytorch.kernels.InducingPointKernel(kernel, train[:size].clone(), noise)

    class Model(gpytorch.models.ExactGP):
        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(torch.zeros(len(x)), self.kernel(x))

    gp = Model(train, targets, noise)
    gp.kernel = kernel

    def evidence():
        gp.zero_grad()
        value = gpytorch.mlls.ExactMarginalLogLikelihood(noise, gp)(gp(train), targets) * rows
        value.backward()
        return value.item()

    def predict():
        # In batches, since it would otherwise form the queries' joint covariance.
        with torch.no_grad():
            parts = (noise(gp(part)) for part in torch.from_numpy(rest[:size]).split(1000))
            return sum(total(part.mean, part.variance) for part in parts)

    with gpytorch.settings.max_cholesky_size(100_000):
        gp.train(job != "predict")
        return typical(predict if job == "predict" else evidence)


print(*{"scikit-learn": sklearn, "GPy": gpy, "GPyTorch": gpytorch}[peer]())
