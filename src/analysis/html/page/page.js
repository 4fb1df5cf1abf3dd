/* Puts the page together. */

/** @param {Packed} packed @returns {any[]} */
function unpack({ fields, rows }) {
  const names = fields.split(" ");
  return rows.map((row) => {
    /** @type {Record<string, any>} */
    const item = {};
    names.forEach((field, at) => {
      item[field] = at < row.length ? row[at] : null;
    });
    return item;
  });
}

/** @param {Run} run @returns {View} */
function makeView(run) {
  /** @type {View} */
  const view = {
    run,
    frames: unpack(run.frames),
    calls: unpack(run.calls).sort((a, b) => a.start - b.start),
    scenes: new Map(run.scenes.map((scene) => [scene.number, scene])),
    listeners: [],
    starters: [],
    pick: (frame, call) => view.listeners.forEach((listener) => listener(frame, call)),
  };
  view.frames.forEach((frame) => {
    frame.calls = [];
  });
  view.calls.forEach((call) => view.frames[call.frame].calls.push(call));
  return view;
}

/** @param {Record<string, Cell>[]} lines of one kernel, as `report --by source` gives them */
function showListing(lines) {
  const cycles = (/** @type {Record<string, Cell>} */ line) => Number(line.cycles) || 0;
  const hottest = best(lines, cycles);
  const files = new Set(lines.map((line) => line.file).filter(Boolean));
  const columns = [["share", "percent"], ["cycles", ""], ["count", ""], ["reached", "percent"]];
  const rows = lines.map((line) => make("tr", {
    "data-line": line.line, "style": `background: rgb(255 110 20 / ${0.5 * cycles(line) / (cycles(hottest) || 1)})`,
  }, columns.map(([name, unit]) => make("td", { "class": "number", "data-name": name }, showCell(line[name], unit))),
  make("td", { class: "number muted" }, line.line ? `${files.size > 1 ? `${line.file}:` : ""}${line.line}` : ""),
  make("td", {}, line.line ? formatCell(line.source) : "(the lines that were not watched)")));
  const heads = ["Share", "Cycles", "Count", "Reached by", "Line"].map((name) => make("th", { class: "number" }, name));
  const jump = () => rows[lines.indexOf(hottest)].scrollIntoView({ block: "center" });

  return make("div", {}, make("button", { class: "plain link", click: jump }, "Go to the costliest line"),
    make("div", { class: "scroll", tabindex: 0 }, make("table", { class: "source" },
      make("thead", {}, make("tr", {}, heads, make("th", {}, "Source"))), make("tbody", {}, rows))));
}

/** @param {Run} run */
function showKernels(run) {
  const table = run.tables.find(({ name }) => name === "source");
  const lines = table ? unpack({ fields: table.columns.map(({ name }) => name).join(" "), rows: table.rows }) : [];
  return lines.length > 0 && make("section", { class: "kernels" }, make("h2", {}, "OpenCL source"),
    makeTabs([...groupBy(lines, (line) => line.kernel)].map(([kernel, own]) => [kernel, () => showListing(own)])));
}

/** @param {View} view */
function showScopes({ run }) {
  const details = make("div");
  const rows = run.scopes.map(({ path, measure }) =>
    [path, measure.evidence.map(({ rule }) => run.rules[rule].title).join("; ")]);

  /** @param {number} at */
  function pick(at) {
    const { path, measure } = run.scopes[at];
    fill(details, make("h3", {}, path), measure.evidence.map((evidence) => showFinding(run, evidence, "")),
      showMeasure(run, measure));
  }

  pick(0);
  return make("div", { class: "panes" },
    makeTable("scope findings", [{ name: "Scope" }, { name: "Findings" }], rows, { pick }), details);
}

/** @param {View} view */
function showFrameTable(view) {
  const { run, frames } = view;
  const times = ["Time", "GPU work", "In GL", "In the program"].map((name) => ({ name, unit: "ns" }));
  return makeTable("frames", [{ name: "Frame", unit: "id" }, ...times, { name: "Calls" }, { name: "Notes" }],
    frames.map((frame) => [
      frame.number, frame.duration, frame.gpu === null ? null : frameGpuCell(frame),
      frame.count ? frame.gl : null, frame.count ? frame.program : null, frame.count,
      [...listFrameMarks(view, frame), ...frame.rules.map((rule) => run.rules[rule].title)].join("; "),
    ]), { pick: (at) => view.pick(frames[at]), sortBy: 1 });
}

