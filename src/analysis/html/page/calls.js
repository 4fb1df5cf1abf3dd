/* The calls of the picked frame or group, as bars and as a table. */

/** More would be too thin to click. */
const MOST_BARS = 160;

const IN_RUN = "Taken together with that of other work, in a row of its own";

/** @typedef {{name: string, unit: string, of: (call: Call) => Cell}} Height */

/** @param {Run} run @param {Frame} frame @returns {Height[]} not empty */
function listHeights(run, { calls, light }) {
  const { set = null } = calls.find((call) => call.set !== null) || {};
  /** @type {Height[]} */
  const heights = [
    { name: "GPU time", unit: "ns", of: (call) => gpuCell(run, call) },
    { name: "CPU time", unit: "ns", of: cpuCell },
    { name: "Pixels drawn", unit: "", of: (call) => call.pixels },
    ...(set === null ? [] : run.sets[set].counters).map(({ name, unit }, at) =>
      ({ name, unit, of: (/** @type {Call} */ call) => call.set === set ? counterCell(run, call.measure, at) : null })),
  ];
  return heights.filter((height, at) => at === 1 ||
    ((!at || !light) && calls.some((call) => typeof plainOf(height.of(call)) === "number")));
}

/**
 * Binds and swaps would crowd out the draws, so they get a bar only if they are costly.
 * @param {Frame} frame @param {Height} height
 */
function listWork(frame, height) {
  const isOfGpu = height.name === "GPU time";
  return selection.calls.filter((call) => 
    (isOfGpu ? !call.inRun && !isHolder(call) : height.name === "CPU time" ? call.count !== 0 && !call.executed :
      (call.count !== 0 || isHolder(call)) && !call.holder) &&
    (call.pass !== null || call.target !== null || call.measure ||
      (height.unit === "ns" && sizeOf(height.of(call)) > (isOfGpu ? Number(frame.gpu) : frame.duration) / 50)));
}

/** @param {Run} run @param {Call} call @param {Height} height @param {number} top @param {boolean} beginsPass */
function makeBar(run, call, height, top, beginsPass) {
  const value = height.of(call);
  const isKnown = typeof plainOf(value) === "number";
  const looks = [
    "bar", isKnown ? typeof value !== "number" && "estimated" : "unknown", call.measure && call.measure.evidence.length && "found",
    call === selection.call && "picked", beginsPass && "first",
  ];
  return make("div", {
    "class": looks.filter(Boolean).join(" "), "data-call": call.number, "click": () => {
      go(toCall(call));
      focusOn("[data-focus=calls]");
    },
    "title": `${nameCall(run, call)}: ${isKnown ? formatCell(value, height.unit) : "unknown"}\n${stringAt(run, call.pass)}`,
  }, make("span", { style: isKnown ? `height: ${top ? 100 * sizeOf(value) / top : 0}%` : null }));
}

/** @param {Run} run @param {Frame} frame */
function showBars(run, frame) {
  const heights = listHeights(run, frame);
  const height = heights.find(({ name }) => name === address.get("height")) || heights[0];
  const size = (/** @type {Call} */ call) => sizeOf(height.of(call));
  const work = listWork(frame, height);
  if (!work.length) {
    return null;
  }
  const each = Math.ceil(work.length / MOST_BARS);
  const bunches = Array.from({ length: Math.ceil(work.length / each) }, (_, at) => work.slice(at * each, (at + 1) * each));
  const tallest = bunches.map((calls) => best(calls, size));
  const top = best(tallest, size);
  const listShown = () => bunches.map((calls, at) => selection.call && calls.includes(selection.call) ? selection.call : tallest[at]);

  return [
    make("div", { class: "controls small" },
      chooser("Height", heights.map(({ name }) => [name, name]), height.name, (name) => go({ height: name })),
      make("span", { class: "muted" }, `up to ${formatCell(height.of(top), height.unit) || "unknown"}`,
        each > 1 && `; each bar is the tallest of ${each}`),
      tallest.some((call) => call.measure && call.measure.evidence.length) && legend("finding", "Has a finding"),
      tallest.some((call) => plainOf(height.of(call)) !== height.of(call)) && legend("pale", "Estimate"),
      tallest.some((call) => typeof plainOf(height.of(call)) !== "number") && legend("stripes", "Unknown")),
    follow(make("div", { "class": "bars", "role": "img", "aria-label": `${height.name} of the draws, in their order` }),
      () => [selection.call], () => listShown().map((call, at, shown) =>
        makeBar(run, call, height, size(top), at > 0 && call.pass !== shown[at - 1].pass))),
  ];
}

