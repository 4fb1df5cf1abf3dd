/* A run, unpacked, and what all views ask of its scenes, frames and calls. */

const ESTIMATED_SUM = "some of it could not be timed exactly, or the GPU may have waited for the CPU";

/** @param {Packed} packed @returns {any[]} */
function unpack({ fields, rows }) {
  const names = fields.split(" ");
  // A copy of a whole object is as quick to read as that, which one that grew key by key is not.
  const blank = JSON.parse(`{${names.map((name) => `${JSON.stringify(name)}:null`).join()}}`);
  return rows.map((row) => {
    const item = { ...blank };
    for (let at = 0; at < row.length; at++) {
      item[names[at]] = row[at];
    }
    return item;
  });
}

/** @param {Table} table @returns {Record<string, any>[]} */
function unpackTable({ columns, rows }) {
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, at) => [name, isAbsent(row[at]) ? null : row[at]])));
}

/** @param {Cell} cell */
function isAbsent(cell) {
  return cell === null || cell === "" || (typeof cell === "object" && cell.reason === "");
}

/** @param {Run} run */
function isVulkan({ facts }) {
  return "vulkan.device" in facts;
}

/**
 * The API's word for what a draw runs.
 * @param {Run} run
 */
function shaderWord(run) {
  return isVulkan(run) ? "Pipeline" : "Shader";
}

/** @param {Call} call */
function isHolder({ executed, count, measure }) {
  return Boolean(executed) && count === 0 && measure !== null;
}

/** @param {Frame} frame */
function findHolders({ calls }) {
  /** @type {Call | null} */
  let holder = null;
  for (const call of calls.filter(({ executed, number }) => executed && number !== null)
    .sort((a, b) => a.start - b.start || Number(a.number) - Number(b.number))) {
    holder = isHolder(call) ? call : holder;
    call.holder = call.countedWithOthers && holder && holder.start === call.start && holder.pass === call.pass ? holder : null;
  }
}

/** @param {Run} run @returns {Model} */
function makeModel(run) {
  /** @type {Frame[]} */
  const frames = unpack({ ...run.frames, fields: `${run.frames.fields} calls` });
  /** @type {Call[]} */
  const calls = unpack({ ...run.calls, fields: `${run.calls.fields} holder` }).sort((a, b) => a.start - b.start);
  frames.forEach((frame) => {
    frame.calls = [];
  });
  calls.forEach((call) => frames[call.frame].calls.push(call));
  if (isVulkan(run)) {
    frames.forEach(findHolders);
  }
  return { run, frames, calls, scenes: new Map(run.scenes.map((scene) => [scene.number, scene])) };
}

/** @param {Run} run @param {number | null} index */
function stringAt(run, index) {
  return index === null ? "" : run.strings[index];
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
  return scene.kind === "steady" ? `Scene ${scene.number}` : capitalise(scene.kind);
}

/** @param {Run} run @param {Scene} scene */
function describeScene({ scenes }, scene) {
  return `${nameScene(scene)}: ` + [
    scenes.some((other) => other.process !== scene.process) && `process ${scene.process}`,
    scenes.some((other) => other.window > 1) && `window ${scene.window}`,
    scene.count > 1 ? `frames ${scene.first}-${scene.last}` : `frame ${scene.first}`,
  ].filter(Boolean).join(", ");
}

/** @param {number | null} ns one of a scene's times @returns {Cell} */
function sceneTimeCell(ns) {
  return ns === null ? { reason: "measuring slowed all of its frames" } : ns;
}

/** @param {Model} model @param {{process: number, frame: number}} example */
function findExample({ frames }, example) {
  return frames.find((one) => one.process === example.process && one.number === example.frame);
}

/**
 * The ordinary frame that is nearest to the scene's median, of those with their calls if there are any.
 * @param {Model} model @param {Scene} scene
 */
function findUsualFrame({ frames }, scene) {
  const own = frames.filter((frame) => frame.scene === scene.number);
  const choices = [own.filter((frame) => frame.ordinary && frame.whole && !frame.stutter), own.filter((frame) => frame.ordinary)];
  return best(choices.find((some) => some.length) || own, (frame) =>
    -Math.abs(frame.duration - Number(scene.median)) - Math.abs(frame.number - (scene.first + scene.last) / 2) / scene.count);
}

/**
 * The one with pictures, or else the nearest.
 * @param {Model} model @param {Frame} frame @returns {Frame | undefined}
 */
function findDetailedFrame({ run, frames }, frame) {
  return best(frames.filter((one) => one.detailed && one.whole && one.scene === frame.scene),
    (one) => run.pictures.some((picture) => picture.scene === one.scene && picture.frame === one.number) ? 1 :
      -Math.abs(one.number - frame.number));
}

/** The first finding's example, if that is of a steady scene; else a usual frame of the main scene. */
const findFirstFrame = remembered((/** @type {Model} */ model) => {
  const { frames, run, scenes } = model;
  const finding = run.bottlenecks[0] || run.findings.find((one) => one.place !== "totals");
  const example = finding && findExample(model, finding);
  const scene = example && scenes.get(example.scene);
  const main = run.scenes.find((one) => one.main);

  if (example && scene && scene.kind === "steady") {
    return example;
  }
  return main ? findUsualFrame(model, main) : best(frames, (frame) => frame.calls.length);
});

/**
 * What sets a frame apart from the usual ones of a steady scene.
 * @param {Model} model @param {Frame} frame
 */
function listFrameMarks({ scenes }, frame) {
  const scene = scenes.get(frame.scene);
  return [
    frame.stutter ? "stutter" : "",
    frame.detailed ? "detailed" : frame.unfinished ? "unfinished" : frame.ordinary ? "" : "disturbed",
    scene && scene.kind !== "steady" ? scene.kind : "",
  ].filter(Boolean);
}

