import re
import textwrap
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("page", ["README.rst", "doc/first_example.rst"])
def test_the_code_on_the_page_runs_and_writes_a_globe(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / page).read_text(encoding="utf-8"), {}
    for block in re.findall(r"\.\. code-block:: python\n((?:\n|   .*\n)+)", text):
        exec(textwrap.dedent(block), names)
    assert names["model"].n_clusters_ > 1
    (written,) = tmp_path.glob("*.html")
    assert "mesh3d" in written.read_text(encoding="utf-8")
