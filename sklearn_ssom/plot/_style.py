"""What the globe and the static figures share: colours, and loading their libraries."""

import importlib
from typing import Any

# Okabe and Ito's colours, then some of Paul Tol's; both sets are made for colour-blind readers.
CATEGORY_COLORS = (
    "#E69F00", "#0072B2", "#009E73", "#D55E00", "#CC79A7", "#56B4E9",
    "#F0E442", "#332288", "#882255", "#999933", "#44AA99", "#777777",
)  # fmt: skip
# It darkens steadily, so it needs no sense of hue; coloured samples stand out in its pale valleys.
RELIEF_COLORS = ("#FFF8E0", "#E3EFCF", "#A9D5C3", "#5AA7B8", "#2B64A0", "#1B2A5C")
NO_LABEL_COLOR = "#999999"
MAX_LEGEND_ENTRIES = 48
MAX_PRINTED_NAMES = 60


def category_color(index: int, paleness: float = 0.0) -> str:
    """The colour of a category, blended with a share of white."""
    channels = bytes.fromhex(CATEGORY_COLORS[index % len(CATEGORY_COLORS)][1:])
    return "#" + bytes(round(value + paleness * (255 - value)) for value in channels).hex()


def shorten(value: Any, limit: int = 60) -> str:
    text = " ".join(str(value).split()) or "␣" * bool(str(value))
    # Long names often differ only at the end.
    tail = limit // 3
    return text if len(text) <= limit else f"{text[: limit - tail - 1]}…{text[-tail:]}"


def plain_number(value: float) -> str:
    """Four significant digits, but the whole of a year or a sum of money."""
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def load(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This figure needs {module.partition('.')[0]}. Install the extra sklearn-ssom[plot]; "
            'in a clone, run pip install ".[plot]".'
        ) from error
