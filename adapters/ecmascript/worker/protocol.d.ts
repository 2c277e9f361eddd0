// The messages of the worker. `src/vitest/protocol.rs` is the other side of those to and from the adapter.

/** The first message from the adapter. */
export interface Settings {
  root: string;
  scratch: string;
  /** The real folder of the project's vitest. */
  vitest: string;
  major: number;
  /** Absolute files and folders. */
  tests: string[];
  args: string[];
  /** The ids of tests to leave out. */
  skip: string[];
  /** The files of sealed tests, each of which must be accounted for. */
  sealed: string[];
  /** For each test file with proposed tests in it, its text. */
  candidates: Record<string, string>;
  /** The text of each module, in which each function notes its number in `__sm_entered__`. */
  marked: Record<string, string>;
  measures: boolean;
  cache: string | null;
  /** Where `sm doctor --fix` puts an instrumenter. */
  tools: string;
}

export interface ModuleText {
  file: string;
  text: string;
  language: string;
}

export interface Mutant {
  file: string;
  /** The scratch file that holds the mutated module. */
  text: string;
  /** What the mutated module sets `__sm_ran__` to. */
  stamp: number;
}

/** The name of a vitest project, and a test file in it. */
export type FileName = [project: string, file: string];

/** `known` holds the files that need not run, each as the JSON of its `FileName`. */
export type MeasureAssignment = { assignment: "measure"; modules: ModuleText[]; seed: string; known: string[] };
export type ObstacleAssignment = { assignment: "find-obstacle"; file: FileName };
export interface RunAssignment {
  assignment: "run";
  files: FileName[] | null;
  /** The ids of the tests to run, if not all that the files hold. */
  only: string[] | null;
  stays: boolean;
  /** Whether to serve the marked modules. */
  marks: boolean;
  mutant: Mutant | null;
  /** For `Math.random`, unless that is left to chance. */
  seed: string | null;
}
export type Assignment = MeasureAssignment | ObstacleAssignment | RunAssignment;

/** The SDK's `RunReport`. The adapter finds out by itself whether the mutant was loaded. */
export interface RunReport {
  end: "passed" | "failed" | "crashed" | "not-selected" | "fault";
  test: string | null;
  file?: string;
  detail: string;
  ran: number;
}

/** The statements and the functions of each module that ran, by Istanbul's indexes. */
export type Hits = Record<string, { s: number[]; f: number[] }>;

/** Where a module's statements and functions are, in bytes. */
export interface ModuleMap {
  statements: number[][];
  functions: { name: string; start: number; body: number[] }[];
  /** The first bytes of the statements that the project's hints leave in. */
  counted: number[];
}

export interface Thrown {
  message: string;
  expected: string;
  actual: string;
  stack: string;
}

export interface Measurement {
  maps: Record<string, ModuleMap | { unreadable: string }>;
  results: (FileReport & { project: string; file: string; sharesModules: boolean; isKnown?: boolean })[];
  unhandled: Thrown[];
  atLoad: Hits;
  isSerial: boolean;
  tools: string[];
  read: string[];
  /** What Vite looked for and listed, to resolve imports. */
  sought: string[];
  listed: string[];
  memory: number;
}

export type Problem = "no-instrumenter" | "browser" | "project" | "fault";

/** What the coordinator tells the adapter. */
export type ToAdapter =
  | { event: "ready"; warnings: string[] }
  | { event: "test"; id: string | null }
  | ({ event: "measured" } & Measurement)
  | { event: "obstacle"; obstacle: string | null }
  | { event: "done"; report: RunReport; entered?: { test: string | null; functions: number[] }[]; memory: number }
  | { event: "problem"; problem: Problem; detail: string };

/** What a run of one test file is for. */
export interface Purpose {
  measures?: boolean;
  mutant?: Mutant;
  only?: string[] | null;
  /** Whether the worker should wait for another file afterwards. */
  stays?: boolean;
  seed?: string | null;
}

/** What the coordinator tells a test worker. */
export interface FileAssignment extends Purpose {
  file: string;
  absolute: string;
  skip: string[];
  sealed: string[];
  hasCandidates: boolean;
  /** Whether a file before it has failed, so that its own tests need not run. */
  isNeedless: boolean;
}

export interface TestResult {
  /** Its place in the file, as the index of each suite around it and then its own. */
  path: number[];
  titles: string[];
  status: "passed" | "failed" | "skipped";
  isKeptFromRunning: boolean;
  error?: Thrown;
  seconds: number;
  line?: number;
  tags: string[];
}

/** How the run of one test file went. */
export interface FileReport {
  error?: Thrown;
  /** The test that failed. */
  path?: number[];
  ran?: number;
  isCrashed?: boolean;
  isFault?: boolean;
  /** The marked functions that each test entered. Those of no test were entered between two. */
  entered?: { test: number[] | null; functions: number[] }[];
  // From a worker that stays.
  /** What the file left behind, if anything. */
  residue?: string;
  isWorn?: boolean;
  // From the baseline.
  tests?: TestResult[];
  coverage?: { test: number[] | null; hits: Hits }[];
  isExclusive?: boolean;
  startsProcesses?: boolean;
  startsThreads?: boolean;
  read?: string[];
  sought?: string[];
  listed?: string[];
  seconds?: number;
}

/** What a test worker tells the coordinator. */
export type FromWorker =
  { event: "hello"; file: string } | { event: "test"; path: number[] } | ({ event: "done" } & FileReport);
