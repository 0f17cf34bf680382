import { isStateful } from '../config/job.ts';
import type { Pacer } from '../connection/pacer.ts';
import { StorageError } from '../core/errors.ts';
import { parseJson, stringifyJson } from '../core/json.ts';
import type { Handover } from '../core/ports/handover.ts';
import type { LedgerKey, Stores } from '../core/ports/stores.ts';
import type { Meter } from '../core/usage.ts';
import { paginatorFor } from '../pagination/paginators.ts';
import { prepareBatch } from './batch.ts';
import type { WalkContext } from './context.ts';
import { type FetchResult, fetchAndDecide } from './fetch.ts';
import { phaseAt } from './phases.ts';
import type { Position, Step } from './position.ts';
import { StepLog } from './step-log.ts';

// Holding two larger pages would cost more memory than the overlap is worth.
const MOST_UNPACKED_BYTES = 4 * 1024 * 1024;

interface Begun {
  /** The position that it is for, once the step that leads there is in the ledger. */
  position?: Position;
  pacer: Pacer;
  meter: Meter;
  fetched: Promise<FetchResult>;
}

/** What the invocation has besides its walk. */
export interface Invocation {
  pacer: Pacer;
  meter: Meter;
  /** Whether the lane's budgets allow another request after this page. */
  goesOn(): boolean;
}

/**
 * Fetches a walk's next page, and writes its batch, while the present one is being committed. Nothing else is written for
 * it until the present step has won its slot, so a crash costs one more request and leaves a batch that no step names.
 */
export class ReadAhead {
  /** When this invocation began the next one's request. */
  begunAt?: number;
  readonly #handover: Handover;
  readonly #context: WalkContext;
  readonly #invocation: Invocation;
  readonly #key: string;

  constructor(handover: Handover, context: WalkContext, invocation: Invocation) {
    const { address, walk, revision } = context;
    this.#handover = handover;
    this.#context = context;
    this.#invocation = invocation;
    this.#key = `${address.source}/${address.run}@${revision}/${address.stage}/${walk}`;
  }

  /** What the last invocation began to fetch for this position, if anything. Its pace and usage pass to this one. */
  async resultAt({ slot, steps }: Position): Promise<FetchResult | undefined> {
    const begun = this.#handover.take<Begun>(this.#key);
    if (begun?.position?.slot !== slot || begun.position.steps !== steps) return undefined;
    const fetched = await begun.fetched;
    this.#invocation.pacer.adopt(begun.pacer);
    this.#invocation.meter.adopt(begun.meter);
    return fetched;
  }

  /** Begins the request that follows `step`, if it may be sent now and could be sent again with no harm done. */
  begin(slot: string, step: Step, committing: Promise<Step>): void {
    const { list, runtime, address, walk, log } = this.#context;
    const { pacer, meter, goesOn } = this.#invocation;
    if (step.outcome || !step.batch || step.earlier || step.batch.bytes > MOST_UNPACKED_BYTES) return;
    if (isStateful(list) || paginatorFor(list.pagination).reader !== 'http' || pacer.isLimited || !goesOn()) return;
    // As the ledger will give it back, with no field that is undefined.
    const position = parseJson(stringifyJson(step.head)) as unknown as Position;
    const phase = phaseAt(list, position);
    if (phase.name !== 'pages') return;

    const committed = committing.then((winner) => {
      if (winner.head !== step.head) throw new StorageError('Another invocation has committed this page.');
      begun.position = position;
    });
    const held = { ...runtime, ...heldUntil(committed, runtime, log.stepKey(slot)) };
    const context = { ...this.#context, runtime: held, log: new StepLog(held, address, walk) };
    const tried = { position, last: { ...step, head: position }, failures: 0, pacer, phase };
    const fetched = fetchAndDecide(context, tried).then((result) => this.#withBatchBegun(position, result));
    const begun: Begun = { pacer, meter, fetched };
    // The next invocation meets a failure, if there is to be one.
    begun.fetched.catch(() => {});
    this.begunAt = runtime.clock.now();
    this.#handover.leave(this.#key, begun);
    this.#handover.track(committed);
  }

  #withBatchBegun(position: Position, fetched: FetchResult): FetchResult {
    const { page } = fetched;
    if (!page?.batch || page.earlier) return fetched;
    const { unpacked, write } = prepareBatch(this.#context, position, page.batch, true, this.#handover.pack);
    const written = write();
    this.#handover.track(written);
    page.batch.begun = { unpacked, write: () => written };
    return fetched;
  }
}

/** Stores that look as if the step under `pending` were committed: only a read of another item does not wait for it. */
function heldUntil(committed: Promise<void>, { objects, ledger }: Stores, pending: LedgerKey): Stores {
  const later = <Result>(call: () => Promise<Result>): Promise<Result> => committed.then(call);
  const isPending = ({ partition, sort }: LedgerKey): boolean =>
    partition === pending.partition && sort === pending.sort;
  return {
    objects: {
      ...objects,
      get: (key) => later(() => objects.get(key)),
      put: (...write) => later(() => objects.put(...write)),
    },
    ledger: {
      get: (key) => (isPending(key) ? later(() => ledger.get(key)) : ledger.get(key)),
      put: (...write) => later(() => ledger.put(...write)),
      delete: (...item) => later(() => ledger.delete(...item)),
      async *list(partition, range) {
        await committed;
        yield* ledger.list(partition, range);
      },
    },
  };
}
