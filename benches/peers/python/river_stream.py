"""river on a CSV file whose target is last.

stream.py time FILE        seconds a row to read, forecast, learn and write, start-up excluded; the RMSE
stream.py score FILE       the best 95% interval score of its linear models
stream.py score-all FILE   the same, with its adaptive forest
stream.py logistic FILE    the best log loss of its logistic regression
"""

import bisect
import collections
import csv
import math
import os
import sys
import time

from river import forest, linear_model, optim, preprocessing

WARM_UP = 500


def rows(path):
    with open(path, newline="") as file:
        reader = csv.reader(file)
        names = next(reader)[:-1]
        for row in reader:
            *inputs, target = map(float, row)
            yield dict(zip(names, inputs)), target


def seconds_per_row(path):
    """With point forecasts only, which is river at its fastest."""
    model = preprocessing.StandardScaler() | linear_model.BayesianLinearRegression()
    start, pairs = time.perf_counter(), []
    with open(os.devnull, "w") as output:
        for count, (x, y) in enumerate(rows(path), 1):
            forecast = model.predict_one(x)
            model.learn_one(x, y)
            output.write(f"{y},{forecast}\n")
            pairs.append((y, forecast))
    seconds = (time.perf_counter() - start) / count
    return seconds, math.dist(*zip(*pairs[WARM_UP:])) / math.sqrt(count - WARM_UP)


def interval_score(path, model, lagged):
    """Intervals come from the quantiles of the last 500 residuals."""
    recent, ordered, scores, previous = collections.deque(), [], [], 0.0
    for index, (x, y) in enumerate(rows(path)):
        if lagged:
            x["previous target"], previous = previous, y
        residual = y - model.predict_one(x)
        model.learn_one(x, y)
        if index >= WARM_UP:
            lower, upper = ordered[12], ordered[-13]
            scores.append(upper - lower + 40 * max(lower - residual, residual - upper, 0))
            ordered.remove(recent.popleft())
        recent.append(residual)
        bisect.insort(ordered, residual)
    return sum(scores) / len(scores)


def best_score(path, with_forest):
    models = [linear_model.LinearRegression, linear_model.BayesianLinearRegression]
    if with_forest:
        models.append(lambda: forest.ARFRegressor(seed=0))
    return min(
        interval_score(path, preprocessing.StandardScaler() | model(), lagged)
        for model in models
        for lagged in (False, True)
    )


def log_loss(path, step, lagged):
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression(optim.SGD(step), intercept_lr=step)
    losses, previous = [], 0.0
    for x, y in rows(path):
        if lagged:
            x["previous target"], previous = previous, y
        losses.append(-math.log(max(model.predict_proba_one(x)[y == 1], 1e-15)))
        model.learn_one(x, y == 1)
    return sum(losses[WARM_UP:]) / len(losses[WARM_UP:])


if __name__ == "__main__":
    job, path = sys.argv[1:]
    if job == "logistic":
        print(min(log_loss(path, step, lagged) for step in (0.01, 0.03, 0.1, 0.3, 1) for lagged in (False, True)))
    elif job == "time":
        print(*seconds_per_row(path))
    else:
        print(best_score(path, job == "score-all"))
