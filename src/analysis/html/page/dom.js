/* Elements and numbers. Text from a recording only ever becomes text nodes. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} attributes functions become listeners: {click: ...}
 * @param {...(Content | Content[])} children
 */
function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value !== undefined && value !== null) {
      element.setAttribute(name, String(value));
    }
  }
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {...(Content | Content[])} children */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) {
    if (child) {
      element.append(child);
    }
  }
}

/**
 * Asking for a style makes the browser work out all of them.
 * @type {Map<string, string>}
 */
const knownColors = new Map();

/** @param {string} name of a colour in page.css */
function color(name) {
  if (!knownColors.has(name)) {
    knownColors.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
  }
  return String(knownColors.get(name));
}

/**
 * Canvases do not follow the style sheet.
 * @param {() => void} redraw
 */
function onThemeChange(redraw) {
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    knownColors.clear();
    redraw();
  });
}

/** @param {string} text */
function muted(text) {
  return make("p", { class: "muted" }, text);
}

/** @param {string} colorName @param {string} text */
function legend(colorName, text) {
  return make("span", {}, make("span", { class: "key", style: `background: var(--${colorName})` }), text);
}

/** @param {string} className @param {[string, Content | Content[]][]} pairs left out if empty */
function definitions(className, pairs) {
  const items = pairs.filter(([, value]) => value)
    .map(([name, value]) => [make("dt", {}, name), make("dd", { "data-name": name }, value)]);
  return make("dl", { class: className },
    className === "tiles" ? items.map((item) => make("div", {}, item)) : items.flat());
}

/** @param {string} label @param {string[]} choices @param {() => void} change */
function chooser(label, choices, change) {
  const select = make("select", { change, "aria-label": label }, choices.map((text) => make("option", {}, text)));
  return { select, element: make("label", {}, `${label} `, select) };
}

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/**
 * The step, the names, and which of them is the unit itself. Intel's "gbps" are bytes, not bits.
 * @type {Record<string, [number, string[], number?]>}
 */
const SCALES = {
  ns: [1000, ["ns", "µs", "ms", "s"]],
  us: [1000, ["ns", "µs", "ms", "s"], 1],
  hz: [1000, ["Hz", "kHz", "MHz", "GHz"]],
  bytes: [1024, ["B", "KiB", "MiB", "GiB", "TiB"]],
  gbps: [1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"], 3],
};

/** @param {string} unit */
function formatUnit(unit) {
  return unit.toLowerCase() === "gbps" ? "GB/s" : unit;
}

/** @param {number} value @param {string} [unit] */
function formatNumber(value, unit = "") {
  unit = unit.toLowerCase();
  if (unit === "percent") {
    return `${value.toFixed(1)} %`;
  }
  let suffix = "";
  if (Object.keys(SCALES).includes(unit)) {
    const [base, names, first = 0] = SCALES[unit];
    let power = 0;
    value *= base ** first;
    for (; Math.abs(value) >= base && power < names.length - 1; power++) {
      value /= base;
    }
    suffix = ` ${names[power]}`;
  }
  return (Math.abs(value) >= 100 ? WHOLE : SHORT).format(value) + suffix;
}

/** @param {number | null} ns */
function formatTime(ns) {
  return ns === null ? "unknown" : formatNumber(ns, "ns");
}

/** @param {Cell} cell @param {string} [unit] "id" for numbers that name things */
function formatCell(cell, unit) {
  if (typeof cell === "number" && unit !== "id") {
    return formatNumber(cell, unit);
  }
  if (cell !== null && typeof cell === "object") {
    return cell.about === undefined ? "unknown" : `≈ ${formatNumber(cell.about, unit)}`;
  }
  return cell === null ? "" : String(cell);
}

/**
 * An estimate's number, or else the cell.
 * @param {Cell} cell @returns {Cell}
 */
function plainOf(cell) {
  return cell !== null && typeof cell === "object" && cell.about !== undefined ? cell.about : cell;
}

/**
 * A value for people, with the exact one at hand.
 * @param {Cell} cell
 * @param {string} [unit]
 */
function showCell(cell, unit) {
  if (cell !== null && typeof cell === "object") {
    return cell.about === undefined ? make("span", { class: "muted", title: cell.reason }, "unknown") :
      make("data", { value: cell.about, title: `An estimate: ${cell.reason}` }, formatCell(cell, unit));
  }
  return make("data", { value: cell, title: cell }, formatCell(cell, unit));
}

/**
 * A value whose unit only its name tells.
 * @param {string} name @param {Cell} cell
 */
function formatField(name, cell) {
  return formatCell(cell, name.endsWith("_ns") ? "ns" : "id");
}

/**
 * A key of `report`'s JSON, for people.
 * @param {string} name
 */
function titleOf(name) {
  return name.replace(/(_ns|\[\])$/, "").replace(/_/g, " ").replace(/\b[cg]pu\b/g, (word) => word.toUpperCase());
}

/** @param {string} text @param {number} most */
function shorten(text, most) {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

/** @param {number} count @param {string} noun */
function plural(count, noun) {
  return `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @template T @param {T[]} items not empty @param {(item: T) => number} score */
function best(items, score) {
  return items.reduce((a, b) => score(b) > score(a) ? b : a);
}

/** @template T, K @param {T[]} items @param {(item: T) => K} keyOf @returns {Map<K, T[]>} */
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) {
      groups.set(key, []);
    }
    groups.get(key).push(item);
  }
  return groups;
}
