/* The timeline: threads, calls, batches, launches and counters on one clock. */

const LABEL_WIDTH = 200;
const ROW_HEIGHT = 20;
const AXIS_HEIGHT = 20;

class Timeline {
  /** @param {View} view @param {Lane[]} lanes */
  constructor(view, lanes) {
    this.view = view;
    this.height = AXIS_HEIGHT;
    this.rows = lanes.map((lane) => {
      const top = this.height;
      this.height += stackSpans(lane.spans) * ROW_HEIGHT + 4;
      return { lane, top, bottom: this.height };
    });
    this.whole = this.measure(lanes);
    this.from = this.whole[0];
    this.to = this.whole[1];
    /** @type {any[]} */
    this.graphs = [];
    /** @type {{x: number, moved: boolean} | null} */
    this.drag = null;
    this.request = 0;
    this.readout = make("p", { class: "readout" });
    this.canvas = make("canvas", {
      "class": "timeline", "tabindex": 0, "role": "application", "style": `height: ${this.height}px`,
      "aria-label": "Timeline. Plus and minus zoom, and the arrows pan.",
      "keydown": this.onKey.bind(this), "wheel": this.onWheel.bind(this), "pointermove": this.onMove.bind(this),
      "pointerdown": this.onDown.bind(this), "pointerup": this.onUp.bind(this),
    }, make("ul", {}, lanes.map((lane) => make("li", {}, lane.name))));
  }

  /** @param {Lane[]} lanes */
  measure(lanes) {
    const { samples } = this.view.run;
    let [from, to] = samples.length ? [samples[0].start, samples[samples.length - 1].end] : [Infinity, -Infinity];
    for (const { spans, busy = [], step = 0 } of lanes) {
      for (const span of spans) {
        from = Math.min(from, span.start);
        to = Math.max(to, span.start + span.duration);
      }
      if (busy.length) {
        from = Math.min(from, step * busy.findIndex((share) => share > 0));
        to = Math.max(to, step * busy.length);
      }
    }
    return [from, Math.max(to, from + 1000)];
  }

  get nsPerPixel() {
    return (this.to - this.from) / (this.canvas.clientWidth - LABEL_WIDTH);
  }

  /** @param {number} x from the canvas's edge */
  timeAt(x) {
    return this.from + (x - LABEL_WIDTH) * this.nsPerPixel;
  }

  /** @param {number} from @param {number} to */
  show(from, to) {
    const [first, last] = this.whole;
    const length = Math.min(Math.max(to - from, 1000), last - first);
    this.from = Math.max(first, Math.min(from, last - length));
    this.to = this.from + length;
    this.canvas.dataset.span = String(length);
    this.redraw();
  }

  /** However many changes come, it draws once before the next paint. */
  redraw() {
    cancelAnimationFrame(this.request);
    this.request = requestAnimationFrame(() => {
      this.draw();
      this.graphs.forEach((graph) => graph.updateOptions({ dateWindow: [this.from, this.to] }));
    });
  }

  /** @param {Frame} frame */
  showFrame(frame) {
    this.show(frame.start - frame.duration / 5, frame.start + frame.duration * 1.4);
  }

  /** @param {number} factor @param {number} centre */
  zoom(factor, centre = (this.from + this.to) / 2) {
    this.show(centre - (centre - this.from) * factor, centre + (this.to - centre) * factor);
  }

  /** @param {number} ns */
  pan(ns) {
    this.show(this.from + ns, this.to + ns);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const step = (this.to - this.from) / 5;
    /** @type {Record<string, () => void>} */
    const actions = {
      "+": () => this.zoom(0.5), "=": () => this.zoom(0.5), "-": () => this.zoom(2), "0": () => this.zoom(1e15),
      "ArrowLeft": () => this.pan(-step), "ArrowRight": () => this.pan(step),
    };
    if (actions[event.key] && !event.ctrlKey) {
      event.preventDefault();
      actions[event.key]();
    }
  }

