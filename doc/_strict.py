"""Turns warnings into errors while an example runs."""

import warnings


def raise_warnings(gallery_conf: dict, example: str, when: str) -> None:
    warnings.simplefilter("error" if when == "before" else "ignore")
