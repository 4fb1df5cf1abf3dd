/* One frame: where its time went, its draws as bars, and the call that is picked. */

const MOST_BARS = 2000;
const GROUPINGS = ["Nothing", "Scope", "Shader", "Render target"];

/** @type {WeakMap<Element, Call>} */
const callOfBar = new WeakMap();

/** @typedef {{name: string, unit: string, of: (call: Call) => Cell}} Height */

/** @param {Run} run @param {number | null} index */
function stringAt(run, index) {
  return index === null ? "" : run.strings[index];
}

/** @param {Run} run @param {Call} call @returns {Cell} */
function gpuCell(run, call) {
  if (call.gap !== null) {
    return { reason: run.strings[call.gap] };
  }
  return call.doubt !== null && call.gpu !== null ? { about: call.gpu, reason: run.strings[call.doubt] } : call.gpu;
}

/**
 * Null unless all are numbers or estimates.
 * @param {Cell[]} cells @returns {Cell}
 */
function addCells(cells) {
  const add = (/** @type {Cell[]} */ some) => some.reduce((/** @type {number} */ sum, cell) => sum + Number(plainOf(cell)), 0);
  if (cells.some((cell) => typeof plainOf(cell) !== "number")) {
    return null;
  }
  return cells.some((cell) => typeof cell === "object") ? { about: add(cells), reason: ESTIMATED_SUM } : add(cells);
}

/** @param {Run} run @param {Call} call */
function nameCall(run, call) {
  const name = stringAt(run, call.function);
  if (call.count === 0) {
    return name.startsWith("gl") ? `${name}, timed with others` : `A run of ${name}`;
  }
  return `${name}, ${call.count === null ? `call ${call.number}` : plural(call.count, "call")}`;
}

/**
 * The counters of a frame's or a call's own set.
 * @param {Run} run @param {Frame | Call} item
 */
function showOwnMeasure(run, { set, measure }) {
  return set !== null && [
    showMeasure({ ...run, counters: run.sets[set].counters }, measure),
    run.sets.length > 1 && muted(`These are of the set ${run.sets[set].name}. Detailed frames take turns with the sets.`),
  ];
}

/**
 * The timer has the work alone, and the counters' span is longer.
 * @param {Run} run @param {Frame | Call} item
 */
function explainGpuTimes(run, { set, measure, gpu }) {
  const at = set === null ? -1 : run.sets[set].counters.findIndex(({ name }) => name === "GpuTime");
  const span = at < 0 ? null : counterCell(run, measure, at);
  return typeof span === "number" && gpu !== null && Math.abs(span - gpu) > gpu / 50 && make("p", { class: "times muted" },
    `The timer gives ${formatTime(gpu)} for the work itself. GpuTime, ${formatTime(span)}, is the span of the counters: `,
    span > gpu ? "it also has the stalls around their snapshots, and their rates and percentages are of that span." :
      "it leaves out work that has no counters, and time in which other contexts ran.");
}

/** @param {Run} run @param {Call} call */
function shaderName(run, call) {
  const hash = stringAt(run, call.shader);
  return hash && (run.shaders[hash].label || `Shader ${hash.slice(0, 8)}`);
}

/**
 * Most draws of a light frame, and some of a detailed one, leave that to a run.
 * @param {Call} call
 */
function hasOwnGpuWork(call) {
  return call.gpu !== null || call.gap !== null;
}

/** @param {Run} run @param {Frame} frame @returns {Height[]} not empty */
function listHeights(run, { calls, light }) {
  const { set = null } = calls.find((call) => call.set !== null) || {};
  /** @type {Height[]} */
  const heights = [
    { name: "GPU time", unit: "ns", of: (call) => call.gpu === null ? null : gpuCell(run, call) },
    { name: "CPU time", unit: "ns", of: (call) => call.cpu },
    { name: "Pixels drawn", unit: "", of: (call) => call.pixels },
    ...(set === null ? [] : run.sets[set].counters).map(({ name, unit }, at) =>
      ({ name, unit, of: (/** @type {Call} */ call) => call.set === set ? counterCell(run, call.measure, at) : null })),
  ];
  return light && calls.some((call) => call.gpu !== null) ? heights.slice(0, 1) :
    heights.filter((height, at) => at === 1 || calls.some((call) => height.of(call) !== null));
}

