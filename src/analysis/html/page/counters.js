/* Counters, flags and the rules' evidence: what a number means, and how far to trust it. */

const FLAG_MEANINGS = new Map([
  ["simulated", "These values come from a simulated GPU. They say nothing about real hardware."],
  ["reports-lost", "Some counter reports were lost, so totals may be wrong."],
  ["truncated", "The recording ends before the program did."],
  ["preempted", "Other work ran in between. It is left out."],
  ["shared-gpu", "Other programs' work may be included."],
  ["frequency-changed", "The GPU's clock changed during the measurement."],
  ["multi-pass", "Counters come from different runs."],
  ["separate-batch", "Time between batches dilutes the GPU's times and shares."],
  ["estimated", "Values with a ≈ are inferred, not measured."],
  ["implausible", "Some value is impossible for this GPU."],
  ["incomplete", "Some work or some counters were not counted."],
]);

/** @param {string[]} flags */
function showBadges(flags = []) {
  return flags.map((flag) => badge(flag.replace(/-/g, " ").replace("gpu", "GPU"), "", FLAG_MEANINGS.get(flag)));
}

/** @param {string[]} flags @param {string[]} missing */
function showFlags(flags, missing = []) {
  return flags.length + missing.length > 0 && make("div", { class: "notice flags" },
    flags.map((flag) => make("p", {}, showBadges([flag]), " ", FLAG_MEANINGS.get(flag))),
    // Several tables may lack the same.
    [...new Set(missing.map((text) => text.replace(/^by (function|shader|pass|scope|site): (?=calls|draws)/, "")))]
      .map((text) => make("p", { class: "missing" }, make("b", {}, "Missing: "), text)));
}

/** @param {Run} run @param {Evidence} evidence @param {string} extent @param {Content} [action] */
function showRule(run, evidence, extent, action) {
  const rule = run.rules[evidence.rule];
  const source = rule.source && /^https?:\/\//.test(rule.source.url) &&
    make("a", { href: rule.source.url, title: rule.source.title, rel: "noreferrer" }, "Background");
  return make("div", { "class": "rule", "data-rule": rule.name },
    make("h3", {}, rule.title, make("span", { class: "extent" }, extent)),
    rule.cases[evidence.case].map((test, at) => make("p", {}, `${test.title}: ${evidence.texts[at]}`)),
    make("p", {}, make("b", {}, "Try: "), rule.advice, " ", source), action);
}

/** @param {Run} run @param {Measure | null} measure @param {number} at @returns {Cell} */
function counterCell(run, measure, at) {
  if (!measure || !measure.values) {
    return { reason: "it has no counters" };
  }
  const value = measure.values[at];
  return Array.isArray(value) ? { reason: run.strings[value[0]] } : value;
}

/** @param {Counter[]} counters @param {Counter} counter @param {Cell} value */
function explainCounter(counters, counter, value) {
  const showName = (/** @type {string} */ name) => {
    const other = counters.find((one) => one.name === name);
    return other ? link({ "counter": name, "counters-search": null }, name, { title: other.title }) : name;
  };
  return [
    make("p", {}, make("b", {}, counter.title), ": ", counter.description),
    counter.equation !== "" && make("p", { class: "equation" }, code(`${counter.name} = `), showEquation(counter.equation, showName)),
    typeof value === "object" && make("p", {}, "Its value is ", explainCell(value)),
  ];
}

/**
 * A set's counters, and the meaning of the picked one.
 * @param {Counter[]} counters @param {string} title of the values @param {(at: number) => Cell} cellAt @param {Content} [controls]
 */
function showCounters(counters, title, cellAt, controls) {
  const picked = () => counters.find(({ name }) => name === address.get("counter"));
  const cell = (/** @type {Counter} */ counter) => cellAt(counters.indexOf(counter));
  const meaning = () => {
    const counter = picked();
    return counter ? explainCounter(counters, counter, cell(counter)) : muted("Pick a counter for its meaning and equation.");
  };
  return [
    makeGrid({
      name: "counters", label: "counters", rows: counters, picked, pick: ({ name }) => ({ counter: name }), isNarrow: true, controls,
      about: (counter) => `${counter.title}\n${counter.description}`,
      columns: [{ name: "Counter", cell: ({ name }) => name }, { name: title, unit: ({ unit }) => unit, cell }],
    }),
    follow(make("div", { class: "meaning", role: "status" }), () => [picked()], meaning),
  ];
}
