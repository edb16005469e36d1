// The report's page. Python has worked out what it shows; users' text only ever enters as text.
const ARRAYS = {
  i1: Int8Array,
  u1: Uint8Array,
  i2: Int16Array,
  u2: Uint16Array,
  i4: Int32Array,
  u4: Uint32Array,
  f4: Float32Array,
  f8: Float64Array,
};
const QUANTITY_COLORS = ["#0D0887", "#6A00A8", "#B12A90", "#E16462", "#FCA636", "#D7D420"];
const FADED = "#C8C8C8";
const [MAX_LISTED, CROWD, N_NEIGHBOURS, IMAGE_SIDE] = [12, 1500, 8, 1400];

function decode(_key, value) {
  if (value?.bdata === undefined || value.shape) return value;
  const text = atob(value.bdata);
  const bytes = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
  return new ARRAYS[value.dtype](bytes.buffer);
}

const byId = (id) => document.getElementById(id);
// Each part of the data is read when it is first needed; the opening needs few of them.
const parts = {};
function part(id) {
  parts[id] ??= JSON.parse(byId(id).textContent, decode);
  return parts[id];
}
const report = part("report");
const { flat, globe } = report;
const everyRow = Array.from(flat.x.keys());
const state = { level: part(`level-${report.count}`), column: null, selection: null, picked: null };
let steering = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
const painted = (color, made) => {
  made.style.setProperty("--color", color);
  return made;
};
const box = (className, children) => element("div", { className }, ...children);
const heading = (text) => element("h3", {}, text);
const note = (text) => element("p", { className: "note" }, text);
const button = (text, onclick) => element("button", { type: "button", onclick }, text);
const key = (text, color) => painted(color, element("span", { className: "key" }, text));
const facts = (pairs) =>
  box(
    "facts",
    pairs.flat().map((text) => element("span", {}, text)),
  );
const markup = (text) => element("i", {}, text).innerHTML.replaceAll("$", "&#36;");
const number = (value) => (Number.isNaN(value) ? "missing" : `${+value.toPrecision(7)}`);
const whole = (value) => value.toLocaleString("en");
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const nameOf = (row) => part("names")?.[row] ?? `sample ${row}`;
const colorOf = (index) => report.colors[index % report.colors.length];
const take = (values, rows) => Float32Array.from(rows, (row) => values[row]);
const sampleButtons = (rows) => rows.map((row) => button(nameOf(row), () => pick(row)));

// The samples by a column of labels, or by cluster: each group's name, colour and rows.
function groupsOf(column) {
  const { clusters, cards } = state.level;
  const { values, categories } = column ?? {
    values: clusters,
    categories: cards.map((_, k) => `cluster ${k}`),
  };
  if (!categories) return rangesOf(values);
  const groups = categories.map((name) => ({ name, rows: [] }));
  for (const row of everyRow) groups[values[row]].rows.push(row);
  // Colours would repeat, so the rarest labels share one.
  const nColors = report.colors.length - 1;
  if (column && groups.length > nColors + 1) {
    const rare = groups.sort((a, b) => b.rows.length - a.rows.length).splice(nColors);
    groups.push({
      name: `${whole(rare.length)} rarer labels`,
      rows: rare.flatMap((g) => g.rows),
      rare,
    });
  }
  const paletteOf = (k) => (column ? report.labelColors[k] : colorOf(k));
  const isBlank = (group) => group.name === report.noLabel.name;
  return groups.map((g, k) => ({ ...g, color: isBlank(g) ? report.noLabel.color : paletteOf(k) }));
}

// A quantity falls into ranges that hold about as many samples each.
function rangesOf(values) {
  const sorted = values.filter((value) => !Number.isNaN(value)).sort();
  const quantile = (_, k) => sorted[Math.floor((k * sorted.length) / QUANTITY_COLORS.length)];
  const lows = [...new Set(QUANTITY_COLORS.map(quantile))].filter((low) => low !== undefined);
  const groups = lows.map((low, k) => ({
    name:
      k + 1 < lows.length
        ? `${number(low)} to under ${number(lows[k + 1])}`
        : `from ${number(low)}`,
    color: QUANTITY_COLORS[k],
    rows: [],
  }));
  const blank = { ...report.noLabel, rows: [] };
  for (const row of everyRow)
    (groups.findLast((_, k) => values[row] >= lows[k]) ?? blank).rows.push(row);
  return blank.rows.length ? [...groups, blank] : groups;
}
const labelGroups = new Map(report.labels.map((column) => [column, groupsOf(column)]));
function clusterGroups() {
  state.level.groups ??= groupsOf(null);
  return state.level.groups;
}
const currentGroups = () => labelGroups.get(state.column) ?? clusterGroups();