/** @param {Run} run @param {Call} call @param {string} grouping */
function groupName(run, call, grouping) {
  switch (grouping) {
  case "Scope": return stringAt(run, call.scope) || "Outside any scope";
  case "Shader": return shaderName(run, call) || "Clears and others";
  case "Render target": return stringAt(run, call.target) || "No render target";
  default: return "In the order of the calls";
  }
}

/**
 * The bars are one stop for the Tab key; arrows move among them.
 * @param {KeyboardEvent} event
 */
function stepBars(event) {
  const bars = [.../** @type {HTMLElement} */ (event.currentTarget).querySelectorAll("button")];
  const at = bars.indexOf(/** @type {HTMLButtonElement} */ (event.target));
  /** @type {Record<string, number>} */
  const moves = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: bars.length - 1 };
  const next = bars[moves[event.key]];
  if (next) {
    event.preventDefault();
    next.focus();
    next.click();
  }
}

/** @param {View} view @param {Frame} frame @param {Height} height @param {string} grouping */
function showBars(view, frame, height, grouping) {
  const { run } = view;
  const size = (/** @type {Call} */ call) => Number(plainOf(height.of(call))) || 0;
  // Binds and swaps would crowd out the draws, so they get a bar only if they are costly.
  const work = frame.calls.filter((call) => call.target !== null || call.shader !== null || call.count === 0 || call.measure ||
    Number(call.gpu) > Number(frame.gpu) / 50)
    .filter((call) => height.name === "GPU time" ? !call.inRun : call.count !== 0);
  const shown = [...work].sort((a, b) => size(b) - size(a)).slice(0, MOST_BARS).sort((a, b) => a.start - b.start);
  if (!shown.length) {
    return muted("This frame has no draws.");
  }
  const tallest = best(shown, size);
  const top = size(tallest);
  const noun = work.some((call) => call.count === 0) ? "span" : "call";

  /** @param {Call} call */
  function makeBar(call) {
    const value = height.of(call);
    const isKnown = typeof plainOf(value) === "number";
    const look = isKnown ? typeof value === "number" ? "" : " estimated" : " unknown";
    const label = `${nameCall(run, call)}: ${isKnown ? formatCell(value, height.unit) : "unknown"}`;
    const bar = make("button", {
      "class": `bar${look}${call.measure && call.measure.evidence.length ? " found" : ""}`,
      "title": label, "aria-label": label, "data-call": call.number, "click": () => view.pick(frame, call),
    }, make("span", { style: isKnown ? `height: ${top ? 100 * size(call) / top : 0}%` : null }));
    callOfBar.set(bar, call);
    return bar;
  }

  const groups = [...groupBy(shown, (call) => groupName(run, call, grouping))].map(([name, calls]) => {
    const total = height.unit === "ns" ? addCells(calls.map(height.of)) : null;
    return make("div", { class: "group", style: `flex-grow: ${calls.length}` },
      make("div", {}, calls.map(makeBar)), make("p", { title: name }, name),
      muted(plural(calls.length, noun) + (total === null ? "" : `, ${formatCell(total, "ns")}`)));
  });
  return make("div", {},
    make("div", { class: "controls muted" }, `The tallest is ${formatCell(height.of(tallest), height.unit) || "unknown"}.`,
      shown.length < work.length && ` These are the tallest of ${plural(work.length, noun)}.`,
      shown.some((call) => call.measure && call.measure.evidence.length) && legend("finding", "Has a finding"),
      legend("cpu", "Picked"), shown.some((call) => plainOf(height.of(call)) !== height.of(call)) && "Pale bars are estimates."),
    make("div", { "class": "bars", "role": "toolbar", "aria-label": "Draws", "keydown": stepBars }, groups));
}

/**
 * A recording that names no batches for its calls leaves only the time to go by.
 * @param {View} view
 * @param {Call} call
 */
