/* Findings, flags and counters: what says how far to trust a number, and what it means. */

/** @type {Record<string, string>} */
const FLAG_MEANINGS = {
  "simulated": "These values come from a simulated GPU. They say nothing about real hardware.",
  "reports-lost": "Some counter reports were lost, so totals may be wrong.",
  "truncated": "The recording ends before the program did.",
  "preempted": "Other work ran in between. It is left out.",
  "shared-gpu": "Other programs' work may be included.",
  "frequency-changed": "The GPU's clock changed during the measurement.",
  "multi-pass": "Counters come from different runs.",
  "separate-batch": "Time between batches dilutes the GPU's times and shares.",
  "estimated": "Some values are inferred, not measured.",
  "implausible": "Some value is impossible for this GPU.",
  "incomplete": "Some work or some counters were not counted.",
};

/** @param {string[]} flags */
function showBadges(flags = []) {
  return flags.map((flag) => make("span", { class: "badge", title: FLAG_MEANINGS[flag] }, flag));
}

/** @param {string[]} flags @param {string[]} missing */
function showFlags(flags, missing = []) {
  return flags.length + missing.length > 0 && make("div", { class: "notice flags" },
    flags.map((flag) => make("p", {}, showBadges([flag]), " ", FLAG_MEANINGS[flag])),
    missing.map((text) => make("p", { class: "missing" }, make("b", {}, "Missing: "), text)));
}

/** @param {Run} run @param {Evidence} evidence @param {string} extent @param {Content} [action] */
function showFinding(run, evidence, extent, action) {
  const rule = run.rules[evidence.rule];
  const source = rule.source && /^https?:\/\//.test(rule.source.url) &&
    make("a", { href: rule.source.url, title: rule.source.title, rel: "noreferrer" }, "Background");
  return make("article", { class: "finding", "data-rule": rule.name },
    make("h3", {}, rule.title, make("span", { class: "muted" }, extent && ` · ${extent}`)),
    make("ul", {}, rule.cases[evidence.case].map((test, at) => make("li", {}, `${test.title}: ${evidence.texts[at]}`))),
    make("p", {}, rule.advice, " ", source),
    action);
}

/** @param {View} view @param {{process: number, frame: number}} example */
function findExample(view, example) {
  return view.frames.find((one) => one.process === example.process && one.number === example.frame);
}

/** @param {View} view @param {Finding} finding @param {boolean} [isBeneath] */
function showRunFinding(view, finding, isBeneath) {
  const inTotals = finding.place === "totals";
  const frame = !inTotals && findExample(view, finding);
  const call = frame && finding.place === "draws" ? frame.calls.find((one) => one.number === finding.call) : undefined;
  const extent = isBeneath ? [] : [
    finding.share !== null && `${finding.share.toFixed(0)} % of the ${inTotals ? "time" : "frame time"}`,
    !inTotals && plural(finding.count, finding.place.slice(0, -1)),
  ];
  return showFinding(view.run, finding.evidence, extent.filter(Boolean).join(", "),
    frame && make("button", { class: "plain link", click: () => view.pick(frame, call) },
      `Show the worst: ${call ? "a draw in " : ""}frame ${frame.number}`));
}

/** @param {View} view @param {Bottleneck} bottleneck */
function showBottleneck(view, bottleneck) {
  const frame = findExample(view, bottleneck);
  return make("article",
    { class: "finding", "data-rule": bottleneck.name, style: bottleneck.stutter ? "border-color: var(--stutter)" : null },
    make("h3", {}, bottleneck.title, make("span", { class: "muted" }, ` · ${bottleneck.extent}`)),
    make("p", {}, `${bottleneck.evidence} ${bottleneck.detail}`),
    bottleneck.units.length ? bottleneck.units.map((unit) => showRunFinding(view, unit, true)) : make("p", {}, bottleneck.advice),
    frame && make("button", { class: "plain link", click: () => view.pick(frame) },
      `Show ${bottleneck.stutter ? "the worst" : "a usual one"}: frame ${frame.number}`));
}

