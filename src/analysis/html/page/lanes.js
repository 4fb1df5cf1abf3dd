/* What the timeline shows: lanes of spans, and the stretches in which a lane is not the whole story. */

const MOST_DEPTH = 6;

/**
 * A batch's time leaves out the others that interrupted it.
 * @param {Span} span @returns {Cell}
 */
function spanTime({ duration, args }) {
  return args && args.gpu_ns !== undefined ? args.gpu_ns : duration;
}

/** @param {Span} span */
function nameSpan({ name, category, args }) {
  return args && (category === "batch" || category === "submission") ? `${capitalise(category)} ${args[category]}` : name;
}

/** @param {Span} span */
function describeSpan(span) {
  const time = spanTime(span);
  return `${nameSpan(span)}${span.category === "batch" ? ` of ${span.name}` : ""}: ` +
    `${span.isEstimate ? "≈ " : ""}${formatCell(time, "ns")}${isInterrupted(span) ? ", without the time that others had the engine" : ""}`;
}

/** @param {Span} span */
function isInterrupted(span) {
  return sizeOf(spanTime(span)) < 0.95 * span.duration && Boolean(span.flags && span.flags.includes("preempted"));
}

/**
 * Gives overlapping spans rows of their own, and returns the number of rows.
 * @param {Span[]} spans in order of start
 */
function stackSpans(spans) {
  /** @type {number[]} */
  const ends = [];
  for (const span of spans) {
    let depth = 0;
    while (depth < MOST_DEPTH - 1 && ends[depth] > span.start) {
      depth++;
    }
    span.depth = depth;
    ends[depth] = span.start + span.duration;
  }
  return Math.max(1, ends.length);
}

/**
 * Gives each interrupted batch the others that ran within it.
 * @param {Run} run
 */
function findInterruptions(run) {
  for (const spans of groupBy([...listBatches(run).values()], (span) => span.args && span.args.engine).values()) {
    spans.sort((a, b) => a.start - b.start).forEach((span, first) => {
      let end = first + 1;
      while (isInterrupted(span) && end < spans.length && spans[end].start < span.start + span.duration) {
        end++;
      }
      span.holes = spans.slice(first + 1, end);
    });
  }
}

/**
 * Neighbours for which there is the same to say become one.
 * @param {Frame[]} frames of one process, in order @returns {Stretch[]}
 */
function listThinFrames(frames) {
  /** @type {Stretch[]} */
  const stretches = [];
  /** @param {number} start @param {number} end @param {string} text */
  const add = (start, end, text) => {
    const last = stretches[stretches.length - 1];
    if (last && last.text === text && last.end >= start) {
      last.end = end;
    } else {
      stretches.push({ start, end, text });
    }
  };
  frames.forEach((frame, at) => {
    const leftOut = "The page leaves out calls here";
    if (at && frames[at - 1].number + 1 < frame.number) {
      add(frames[at - 1].start + frames[at - 1].duration, frame.start, leftOut);
    }
    if (frame.count && (!frame.whole || frame.partial || frame.light)) {
      add(frame.start, frame.start + frame.duration, frame.whole && !frame.partial ? "Quick calls were added up here" : leftOut);
    }
  });
  return stretches;
}

/** @param {Frame[]} frames of one window @param {Model} model @returns {Lane} */
function makeFrameLane(frames, { run, frames: all }) {
  const [{ process, window }] = frames;
  const isOnlyWindow = !all.some((frame) => frame.process === process && frame.window !== window);
  return {
    name: (all[0].process === all[all.length - 1].process ? "Frames" : `Frames of ${process}`) + (isOnlyWindow ? "" : `, window ${window}`),
    spans: frames.map((frame) => ({
      start: frame.start, duration: frame.duration, name: `Frame ${frame.number}`, frame,
      color: frame.stutter ? "stutter" : frame.detailed ? "other" : "frame",
    })),
    stretches: all.length === run.frameCount ? [] :
      [{ start: frames[0].start, end: frames[frames.length - 1].start, text: "The page leaves out frames here" }],
  };
}

