/* A comparison: the verdict and its cause, what changed, and every run. */

/** @typedef {Record<string, any>} Change a row of `diff` */

const SIDES = ["before", "after"];

const METRIC_TITLES = new Map([
  ["cpu_ns", "Mean time"], ["gpu_ns", "Mean GPU time"], ["median_cpu_ns", "Median time"], ["median_gpu_ns", "Median GPU time"],
  ["quickest_cpu_ns", "Time in the quickest frames"], ["quickest_gpu_ns", "GPU time in the quickest frames"],
  ["busy_cpu_ns", "Busy CPU time"], ["p99_cpu_ns", "99th percentile"],
]);

/** @param {Change} change */
function nameMetric({ metric }) {
  return METRIC_TITLES.get(metric) || titleOf(metric);
}

/**
 * A class of page.css.
 * @param {string} verdict
 */
function toneOf(verdict) {
  return verdict === "slower" ? "bad" : verdict === "faster" ? "good" : ["higher", "lower"].includes(verdict) ? "changed" : "plain";
}

/** @param {Change} change */
function describeInterval({ low, high }) {
  return typeof low === "number" && typeof high === "number" ? `${formatNumber(low, "change")} to ${formatNumber(high, "change")}` : null;
}

/** @param {string} text in the unified format */
function showSourceDiff(text) {
  const tones = new Map([["+", "added"], ["-", "removed"], ["@", "muted"]]);
  return showText(text.replace(/\n$/, "").split("\n").map((line) => make("div", { class: tones.get(line[0]) }, line || " ")),
    "What was edited");
}

/**
 * A shader keeps its label from run to run, or else its hash or its edited text.
 * @param {Change} change @param {number} side
 */
function leadFromChange({ name, label }, side) {
  const { run, frames, calls } = models[side];
  const hash = /^shader ([0-9a-f]{8})/.exec(name);
  const call = best(calls.filter((one) => {
    const key = stringAt(run, one.shader);
    return hash ? key !== "" && (label ? run.shaders[key].label === label : key.startsWith(hash[1])) :
      name.split(" ")[0] === stringAt(run, one.function);
  }), (one) => (frames[one.frame].scene === findFirstFrame(models[side]).scene ? 1e12 : 0) + Number(hash ? one.gpu : one.cpu));
  const frame = call && frames[call.frame];
  return frame && link({
    ...toFrame(frame), process: frame.process, run: SIDES[side], view: "frames", by: hash ? "shader" : "function",
    group: hash ? nameShader(run, call) : nameFunction(run, call),
  }, `Show it ${SIDES[side]}`);
}

/** @param {Change} change @param {Change[]} all */
function showChange(change, all) {
  const edited = all.find((one) => one.name === change.name && one.source_diff);
  return [
    make("h2", {}, change.name, " ", badge(change.verdict, toneOf(change.verdict))),
    definitions("facts", [
      [nameMetric(change), [explainCell(change.before, change.unit || ""), " → ", showCell(change.after, change.unit || "")]],
      ["Change", explainCell(change.change, "change")], ["With 95 % confidence", describeInterval(change)],
      ["Frames", change.frames], ["Note", change.note], ["Flags", change.flags && showBadges(change.flags.split(" "))],
    ]),
    make("p", { class: "actions" }, SIDES.map((_, side) => leadFromChange(change, side))), edited && showSourceDiff(edited.source_diff),
  ];
}

/** @param {Change[]} all @param {() => Change} picked */
function showChangeGrid(all, picked) {
  const showsAll = address.has("metrics");
  const rows = all.filter((change) => showsAll || change.main);
  /** @type {(GridColumn<Change> | false)[]} */
  const columns = [
    { name: "What", cell: ({ name }) => name, width: "minmax(20ch, 5fr)" },
    { name: "Metric", cell: nameMetric, width: "minmax(16ch, 2fr)" },
    rows.some(({ frames }) => frames) && { name: "Frames", cell: ({ frames }) => frames },
    { name: "Before", unit: ({ unit }) => unit || "", cell: ({ before }) => before },
    { name: "After", unit: ({ unit }) => unit || "", cell: ({ after }) => after },
    { name: "Change", unit: "change", cell: ({ change }) => change },
    { name: "Verdict", cell: ({ verdict }) => verdict, show: ({ verdict }) => badge(verdict, toneOf(verdict)), width: "17ch" },
    rows.some(({ note }) => note) && { name: "Note", cell: ({ note }) => note, width: "10ch" },
  ];
  return makeGrid({
    name: "changes", label: "changes", rows, picked, pick: (change) => ({ change: all.indexOf(change) }), isHome: true, isNarrow: true,
    controls: [make("h2", {}, "What changed"),
      button("Every metric", () => go({ metrics: showsAll ? null : "all" }), { "aria-pressed": showsAll })],
    columns: /** @type {GridColumn<Change>[]} */ (columns.filter(Boolean)),
  });
}

