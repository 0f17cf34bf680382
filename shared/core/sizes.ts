import { MINUTE } from './time/duration.ts';

/** How a run cuts up its work. They change no result, so tests use tiny ones. */
export interface Sizes {
  /** The fewest pages in a range of a parallel walk, since each range costs one more request. */
  rangePages: number;
  /** A file of records ends at this many, or at this many bytes of gzip. */
  fileRecords: number;
  fileBytes: number;
  /** The most rows whose ids a task holds in memory at once. */
  shardRows: number;
  /** The most records in one task's work: a sheet, a group of batches or a shard. An older journal has no such limit. */
  taskRows?: number;
  /** Ledger steps that one task holds. */
  steps: number;
  /** Partitions and parents in one file of coverage. */
  scopes: number;
  /** The most objects that a task of an exchange reads, and the most that it writes. */
  fan: number;
  /** How many small files may lie side by side before they are joined. */
  smallFiles: number;
  /** Rows times columns in one task of the table. */
  tableCells: number;
  /** Branches of the Map. A new account runs ten functions at once. */
  branches: number;
  /** An invocation begins no further task after this long, well inside its 15 minutes. */
  invocationMs: number;
}

const DEFAULT_SIZES: Sizes = {
  rangePages: 4,
  fileRecords: 200_000,
  fileBytes: 16 * 1024 * 1024,
  shardRows: 1_000_000,
  taskRows: 500_000,
  steps: 2000,
  scopes: 5000,
  fan: 32,
  smallFiles: 16,
  tableCells: 100_000_000,
  branches: 8,
  invocationMs: 5 * MINUTE,
};

export function sizesOf({ sizes }: { sizes?: Partial<Sizes> }): Sizes {
  return { ...DEFAULT_SIZES, ...sizes };
}