/**
 * A sum or a run is no interval on its thread.
 * @param {Model} model @param {Frame[]} frames of one process @returns {Lane[]}
 */
function listCallLanes({ run, frames: all }, frames) {
  const stretches = listThinFrames(frames);
  const isOnly = frames.length === all.length;
  /** @type {Map<number, Span[]>} */
  const threads = new Map();
  /** @type {Span[]} */
  const work = [];
  for (const { calls } of frames) {
    for (const call of calls) {
      const name = run.strings[call.function];
      const spans = threads.get(call.thread) || [];
      if (!spans.length) {
        threads.set(call.thread, spans);
      }
      if (call.count === null && !call.executed) {
        spans.push({ start: call.start, duration: Number(call.cpu), name, color: "cpu", call, isEstimate: false, depth: 0 });
      }
      if (call.gpuStart !== null && call.gpu !== null) {
        work.push({
          start: call.gpuStart, duration: call.gpu, name: call.shader === null ? name : nameShader(run, call), color: "gpu", call,
          isEstimate: call.doubt !== null, depth: 0,
        });
      }
    }
  }
  const lanes = [...threads].map(([thread, spans]) => ({ name: run.threads[thread], spans, stretches }));
  if (!lanes.length && stretches.length) {
    lanes.push({ name: `Calls of ${frames[0].process}`, spans: [], stretches });
  }
  return !work.length ? lanes : [...lanes, {
    name: isOnly ? "Calls on the GPU" : `Calls of ${frames[0].process} on the GPU`, spans: work,
    stretches: stretches.filter(({ text }) => text.startsWith("The page")),
  }];
}

/** @param {Lane} lane as the recording gives it @returns {Lane} */
function completeLane(lane) {
  const { busy = [], step = 0 } = lane;
  lane.spans.forEach((span) => {
    span.color = span.category === "scope" ? "scope" : "batch";
  });
  lane.stretches = busy.flatMap((share, at) => !share ? [] :
    [{ start: at * step, end: (at + 1) * step,
      text: `The page leaves out short ones here, which take ${Math.min(share, 100)} % of the time` }]);
  return lane;
}

const listLanes = remembered((/** @type {Model} */ model) => {
  const lanes = [...groupBy(model.frames, (frame) => frame.process).values()].flatMap((frames) => [
    ...[...groupBy(frames, (frame) => frame.window).values()].map((own) => makeFrameLane(own, model)), ...listCallLanes(model, frames),
  ]).concat(model.run.lanes.map(completeLane));

  findInterruptions(model.run);
  lanes.forEach((lane) => {
    lane.rowCount = stackSpans(lane.spans.sort((a, b) => a.start - b.start || b.duration - a.duration));
  });
  return lanes;
});

/** By process and time of submission, each with the `mark` that names it in the address. */
const listSubmissions = remembered((/** @type {Model} */ model) => new Map(listLanes(model).flatMap(({ spans }, lane) =>
  !spans.length || spans[0].submitted === undefined ? [] : spans.map((span, at) =>
    /** @type {[string, {span: Span, mark: string}]} */ ([`${span.args && span.args.process} ${span.submitted}`,
      { span, mark: `${lane}-${at}` }])))));

/**
 * Whether the span is the batch or the submission that the call went into.
 * @param {Model} model @param {Span} span @param {Call} call
 */
function isCarrier({ frames }, { category, args, submitted }, call) {
  return args !== undefined && (category === "batch" ? args.batch === call.batch :
    submitted === call.start && Boolean(call.executed) && args.process === frames[call.frame].process);
}

/**
 * The times at which nothing was recorded.
 * @param {Run} run @returns {Stretch[]}
 */
function listUnrecorded({ ranges }) {
  return ranges.length ? [...ranges, { start: Infinity }].map(({ start }, at) =>
    ({ start: at ? ranges[at - 1].end : -Infinity, end: start, text: "Not recorded" })) : [];
}
