// What the routes under /ui/ answer: see src/server/pages/. Instants are ISO text, and lengths of
// time are microseconds.

export interface Session {
  project: string;
  /** Empty for production. */
  environment: string;
  environments: string[];
  description: string;
  version: string;
  user: string;
  role: string;
  /** As in `Pulse`, and older than any page's data. */
  state: string;
  reads_runs: boolean;
  tables: string[];
}

export interface Problem {
  message: string;
  hint?: string;
}

export interface Count {
  name: string;
  rows: number;
}

export interface Ledger {
  rows_in: number;
  kept: number;
  quarantined: number;
  dropped: number;
  duplicates: number;
  superseded: number;
  rules: Count[];
}

export interface Grid {
  columns: { name: string; type: string; numeric: boolean }[];
  rows: (string | null)[][];
  truncated: boolean;
}

export interface TableSummary {
  name: string;
  managed: boolean;
  about: string;
  rows: number | null;
  updated_at: string | null;
  ledger: Ledger | null;
  reads: string[];
  /** Of `reads`, the one whose rows it takes in; null when a query gives them. */
  from: string | null;
  /** The latest few of `source_count`. */
  sources: Count[];
  source_count: number;
  /** The rules that do not quarantine. */
  other_rules: string[];
}

export interface Alert {
  kind: string;
  table: string;
  message: string;
  run: number;
  opened_at: string;
}

export interface RunSummary {
  id: number;
  kind: string;
  status: string;
  started_at: string;
  duration: number;
  tables: number;
  /** The rows that it landed; null when they are in tables that the caller may not read. */
  rows_in: number | null;
  quarantined: number;
}

export interface Fault {
  table: string;
  /** An alert's, or "damaged", or "behind". */
  kind: string;
  /** Empty when the caller may not read it. */
  message: string;
  run: number;
  /** The table whose fault this one is behind for. */
  cause: string | null;
}

export interface Health {
  /** Each table's worst first. */
  faults: Fault[];
}

export interface Pulse {
  /** Changes whenever a page's data may have. */
  state: string;
  refused_edit: Problem | null;
}

export interface Overview {
  tables: TableSummary[];
  alerts: Alert[];
  /** Newest first. */
  runs: RunSummary[];
  /** The last run failed or set a file aside, and the cause has gone since. */
  resolved: boolean;
  /** Silver's ledgers can be added up, as no row passes through two of its tables. */
  judges_rows_once: boolean;
}

export interface Cost {
  month: string;
  runs: number;
  wall_time: number;
  cost: number;
  currency: string | null;
  budget: number | null;
}

export interface ColumnName {
  table: string;
  column: string;
}

export interface Column {
  name: string;
  type: string;
  doc: string;
  from: ColumnName[];
  feeds: ColumnName[];
  personal: boolean;
}

export interface Storage {
  /** The role may read only a part of the table, and is told its rows alone. */
  partial?: true;
  rows: number;
  files: number;
  bytes: number;
  partition_by: string[];
  partition_count: number;
  partitions: { label: string; files: number; rows: number; bytes: number }[];
  snapshot_count: number;
  snapshots: {
    id: string;
    at: string;
    operation: string;
    current: boolean;
    added: number;
    removed: number;
  }[];
}

export interface Table {
  name: string;
  question: string;
  description: string;
  footnotes: string[];
  has_quality: boolean;
  has_charts: boolean;
  definition: { file: string; text: string }[];
  columns: Column[];
  reads: string[];
  feeds: string[];
  storage: Storage | null;
  snippets: { engine: string; code: string }[];
}

export interface ColumnProfile {
  name: string;
  nulls: number;
  distinct: number;
  min: string | null;
  max: string | null;
  histogram: number[];
}

export interface Profile {
  rows: number;
  profiled: number;
  columns: ColumnProfile[];
}

export interface ChartData {
  type: "bar" | "line" | "heatmap" | "figures";
  title: string;
  measure: string;
  x_name: string;
  series_name: string;
  order: "rank" | "time" | "value";
  x_total: number;
  series_total: number;
  x: string[];
  /** Rows that have no place on the axis, as their time is NULL or infinite. */
  unplaced?: number;
  /** `texts` has every digit, where a value may not. */
  series: { name: string; values: (number | null)[]; texts?: (string | null)[] }[];
}

export interface Charts {
  built: boolean;
  footnotes: string[];
  charts: ChartData[];
  problems: Problem[];
}

export interface Rule {
  name: string;
  description: string;
  when: string;
  outcome: "quarantine" | "drop" | "flag" | "fix" | "fail";
  rows: number;
}

/** What one run took in, or several that follow each other. */
export interface Bar {
  first: number;
  last: number;
  at: string;
  ledger: Ledger;
}

export interface Quality {
  table: string;
  total: Ledger;
  rules: Rule[];
  /** Oldest first. */
  bars: Bar[];
  /** The time that each bar covers; 0 when it is one run. */
  grain: number;
  /** The runs that counted every row again, and have no bar. */
  recounts: number[];
  reads_quarantine: boolean;
}

export interface Load {
  id: number;
  table: string;
  source: string;
  rows: number;
  bytes: number;
  sha256: string;
  run: number;
  undone: boolean;
}

export interface Caught {
  table: string;
  count: number;
  grid: Grid;
  loads: Load[];
  /** For each quarantined row, whether a later row of its key is kept. */
  resolved: boolean[];
  /** The columns that each rule's condition comes from. */
  suspects: { rule: string; column: string }[];
}

export interface Step {
  table: string;
  action: string;
  reason: string;
  start: number;
  duration: number;
  bytes_written: number;
  moved_to_silver: number;
  moved_to_quarantine: number;
  ledger: Ledger | null;
}

export interface Run extends RunSummary {
  engine: string;
  error: string;
  notices: string[];
  cpu_time: number;
  peak_memory: number;
  last: number;
  steps: Step[];
  loads: Load[];
  load_count: number;
}

export interface TableColumns {
  name: string;
  columns: string[];
}

export interface Answer {
  grid: Grid;
  /** No answer holds more. */
  most_rows: number;
  duration: number;
  files_read: number;
  files_total: number;
}

export interface TableDiff {
  table: string;
  new: boolean;
  key: string[];
  rows_before: number;
  rows_after: number;
  rows_added: number;
  rows_removed: number;
  rows_changed: number;
  columns: {
    name: string;
    type_before: string | null;
    type_after: string | null;
    rows_changed: number;
  }[];
  rules: { name: string; before: number; after: number }[];
  samples: Record<string, Grid>;
}

export interface Diff {
  environment: string;
  behind: boolean;
  tables: TableDiff[];
}
