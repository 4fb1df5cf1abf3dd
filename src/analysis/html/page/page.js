/* Puts the page together: the bar at the top, the view under it, and the keys that work everywhere. */

/**
 * Those that have something to show of the picked run.
 * @returns {[string, string, () => Content][]}
 */
function listViews() {
  const { run, frame } = selection;
  /** @type {[string, string, () => Content, unknown][]} */
  const views = [
    ["changes", "Changes", showChanges, page.comparison],
    ["summary", "Summary", showSummary, true],
    ["frames", "Frames", showFrames, frame],
    ["stacks", "Stacks", showStacks, frame && Object.keys(run.flames).length],
    ["source", "Source", showSource, listKernels(run).length],
    ["timeline", "Timeline", showTimeline, frame || run.lanes.length || run.samples.length || run.tracks.length],
    ["tables", "Tables", showTables, frame || run.tables.length],
    ["about", "About", showAbout, true],
  ];
  return views.filter(([, , , isThere]) => isThere).map(([name, title, show]) => [name, title, show]);
}

function getView() {
  const views = listViews();
  return views.find(([name]) => name === address.get("view")) || views[0];
}

/**
 * The command may only be a launcher, so the process with the frames is named too.
 * @param {Run} run
 */
function nameRun({ name, facts, scenes, threads }) {
  const main = scenes.find((scene) => scene.main);
  const own = (main && threads[main.process] || "").replace(/(^Thread)? \(\d+\)$/, "");
  return !facts.command ? name : facts.command.startsWith(own) ? facts.command : `${facts.command} › ${own}`;
}

function showBar() {
  const { run } = selection;
  const [shown] = getView();
  return [
    make("h1", { title: run.name }, nameRun(run)),
    make("nav", { "class": "tabs", "aria-label": "Views" }, listViews().map(([view, title], at) => link({ view }, title,
      { "aria-current": view === shown ? "page" : null, "data-focus": `view ${view}`, "title": `Key: ${at + 1}` }))),
    page.comparison && shown !== "changes" &&
      chooser("Run", SIDES.map((side) => [side, capitalise(side)]), SIDES[page.runs.indexOf(run)], (side) => go(toRun(side))),
    make("span", { class: "device muted" }, run.facts["vulkan.device"] || run.facts.GL_RENDERER || run.facts.platform),
    describePictures(run) !== "" && badge("holds pictures", "plain", describePictures(run)),
    showBadges(run.flags.filter((flag) => flag !== "estimated")),
  ];
}

/** @param {KeyboardEvent} event */
function onPageKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const view = listViews()[Number(event.key) - 1];
  /** @param {string} name @param {...string} selectors */
  const enter = (name, ...selectors) => {
    go({ view: name });
    focusOn(...selectors, "main [data-home]", "main");
  };
  const search = () => {
    const near = target.closest(".table");
    const input = near && near.querySelector("input");
    return input ? input.focus() : focusOn("main .calls input", "main input[type=search]");
  };
  /** @type {Record<string, () => void>} */
  const actions = {
    "[": () => stepFrames(-1), "]": () => stepFrames(1), "/": search, "?": () => enter("about"),
    "s": () => stepFrames(1, (frame) => frame.stutter), "d": () => stepFrames(1, (frame) => frame.detailed),
    "g": () => enter("frames", ".graph"), "p": () => enter("frames", "[data-focus=groups]"),
    "c": () => enter("frames"), "i": () => enter("frames", ".call .tabs [aria-current]"),
  };
  const action = view ? () => enter(view[0]) : actions[event.key];
  if (action && !event.defaultPrevented && !event.ctrlKey && !event.metaKey && !event.altKey && !target.matches("input, select")) {
    event.preventDefault();
    action();
  }
}

function start() {
  // Canvases do not follow the style sheet, so another scheme makes the view anew.
  const scheme = matchMedia("(prefers-color-scheme: dark)");
  const keysOf = () => [selection.run, getView()[0], scheme.matches];
  const main = make("main");

  // While the page opens, nobody minds the time that these take.
  models.forEach(listLanes);
  if (selection.frame) {
    [selection.frame.calls, ...groupCalls(selection.run, selection.frame, selection.by).values()]
      .forEach((calls) => addUpCalls(selection.run, calls));
  }
  document.title = `${nameRun(selection.run)}${page.comparison ? ", before and after" : ""} · perfquery`;
  document.body.prepend(follow(make("header"), keysOf, showBar), follow(main, keysOf, () => {
    main.scrollTop = 0;
    // With nothing in it to focus, only so can the keyboard scroll it.
    main.tabIndex = getView()[0] === "about" ? 0 : -1;
    return getView()[2]();
  }));
  update();
  scheme.addEventListener("change", () => {
    knownColors.clear();
    update();
  });
  addEventListener("popstate", readAddress);
  addEventListener("keydown", onPageKey);
  main.dataset.ready = String(performance.now());
}

start();
