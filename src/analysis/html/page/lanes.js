/* What the timeline shows: lanes of spans, and counter tracks. */

const MOST_DEPTH = 6;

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
    start, duration: Number(duration), name: run.strings[call.function], color: colorName,
    pick: () => view.pick(frames[call.frame], call),
  });
  const processes = groupBy(frames, (frame) => frame.process);
  const lanes = [
    ...[...processes].map(([process, own]) => ({
      name: processes.size > 1 ? `Frames of ${process}` : "Frames",
      spans: own.map((frame) => ({
        start: frame.start, duration: frame.duration, name: `Frame ${frame.number}`,
        color: frame.stutter ? "stutter" : "idle", pick: () => view.pick(frame),
      })),
    })),
    ...[...groupBy(calls, (call) => call.thread)].map(([thread, own]) => ({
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
 * The OA stream's values if it was recorded, else the draws'.
 * @param {View} view @param {number} at @returns {{start: number, end: number, value: Cell}[]}
 */
function listSteps({ run, calls }, at) {
  if (run.samples.length) {
    return run.samples.map(({ start, end, values }) => ({ start, end, value: values[at] }));
  }
  return calls.filter((call) => call.measure).map((call) => {
    const start = call.gpuStart === null ? call.start : call.gpuStart;
    return { start, end: start + Number(call.gpu === null ? call.cpu : call.gpu), value: counterCell(run, call.measure, at) };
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