// The groups as the maps draw them: what is not selected fades, and lies beneath.
function layersOf(isDrawn) {
  const { selection } = state;
  const isBright = (row) => isDrawn(row) && (!selection || selection.has(row));
  const faded = selection ? everyRow.filter((row) => isDrawn(row) && !selection.has(row)) : [];
  const groups = currentGroups().map(({ color, rows }) => ({ color, rows: rows.filter(isBright) }));
  return [{ color: FADED, rows: faded }, ...groups].filter((layer) => layer.rows.length);
}

const plain = { margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false };
const config = {
  displayModeBar: false,
  responsive: true,
  plotGlPixelRatio: Math.min(2, devicePixelRatio),
};
const withShades = ([areas, ...rest], shades) => [
  { ...areas, ...shades[+!!state.column] },
  ...rest,
];
const pointOf = (row) =>
  globe ? [globe.x[row], globe.y[row], globe.z[row]] : [flat.x[row], flat.y[row], 0];

async function drawGlobe() {
  const { level, selection } = state;
  const selected = selection ? globe.order.filter((row) => selection.has(row)) : [];
  const drawn = new Set([...globe.order.slice(0, globe.limit), ...selected.slice(0, globe.limit)]);
  const markers = layersOf((row) => drawn.has(row)).map(({ color, rows }) => ({
    type: "scatter3d",
    mode: "markers",
    x: take(globe.x, rows),
    y: take(globe.y, rows),
    z: take(globe.z, rows),
    marker: {
      color,
      size: Math.max(2, 0.8 * report.markerSize),
      symbol: drawn.size > CROWD ? "square" : "circle",
    },
  }));
  const some = `It shows ${whole(drawn.size)} of the ${whole(everyRow.length)} samples.`;
  byId("thinned").textContent = drawn.size < everyRow.length ? some : "";
  const plot = byId("globe");
  const layout = plot.layout ?? { ...plain, scene: { ...globe.scene, hovermode: false } };
  await Plotly.react(
    plot,
    [...withShades(level.globe, level.globeShades), ...markers],
    layout,
    config,
  );
  // Without WebGL, plotly shows a notice in place of the canvas.
  if (steering || !plot.querySelector("canvas")) return;
  steering = window.steerGlobe(plot, pickOnGlobe);
  if (state.picked !== null) turnTo(state.picked);
}

function pickOnGlobe(x, y) {
  const { place } = steering.projection();
  const [[distance, row]] = nearest(1, (row) => {
    const seen = place(pointOf(row));
    return seen.depth > 0 ? Math.hypot(seen.x - x, seen.y - y) : Infinity;
  });
  if (distance < 20) pick(row);
}

function nearest(count, distanceOf) {
  const best = [];
  for (const row of everyRow) {
    const distance = distanceOf(row);
    if (best.length === count && distance >= best.at(-1)[0]) continue;
    best.push([distance, row]);
    best.sort((a, b) => a[0] - b[0]).splice(count);
  }
  return best;
}

function flatNames() {
  const at = (row) => ({ x: flat.x[row], y: flat.y[row], bgcolor: "#FFFFFFB0" });
  const names = state.level.names.map(([text, row]) => ({
    text,
    ...at(row),
    showarrow: false,
    yshift: 12,
  }));
  if (state.picked === null) return names;
  const text = `<b>${markup(nameOf(state.picked).slice(0, 40))}</b>`;
  return [
    ...names,
    { text, ...at(state.picked), bgcolor: "white", bordercolor: "black", arrowhead: 2 },
  ];
}

