/* The picked call: its facts, its shader and its counters. */

/**
 * A call names its batch, so no time is compared.
 * @param {Run} run @param {Call} call @returns {Content}
 */
function showBatchOf(run, call) {
  const span = call.batch !== null && listBatches(run).get(call.batch);
  if (call.batch === null) {
    return call.batchGap !== null && explainCell({ reason: run.strings[call.batchGap] });
  }
  return [
    link({ ...toCall(call), view: "timeline", batch: call.batch }, `Batch ${call.batch}`),
    span && [`, ${formatCell(spanTime(span), "ns")} `, showBadges(span.flags)],
  ];
}

/** @param {Run} run @param {Frame} frame @param {Call} call */
function showCallFacts(run, frame, call) {
  const share = call.gpu === null || !frame.gpu || call.gpu > frame.gpu ? "" :
    `${(100 * call.gpu / frame.gpu).toFixed(0)} % of the frame's GPU work`;
  return [
    call.measure && call.measure.evidence.map((evidence) => showRule(run, evidence, share)),
    definitions("facts", [
      ["GPU time", call.inRun ? "Taken together with that of other draws" : explainCell(gpuCell(run, call), "ns")],
      ["Share", share],
      ["CPU time", explainCell(cpuCell(call), "ns")],
      ["Pixels drawn", explainCell(call.pixels)],
      ["Shader", nameShader(run, call).replace(/^Shader /, "")],
      ["Target", stringAt(run, call.target)],
      ["Upload", stringAt(run, call.upload)],
      ["Scope", stringAt(run, call.scope)],
      ["Thread", run.threads[call.thread]],
      ["Batch", showBatchOf(run, call)],
    ]),
  ];
}

/** @param {Content} content @param {string} label */
function showText(content, label) {
  return make("pre", { "class": "grow", "tabindex": 0, "role": "group", "aria-label": label, "data-focus": label }, content);
}

/**
 * The timer has the work alone, and the counters' span is longer.
 * @param {Run} run @param {Frame | Call} item
 */
function explainGpuTimes(run, { set, measure, gpu }) {
  const at = set === null ? -1 : run.sets[set].counters.findIndex(({ name }) => name === "GpuTime");
  const span = at < 0 ? null : counterCell(run, measure, at);
  return typeof span === "number" && gpu !== null && Math.abs(span - gpu) > gpu / 50 && make("p", { class: "times small muted" },
    `The work itself took ${formatTime(gpu)}. The counters cover ${formatTime(span)}`,
    span > gpu ? ", with the stalls around their snapshots." : ", without work that has none, and other contexts' time.");
}

/**
 * The call's beside the frame's, if they are of one set.
 * @param {Run} run @param {Frame} frame @param {Call} [call]
 */
function showOwnCounters(run, frame, call) {
  const own = call && call.set !== null ? call : frame;
  const { name, counters } = run.sets[Number(own.set)];
  const work = frame.calls.filter((one) => one.count === null && one.pass !== null);
  const counted = work.filter((one) => one.measure).length;
  const isPart = counted > 0 && counted < work.length && !frame.partial;
  /** @param {string} title @param {Frame | Call} item @returns {[string, (at: number) => Cell][]} */
  const column = (title, item) => item.set === own.set ? [[title, (at) => counterCell(run, item.measure, at)]] : [];

  return [
    own === frame && frame.measure && frame.measure.evidence.map((evidence) => showRule(run, evidence, "")),
    showCounters(counters, [...own === frame ? [] : column("This call", own), ...column(isPart ? "Counted" : "Frame", frame)]),
    (own !== frame || !isPart) && explainGpuTimes(run, own),
    make("p", { class: "small muted" }, showBadges(own.measure ? own.measure.flags : []),
      isPart && `${formatPlain(counted)} of the ${plural(work.length, "call")} in the frame's passes were counted. `,
      frame.detailed > 0 && run.sets.length > 1 && `Detailed frames take turns with the sets; this one has ${name}.`),
  ];
}

/** @param {Model} model @param {Frame} frame @param {Call} [call] */
function showCallPane({ run }, frame, call) {
  const shader = call && run.shaders[stringAt(run, call.shader)];
  /** @type {[string, string, () => Content][]} */
  const panels = [];

  if (call) {
    panels.push(["facts", "Details", () => showCallFacts(run, frame, call)]);
  }
  if (shader) {
    panels.push(["shader", "Shader", () =>
      shader.source === null ? muted("The source is not in this page.") : showText(shader.source, "Shader source")]);
  }
  if (frame.set !== null || (call && call.set !== null)) {
    panels.push(["counters", "Counters", () => showOwnCounters(run, frame, call)]);
  }
  return [make("h2", {}, call ? nameCall(run, call) : "No call"), panels.length > 0 && makeTabs("tab", "About the call", panels)];
}
