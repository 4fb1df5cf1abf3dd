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

/** The height of the strip at the graph's foot in which detailed frames are marked. */
const DETAIL_STRIP = 12;

/** @param {View} view @param {Frame} frame */
function describeFrame(view, frame) {
  return [`Frame ${frame.number}: ${formatTime(frame.duration)}`, `GPU ${formatCell(frameGpuCell(frame), "ns")}`,
    ...listFrameMarks(view, frame)].join(", ");
}

/**
 * The frames that make a window's line.
 * @param {Frame[]} frames not empty
 */
function listPlotted(frames) {
  return frames.some((frame) => frame.ordinary) ? frames.filter((frame) => frame.ordinary) : frames;
}

/**
 * Loading makes a few frames so long that all others would lie flat. Those are cut off.
 * So are heavier scenes, if the picked one would lie flat beside them.
 * @param {Frame[]} frames not empty @param {Frame} [picked]
 */
function usualCeiling(frames, picked) {
  /** @param {Frame[]} some @param {number} share */
  const quantile = (some, share) => Float64Array.from(some, (frame) => frame.duration).sort()[Math.floor(share * (some.length - 1))];
  const needs = new Map([...groupBy(frames.filter((frame) => frame.usual && !frame.stutter), (frame) => frame.scene)]
    .map(([scene, own]) => [scene, Math.max(3 * quantile(own, 0.5), quantile(own, 0.97))]));
  const heaviest = Math.max(0, ...needs.values()) || 3 * quantile(frames, 0.9);
  return 1.1 * Math.min(quantile(frames, 1), heaviest, 3 * (picked && needs.get(picked.scene) || heaviest));
}

/** @param {CanvasRenderingContext2D} pen @param {any} graph @param {Scene[]} scenes */
function markScenes(pen, graph, scenes) {
  const area = graph.getArea();
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "top";
  for (const scene of scenes) {
    const left = Math.max(area.x, graph.toDomXCoord(scene.first - 0.5));
    const width = Math.min(area.x + area.w, graph.toDomXCoord(scene.last + 0.5)) - left;
    if (width <= 0) {
      continue;
    }
    pen.fillStyle = color(scene.kind === "steady" ? "idle" : "loading");
    pen.fillRect(left, area.y, scene.kind === "steady" ? 0.5 : Math.max(width, 2), area.h);
    pen.fillStyle = color("muted");
    if (pen.measureText(nameScene(scene)).width + 6 < width) {
      pen.fillText(nameScene(scene), left + 4, area.y + 2);
    }
  }
}

/** @param {CanvasRenderingContext2D} pen @param {any} graph @param {Frame[]} frames @param {Frame} picked */
function markFrames(pen, graph, frames, picked) {
  const area = graph.getArea();
  pen.fillStyle = color("idle");
  pen.fillRect(graph.toDomXCoord(picked.number) - 1, area.y, 2, area.h);
  for (const frame of frames.filter((one) => one.stutter || one.detailed)) {
    const x = graph.toDomXCoord(frame.number);
    pen.fillStyle = color(frame.stutter ? "stutter" : "other");
    pen.beginPath();
    if (frame.stutter) {
      pen.arc(x, Math.max(area.y + 4, graph.toDomYCoord(frame.duration)), 4, 0, 2 * Math.PI);
    } else {
      pen.moveTo(x, area.y + area.h - DETAIL_STRIP + 2);
      pen.lineTo(x - 5, area.y + area.h);
      pen.lineTo(x + 5, area.y + area.h);
    }
    pen.fill();
  }
}

/**
 * Many frames share a pixel, and whoever points there means the longest; or at the foot, a detailed one.
 * @param {any} graph @param {Frame[]} frames @param {MouseEvent} event
 */