function showBatch({ run, frames }, call) {
  if (call.batchGap !== null) {
    return `unknown: ${run.strings[call.batchGap]}`;
  }
  const time = Number(call.gpuStart) + Number(call.gpu) / 2;
  const batch = run.lanes.flatMap((lane) => lane.spans).find(({ category, start, duration, args }) =>
    category === "batch" && args && (call.batch !== null ? args.batch === call.batch :
      call.gpuStart !== null && start <= time && time <= start + duration && args.process === frames[call.frame].process));
  return batch ? [describeSpan(batch), " ", ...showBadges(batch.flags)] : call.batch !== null && `batch ${call.batch}`;
}

/** @param {View} view @param {Frame} frame @param {Call} call */
function showCall(view, frame, call) {
  const { run } = view;
  const shader = run.shaders[stringAt(run, call.shader)];
  const share = call.gpu === null || !frame.gpu ? "" : `${(100 * call.gpu / frame.gpu).toFixed(0)} % of the frame's GPU work`;
  return make("div", {},
    make("h3", {}, nameCall(run, call)),
    definitions("facts", [
      ["CPU time", call.cpu !== null && call.count !== 0 && showCell(call.cpu, "ns")],
      ["GPU time", call.gap !== null ? `unknown: ${run.strings[call.gap]}` : call.gpu !== null && showCell(gpuCell(run, call), "ns")],
      ["In a run", Boolean(call.inRun) && "The GPU's time was taken together with that of other draws."],
      ["An estimate", stringAt(run, call.doubt)],
      ["Pixels drawn", call.pixels !== null && showCell(call.pixels)],
      ["Scope", stringAt(run, call.scope)],
      ["Shader", shaderName(run, call).replace(/^Shader /, "")],
      ["Render target", stringAt(run, call.target)],
      ["Upload", stringAt(run, call.upload)],
      ["Thread", run.threads[call.thread]],
      ["Batch", call.count === null && showBatch(view, call)],
    ]),
    call.measure && call.measure.evidence.map((evidence) => showFinding(run, evidence, share)),
    shader && make("details", { open: call.measure ? null : "" }, make("summary", {}, "Shader source"),
      shader.source === null ? muted("The source is not in this page.") : make("pre", { tabindex: 0 }, shader.source)),
    explainGpuTimes(run, call), showOwnMeasure(run, call));
}

/** @param {Frame} frame */
function showSplit(frame) {
  /** @type {[string, string, number][]} */
  const parts = [
    ["cpu", "GL calls", frame.gl - frame.swap], ["other", "Swap", frame.swap],
    ["finding", "The program", frame.program], ["idle", "The profiler", frame.profiler],
  ];
  if (frame.otherWindows) {
    parts.push(["line", "Other windows", frame.otherWindows]);
  }
  return frame.count > 0 && make("div", {},
    make("div", { class: "split" }, parts.map(([name, , ns]) =>
      make("span", { style: `flex: ${1000 * ns / frame.duration}; background: var(--${name})` }))),
    make("div", { class: "controls" }, parts.map(([name, text, ns]) => legend(name, `${text} ${formatTime(ns)}`))));
}

/** @param {View} view @param {Frame} frame */
function showPasses(view, frame) {
  const { run } = view;
  const passes = [...groupBy(frame.calls, (call) => stringAt(run, call.pass))].filter(([name]) => name);
  const rows = passes.map(([name, calls]) => {
    const gpu = addCells(calls.filter(hasOwnGpuWork).map((call) => gpuCell(run, call)));
    return [name, calls.reduce((count, call) => count + (call.count === null ? 1 : call.count), 0),
      gpu === null || !calls.some(hasOwnGpuWork) ? { reason: "Not all of its work has a GPU time." } : gpu,
      gpu && frame.gpu ? 100 * Number(plainOf(gpu)) / frame.gpu : null];
  });
  return makeTable("passes",
    [{ name: "Pass" }, { name: "Calls" }, { name: "GPU time", unit: "ns" }, { name: "Of the GPU work", unit: "percent" }], rows,
    { pick: (at) => view.pick(frame, best(passes[at][1], (call) => Number(call.gpu))), sortBy: 2 });
}

