"""A plotly figure that takes the globe's script along. Importing this module imports plotly."""

import html
from typing import Any

import plotly.io
from plotly.graph_objects import Figure

from ._traces import web_file

REPLACED_BUTTONS = [
    "sendChartToCloud", "toImage", "resetCameraDefault3d", "resetCameraLastSave3d",
    "zoom3d", "pan3d", "orbitRotation", "tableRotation",
]  # fmt: skip


class GlobeFigure(Figure):
    """In a page or a notebook, ``globe.js`` steers it and prints its names."""

    # IPython would prefer this to _repr_mimebundle_, and plotly's own renderer runs no script.
    _ipython_display_ = None

    def to_html(self, *args: Any, **options: Any) -> str:
        return plotly.io.to_html(self._handed_over(), *args, **_with_script(options))

    def write_html(self, *args: Any, **options: Any) -> None:
        plotly.io.write_html(self._handed_over(), *args, **_with_script(options))

    def show(self, renderer: str | None = None, *args: Any, **options: Any) -> None:
        chosen = renderer or plotly.io.renderers.default
        if chosen == "browser":
            plotly.io.show(self._handed_over(), chosen, *args, **_with_script(options))
        elif renderer is None and not options and "plotly_mimetype" in chosen:
            from IPython.display import display

            display(self)
        else:
            super().show(renderer, *args, **options)

    def _repr_html_(self) -> str:
        style = f"width: 100%; height: {(self.layout.height or 600) + 20}px; border: 0"
        page = html.escape(self.to_html())
        return f'<iframe title="globe" style="{style}" srcdoc="{page}"></iframe>'

    def _repr_mimebundle_(self, *args: Any, **options: Any) -> dict[str, str]:
        return {"text/html": self._repr_html_(), "text/plain": "<globe>"}

    def _handed_over(self) -> dict[str, Any]:
        """The figure, with what the script does switched off."""
        figure = self.to_dict()
        figure["layout"]["scene"]["dragmode"] = False
        figure["layout"].setdefault("modebar", {})["remove"] = REPLACED_BUTTONS
        for trace in figure["data"]:
            if trace.get("meta") in ("names", "regions"):
                trace["mode"] = "none"
        return figure


def _with_script(options: dict[str, Any]) -> dict[str, Any]:
    theirs = options.get("post_script") or []
    ours = web_file("globe.js") + web_file("figure.js")
    scripts = [ours, *([theirs] if isinstance(theirs, str) else theirs)]
    config = {"displayModeBar": True, "displaylogo": False} | (options.get("config") or {})
    return options | {"post_script": scripts, "config": config, "validate": False}
