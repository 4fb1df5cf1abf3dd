/* Counters and an engine's values over time, under the timeline's lanes. */

/** Each can be switched to any other. */
const SHOWN_TRACKS = 2;

/**
 * Between its steps a track is `rest`: idle, or unknown for a reason.
 * @typedef {{start: number, end: number, value: Cell, lost?: number}} Step
 * @typedef {{name: string, unit: string, isRate?: boolean, listSteps: () => Step[], rest: string | null}} Series
 */

/**
 * Steps differ in length, so a count is shown as its rate.
 * @param {Run} run @returns {Series[]}
 */
function listSampledSeries(run) {
  return run.sets[run.sampled].counters.map(({ name, unit }, at) => ({
    name, unit, isRate: Boolean(run.counts[at]), rest: run.ownContexts ? null : "it was not recorded",
    listSteps: () => run.samples.map(({ start, end, lost, values }) => {
      const value = values ? values[at] : null;
      if (value === null) {
        return { start, end, value: { reason: values ? "the counter has no value here" : "reports were lost" } };
      }
      return { start, end, lost, value: run.counts[at] ? 1e9 * value / Math.max(1, end - start - lost) : value };
    }),
  }));
}

/** @param {Model} model @returns {Series[]} */
function listDrawSeries({ run, calls }) {
  const counted = groupBy(calls.filter((call) => (call.set !== null || call.holder) && call.gpuStart !== null && call.gpu !== null),
    (call) => call.holder || call);
  const counters = counted.size ? run.sets.flatMap((set) => set.counters) : [];
  return [...groupBy(counters, ({ name }) => name).values()].map(([{ name, unit }]) => ({
    name, unit, rest: "only the draws of detailed frames are counted",
    listSteps: () => {
      const places = run.sets.map((set) => set.counters.findIndex((counter) => counter.name === name));
      return [...counted].filter(([{ set }]) => places[Number(set)] >= 0).map(([{ set, measure }, own]) => ({
        start: own.reduce((first, { gpuStart }) => Math.min(first, Number(gpuStart)), Infinity),
        end: own.reduce((last, { gpuStart, gpu }) => Math.max(last, Number(gpuStart) + Number(gpu)), -Infinity),
        value: counterCell(run, measure, places[Number(set)]),
      })).sort((a, b) => a.start - b.start);
    },
  }));
}

/** The OA stream's counters if it was recorded, else the draws'; then the engine's values. */
const listSeries = remembered((/** @type {Model} */ model) => [
  ...model.run.samples.length ? listSampledSeries(model.run) : listDrawSeries(model),
  ...model.run.tracks.map(({ name, unit, points }) => /** @type {Series} */ ({
    name, unit, rest: "it had not been set",
    listSteps: () => points.map(([start, value], at) => ({
      start, end: at + 1 < points.length ? points[at + 1][0] : Infinity, value: value === null ? { reason: "it could not be read" } : value,
    })),
  })),
]);

const stepsOf = remembered((/** @type {Series} */ series) => series.listSteps());

/** @param {Series} series @param {Cell} value */
function formatLevel({ unit, isRate }, value) {
  return formatCell(value, unit) + (isRate && typeof value === "number" ? "/s" : "");
}

/** @param {Run} run @param {Series} series @param {number} time @param {number} reach how near a gap is meant, however narrow */
function describeLevel(run, series, time, reach) {
  const steps = stepsOf(series);
  const step = steps.find(({ start, end, value }) => typeof value !== "number" && start - reach <= time && time < end + reach) ||
    steps.find(({ start, end }) => start <= time && time < end);
  if (!step) {
    const isRecorded = !listUnrecorded(run).some(({ start, end }) => start <= time && time < end);
    return series.rest === null && isRecorded ? "idle: the program had no work on the GPU" :
      `unknown: ${series.rest || "it was not recorded"}`;
  }
  if (step.value !== null && typeof step.value === "object") {
    return `unknown: ${step.value.reason}`;
  }
  return formatLevel(series, step.value) + (step.lost ? `, without ${formatTime(step.lost)} in which reports were lost` : "");
}

/**
 * A measured 0 is a line in the track's colour, idle time is empty, and what is unknown is striped.
 * @param {HTMLCanvasElement} canvas @param {Series} series @param {Timeline} timeline
 */