  /**
   * The wheel scrolls the page until the timeline has been clicked.
   * @param {WheelEvent} event
   */
  onWheel(event) {
    if (event.ctrlKey || document.activeElement === this.canvas) {
      event.preventDefault();
      this.zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, this.timeAt(event.offsetX));
    }
  }

  /** @param {PointerEvent} event */
  spanAt(event) {
    const row = this.rows.find(({ top, bottom }) => event.offsetY >= top && event.offsetY < bottom);
    const time = this.timeAt(event.offsetX);
    const distance = (/** @type {Span} */ span) => Math.max(span.start - time, time - span.start - span.duration);
    const near = !row || event.offsetX < LABEL_WIDTH ? [] : row.lane.spans.filter((span) =>
      span.depth === Math.floor((event.offsetY - row.top) / ROW_HEIGHT) && distance(span) < 2 * this.nsPerPixel);
    return near.length ? best(near, (span) => -distance(span)) : null;
  }

  /** @param {PointerEvent} event */
  onDown(event) {
    this.drag = { x: event.clientX, moved: false };
    this.canvas.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  onMove(event) {
    if (!this.drag) {
      const span = this.spanAt(event);
      fill(this.readout, span && [describeSpan(span), " ", ...showBadges(span.flags)]);
    } else if (this.drag.moved || Math.abs(event.clientX - this.drag.x) > 3) {
      this.pan((this.drag.x - event.clientX) * this.nsPerPixel);
      this.drag = { x: event.clientX, moved: true };
    }
  }

  /** @param {PointerEvent} event */
  onUp(event) {
    const span = this.drag && !this.drag.moved && this.spanAt(event);
    this.drag = null;
    if (span && span.pick) {
      span.pick();
    }
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawAxis(pen) {
    const least = 120 * this.nsPerPixel;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => power * factor >= least) || 10);
    const digits = Math.max(0, 6 - Math.floor(Math.log10(step)));
    for (let time = Math.ceil(this.from / step) * step; time < this.to; time += step) {
      const x = LABEL_WIDTH + (time - this.from) / this.nsPerPixel;
      pen.fillStyle = color("line");
      pen.fillRect(x, 0, 1, this.height);
      pen.fillStyle = color("muted");
      pen.fillText(`${(time / 1e6).toFixed(digits)} ms`, x + 4, AXIS_HEIGHT / 2);
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {Lane} lane @param {number} top */
  drawLane(pen, { spans, busy = [], step = 0 }, top) {
    const scale = 1 / this.nsPerPixel;
    const drawnTo = new Array(MOST_DEPTH).fill(0);

    pen.fillStyle = color("line");
    busy.forEach((share, at) => pen.fillRect(LABEL_WIDTH + (at * step - this.from) * scale,
      top + ROW_HEIGHT - 2, step * scale, -Math.min(1, share / 100) * (ROW_HEIGHT - 2)));
    for (const { start, duration, name, depth = 0, color: colorName = "other" } of spans) {
      const left = LABEL_WIDTH + Math.max(0, start - this.from) * scale;
      const right = LABEL_WIDTH + (Math.min(this.to, start + duration) - this.from) * scale;
      if (start > this.to || right < LABEL_WIDTH || (right < drawnTo[depth] && colorName !== "stutter")) {
        continue;
      }
      const y = top + depth * ROW_HEIGHT;
      drawnTo[depth] = Math.max(right, left + 1);
      pen.fillStyle = color(colorName);
      pen.fillRect(left, y, Math.max(1, right - left - 1), ROW_HEIGHT - 2);
      if (right - left > 40) {
        pen.fillStyle = color("on-color");
        pen.fillText(shorten(name, (right - left - 8) / 7), left + 4, y + ROW_HEIGHT / 2, right - left - 8);
      }
    }
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawLeftOut(pen) {
    const { ranges } = this.view.run;
    for (let at = 0; ranges.length && at <= ranges.length; at++) {
      const from = Math.max(this.from, at ? ranges[at - 1].end : -Infinity);
      const width = (Math.min(this.to, at < ranges.length ? ranges[at].start : Infinity) - from) / this.nsPerPixel;
      const left = LABEL_WIDTH + (from - this.from) / this.nsPerPixel;
      pen.fillStyle = color("notice");
      pen.fillRect(left, AXIS_HEIGHT, Math.max(0, width), this.height);
      pen.fillStyle = color("text");
      pen.fillText(width > 90 ? "not recorded" : "", left + 8, AXIS_HEIGHT + ROW_HEIGHT / 2);
    }
  }

  draw() {
    const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    if (this.canvas.clientWidth <= LABEL_WIDTH) {
      return;
    }
    this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
    this.canvas.height = this.height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.drawLeftOut(pen);
    this.drawAxis(pen);
    this.rows.forEach(({ lane, top }) => this.drawLane(pen, lane, top));
    pen.clearRect(0, 0, LABEL_WIDTH, this.height);
    pen.fillStyle = color("text");
    this.rows.forEach(({ lane, top }) => pen.fillText(shorten(lane.name, 36), 0, top + ROW_HEIGHT / 2, LABEL_WIDTH - 8));
  }

  /**
   * A counter's graph under the lanes.
   * @param {{name: string, unit: string}[]} counters
   * @param {number} first
   * @param {(at: number) => (number | null)[][]} listPoints
   */
  makeTrack(counters, first, listPoints, title = "Counter") {
    const holder = make("div", { "class": "graph track", "role": "img", "aria-label": "A counter over time" });
    const value = make("span", { class: "muted" });
    const counter = chooser(title, counters.map(({ name }) => name), () => graph.updateOptions(options()));
    /** @type {any} */
    let graph;

    const options = () => {
      const { unit } = counters[counter.select.selectedIndex];
      const shared = graphOptions(unit);
      return {
        ...shared, file: listPoints(counter.select.selectedIndex), colors: [color("gpu")],
        axes: { x: { drawAxis: false, drawGrid: false }, y: { ...shared.axes.y, axisLabelWidth: LABEL_WIDTH - 6 } },
        highlightCallback: (/** @type {any} */ _, /** @type {number} */ x, /** @type {any[]} */ points) => {
          value.textContent = `${formatCell(points[0].yval, unit)} at ${(x / 1e6).toFixed(3)} ms`;
        },
      };
    };
    counter.select.selectedIndex = first;
    this.view.starters.push(() => {
      const { file, ...rest } = options();
      graph = new Dygraph(holder, file, {
        ...rest, labels: ["time", "value"], stepPlot: true, rightGap: 0,
        // A draw can be narrower than a pixel.
        drawPoints: title === "Counter" && !this.view.run.samples.length, strokeWidth: 1.5,
        dateWindow: [this.from, this.to], zoomCallback: this.show.bind(this),
      });
      this.graphs.push(graph);
      onThemeChange(() => graph.updateOptions(options()));
    });
    return make("div", {}, make("div", { class: "controls" }, counter.element, value), holder);
  }
}

/** @param {View} view */
function showTimeline(view) {
  const lanes = listLanes(view);
  const counters = listTrackCounters(view);
  if (!lanes.length && !counters.length) {
    return null;
  }
  const timeline = new Timeline(view, lanes);
  const { tracks } = view.run;
  const [, runEnd] = timeline.measure(lanes);
  const favourites = [/^gpu_?busy$/i, /^(eu|xve)_?active$/i]
    .map((pattern) => counters.findIndex(({ name }) => pattern.test(name))).filter((at) => at >= 0);
  /** @type {Frame} */
  let picked;

  view.starters.push(() => new ResizeObserver(() => timeline.redraw()).observe(timeline.canvas));
  onThemeChange(() => timeline.redraw());
  view.listeners.push((frame) => {
    if (frame !== picked && document.activeElement !== timeline.canvas) {
      timeline.showFrame(frame);
    }
    picked = frame;
  });
  return make("section", { class: "time" },
    make("div", { class: "controls" }, make("h2", {}, "Timeline"),
      make("span", { class: "muted" }, "Drag to pan. Ctrl and the wheel zoom."),
      make("button", { click: () => timeline.zoom(0.5) }, "Zoom in"),
      make("button", { click: () => timeline.zoom(2) }, "Zoom out"),
      view.frames.length > 0 && make("button", { click: () => timeline.showFrame(picked) }, "This frame"),
      make("button", { click: () => timeline.zoom(1e15) }, "Whole run")),
    timeline.canvas, timeline.readout,
    counters.length > 0 && (favourites.length ? favourites : [0])
      .map((at) => timeline.makeTrack(counters, at, (chosen) => listTrackPoints(view, chosen))),
    tracks.slice(0, SHOWN_VALUES).map((_, at) => timeline.makeTrack(tracks, at, (chosen) => {
      const { points } = tracks[chosen];
      const [lastTime, lastValue] = points[points.length - 1];
      return [...points, [Math.max(lastTime, runEnd), lastValue]];
    }, "Value")));
}
