"""Preprocessing steps that are fitted once and replayed on every query."""

from labkin.preprocess.pipeline import Pipeline
from labkin.preprocess.prepare import Prepared, prepare
from labkin.preprocess.steps import Step, plan

__all__ = ["Pipeline", "Prepared", "Step", "plan", "prepare"]
