// The messages of the worker. `src/runner/protocol.rs` is the other side of those to and from the adapter.

/** The first message from the adapter. */
export interface Settings {
  /** What the paths of test files count from. */
  root: string;
  /** The folder of the package whose tests this process runs: the root, or one package of a workspace. */
  home: string;
  /** The packages inside that one which have runners of their own. */
  otherHomes: string[];
  /** The root, and the homes of all the processes of the session. */
  homes: string[];
  scratch: string;
  /** A folder in `scratch` for this process alone. */
  work: string;
  runner: "vitest" | "jest" | "mocha" | "node:test";
  /** The runner's real folder. */
  runnerFolder: string;
  major: number;
  /** Absolute files and folders. */
  tests: string[];
  args: string[];
  /** For the processes of Mocha and node:test. */
  nodeOptions: string[];
  /** node:test's files, which no process of its own is asked for. */
  files: string[];
  /** The ids of tests to leave out. */
  skip: string[];
  /** The files of sealed tests, each of which must be accounted for. */
  sealed: string[];
  /** For each test file with proposed tests in it, its text. */
  candidates: Record<string, string>;
  measures: boolean;
  /** Whether it must wait before it reads any of the project's files. */
  isEarly: boolean;
  cache: string | null;
  /** What stands for `/` in the sandbox. */
  sandbox: string;
  /** Where `sm doctor --fix` puts an instrumenter. */
  tools: string;
}

export interface ModuleText {
  file: string;
  /** Its text. Every second piece is a script, and those around are a component's markup, or empty. */
  pieces: string[];
  language: string;
}

export interface Mutant {
  file: string;
  /** The scratch file that holds the mutated module. */
  text: string;
  /** The number in the mark that the mutated module makes. */
  stamp: number;
}

/** The name of one of the runner's projects, and a test file in it. */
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
  mutant: Mutant | null;
  /** Whether the global set-up gets the mutant too. The process must then be new. */
  isInSetUp: boolean;
  /** For `Math.random`, unless that is left to chance. */
  seed: string | null;
}
/** With `set-up`, the adapter asks which modules the global set-up loads. */
export type Assignment = { assignment: "set-up" } | MeasureAssignment | ObstacleAssignment | RunAssignment;

/** The SDK's `RunReport`. The adapter finds out by itself whether the mutant was loaded. */
export interface RunReport {
  end: "passed" | "failed" | "crashed" | "not-selected" | "fault";
  test: string | null;
  detail: string;
  ran: number;
  turns: number;
}

/** The marks that were heard in one test, or else between two. */
export interface Stretch {
  test: number[] | null;
  marks: string[];
}

