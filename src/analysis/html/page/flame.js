/* Stacks: that of one call, and flame graphs of a scene, a frame or a stutter. */

const FLAME_ROW_HEIGHT = 19;

/** By `enum location_role`: a class of page.css. */
const ROLE_LOOKS = ["program", "library", "library", "library", "driver", "note", "driver"];

/**
 * @typedef {{index: number, parent: FlameNode | undefined, total: number, self: number, name: string, place: string, look: string,
 *   children: FlameNode[]}} FlameNode
 * @typedef {{name: string, self: number, total: number, widest: FlameNode}} FlameFunction
 */

/**
 * Where in the program the call was made.
 * @param {Run} run @param {Call} call
 */
function nameSite(run, { stack }) {
  const found = stack !== null && run.stacks[stack];
  return found && found.site !== null ? stringAt(run, found.locations[found.site][1]) : "";
}

/**
 * Its functions lead to the flame graph.
 * @param {Run} run @param {Call} call with a stack
 */
function showStack(run, call) {
  const { site, locations, truncated } = run.stacks[Number(call.stack)];
  const time = Number(call.gpu) > Number(cpuCell(call)) ? "gpu" : "cpu";
  return make("div", { class: "scroll grow" }, call.count === 0 && muted("This is the stack of the run's first draw."),
    make("ol", { class: "locations" }, locations.map(([name, place, role], at) => make("li", { class: at === site ? "site" : null },
      link({ view: "stacks", of: "frame", time, function: run.strings[name], root: null }, stringAt(run, place),
        { class: role ? "muted" : null })))),
    truncated && muted("Its outer functions are missing."));
}

/** @param {Run} run @param {Flame} flame @returns {FlameNode[]} the root first */
function unpackFlame(run, flame) {
  /** @type {FlameNode[]} */
  const nodes = [];
  flame.nodes.forEach(([above, total, self, name, place, role], index) => {
    const parent = above === null ? undefined : nodes[above];
    const look = role === null ? "note" : ROLE_LOOKS[role];
    nodes.push({ index, parent, total, self, name: run.strings[name], place: stringAt(run, place), look, children: [] });
    if (parent) {
      parent.children.push(nodes[index]);
    }
  });
  nodes.forEach(({ children }) => children.sort((a, b) => b.total - a.total));
  return nodes;
}

/**
 * From the root to the node.
 * @param {FlameNode | undefined} node @returns {FlameNode[]}
 */
function listAncestry(node) {
  return node ? [...listAncestry(node.parent), node] : [];
}

/**
 * A function that calls itself counts once.
 * @param {FlameNode[]} nodes @returns {FlameFunction[]}
 */
function listFlameFunctions(nodes) {
  return [...groupBy(nodes.slice(1), ({ name }) => name)].map(([name, own]) => ({
    name, self: sum(own, ({ self }) => self), widest: best(own, ({ total }) => total),
    total: sum(own.filter(({ parent }) => !listAncestry(parent).some((above) => above.name === name)), ({ total }) => total),
  }));
}

/**
 * The graphs that the selection offers: value, text, and key in `flames`.
 * @returns {[string, string, string][]}
 */
function listFlameSubjects() {
  const { model, frame, scene } = selection;
  const index = frame && model.frames.indexOf(frame);
  /** @type {([string, string, string] | false | undefined)[]} */
  const all = [
    frame && frame.stutter > 0 && ["stutter", "This stutter against its neighbours", `stutter ${index}`],
    scene && ["scene", nameScene(scene), `scene ${scene.number}`],
    frame && ["frame", `Frame ${frame.number}`, `frame ${index}`],
    scene && scene.stutters > 0 && ["stutters", "All the scene's stutters", `stutters ${scene.number}`],
  ];
  return /** @type {[string, string, string][]} */ (all.filter(Boolean));
}

