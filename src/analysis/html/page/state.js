/* A draw's state, and how it differs from another's. */

/** @typedef {{group: string, name: string, value: Cell, costly?: string}} StateValue */

/** @param {Run} run @param {Call} call @returns {StateValue[]} */
function listState(run, { state }) {
  return (state === null ? [] : run.states[state]).flatMap((at) => {
    const { title, values } = run.stateGroups[at];
    return values.map(([name, value, costly]) => ({ group: title, name, value, costly }));
  });
}

/**
 * What the draw has that is known to be dear.
 * @param {Run} run @param {Call} call
 */
function listCostlyFeatures(run, call) {
  return [...new Set(listState(run, call).map(({ costly }) => costly).filter(Boolean))].map(String);
}

/** @param {Model} model @param {Call} call */
function idAmongFrames({ frames }, call) {
  return `${frames[call.frame].process}-${call.number}`;
}

/**
 * The draw that the address pins. Or else the one that is most like this and yet much cheaper, since what differs is then a suspect.
 * @param {Model} model @param {Call} call @returns {Call | undefined}
 */
function findOtherDraw(model, call) {
  const { run, frames, calls } = model;
  const others = calls.filter((one) => one.state !== null && one !== call);
  if (address.has("other")) {
    return others.find((one) => idAmongFrames(model, one) === address.get("other"));
  }
  const groups = new Set(run.states[Number(call.state)]);
  const cheaper = others.filter((one) => one.kind === call.kind && one.gpu !== null && one.gpu < Number(call.gpu) / 2 &&
    frames[one.frame].process === frames[call.frame].process);
  return best(cheaper, (one) => 100 * Number(one.shader === call.shader) + 20 * Number(one.pass === call.pass) +
    10 * Number(one.frame === call.frame) + run.states[Number(one.state)].filter((group) => groups.has(group)).length);
}

/** @param {StateValue | undefined} entry */
function showStateValue(entry) {
  if (!entry) {
    return make("td", { class: "muted" }, "none");
  }
  return make("td", {}, entry.costly ? make("mark", { title: `Costly: ${entry.costly}` }, formatCell(entry.value)) :
    explainCell(entry.value));
}

/** @param {string} name @param {Content[]} heads @param {(StateValue | undefined)[][]} rows of one value for each head */
function showStateTable(name, heads, rows) {
  const first = (/** @type {(StateValue | undefined)[]} */ row) => /** @type {StateValue} */ (row.find(Boolean));
  return make("table", { class: `state ${name}` },
    heads.length > 1 && make("thead", {}, make("tr", {}, make("td"), heads.map((head) => make("th", { scope: "col" }, head)))),
    [...groupBy(rows, (row) => first(row).group)].map(([title, own]) => make("tbody", {},
      make("tr", {}, make("th", { scope: "rowgroup", colspan: heads.length + 1 }, title)),
      own.map((row) => make("tr", { "data-name": first(row).name }, make("th", { scope: "row" }, first(row).name),
        row.map(showStateValue))))));
}

/** @param {Run} run @param {Call} call @returns {Cell} */
function countShaded(run, { set, measure }) {
  const at = set === null ? -1 : run.sets[set].counters.findIndex(({ name }) => name === "PsInvocations");
  return at < 0 ? null : counterCell(run, measure, at);
}

/**
 * Groups with a costly difference come first.
 * @param {Run} run @param {Call} call @param {Call} other
 */
function showDifferences(run, call, other) {
  const sides = [call, other].map((one) => new Map(listState(run, one).map((entry) => [`${entry.group}\n${entry.name}`, entry])));
  const textOf = (/** @type {StateValue | undefined} */ entry) => entry && formatCell(entry.value);
  const rows = [...new Set(sides.flatMap((side) => [...side.keys()]))].map((key) => sides.map((side) => side.get(key)))
    .filter(([mine, theirs]) => textOf(mine) !== textOf(theirs));
  const isCostly = (/** @type {(StateValue | undefined)[]} */ row) => Number(row.some((entry) => entry && entry.costly));
  /** @param {string} name @param {(one: Call) => string} textOfCall */
  const fact = (name, textOfCall) => [call, other].map((one) => ({ group: "Work", name, value: textOfCall(one) }));
  const facts = [
    fact("GPU time", (one) => formatCell(gpuCell(run, one), "ns")), fact("Pixels", (one) => formatCell(one.pixels) || "unknown"),
    ...[call, other].every((one) => countShaded(run, one) !== null) ?
      [fact("Pixels shaded", (one) => formatCell(countShaded(run, one)))] : [],
    fact("Shader", (one) => nameShader(run, one)),
  ].filter(([mine, theirs]) => mine.value !== theirs.value);

  return [
    showStateTable("differences",
      ["This one", link({ ...toCall(other), other: idAmongFrames(selection.model, call) }, `Call ${other.number}`)],
      [...facts, ...rows.sort((a, b) => isCostly(b) - isCostly(a))]),
    !rows.length && muted("Their state is the same."),
  ];
}

/** @param {Model} model @param {Call} call with state */
function showState(model, call) {
  const own = idAmongFrames(model, call);
  return follow(make("div", { "class": "scroll grow", "tabindex": 0, "role": "group", "aria-label": "State", "data-focus": "state" }),
    () => [address.get("other")], () => {
      const other = findOtherDraw(model, call);
      const isPinned = address.get("other") === own;
      const costly = listCostlyFeatures(model.run, call);
      return [
        costly.map((feature) => make("p", { class: "costly" }, "Known to be costly: ", make("mark", {}, feature), ", in ",
          [...new Set(listState(model.run, call).filter((entry) => entry.costly === feature).map(({ group }) => group))].join(", "),
          other && listCostlyFeatures(model.run, other).includes(feature) ? `. Call ${other.number} has it too.` : ".")),
        make("div", { class: "controls" },
          make("h3", {}, other ? address.has("other") ? "What differs from the pinned draw" : "What differs from a cheaper draw" :
            "Its state"),
          button(address.has("other") ? "Unpin" : "Pin", () => go({ other: address.has("other") ? null : own }),
            { "data-focus": "pin", "title": "Other draws are compared with the pinned one" })),
        isPinned && muted("Pick another draw to see what differs from this one."),
        other && [showDifferences(model.run, call, other), make("h3", {}, "All its state")],
        showStateTable("whole", [""], listState(model.run, call).map((entry) => [entry])),
      ];
    });
}
