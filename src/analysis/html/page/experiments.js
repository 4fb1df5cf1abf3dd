/* What experiments have gained. */

const CHANGE_TITLES = new Map([
  ["skip", "Without its draws"], ["one-pixel", "On one pixel"], ["flat-shader", "With a flat shader"],
  ["small-textures", "With small, unfiltered textures"], ["no-blend", "Without blending"],
]);

/** @param {Gain} change */
function showGain({ name, reason, gain = 0, low = 0, high = 0, meaning, obstacle }) {
  const place = (/** @type {number} */ percent) => Math.max(0, Math.min(100, percent));
  return make("tr", { "data-name": name }, make("th", { scope: "row" }, CHANGE_TITLES.get(name) || name),
    reason !== undefined ? make("td", { colspan: 3 }, explainCell({ reason })) : [
      make("td", { class: "number" }, make("b", {}, showCell(gain, "percent")), ` (${low.toFixed(1)} to ${high.toFixed(1)})`),
      make("td", {}, make("div", { class: "gain" }, make("span", { style: `width: ${place(gain)}%` }),
        make("i", { style: `left: ${place(low)}%; width: ${place(high) - place(low)}%` }))),
      make("td", { class: "muted" }, [meaning, obstacle].filter(Boolean).join("; ")),
    ]);
}

/** @param {Experiment} experiment */
function showExperiment({ verdict, paced, changes }) {
  return make("div", { class: "rule experiment" }, make("p", {}, make("b", {}, "Measured: "), verdict),
    make("table", {}, make("caption", { class: "small muted" },
      `The gain in percent of the ${paced ? "GPU's time" : "frame"}, with its 95 % interval`),
    make("tbody", {}, changes.map(showGain))));
}

/**
 * Those that stand beside no finding.
 * @param {Run} run
 */
function showOtherExperiments({ experiments, bottlenecks }) {
  const others = experiments.filter((one, at) => !one.abandoned && !bottlenecks.some(({ experiment }) => experiment === at));
  return others.length > 0 && make("section", { class: "card experiments" }, make("h2", {}, "Experiments"),
    others.map((one) => [make("h3", {}, capitalise(one.title)), showExperiment(one)]));
}
