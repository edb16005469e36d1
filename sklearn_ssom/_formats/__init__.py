"""The saved format, and the migrations that turn an older state into the present one.

A migration edits the attributes of one pickled estimator in place. Estimators inside it have
already been migrated. It writes a value in its saved form, and so needs no class.
"""

from typing import Any

from . import sequences, series, vectors

FORMAT_VERSION = 2

# By the name of the class.
FROM_FORMAT_1 = sequences.FROM_FORMAT_1 | series.FROM_FORMAT_1 | vectors.FROM_FORMAT_1


def migrate(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    """The present form of a saved estimator's attributes."""
    state = dict(state)
    version = state.pop("format_version")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This {kind.__name__} was saved in format {version}, but this release "
            f"reads formats up to {FORMAT_VERSION}; upgrade sklearn-ssom."
        )
    names = [base.__name__ for base in kind.__mro__ if base.__name__ in FROM_FORMAT_1]
    if version == 1 and names:
        FROM_FORMAT_1[names[0]](state)
    return state
