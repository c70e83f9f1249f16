"""Writes values.json with MAPIE 1.6 and SciPy 1.17."""

import json
from pathlib import Path

import numpy as np
from mapie.classification import SplitConformalClassifier
from mapie.conformity_scores import ResidualNormalisedScore
from mapie.regression import SplitConformalRegressor
from scipy import integrate, stats
from sklearn.linear_model import LinearRegression, LogisticRegression

random = np.random.default_rng(1)
x = random.uniform(0, 2, (190, 2))
y = x @ [1, -2] + (0.2 + x[:, 0]) * random.standard_t(4, 190)
classes = np.digitize(y, [-2, 0])
train, held, test = slice(100), slice(100, 183), slice(183, None)

mean = LinearRegression().fit(x[train], y[train])
sd = LinearRegression().fit(x[train], 0.3 + x[train, 0])
classifier = LogisticRegression().fit(x[train], classes[train])
levels = [0.5, 0.8, 0.9, 0.95]


def intervals(score):
    mapie = SplitConformalRegressor(mean, levels, score).conformalize(x[held], y[held])
    return mapie.predict_interval(x[test])[1].transpose(2, 0, 1).tolist()


def crps(distribution, y):
    below = integrate.quad(lambda t: distribution.cdf(t) ** 2, -np.inf, y)[0]
    return below + integrate.quad(lambda t: distribution.sf(t) ** 2, y, np.inf)[0]


sets = SplitConformalClassifier(classifier, levels, "lac").conformalize(x[held], classes[held]).predict_set(x[test])[1]
student = [stats.t(5, centre, scale) for centre, scale in zip(mean.predict(x[held]), sd.predict(x[held]))]
values = {
    "levels": levels,
    "means": mean.predict(x[100:]).tolist(),
    "sds": sd.predict(x[100:]).tolist(),
    "y": y[held].tolist(),
    "absolute": intervals("absolute"),
    "scaled": intervals(ResidualNormalisedScore(sd, prefit=True)),
    "probabilities": classifier.predict_proba(x[100:]).tolist(),
    "classes": classes[held].tolist(),
    "sets": sets.transpose(2, 0, 1).tolist(),
    "nll": -np.mean([own.logpdf(y) for own, y in zip(student, y[held])]),
    "crps": np.mean([crps(own, y) for own, y in zip(student, y[held])]),
    "pit": (np.histogram([own.cdf(y) for own, y in zip(student, y[held])], 20, (0, 1))[0] / 83).tolist(),
}
Path(__file__).with_name("values.json").write_text(json.dumps(values) + "\n")
