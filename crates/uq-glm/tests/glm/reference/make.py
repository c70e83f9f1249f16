"""Writes values.json: statsmodels' and SciPy's results on seeded rows. Run it from this folder."""

import json
import warnings

import numpy as np
import statsmodels.api as sm
from scipy import optimize, stats
from sklearn.linear_model import ElasticNet

warnings.simplefilter("ignore")
random = np.random.default_rng(1)
N = 40
x = np.round(random.uniform(0, 1, (N, 2)) * [1, 50], 3)
design = sm.add_constant(x)
offsets = np.round(random.uniform(0, 0.05, N), 3)
weights = np.round(random.uniform(0.5, 2, N), 2)
frequencies = random.integers(1, 4, N).astype(float)
trials = random.integers(5, 20, N).astype(float)
mean = 4 + 3 * x[:, 0] + 0.04 * x[:, 1]
claims = random.poisson(mean / 3)
F, L = sm.families, sm.families.links
LINKS = {"Identity": L.Identity, "Log": L.Log, "Logit": L.Logit, "Probit": L.Probit,
         "Cloglog": L.CLogLog, "Inverse": L.InversePower, "Sqrt": L.Sqrt}
POSITIVE = ["Log", "Identity", "Inverse", "Sqrt"]
FAMILIES = [
    ("Gaussian", F.Gaussian, np.round(mean + random.normal(size=N), 3), POSITIVE),
    ("Binomial", F.Binomial, random.binomial(trials.astype(int), mean / 14), ["Logit", "Probit", "Cloglog", "Log", "Identity"]),
    ("Poisson", F.Poisson, random.poisson(mean), POSITIVE),
    ("NegativeBinomial", F.NegativeBinomial, random.negative_binomial(3, 3 / (3 + mean)), ["Log", "Identity", "Sqrt"]),
    ("Gamma", F.Gamma, np.round(random.gamma(5, mean / 5), 3), POSITIVE),
    ("InverseGaussian", F.InverseGaussian, np.round(random.wald(mean, 40), 3), POSITIVE),
    ({"Tweedie": {"power": 1.5}}, lambda link, **more: F.Tweedie(link, var_power=1.5, **more),
     np.round([random.gamma(k, 3) if k else 0 for k in claims], 3), ["Log", "Identity"]),
]


def fit(family, y, link, extras, **more):
    columns = dict(offset=offsets, var_weights=weights, freq_weights=frequencies) if extras else {}
    if family is F.Binomial:
        y, columns["var_weights"] = y / trials, trials * columns.get("var_weights", 1)
    model = sm.GLM(y, design, family(LINKS[link](), check_link=False, **more), **columns)
    return model.fit(tol=1e-14, tol_criterion="params", maxiter=1000)


def best_alpha(y, link, extras):
    def score(alpha):
        mu, size = fit(F.NegativeBinomial, y, link, extras, alpha=alpha).mu, 1 / alpha
        from scipy.special import digamma
        terms = digamma(size + y) - digamma(size) + np.log(size / (size + mu)) + (mu - y) / (size + mu)
        return np.sum(terms * (weights * frequencies if extras else 1))
    return optimize.brentq(score, 0.01, 2, xtol=1e-14)


fits = []
for name, family, y, links in FAMILIES:
    for link in links:
        for extras in [False, True]:
            more = {"alpha": best_alpha(y, link, extras)} if family is F.NegativeBinomial else {}
            found = fit(family, y, link, extras, **more)
            fits.append(dict(family=name, link=link, extras=extras, y=y, estimates=found.params, errors=found.bse,
                             deviance=found.deviance, null_deviance=found.null_deviance,
                             dispersion=more.get("alpha", found.scale)))

targets = {family[0]: family[2] for family in FAMILIES[:-1]}
line, counts = sm.OLS(targets["Gaussian"], design), sm.GLM(targets["Poisson"], design, F.Poisson())
poisson, lagged = counts.fit(tol=1e-14), dict(cov_type="HAC", cov_kwds={"maxlags": 3})
influence = poisson.get_influence()
classes = random.integers(0, 3, N)
softmax = sm.MNLogit(classes, design).fit(method="newton", tol=1e-14, disp=0)
scaled = (x - x.mean(0)) / x.std(0)
net = ElasticNet(0.6, l1_ratio=0.5, tol=1e-15, max_iter=100000).fit(scaled, targets["Gaussian"])
gamma = fit(F.Gamma, targets["Gamma"], "Log", False)
wald = poisson.wald_test(np.eye(3)[1:], scalar=True)
values = dict(
    x=x.ravel(), offsets=offsets, weights=weights, frequencies=frequencies, trials=trials, fits=fits,
    line_sandwiches=[line.fit(cov_type=f"HC{k}").bse for k in range(4)] + [line.fit(**lagged).bse],
    count_sandwiches=[counts.fit(cov_type="HC0", tol=1e-14).bse, counts.fit(tol=1e-14, **lagged).bse],
    line_tests=[line.fit().fvalue, line.fit().f_pvalue, line.fit().pvalues[2], line.fit().llf],
    count_tests=[wald.statistic, wald.pvalue, poisson.pvalues[1], poisson.llf, poisson.aic, poisson.bic_llf],
    log_likelihoods=[
        sm.GLM(np.c_[targets["Binomial"], trials - targets["Binomial"]], design, F.Binomial()).fit(tol=1e-14).llf,
        fit(F.NegativeBinomial, targets["NegativeBinomial"], "Log", False,
            alpha=best_alpha(targets["NegativeBinomial"], "Log", False)).llf,
        stats.gamma.logpdf(targets["Gamma"], N / gamma.deviance, scale=gamma.mu * gamma.deviance / N).sum(),
    ],
    count_diagnostics=[poisson.resid_pearson, poisson.resid_deviance, influence.hat_matrix_diag],
    classes=classes, softmax=[softmax.params.T.ravel(), softmax.bse.T.ravel(), [-2 * softmax.llf]],
    elastic_net=net.coef_ / x.std(0),
)
with open("values.json", "w") as file:
    json.dump(values, file, default=lambda array: np.asarray(array, float).tolist(), separators=(",", ":"))