/** @param {Frame} frame @returns {Cell} */
function frameGpuCell(frame) {
  if (frame.gpu === null) {
    return { reason: "not all of its calls have a GPU time" };
  }
  return frame.estimated ? { about: frame.gpu, reason: ESTIMATED_SUM } : frame.gpu;
}

/** @param {Run} run @param {Call} call @returns {Cell} */
function gpuCell(run, call) {
  if (call.gap !== null) {
    return { reason: run.strings[call.gap] };
  }
  return call.doubt !== null && call.gpu !== null ? { about: call.gpu, reason: run.strings[call.doubt] } : call.gpu;
}

/**
 * A run has no time on the CPU, nor has a command that a Vulkan queue executes.
 * @param {Call} call
 */
function cpuCell(call) {
  return call.count === 0 ? null : call.cpu || null;
}

/**
 * Null if none of them has work of its own there.
 * @param {Run} run @param {Call[]} calls @returns {Cell}
 */
function addGpuTimes(run, calls) {
  let [count, total, rough] = [0, 0, 0];
  for (const call of calls) {
    if (call.gap !== null) {
      return gpuCell(run, call);
    }
    if (call.gpu !== null) {
      count++;
      total += call.gpu;
      rough += call.doubt === null ? 0 : call.gpu;
    }
  }
  return !count ? null : rough > total / 20 ? { about: total, reason: ESTIMATED_SUM } : total;
}

/** @param {Run} run @param {Call[]} calls */
function addUpCalls(run, calls) {
  return rememberFor(calls, "sums", () => {
    let [count, executed, cpu] = [0, 0, 0];
    for (const call of calls) {
      const own = call.count === null ? 1 : call.count;
      count += own;
      executed += call.executed ? own : 0;
      cpu += cpuCell(call) || 0;
    }
    return { count, executed, cpu, gpu: addGpuTimes(run, calls) };
  });
}

/** @param {Run} run @param {Call} call */
function nameFunction(run, call) {
  const name = stringAt(run, call.function);
  if (call.count !== 0) {
    return call.executed && !name.startsWith("vk") ? `${capitalise(name)} (executed)` : name;
  }
  if (isHolder(call)) {
    return call.shader !== null ? "The pipeline's counters" : call.pass !== null ? "The pass's counters" : "Counters of other work";
  }
  return /^(gl|vk)/.test(name) ? `${name}, timed with others` : `A run of ${name}`;
}

/** @param {Run} run @param {Call} call */
function nameCall(run, call) {
  const noun = call.executed ? "command" : "call";
  return nameFunction(run, call) +
    (call.count === null ? `, ${noun} ${call.number}` : call.count ? `, ${plural(call.count, noun)}` : "");
}

/** @param {Run} run @param {Call} call */
function nameShader(run, call) {
  const hash = stringAt(run, call.shader);
  if (hash) {
    return run.shaders[hash].label || `${shaderWord(run)} ${hash.slice(0, 8)}`;
  }
  if (stringAt(run, call.kind) !== "draw") {
    return "";
  }
  return isVulkan(run) ? "Shader objects" : `Fixed function${call.features === null ? "" : `: ${run.strings[call.features]}`}`;
}

/**
 * The ways to split a frame's calls.
 * @type {Map<string, (run: Run, call: Call) => string>}
 */
const GROUPINGS = new Map([
  ["pass", (run, call) => stringAt(run, call.pass) || "Outside the passes"],
  ["shader", (run, call) => nameShader(run, call) || `Without a ${shaderWord(run).toLowerCase()}`],
  ["scope", (run, call) => stringAt(run, call.scope) || "Outside any scope"],
  ["function", (run, call) => nameFunction(run, call)],
  ["site", (run, call) => nameSite(run, call) || "Without a stack"],
]);

/** @param {Run} run @param {string} by a grouping, or one of `report`'s views */
function nameGrouping(run, by) {
  return by === "shader" ? shaderWord(run).toLowerCase() : by.replace(/-/g, " ");
}

/** @param {Run} run @param {Frame} frame @param {string} by a grouping */
function groupCalls(run, frame, by) {
  const nameOf = /** @type {(run: Run, call: Call) => string} */ (GROUPINGS.get(by));
  return rememberFor(frame, by, () => groupBy(frame.calls, (call) => nameOf(run, call)));
}

/**
 * Its time is that of the work that it waits for.
 * @param {Run} run @param {Call} call
 */
function isWait(run, call) {
  return ["wait", "swap"].includes(stringAt(run, call.kind));
}

/**
 * A call that takes much of the frame and does not just wait for the GPU, or else the costliest draw.
 * Where only some draws have counters, one of those is preferred.
 * @param {Run} run @param {Frame} frame @param {Call[]} calls @returns {Call | undefined}
 */
function findTellingCall(run, { duration, gpu, detailed }, calls) {
  const isOfGpu = Number(gpu) > duration / 2;
  return best(calls, (call) => {
    const cpu = Number(cpuCell(call));
    if (cpu > duration / 4 && !((isOfGpu || detailed) && (call.pass !== null || isWait(run, call)))) {
      return 4 * duration + cpu;
    }
    return call.gpu === null || isWait(run, call) ? -1 / (1 + cpu) : call.gpu * (call.measure ? 4 : 1);
  });
}

/** The batches that the timeline has, by number. */
const listBatches = remembered((/** @type {Run} */ run) => new Map(run.lanes.flatMap((lane) => lane.spans)
  .filter(({ category }) => category === "batch").map((span) => [Number(span.args && span.args.batch), span])));
