/* The picked call: its facts, its shader and its counters. */

/** @param {Call} holder */
function nameCounted({ shader, pass }) {
  return shader !== null ? "the pipeline" : pass !== null ? "the pass" : "the work";
}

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

/** @param {Frame} frame @param {Call} call @returns {Content} */
function showSubmissionOf(frame, call) {
  const found = call.executed && listSubmissions(selection.model).get(`${frame.process} ${call.start}`);
  return found &&
    [link({ ...toCall(call), view: "timeline", mark: found.mark }, nameSpan(found.span)), `, ${formatTime(found.span.duration)}`];
}

/** @param {Run} run @param {Frame} frame @param {Call} call */
function showCallFacts(run, frame, call) {
  const share = call.gpu === null || !frame.gpu || call.gpu > frame.gpu ? "" :
    `${(100 * call.gpu / frame.gpu).toFixed(0)} % of the frame's GPU work`;
  const { measure } = call.holder || call;
  return [
    measure && measure.evidence.map((evidence) => showRule(run, evidence, call.holder ? `of ${nameCounted(call.holder)}` : share)),
    definitions("facts", [
      ["GPU time", call.inRun ? IN_RUN : explainCell(gpuCell(run, call), "ns")],
      ["Share", share],
      ["CPU time", explainCell(cpuCell(call), "ns")],
      ["Pixels drawn", explainCell(call.pixels)],
      [shaderWord(run), nameShader(run, call).replace(/^(Shader|Pipeline) (?=[0-9a-f]{8}$)/, "")],
      [call.executed ? "Recorded at" : "Called from", nameSite(run, call)],
      ["Costly state", listCostlyFeatures(run, call).length > 0 &&
        link({ tab: "state" }, make("mark", {}, listCostlyFeatures(run, call).join(", ")))],
      ["State", call.stateGap !== null && explainCell({ reason: run.strings[call.stateGap] })],
      ["Target", stringAt(run, call.target)],
      ["Upload", stringAt(run, call.upload)],
      ["Scope", stringAt(run, call.scope)],
      ["Thread", run.threads[call.thread]],
      ["Submission", showSubmissionOf(frame, call)],
      ["Batch", showBatchOf(run, call)],
    ]),
    showPicture(findDrawPicture(run, frame, call) || findPassPicture(run, frame, stringAt(run, call.pass))),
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
 * The call's or its holder's, or the frame's if there are none or the address says so.
 * @param {Run} run @param {Frame} frame @param {Call} [call]
 */
function showOwnCounters(run, frame, call) {
  const source = call && (call.holder || call);
  const hasOwn = source !== undefined && source.set !== null;
  const own = hasOwn && (frame.set === null || !address.has("counted")) ? source : frame;
  const title = own === frame ? "The frame" : source && isHolder(source) ? capitalise(nameCounted(source)) : "This call";
  const { name, counters } = run.sets[Number(own.set)];
  const work = frame.calls.filter((one) => one.count === null && one.pass !== null);
  const counted = work.filter((one) => one.measure).length;
  const isPart = own === frame && counted > 0 && counted < work.length && !frame.partial && !frame.calls.some(isHolder);

  return [
    call && !hasOwn && make("p", { class: "notice small of-frame" }, "This call has no counters. These are of the whole frame."),
    own === frame && frame.measure && frame.measure.evidence.map((evidence) => showRule(run, evidence, "")),
    showCounters(counters, title, (at) => counterCell(run, own.measure, at),
      hasOwn && frame.set !== null &&
        button("Whole frame", () => go({ counted: own === frame ? null : "frame" }), { "aria-pressed": own === frame })),
    !isPart && explainGpuTimes(run, own),
    make("p", { class: "small muted" }, showBadges(own.measure ? own.measure.flags : []),
      isPart && `They are of ${formatPlain(counted)} of the ${plural(work.length, "call")} in the frame's passes. `,
      frame.detailed > 0 && run.sets.length > 1 && `Detailed frames take turns with the sets; this one has ${name}.`),
  ];
}

/** @param {Model} model @param {Frame} frame @param {Call} [call] */
function showCallPane(model, frame, call) {
  const { run } = model;
  const shader = call && run.shaders[stringAt(run, call.shader)];
  /** @type {[string, string, () => Content][]} */
  const panels = [];

  if (call) {
    panels.push(["facts", "Details", () => showCallFacts(run, frame, call)]);
  }
  if (call && call.state !== null) {
    panels.push(["state", "State", () => showState(model, call)]);
  }
  if (call && call.stack !== null) {
    panels.push(["stack", "Stack", () => showStack(run, call)]);
  }
  if (shader) {
    panels.push(["shader", shaderWord(run), () =>
      shader.source === null ? muted("The source is not in this page.") : showText(shader.source, `${shaderWord(run)} source`)]);
  }
  if (frame.set !== null || (call && call.set !== null)) {
    panels.push(["counters", "Counters", () =>
      follow(make("div", { class: "stack grow" }), () => [address.has("counted")], () => showOwnCounters(run, frame, call))]);
  }
  return [make("h2", {}, call ? nameCall(run, call) : "No call"), panels.length > 0 && makeTabs("tab", "About the call", panels)];
}
