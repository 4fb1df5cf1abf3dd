/* Elements, colours and lists. Text from a recording only ever becomes text nodes. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} attributes functions become listeners: {click: ...}
 * @param {...Content} children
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
  append(element, children);
  return element;
}

/** @param {Element} element @param {Content} content */
function append(element, content) {
  if (Array.isArray(content)) {
    content.forEach((child) => append(element, child));
  } else if (content) {
    element.append(content);
  }
}

/** @param {Element} element @param {...Content} children */
function fill(element, ...children) {
  element.replaceChildren();
  append(element, children);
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
 * Stripes for what nobody knows, and dots for what the recording has but the page does not.
 * @param {CanvasRenderingContext2D} pen @param {"unknown" | "left-out"} kind
 */
function pattern(pen, kind) {
  const tile = make("canvas", { width: 6, height: 6 });
  const tilePen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  tilePen.fillStyle = color(kind === "unknown" ? "stripe" : "idle");
  for (let at = 0; at < 6; at += kind === "unknown" ? 1 : 3) {
    tilePen.fillRect(at, 5 - at, 1, kind === "unknown" ? 2 : 1);
  }
  return /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
}

/**
 * Clears it, and gives it the pixels of its size on the screen.
 * @param {HTMLCanvasElement} canvas
 */
function startDrawing(canvas) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

/** @param {...Content} content */
function muted(...content) {
  return make("p", { class: "muted" }, content);
}

/** @param {string} text */
function code(text) {
  return make("code", {}, text);
}

/** @param {string} text @param {string} [kind] a class @param {string} [title] */
function badge(text, kind = "", title) {
  return make("span", { class: `badge ${kind}`, title }, text);
}

/** @param {string} look a colour or pattern in page.css @param {string} text */
function legend(look, text) {
  return make("span", { class: "legend" }, make("span", { class: "key", style: `background: var(--${look})` }), text);
}

/** @param {string} className @param {[string, Content][]} pairs left out if empty */
function definitions(className, pairs) {
  const items = pairs.filter(([, value]) => value)
    .map(([name, value]) => [make("dt", {}, name), make("dd", { "data-name": name }, value)]);
  return make("dl", { class: className }, className === "tiles" ? items.map((item) => make("div", {}, item)) : items);
}

/**
 * @param {string} label @param {[string, string][]} choices values and their texts
 * @param {string} chosen @param {(value: string) => void} change
 */
function chooser(label, choices, chosen, change) {
  return make("select", {
    "aria-label": label, "data-focus": label,
    "change": (/** @type {Event} */ event) => change(/** @type {HTMLSelectElement} */ (event.target).value),
  }, choices.map(([value, text]) => make("option", { value, selected: value === chosen ? "" : null }, text)));
}

/** @param {string} text @param {() => void} click @param {Record<string, any>} [attributes] */
function button(text, click, attributes = {}) {
  return make("button", { click, "data-focus": text, ...attributes }, text);
}

/** @template T @param {T[]} items not empty @param {(item: T) => number} score */
function best(items, score) {
  let [found, most] = [items[0], -Infinity];
  for (const item of items) {
    const own = score(item);
    if (own > most) {
      [found, most] = [item, own];
    }
  }
  return found;
}

/** @template T @param {T[]} items @param {(item: T) => number} valueOf */
function sum(items, valueOf) {
  return items.reduce((total, item) => total + valueOf(item), 0);
}

/** @template T, K @param {T[]} items @param {(item: T) => K} keyOf @returns {Map<K, T[]>} */
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) {
      group.push(item);
    } else {
      groups.set(key, [item]);
    }
  }
  return groups;
}

/**
 * Works out each result once.
 * @template {object} K @template T @param {(key: K) => T} compute @returns {(key: K) => T}
 */
function remembered(compute) {
  const known = new WeakMap();
  return (key) => {
    if (!known.has(key)) {
      known.set(key, compute(key));
    }
    return known.get(key);
  };
}

/** @type {(owner: object) => Map<string, any>} */
const resultsOf = remembered(() => new Map());

/**
 * The same, for one of several results about one thing.
 * @template T @param {object} owner @param {string} name @param {() => T} compute @returns {T}
 */
function rememberFor(owner, name, compute) {
  const known = resultsOf(owner);
  if (!known.has(name)) {
    known.set(name, compute());
  }
  return known.get(name);
}
