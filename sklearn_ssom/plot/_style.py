"""What the globe and the static figures share: colours, and loading their libraries."""

import importlib
from typing import Any

# Okabe and Ito's colours, then some of Paul Tol's; both sets are made for colour-blind readers.
CATEGORY_COLORS = (
    "#E69F00", "#0072B2", "#009E73", "#D55E00", "#CC79A7", "#56B4E9",
    "#F0E442", "#332288", "#882255", "#999933", "#44AA99", "#000000",
)  # fmt: skip
# A quiet scale of one hue, on which coloured samples stand out.
RELIEF_COLORS = ("#F7F9FB", "#DCE6EF", "#A9BFD3", "#6B8BAB", "#34506F", "#16283D")


def category_color(index: int, paleness: float = 0.0) -> str:
    """The colour of a category, blended with a share of white."""
    channels = bytes.fromhex(CATEGORY_COLORS[index % len(CATEGORY_COLORS)][1:])
    return "#" + bytes(round(value + paleness * (255 - value)) for value in channels).hex()


def shorten(value: Any, limit: int = 60) -> str:
    text = " ".join(str(value).split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def load(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This figure needs {module.partition('.')[0]}. Install the extra sklearn-ssom[plot]; "
            'in a clone, run pip install ".[plot]".'
        ) from error
