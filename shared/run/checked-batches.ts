import type { Runtime } from '../core/ports/runtime.ts';
import { reclaim } from '../core/reclaim.ts';
import { type Sizes, sizesOf } from '../core/sizes.ts';
import type { ListAddress } from '../walk/step-log.ts';
import type { BatchFile } from '../walk/stored-batch.ts';

// The process does not give back the memory of small buffers, so a pile of them would raise its peak for good.
const MOST_GARBAGE_BYTES = 12 * 1024 * 1024;

/** The batches that have just passed their check, so that publishing in the same process need not read them again. */
export class CheckedBatches {
  readonly #bodies = new Map<string, Buffer>();
  readonly #room: { records: number; bytes: number };
  #droppedBytes = 0;

  constructor({ fileRecords, fileBytes }: Sizes) {
    this.#room = { records: fileRecords, bytes: fileBytes };
  }

  /** A run that is too large for one part keeps none. */
  keep({ key, records }: BatchFile, body: Buffer): void {
    this.#room.records -= records;
    this.#room.bytes -= body.length;
    if (this.#room.records >= 0 && this.#room.bytes >= 0) this.#bodies.set(key, body);
    else this.#drop(body);
  }

  #drop(body: Buffer): void {
    this.#bodies.clear();
    this.#droppedBytes += body.length;
    if (this.#droppedBytes < MOST_GARBAGE_BYTES) return;
    reclaim(this.#droppedBytes);
    this.#droppedBytes = 0;
  }

  take(key: string): Buffer | undefined {
    const body = this.#bodies.get(key);
    this.#bodies.delete(key);
    return body;
  }
}

/** A process keeps those of one stage of one run. */
export function checkedBatches(runtime: Runtime, { source, run, stage }: ListAddress): CheckedBatches {
  const create = (): CheckedBatches => new CheckedBatches(sizesOf(runtime));
  return runtime.warm.keep('checked-batches', `${source}/${run}/${stage}`, create);
}