/**
 * Each run is a line.
 * @param {Outline[]} outlines
 */
function showOverlay(outlines) {
  const holder = make("div", { class: "plot" });
  const element = make("div", { "class": "graph", "role": "img", "aria-label": "Frame times of every run" }, holder);
  /** @type {Map<number, (number | null)[]>} */
  const rows = new Map();
  /** @type {any} */
  let graph;

  outlines.forEach(({ points = [] }, at) => points.forEach(([number, duration]) => {
    const row = rows.get(number) || [number, ...outlines.map(() => null)];
    row[at + 1] = duration;
    rows.set(number, row);
  }));
  whenPlaced(element, () => {
    if (graph) {
      graph.resize();
      return;
    }
    const ceiling = 1.3 * Math.max(...outlines.map(({ p99, median }) => Math.min(Number(p99), 3 * Number(median))));
    graph = new Dygraph(holder, cutOff([...rows.values()].sort((a, b) => Number(a[0]) - Number(b[0])), ceiling), {
      ...graphOptions(), labels: ["frame", ...outlines.map((_, at) => `run ${at}`)], connectSeparatedPoints: true,
      colors: outlines.map(({ side }) => color(side ? "other" : "idle")),
      valueRange: [0, ceiling], interactionModel: {},
    });
  }, () => graph && graph.destroy());
  return element;
}

/** @param {Outline[]} outlines */
function showRuns(outlines) {
  const isWhole = (/** @type {Outline} */ { name, side }) => page.runs[side].name === name;
  const hasFrames = outlines.some(({ points }) => points && points.length);
  /** @param {string} name @param {"median" | "p99" | "count" | "stutters"} key @param {string} unit */
  const figure = (name, key, unit) => ({ name, unit, cell: (/** @type {Outline} */ outline) => outline[key] });
  return make("section", { class: "card short runs" },
    make("div", { class: "controls" }, make("h2", {}, "Every run"), hasFrames && [legend("idle", "Before"), legend("other", "After")]),
    hasFrames && showOverlay(outlines),
    makeGrid({
      name: "runs", label: "runs", rows: outlines, open: (one) => isWhole(one) ? { ...toRun(SIDES[one.side]), view: "summary" } : undefined,
      columns: [
        { name: "Side", cell: ({ side }) => SIDES[side] }, { name: "Run", cell: ({ name }) => name, show: ({ name }) => showPath(name) },
        ...hasFrames ? [figure("Median frame", "median", "ns"), figure("99th percentile", "p99", "ns"), figure("Frames", "count", ""),
          figure("Stutters", "stutters", "")] : [],
        { name: "In this page", cell: (outline) => isWhole(outline) ? "in full" : "in outline" },
      ],
    }),
    hasFrames && muted("The figures are of each run's longest scene. The middle run of each side is here in full."));
}

/** @param {string} side @returns {Changes} */
function toRun(side) {
  return { run: side, process: null, call: null, other: null, batch: null, mark: null, span: null, zoom: null };
}

function showChanges() {
  const table = /** @type {Table} */ (page.comparison);
  const all = unpackTable(table);
  const note = (/** @type {string} */ name) => formatCell((table.notes.find(([key]) => key === name) || [])[1]);
  const verdict = note("verdict");
  const sentence = note("summary").slice(verdict.length + 2).replace(/\b[a-z_]+(?= went from)/g, (key) => key.replace(/_/g, " "));
  const changed = all.filter((change) => change.main && change.verdict === verdict);
  const cause = changed.find(({ name }) => sentence.includes(` in ${name}`)) || changed[0] || all.find(({ main }) => main);
  const picked = () => all[Number(address.get("change") || NaN)] || cause;

  return make("div", { class: "document" },
    make("section", { class: `card verdict ${toneOf(verdict)}` }, make("h2", {}, capitalise(verdict)), make("p", {}, capitalise(sentence)),
      note("gate") !== "" && make("p", {}, `The gate: ${note("gate")}.`)),
    showFlags([...new Set(page.runs.flatMap((run) => run.flags))].filter((flag) => flag !== "estimated")),
    all.length > 0 && make("div", { class: "columns aside comparison" },
      follow(make("section", { class: "card pane" }), () => [address.has("metrics")], () => showChangeGrid(all, picked)),
      follow(make("section", { class: "card pane change" }), () => [picked()], () => showChange(picked(), all))),
    showRuns(page.outlines || []),
    make("section", { class: "card" }, make("h2", {}, "How it was compared"),
      definitions("facts", table.notes.filter(([key]) => !["verdict", "summary", "gate"].includes(key))
        .map(([key, cell]) => [titleOf(key), explainCell(cell, unitOf(key))]))));
}
