/* What was recorded, what the page holds and leaves out, and the keys. */

/** @type {[string, string][]} */
const KEY_HELP = [
  ["1, 2, 3, …", "the views, in their order"],
  ["[ and ]", "the previous and the next frame"],
  ["s, d", "the next stutter, the next detailed frame"],
  ["g, p, c, i", "go to the graph, the passes, the calls, the picked call's tabs"],
  ["/", "search the table"],
  ["In a table", "Up and Down pick, Enter goes on, Left and Right sort by another column, Space reverses"],
  ["In the graph", "Left and Right pick, + zooms in, - zooms out"],
  ["In the timeline", "the arrows pick, Shift with Left or Right pans, + and - zoom, 0 shows the whole run"],
];

/**
 * The command that gets more out of the recording.
 * @param {Run} run @param {string} options @returns {Content}
 */
function showReportCommand({ name, transient }, options) {
  const file = transient ? "FILE" : /^[\w./+-]+$/.test(name) ? name : `'${name.replace(/'/g, "'\\''")}'`;
  return [code(`perfquery-cli report ${file} ${options}`),
    transient && [" This recording is in no file", page.comparison && ["; ", code("diff --run --keep DIR"), " keeps them"], "."]];
}

/** @param {Run} run */
function showGaps(run) {
  return run.gaps.length > 0 && make("section", { class: "card gaps" }, make("h2", {}, "Checks that need other counters"),
    (!run.counters.length || run.facts.set === "Portable") &&
      make("p", {}, "They take an Intel GPU, and the privilege to read its counters."),
    [...groupBy(run.gaps, (gap) => gap.command)].map(([command, gaps]) => make("p", {},
      `Nothing is known of whether the work is ${gaps.map(({ rule }) => `“${run.rules[rule].title}”`).join(" or ")}. `,
      command ? ["To check, run ", code(command)] : "No set of this GPU has the counters.")));
}

function showAbout() {
  const { run } = selection;
  return make("div", { class: "document" }, showFlags(run.flags, run.missing),
    make("section", { class: "card summarised" }, make("h2", {}, "What this page holds"),
      make("p", {}, "It has the program's name, functions, labels and shader source, but not its arguments. It uses no network."),
      make("p", {}, describePictures(run)),
      run.summarised.map((text) => make("p", {}, text))),
    showGaps(run),
    make("section", { class: "card" }, make("h2", {}, "Keys"), definitions("facts", KEY_HELP)),
    make("section", { class: "card" }, make("h2", {}, "The recording"),
      definitions("facts", [[run.transient ? "Not kept" : "File", run.name], ...Object.entries(run.facts)])));
}
