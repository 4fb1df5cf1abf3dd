/* The view of frames: the graph; and under it, from left to right, the frame, its calls, and one call. */

/** @typedef {{name: string | null, count: number, cpu: number, gpu: Cell}} Group */

/**
 * The next frame in a direction for which `wanted` holds.
 * @param {number} direction @param {(frame: Frame) => unknown} [wanted]
 */
function stepFrames(direction, wanted) {
  const { model: { frames }, frame } = selection;
  const at = frame ? frames.indexOf(frame) : 0;
  const ahead = direction > 0 ? frames.slice(at + 1) : frames.slice(0, at).reverse();
  const next = wanted ? ahead.find(wanted) || frames.find(wanted) : ahead[0];
  if (next) {
    go(toFrame(next), !wanted);
  }
}

/**
 * The chooser of scenes, the picked one's figures, and the ways to another frame.
 * @param {Model} model
 */
function showFrameControls(model) {
  const { run, frames } = model;
  const number = make("input", {
    "type": "number", "min": 0, "aria-label": "Frame number", "value": selection.frame && selection.frame.number,
    "change": () => go({ ...toFrame(/** @type {Frame} */ (selection.frame)), frame: number.value }),
  });
  /** @param {string} text @param {(frame: Frame) => unknown} wanted */
  const jump = (text, wanted) => frames.some(wanted) && button(text, () => stepFrames(1, wanted));

  watch(number, () => [selection.frame], () => {
    number.value = String(selection.frame && selection.frame.number);
  });
  return [
    follow(make("div", { class: "controls scene" }), () => [selection.scene], () => {
      const { scene } = selection;
      /** @type {[string, string][]} */
      const choices = run.scenes.map((one) => [String(one.number), describeScene(run, one)]);
      return choices.length > 0 && [
        chooser("Scene", scene ? choices : [["", "In no scene"], ...choices], scene ? String(scene.number) : "", (value) =>
          go({ ...toFrame(findUsualFrame(model, /** @type {Scene} */ (model.scenes.get(Number(value))))), zoom: null })),
        scene && definitions("inline", [
          ["Median", showCell(sceneTimeCell(scene.median), "ns")], ["99th percentile", showCell(sceneTimeCell(scene.p99), "ns")],
          ["Longest", showCell(sceneTimeCell(scene.worst), "ns")], ["Stutters", scene.kind === "steady" && showCell(scene.stutters)],
        ]),
      ];
    }),
    button("‹", () => stepFrames(-1), { "aria-label": "Previous frame" }), number,
    button("›", () => stepFrames(1), { "aria-label": "Next frame" }),
    jump("Next stutter", (frame) => frame.stutter), jump("Next detailed", (frame) => frame.detailed),
  ];
}

/** @param {Run} run @param {Frame} frame */
function showSplit(run, frame) {
  /** @type {[string, string, number][]} */
  const all = [
    ["cpu", "Calls", frame.gl - frame.swap], ["other", isVulkan(run) ? "Presenting" : "Swap", frame.swap],
    ["finding", "The program", frame.program], ["idle", "The profiler", frame.profiler], ["line", "Other windows", frame.otherWindows],
  ];
  const parts = all.filter(([, , ns]) => ns > 0);
  return frame.count > 0 && [
    make("div", { class: "split" }, parts.map(([name, , ns]) =>
      make("span", { style: `flex: ${1000 * ns / frame.duration}; background: var(--${name})` }))),
    make("div", { class: "controls small" }, parts.map(([name, text, ns]) => legend(name, `${text} ${formatTime(ns)}`))),
  ];
}

/**
 * Says how the frame was measured, and leads to the other kind.
 * @param {Model} model @param {Frame} frame
 */
function showDetailNote(model, frame) {
  const scene = model.scenes.get(frame.scene);
  /** @param {string} text @param {Frame} other */
  const lead = (text, other) => link(toFrame(other), `${text}: frame ${other.number}`, { "data-focus": "other kind" });

  if (frame.detailed) {
    return make("p", { class: "detail small muted" }, "Measuring each call slowed this frame, so it is in no statistics. ",
      scene && scene.median !== null && lead("A usual one", findUsualFrame(model, scene)));
  }
  const detailed = findDetailedFrame(model, frame);
  return frame.light > 0 && make("p", { class: "detail small muted" }, "Its calls are added up, and its draws timed in runs. ",
    detailed ? lead("Each draw", detailed) : "The page has no detailed frame of this scene.");
}

/**
 * The program waits for the GPU's work a frame or two after it has issued that.
 * @param {Model} model @param {Frame} frame
 */
function showEarlierWork(model, frame) {
  const [[, , , back]] = frame.causes;
  const earlier = findExample(model, { process: frame.process, frame: frame.number - back });
  return back > 0 && make("p", { class: "earlier" }, `It waited for the work of frame ${frame.number - back}. `,
    earlier && link(toFrame(earlier), `Show frame ${earlier.number}`));
}

