// The page of plot_globe: its buttons, and its layout on a narrow screen.
const plot = document.getElementById("{plot_id}");
const viewport = { name: "viewport", content: "width=device-width, initial-scale=1" };
document.head.append(Object.assign(document.createElement("meta"), viewport));
// Without WebGL, plotly shows a notice in place of the canvas.
const globe = plot.querySelector(".gl-container canvas") && window.steerGlobe(plot);

// The picture has no menu, and holds the names as they stand on the screen.
function savePicture() {
  const frame = plot.querySelector(".gl-container canvas").getBoundingClientRect();
  const names = [...plot.querySelectorAll(".globe-names, .globe-regions")]
    .filter((name) => name.style.visibility !== "hidden")
    .map((name) => ({
      text: name.innerHTML.replaceAll("$", "&#36;"),
      x: (name.offsetLeft + name.offsetWidth / 2) / frame.width,
      y: 1 - (name.offsetTop + name.offsetHeight / 2) / frame.height,
      xanchor: "center",
      yanchor: "middle",
      showarrow: false,
    }));
  const annotations = [...(plot.layout.annotations ?? []), ...names];
  const layout = { ...plot.layout, updatemenus: [], annotations };
  const size = { width: plot.clientWidth, height: plot.clientHeight };
  Plotly.downloadImage({ data: plot.data, layout }, { filename: "globe", ...size });
}

const buttons = [
  { name: "Download plot as a PNG", icon: Plotly.Icons.camera, click: savePicture },
  { name: "Reset camera to default", icon: Plotly.Icons.home, click: () => globe.goHome() },
];

const narrow = matchMedia("(max-width: 600px)");
const beside = plot.layout.legend;
const below = { ...beside, orientation: "h", x: 0, y: -0.2, yanchor: "top", maxheight: 0.2 };
const placeLegend = () => Plotly.relayout(plot, { legend: narrow.matches ? below : beside });
narrow.addEventListener("change", placeLegend);
if (narrow.matches) placeLegend();
if (globe) Plotly.relayout(plot, { "modebar.add": buttons });