function findPointedFrame(graph, frames, event) {
  const [x, y] = graph.eventToDomCoords(event);
  const area = graph.getArea();
  const distance = (/** @type {Frame} */ frame) => Math.abs(graph.toDomXCoord(frame.number) - x);
  const marked = frames.filter((frame) => frame.detailed && y > area.y + area.h - DETAIL_STRIP && distance(frame) < 6);
  if (marked.length) {
    return best(marked, (frame) => -distance(frame));
  }
  const plotted = listPlotted(frames);
  const least = distance(best(plotted, (frame) => -distance(frame)));
  return best(plotted.filter((frame) => distance(frame) <= Math.max(least, 3)), (frame) => frame.duration);
}

/**
 * The axis reaches a first or last frame that is not on the line, and the line breaks where frames were not recorded.
 * @param {View} view @param {Frame[]} shown @param {Frame[]} plotted
 */
function listGraphRows({ run }, shown, plotted) {
  const isPlotted = new Set(plotted);
  const rangeOf = (/** @type {Frame} */ frame) => run.ranges.findIndex(({ end }) => frame.start + frame.duration <= end);
  return shown.filter((one, at) => isPlotted.has(one) || !at || at === shown.length - 1).flatMap((one, at, frames) => [
    ...at && rangeOf(one) !== rangeOf(frames[at - 1]) ? [[one.number - 0.5, null, null]] : [],
    isPlotted.has(one) ? [one.number, one.duration, one.gpu] : [one.number, null, null],
  ]);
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
    underlayCallback: (/** @type {any} */ pen, /** @type {any} */ _, /** @type {any} */ self) => {
      markScenes(pen, self, view.run.scenes.filter((scene) => shown.length && windowOf(scene) === windowOf(picked)));
      markFrames(pen, self, shown, picked);
    },
    highlightCallback: (/** @type {MouseEvent} */ event) => {
      readout.textContent = describeFrame(view, findPointedFrame(graph, shown, event));
    },
    clickCallback: (/** @type {MouseEvent} */ event) => view.pick(findPointedFrame(graph, shown, event)),
  });

  onThemeChange(() => graph.updateOptions(style()));
  view.listeners.push((frame) => {
    const isOtherWindow = !shown.length || windowOf(frame) !== windowOf(picked);
    picked = frame;
    readout.textContent = describeFrame(view, frame);
    if (!isOtherWindow) {
      graph.updateOptions({ valueRange: [0, usualCeiling(listPlotted(shown), frame)] });
      return;
    }
    shown = view.frames.filter((one) => windowOf(one) === windowOf(frame));
    const plotted = listPlotted(shown);
    graph.updateOptions({
      file: listGraphRows(view, shown, plotted),
      dateWindow: null,
      valueRange: [0, usualCeiling(plotted, frame)],
      drawPoints: plotted.length < 100,
    });
  });
}

/** @param {View} view */
function showFrameGraph(view) {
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
      legend("cpu", "Frame"), legend("gpu", "GPU work"), legend("stutter", "Stutter"),
      view.frames.some((frame) => frame.detailed) && legend("other", "Detailed frame"),
      view.run.scenes.some((scene) => scene.kind !== "steady") && legend("loading", "Start-up, loading")),
    showScenes(view),
    holder,
    make("div", { class: "controls" }, readout,
      make("span", { class: "muted" }, "Click to pick a frame, drag to zoom, double-click to zoom out.")));
}

/**
 * Both runs' frames over each other.
 * @param {View[]} views before and after
 */
function showOverlay(views) {
  const sides = views.map(({ run, frames }) => {
    const main = run.scenes.find((scene) => scene.main) || frames[0];
    return listPlotted(frames.filter((frame) => windowOf(frame) === windowOf(main)));
  });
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
      valueRange: [0, Math.max(...sides.map((frames) => usualCeiling(frames)))],
    });
    onThemeChange(() => graph.updateOptions(style()));
  });
  return make("section", { class: "overlay" },
    make("div", { class: "controls" }, make("h2", {}, "Frame time"), legend("idle", "Before"), legend("other", "After")),
    holder);
}
