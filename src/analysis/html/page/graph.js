/* The frame-time graph. */

/**
 * What all graphs share. The library's legend would take labels for markup, so it stays off.
 * @param {string} unit
 */
function graphOptions(unit) {
  return {
    legend: "never",
    includeZero: true,
    gridLineColor: color("line"),
    axisLineColor: color("muted"),
    highlightCircleSize: 3,
    axes: {
      x: { drawGrid: false, axisLabelFormatter: (/** @type {number} */ x) => Number.isInteger(x) ? String(x) : "" },
      y: { axisLabelWidth: 60, axisLabelFormatter: (/** @type {number} */ y) => formatNumber(y, unit) },
    },
  };
}

/** @param {Frame} frame */
function describeFrame(frame) {
  return `Frame ${frame.number}: ${formatTime(frame.duration)}, GPU ${formatTime(frame.gpu)}` +
    (frame.stutter ? ", a stutter" : "");
}

/**
 * Loading makes a few frames so long that all others would lie flat. Those are cut off.
 * @param {Frame[]} frames not empty
 */
function usualCeiling(frames) {
  const times = Float64Array.from(frames, (frame) => frame.duration).sort();
  return 1.1 * Math.min(times[times.length - 1], 3 * times[Math.floor(0.9 * (times.length - 1))]);
}

/** @param {CanvasRenderingContext2D} pen @param {any} graph @param {Frame[]} frames @param {Frame} picked */
function markFrames(pen, graph, frames, picked) {
  const area = graph.getArea();
  pen.fillStyle = color("idle");
  pen.fillRect(graph.toDomXCoord(picked.number) - 1, area.y, 2, area.h);
  pen.fillStyle = color("stutter");
  for (const frame of frames.filter((one) => one.stutter)) {
    pen.beginPath();
    pen.arc(graph.toDomXCoord(frame.number), Math.max(area.y + 4, graph.toDomYCoord(frame.duration)), 4, 0, 2 * Math.PI);
    pen.fill();
  }
}

/** @param {View} view @param {HTMLElement} holder @param {HTMLElement} readout */
function startFrameGraph(view, holder, readout) {
  let picked = view.frames[0];
  /** @type {Frame[]} */
  let shown = [];

  const style = () => ({ ...graphOptions("ns"), colors: [color("cpu"), color("gpu")] });
  const graph = new Dygraph(holder, [[0, 0, 0]], {
    ...style(),
    labels: ["frame", "time", "gpu"],
    xRangePad: 8,
    underlayCallback: (/** @type {any} */ pen, /** @type {any} */ _, /** @type {any} */ self) =>
      markFrames(pen, self, shown, picked),
    highlightCallback: (/** @type {any} */ _, /** @type {number} */ x) => {
      readout.textContent = describeFrame(best(shown, (frame) => -Math.abs(frame.number - x)));
    },
    // Many frames share a pixel, and whoever clicks means the longest.
    clickCallback: (/** @type {MouseEvent} */ _, /** @type {number} */ x) => {
      const near = shown.filter((frame) => Math.abs(graph.toDomXCoord(frame.number) - graph.toDomXCoord(x)) < 3);
      view.pick(best(near, (frame) => frame.duration));
    },
  });

  onThemeChange(() => graph.updateOptions(style()));
  view.listeners.push((frame) => {
    const isOtherProcess = !shown.length || frame.process !== picked.process;
    picked = frame;
    readout.textContent = describeFrame(frame);
    if (!isOtherProcess) {
      graph.updateOptions({});
      return;
    }
    shown = view.frames.filter((one) => one.process === frame.process);
    graph.updateOptions({
      file: shown.map((one) => [one.number, one.duration, one.gpu]),
      dateWindow: null,
      valueRange: [0, usualCeiling(shown)],
      drawPoints: shown.length < 100,
    });
  });
}

/** @param {View} view */
function showFrameGraph(view) {
  const { statistics } = view.run;
  const holder = make("div", { class: "graph", role: "img", "aria-label": "The time of each frame" });
  const readout = make("span", { class: "readout" });
  const processes = groupBy(view.frames, (frame) => frame.process);
  const process = chooser("Process", [...processes.keys()].map(String), () =>
    view.pick([...processes.values()][process.select.selectedIndex][0]));

  view.starters.push(() => startFrameGraph(view, holder, readout));
  view.listeners.push((frame) => {
    process.select.value = String(frame.process);
  });
  return make("section", { class: "frames" },
    make("div", { class: "controls" }, make("h2", {}, "Frame time"), processes.size > 1 && process.element,
      legend("cpu", "Frame"), legend("gpu", "GPU work"), legend("stutter", "Stutter")),
    statistics && definitions("tiles", [
      ["Frames", showCell(statistics.count)],
      ["Median", showCell(statistics.median, "ns")],
      ["99th percentile", showCell(statistics.p99, "ns")],
      ["Longest", showCell(statistics.worst, "ns")],
      ["Stutters", showCell(statistics.stutters)],
    ]),
    holder,
    make("div", { class: "controls" }, readout,
      make("span", { class: "muted" }, "Click to pick a frame, drag to zoom, double-click to zoom out.")));
}

/**
 * Both runs' frames over each other.
 * @param {View[]} views before and after
 */
function showOverlay(views) {
  const sides = views.map((view) => view.frames.filter((frame) => frame.process === view.frames[0].process));
  const holder = make("div", { class: "graph", role: "img", "aria-label": "Frame times before and after" });
  /** @type {Map<number, (number | null)[]>} */
  const rows = new Map();

  sides.forEach((frames, side) => frames.forEach((frame) => {
    const row = rows.get(frame.number) || [frame.number, null, null];
    row[side + 1] = frame.duration;
    rows.set(frame.number, row);
  }));
  views[0].starters.push(() => {
    const style = () => ({ ...graphOptions("ns"), colors: [color("idle"), color("other")] });
    const graph = new Dygraph(holder, [...rows.values()].sort((a, b) => Number(a[0]) - Number(b[0])), {
      ...style(), labels: ["frame", "before", "after"], connectSeparatedPoints: true,
      valueRange: [0, Math.max(...sides.map(usualCeiling))],
    });
    onThemeChange(() => graph.updateOptions(style()));
  });
  return make("section", { class: "overlay" },
    make("div", { class: "controls" }, make("h2", {}, "Frame time"), legend("idle", "Before"), legend("other", "After")),
    holder);
}
