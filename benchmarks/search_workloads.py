"""The tables that search is timed on. Queries are always rows that are not in the table."""

import numpy as np

from benchmarks import workloads


def held_out(values, count):
    picked = np.zeros(len(values), bool)
    picked[np.random.default_rng(0).choice(len(values), count, replace=False)] = True
    return values[~picked], values[picked]


def tall():
    return workloads.fashion(), workloads.fashion("t10k")[:1000]


def wide():
    return held_out(workloads.wide(11_000), 1000)


def noise(n=100_000, d=512):
    values = np.random.default_rng(0).standard_normal((n + 1000, d), np.float32)
    return values[:n], values[n:]


def small():
    return held_out(workloads.labelled("singh_prostate")[0], 10)


def selected():
    """Fashion-MNIST on the 100 pixels that DVLR picks from its first 2,000 images."""
    from labkin import DVLR

    values, queries = tall()
    pixels = DVLR(n_features=100).fit(values[:2000]).ranked_features_
    return values[:, pixels].copy(), queries[:, pixels].copy()


def counts(n=20_000, d=2000):
    """Sparse counts, as from single cells: 12 cell types, uneven genes and uneven depths."""
    rng = np.random.default_rng(1)
    types = rng.lognormal(-2.5, 1.5, d) * rng.lognormal(0, 0.7, (12, d))
    rates = types[rng.integers(12, size=n + 1000)] * rng.lognormal(0, 0.4, (n + 1000, 1))
    return held_out(rng.poisson(rates).astype(np.float32), 1000)


def spectra(n=20_000, d=2000):
    """Smooth spectra: mixtures of 40 bands on a sloping baseline, with a little noise."""
    rng = np.random.default_rng(2)
    axis = np.linspace(0, 1, d)
    bands = np.exp(-(((axis - rng.random((40, 1))) / rng.uniform(0.005, 0.05, (40, 1))) ** 2))
    values = rng.lognormal(0, 0.5, (n + 1000, 40)) @ bands + rng.normal(size=(n + 1000, 1)) * axis
    return held_out((values + rng.normal(0, 0.02, values.shape)).astype(np.float32), 1000)


WORKLOADS = {make.__name__: make for make in (tall, wide, noise, small, selected, counts, spectra)}
