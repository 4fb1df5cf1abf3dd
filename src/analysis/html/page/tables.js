/* The whole run: `report`'s tables, with rows that lead into the other views. */

/**
 * Where the page shows a pass, shader, scope or function best: in the picked frame, or else a detailed one.
 * @param {Model} model @param {string} by @param {(call: Call) => boolean} belongs @returns {Changes | undefined}
 */
function toGroup({ run, frames, calls }, by, belongs) {
  const own = calls.filter(belongs);
  const call = best(own, (one) => (frames[one.frame] === selection.frame ? 2e12 : frames[one.frame].detailed ? 1e12 : 0) +
    Number(one.gpu) + Number(cpuCell(one)));
  const nameOf = /** @type {(run: Run, call: Call) => string} */ (GROUPINGS.get(by));
  return call && { ...toFrame(frames[call.frame]), view: "frames", by, group: nameOf(run, call) };
}

/**
 * In the timeline, or else its frame.
 * @param {Model} model @param {Record<string, any>} row @returns {Changes | undefined}
 */
function toSubmission(model, row) {
  const found = [...listSubmissions(model).values()].find(({ span }) => span.args && span.args.submission === row.submission);
  const frame = findExample(model, { process: row.process, frame: row.frame });
  return found ? { ...frame && toFrame(frame), view: "timeline", batch: null, mark: found.mark, span: null } :
    frame && { ...toFrame(frame), view: "frames" };
}

/** @param {Model} model @param {string} table @param {Record<string, any>} row @returns {Changes | undefined} */
function leadFromRow(model, table, row) {
  const { run } = model;
  const scene = table === "scene" && model.scenes.get(row.scene);
  switch (table) {
  case "pass": case "scope": case "function": return toGroup(model, table, (call) => stringAt(run, call[table]) === row[table]);
  case "shader": return toGroup(model, table, (call) => stringAt(run, call.shader).startsWith(row.shader) &&
    run.shaders[stringAt(run, call.shader)].label === row.label);
  case "site": return toGroup(model, table, (call) => nameSite(run, call) === row.place);
  case "batch": return { view: "timeline", batch: row.batch, mark: null, span: null };
  case "submission": return toSubmission(model, row);
  case "line": case "launch": return listKernels(run).some(({ name }) => name === row.kernel) ?
    toKernel(row.kernel, table === "line" ? /** @type {SourceLine} */ (row) : undefined) : undefined;
  default: return scene ? { ...toFrame(findUsualFrame(model, scene)), view: "frames" } : undefined;
  }
}

/** @param {Run} run @param {Table} table @param {number} at @returns {GridColumn<Cell[]>} */
function makeReportColumn(run, table, at) {
  const { name, unit } = table.columns[at];
  const counter = [run, ...run.sets].flatMap(({ counters }) => counters).find((one) => one.name === name);
  const mayBeEstimate = /^gpu_(?!idle).*ns$/.test(name);
  return {
    name: counter ? name : name === "shader" ? shaderWord(run) : titleOf(name),
    about: counter && `${counter.title}: ${counter.description}`,
    unit: table.rows.some((row) => typeof row[at] === "number") ? unit : undefined,
    show: name === "scope" ? (row) => showPath(formatCell(row[at])) : undefined,
    cell: (row) => {
      const cell = row[at];
      return mayBeEstimate && typeof cell === "number" && String(row[row.length - 1]).includes("estimated") ?
        { about: cell, reason: "see the row's flags" } : cell;
    },
  };
}

/** @param {[string, Cell][]} all */
function showNotes(all) {
  const notes = all.filter(([, cell]) => !isAbsent(cell));
  return notes.length > 0 && make("div", { "class": "notes small", "tabindex": 0, "role": "group", "aria-label": "Notes" },
    definitions("facts", notes.map(([key, cell]) =>
      [titleOf(key), explainCell(key === "gpu_times" ? formatCell(cell).replace("gpu_ns", titleOf("gpu_ns")) : cell, unitOf(key))])));
}

/**
 * One of `report`'s views. Empty columns are left out, and details until they are asked for.
 * @param {Model} model @param {Table} table
 */