/** @param {FlameNode[]} nodes @param {(ns: number) => string} describe */
function showFlameBoxes(nodes, describe) {
  const { run, call } = selection;
  const root = nodes[Number(address.get("root"))] || nodes[0];
  const ancestry = listAncestry(root);
  const ofCall = call && call.stack !== null ? run.stacks[call.stack].locations.map(([name]) => run.strings[name]) : [];
  /** @type {HTMLElement[]} */
  const boxes = [];
  let height = 0;

  /** @param {FlameNode} node @param {number} depth @param {number} left @param {number} width both in percent */
  function addBox(node, depth, left, width) {
    const isOfCall = depth > 0 && listAncestry(node).slice(1).every(({ name }) => ofCall.includes(name));
    const looks = [node.look, node.name === address.get("function") && "picked", isOfCall && "of-call"];
    height = Math.max(height, (depth + 1) * FLAME_ROW_HEIGHT);
    boxes.push(make("div", {
      "class": looks.filter(Boolean).join(" "), "title": `${node.place || node.name}\n${describe(node.total)}`, "data-ns": node.total,
      "style": `top: ${depth * FLAME_ROW_HEIGHT}px; left: ${left}%; width: ${width}%`,
      "click": () => go({ function: node.parent ? node.name : null, root: node.parent ? node.index : null }),
    }, width > 1.5 && node.name));
  }

  /** @param {FlameNode} node @param {number} depth @param {number} left */
  function addChildren(node, depth, left) {
    for (const child of node.children.filter(({ total }) => total > root.total / 500)) {
      addBox(child, depth, left, 100 * child.total / root.total);
      addChildren(child, depth + 1, left);
      left += 100 * child.total / root.total;
    }
  }

  ancestry.forEach((node, depth) => addBox(node, depth, 0, 100));
  addChildren(root, ancestry.length, 0);
  return make("div", { "class": "flame", "role": "img", "aria-label": "Flame graph; the table has its figures",
    "style": `height: ${height}px` }, boxes);
}

/**
 * The costliest call of the picked frame under that function.
 * @param {string} name
 */
function findCallUnder(name) {
  const { run, frame } = selection;
  const isUnder = run.stacks.map(({ locations }) => locations.some(([one]) => run.strings[one] === name));
  return frame && best(frame.calls.filter(({ stack }) => stack !== null && isUnder[stack]),
    (call) => Number(address.get("time") === "gpu" ? call.gpu : cpuCell(call)));
}

/** @param {FlameFunction[]} functions @param {number} scale from their times to the unit @param {string} unit */
function showFlameFunctions(functions, scale, unit) {
  const picked = () => functions.find(({ name }) => name === address.get("function"));
  const most = Math.max(1, ...functions.map(({ self }) => self));
  return [
    makeGrid({
      name: "flame", label: "functions", rows: functions, sort: "-Itself", isHome: true, isNarrow: true, picked,
      pick: ({ name }) => ({ function: name, root: null }), look: ({ self }) => shareLook(self / most, "heat"),
      about: ({ widest }) => widest.place,
      columns: [
        { name: "Function", cell: ({ name }) => name },
        { name: "Itself", unit, cell: ({ self }) => self * scale, width: "10ch" },
        { name: "In all", unit, cell: ({ total }) => total * scale, width: "10ch" },
      ],
    }),
    follow(make("div", { class: "meaning", role: "status" }), () => [picked(), selection.frame], () => {
      const one = picked();
      const call = one && findCallUnder(one.name);
      return !one ? muted("Pick a function to mark it in the graph.") : [
        make("p", {}, make("b", {}, one.widest.place || one.name)),
        make("p", { class: "actions" }, link({ root: one.widest.index }, "Zoom to it"),
          call && link({ ...toCall(call), view: "frames", tab: "stack" }, `Its costliest call: ${nameFunction(selection.run, call)}`)),
      ];
    }),
  ];
}