/**
 * The texture or buffer that it fills.
 * @param {Run} run @param {Call} call
 */
function nameObject(run, call) {
  return stringAt(run, call.upload !== null ? call.upload : call.pass === null ? call.target : null);
}

/**
 * The head of a column that counts rows.
 * @param {Run} run
 */
function describeCounts(run) {
  return isVulkan(run) ? { name: "Count", about: "Calls, and commands that the GPU executed" } : { name: "Calls" };
}

/** @param {Run} run @param {Frame} frame @param {Call[]} calls @param {Partial<GridOptions<Call>>} options */
function showCallGrid(run, frame, calls, options) {
  /** @type {(GridColumn<Call> | false)[]} */
  const columns = [
    frame.light ? { ...describeCounts(run), unit: "", cell: (call) => call.count === null ? 1 : call.count || null } :
      { name: "Call", unit: "id", cell: (call) => call.count === null ? call.number : null },
    { name: "Function", cell: (call) => nameFunction(run, call), width: "minmax(14ch, 5fr)" },
    calls.some(({ executed }) => !executed) && { name: "CPU", unit: "ns", cell: cpuCell, width: "9ch" },
    {
      name: "GPU", unit: "ns", cell: (call) => gpuCell(run, call), width: "10.5ch",
      show: (call) => call.inRun ? make("span", { class: "muted", title: IN_RUN }, "in a run") : showCell(gpuCell(run, call), "ns"),
    },
    {
      name: `${shaderWord(run)} or object`, cell: (call) => nameShader(run, call) || nameObject(run, call) || null,
      width: "minmax(9ch, 4fr)",
    },
    options.isHome === true && calls.some((call) => stringAt(run, call.scope)) && {
      name: "Scope", cell: (call) => stringAt(run, call.scope) || null, show: (call) => showPath(stringAt(run, call.scope)),
      width: "minmax(8ch, 3fr)",
    },
  ];
  return makeGrid({
    name: "calls", label: "calls", rows: calls, isNarrow: true, picked: () => selection.call, about: ({ inRun }) => inRun ? "in a run" : "",
    ...options,
    columns: /** @type {GridColumn<Call>[]} */ (columns.filter(Boolean)),
  });
}

/**
 * For a frame whose calls the page lacks.
 * @param {Run} run @param {Frame} frame
 */
function showCostliestFunctions(run, frame) {
  return frame.cells.length > 0 && makeGrid({
    name: "functions", label: "costliest functions", rows: frame.cells, isNarrow: true,
    columns: [
      { name: "Function", cell: ([what]) => run.strings[what] },
      { name: "Calls", unit: "", cell: ([, count]) => count || null },
      { name: "CPU", unit: "ns", cell: ([, count, cpu]) => count ? cpu : null },
      { name: "GPU", unit: "ns", cell: ([, , , gpu, isRough]) => isRough && gpu !== null ? { about: gpu, reason: ESTIMATED_SUM } : gpu },
    ],
  });
}

/** @param {Model} model @param {Frame} frame */
function showCallsPane({ run, frames }, frame) {
  const { calls, group } = selection;
  const { count, executed } = addUpCalls(run, frame.calls);
  const kept = count - executed;
  const nearest = !frame.whole && best(frames.filter((one) => one.whole && one.process === frame.process),
    (one) => -Math.abs(one.number - frame.number));
  const isOfGpu = selection.call && Number(selection.call.gpu) > Number(cpuCell(selection.call)) / 4;

  return [
    make("h2", {}, !calls.length ? "Costliest functions" : group === null ? "All calls" : shortenPath(group, 60)),
    (kept < frame.count || frame.partial > 0) && make("p", { class: "notice left-out" },
      count ? `This page has the costliest ${formatPlain(kept)} of the frame's ${plural(frame.count, "call")}` +
        `${executed ? ", and the costliest of its commands" : ""}. For all: ` :
        `This page leaves out the frame's ${plural(frame.count, "call")}. For them: `,
      showReportCommand(run, `--frames ${frame.number} ${frame.whole ? "--by call" : "-o frame.html"}`), " ",
      nearest && link(toFrame(nearest), `Frame ${nearest.number} has its calls`)),
    !frame.count && !calls.length && muted("No calls were recorded in this frame."),
    calls.length ? [
      follow(make("div"), () => [address.get("height")], () => showBars(run, frame)),
      showCallGrid(run, frame, calls, { pick: toCall, sort: isOfGpu ? "-GPU" : "-CPU", isHome: true, next: ".call .tabs [aria-current]" }),
    ] : showCostliestFunctions(run, frame),
  ];
}
