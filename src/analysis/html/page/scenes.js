/* Scenes, and the kinds of frames in them. */

const ESTIMATED_SUM = "some of it could not be timed exactly, or the GPU may have waited for the CPU";

/** @param {Frame} frame @returns {Cell} */
function frameGpuCell(frame) {
  if (frame.gpu === null) {
    return { reason: "Not all of its calls have a GPU time." };
  }
  return frame.estimated ? { about: frame.gpu, reason: ESTIMATED_SUM } : frame.gpu;
}

/**
 * What sets a frame apart from the usual ones of a steady scene.
 * @param {View} view @param {Frame} frame
 */
function listFrameMarks({ scenes }, frame) {
  const scene = scenes.get(frame.scene);
  return [
    frame.stutter ? "stutter" : "",
    frame.detailed ? "detailed" : frame.unfinished ? "no swap ended it" : frame.ordinary ? "" : "disturbed",
    scene && scene.kind !== "steady" ? scene.kind : "",
  ].filter(Boolean);
}

/**
 * Frames of one window have the same.
 * @param {{process: number, window: number}} item
 */
function windowOf(item) {
  return `${item.process}/${item.window}`;
}

/** @param {Scene} scene */
function nameScene(scene) {
  return scene.kind === "steady" ? `Scene ${scene.number}` : scene.kind === "loading" ? "Loading" : "Start-up";
}

/** @param {Run} run @param {Scene} scene */
function describeScene({ scenes }, scene) {
  return `${nameScene(scene)}: ` + [
    scenes.some((other) => other.process !== scene.process) && `process ${scene.process}`,
    scenes.some((other) => other.window > 1) && `window ${scene.window}`,
    scene.count > 1 ? `frames ${scene.first}-${scene.last}` : `frame ${scene.first}`,
    formatTime(scene.median), scene.stutters && plural(scene.stutters, "stutter"),
  ].filter(Boolean).join(", ");
}

/**
 * The ordinary frame that is nearest to the scene's median, of those with their calls if there are any.
 * @param {View} view @param {Scene} scene
 */
function findUsualFrame({ frames }, scene) {
  const own = frames.filter((frame) => frame.scene === scene.number);
  const choices = [own.filter((frame) => frame.ordinary && frame.whole && !frame.stutter), own.filter((frame) => frame.ordinary)];
  return best(choices.find((some) => some.length) || own, (frame) =>
    -Math.abs(frame.duration - Number(scene.median)) - Math.abs(frame.number - (scene.first + scene.last) / 2) / scene.count);
}

/** @param {View} view @param {Frame} frame */
function findDetailedFrame({ frames }, frame) {
  const detailed = frames.filter((one) => one.detailed && one.whole && one.scene === frame.scene);
  return detailed.length ? best(detailed, (one) => -Math.abs(one.number - frame.number)) : null;
}

/**
 * Says how the frame was measured, and leads to the other kind.
 * @param {View} view @param {Frame} frame
 */
function showDetailNote(view, frame) {
  const scene = view.scenes.get(frame.scene);
  /** @param {string} text @param {Frame} other */
  const link = (text, other) =>
    make("button", { class: "plain link", click: () => view.pick(other) }, `${text}: frame ${other.number}`);

  if (frame.detailed) {
    return make("p", { class: "detail muted" },
      "Each call was measured here, which slowed the frame, so it counts in no statistics. ",
      scene && scene.median !== null && link("A usual frame", findUsualFrame(view, scene)));
  }
  const detailed = findDetailedFrame(view, frame);
  return frame.light > 0 && make("p", { class: "detail muted" },
    "This frame was measured lightly: calls are added up, and the GPU is timed for runs of draws. ",
    detailed ? link("Each draw and its counters", detailed) : "The page has no detailed frame of this scene.");
}

/**
 * The program waits for the GPU's work a frame or two after it has issued that.
 * @param {View} view @param {Frame} frame with causes
 */
function showEarlierWork(view, frame) {
  const [[, , , back]] = frame.causes;
  const earlier = view.frames.find((one) => one.process === frame.process && one.number === frame.number - back);
  return back > 0 && make("p", { class: "earlier" }, `It waited for the work of frame ${frame.number - back}. `,
    earlier && make("button", { class: "plain link", click: () => view.pick(earlier) }, `Show frame ${earlier.number}`));
}

/**
 * The chooser of scenes, and the figures of the picked frame's.
 * @param {View} view
 */
function showScenes(view) {
  const { run } = view;
  const scenes = chooser("Scene", run.scenes.map((scene) => describeScene(run, scene)), () =>
    view.pick(findUsualFrame(view, run.scenes[scenes.select.selectedIndex])));
  const tiles = make("div");

  view.listeners.push((frame) => {
    const scene = view.scenes.get(frame.scene);
    const time = (/** @type {number | null} */ ns) => showCell(ns === null ? { reason: "It has no ordinary frame." } : ns, "ns");
    scenes.select.selectedIndex = scene ? run.scenes.indexOf(scene) : -1;
    fill(tiles, scene && definitions("tiles", [
      ["Frames", showCell(scene.count)],
      ["Median", time(scene.median)],
      ["99th percentile", time(scene.p99)],
      ["Longest", time(scene.worst)],
      ["Stutters", showCell(scene.stutters)],
    ]));
  });
  return run.scenes.length > 0 && make("div", { class: "controls scenes" }, scenes.element, tiles);
}