/** @param {Run} run @param {Frame} frame */
function showFrameCounters(run, frame) {
  const work = frame.calls.filter((call) => call.count === null && call.pass !== null);
  const counted = work.filter((call) => call.measure).length;
  return make("div", {},
    counted > 0 && counted < work.length && !frame.partial ?
      make("p", { class: "notice" }, `They are of ${WHOLE.format(counted)} of the ${plural(work.length, "call")} in the frame's passes, `,
        "so counts and GpuTime are not the whole frame's.") : explainGpuTimes(run, frame),
    showOwnMeasure(run, frame));
}

/** @param {View} view @param {Frame} frame @returns {[string, () => Element][]} */
function listFramePanels(view, frame) {
  const { run } = view;
  const times = [{ name: "CPU time", unit: "ns" }, { name: "GPU time", unit: "ns" }];
  /** @type {[string, () => Element][]} */
  const panels = [];

  if (frame.light && !frame.partial && frame.calls.some((call) => call.pass !== null)) {
    panels.push(["Passes", () => showPasses(view, frame)]);
  }
  if (frame.calls.length) {
    panels.push(["Calls", () => makeTable("calls",
      [{ name: "Function" }, frame.light ? { name: "Calls" } : { name: "Call", unit: "id" }, ...times, { name: "Scope" }],
      frame.calls.map((call) => [
        stringAt(run, call.function), !frame.light ? call.number : call.count === null ? 1 : call.count || null,
        call.count === 0 ? null : call.cpu, gpuCell(run, call), stringAt(run, call.scope),
      ]),
      { pick: (at) => view.pick(frame, frame.calls[at]), sortBy: 2 })]);
  }
  if (frame.cells.length) {
    panels.push(["Costliest functions", () => makeTable("functions of the frame",
      [{ name: "Function" }, { name: "Calls" }, ...times],
      frame.cells.map(([what, count, cpu, gpu, isEstimated]) => [run.strings[what], count || null, count ? cpu : null,
        isEstimated && gpu !== null ? { about: gpu, reason: ESTIMATED_SUM } : gpu]))]);
  }
  if (frame.measure && frame.measure.values) {
    panels.push(["The frame's counters", () => showFrameCounters(run, frame)]);
  }
  return panels;
}

/** @param {View} view @param {Frame} frame */
function showFrameFacts(view, frame) {
  const { run } = view;
  const kept = frame.calls.reduce((count, call) => count + (call.count === null ? 1 : call.count), 0);
  return [
    definitions("tiles", [
      ["Time", showCell(frame.duration, "ns")],
      ["Usual here", frame.usual > 0 && showCell(frame.usual, "ns")],
      ["GPU work", showCell(frameGpuCell(frame), "ns")],
      ["Calls", showCell(frame.count)],
    ]),
    showSplit(frame), showDetailNote(view, frame),
    frame.causes.length > 0 && make("div", {}, "Longer than usual:", showCauses(run.strings, frame), showEarlierWork(view, frame)),
    frame.measure && frame.measure.evidence.length > 0 && make("details", {},
      make("summary", {}, frame.rules.map((rule) => run.rules[rule].title).join("; ")),
      frame.measure.evidence.map((evidence) => showFinding(run, evidence, ""))),
    !frame.measure && make("p", {}, frame.rules.map((rule) => run.rules[rule].title).join("; ")),
    kept < frame.count && make("p", { class: "notice" },
      `This page has ${WHOLE.format(kept)} of the frame's ${plural(frame.count, "call")}. For all: `,
      make("code", {}, `perfquery-cli report ${run.name} --frames ${frame.number} ` +
        (frame.whole ? "--by call" : "--format html -o frame.html"))),
  ];
}

