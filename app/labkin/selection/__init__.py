"""Feature selectors, each a scikit-learn transformer."""

from labkin.selection.baselines import AllFeatures, RandomFeatures, SignalToNoise, TopVariance
from labkin.selection.dvlr import DVLR
from labkin.selection.selector import Selector
from labkin.selection.spectral import MCFS, LaplacianScore
from labkin.selection.subspace import LDSSL, SGFS

METHODS: dict[str, type[Selector]] = {
    "dvlr": DVLR,
    "laplacian": LaplacianScore,
    "mcfs": MCFS,
    "sgfs": SGFS,
    "ldssl": LDSSL,
    "variance": TopVariance,
    "random": RandomFeatures,
    "all": AllFeatures,
    "signal_to_noise": SignalToNoise,
}

__all__ = [
    "DVLR",
    "LDSSL",
    "MCFS",
    "METHODS",
    "SGFS",
    "AllFeatures",
    "LaplacianScore",
    "RandomFeatures",
    "Selector",
    "SignalToNoise",
    "TopVariance",
]
