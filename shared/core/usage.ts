import type { Runtime } from './ports/runtime.ts';
import type { LedgerRange, Stores } from './ports/stores.ts';

/** The AWS work that a run did or, locally, would have done. */
export type Usage = typeof NO_USAGE;

export const NO_USAGE = {
  transitions: 0,
  invocations: 0,
  gbSeconds: 0,
  objectWrites: 0,
  objectReads: 0,
  ledgerWrites: 0,
  ledgerReads: 0,
};

export const FUNCTION_MEMORY_MB = { page: 1024, browser: 2048, control: 1024 } as const;

// US dollars in us-east-1. The step of a 100-record page is three write units and its fingerprint one, so a
// ledger write is priced at two units.
const PRICES: Usage = {
  transitions: 0.025 / 1e3,
  invocations: 0.2 / 1e6,
  gbSeconds: 0.0000133334,
  objectWrites: 0.005 / 1e3,
  objectReads: 0.0004 / 1e3,
  ledgerWrites: (2 * 0.625) / 1e6,
  ledgerReads: 0.125 / 1e6,
};

const KINDS = Object.keys(NO_USAGE) as (keyof Usage)[];

const STORE_CALLS = ['objectWrites', 'objectReads', 'ledgerWrites', 'ledgerReads'] as const;

export function addUsage(...parts: Partial<Usage>[]): Usage {
  const sum = { ...NO_USAGE };
  for (const part of parts) for (const kind of KINDS) sum[kind] += part[kind] ?? 0;
  sum.gbSeconds = Math.round(sum.gbSeconds * 1e3) / 1e3;
  return sum;
}

export function estimateCostUsd(usage: Usage): number {
  return Math.round(KINDS.reduce((cost, kind) => cost + usage[kind] * PRICES[kind], 0) * 1e6) / 1e6;
}

export interface Meter {
  /** The runtime, with stores that count their calls. */
  runtime: Runtime;
  /** The invocation's usage so far, with the Task that called it and the Choice that follows. */
  read(): Usage;
  /** The store calls since the last `read`. */
  unread(): Partial<Usage>;
  /** Counts the calls that an earlier invocation's work made after that invocation had ended. */
  adopt(earlier: Meter): void;
}

export function startMeter(runtime: Runtime, memoryMb: number): Meter {
  const startedAt = runtime.clock.now();
  const usage = { ...NO_USAGE, transitions: 2, invocations: 1 };
  let lastRead = NO_USAGE;
  let adopted: Meter | undefined;
  return {
    runtime: { ...runtime, ...counting(runtime, usage) },
    read() {
      // Only now, since the earlier work may have gone on until a moment ago.
      if (adopted) Object.assign(usage, addUsage(usage, adopted.unread()));
      adopted = undefined;
      lastRead = { ...usage, gbSeconds: ((runtime.clock.now() - startedAt) / 1000) * (memoryMb / 1024) };
      return lastRead;
    },
    unread: () => Object.fromEntries(STORE_CALLS.map((kind) => [kind, usage[kind] - lastRead[kind]])),
    adopt(earlier) {
      adopted = earlier;
    },
  };
}

function counting({ objects, ledger }: Stores, usage: Usage): Stores {
  const count = <Result>(kind: keyof Usage, result: Result): Result => {
    usage[kind]++;
    return result;
  };
  return {
    objects: {
      address: (key) => objects.address(key),
      get: (key) => count('objectReads', objects.get(key)),
      put: (...write) => count('objectWrites', objects.put(...write)),
      replace: (...write) => count('objectWrites', objects.replace(...write)),
      folders: (prefix) => objects.folders(prefix),
      // A listing is priced as a write.
      names: (prefix) => count('objectWrites', objects.names(prefix)),
      delete: (key) => objects.delete(key),
      deleteUnder: (prefix) => count('objectWrites', objects.deleteUnder(prefix)),
    },
    ledger: {
      get: (key) => count('ledgerReads', ledger.get(key)),
      put: (...write) => count('ledgerWrites', ledger.put(...write)),
      delete: (...item) => count('ledgerWrites', ledger.delete(...item)),
      async *list<Value>(partition: string, range?: LedgerRange) {
        for await (const entry of ledger.list<Value>(partition, range)) yield count('ledgerReads', entry);
      },
    },
  };
}
