"""Where the data folders that ship with crossarm are."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent.parent


def data_dir(name: Literal["recipes", "templates", "toolchains"]) -> Path:
    """A wheel holds them inside the package; a checkout, beside it."""
    packaged = _PACKAGE / "data" / name
    return packaged if packaged.is_dir() else _PACKAGE.parent / name
