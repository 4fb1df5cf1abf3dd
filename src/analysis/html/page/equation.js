/* Postfix equations in ordinary notation. */

/**
 * Each operator's sign, and how tightly it binds.
 * @type {Map<string, [string, number]>}
 */
const OPERATORS = new Map([
  ["||", ["or", 1]], ["&&", ["and", 2]], ["==", ["=", 3]], ["UGT", [">", 3]], ["UGTE", ["≥", 3]], ["ULT", ["<", 3]],
  ["ULTE", ["≤", 3]], ["OR", ["|", 4]], ["AND", ["&", 5]], ["<<", ["<<", 6]], [">>", [">>", 6]],
  ["UADD", ["+", 7]], ["FADD", ["+", 7]], ["USUB", ["−", 7]], ["FSUB", ["−", 7]],
  ["UMUL", ["×", 8]], ["FMUL", ["×", 8]], ["FDIV", ["/", 8]],
]);
const TIGHTEST = 9;
const RAW_NAMES = new Map([["GPU_TIME", "timestamp ticks"], ["GPU_CLOCK", "clock cycles"]]);

/** @typedef {{content: Content, binding: number}} Term */

/** @param {Term} term @param {number} binding @returns {Content} */
function bracket(term, binding) {
  return term.binding < binding ? ["(", term.content, ")"] : term.content;
}

/** @param {string} operator @param {Term} left @param {Term} right @returns {Term} */
function combineTerms(operator, left, right) {
  if (operator === "UDIV") {
    return { content: ["⌊", bracket(left, 8), " / ", bracket(right, TIGHTEST), "⌋"], binding: TIGHTEST };
  }
  const infix = OPERATORS.get(operator);
  if (!infix) {
    return { content: [`${operator.slice(1).toLowerCase()}(`, left.content, ", ", right.content, ")"], binding: TIGHTEST };
  }
  const [sign, binding] = infix;
  return { content: [bracket(left, binding), ` ${sign} `, bracket(right, binding + 1)], binding };
}

/** @param {string} equation @param {(name: string) => Content} showName */
function showEquation(equation, showName) {
  /** @type {Term[]} */
  const stack = [];
  for (const token of equation.split(/\s+/).filter(Boolean)) {
    if (token !== "READ" && !OPERATORS.has(token) && !/^(UDIV|[UF]M(IN|AX))$/.test(token)) {
      stack.push({ content: token.startsWith("$") ? showName(token.slice(1)) : token, binding: TIGHTEST });
      continue;
    }
    const [left, right] = stack.splice(-2);
    if (!right) {
      return code(equation);
    }
    stack.push(token !== "READ" ? combineTerms(token, left, right) :
      { content: RAW_NAMES.get(String(left.content)) || `${left.content}${right.content}`, binding: TIGHTEST });
  }
  return stack.length === 1 ? make("code", {}, stack[0].content) : code(equation);
}
