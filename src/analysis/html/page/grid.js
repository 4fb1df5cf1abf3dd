/* Tables that sort and search. Only the rows in view are elements, and each table is one stop for the Tab key. */

const GRID_ROW_HEIGHT = 24;
const SPARE_ROWS = 4;
const COLLATOR = new Intl.Collator("en", { numeric: true });

/** @template T */
class Grid {
  /** @param {GridOptions<T>} options */
  constructor(options) {
    this.options = options;
    this.rowHeight = options.rowHeight || GRID_ROW_HEIGHT;
    /** @type {T[]} */
    this.shown = [];
    this.cursor = -1;
    this.drawnRange = "";
    const sample = options.rows.filter((_, at) => at % Math.ceil(options.rows.length / 200) === 0);
    this.isNumber = options.columns.map((column) => column.unit !== undefined);
    this.heads = options.columns.map((column, at) => make("div", {
      role: "columnheader", class: this.isNumber[at] ? "number" : null, title: column.about || column.name,
      click: () => this.sortBy(at),
    }, column.name));
    this.body = make("div", { role: "rowgroup", class: "rows" });
    this.status = make("span", { class: "muted", role: "status" });
    this.scroller = make("div", {
      "class": "grid", "role": "grid", "tabindex": 0, "aria-label": options.label, "data-focus": options.name,
      "data-home": options.isHome ? "" : null, "keydown": this.onKey.bind(this), "scroll": () => this.draw(),
      "style": `--row: ${this.rowHeight}px; --columns: ${options.columns.map((_, at) => this.measure(at, sample)).join(" ")}`,
    }, make("div", { role: "row", class: "head" }, this.heads), this.body);
    this.element = make("div", { "class": "stack table", "data-table": options.name }, this.showControls(), this.scroller);

    this.arrange();
    watch(this.element, () => [this.setting("sort"), this.setting("search")], () => {
      this.arrange();
      this.scroller.scrollTop = 0;
      this.draw();
    });
    watch(this.element, () => [options.picked && options.picked()], () => this.moveTo(this.findPicked()));
    whenPlaced(this.scroller, () => this.moveTo(this.cursor));
  }

  showControls() {
    const { name, label, rows, controls } = this.options;
    const search = make("input", {
      "type": "search", "placeholder": "Search", "aria-label": `Search ${label}`, "value": this.setting("search"),
      "data-focus": `search ${name}`, "input": () => go({ [`${name}-search`]: search.value || null }, true),
      "keydown": (/** @type {KeyboardEvent} */ event) => ["ArrowDown", "Enter"].includes(event.key) && this.scroller.focus(),
    });
    watch(search, () => [this.setting("search")], () => {
      search.value = this.setting("search");
    });
    const isSearched = (rows.length > 12 || this.setting("search") !== "") && !this.options.isPlain;
    return (isSearched || controls) && make("div", { class: "controls" }, controls, isSearched && [search, this.status]);
  }

  /** @param {string} key */
  setting(key) {
    return address.get(`${this.options.name}-${key}`) || "";
  }

  /** @param {GridColumn<T>} column @param {T} row */
  unitAt({ unit }, row) {
    return typeof unit === "function" ? unit(row) : unit;
  }

  /** @param {number} at @param {T[]} sample */
  measure(at, sample) {
    const column = this.options.columns[at];
    const longest = Math.max(0, ...sample.map((row) => formatCell(column.cell(row), this.unitAt(column, row)).length));
    if (column.width) {
      return column.width;
    }
    return this.isNumber[at] ? `${Math.max(longest + 3, Math.min(column.name.length, 28) + 3.5)}ch` :
      `minmax(${Math.min(Math.max(longest, column.name.length + 1) + 3, this.options.isNarrow ? 11 : 34)}ch, ${longest + 4}fr)`;
  }

