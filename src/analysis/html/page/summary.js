/* The answer: how the run went and ended, the findings in rank order, and the scenes. */

/** @param {Run} run */
function describePace({ scenes }) {
  const main = scenes.find((scene) => scene.main);
  const steady = scenes.filter((scene) => scene.kind === "steady");
  const stutters = sum(steady, (scene) => scene.stutters);
  if (!main || !main.mean) {
    return null;
  }
  return `${formatPlain(1e9 / main.mean)} frames/s` + (steady.length > 1 ? ` in the longest of ${steady.length} scenes` : "") +
    `, and ${stutters ? plural(stutters, "stutter") + (steady.length > 1 ? " in all" : "") : "no stutters"}`;
}

/** @param {Model} model */
function showOutcome(model) {
  const { run, frames } = model;
  const main = run.scenes.find((scene) => scene.main);
  const last = run.ended && run.last && findExample(model, run.last);
  const length = frames.reduce((end, one) => Math.max(end, one.start + one.duration), -Infinity) -
    frames.reduce((start, one) => Math.min(start, one.start), Infinity);
  const kernels = listKernels(run);
  const lead = frames.length ? "No steady frames" : !kernels.length ? "No frames" :
    `The costliest kernel is ${kernels[0].name}, and its costliest line is ${kernels[0].hottest.line}`;

  return make("section", { "class": "outcome", "aria-label": "How the run went" },
    make("h2", {}, describePace(run) || lead),
    make("p", {}, main && main.median !== null &&
      `A usual frame takes ${formatTime(main.median)}, and 99 in 100 take at most ${formatTime(main.p99)}. `,
    frames.length > 0 && `${plural(run.frameCount, "frame")} in ${formatTime(length)}. `,
    run.exited && !run.ended && "The program exited normally. ",
    !frames.length && kernels.length > 0 && link(toKernel(kernels[0].name, kernels[0].hottest), "Show the line")),
    run.ended && make("p", { class: "notice bad ended" }, run.ended, " ",
      last && link({ ...toFrame(last), view: "frames" }, `Show frame ${last.number}`)),
    run.advice && make("p", { class: "notice advice" }, run.advice), run.kept && make("p", { class: "notice kept" }, run.kept),
    !frames.length && !kernels.length && !run.advice && make("p", { class: "no-frames" },
      "This recording has no calls. For a program's frames and draws, run ", code("perfquery-cli analyze -- COMMAND")),
    showFlags(run.flags.filter((flag) => flag !== "estimated"), run.missing), showOverhead(model));
}

/** @param {Model} model */
function showOverhead({ frames }) {
  const ordinary = frames.filter((frame) => !frame.detailed);
  const share = 100 * sum(ordinary, (frame) => frame.profiler) / sum(ordinary, (frame) => frame.duration);
  return share > 25 && make("p", { class: "notice overhead" },
    `Measuring took ${share.toFixed(0)} % of the frames' time, so the program is faster on its own. `,
    ordinary.length === frames.length && ["For truer frame times, run ", code("perfquery-cli analyze"), " with no options."]);
}

/** @param {Model} model @param {Finding} finding @param {boolean} [isBeneath] a bottleneck, which has the extent */
function showRunFinding(model, finding, isBeneath) {
  const inTotals = finding.place === "totals";
  const frame = !inTotals && findExample(model, finding);
  const call = frame && finding.place === "draws" && frame.calls.find((one) => one.number === finding.call);
  const extent = isBeneath ? [] : [
    finding.share !== null && `${finding.share.toFixed(0)} % of the ${inTotals ? "time" : "frame time"}`,
    !inTotals && plural(finding.count, finding.place.slice(0, -1)),
  ];
  return showRule(model.run, finding.evidence, extent.filter(Boolean).join(", "),
    frame && make("p", {}, link({ ...call ? toCall(call) : toFrame(frame), view: "frames", tab: "counters" },
      `Show the counters of ${call ? "a draw in " : ""}frame ${frame.number}`)));
}

/**
 * The call of a frame that stands best for a finding.
 * @param {Run} run @param {Frame} frame @param {Bottleneck} bottleneck
 */
function findBlamedCall(run, frame, { name, pass, kind, shader, function: wanted }) {
  const isOfGpu = name === "gpu" && pass !== "";
  const own = frame.calls.filter((call) => isOfGpu ?
    stringAt(run, call.pass) === pass && (kind === null ||
      (stringAt(run, call.kind) === kind && (shader ? stringAt(run, call.shader).startsWith(shader) : call.shader === null))) :
    stringAt(run, call.function) === wanted);
  return own.length ? best(own, (call) => isOfGpu ? Number(call.gpu) : Number(cpuCell(call)) + Number(call.gpu)) : undefined;
}