/** @param {Flame} flame @param {string} time @param {number} total */
function describeFlame({ frames, samples, estimated }, time, total) {
  return (frames > 1 ? `The mean of ${plural(frames, "frame")}` : "One frame") +
    (time === "cpu" ? `, from ${plural(samples, "sample")} of the thread that ends each frame.` :
      ", under the stack that asked for the work.") +
    (estimated > total / 20 ? ` For ${(100 * Math.min(1, estimated / total)).toFixed(0)} % the stack is known only from other frames.` :
      "");
}

/**
 * A busy machine leaves a thread without a processor, and then without samples.
 * @param {Flame} flame @param {string} subject @returns {number} the share of the frames' time that has some
 */
function getCoverage({ nodes, frames }, subject) {
  const { frame, scene } = selection;
  const whole = subject === "scene" ? scene && scene.mean : subject === "frame" && frame && frame.duration;
  return whole ? nodes[0][1] / frames / whole : 1;
}

/** @param {Run} run @param {string} time @param {[string, string, string]} subject @returns {Content} */
function showFlame(run, time, subject) {
  const flame = run.flames[`${time} ${subject[2]}`];
  const nodes = flame ? unpackFlame(run, flame) : [];
  const total = nodes.length ? nodes[0].total : 0;
  const coverage = total && time === "cpu" ? getCoverage(flame, subject[0]) : 1;
  const isSparse = Math.abs(coverage - 1) > 0.2;
  const describe = (/** @type {number} */ ns) =>
    formatNumber(100 * ns / total, "percent") + (isSparse ? "" : `, ${formatTime(ns / flame.frames)}`);
  /** @param {string} key @param {string} chosen @param {string[][]} choices */
  const tabs = (key, chosen, choices) => make("nav", { "class": "tabs", "aria-label": `Graph ${key}` }, choices.map(([value, text]) =>
    link({ [key]: value, root: null }, text, { "aria-current": value === chosen ? "true" : null, "data-focus": `${key} ${value}` })));
  const graph = make("div", { "class": "scroll grow", "tabindex": 0, "role": "group", "aria-label": "Flame graph", "data-focus": "boxes" });
  const reveal = () => {
    const box = /** @type {HTMLElement | null} */ (graph.querySelector(".picked"));
    graph.scrollTop = box ? box.offsetTop - graph.clientHeight / 2 : 0;
  };

  if (total) {
    follow(graph, () => [address.get("root"), address.get("function"), selection.call], () => {
      placers.push(reveal);
      return showFlameBoxes(nodes, describe);
    });
  }
  return [
    make("section", { "class": "card pane", "aria-label": "The graph" },
      make("div", { class: "controls" }, tabs("of", subject[0], listFlameSubjects()),
        tabs("time", time, [["cpu", "CPU time"], ["gpu", "GPU time"]])),
      total ? [graph, isSparse && make("p", { class: "notice small sparse" },
        `The samples stand for ${(100 * coverage).toFixed(0)} % of the time that passed, so this gives only their shares.`),
      make("div", { class: "controls small" }, make("span", { class: "readout" }, describeFlame(flame, time, total)),
        legend("flame-program", "Program"), legend("flame-library", "Library"), legend("flame-driver", "Driver"))] :
        make("p", { class: "notice" }, !flame ? ["The page has no room for this graph. For it: ",
          showReportCommand(run, `--frames ${selection.frame && selection.frame.number} -o frame.html`)] :
          time === "cpu" ? "No sample fell here." : "No GPU time is known here.")),
    make("section", { "class": "card pane", "aria-label": "Its functions" }, total > 0 &&
      showFlameFunctions(listFlameFunctions(nodes), isSparse ? 100 / total : 1 / flame.frames, isSparse ? "percent" : "ns")),
  ];
}

function showStacks() {
  const { model, run } = selection;
  const time = () => address.get("time") === "gpu" ? "gpu" : "cpu";
  const subject = () => listFlameSubjects().find(([value]) => value === address.get("of")) || listFlameSubjects()[0];
  return [
    showFrameGraph(showFrameControls(model)),
    follow(make("div", { class: "columns aside" }), () => [time(), subject()[2], selection.frame], () => showFlame(run, time(), subject())),
  ];
}
