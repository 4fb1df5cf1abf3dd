/* OpenCL kernels: the costliest lines, and each kernel's source with its heat. */

/**
 * A line that was not watched has no figures. Line 0 stands for all of those.
 * @typedef {{kernel: string, file: string | null, line: number, source: Cell, share?: Cell, cycles?: Cell, count?: Cell,
 *   reached?: Cell, flags?: string | null}} SourceLine
 * @typedef {{name: string, lines: SourceLine[], cycles: number, hottest: SourceLine}} Kernel
 */

/**
 * The costliest first.
 * @type {(run: Run) => Kernel[]}
 */
const listKernels = remembered((/** @type {Run} */ run) => {
  const all = /** @type {SourceLine[]} */ (unpackTable(run.lines));
  return [...groupBy(all, (line) => line.kernel)].map(([name, lines]) => ({
    name, lines, cycles: sum(lines, (line) => sizeOf(line.cycles || 0)),
    hottest: best(lines, (line) => line.line ? sizeOf(line.cycles || 0) : -1),
  })).sort((a, b) => b.cycles - a.cycles);
});

/** @param {SourceLine} line @param {"share" | "cycles" | "count" | "reached"} key @returns {Cell} */
function lineCell(line, key) {
  const { [key]: cell = null, flags } = line;
  const isRough = typeof cell === "number" && /estimated|incomplete/.test(flags || "");
  return !isRough ? cell : {
    about: cell, reason: /incomplete/.test(flags || "") ? "some of its intervals could not be timed" :
      "only some work-items were timed, or the compiler may have moved the line's work",
  };
}

/** @param {string} kernel @param {SourceLine} [line] @returns {Changes} */
function toKernel(kernel, line) {
  return { view: "source", kernel, file: line ? line.file : null, line: line ? line.line : null };
}

/**
 * Every line of the kernel's files.
 * @param {Run} run @param {Kernel} kernel @returns {SourceLine[]}
 */
function listSource(run, { name, lines }) {
  return [...groupBy(lines, (line) => line.file)].flatMap(([file, watched]) => {
    const listing = run.listings.find((one) => run.strings[one.kernel] === name && run.strings[one.file] === file);
    const byNumber = new Map(watched.map((line) => [line.line, line]));
    const texts = listing && listing.text !== null ? run.strings[listing.text].split("\n") : [];
    return [
      ...texts.map((source, at) => byNumber.get(at + 1) || { kernel: name, file, line: at + 1, source }),
      ...watched.filter(({ line }) => !line || line > texts.length),
    ];
  });
}

/** @param {boolean} namesFiles @returns {GridColumn<SourceLine>[]} */
function listLineColumns(namesFiles) {
  /** @param {string} name @param {"share" | "cycles" | "count" | "reached"} key @param {string} unit @param {string} width */
  const figure = (name, key, unit, width) =>
    ({ name, unit, width, cell: (/** @type {SourceLine} */ line) => lineCell(line, key) });
  return [
    figure("Share", "share", "percent", "10ch"), figure("Cycles", "cycles", "", "17ch"), figure("Times run", "count", "", "15ch"),
    figure("Reached by", "reached", "percent", "13ch"), ...namesFiles ?
      [{ name: "File", cell: (/** @type {SourceLine} */ line) => line.file }] : [],
    { name: "Line", unit: "id", cell: ({ line }) => line || null, width: "8ch" },
    {
      name: "Source", cell: ({ source }) => source, width: "minmax(40ch, 1fr)",
      show: ({ source }) => make("code", { class: "line", title: formatCell(source) }, formatCell(source)),
    },
  ];
}

/** @param {Run} run */
function showHotLines(run) {
  const kernels = listKernels(run);
  const total = sum(kernels, ({ cycles }) => cycles);
  return make("section", { class: "card short" }, make("h2", {}, "Each kernel's costliest line"), makeGrid({
    name: "hot", label: "kernels", rows: kernels, isHome: true, open: ({ name, hottest }) => toKernel(name, hottest),
    look: ({ cycles }) => shareLook(cycles / total || 0),
    columns: [
      { name: "Kernel", cell: ({ name }) => name },
      { name: "Of all cycles", unit: "percent", cell: ({ cycles }) => total ? 100 * cycles / total : { reason: "nothing was timed" } },
      { name: "Line", unit: "id", cell: ({ hottest }) => hottest.line || null },
      { name: "Of the kernel", unit: "percent", cell: ({ hottest }) => lineCell(hottest, "share") },
      { name: "Source", cell: ({ hottest }) => formatCell(hottest.source).trim() },
    ],
  }));
}

/** @param {Run} run @param {Kernel} kernel */
function showListing(run, kernel) {
  const rows = listSource(run, kernel);
  const most = Math.max(1, sizeOf(kernel.hottest.cycles || 0));
  return [
    make("h2", {}, kernel.name),
    makeGrid({
      name: "source", label: "lines", rows, isHome: true, pick: (line) => toKernel(kernel.name, line),
      picked: () => rows.find(({ file, line }) => String(line) === address.get("line") && file === address.get("file")) || kernel.hottest,
      look: (line) => shareLook(Math.min(1, sizeOf(line.cycles || 0) / most), "heat"),
      controls: link(toKernel(kernel.name, kernel.hottest), "To the costliest line"),
      columns: listLineColumns(new Set(kernel.lines.map(({ file }) => file).filter(Boolean)).size > 1),
    }),
  ];
}

function showSource() {
  const { run } = selection;
  const kernels = listKernels(run);
  const picked = () => kernels.find(({ name }) => name === address.get("kernel")) || kernels[0];
  return make("div", { class: "columns sidebar" },
    make("section", { class: "card pane" }, make("h2", {}, "Kernels"), makeGrid({
      name: "kernels", label: "kernels", rows: kernels, picked, pick: ({ name }) => toKernel(name), isNarrow: true,
      next: "[data-focus=source]",
      look: ({ cycles }) => shareLook(cycles / kernels[0].cycles || 0),
      columns: [{ name: "Kernel", cell: ({ name }) => name }, { name: "Cycles", unit: "", cell: ({ cycles }) => cycles }],
    })),
    follow(make("section", { class: "card pane" }), () => [picked()], () => showListing(run, picked())));
}
