/* The graph of frame times. */

/** The height of the strip at the graph's foot in which detailed frames are marked. */
const DETAIL_STRIP = 12;

/** The library's legend would take labels for markup, so it stays off. */
function graphOptions() {
  return {
    legend: "never", includeZero: true, gridLineColor: color("line"), axisLineColor: color("muted"), highlightCircleSize: 0, xRangePad: 8,
    axes: {
      x: { drawGrid: false, axisLabelFormatter: (/** @type {number} */ x) => Number.isInteger(x) ? String(x) : "" },
      y: { axisLabelWidth: 56, pixelsPerLabel: 18, axisLabelFormatter: (/** @type {number} */ y) => y ? formatTime(y) : "0" },
    },
  };
}

/**
 * The library wants no point outside its axes. A line above the ceiling goes up to that, and is broken until it comes back.
 * Where a value is null the library would look for the next one beyond the axis, so a break is NaN.
 * @param {(number | null)[][]} rows each begins with its x @param {number} ceiling
 */
function cutOff(rows, ceiling) {
  const cut = rows.map((row) => [...row]);
  for (let at = 1; rows.length && at < rows[0].length; at++) {
    const own = cut.filter((row) => row[at] !== null);
    const isAbove = own.map((row) => Number(row[at]) > ceiling);
    own.forEach((row, index) => {
      if (isAbove[index]) {
        row[at] = isAbove[index - 1] !== false && isAbove[index + 1] !== false ? NaN : ceiling;
      }
    });
  }
  return cut;
}

/** @param {Model} model @param {Frame} frame */
function describeFrame(model, frame) {
  return [`Frame ${frame.number}: ${formatTime(frame.duration)}`, `GPU ${formatCell(frameGpuCell(frame), "ns")}`,
    ...listFrameMarks(model, frame)].join(", ");
}

/**
 * The frames that make a window's line.
 * @param {Frame[]} frames not empty
 */
function listPlotted(frames) {
  return frames.some((frame) => frame.ordinary) ? frames.filter((frame) => frame.ordinary) : frames;
}

/** @param {number[]} values not empty @param {number} share */
function quantile(values, share) {
  return new Float64Array(values).sort()[Math.floor(share * (values.length - 1))];
}

/**
 * Loading makes a few frames so long that all others would lie flat. Those are cut off.
 * So are heavier scenes, if the picked one would lie flat beside them.
 * @param {Frame[]} frames not empty @param {Scene} [scene]
 */
function usualCeiling(frames, scene) {
  const times = (/** @type {Frame[]} */ some) => some.map((frame) => frame.duration);
  const needs = new Map([...groupBy(frames.filter((frame) => frame.usual && !frame.stutter), (frame) => frame.scene)]
    .map(([number, own]) => [number, Math.max(2 * quantile(times(own), 0.5), quantile(times(own), 0.97))]));
  const heaviest = Math.max(0, ...needs.values()) || 3 * quantile(times(frames), 0.9);
  return 1.15 * Math.min(quantile(times(frames), 1), heaviest, 3 * (scene && needs.get(scene.number) || heaviest));
}

class FrameGraph {
  /** @param {Frame[]} frames of one window @param {Changes} more what a click changes besides the frame */
  constructor(frames, more) {
    this.model = selection.model;
    this.frames = frames;
    this.plotted = listPlotted(frames);
    this.rows = this.listRows();
    this.more = more;
    /** @type {any} */
    this.graph = null;
    this.holder = make("div", { "class": "plot", "aria-hidden": "true" });
    this.marker = make("div", { class: "marker" });
    this.readout = make("span", { class: "readout" });
    this.cutLegend = legend("finding", "Above the scale");
    this.element = make("div", {
      "class": "graph", "role": "slider", "tabindex": 0, "aria-label": "Frame", "data-focus": "graph",
      "aria-valuemin": frames[0].number, "aria-valuemax": frames[frames.length - 1].number,
      "keydown": this.onKey.bind(this), "pointerleave": () => this.markPicked(),
    }, this.holder, this.marker);
    whenPlaced(this.element, () => this.start(), () => this.graph && this.graph.destroy());
    watch(this.element, () => [selection.scene, address.get("zoom")], () => this.graph.updateOptions(this.getView()));
    watch(this.element, () => [selection.frame], () => this.markPicked());
  }