function drawTrack(canvas, series, timeline) {
  const pen = startDrawing(canvas);
  const [height, stripes] = [canvas.clientHeight, pattern(pen, "unknown")];
  const steps = stepsOf(series).filter(({ start, end }) => end > timeline.from && start < timeline.to);
  const known = steps.filter(({ value }) => typeof value === "number");
  const top = known.reduce((most, { value }) => Math.max(most, Number(value)), series.unit === "percent" ? 100 : 0);
  const bottom = known.reduce((least, { value }) => Math.min(least, Number(value)), 0);
  const yOf = (/** @type {number} */ value) => 2 + (height - 4) * (1 - (value - bottom) / (top - bottom || 1));
  /** @param {{start: number, end: number}} step @param {number} least @returns {[number, number]} */
  const place = ({ start, end }, least) => {
    const left = timeline.xOf(Math.max(start, timeline.from)) - LABEL_WIDTH;
    const width = timeline.xOf(Math.min(end, timeline.to)) - LABEL_WIDTH - left;
    return [left - Math.max(0, least - width) / 2, Math.max(width, least)];
  };
  /** @param {{start: number, end: number}} step @param {number} least */
  const stripe = (step, least) => {
    const [left, width] = place(step, least);
    pen.fillStyle = stripes;
    pen.fillRect(left, 0, width, height);
  };

  if (series.rest !== null) {
    [...steps, { start: timeline.to }].forEach(({ start }, at) => {
      const from = at ? steps[at - 1].end : timeline.from;
      return start > from && stripe({ start: from, end: start }, 0);
    });
  }
  listUnrecorded(timeline.model.run).filter(({ start, end }) => end > timeline.from && start < timeline.to).forEach((one) =>
    stripe(one, 0));
  pen.fillStyle = color("gpu");
  pen.beginPath();
  for (const step of known) {
    const [[left, width], y] = [place(step, series.rest === null ? 0 : 1), yOf(Number(step.value))];
    pen.rect(left, Math.min(y, yOf(0)) - 1, width, Math.abs(y - yOf(0)) + 2);
  }
  pen.fill();
  for (const step of steps.filter(({ value, lost }) => typeof value !== "number" || lost)) {
    if (!step.lost) {
      pen.clearRect(place(step, 4)[0], 0, place(step, 4)[1], height);
    }
    stripe(step, 4);
  }
  return known.length ? `up to ${formatLevel(series, top)}` : `no value in view${series.rest && !steps.length ? `: ${series.rest}` : ""}`;
}

/** @param {Timeline} timeline */
function showTracks(timeline) {
  const all = listSeries(timeline.model);
  const favourites = [/^gpu_?busy$/i, /^(eu|xve)_?active$/i].flatMap((wanted) => all.filter(({ name }) => wanted.test(name)));
  const values = all.slice(all.length - timeline.model.run.tracks.length).slice(0, SHOWN_TRACKS);
  const usual = [...new Set([...favourites.length ? favourites :
    [all.find(({ name }) => name === "PsInvocations") || all[0]].filter(Boolean), ...values])];

  return usual.map((first, at) => {
    const key = `track${at + 1}`;
    const chosen = () => all.find(({ name }) => name === address.get(key)) || first;
    const scale = make("span", { class: "small muted" });
    const canvas = make("canvas", {
      "role": "img", "aria-label": "A counter over time", "wheel": (/** @type {WheelEvent} */ event) =>
        timeline.onWheel(event, LABEL_WIDTH),
      "pointermove": (/** @type {PointerEvent} */ event) => fill(timeline.readout, `${chosen().name}: `,
        describeLevel(timeline.model.run, chosen(), timeline.timeAt(event.offsetX + LABEL_WIDTH), 2 * timeline.nsPerPixel)),
    });
    const draw = () => fill(scale, drawTrack(canvas, chosen(), timeline));
    timeline.followers.push(draw);
    watch(canvas, () => [chosen()], draw);
    whenPlaced(canvas, draw);
    return make("div", { class: "track" }, make("div", { style: `width: ${LABEL_WIDTH}px` },
      follow(make("div"), () => [chosen()], () =>
        chooser(`Track ${at + 1}`, all.map(({ name }) => [name, name]), chosen().name, (name) => go({ [key]: name }))), scale), canvas);
  });
}
