/* The timeline: frames, threads, calls, batches, launches and counters on one clock. */

const LABEL_WIDTH = 190;
const ROW_HEIGHT = 20;
const AXIS_HEIGHT = 20;

/**
 * The batch, scope or launch that the address names.
 * @param {Model} model @returns {Span | undefined}
 */
function findMarkedSpan(model) {
  const [lane, span] = String(address.get("mark")).split("-").map(Number);
  const marked = listLanes(model)[lane];
  return address.has("batch") ? listBatches(model.run).get(Number(address.get("batch"))) : marked && marked.spans[span];
}

class Timeline {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.lanes = listLanes(model);
    let height = AXIS_HEIGHT;
    this.tops = this.lanes.map((lane) => (height += Number(lane.rowCount) * ROW_HEIGHT + 4) - Number(lane.rowCount) * ROW_HEIGHT);
    this.whole = this.measure();
    const [from, to] = this.getRange();
    this.from = from;
    this.to = to;
    this.width = 0;
    /** The lane in which the arrows move. */
    this.lane = this.findPickedLane();
    /** @type {(() => void)[]} */
    this.followers = [];
    /** @type {{x: number, moved: boolean} | null} */
    this.drag = null;
    this.readout = make("p", { class: "readout" });
    this.canvas = make("canvas", {
      "class": "timeline", "tabindex": 0, "role": "application", "data-home": "", "data-focus": "timeline",
      "aria-label": "Timeline. The arrows pick, plus and minus zoom.",
      "keydown": this.onKey.bind(this), "wheel": (/** @type {WheelEvent} */ event) => this.onWheel(event, 0),
      "pointermove": this.onMove.bind(this), "pointerdown": this.onDown.bind(this), "pointerup": this.onUp.bind(this),
    }, make("ul", {}, this.lanes.map((lane) => make("li", {}, lane.name))));
    this.scroller = make("div", { class: "lanes", scroll: () => this.draw() },
      make("div", { style: `height: ${height + 4}px` }, this.canvas));
    whenPlaced(this.scroller, () => {
      this.revealLane();
      this.draw();
    });
    watch(this.canvas, () => [selection.frame, selection.call, ...["span", "batch", "mark"].map((key) => address.get(key))], () => {
      [this.from, this.to] = this.getRange();
      this.draw();
    });
  }

  measure() {
    const { samples, tracks } = this.model.run;
    let [from, to] = samples.length ? [samples[0].start, samples[samples.length - 1].end] : [Infinity, -Infinity];
    /** @param {number} start @param {number} end */
    const add = (start, end) => {
      from = Math.min(from, start);
      to = Math.max(to, end);
    };
    for (const { spans, stretches = [] } of this.lanes) {
      spans.forEach(({ start, duration }) => add(start, start + duration));
      stretches.forEach(({ start, end }) => add(start, end));
    }
    tracks.forEach(({ points }) => add(points[0][0], points[points.length - 1][0]));
    return [from, Math.max(to, from + 1000)];
  }

  /** @param {number} from @param {number} to */
  clamp(from, to) {
    const [first, last] = this.whole;
    const length = Math.min(Math.max(to - from, 1000), last - first);
    const start = Math.max(first, Math.min(from, last - length));
    return [start, start + length];
  }

  /** What the address says; or else what is picked, with room for the GPU to follow. */
  getRange() {
    const [from, to] = String(address.get("span")).split("_").map(Number);
    const marked = findMarkedSpan(this.model);
    const { frame } = selection;
    if (to > from) {
      return this.clamp(from, to);
    }
    if (marked) {
      return this.clamp(marked.start - 2 * marked.duration, marked.start + 3 * marked.duration);
    }
    if (!frame) {
      return this.whole;
    }
    const end = frame.calls.reduce((last, { gpuStart, gpu }) => Math.max(last, Number(gpuStart) + Number(gpu)), 0);
    return this.clamp(frame.start - frame.duration / 5, Math.max(frame.start + frame.duration * 1.6, end + frame.duration / 5));
  }

  /** @param {Span} span @param {Span | undefined} marked */
  isPicked(span, marked) {
    const { frame, call } = selection;
    if (marked) {
      return span === marked || (span.call !== undefined && isCarrier(this.model, marked, span.call));
    }
    return span.frame ? span.frame === frame : call !== undefined && (span.call === call || isCarrier(this.model, span, call));
  }

  findPickedLane() {
    const marked = findMarkedSpan(this.model);
    return Math.max(0, this.lanes.findIndex(({ spans }) => marked ? spans.includes(marked) :
      spans.some(({ frame }) => frame === selection.frame)));
  }

  revealLane() {
    const top = this.tops[this.lane] || 0;
    const { scrollTop, clientHeight } = this.scroller;
    this.scroller.scrollTop = Math.min(top - AXIS_HEIGHT - 4, Math.max(scrollTop, top + 2 * ROW_HEIGHT - clientHeight));
  }

  get nsPerPixel() {
    return (this.to - this.from) / (this.width - LABEL_WIDTH);
  }

  /** @param {number} x from the canvas's edge */
  timeAt(x) {
    return this.from + (x - LABEL_WIDTH) * this.nsPerPixel;
  }

  /** @param {number} time */
  xOf(time) {
    return LABEL_WIDTH + (time - this.from) / this.nsPerPixel;
  }

  /** @param {number} from @param {number} to @returns {Changes} */
  toRange(from, to) {
    return { span: this.clamp(from, to).map(Math.round).join("_") };
  }

  /** @param {number} factor @param {number} centre */
  zoom(factor, centre = (this.from + this.to) / 2) {
    go(this.toRange(centre - (centre - this.from) * factor, centre + (this.to - centre) * factor), true);
  }

  /** @param {number} ns */
  pan(ns) {
    go(this.toRange(this.from + ns, this.to + ns), true);
  }

  /**
   * The view moves only if the span is out of it.
   * @param {number} lane @param {Span} span @param {boolean} isStep
   */
  pick(lane, span, isStep) {
    const shift = span.start > this.to || span.start + span.duration < this.from ? span.start - (this.from + this.to) / 2 : 0;
    const changes = span.call ? toCall(span.call) : span.frame ? toFrame(span.frame) :
      span.category === "batch" && span.args ? { batch: Number(span.args.batch), mark: null } :
        { batch: null, mark: `${lane}-${this.lanes[lane].spans.indexOf(span)}` };
    this.lane = lane;
    this.revealLane();
    fill(this.readout, describeSpan(span));
    go({ ...changes, ...this.toRange(this.from + shift, this.to + shift) }, isStep);
  }

  /** @param {number} down lanes @param {number} ahead spans */
  step(down, ahead) {
    const marked = findMarkedSpan(this.model);
    const { spans } = this.lanes[this.lane] || { spans: [] };
    const at = spans.findIndex((span) => this.isPicked(span, marked));
    const time = at < 0 ? (this.from + this.to) / 2 : Math.max(this.from, spans[at].start);
    let lane = this.lane + down;
    while (down && this.lanes[lane] && !this.lanes[lane].spans.length) {
      lane += down;
    }
    const next = !down && at >= 0 ? spans[at + ahead] : this.lanes[lane] &&
      best(this.lanes[lane].spans, ({ start }) => -Math.abs(start - time));
    if (next) {
      this.pick(lane, next, true);
    }
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const move = (/** @type {number} */ sign) => event.shiftKey ? this.pan(sign * (this.to - this.from) / 5) : this.step(0, sign);
    /** @type {Record<string, () => void>} */
    const actions = {
      "+": () => this.zoom(0.5), "=": () => this.zoom(0.5), "-": () => this.zoom(2), "0": () => this.zoom(1e15),
      "ArrowLeft": () => move(-1), "ArrowRight": () => move(1), "ArrowUp": () => this.step(-1, 0), "ArrowDown": () => this.step(1, 0),
    };
    if (actions[event.key] && !event.altKey && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      actions[event.key]();
    }
  }

  /**
   * Over the lanes' names, the wheel scrolls them.
   * @param {WheelEvent} event @param {number} left of its canvas
   */
  onWheel(event, left) {
    if (event.offsetX + left > LABEL_WIDTH) {
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.pan(event.deltaX * this.nsPerPixel);
      } else {
        this.zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, this.timeAt(event.offsetX + left));
      }
    }
  }

  /** @param {PointerEvent} event @returns {[number, Span | undefined]} */
  findPointed(event) {
    const [y, time] = [event.offsetY + this.scroller.scrollTop, this.timeAt(event.offsetX)];
    const lane = this.tops.findIndex((top, at) => y >= top && y < top + Number(this.lanes[at].rowCount) * ROW_HEIGHT);
    const [depth, reach] = [Math.floor((y - this.tops[lane]) / ROW_HEIGHT), 2 * this.nsPerPixel];
    const distance = (/** @type {Span} */ span) => Math.max(span.start - time, time - span.start - span.duration);
    const near = lane < 0 || event.offsetX < LABEL_WIDTH ? [] :
      this.lanes[lane].spans.filter((span) => span.depth === depth && distance(span) < reach);
    return [lane, best(near, (span) => -distance(span))];
  }

  /** @param {PointerEvent} event */
  describePointed(event) {
    const [lane, span] = this.findPointed(event);
    const time = this.timeAt(event.offsetX);
    if (span || lane < 0 || event.offsetX < LABEL_WIDTH) {
      return span ? [describeSpan(span), " ", showBadges(span.flags)] : lane >= 0 && this.lanes[lane].name;
    }
    const stretch = [...listUnrecorded(this.model.run), ...this.lanes[lane].stretches || []].find(({ start, end }) => start <= time &&
      time < end);
    return stretch ? stretch.text : "Nothing here";
  }

  /** @param {PointerEvent} event */
  onDown(event) {
    this.drag = { x: event.clientX, moved: false };
    this.canvas.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  onMove(event) {
    if (!this.drag) {
      fill(this.readout, this.describePointed(event));
    } else if (this.drag.moved || Math.abs(event.clientX - this.drag.x) > 3) {
      this.pan((this.drag.x - event.clientX) * this.nsPerPixel);
      this.drag = { x: event.clientX, moved: true };
    }
  }

  /** @param {PointerEvent} event */
  onUp(event) {
    const [lane, span] = this.findPointed(event);
    if (span && this.drag && !this.drag.moved) {
      this.pick(lane, span, false);
    }
    this.drag = null;
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} start @param {number} end @param {number} top @param {number} height */
  fillTime(pen, start, end, top, height) {
    if (end > this.from && start < this.to) {
      const left = this.xOf(Math.max(start, this.from));
      pen.fillRect(left, top, Math.max(1, this.xOf(Math.min(end, this.to)) - left), height);
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} height */
  drawBackground(pen, height) {
    pen.fillStyle = color("detailed");
    this.model.frames.forEach(({ detailed, start, duration }) => detailed && this.fillTime(pen, start, start + duration, 0, height));
    pen.fillStyle = pattern(pen, "unknown");
    listUnrecorded(this.model.run).forEach(({ start, end }) => this.fillTime(pen, start, end, 0, height));
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawAxis(pen) {
    const least = 120 * this.nsPerPixel;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => power * factor >= least) || 10);
    const digits = Math.max(0, 6 - Math.floor(Math.log10(step)));
    pen.clearRect(0, 0, this.width, AXIS_HEIGHT);
    pen.fillStyle = color("muted");
    for (let time = Math.ceil(this.from / step) * step; time < this.to; time += step) {
      pen.fillRect(this.xOf(time), 4, 1, AXIS_HEIGHT - 4);
      pen.fillText(`${(time / 1e6).toFixed(digits)} ms`, this.xOf(time) + 4, AXIS_HEIGHT / 2);
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {Span} span @param {number} left @param {number} width @param {number} y */
  drawSpan(pen, span, left, width, y) {
    pen.fillStyle = color(span.isEstimate || (isInterrupted(span) && !(span.holes && span.holes.length)) ? "pale" : String(span.color));
    pen.fillRect(left, y, width, ROW_HEIGHT - 2);
    pen.fillStyle = color("card");
    (span.holes || []).forEach(({ start, duration }) => this.fillTime(pen, start, start + duration, y + 1, ROW_HEIGHT - 4));
    if (width > 40) {
      const text = span.category === "scope" ? shortenPath(span.name, (width - 8) / 7) : shorten(nameSpan(span), (width - 8) / 7);
      pen.fillStyle = color(span.isEstimate ? "text" : "on-color");
      pen.fillText(text, left + 4, y + ROW_HEIGHT / 2, width - 8);
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {Lane} lane @param {number} top @param {CanvasPattern} dots */
  drawLane(pen, { name, spans, stretches = [] }, top, dots) {
    const { from, to } = this;
    const [scale, marked, drawnTo] = [1 / this.nsPerPixel, findMarkedSpan(this.model), new Float64Array(MOST_DEPTH)];
    /** @type {[number, number, number][]} */
    const picked = [];

    pen.fillStyle = dots;
    stretches.forEach(({ start, end }) => this.fillTime(pen, start, end, top, ROW_HEIGHT - 2));
    for (const span of spans) {
      const { start, duration, depth = 0 } = span;
      if (start > to || start + duration < from) {
        continue;
      }
      const left = LABEL_WIDTH + Math.max(0, start - from) * scale;
      const right = LABEL_WIDTH + (Math.min(to, start + duration) - from) * scale;
      const width = right - left > 4 ? right - left - 1 : Math.max(1, right - left);
      if (picked.length < 200 && this.isPicked(span, marked)) {
        picked.push([left, top + depth * ROW_HEIGHT, width]);
      }
      if (right >= drawnTo[depth] || span.color === "stutter") {
        drawnTo[depth] = Math.max(right, Math.max(left, drawnTo[depth]) + 1);
        this.drawSpan(pen, span, left, width, top + depth * ROW_HEIGHT);
      }
    }
    pen.strokeStyle = pen.fillStyle = color("text");
    pen.lineWidth = 2;
    picked.forEach(([left, y, width]) => pen.strokeRect(left - 1, y - 1, width + 2, ROW_HEIGHT));
    pen.fillText(shorten(name, 32), 0, top + ROW_HEIGHT / 2, LABEL_WIDTH - 8);
  }

  draw() {
    const { clientWidth, clientHeight, scrollTop } = this.scroller;
    this.width = clientWidth;
    if (clientWidth <= LABEL_WIDTH) {
      return;
    }
    this.canvas.style.height = `${clientHeight}px`;
    Object.assign(this.canvas.dataset, { from: this.from, to: this.to });
    const pen = startDrawing(this.canvas);
    const dots = pattern(pen, "left-out");
    this.drawBackground(pen, clientHeight);
    this.lanes.forEach((lane, at) => {
      const top = this.tops[at] - scrollTop;
      return top < clientHeight && top + Number(lane.rowCount) * ROW_HEIGHT > 0 && this.drawLane(pen, lane, top, dots);
    });
    this.drawAxis(pen);
    this.followers.forEach((follower) => follower());
  }
}

/**
 * A batch or a submission leads back to the calls that it carried.
 * @param {Model} model @param {Span | undefined} span
 */
function showSpanPane(model, span) {
  const { run, calls, frames } = model;
  const number = address.has("batch") ? Number(address.get("batch")) : null;
  const carried = calls.filter((call) => span ? isCarrier(model, span, call) && !isHolder(call) : call.batch === number);
  const args = Object.entries(span && span.args || {}).filter(([key]) => !["gpu_ns", "batch", "submission"].includes(key));
  return [
    make("h2", {}, span ? [nameSpan(span), " ", showBadges(span.flags)] : `Batch ${number}`),
    span ? definitions("facts", [
      ["Time", explainCell(spanTime(span), "ns")],
      ["Interrupted for", isInterrupted(span) && showCell(span.duration - sizeOf(spanTime(span)), "ns")],
      ["Queued for", span.submitted !== undefined && showCell(Math.max(0, span.start - span.submitted), "ns")],
      ["Program", number !== null && span.name],
      ...args.map(([key, cell]) =>
        /** @type {[string, Content]} */ ([titleOf(key), explainCell(cell, key === "items" ? "" : unitOf(key))])),
    ]) : muted("The timeline does not have this batch: it has no times, or is one of the short ones that the page leaves out."),
    carried.length > 0 ? [make("h3", {}, `The ${carried[0].executed ? "commands" : "calls"} that it carried`),
      showCallGrid(run, frames[carried[0].frame], carried, { open: (call) => ({ ...toCall(call), view: "frames" }) })] :
      number !== null && calls.length > 0 && muted("None of the calls in this page is known to have gone into it."),
    span && listKernels(run).some(({ name }) => name === span.name) && make("p", {}, link(toKernel(span.name), "Show its source")),
  ];
}

function showTimeline() {
  const { model } = selection;
  const timeline = new Timeline(model);
  const inspect = () => {
    const { frame, call } = selection;
    if (address.has("batch") || findMarkedSpan(model)) {
      return showSpanPane(model, findMarkedSpan(model));
    }
    return !frame ? muted("Pick something in a lane.") :
      [make("p", {}, link({ view: "frames" }, describeFrame(model, frame))), showCallPane(model, frame, call)];
  };
  return make("div", { class: "columns aside" },
    make("section", { "class": "card pane time", "aria-label": "Timeline" },
      make("div", { class: "controls" }, button("Zoom in", () => timeline.zoom(0.5)), button("Zoom out", () => timeline.zoom(2)),
        button("To the selection", () => go({ span: null })), button("Whole run", () => timeline.zoom(1e15)),
        make("span", { class: "controls small" }, legend("stripes", "Unknown"), legend("dots", "Left out"),
          model.frames.some((frame) => frame.detailed) && legend("other", "Detailed frame"), legend("pale", "Estimate"))),
      timeline.scroller, showTracks(timeline), timeline.readout),
    follow(make("section", { "class": "card pane call", "aria-label": "What is picked" }),
      () => [selection.frame, selection.call, address.get("batch"), address.get("mark")], inspect));
}