  /** The axis reaches a first or last frame that is not on the line, and the line breaks where frames were not recorded. */
  listRows() {
    const isPlotted = new Set(this.plotted);
    const rangeOf = (/** @type {Frame} */ frame) => this.model.run.ranges.findIndex(({ end }) => frame.start + frame.duration <= end);
    return this.frames.filter((one, at) => isPlotted.has(one) || !at || at === this.frames.length - 1).flatMap((one, at, frames) => [
      ...at && rangeOf(one) !== rangeOf(frames[at - 1]) ? [[one.number - 0.5, NaN, NaN]] : [],
      isPlotted.has(one) ? [one.number, one.duration, one.gpu === null ? NaN : one.gpu] : [one.number, NaN, NaN],
    ]);
  }

  /** Whoever zooms in wants to see the peaks there. */
  getView() {
    const [first, last] = String(address.get("zoom")).split("-").map(Number);
    const within = this.plotted.filter(({ number }) => number >= first && number <= last);
    const isZoomed = within.length > 0 && last > first;
    const ceiling = isZoomed ? 1.15 * best(within, (one) => one.duration).duration : usualCeiling(this.plotted, selection.scene);
    return { file: cutOff(this.rows, ceiling), dateWindow: isZoomed ? [first, last] : null, valueRange: [0, ceiling] };
  }

  start() {
    if (this.graph) {
      this.graph.resize();
      return;
    }
    const { file, ...ranges } = this.getView();
    this.graph = new Dygraph(this.holder, file, {
      ...graphOptions(), ...ranges, labels: ["frame", "time", "gpu"], colors: [color("cpu"), color("gpu")],
      drawPoints: this.plotted.length < 100,
      underlayCallback: (/** @type {any} */ pen, /** @type {any} */ _, /** @type {any} */ graph) => {
        this.graph = graph;
        this.markScenes(pen);
        this.markCutOff(pen);
        this.markFrames(pen);
      },
      drawCallback: () => this.markPicked(),
      highlightCallback: (/** @type {MouseEvent} */ event) => {
        this.readout.textContent = describeFrame(this.model, this.findPointed(event));
      },
      clickCallback: (/** @type {MouseEvent} */ event) => {
        this.element.focus();
        go({ ...toFrame(this.findPointed(event)), ...this.more });
      },
      zoomCallback: (/** @type {number} */ first, /** @type {number} */ last) => {
        go({ zoom: this.graph.isZoomed("x") ? `${Math.max(0, Math.floor(first))}-${Math.ceil(last)}` : null });
        // The library has chosen a scale of its own, even if the address stays.
        this.graph.updateOptions(this.getView());
      },
    });
  }

  markPicked() {
    const frame = /** @type {Frame} */ (selection.frame);
    const [area, x] = [this.graph.getArea(), this.graph.toDomXCoord(frame.number)];
    this.marker.hidden = x < area.x || x > area.x + area.w;
    this.marker.style.cssText = `left: ${x - 1}px; height: ${area.h}px`;
    this.readout.textContent = describeFrame(this.model, frame);
    this.element.setAttribute("aria-valuenow", String(frame.number));
    this.element.setAttribute("aria-valuetext", this.readout.textContent);
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} first @param {number} last @returns {[number, number]} left and width */
  fillFrames(pen, first, last) {
    const area = this.graph.getArea();
    const left = Math.max(area.x, this.graph.toDomXCoord(first - 0.5));
    const width = Math.min(area.x + area.w, this.graph.toDomXCoord(last + 0.5)) - left;
    if (width > 0) {
      pen.fillRect(left, area.y, Math.max(width, 2), area.h);
    }
    return [left, width];
  }

  /** @param {CanvasRenderingContext2D} pen */
  markScenes(pen) {
    const { scenes, ranges } = this.model.run;
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "top";
    scenes.filter((scene) => windowOf(scene) === windowOf(this.frames[0])).forEach((scene, at) => {
      pen.fillStyle = color(scene.kind !== "steady" ? "loading" : at % 2 ? "card" : "wash");
      const [left, width] = this.fillFrames(pen, scene.first, scene.last);
      pen.fillStyle = color("muted");
      if (pen.measureText(nameScene(scene)).width + 6 < width) {
        pen.fillText(nameScene(scene), left + 4, this.graph.getArea().y + 2);
      }
    });
    pen.fillStyle = pattern(pen, "unknown");
    for (const { start } of ranges.slice(1)) {
      const next = this.frames.findIndex((frame) => frame.start + frame.duration > start);
      if (next > 0) {
        this.fillFrames(pen, this.frames[next - 1].number + 1, this.frames[next].number - 1);
      }
    }
  }