/** @param {View} view @param {() => Frame} current */
function showFrameControls(view, current) {
  /** @param {number} direction @param {(frame: Frame) => unknown} wanted */
  function step(direction, wanted) {
    let at = view.frames.indexOf(current()) + direction;
    while (view.frames[at] && !wanted(view.frames[at])) {
      at += direction;
    }
    view.pick(view.frames[at] || view.frames.find(wanted) || current());
  }

  const number = make("input", {
    "type": "number", "min": 0, "style": "width: 7em", "aria-label": "Frame number",
    "change": () => view.pick(best(view.frames.filter((frame) => frame.process === current().process),
      (frame) => -Math.abs(frame.number - Number(number.value)))),
  });
  view.listeners.push((frame) => {
    number.value = String(frame.number);
  });
  return [
    make("button", { click: () => step(-1, () => true) }, "Previous"), number,
    make("button", { click: () => step(1, () => true) }, "Next"),
    view.frames.some((frame) => frame.stutter) &&
      make("button", { click: () => step(1, (frame) => frame.stutter) }, "Next stutter"),
    view.frames.some((frame) => frame.detailed) &&
      make("button", { click: () => step(1, (frame) => frame.detailed) }, "Next detailed frame"),
    view.frames.some((frame) => frame.count && !frame.whole) &&
      make("button", { click: () => step(1, (frame) => frame.whole) }, "Next frame with its calls"),
  ];
}

/**
 * A call that takes much of the frame and does not just wait for the GPU, or else the costliest draw.
 * Where only some draws have counters, one of those is preferred.
 * @param {Frame} frame
 */
function findTellingCall({ calls, duration, gpu, detailed }) {
  const isOfGpu = detailed || Number(gpu) > duration / 2;
  const weight = (/** @type {Call} */ call) => !isOfGpu && Math.max(Number(call.cpu), Number(call.gpu)) > duration / 4 ?
    duration + Number(call.cpu) + Number(call.gpu) : Number(call.gpu) * (call.measure ? 4 : 1);
  return calls.length ? best(calls, weight) : undefined;
}

/** @param {View} view */
function showFrame(view) {
  /** @type {Height[]} */
  let heights = [];
  // The choice outlasts frames that do not have it.
  let wantedHeight = "";
  const height = chooser("Height", [], () => {
    wantedHeight = height.select.value;
    drawBars();
  });
  const grouping = chooser("Group by", GROUPINGS, drawBars);
  const [title, facts, bars, tables] = [make("h2"), make("div"), make("div"), make("div")];
  const draws = make("div", {}, make("div", { class: "controls" }, height.element, grouping.element), bars);
  const details = make("div", { class: "call" });
  /** @type {Frame} */
  let frame;
  /** @type {Call | undefined} */
  let call;

  function markBar() {
    const all = [...bars.querySelectorAll("button")];
    const picked = all.find((bar) => callOfBar.get(bar) === call);
    for (const bar of all) {
      bar.setAttribute("aria-pressed", String(bar === picked));
      bar.tabIndex = bar === (picked || all[0]) ? 0 : -1;
    }
  }

  function drawBars() {
    fill(bars, showBars(view, frame, heights[height.select.selectedIndex], grouping.select.value));
    markBar();
  }

  grouping.select.value = view.calls.some((one) => stringAt(view.run, one.scope)) ? "Scope" : "Shader";
  view.listeners.push((nextFrame, nextCall) => {
    if (nextFrame !== frame) {
      frame = nextFrame;
      const panels = listFramePanels(view, frame);
      heights = listHeights(view.run, frame);
      fill(height.select, heights.map(({ name }) => make("option", { selected: name === wantedHeight ? "" : null }, name)));
      fill(title, `Frame ${frame.number} `,
        listFrameMarks(view, frame).map((mark) => make("span", { class: frame.stutter ? "badge stutter" : "badge" }, mark)));
      fill(facts, showFrameFacts(view, frame));
      fill(tables, panels.length > 0 && makeTabs(panels));
      draws.hidden = !frame.calls.length;
      drawBars();
    }
    call = nextCall || findTellingCall(frame);
    details.hidden = !call;
    fill(details, call && showCall(view, frame, call));
    markBar();
  });
  return make("section", { class: "frame" },
    make("div", { class: "controls" }, title, showFrameControls(view, () => frame)), facts,
    make("div", { class: "panes" }, make("div", {}, draws, tables), details));
}