/** @param {Run} run */
function showGaps(run) {
  const lines = [...groupBy(run.gaps, (gap) => gap.command)].map(([command, gaps]) => make("p", {},
    `Not checked: ${gaps.map((gap) => run.rules[gap.rule].name).join(", ")}`,
    command ? [". Run ", make("code", {}, command)] : ". No set of this GPU has the counters."));
  return lines.length > 0 && make("details", { class: "gaps" },
    make("summary", { class: "muted" }, `${plural(run.gaps.length, "rule")} not checked, and how to record what is missing`),
    (!run.counters.length || run.facts.set === "Portable") &&
      muted("Hardware counters need an Intel GPU, and the privilege to read them."), lines);
}

/** @param {View} view */
function showOverhead({ frames }) {
  const ordinary = frames.filter((frame) => !frame.detailed);
  const share = 100 * ordinary.reduce((ns, frame) => ns + frame.profiler, 0) / ordinary.reduce((ns, frame) => ns + frame.duration, 0);
  return share > 25 && make("p", { class: "notice overhead" },
    `Measuring took ${share.toFixed(0)} % of the frames' time, so the program is faster on its own. `,
    ordinary.length === frames.length && ["For truer frame times, run ", make("code", {}, "perfquery-cli analyze"), " with no options."]);
}

/** @param {string[]} strings @param {Frame} frame */
function showCauses(strings, frame) {
  return make("ul", { class: "causes" }, frame.causes.map(([what, excess, onGpu]) =>
    make("li", {}, `${strings[what]}: `, make("b", {}, `+${formatTime(excess)}`), onGpu ? " on the GPU" : " on the CPU")));
}

/**
 * If no stutter has a finding, the longest one is still worth a look.
 * @param {View} view
 */
function showUnexplained(view) {
  const { run } = view;
  const stutters = run.bottlenecks.some((one) => one.stutter) ? [] : view.frames.filter((frame) => frame.stutter);
  const worst = stutters.length > 0 && best(stutters, (frame) => frame.duration - Number(frame.usual));
  return run.unexplained !== "" && make("div", { class: "muted" }, make("p", {}, run.unexplained),
    worst && [make("button", { class: "plain link", click: () => view.pick(worst) }, `Show the longest: frame ${worst.number}`),
      showCauses(run.strings, worst)]);
}

/** @param {View} view */
function showFindings(view) {
  const { run } = view;
  return make("section", { class: "summary" }, make("h2", {}, "Findings"),
    run.verdict !== null && make("p", { class: "verdict" }, run.verdict),
    make("div", { class: "findings" }, run.bottlenecks.map((bottleneck) => showBottleneck(view, bottleneck)),
      run.findings.map((finding) => showRunFinding(view, finding))),
    run.usual !== "" && make("p", { class: "muted" }, run.usual), showUnexplained(view),
    run.lacksCalls && make("p", { class: "calls-needed" }, "What limits the frames was not checked. Run ",
      make("code", {}, "perfquery-cli record --calls -- COMMAND")),
    showOverhead(view), showGaps(run));
}

/** @param {Run} run @param {Measure | null} measure @param {number} at @returns {Cell} */
function counterCell(run, measure, at) {
  if (!measure || !measure.values) {
    return { reason: "It has no counters." };
  }
  const value = measure.values[at];
  return Array.isArray(value) ? { reason: run.strings[value[0]] } : value;
}

/** @param {Counter[]} counters @param {Cell[]} cells */
function showCounters(counters, cells) {
  const meaning = make("div", { class: "meaning", role: "status" }, "Pick a counter for its meaning and equation.");

  /** @param {number} at */
  function explain(at) {
    const counter = counters[at];
    const cell = cells[at];
    fill(meaning, make("b", {}, counter.title), make("p", {}, counter.description), definitions("facts", [
      ["Value", cell !== null && typeof cell === "object" ? `unknown: ${cell.reason}` : String(cell)],
      ["Unit", formatUnit(counter.unit)],
      ["Equation", make("code", {}, counter.equation)],
    ]));
  }

  const rows = counters.map((counter, at) => [counter.name, cells[at], formatUnit(counter.unit)]);
  const columns = [{ name: "Counter" }, { name: "Value" }, { name: "Unit" }];
  return make("div", {}, meaning, makeTable("counters", columns, rows, { pick: explain }));
}

/** @param {Run} run @param {Measure | null} measure */
function showMeasure(run, measure) {
  return measure && measure.values && make("div", {}, make("h3", {}, "Counters ", showBadges(measure.flags)),
    showCounters(run.counters, run.counters.map((_, at) => counterCell(run, measure, at))));
}