  /** @returns {[number, number]} the column or -1, and the sign */
  getOrder() {
    const { columns, sort = "" } = this.options;
    const find = (/** @type {string} */ text) => columns.findIndex(({ name }) => name === text.replace(/^-/, ""));
    const text = find(this.setting("sort")) >= 0 ? this.setting("sort") : sort;
    return [find(text), text.startsWith("-") ? -1 : 1];
  }

  /** @param {number} at */
  sortBy(at) {
    const [current, sign] = this.getOrder();
    const { name, columns } = this.options;
    const isDescending = at === current ? sign > 0 : this.isNumber[at];
    if (columns[at]) {
      go({ [`${name}-sort`]: (isDescending ? "-" : "") + columns[at].name }, true);
    }
  }

  /** @param {string} wanted */
  search(wanted) {
    const { rows, columns, about } = this.options;
    const matches = (/** @type {string} */ text) => text.toLowerCase().includes(wanted);
    const tests = columns.map((column) => {
      const known = new Map();
      return (/** @type {T} */ row) => {
        const cell = column.cell(row);
        let found = known.get(cell);
        if (found === undefined) {
          found = matches(formatCell(cell, this.unitAt(column, row)));
          if (known.size < 2000 && typeof column.unit !== "function") {
            known.set(cell, found);
          }
        }
        return found;
      };
    });
    return rows.filter((row) => tests.some((test) => test(row)) || (about && matches(about(row))));
  }

  /**
   * Unknown values go last in either direction.
   * @param {T[]} rows @param {GridColumn<T>} column @param {number} sign
   */
  sort(rows, column, sign) {
    const keys = new Float64Array(rows.length);
    /** @type {[number[], number[]]} */
    const [known, unknown] = [[], []];
    /** @type {Map<string, number[]>} */
    const texts = new Map();

    for (let at = 0; at < rows.length; at++) {
      const cell = plainOf(column.cell(rows[at]));
      (typeof cell === "object" ? unknown : known).push(at);
      if (typeof cell === "string") {
        const same = texts.get(cell) || [];
        same.push(at);
        texts.set(cell, same);
      } else if (typeof cell !== "object") {
        keys[at] = Number(cell);
      }
    }
    [...texts].sort(([a], [b]) => COLLATOR.compare(a, b)).forEach(([, same], rank) => same.forEach((at) => {
      keys[at] = rank;
    }));
    return known.sort((a, b) => sign * (keys[a] - keys[b])).concat(unknown).map((at) => rows[at]);
  }

  findPicked() {
    const picked = this.options.picked && this.options.picked();
    return picked === undefined ? -1 : this.shown.indexOf(picked);
  }

  arrange() {
    const { rows, columns, total = rows.length } = this.options;
    const wanted = this.setting("search").trim().toLowerCase().replace(/(\d) us$/, "$1 µs");
    const [sorted, sign] = this.getOrder();
    const found = wanted ? this.search(wanted) : rows;

    this.shown = sorted < 0 ? found : this.sort(found, columns[sorted], sign);
    this.cursor = this.findPicked();
    this.drawnRange = "";
    this.heads.forEach((head, at) => head.setAttribute("aria-sort", at !== sorted ? "none" : sign > 0 ? "ascending" : "descending"));
    this.scroller.setAttribute("aria-rowcount", String(this.shown.length + 1));
    this.body.style.height = `${this.shown.length * this.rowHeight}px`;
    this.status.textContent = (wanted ? `${formatPlain(found.length)} of ` : "") + plural(rows.length, "row") +
      (total > rows.length ? `; ${formatPlain(total - rows.length)} more are not in this page${wanted ? ", and were not searched" : ""}` :
        "");
  }

