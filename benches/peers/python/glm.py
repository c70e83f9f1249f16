"""Times a peer's GLM: glm.py PEER JOB FILE INPUTS.

FILE holds little-endian doubles: the rows of inputs, and then the targets. Prints the median time in
seconds and a figure to check the work by.

    logistic, poisson  a fit to a gradient of 1e-8, with standard errors where the peer has them
                                                                  the first input's coefficient
    sgd                one pass of logistic SGD                   the mean log loss
    online             one Bayesian linear update, with a forecast   the first input's coefficient
    line, origin       least squares with or without an intercept; prints its coefficients instead
"""

import sys
import time
import warnings

import numpy as np

warnings.simplefilter("ignore")
peer, job, path, inputs = sys.argv[1:4] + [int(sys.argv[4])]
values = np.fromfile(path, "<f8")
rows = len(values) // (inputs + 1)
x, y = values[: rows * inputs].reshape(rows, inputs), values[rows * inputs :]


def scikit_learn():
    from sklearn.linear_model import LogisticRegression, PoissonRegressor, SGDClassifier

    if job == "sgd":
        # Its default schedule is far less accurate in one pass.
        model = SGDClassifier("log_loss", penalty=None, learning_rate="constant", eta0=2e-4, max_iter=1, tol=None, shuffle=False)
        return lambda: model.fit(x, y)
    newton = dict(solver="newton-cholesky", tol=1e-8)
    model = LogisticRegression(C=np.inf, **newton) if job == "logistic" else PoissonRegressor(alpha=0, **newton)
    return lambda: model.fit(x, y).coef_.ravel()[0]


def glum():
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(family="binomial" if job == "logistic" else "poisson", alpha=0, gradient_tol=1e-8)

    def fit():
        model.fit(x, y).std_errors(x, y, robust=False)
        return model.coef_[0]

    return fit


def statsmodels():
    import statsmodels.api as sm

    design = x if job == "origin" else sm.add_constant(x)
    if job in ("line", "origin"):
        print(*sm.OLS(y, design).fit().params)
        sys.exit()
    family = sm.families.Binomial() if job == "logistic" else sm.families.Poisson()

    def fit():
        found = sm.GLM(y, design, family).fit(tol=1e-8)
        return found.params[1] + 0 * found.bse[1]

    return fit


def river():
    from river.linear_model import BayesianLinearRegression

    records = [dict(enumerate(row + [1.0])) for row in x.tolist()]

    def learn():
        model = BayesianLinearRegression(alpha=1e-6)
        for record, target in zip(records, y.tolist()):
            model.predict_dist_one(record)
            model.learn_one(record, target)
        return model.predict_one({**dict.fromkeys(records[0], 0.0), 0: 1.0})

    return learn


work = globals()[peer.replace("-", "_")]()
began, times = time.perf_counter(), []
while time.perf_counter() - began < (0.5 if len(times) >= 3 else 5):
    start = time.perf_counter()
    figure = work()
    times.append(time.perf_counter() - start)
if job == "sgd":
    figure = np.logaddexp(0, (1 - 2 * y) * figure.decision_function(x)).mean()
print(np.median(times), figure)
