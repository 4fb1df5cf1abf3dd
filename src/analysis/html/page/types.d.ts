// The data that src/analysis/html/*.c write. Times are nanoseconds since the recording began.

declare const Dygraph: any;

type Content = Node | string | null | false | undefined;
/** An object is unknown; with `about`, it is an estimate. */
type Cell = number | string | boolean | null | { reason: string; about?: number };

/** Rows as arrays, of which trailing nulls are left out. */
interface Packed { fields: string; rows: any[][] }

interface Column { name: string; unit?: string; detail?: boolean }
interface Table { name: string; columns: Column[]; rows: Cell[][]; total: number; notes: [string, Cell][] }
interface Counter { name: string; title: string; unit: string; description: string; equation: string }
interface Test { title: string; unit: string; equation: string; above: boolean; threshold: number }
interface Rule { name: string; title: string; advice: string; source?: { title: string; url: string }; cases: Test[][] }
interface Evidence { rule: number; case: number; values: number[]; texts: string[] }

interface Finding {
  evidence: Evidence; place: "totals" | "frames" | "draws";
  share: number | null; count: number; process: number; frame: number; call: number;
}

interface Bottleneck {
  name: string; title: string; extent: string; evidence: string; detail: string; advice: string;
  stutter: boolean; process: number; frame: number; units: Finding[];
}

/** An unknown value is an array that holds its reason, as an index into `strings`. */
interface Measure { values?: (number | [number])[]; flags?: string[]; evidence: Evidence[] }

/** Its times are those of its ordinary frames. */
interface Scene {
  number: number; kind: "start-up" | "loading" | "steady"; main: boolean; process: number; window: number;
  first: number; last: number; count: number;
  median: number | null; p99: number | null; worst: number | null; stutters: number;
}

interface Frame {
  process: number; number: number; start: number; duration: number; gpu: number | null;
  gl: number; swap: number; profiler: number; program: number; count: number; usual: number;
  stutter: number; unfinished: number; whole: number; partial: number; rules: number[];
  /** A scene's number. */
  scene: number | null; window: number; otherWindows: number;
  /** `estimated` is of the GPU time. */
  detailed: number; light: number; ordinary: number; estimated: number;
  /** What, excess time, whether on the GPU, how many frames earlier the work was issued. */
  causes: [number, number, number, number][];
  /** What, count, CPU time, GPU time, whether that is estimated. */
  cells: [number, number, number, number | null, number][];
  /** An index into `sets`, for the measure's values. */
  set: number | null;
  measure: Measure | null;
  calls: Call[];
}

/**
 * Function, scope, gap, doubt, pass, shader, target, upload and batchGap are indexes into `strings`.
 * Sums, of `count` calls, have no number. Nor have runs, whose count is 0: they have the GPU time of calls `inRun`.
 */
interface Call {
  frame: number; number: number | null; function: number; thread: number; start: number;
  cpu: number | null; scope: number; count: number | null; gpu: number | null; doubt: number | null; inRun: number | null;
  gpuStart: number | null; gap: number | null; shader: number | null; target: number | null;
  pass: number | null; pixels: number | null; upload: number | null;
  batch: number | null; batchGap: number | null; set: number | null; measure: Measure | null;
}

interface Span {
  start: number; duration: number; name: string; category?: string;
  args?: Record<string, Cell>; flags?: string[];
  color?: string; pick?: () => void; depth?: number;
}

/** `busy` is the percentage of each `step` that spans too short to keep take up. */
interface Track {
  name: string;
  unit: string;
  /** Each holds until the next. */
  points: [number, number | null][];
}

interface Lane { name: string; spans: Span[]; step?: number; busy?: number[] }

interface Run {
  name: string; facts: Record<string, string>; flags: string[]; missing: string[]; summarised: string[];
  ended: string | null; kept: string | null; advice: string | null; ranges: { start: number; end: number }[];
  rules: Rule[]; findings: Finding[]; gaps: { rule: number; command: string | null }[];
  bottlenecks: Bottleneck[]; verdict: string | null; usual: string; unexplained: string; lacksCalls: boolean;
  counters: Counter[]; strings: string[];
  scenes: Scene[]; sets: { name: string; counters: Counter[] }[];
  frames: Packed; calls: Packed;
  scopes: { path: string; measure: Measure }[];
  shaders: Record<string, { label: string | null; source: string | null }>;
  threads: Record<string, string>;
  lanes: Lane[];
  samples: { start: number; end: number; values: (number | null)[] }[];
  /** An engine's own values, and the counters of its telemetry. */
  tracks: Track[];
  tables: Table[];
}

interface Page { runs: Run[]; comparison?: Table }

/** A run, unpacked, and the means by which its parts follow each other. */
interface View {
  run: Run; frames: Frame[]; calls: Call[]; scenes: Map<number | null, Scene>;
  pick(frame: Frame, call?: Call): void;
  listeners: ((frame: Frame, call?: Call) => void)[];
  /** Called once the run's elements are in the document and have a size. */
  starters: (() => void)[];
}