/** Where a module's statements and functions are, in bytes. */
export interface ModuleMap {
  /** One that has no mark is null. */
  statements: (number[] | null)[];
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

export interface FilesUsed {
  /** The project's modules that the runner has loaded. */
  loaded: string[];
  read: string[];
  /** What it looked for and listed, to resolve imports. */
  sought: string[];
  listed: string[];
}

export interface Measurement extends FilesUsed {
  /** In the order of the assignment's modules. */
  maps: (ModuleMap | { unreadable: string })[];
  results: (FileReport & { project: string; file: string; sharesModules: boolean; isKnown?: boolean })[];
  unhandled: Thrown[];
  /** The marks of the global set-up. */
  atLoad: string[];
  unseen?: string;
  tools: string[];
  memory: number;
}

export type Problem = "no-instrumenter" | "browser" | "project" | "fault";

/** What the coordinator tells the adapter. */
export type ToAdapter =
  | { event: "waiting"; seconds: number }
  | { event: "keep" | "ending" }
  | { event: "ready"; warnings: string[]; isSerial: boolean }
  | { event: "test"; id: string | null }
  | ({ event: "measured" } & Measurement)
  | { event: "set-up"; loaded: string[] }
  | { event: "obstacle"; obstacle: string | null }
  | { event: "done"; report: RunReport; memory: number; isWorn: boolean }
  | { event: "problem"; problem: Problem; detail: string };

export interface TestFile {
  project: string;
  /** From the root. */
  file: string;
  absolute: string;
  /** What the runner knows it by. */
  spec: any;
  /** Whether it runs in one worker with the other files of its project. */
  sharesModules: boolean;
  /** Files of one kind can share a worker. Those of none cannot. */
  workerKind?: string;
}

/** What the coordinator needs of a test runner. */
export interface Runner {
  files: TestFile[];
  /** How these runs differ from the user's own. */
  warnings: string[];
  /** Whether the project runs its files one at a time, or has a global set-up that two runs might fight over. */
  isSerial: boolean;
  /** Why some tests load every module out of sight, if they do. */
  unseen?: string;
  /** Whether Node itself will import a global set-up. */
  importsSetUp?: boolean;
  /** Whether the tests have left something in this very process that cannot be put back. */
  isWorn?: boolean;
  /** Whether it writes the served texts into their files, so that no loader needs them. */
  isApart?: boolean;
  /** Whether the project has chosen the order of `files`. */
  isOrdered?: boolean;
  /** Runs the project's global set-up. It is called once, before any file runs. */
  setUp(): Promise<void>;
  /** Has `text` loaded in place of `file`. With no text, it goes back to the file itself. */
  serve(file: string, text: string | undefined): void;
  /** Runs files of one project as the runner does by itself. */
  runAnew(
    files: TestFile[],
    purpose: Purpose,
  ): Promise<{ ran: { file: TestFile; report: FileReport }[]; unhandled: Thrown[] }>;
  /** Runs a file in a process that has run others. */
  runWarm(file: TestFile, purpose: Purpose): Promise<FileReport>;
  filesUsed(): FilesUsed;
  /** Keeps `runAnew` from starting more files. */
  cancel(): void;
  /** Runs the project's global teardown. */
  close(): Promise<void>;
}

/** Called as each test starts, and after the last of a file. */
export type OnTest = (file: TestFile, path: number[] | undefined) => void;
/** `beforeProject` must be awaited once the runner is loaded, and before any file of the project is read. */
export type Load = (settings: Settings, onTest: OnTest, beforeProject: () => Promise<void>) => Promise<Runner>;

/** What a run of one test file is for. */
export interface Purpose {
  measures?: boolean;
  mutant?: Mutant;
  only?: string[] | null;
  /** Whether the worker should wait for another file afterwards. */
  stays?: boolean;
  seed?: string | null;
}

/** What the process that runs a test file is told. */
export interface FileAssignment extends Purpose {
  project: string;
  file: string;
  absolute: string;
  skip: string[];
  sealed: string[];
  hasCandidates: boolean;
  sandbox: string;
  /** Whether a file before it has failed, so that its own tests need not run. */
  isNeedless: boolean;
  isApart?: boolean;
}

export interface TestResult {
  /** Its place in the file, as the index of each suite around it and then its own. */
  path: number[];
  titles: string[];
  /** Its file, where several run together. */
  file?: string;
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
  /** How often the loops beside the mutant have turned. */
  turns?: number;
  // From a worker that stays.
  /** What the file left behind that could not be put back. */
  residue?: string;
  /** How many hooks it got from libraries, and how many of theirs it did not get. */
  hooks?: { given: number; withheld: number };
  isWorn?: boolean;
  /** Whether it has loaded no library yet. */
  isAsNew?: boolean;
  // From the baseline.
  stretches?: Stretch[];
  tests?: TestResult[];
  isExclusive?: boolean;
  startsProcesses?: boolean;
  isOpaque?: boolean;
  /** The modules that Node itself has loaded, here or in a child. */
  loaded?: string[];
  read?: string[];
  sought?: string[];
  listed?: string[];
  seconds?: number;
}

/** What one of vitest's workers tells the coordinator. */
export type FromWorker = { event: "hello"; file: string; progress: string } | ({ event: "done" } & FileReport);