/**
 * One row of many counters reads better as a list.
 * @param {Run} run
 * @param {Table} table
 */
function showTotals(run, table) {
  const cellOf = (/** @type {Counter} */ counter) => table.rows[0][table.columns.findIndex(({ name }) => name === counter.name)];
  const counters = run.counters.filter((counter) => cellOf(counter) !== undefined);
  return table.rows.length === 1 && counters.length ? showCounters(counters, counters.map(cellOf)) : showTable(table);
}

/** @param {View} view */
function showTables(view) {
  const { run } = view;
  /** @type {[string, () => Element][]} */
  const panels = run.tables.filter(({ name }) => name !== "source").map((table) =>
    [table.name === "total" ? "Totals" : `By ${table.name}`, () => table.name === "total" ? showTotals(run, table) : showTable(table)]);

  if (view.frames.length) {
    panels.push(["By frame", () => showFrameTable(view)]);
  }
  if (run.scopes.length) {
    panels.push(["Findings by scope", () => showScopes(view)]);
  }
  return panels.length > 0 && make("section", { class: "tables" }, make("h2", {}, "The whole run"), makeTabs(panels));
}

/** @param {View} view @param {string} prefix */
function showRun(view, prefix) {
  const { run } = view;
  const frame = view.frames.length > 0 && showFrame(view);
  const pickAndScroll = (/** @type {Frame} */ picked, /** @type {Call=} */ call) => {
    view.pick(picked, call);
    if (frame) {
      frame.scrollIntoView();
    }
  };
  const fromAfar = { ...view, pick: pickAndScroll };

  return make("div", { class: "run" },
    make("header", {}, make("h1", {}, prefix + shorten(run.facts.command || run.name, 160)),
      muted([run.facts.GL_RENDERER || run.facts.platform, run.name].filter(Boolean).join(" · ")),
      Object.entries({ ended: run.ended, advice: run.advice, kept: run.kept }).map(([name, text]) =>
        text && make("p", { class: `notice ${name}` }, text)),
      showFlags(run.flags, run.missing),
      run.summarised.length > 0 && make("details", { class: "notice summarised" },
        make("summary", {}, "This page summarises a large recording"), run.summarised.map((text) => make("p", {}, text)))),
    !frame && showKernels(run),
    showFindings(fromAfar),
    frame ? [showFrameGraph(view), frame] : !run.advice && make("section", { class: "frames" }, make("h2", {}, "No frames"),
      make("p", {}, "For the frames and draws of an OpenGL program, run ",
        make("code", {}, "perfquery-cli analyze -o report.html -- COMMAND"))),
    frame && showKernels(run), showTimeline(view), showTables(fromAfar),
    make("section", {}, make("h2", {}, "About this recording"), definitions("facts", Object.entries(run.facts))));
}

/**
 * The first finding's example, if that is of a steady scene; else a usual frame of the main scene.
 * @param {View} view
 */
function findFirstFrame(view) {
  const { frames, run, scenes } = view;
  const finding = run.bottlenecks[0] || run.findings.find((one) => one.place !== "totals");
  const example = finding && findExample(view, finding);
  const scene = example && scenes.get(example.scene);
  const main = run.scenes.find((one) => one.main);

  if (example && scene && scene.kind === "steady") {
    return example;
  }
  return main ? findUsualFrame(view, main) : best(frames, (frame) => frame.calls.length);
}

function start() {
  /** @type {Page} */
  const page = JSON.parse(String(/** @type {HTMLElement} */ (document.getElementById("data")).textContent));
  const main = /** @type {HTMLElement} */ (document.getElementById("page"));
  const views = page.runs.map(makeView);

  document.title = `${page.runs.map((run) => run.name).join(" and ")} · perfquery`;
  if (page.comparison) {
    main.className = "wide";
    fill(main, make("h1", {}, "Before and after"), showFlags([...new Set(page.runs.flatMap((run) => run.flags))]),
      make("section", { class: "comparison" }, make("h2", {}, "What changed"), showTable(page.comparison)),
      views.every((view) => view.frames.length) && showOverlay(views),
      make("div", { class: "sides" }, showRun(views[0], "Before: "), showRun(views[1], "After: ")));
  } else {
    fill(main, showRun(views[0], ""));
  }
  for (const view of views) {
    view.starters.forEach((starter) => starter());
    if (view.frames.length) {
      view.pick(findFirstFrame(view));
    }
  }
  main.dataset.ready = String(performance.now());
}

start();