// All samples as one image, which opens far faster than as many markers, and needs no WebGL.
function dots() {
  const [[left, right], [bottom, top]] = [flat.layout.xaxis.range, flat.layout.yaxis.range];
  const scale = IMAGE_SIDE / Math.max(right - left, top - bottom);
  const canvas = element("canvas", {
    width: scale * (right - left),
    height: scale * (top - bottom),
  });
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  const radius = 1.2 * report.markerSize;
  for (const { color, rows } of layersOf(() => true)) {
    pen.fillStyle = color;
    const reach =
      state.selection && color !== FADED && rows.length < CROWD ? Math.max(radius, 5) : radius;
    for (const row of rows) {
      const x = scale * (flat.x[row] - left);
      const y = scale * (top - flat.y[row]);
      // On whole pixels, a dot needs no blending, and the image packs faster.
      if (reach < 3) pen.fillRect(Math.round(x) - 1, Math.round(y) - 1, 2, 2);
      else pen.fill(new Path2D(`M${x - reach},${y}a${reach},${reach} 0 1 0 0,-0.01`));
    }
  }
  const place = { xref: "x", yref: "y", x: left, y: top, sizex: right - left, sizey: top - bottom };
  return { source: canvas.toDataURL(), sizing: "stretch", ...place };
}

function drawFlat() {
  const layout = { ...plain, ...structuredClone(flat.layout), dragmode: "lasso", images: [dots()] };
  const traces = withShades(state.level.flat, state.level.flatShades);
  return Plotly.react("flat", traces, { ...layout, annotations: flatNames() }, config);
}

// WebGL is slow to start, so the rest of the page is painted first.
async function redraw() {
  await drawFlat();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  if (globe) await drawGlobe();
}

function drawMaps() {
  const entry = ({ name, color, rows }) =>
    button(key(`${name} (${whole(rows.length)})`, color), () => select(rows));
  byId("legend").replaceChildren(...currentGroups().map(entry));
  return redraw();
}

function showSelection() {
  const count = state.selection?.size;
  const hint = "Choose a colour above to select its samples.";
  byId("selected").textContent = count ? `${whole(count)} selected` : hint;
  byId("save").textContent = count ? "Save selection as CSV" : "Save all as CSV";
  byId("clear").disabled = !count;
}

function select(rows) {
  state.selection = rows.length ? new Set(rows) : null;
  showSelection();
  redraw();
}

// A leading apostrophe keeps a spreadsheet from running a name as a formula.
const csvText = (text) =>
  `"${text.replace(/^(?=\s*[=+\-@＝＋－＠]|[\t\r\n])/, "'").replaceAll('"', '""')}"`;

function saveSelection() {
  const rows = everyRow.filter((row) => state.selection?.has(row) ?? true);
  const lines = rows.map(
    (row) => `${csvText(nameOf(row))},${row},${state.level.clusters[row]}\r\n`,
  );
  const href = URL.createObjectURL(
    new Blob(["\ufeffname,row,cluster\r\n", lines.join("")], { type: "text/csv" }),
  );
  element("a", { href, download: "samples.csv" }).click();
}

// Pictures are drawn as they scroll into view, so many cards do not slow the opening.
const unseen = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    unseen.unobserve(target);
    Plotly.newPlot(target, target.figure.data, target.figure.layout, {
      staticPlot: true,
      responsive: true,
    });
  }
});
function picture(figure) {
  const made = element("div", { className: "picture", figure });
  unseen.observe(made);
  return made;
}
function refill(parent, children) {
  for (const old of parent.querySelectorAll(".picture")) {
    unseen.unobserve(old);
    Plotly.purge(old);
  }
  parent.replaceChildren(...children);
}

function stepsNote(run) {
  const { starts, lengths } = part("contents");
  const [kept, length] = [starts[run + 1] - starts[run], lengths[run]];
  return note(
    kept < length ? `The first ${whole(kept)} of ${whole(length)} steps` : `${whole(length)} steps`,
  );
}

