// The data that src/analysis/html/*.c write. Times are nanoseconds since the recording began.

declare const Dygraph: any;

type Content = Node | string | null | false | undefined | 0 | Content[];
/** An object is unknown, or with an empty reason does not apply; with `about`, it is an estimate. */
type Cell = number | string | boolean | null | { reason: string; about?: number };

/** Rows as arrays, of which trailing nulls are left out. */
interface Packed { fields: string; rows: any[][] }

interface Column { name: string; unit?: string; detail?: boolean }
/** If it had to be shortened from `total` rows, it has the `extremes` lowest and highest of each column. */
interface Table { name: string; columns: Column[]; rows: Cell[][]; total?: number; extremes?: number; notes: [string, Cell][] }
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
  /** What it names. The pass may be empty, and a whole one has no kind. */
  pass: string; function: string | null; kind: string | null; shader: string | null;
  /** A sentence on where it is in the program, which may be empty. */
  site: string; siteFunction: string | null;
  /** An index into `experiments`, or the command that would make one. */
  experiment: number | null; command: string | null;
}

/** An unknown value is an array that holds its reason, as an index into `strings`. */
interface Measure { values?: (number | [number])[]; flags?: string[]; evidence: Evidence[] }

/** Its times are those of its ordinary frames. */
interface Scene {
  number: number; kind: "start-up" | "loading" | "steady"; main: boolean; process: number; window: number;
  first: number; last: number; count: number;
  mean: number | null; median: number | null; p99: number | null; worst: number | null; stutters: number;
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
 * Function, scope, kind, gap, doubt, pass, shader, target, upload, batchGap, stateGap and features are indexes into `strings`.
 * Sums, of `count` calls, have no number. Nor have runs, whose count is 0: they have the GPU time of calls `inRun`.
 * A command that a Vulkan queue has `executed` is no call, and starts when it was submitted. One with a count of 0 and a
 * measure only holds the counters of the draws after it that are `countedWithOthers`. The page makes it their `holder`.
 */
interface Call {
  frame: number; number: number | null; function: number; thread: number; start: number;
  cpu: number | null; scope: number; count: number | null; kind: number | null; gpu: number | null; doubt: number | null; inRun: number | null;
  gpuStart: number | null; gap: number | null; shader: number | null; target: number | null;
  pass: number | null; pixels: number | null; upload: number | null;
  stack: number | null; state: number | null; stateGap: number | null; features: number | null;
  batch: number | null; batchGap: number | null; set: number | null; measure: Measure | null;
  executed: number | null; countedWithOthers: number | null; holder: Call | null;
}

interface Span {
  start: number; duration: number; name: string; category?: string;
  args?: Record<string, Cell>; flags?: string[];
  /** Of a Vulkan submission: the start of its commands. */
  submitted?: number;
  /** The timeline adds these. `holes` are the batches that interrupted it. */
  color?: string; depth?: number; frame?: Frame; call?: Call; isEstimate?: boolean; holes?: Span[];
}

interface Track {
  name: string;
  unit: string;
  /** Each holds until the next. */
  points: [number, number | null][];
}

/** A time in which a lane is not the whole story. */
interface Stretch { start: number; end: number; text: string }

/** `busy` is the percentage of each `step` that spans too short to keep take up. The timeline adds what follows it. */
interface Lane { name: string; spans: Span[]; step?: number; busy?: number[]; stretches?: Stretch[]; rowCount?: number }

/** Each value is a name, a text, and perhaps the costly feature that it stands for. */
interface StateGroup { title: string; values: [string, Cell, string?][] }

/** The size is the target's. The PNG is in base64. */
interface Picture {
  process: number; frame: number; scene: number | null; pass: string; call: number; ofDraw: boolean; depth: boolean;
  width: number; height: number; changed: number; png?: string; reason?: string;
}

/** The innermost first: function and description, as indexes into `strings`, and `enum location_role`. */
interface Stack { site: number | null; truncated: boolean; locations: [number, number | null, number | null][] }

/** Each node has its parent, which comes earlier, its whole and its own time over all `frames`, and a location as above. */
interface Flame {
  frames: number; samples: number; estimated: number; nodes: [number | null, number, number, number, number | null, number | null][];
}

/** In percent. With a reason, it is unknown. */
interface Gain { name: string; reason?: string; gain?: number; low?: number; high?: number; meaning?: string; obstacle?: string | null }
interface Experiment { title: string; verdict: string; paced: boolean; abandoned: boolean; changes: Gain[] }

interface Run {
  /** If it is `transient`, no file has that name. */
  name: string; transient: boolean; facts: Record<string, string>; flags: string[]; missing: string[]; summarised: string[];
  /** `last` is the frame in which the program ended. */
  exited: boolean; last?: { process: number; frame: number };
  ended: string | null; kept: string | null; advice: string | null; ranges: { start: number; end: number }[];
  rules: Rule[]; findings: Finding[]; gaps: { rule: number; command: string | null }[];
  bottlenecks: Bottleneck[]; verdict: string | null; usual: string; unexplained: string; lacksCalls: boolean;
  counters: Counter[]; strings: string[];
  scenes: Scene[]; sets: { name: string; counters: Counter[] }[];
  frameCount: number; frames: Packed; calls: Packed;
  scopes: { path: string; measure: Measure }[];
  shaders: Record<string, { label: string | null; source: string | null }>;
  threads: Record<string, string>;
  lanes: Lane[];
  /** Of the set `sampled`. A gap has no values. With `ownContexts`, the time between two samples is idle. */
  samples: { start: number; end: number; lost: number; values?: (number | null)[] }[];
  /** These three are there only if there are samples. */
  sampled: number; ownContexts: boolean;
  /** Whether each counter grows with the time that it is taken over. */
  counts: number[];
  /** An engine's own values, and the counters of its telemetry. */
  tracks: Track[];
  tables: Table[];
  /** A state is its groups. */
  states: number[][]; stateGroups: StateGroup[];
  pictures: Picture[]; experiments: Experiment[]; stacks: Stack[];
  /** By keys such as "cpu scene 2", "gpu stutters 2", "cpu frame 7" and "cpu stutter 7", where 7 is an index into the frames. */
  flames: Record<string, Flame>;
  /** The watched lines of OpenCL kernels, and the whole of their files, as indexes into `strings`. */
  lines: Table; listings: { kernel: number; file: number; text: number | null }[];
}

/** One run of a comparison. The figures are of its main scene, and the points are frames' numbers and times. */
interface Outline {
  name: string; side: number; median: number | null; p99: number | null; count: number | null; stutters: number | null;
  points?: [number, number][];
}

interface Page { runs: Run[]; comparison?: Table; outlines?: Outline[] }

// The rest is the page's own.

interface Model { run: Run; frames: Frame[]; calls: Call[]; scenes: Map<number | null, Scene> }

/** `calls` are those of the `group`, such as a pass, or else of the frame. */
interface Picked {
  model: Model; run: Run; scene?: Scene; frame?: Frame; by: string; group: string | null; calls: Call[]; call?: Call;
}

/** To the keys of the address. */
type Changes = Record<string, string | number | null>;

/** One with a unit holds numbers. `show` replaces the usual look of the cell, whose text is still what a search finds. */
interface GridColumn<T> {
  name: string; about?: string; unit?: string | ((row: T) => string); width?: string;
  cell(row: T): Cell; show?(row: T): Content;
}

interface GridOptions<T> {
  /** The name is for the address, the label for people. */
  name: string; label: string; columns: GridColumn<T>[]; rows: T[];
  /** Of rows, if the page lacks some. */
  total?: number;
  /** A column's name; with a "-" before it, descending. */
  sort?: string;
  picked?(): T | undefined;
  /** `pick` changes what is beside the table, so the arrows do it too. `open` leads away, at a click or Enter. */
  pick?(row: T): Changes; open?(row: T): Changes | undefined;
  /** A selector: where Enter takes the focus. */
  next?: string;
  /** More text for the search, and the row's style. */
  about?(row: T): string; look?(row: T): string;
  controls?: Content; rowHeight?: number;
  /** It takes the focus when its view opens; it has little room; it has no search. */
  isHome?: boolean; isNarrow?: boolean; isPlain?: boolean;
}
