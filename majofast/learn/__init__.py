"""Autoencoders, clustering and predictors. Needs the `ml` extra."""

from importlib.util import find_spec

from majofast.errors import MajofastError


class MissingExtraError(MajofastError, ImportError):
    """The packages of the `ml` extra are not installed."""


if _missing := [name for name in ("torch", "sklearn", "safetensors") if find_spec(name) is None]:
    raise MissingExtraError(
        f"learning needs the `ml` extra ({', '.join(_missing)} not found): "
        "install it with `pip install 'majofast[ml]'`, or `pip install '.[ml]'` in a checkout"
    )