/**
 * Those that tell something of this frame.
 * @param {Run} run @param {Frame} frame
 */
function listGroupings(run, { calls }) {
  return [...GROUPINGS.keys()].filter((by) => by === selection.by ||
    (by === "site" ? calls.some(({ stack }) => stack !== null) : by !== "scope" || calls.some(({ scope }) => run.strings[scope])));
}

/** @param {Run} run @param {Frame} frame */
function showGroups(run, frame) {
  const { by } = selection;
  const parts = [...groupCalls(run, frame, by)].map(([name, calls]) => ({ ...addUpCalls(run, calls), name }));
  const isOfGpu = by !== "function" && parts.some((group) => sizeOf(group.gpu));
  const size = (/** @type {Group} */ group) => isOfGpu ? sizeOf(group.gpu) : group.cpu;
  const all = addUpCalls(run, frame.calls);
  const isAsTile = !frame.partial && frame.gpu !== null && all.gpu !== null;
  const [whole, total] = [{ ...all, gpu: isAsTile ? frameGpuCell(frame) : all.gpu, name: null }, sum(parts, size)];
  const rows = [whole, ...parts.sort((a, b) => size(b) - size(a))];
  const nameOf = (/** @type {Group} */ { name }) => name === null ? frame.partial ? "All that are kept" : "The whole frame" : name;
  const pluralOf = (/** @type {string} */ one) => one === "pass" ? "passes" : `${nameGrouping(run, one)}s`;
  const hasPictures = by === "pass" && parts.some(({ name }) => showThumbnail(findPassPicture(run, frame, name)));
  const showName = (/** @type {Group} */ group) => by === "scope" ? showPath(nameOf(group)) : [
    hasPictures && findPassPicture(run, frame, group.name) &&
      make("span", { class: "thumbnail" }, showThumbnail(findPassPicture(run, frame, group.name))),
    showCell(nameOf(group)),
  ];

  return makeGrid({
    name: "groups", label: `${pluralOf(by)} of the frame`, rows, isNarrow: true, isPlain: true,
    rowHeight: hasPictures ? 30 : undefined, next: "[data-focus=calls]", picked: () => rows.find(({ name }) => name === selection.group),
    pick: ({ name }) => ({ ...toFrame(frame), group: name }),
    look: (group) => group === whole ? "font-weight: 600" : shareLook(size(group) / total || 0),
    controls: make("nav", { "class": "tabs", "aria-label": "Split the frame by" }, listGroupings(run, frame).map((one) =>
      link({ by: one, group: null }, capitalise(pluralOf(one)),
        { "aria-current": one === by ? "true" : null, "data-focus": `by ${one}` }))),
    columns: [
      { name: capitalise(nameGrouping(run, by)), cell: nameOf, show: showName },
      { ...describeCounts(run), unit: "", cell: ({ count }) => count || null, width: "7.5ch" },
      { name: "CPU", unit: "ns", cell: ({ cpu }) => cpu || null, width: "9ch" },
      { name: "GPU", unit: "ns", cell: ({ gpu }) => gpu, width: "10.5ch" },
    ],
  });
}

/** @param {Model} model @param {Frame} frame */
function showFramePane(model, frame) {
  const { run } = model;
  const { executed } = addUpCalls(run, frame.calls);
  return [
    make("h2", {}, `Frame ${frame.number} `, listFrameMarks(model, frame).map((mark) => badge(mark, mark))),
    definitions("tiles", [
      ["Time", showCell(frame.duration, "ns")], ["Usual here", frame.usual > 0 && showCell(frame.usual, "ns")],
      ["GPU work", showCell(frameGpuCell(frame), "ns")], ["Calls", showCell(frame.count)],
      ["Executed", executed > 0 && !frame.partial && showCell(executed)],
    ]),
    showSplit(run, frame),
    frame.causes.length > 0 && make("div", {}, "Longer than usual:", showCauses(run, frame), showEarlierWork(model, frame)),
    frame.rules.length > 0 && make("p", { class: "rules" }, frame.rules.map((rule) => run.rules[rule].title).join("; ")),
    showDetailNote(model, frame),
    frame.calls.length > 0 && follow(make("div", { class: "stack grow" }), () => [selection.by], () => showGroups(run, frame)),
  ];
}

function showFrames() {
  const { model } = selection;
  const picked = () => /** @type {Frame} */ (selection.frame);
  /** @param {string} name @param {string} label */
  const pane = (name, label) => make("section", { "class": `card pane ${name}`, "aria-label": label });
  return [
    showFrameGraph(showFrameControls(model)),
    make("div", { class: "columns three" },
      follow(pane("frame", "The frame"), () => [picked()], () => showFramePane(model, picked())),
      follow(pane("calls", "Its calls"), () => [selection.calls], () => showCallsPane(model, picked())),
      follow(pane("call", "The picked call"), () => [picked(), selection.call], () => showCallPane(model, picked(), selection.call))),
  ];
}