const sampleViews = {
  symbols(row) {
    const { firstRuns, values, starts, words, shades, legend } = part("contents");
    const chip = (code) => painted(legend[shades[code]][1], element("span", {}, words[code]));
    const count = firstRuns[row + 1] - firstRuns[row];
    const runs = Array.from({ length: Math.min(count, MAX_LISTED) }, (_, k) => firstRuns[row] + k);
    const chips = (run) =>
      box("steps", Array.from(values.subarray(starts[run], starts[run + 1]), chip));
    const rest =
      count > runs.length ? [note(`and ${whole(count - runs.length)} more sequences`)] : [];
    return [...runs.flatMap((run) => [chips(run), stepsNote(run)]), ...rest];
  },
  series(row) {
    const { values, starts, channels } = part("contents");
    const frames = values.subarray(
      starts[row] * channels.length,
      starts[row + 1] * channels.length,
    );
    const data = channels.map((name, channel) => ({
      name: markup(name),
      mode: "lines",
      y: frames.filter((_, k) => k % channels.length === channel),
    }));
    const layout = { height: 240, margin: { l: 50, r: 10, t: 10, b: 30 }, colorway: report.colors };
    return [picture({ data, layout }), stepsNote(row)];
  },
  rows(row) {
    const { values, columns, nColumns } = part("contents");
    const pairs = columns.map((name, k) => [name, number(values[row * columns.length + k])]);
    const some =
      columns.length < nColumns ? [note(`${columns.length} of ${whole(nColumns)} columns`)] : [];
    return [
      box(
        "steps",
        pairs.map((pair) => painted("#C9CDD3", element("span", {}, pair.join(": ")))),
      ),
      ...some,
    ];
  },
};

function showSample() {
  const row = state.picked;
  const { clusters, sure } = state.level;
  const here = pointOf(row);
  const distanceOf = (other) => Math.hypot(...pointOf(other).map((value, k) => value - here[k]));
  const neighbours = nearest(N_NEIGHBOURS + 1, distanceOf).map(([, other]) => other);
  const labelOf = ({ title, values, categories }) => [
    title,
    categories?.[values[row]] ?? number(values[row]),
  ];
  refill(byId("sample"), [
    element("h2", {}, nameOf(row)),
    key(`cluster ${clusters[row]}${sure ? `, ${sure[row]}% sure` : ""}`, colorOf(clusters[row])),
    facts(report.labels.map(labelOf)),
    ...sampleViews[part("contents").kind](row),
    heading("Nearest neighbours on the map"),
    box("row", sampleButtons(neighbours.filter((other) => other !== row).slice(0, N_NEIGHBOURS))),
  ]);
  byId("sample").hidden = false;
}

const turnTo = (row) => steering?.turnTo(pointOf(row), nameOf(row).slice(0, 40));

function pick(row) {
  state.picked = row;
  showSample();
  Plotly.relayout("flat", { annotations: flatNames() });
  turnTo(row);
  byId("sample").focus({ preventScroll: true });
  byId("sample").scrollIntoView({ block: "nearest" });
}

// Counted once for all the cards.
function countsByCluster(rows) {
  const { level } = state;
  level.tallies ??= new Map();
  if (!level.tallies.has(rows)) {
    const counts = new Uint32Array(level.cards.length);
    for (const row of rows) counts[level.clusters[row]]++;
    level.tallies.set(rows, counts);
  }
  return level.tallies.get(rows);
}

function makeUp(column, cluster, size) {
  const shareOf = (rows) => countsByCluster(rows)[cluster] / size;
  const groups = labelGroups.get(column);
  const bar = groups.map(({ color, rows }) =>
    painted(color, element("span", { style: `flex: ${shareOf(rows)}` })),
  );
  // A label that is rare overall may be this cluster's commonest.
  const keys = groups
    .flatMap((group) =>
      (group.rare ?? [group]).map(({ name, rows }) => [shareOf(rows), name, group.color]),
    )
    .filter(([share]) => share > 0)
    .sort((a, b) => b[0] - a[0])
    .slice(0, 4)
    .map(([share, name, color]) => key(`${name}: ${percent(share)}`, color));
  return [heading(column.title), box("bar", bar), box("row note", keys)];
}

