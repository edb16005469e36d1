// Turns and zooms a plotly globe by mouse, touch and keys, and prints its names.
// The view lives here and is written to the layout, so no redraw can lose it.
window.steerGlobe = (plot, onTap = () => {}) => {
  const [MIN_ZOOM, MAX_ZOOM, EYE_DISTANCE] = [0.5, 20, 60];
  const STYLES = { regions: "font-weight: bold", pin: "background: #fff; outline: 1px solid #000" };
  const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  const cross = ([a, b, c], [d, e, f]) => [b * f - c * e, c * d - a * f, a * e - b * d];
  const unit = (a) => a.map((value) => value / Math.hypot(...a));
  const xyz = ([x, y, z]) => ({ x, y, z });
  const canvas = () => plot.querySelector(".gl-container canvas");
  const facing = (toward, above, zoom) => {
    const right = unit(cross(above, toward).map((value, k) => value + 1e-9 * (k + 1)));
    return { toward: unit(toward), right, up: cross(unit(toward), right), zoom };
  };
  const { eye } = plot.layout.scene.camera;
  const home = facing([eye.x, eye.y, eye.z], [0, 0, 1], 1);
  let view = home;
  let names = [];
  let pinned = [];
  let isWaiting = false;

  // Where points fall in the canvas, and how far they lean toward the reader.
  function projection() {
    const { width, height } = canvas().getBoundingClientRect();
    const scale = (view.zoom * Math.min(width, height)) / 2 / plot.layout.scene.xaxis.range[1];
    const place = (point) => ({
      x: width / 2 + scale * dot(point, view.right),
      y: height / 2 - scale * dot(point, view.up),
      depth: dot(point, view.toward),
    });
    return { width, height, scale, place };
  }

  function show(next) {
    view = next;
    if (isWaiting) return;
    isWaiting = true;
    requestAnimationFrame(() => {
      isWaiting = false;
      const { width, height } = projection();
      const size = 2 * view.zoom * Math.min(1, width / height);
      // Passed to relayout, the size would rebuild every trace, so it rides along with the camera.
      // The eye backs off as the globe swells, since only a moved camera is drawn again.
      plot.layout.scene.aspectratio = xyz([size, size, size]);
      Plotly.relayout(plot, {
        "scene.camera.eye": xyz(view.toward.map((value) => (EYE_DISTANCE + size) * value)),
        "scene.camera.up": xyz(view.up),
      });
      arrangeNames();
    });
  }

  function turn(dx, dy) {
    const { scale } = projection();
    const moved = view.toward.map((t, k) => t + (dy * view.up[k] - dx * view.right[k]) / scale);
    show(facing(moved, view.up, view.zoom));
  }

  function zoom(factor) {
    show({ ...view, zoom: Math.min(MAX_ZOOM, Math.max(MIN_ZOOM, view.zoom * factor)) });
  }

  const sheet = document.createElement("div");
  sheet.style.cssText = `position: absolute; overflow: hidden; pointer-events: none; color: #111;
    font: 12px/14px sans-serif; text-shadow: 0 0 2px #fff, 0 0 2px #fff, 0 0 3px #fff, 0 0 4px #fff`;

  const ring = document.createElement("div");
  ring.style.cssText = `position: absolute; width: 14px; height: 14px; box-sizing: border-box;
    border: 2px solid #000; border-radius: 50%; outline: 1px solid #fff`;

  function readNames() {
    canvas().parentNode.parentNode.append(sheet);
    const shown = plot.data.filter((trace) => trace.meta && (trace.visible ?? true) === true);
    names = [...pinned, ...shown].flatMap((trace) =>
      trace.text.map((text, k) => {
        const element = document.createElement("span");
        element.className = `globe-${trace.meta}`;
        element.textContent = text;
        element.style.cssText = `position: absolute; white-space: pre; ${STYLES[trace.meta] ?? ""}`;
        return {
          element,
          point: [trace.x[k], trace.y[k], trace.z[k]],
          others: trace.customdata?.[k] ?? [],
        };
      }),
    );
    sheet.replaceChildren(ring, ...names.map((name) => name.element));
    for (const name of names) name.width = name.element.offsetWidth;
  }

  // Each name on the near side takes the first free place beside its point, or is hidden.
  function arrangeNames() {
    const { width, height, place } = projection();
    const { left, top } = canvas().parentNode.style;
    Object.assign(sheet.style, { left, top, width: `${width}px`, height: `${height}px` });
    const taken = [];
    ring.style.visibility = "hidden";
    const nearer = (best, other) => (other.depth > best.depth ? other : best);
    for (const { element, point, others, width: w } of names) {
      const own = place(point);
      const { x, y, depth } = own.depth > 0.6 ? own : others.map(place).reduce(nearer, own);
      if (element.className === "globe-pin" && depth > 0) {
        Object.assign(ring.style, { left: `${x - 7}px`, top: `${y - 7}px`, visibility: "" });
      }
      const beside = (dy) => [7, -w - 7].map((dx) => [dx, dy]);
      const box = [[-w / 2, -21], [-w / 2, 7], ...[-7, -21, 7, -35, 21].flatMap(beside)]
        .map(([dx, dy]) => ({ x: x + dx, y: y + dy, w }))
        .filter((a) => depth > 0.15 && a.x >= 0 && a.x + w <= width)
        .filter((a) => a.y >= 0 && a.y + 14 <= height)
        .find((a) =>
          taken.every((b) => Math.abs(a.y - b.y) > 13.9 || a.x > b.x + b.w || b.x > a.x + w),
        );
      element.style.visibility = box ? "" : "hidden";
      if (box) {
        taken.push(box);
        Object.assign(element.style, { left: `${box.x}px`, top: `${box.y}px` });
      }
    }
  }

  const pointers = new Map();
  let travel = 0;
  const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  plot.addEventListener("pointerdown", (event) => {
    if (event.target !== canvas()) return;
    // Captured, a drag cannot end as a click on the legend.
    event.target.setPointerCapture(event.pointerId);
    if (pointers.size === 0) travel = 0;
    pointers.set(event.pointerId, event);
  });
  plot.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    travel += gap(event, last);
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    if (other) zoom((gap(event, other) + 1) / (gap(last, other) + 1));
    else turn(event.clientX - last.clientX, event.clientY - last.clientY);
  });
  plot.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && travel < 6) onTap(event.offsetX, event.offsetY);
  });
  plot.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

  const onWheel = (event) => {
    if (event.target !== canvas()) return;
    event.preventDefault();
    event.stopPropagation();
    zoom(1.1 ** -Math.sign(event.deltaY));
  };
  plot.addEventListener("wheel", onWheel, { capture: true, passive: false });

  const goHome = () => show(home);
  const keys = {
    ArrowLeft: () => turn(30, 0),
    ArrowRight: () => turn(-30, 0),
    ArrowUp: () => turn(0, 30),
    ArrowDown: () => turn(0, -30),
    "+": () => zoom(1.25),
    "=": () => zoom(1.25),
    "-": () => zoom(0.8),
    Home: goHome,
  };
  plot.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });
  plot.tabIndex = 0;
  plot.setAttribute("role", "application");
  plot.setAttribute("aria-label", "Globe. Arrow keys turn it, plus and minus zoom, Home resets.");

  function refresh() {
    canvas().style.touchAction = "none";
    readNames();
    show(view);
  }
  plot.on("plotly_afterplot", refresh);
  refresh();

  // Bring a point to the middle, and name it there.
  function turnTo(point, text) {
    const [x, y, z] = point.map((value) => [value]);
    pinned = [{ meta: "pin", text: [text], x, y, z }];
    view = facing(point, view.up, view.zoom);
    refresh();
  }
  return { goHome, projection, turnTo };
};