  /** @param {CanvasRenderingContext2D} pen */
  markCutOff(pen) {
    const [area, [, ceiling]] = [this.graph.getArea(), this.graph.yAxisRange()];
    const cut = this.plotted.filter((frame) => frame.duration > ceiling);
    pen.fillStyle = color("finding");
    for (const { number } of cut) {
      const [left, right] = [-0.5, 0.5].map((half) => this.graph.toDomXCoord(number + half));
      if (right > area.x) {
        pen.fillRect(left - 2, area.y, right - left + 4, 3);
      }
    }
    this.cutLegend.hidden = !cut.length;
  }

  /** @param {CanvasRenderingContext2D} pen */
  markFrames(pen) {
    const area = this.graph.getArea();
    for (const frame of this.frames.filter((one) => one.stutter || one.detailed)) {
      const x = this.graph.toDomXCoord(frame.number);
      if (x < area.x) {
        continue;
      }
      pen.fillStyle = color(frame.stutter ? "stutter" : "other");
      pen.beginPath();
      if (frame.stutter) {
        pen.arc(x, Math.max(area.y + 4, this.graph.toDomYCoord(frame.duration)), 4, 0, 2 * Math.PI);
      } else {
        pen.moveTo(x, area.y + area.h - DETAIL_STRIP + 3);
        pen.lineTo(x - 5, area.y + area.h);
        pen.lineTo(x + 5, area.y + area.h);
      }
      pen.fill();
    }
  }

  /**
   * Many frames share a pixel, and whoever points there means the longest; or at the foot, a detailed one.
   * @param {MouseEvent} event
   */
  findPointed(event) {
    const [x, y] = this.graph.eventToDomCoords(event);
    const area = this.graph.getArea();
    const [number, perPixel] = [this.graph.toDataXCoord(x), this.graph.toDataXCoord(x + 1) - this.graph.toDataXCoord(x)];
    const distance = (/** @type {Frame} */ frame) => Math.abs(frame.number - number) / perPixel;
    const marked = this.frames.filter((frame) => frame.detailed && y > area.y + area.h - DETAIL_STRIP && distance(frame) < 6);
    if (marked.length) {
      return best(marked, (frame) => -distance(frame));
    }
    const least = distance(best(this.plotted, (frame) => -distance(frame)));
    return best(this.plotted.filter((frame) => distance(frame) <= Math.max(least, 3)), (frame) => frame.duration);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const frame = /** @type {Frame} */ (selection.frame);
    const at = this.frames.indexOf(frame);
    const [first, last] = this.graph.xAxisRange();
    const reach = Math.max(2, Math.round((last - first) / 4));
    const move = (/** @type {number} */ to) => toFrame(this.frames[Math.max(0, Math.min(this.frames.length - 1, to))]);
    /** @type {Record<string, Changes>} */
    const actions = {
      "ArrowLeft": move(at - 1), "ArrowRight": move(at + 1), "PageUp": move(at - 25), "PageDown": move(at + 25),
      "Home": move(0), "End": move(Infinity), "Enter": this.more,
      "+": { zoom: `${Math.max(0, frame.number - reach)}-${frame.number + reach}` }, "-": { zoom: null },
    };
    if (actions[event.key] && !event.altKey && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      go(actions[event.key], event.key !== "Enter");
    }
  }
}

/** @param {Content} lead what stands before the legend @param {Changes} [more] what a click changes besides the frame */
function showFrameGraph(lead, more = {}) {
  const { model } = selection;
  const shownWindow = () => windowOf(/** @type {Frame} */ (selection.frame));
  return make("section", { "class": "card frames", "aria-label": "Frame times" }, make("div", { class: "controls" }, lead),
    follow(make("div"), () => [shownWindow()], () => {
      const wanted = shownWindow();
      const graph = new FrameGraph(model.frames.filter((frame) => windowOf(frame) === wanted), more);
      return [graph.element, make("div", { class: "controls small" }, graph.readout,
        legend("cpu", "Frame"), legend("gpu", "GPU work"), graph.frames.some((frame) => frame.stutter) && legend("stutter", "Stutter"),
        graph.frames.some((frame) => frame.detailed) && legend("other", "Detailed frame"),
        graph.cutLegend, model.run.ranges.length > 1 && legend("stripes", "Not recorded"),
        make("span", { class: "muted" }, "Drag to zoom, double-click to zoom out"))];
    }));
}
