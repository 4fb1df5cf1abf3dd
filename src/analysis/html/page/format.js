/* Numbers, units and names, for people. */

/**
 * The step, the names, and which of them is the unit itself. Intel's "gbps" are bytes, not bits.
 * @type {Map<string, [number, string[], number]>}
 */
const SCALES = new Map([
  ["ns", [1000, ["ns", "µs", "ms", "s"], 0]],
  ["us", [1000, ["ns", "µs", "ms", "s"], 1]],
  ["hz", [1000, ["Hz", "kHz", "MHz", "GHz"], 0]],
  ["mhz", [1000, ["Hz", "kHz", "MHz", "GHz"], 2]],
  ["bytes", [1024, ["B", "KiB", "MiB", "GiB", "TiB"], 0]],
  ["gbps", [1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"], 3]],
]);

/** The words in `report`'s keys that are not English. */
const KEY_WORDS = new Map([
  ["cpu", "CPU"], ["gpu", "GPU"], ["gl", "in the API"], ["p50", "median"], ["p99", "99th percentile"], ["max", "longest"],
  ["pid", "process"], ["oa", "OA"],
]);

/**
 * Intl takes several times as long, and a search formats every cell.
 * @param {number} value
 */
function formatPlain(value) {
  if (Math.abs(value) < 100) {
    return String(Number.isInteger(value) ? value : Number(value.toPrecision(3)));
  }
  const digits = String(Math.round(value));
  return digits.length > 3 ? digits.replace(/\B(?=(\d{3})+$)/g, ",") : digits;
}

/** @param {number} value @param {string} [unit] "id" for numbers that name things, "change" for a signed percentage */
function formatNumber(value, unit = "") {
  const scale = SCALES.get(unit) || SCALES.get(unit.toLowerCase());
  if (scale) {
    const [base, names, first] = scale;
    let power = 0;
    value *= base ** first;
    for (; Math.abs(value) >= base && power < names.length - 1; power++) {
      value /= base;
    }
    return `${formatPlain(value)} ${names[power]}`;
  }
  switch (unit) {
  case "id": return String(value);
  case "percent": return `${value.toFixed(1)} %`;
  case "change": return `${value > 0 ? "+" : ""}${value.toFixed(1)} %`;
  case "": case "number": case "calls": return formatPlain(value);
  default: return `${formatPlain(value)} ${unit}`;
  }
}

/** @param {number | null} ns */
function formatTime(ns) {
  return ns === null ? "unknown" : formatNumber(ns, "ns");
}

/** @param {Cell | undefined} cell @param {string} [unit] */
function formatCell(cell, unit) {
  if (typeof cell === "number") {
    return formatNumber(cell, unit);
  }
  if (cell === null || cell === undefined) {
    return "";
  }
  if (typeof cell === "object") {
    return cell.about !== undefined ? `≈ ${formatNumber(cell.about, unit)}` : cell.reason ? "unknown" : "";
  }
  return typeof cell === "boolean" ? cell ? "yes" : "no" : cell;
}

/**
 * An estimate's number, or else the cell.
 * @param {Cell} cell @returns {Cell}
 */
function plainOf(cell) {
  return cell !== null && typeof cell === "object" && cell.about !== undefined ? cell.about : cell;
}

/**
 * What is unknown counts as 0.
 * @param {Cell} cell
 */
function sizeOf(cell) {
  const plain = plainOf(cell);
  return typeof plain === "number" ? plain : 0;
}

/**
 * A value for people, with the exact one at hand.
 * @param {Cell} cell @param {string} [unit]
 */
function showCell(cell, unit) {
  if (cell !== null && typeof cell === "object") {
    return cell.about === undefined ? make("span", { class: "unknown", title: cell.reason }, formatCell(cell)) :
      make("data", { value: cell.about, title: `An estimate: ${cell.reason}` }, formatCell(cell, unit));
  }
  return make("data", { value: cell, title: cell }, formatCell(cell, unit));
}

/**
 * The same, where there is room to say why it is not exact.
 * @param {Cell} cell @param {string} [unit] @returns {Content}
 */
function explainCell(cell, unit) {
  return cell !== null && [showCell(cell, unit), typeof cell === "object" && make("span", { class: "muted" }, `: ${cell.reason}`)];
}

/** @param {string} text */
function capitalise(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * A key of `report`'s JSON.
 * @param {string} key
 */
function titleOf(key) {
  if (/[^a-z0-9_[\]-]/.test(key)) {
    return key.replace(/^value:/, "");
  }
  const words = key.replace(/(_ns|\[\])$/, "").split(/[_-]/).map((word) => KEY_WORDS.get(word) || word);
  return capitalise(words.join(" ") + (/[cg]pu_ns$/.test(key) ? " time" : ""));
}

/** @param {string} key of a value whose unit only that tells */
function unitOf(key) {
  return key.endsWith("_ns") ? "ns" : key.endsWith("_bytes") ? "bytes" : "id";
}

/** @param {string} text @param {number} most */
function shorten(text, most) {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

/**
 * Paths are told apart by their ends.
 * @param {string} text @param {number} most
 */
function shortenPath(text, most) {
  return text.length > most ? `…${text.slice(text.length - Math.floor(most) + 1)}` : text;
}

/** @param {number} count @param {string} noun */
function plural(count, noun) {
  return `${formatPlain(count)} ${noun}${count === 1 ? "" : /(ch|s)$/.test(noun) ? "es" : "s"}`;
}
