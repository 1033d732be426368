"""What all models share: they do not change, and are copied and pickled through their constructors."""

from functools import partial
from typing import Any, Self

from .._runtime import checks
from .._runtime.results import Summarized


class Frozen(Summarized):
    """A subclass stores its fields with `_set`, and lists its constructor's arguments in `_arguments`."""

    def _arguments(self) -> dict[str, Any]:
        raise NotImplementedError

    def _set(self, **fields: Any) -> None:
        self.__dict__.update(fields)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a model does not change; model.replace({name}=...) gives a new one")

    def replace(self, **changes: Any) -> Self:
        """A new model with some of the constructor's arguments changed."""
        arguments = self._arguments()
        for name in changes:
            checks.choice("what is replaced", name, arguments)
        return type(self)(**arguments | changes)

    __replace__ = replace

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._arguments()), ()