function showTable(model, table) {
  const { name, rows, columns, total = 0 } = table;
  const used = [...columns.keys()].filter((at) => rows.some((row) => !isAbsent(row[at])));
  const showsAll = () => address.has("columns");
  return [
    total > rows.length && make("p", { class: "notice left-out" },
      `Of ${plural(total, "row")}, this page has the first ones, and the ${table.extremes} lowest and highest of each column. For all: `,
      showReportCommand(model.run, `--by ${name}`)),
    follow(make("div", { class: "stack grow" }), () => [showsAll()], () => makeGrid({
      name, label: `rows by ${name}`, rows, total, isHome: true,
      picked: () => name === "batch" ? rows.find(([batch]) => String(batch) === address.get("batch")) : undefined,
      open: ["pass", "scope", "function", "shader", "site", "batch", "submission", "line", "launch", "scene"].includes(name) ?
        (row) => leadFromRow(model, name, unpackTable({ ...table, rows: [row] })[0]) : undefined,
      controls: used.some((at) => columns[at].detail) &&
        button("All columns", () => go({ columns: showsAll() ? null : "all" }), { "aria-pressed": showsAll() }),
      columns: used.filter((at) => showsAll() || !columns[at].detail).map((at) => makeReportColumn(model.run, table, at)),
    })),
    showNotes(table.notes),
  ];
}

/**
 * One row of many counters reads better as a list.
 * @param {Model} model @param {Table} table
 */
function showTotals(model, table) {
  const cellOf = (/** @type {Counter} */ counter) => table.rows[0][table.columns.findIndex(({ name }) => name === counter.name)];
  const counters = model.run.counters.filter((counter) => cellOf(counter) !== undefined);
  return table.rows.length === 1 && counters.length ?
    [showCounters(counters, "Total", (at) => cellOf(counters[at])), showNotes(table.notes)] : showTable(model, table);
}

/** @param {Model} model */
function showFrameTable(model) {
  const { run, frames } = model;
  return makeGrid({
    name: "frames", label: "frames", rows: frames, total: run.frameCount, sort: "-Time", isHome: true,
    picked: () => address.has("frame") ? selection.frame : undefined, open: (frame) => ({ ...toFrame(frame), view: "frames" }),
    columns: [
      { name: "Frame", unit: "id", cell: (frame) => frame.number },
      { name: "Process", unit: "id", cell: (frame) => frame.process },
      { name: "Time", unit: "ns", cell: (frame) => frame.duration },
      { name: "GPU work", unit: "ns", cell: frameGpuCell },
      { name: "In calls", unit: "ns", cell: (frame) => frame.count ? frame.gl : null },
      { name: "In the program", unit: "ns", cell: (frame) => frame.count ? frame.program : null },
      { name: "Calls", unit: "", cell: (frame) => frame.count },
      { name: "Notes", cell: (frame) =>
        [...listFrameMarks(model, frame), ...frame.rules.map((rule) => run.rules[rule].title)].join("; ") || null },
    ],
  });
}

/** @param {Run} run */
function showScopeFindings(run) {
  const picked = () => run.scopes.find(({ path }) => path === address.get("scope")) || run.scopes[0];
  return make("div", { class: "columns aside" },
    makeGrid({
      name: "scope-findings", label: "scopes", rows: run.scopes, picked, pick: ({ path }) => ({ scope: path }), isHome: true,
      columns: [
        { name: "Scope", cell: ({ path }) => path, show: ({ path }) => showPath(path) },
        { name: "Findings", cell: ({ measure }) => measure.evidence.map(({ rule }) => run.rules[rule].title).join("; ") },
      ],
    }),
    follow(make("div", { class: "pane" }), () => [picked()], () => {
      const { measure } = picked();
      return [measure.evidence.map((evidence) => showRule(run, evidence, "")), make("p", {}, showBadges(measure.flags)),
        showCounters(run.counters, "The scope", (at) => counterCell(run, measure, at))];
    }));
}

function showTables() {
  const { model, run } = selection;
  /** @type {[string, string, () => Content][]} */
  const panels = run.tables.map((table) => table.name === "total" ? ["total", "Totals", () => showTotals(model, table)] :
    [table.name, `By ${nameGrouping(run, table.name)}`, () => showTable(model, table)]);

  if (model.frames.length) {
    panels.push(["frame", "By frame", () => showFrameTable(model)]);
  }
  if (run.scopes.length) {
    panels.push(["scope-findings", "Findings by scope", () => showScopeFindings(run)]);
  }
  return make("section", { "class": "card pane grow tables", "aria-label": "The whole run" }, makeTabs("table", "Tables", panels));
}
