/* Tables that sort and search. Only the first rows become elements, until more are asked for. */

const ROWS_AT_ONCE = 100;

/**
 * Unknown values go last in either direction.
 * @param {Cell} a
 * @param {Cell} b
 * @param {number} sign
 */
function compareCells(a, b, sign) {
  const lacks = Number(typeof a === "object") - Number(typeof b === "object");
  if (lacks || typeof a === "object") {
    return lacks;
  }
  return sign * (typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(String(b)));
}

/**
 * @param {string} name
 * @param {Column[]} columns
 * @param {Cell[][]} rows
 * @param {{pick?: (row: number) => void, sortBy?: number}} options pick makes the first cell a button
 */
function makeTable(name, columns, rows, { pick, sortBy = -1 } = {}) {
  const isNumber = columns.map((_, at) => rows.some((row) => typeof plainOf(row[at]) === "number"));
  const align = (/** @type {number} */ at) => isNumber[at] && at ? "number" : null;
  const search = make("input", {
    type: "search", placeholder: `Search ${name}`, "aria-label": `Search ${name}`, input: draw,
  });
  const heads = columns.map((column, at) => make("th", { scope: "col", class: align(at) },
    make("button", { class: "plain", click: () => sort(at) }, column.name)));
  const body = make("tbody");
  const status = make("span", { class: "muted", role: "status" });
  const more = make("button", { click: showMore }, "Show more");
  let sign = -1;
  let limit = ROWS_AT_ONCE;

  function showMore() {
    limit *= 4;
    draw();
  }

  /** @param {number} at */
  function sort(at) {
    sign = at === sortBy ? -sign : isNumber[at] ? -1 : 1;
    sortBy = at;
    draw();
  }

  /** @param {number} index */
  function makeRow(index) {
    return make("tr", {}, columns.map((column, at) => {
      const shown = showCell(rows[index][at], column.unit);
      return make("td", { class: align(at), "data-name": column.name },
        pick && !at ? make("button", { class: "plain link", click: () => pick(index) }, shown) : shown);
    }));
  }

  function draw() {
    const wanted = search.value.toLowerCase();
    const order = [...rows.keys()].filter((index) => !wanted ||
      rows[index].some((cell) => typeof cell !== "object" && String(cell).toLowerCase().includes(wanted)));
    if (sortBy >= 0) {
      order.sort((a, b) => compareCells(plainOf(rows[a][sortBy]), plainOf(rows[b][sortBy]), sign));
    }
    heads.forEach((head, at) =>
      head.setAttribute("aria-sort", at !== sortBy ? "none" : sign > 0 ? "ascending" : "descending"));
    fill(body, order.slice(0, limit).map(makeRow));
    more.hidden = order.length <= limit;
    status.textContent = (body.rows.length < rows.length ? `${body.rows.length} of ` : "") + plural(rows.length, "row");
  }

  draw();
  return make("div", { "data-table": name },
    rows.length > 8 && make("div", { class: "controls" }, search, status, more),
    make("div", { class: "scroll" },
      make("table", { "aria-label": name }, make("thead", {}, make("tr", {}, heads)), body)));
}

/**
 * One of `report`'s views. Empty columns are left out, and details until they are asked for.
 * @param {Table} table
 */
function showTable(table) {
  const used = [...table.columns.keys()].filter((at) => table.rows.some((row) => row[at] !== null && row[at] !== ""));
  const holder = make("div");
  const all = make("input", { type: "checkbox", change: draw });

  /** @param {Cell[]} row @param {number} at @returns {Cell} */
  function cellOf(row, at) {
    const cell = row[at];
    return typeof cell === "number" && /^gpu_(?!idle).*ns$/.test(table.columns[at].name) &&
      /\bestimated\b/.test(String(row[row.length - 1])) ? { about: cell, reason: "see the row's flags" } : cell;
  }

  function draw() {
    const shown = used.filter((at) => all.checked || !table.columns[at].detail);
    const columns = shown.map((at) => ({ ...table.columns[at], name: titleOf(table.columns[at].name) }));
    fill(holder, makeTable(table.name, columns, table.rows.map((row) => shown.map((at) => cellOf(row, at)))));
  }

  draw();
  return make("div", {}, holder,
    used.some((at) => table.columns[at].detail) && make("label", {}, all, " All columns"),
    table.total > table.rows.length && muted(`These are the first of ${plural(table.total, "row")}.`),
    definitions("facts", table.notes.map(([name, cell]) => [titleOf(name), formatField(name, cell)])));
}

/**
 * Buttons that each show one panel, made when first needed.
 * @param {[string, () => Element][]} panels
 */
function makeTabs(panels) {
  const holder = make("div");
  const buttons = panels.map(([name], at) => make("button", { click: () => show(at) }, name));

  /** @param {number} shown */
  function show(shown) {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", String(at === shown)));
    fill(holder, panels[shown][1]());
  }

  show(0);
  return make("div", {}, make("div", { class: "controls" }, buttons), holder);
}