/** @param {Model} model @param {Bottleneck} bottleneck */
function showBottleneck(model, bottleneck) {
  const { run } = model;
  const frame = findExample(model, bottleneck);
  const blamed = frame && findBlamedCall(run, frame, bottleneck);
  const detailed = frame && frame.light && bottleneck.name === "gpu" ? findDetailedFrame(model, frame) : undefined;
  const draw = detailed && findBlamedCall(run, detailed, bottleneck);
  const place = { view: "frames", by: null, group: bottleneck.name === "gpu" && bottleneck.pass || null };

  return make("li", { "class": bottleneck.stutter ? "finding stutter" : "finding", "data-rule": bottleneck.name },
    frame && bottleneck.name === "gpu" && showThumbnail(findPassPicture(run, frame, bottleneck.pass)),
    make("h3", {}, bottleneck.title, make("span", { class: "extent" }, bottleneck.extent)),
    make("p", {}, `${bottleneck.evidence} ${bottleneck.detail}`), bottleneck.site !== "" && make("p", { class: "site" }, bottleneck.site),
    bottleneck.units.length ? bottleneck.units.map((unit) => showRunFinding(model, unit, true)) :
      make("p", {}, make("b", {}, "Try: "), bottleneck.advice),
    bottleneck.experiment !== null && showExperiment(run.experiments[bottleneck.experiment]),
    bottleneck.command && make("p", {}, "Measure the gain: ", code(bottleneck.command)),
    make("p", { class: "actions" },
      frame && link({ ...blamed ? toCall(blamed) : toFrame(frame), ...place },
        `Show ${bottleneck.stutter ? "the worst" : "a usual one"}: frame ${frame.number}`, { "data-home": "" }),
      draw && link({ ...toCall(draw), ...place, tab: null }, `Show its costliest ${stringAt(run, draw.kind) === "draw" ? "draw" : "call"}`),
      frame && bottleneck.siteFunction !== null && link({
        ...toFrame(frame), view: "stacks", of: bottleneck.stutter ? "stutter" : "scene", time: bottleneck.name === "gpu" ? "gpu" : "cpu",
        function: bottleneck.siteFunction,
      }, "Show the flame graph")));
}

/** @param {Run} run @param {Frame} frame */
function showCauses(run, frame) {
  return make("ul", { class: "causes" }, frame.causes.map(([what, excess, onGpu]) =>
    make("li", {}, `${run.strings[what]}: `, make("b", {}, `+${formatTime(excess)}`), onGpu ? " on the GPU" : " on the CPU")));
}

/**
 * If no stutter has a finding, the longest one is still worth a look.
 * @param {Model} model
 */
function showUnexplained({ run, frames }) {
  const stutters = run.bottlenecks.some((one) => one.stutter) ? [] : frames.filter((frame) => frame.stutter);
  const worst = stutters.length > 0 && best(stutters, (frame) => frame.duration - Number(frame.usual));
  return run.unexplained !== "" && make("div", { class: "unexplained" },
    make("p", {}, run.unexplained, " ", worst && link({ ...toFrame(worst), view: "frames" }, `Show the longest: frame ${worst.number}`)),
    worst && showCauses(run, worst));
}

/**
 * It names no rule, since a list of what might be wrong reads like a diagnosis.
 * @param {Run} run
 */
function showUnchecked(run) {
  const hasNone = !run.counters.length || run.facts.set === "Portable";
  return run.gaps.length > 0 && make("p", { class: "muted unchecked" },
    hasNone ? "Which unit of the GPU holds the work up was not checked: that takes an Intel GPU's counters. " :
      "Some units of the GPU were not checked, since their counters were not recorded. ",
    link({ view: "about" }, "How to record them"));
}

/** @param {Model} model */
function showFindings(model) {
  const { run } = model;
  return make("section", { class: "card findings" }, make("h2", {}, "Findings"),
    run.verdict !== null && make("p", { class: "verdict" }, run.verdict),
    run.bottlenecks.length + run.findings.length > 0 && make("ol", {}, run.bottlenecks.map((one) => showBottleneck(model, one)),
      run.findings.map((finding) => make("li", { class: "finding" }, showRunFinding(model, finding)))),
    showUnexplained(model), run.usual !== "" && muted(run.usual),
    run.lacksCalls && make("p", { class: "calls-needed" }, "What limits the frames was not checked. Run ",
      code("perfquery-cli record --calls -- COMMAND")),
    showUnchecked(run));
}

/** @param {Model} model */
function showScenes(model) {
  const { run } = model;
  return make("section", { class: "card short" }, make("h2", {}, "Scenes"), makeGrid({
    name: "scenes", label: "scenes", rows: run.scenes, picked: () => selection.scene,
    open: (scene) => ({ ...toFrame(findUsualFrame(model, scene)), view: "frames" }),
    columns: [
      { name: "Scene", cell: (scene) => describeScene(run, scene) },
      { name: "Frames", unit: "", cell: (scene) => scene.count },
      { name: "Median", unit: "ns", cell: (scene) => sceneTimeCell(scene.median) },
      { name: "99th percentile", unit: "ns", cell: (scene) => sceneTimeCell(scene.p99) },
      { name: "Longest", unit: "ns", cell: (scene) => sceneTimeCell(scene.worst) },
      { name: "Stutters", unit: "", cell: (scene) => scene.kind === "steady" ? scene.stutters : null },
    ],
  }));
}

function showSummary() {
  const { model, run, frame } = selection;
  const hasKernels = listKernels(run).length > 0;
  return make("div", { class: "document" }, showOutcome(model), hasKernels && !frame && showHotLines(run),
    (frame || !hasKernels || run.findings.length > 0) && showFindings(model), showOtherExperiments(run),
    frame && showFrameGraph(make("h2", {}, "Frame times"), { view: "frames" }), run.scenes.length > 0 && showScenes(model),
    hasKernels && frame && showHotLines(run),
    describePictures(run) !== "" && muted(describePictures(run)),
    run.summarised.length > 0 && muted("This page summarises a large recording. ", link({ view: "about" }, "What it leaves out")));
}