  /** @param {number} index */
  makeRow(index) {
    const { name, columns, look, pick, open } = this.options;
    const row = this.shown[index];
    return make("div", {
      "role": "row", "id": `${name}-row-${index}`, "aria-rowindex": index + 2, "aria-selected": index === this.cursor,
      "class": pick || open ? "active" : null, "style": `top: ${index * this.rowHeight}px; ${look ? look(row) : ""}`,
      "click": () => this.choose(index, false),
    }, columns.map((column, at) =>
      make("div", { "role": "gridcell", "class": this.isNumber[at] ? "number" : null, "data-name": column.name },
        column.show ? column.show(row) : showCell(column.cell(row), this.unitAt(column, row)))));
  }

  draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.max(0, Math.floor(scrollTop / this.rowHeight) - SPARE_ROWS);
    const end = Math.min(this.shown.length, Math.ceil((scrollTop + clientHeight) / this.rowHeight) + SPARE_ROWS);
    if (this.drawnRange === `${first} ${end} ${this.cursor}`) {
      return;
    }
    this.drawnRange = `${first} ${end} ${this.cursor}`;
    fill(this.body, this.shown.slice(first, end).map((_, at) => this.makeRow(first + at)));
    if (this.cursor >= first && this.cursor < end) {
      this.scroller.setAttribute("aria-activedescendant", `${this.options.name}-row-${this.cursor}`);
    } else {
      this.scroller.removeAttribute("aria-activedescendant");
    }
  }

  /**
   * Marks that row, and brings it into view.
   * @param {number} index
   */
  moveTo(index) {
    const { scrollTop, clientHeight } = this.scroller;
    const [top, room] = [index * this.rowHeight, clientHeight - GRID_ROW_HEIGHT - this.rowHeight];
    const beyond = Math.max(scrollTop - top, top - scrollTop - room);

    this.cursor = index;
    if (index >= 0 && beyond > 0) {
      this.scroller.scrollTop = beyond > this.rowHeight ? top - room / 2 : top < scrollTop ? top : top - room;
    }
    this.draw();
  }

  /** @param {number} index @param {boolean} isStep */
  choose(index, isStep) {
    const { pick, open } = this.options;
    const changes = pick ? pick(this.shown[index]) : !isStep && open && open(this.shown[index]);
    this.moveTo(index);
    if (changes) {
      go(changes, isStep);
    }
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const pageRows = Math.floor(this.scroller.clientHeight / this.rowHeight) - 1;
    const [sorted] = this.getOrder();
    const move = (/** @type {number} */ index) => this.shown.length &&
      this.choose(Math.max(0, Math.min(this.shown.length - 1, index)), true);
    const sort = (/** @type {number} */ at) => {
      this.sortBy(at);
      return this.heads[at] && this.heads[at].scrollIntoView({ block: "nearest", inline: "nearest" });
    };
    /** @type {Record<string, () => void>} */
    const actions = {
      "ArrowDown": () => move(this.cursor + 1), "ArrowUp": () => move(this.cursor - 1), "Home": () => move(0), "End": () => move(Infinity),
      "PageDown": () => move(this.cursor + pageRows), "PageUp": () => move(this.cursor - pageRows),
      "ArrowRight": () => sort(sorted + 1), "ArrowLeft": () => sort(sorted - 1), " ": () => sort(Math.max(sorted, 0)),
      "Enter": () => {
        if (this.shown.length) {
          this.choose(Math.max(this.cursor, 0), false);
        }
        return this.options.next && focusOn(this.options.next);
      },
    };
    if (actions[event.key] && !event.altKey && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      actions[event.key]();
    }
  }
}

/** @template T @param {GridOptions<T>} options */
function makeGrid(options) {
  return new Grid(options).element;
}

/**
 * A row's background, filled from the left.
 * @param {number} share from 0 to 1 @param {string} [colorName]
 */
function shareLook(share, colorName = "share") {
  return `background-image: linear-gradient(90deg, var(--${colorName}) ${100 * share}%, transparent 0)`;
}

/**
 * For a cell that holds a path, which is cut at its start.
 * @param {string} text
 */
function showPath(text) {
  return make("span", { class: "path", title: text }, make("bdi", {}, text));
}