function card({ name, color, rows }, cluster) {
  const { traits, traitsNote, typical, pictures, model, stability } = state.level.cards[cluster];
  const size = `${whole(rows.length)} samples (${percent(rows.length / everyRow.length)})`;
  const stable = stability && ` · ${stability}`;
  const titles = ["Its data", "Its model"].slice(-pictures.length);
  const pieces = [
    box("row", [element("h2", {}, name), button("Select members", () => select(rows))]),
    element("p", {}, size + stable),
    ...(rows.length ? report.labels.flatMap((column) => makeUp(column, cluster, rows.length)) : []),
    heading("What sets it apart"),
    ...(traits.length && traitsNote ? [note(traitsNote)] : []),
    traits.length ? facts(traits) : note("Nothing stands out."),
    heading("Typical members"),
    box("row", sampleButtons(typical)),
    ...pictures.flatMap((figure, k) => [heading(titles[k]), picture(figure)]),
    ...(model ? [note(model)] : []),
  ];
  return painted(color, element("article", { className: "panel" }, ...pieces));
}

function showLevel() {
  const count = state.level.cards.length;
  const { data, layout } = report.countFigure;
  const shapes = [
    {
      type: "line",
      x0: count,
      x1: count,
      yref: "paper",
      y0: 0,
      y1: 1,
      line: { dash: "dot", width: 1 },
    },
  ];
  refill(byId("criterion"), [picture({ data, layout: { ...layout, shapes } })]);
  refill(byId("cards"), clusterGroups().map(card));
  if (state.picked !== null) showSample();
  return drawMaps();
}

let searchNames = null;
function search() {
  const text = byId("search").value.trim().toLowerCase();
  searchNames ??= everyRow.map((row) => nameOf(row).toLowerCase());
  const rows = text ? everyRow.filter((row) => searchNames[row].includes(text)) : [];
  rows.sort((a, b) => searchNames[a].length - searchNames[b].length);
  const all =
    rows.length > 1 ? [button(`Select all ${whole(rows.length)} matches`, () => select(rows))] : [];
  const none = text && !rows.length ? ["No name matches."] : [];
  byId("matches").replaceChildren(...sampleButtons(rows.slice(0, MAX_LISTED)), ...all, ...none);
  return rows;
}

function offer(id, texts, chosen, onChange) {
  byId(id).append(...texts.map((text) => new Option(text)));
  byId(id).selectedIndex = chosen;
  byId(id).onchange = (event) => onChange(event.target.selectedIndex);
}

const countText = (count) => `${count}${count === report.count ? " (in use)" : ""}`;
offer("count", report.counts.map(countText), report.counts.indexOf(report.count), (index) => {
  state.level = part(`level-${report.counts[index]}`);
  showLevel();
});
offer("color", ["cluster", ...report.labels.map((column) => column.title)], 0, (index) => {
  state.column = report.labels[index - 1] ?? null;
  drawMaps();
});
byId("search").oninput = search;
byId("search").onkeydown = (event) => {
  if (event.key === "Enter") search().slice(0, 1).forEach(pick);
};
byId("home").onclick = () => steering?.goHome();
byId("save").onclick = saveSelection;
byId("clear").onclick = () => select([]);
byId("verdict").textContent = report.verdict;
byId("fit").textContent = report.fit;
byId("symbols").append(...report.legend.map(([name, color]) => key(name, color)));
byId("globe-pane").hidden = !globe;
showSelection();
// The flat map answers at once, while the globe is still starting.
const opening = showLevel();

const rowAt = ({ points: [{ x, y }] }) =>
  nearest(1, (row) => (flat.x[row] - x) ** 2 + (flat.y[row] - y) ** 2)[0][1];
byId("flat").on("plotly_click", (event) => pick(rowAt(event)));
byId("flat").on("plotly_hover", (event) => {
  byId("flat").title = nameOf(rowAt(event));
});
byId("flat").on("plotly_selected", (event) => {
  if (!event?.lassoPoints) return;
  const { x, y } = event.lassoPoints;
  const loop = new Path2D(
    `M${x.map((_, k) => `${x[k] * IMAGE_SIDE},${y[k] * IMAGE_SIDE}`).join("L")}`,
  );
  const pen = element("canvas").getContext("2d");
  const isInside = (row) =>
    pen.isPointInPath(loop, flat.x[row] * IMAGE_SIDE, flat.y[row] * IMAGE_SIDE);
  setTimeout(select, 0, everyRow.filter(isInside));
});
await opening;
document.body.dataset.ready = "true";
