"""Sampling and scoring on token ids. Needs torch and transformers only."""

from samemodel.models.engine.core import Engine
from samemodel.models.engine.vocabulary import Trace

__all__ = ["Engine", "Trace"]
