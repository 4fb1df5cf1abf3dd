/* What the timeline shows: lanes of spans, and counter tracks. */

const MOST_DEPTH = 6;

/** Tracks of an engine's values. Each can be switched to any other. */
const SHOWN_VALUES = 4;

/** @param {Span} span */
function describeSpan(span) {
  const args = Object.entries(span.args || {}).map(([name, cell]) => `${titleOf(name)} ${formatField(name, cell)}`);
  return [`${span.name}: ${formatTime(span.duration)}`, ...args].join(", ");
}

/**
 * Gives overlapping spans rows of their own, and returns the number of rows.
 * @param {Span[]} spans
 */
function stackSpans(spans) {
  /** @type {number[]} */
  const ends = [];
  spans.sort((a, b) => a.start - b.start || b.duration - a.duration);
  for (const span of spans) {
    const free = ends.findIndex((end) => end <= span.start);
    span.depth = free >= 0 ? free : Math.min(ends.length, MOST_DEPTH - 1);
    ends[span.depth] = span.start + span.duration;
  }
  return Math.max(1, ends.length);
}

/** @param {View} view @returns {Lane[]} */
function listLanes(view) {
  const { run, frames, calls } = view;

  /** @param {Call} call @param {number} start @param {number | null} duration @param {string} colorName */
  const spanOf = (call, start, duration, colorName) => ({
    start, duration: Number(duration), color: colorName,
    name: run.strings[call.function] + (colorName === "gpu" && call.doubt !== null ? ", estimated" : ""),
    pick: () => view.pick(frames[call.frame], call),
  });
  const processes = groupBy(frames, (frame) => frame.process);
  const windows = [...groupBy(frames, windowOf).values()];
  const lanes = [
    ...windows.map((own) => ({
      name: (processes.size > 1 ? `Frames of ${own[0].process}` : "Frames") +
        (windows.length > processes.size ? `, window ${own[0].window}` : ""),
      spans: own.map((frame) => ({
        start: frame.start, duration: frame.duration, name: `Frame ${frame.number}`,
        color: frame.stutter ? "stutter" : frame.detailed ? "other" : "idle", pick: () => view.pick(frame),
      })),
    })),
    // A sum or a run is no interval on its thread.
    ...[...groupBy(calls.filter((call) => call.count === null), (call) => call.thread)].map(([thread, own]) => ({
      name: run.threads[thread], spans: own.map((call) => spanOf(call, call.start, call.cpu, "cpu")),
    })),
    {
      name: "GL calls on the GPU",
      spans: calls.filter((call) => call.gpuStart !== null && call.gpu !== null)
        .map((call) => spanOf(call, Number(call.gpuStart), call.gpu, "gpu")),
    },
  ];
  return [...lanes.filter((lane) => lane.spans.length), ...run.lanes];
}

/**
 * The OA stream's counters if it was recorded, else those of the draws' sets.
 * @param {View} view
 */
function listTrackCounters({ run, calls }) {
  const all = calls.some((call) => call.measure) ? run.sets.flatMap((set) => set.counters) : [];
  return run.samples.length ? run.counters : [...groupBy(all, (counter) => counter.name).values()].map(([first]) => first);
}

/**
 * The OA stream's values if it was recorded, else the draws'.
 * @param {View} view @param {number} at @returns {{start: number, end: number, value: Cell}[]}
 */
function listSteps(view, at) {
  const { run, calls } = view;
  if (run.samples.length) {
    return run.samples.map(({ start, end, values }) => ({ start, end, value: values[at] }));
  }
  const { name } = listTrackCounters(view)[at];
  const places = run.sets.map((set) => set.counters.findIndex((counter) => counter.name === name));
  return calls.filter((call) => call.set !== null && places[call.set] >= 0).map((call) => {
    const start = call.gpuStart === null ? call.start : call.gpuStart;
    return { start, end: start + Number(call.gpu === null ? call.cpu : call.gpu),
      value: counterCell(run, call.measure, places[Number(call.set)]) };
  }).sort((a, b) => a.start - b.start);
}

/** @param {View} view @param {number} at */
function listTrackPoints(view, at) {
  return listSteps(view, at).flatMap(({ start, end, value }, index, steps) => {
    const known = typeof value === "number" ? value : null;
    const hasGap = index + 1 === steps.length || steps[index + 1].start > end;
    return hasGap ? [[start, known], [end, known], [end, null]] : [[start, known]];
  });
}
