/* The one selection. It is kept in the address, and every part of the page follows it. */

/** Browsers refuse to have their history changed much more often. */
const ADDRESS_PAUSE_MS = 100;

/** @type {Page} */
const page = JSON.parse(String(/** @type {HTMLElement} */ (document.getElementById("data")).textContent));
const models = page.runs.map(makeModel);

let address = new URLSearchParams(location.hash.slice(1));

/** What the address names. Where it is silent, or names what the page lacks, a default stands in. */
let selection = resolveAddress();

/** @type {{element: Element, keysOf: () => unknown[], keys: unknown[], change: () => void}[]} */
let watchers = [];

/** @type {(() => void)[]} */
const placers = [];
let addressTimer = 0;

/**
 * Sums and runs have no number.
 * @param {Frame} frame @param {Call} call
 */
function idOfCall(frame, call) {
  return call.number === null ? `sum${frame.calls.indexOf(call)}` : String(call.number);
}

/** @param {Frame} frame @param {string | null} id @returns {Call | undefined} */
function findCall({ calls }, id) {
  if (id === null) {
    return undefined;
  }
  return id.startsWith("sum") ? calls[Number(id.slice(3))] : calls.find((call) => call.number === Number(id));
}

/** @param {Model} model @returns {Frame | undefined} */
function resolveFrame(model) {
  const usual = findFirstFrame(model);
  const number = Number(address.get("frame") || NaN);
  const own = model.frames.filter((frame) => String(frame.process) === address.get("process"));
  if (!usual || isNaN(number)) {
    return usual;
  }
  return best(own.length ? own : model.frames.filter((frame) => frame.process === usual.process),
    (frame) => -Math.abs(frame.number - number));
}

/** @returns {Picked} */
function resolveAddress() {
  const model = models[address.get("run") === "before" ? 0 : models.length - 1];
  const frame = resolveFrame(model);
  const by = GROUPINGS.has(String(address.get("by"))) ? String(address.get("by")) : "pass";
  const named = frame && findCall(frame, address.get("call"));
  const group = address.get("group");
  const members = frame && group !== null ? groupCalls(model.run, frame, by).get(group) : undefined;
  const isInGroup = members && (!named || members.includes(named));
  const calls = isInGroup ? members : frame ? frame.calls : [];

  return {
    model, run: model.run, frame, scene: frame && model.scenes.get(frame.scene), by, group: isInGroup ? group : null, calls,
    call: named || (frame && rememberFor(calls, "telling", () => findTellingCall(model.run, frame, calls))),
  };
}

/** @param {Frame} frame @returns {Changes} */
function toFrame(frame) {
  const { frames } = selection.model;
  return {
    frame: frame.number, process: frames[0].process === frames[frames.length - 1].process ? null : frame.process,
    call: null, batch: null, mark: null, span: null, root: null,
  };
}

/** @param {Call} call @returns {Changes} */
function toCall(call) {
  const frame = selection.model.frames[call.frame];
  return { ...toFrame(frame), call: idOfCall(frame, call) };
}

/** @param {Changes} changes */
function changeAddress(changes) {
  const next = new URLSearchParams(address);
  Object.entries(changes).forEach(([key, value]) => value === null ? next.delete(key) : next.set(key, String(value)));
  return next;
}

function writeAddress() {
  clearTimeout(addressTimer);
  addressTimer = 0;
  if (location.hash.slice(1) !== String(address)) {
    history.replaceState(null, "", `#${address}`);
  }
}

/**
 * @param {Changes} changes null takes a key away
 * @param {boolean} [isStep] one of many in a row, such as from a key that is held, which Back passes over
 */
function go(changes, isStep) {
  const next = changeAddress(changes);
  if (String(next) === String(address)) {
    return;
  }
  if (!isStep) {
    writeAddress();
    history.pushState(null, "", `#${next}`);
  }
  address = next;
  if (isStep && !addressTimer) {
    writeAddress();
    addressTimer = setTimeout(writeAddress, ADDRESS_PAUSE_MS);
  }
  update();
}

/** The focus stays on what replaces its element, or else goes to what the view has for it. */
function update() {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  selection = resolveAddress();
  watchers = watchers.filter(({ element }) => element.isConnected);
  for (const watcher of [...watchers]) {
    const keys = watcher.element.isConnected ? watcher.keysOf() : watcher.keys;
    if (keys.some((key, at) => key !== watcher.keys[at])) {
      watcher.keys = keys;
      watcher.change();
    }
  }
  placers.splice(0).forEach((placer) => placer());
  if (focused && !focused.isConnected) {
    focusOn(`[data-focus="${CSS.escape(focused.dataset.focus || "")}"]`, "main [data-home]", "main");
  }
}

/** @param {...string} selectors the first that finds something counts */
function focusOn(...selectors) {
  const found = selectors.map((selector) => document.querySelector(selector)).find(Boolean);
  if (found instanceof HTMLElement) {
    found.focus();
  }
}

function readAddress() {
  clearTimeout(addressTimer);
  addressTimer = 0;
  address = new URLSearchParams(location.hash.slice(1));
  update();
}

/**
 * For as long as the element is in the page, calls `change` whenever one of the keys has changed.
 * @param {Element} element @param {() => unknown[]} keysOf @param {() => void} change
 */
function watch(element, keysOf, change) {
  watchers.push({ element, keysOf, keys: keysOf(), change });
}

/**
 * Fills the element now, and anew whenever one of the keys has changed.
 * @template {Element} T @param {T} element @param {() => unknown[]} keysOf @param {() => Content} show
 */
function follow(element, keysOf, show) {
  watch(element, keysOf, () => fill(element, show()));
  fill(element, show());
  return element;
}

/**
 * Calls `draw` once the element is in the page, and again when its size changes.
 * @param {HTMLElement} element @param {() => void} draw @param {() => void} [release] for when it has left the page
 */
function whenPlaced(element, draw, release) {
  let drawn = "";
  const check = () => {
    const size = `${element.clientWidth} ${element.clientHeight}`;
    if (!element.isConnected) {
      observer.disconnect();
      return release && release();
    }
    if (size !== drawn) {
      drawn = size;
      draw();
    }
  };
  const observer = new ResizeObserver(() => requestAnimationFrame(check));
  observer.observe(element);
  placers.push(check);
}

/** @param {Changes} changes @param {Content} content @param {Record<string, any>} [attributes] */
function link(changes, content, attributes = {}) {
  // The rest of the address may have changed by the time that somebody copies the link.
  const aim = () => element.setAttribute("href", `#${changeAddress(changes)}`);
  const element = make("a", {
    pointerenter: aim, focus: aim, ...attributes,
    click: (/** @type {MouseEvent} */ event) => {
      if (!event.ctrlKey && !event.metaKey && !event.shiftKey) {
        event.preventDefault();
        go(changes);
      }
    },
  }, content);
  aim();
  return element;
}

/**
 * Links that each show one panel. The choice outlasts selections that do not offer it.
 * @param {string} key in the address @param {string} label @param {[string, string, () => Content][]} panels value, text, content
 */
function makeTabs(key, label, panels) {
  const chosen = () => panels.find(([value]) => value === address.get(key)) || panels[0];
  return follow(make("div", { class: "stack grow" }), () => [chosen()], () => [
    make("nav", { "class": "tabs", "aria-label": label }, panels.map((panel) => link({ [key]: panel[0] }, panel[1],
      { "aria-current": panel === chosen() ? "true" : null, "data-focus": `${key} ${panel[0]}` }))),
    chosen()[2](),
  ]);
}
