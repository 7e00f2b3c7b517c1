"""Patching the tree's attention and faster layers into a loaded model, for the length of a call."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property

from transformers import PreTrainedModel

from samemodel.models.engine.compiled import kernels_for
from samemodel.models.engine.compiled.layers import compiled_layers
from samemodel.models.engine.linear import Replacements, faster_layers


class Patch:
    """Calling it gives a context in which the model takes packed tokens.

    `one_dnn` and `fused` choose private operators of torch, for linear layers and for attention.
    `compiled` chooses our C kernels, where they can be had.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        spare_bytes: float,
        *,
        one_dnn: bool = False,
        fused: bool = False,
        compiled: bool = False,
    ):
        self._model, self._spare_bytes = model, spare_bytes
        self.one_dnn, self.fused, self.compiled = one_dnn, fused, compiled

    @contextmanager
    def __call__(self) -> Iterator[None]:
        config = self._model.config.get_text_config()
        own = config._attn_implementation
        attention = "fused" if self.fused else "compiled" if self.compiled else "plain"
        config._attn_implementation = f"samemodel_{attention}"
        try:
            with self.layers():
                yield
        finally:
            config._attn_implementation = own

    def layers(self) -> AbstractContextManager[None]:
        """The faster layers alone, which suit any architecture."""
        return replaced(self._replacements)

    @cached_property
    def _replacements(self) -> Replacements:
        linear = faster_layers(self._model, self._spare_bytes, one_dnn=self.one_dnn)
        kernels = self.compiled and kernels_for(self._model.device, self._model.dtype)
        return linear | compiled_layers(self._model, kernels) if kernels else linear


@contextmanager
def replaced(replacements: Replacements) -> Iterator[None]:
    """Every thread sees the replacements, so only one may run a model at a time."""
    own = {(owner, name): vars(owner).get(name) for owner, name in replacements}
    for (owner, name), function in replacements.items():
        setattr(owner, name, function)
    try:
        yield
    finally:
        for (owner, name), before in own.items():
            delattr(owner, name)
            if before:
                setattr(owner, name, before)
