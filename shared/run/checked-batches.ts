import type { Runtime } from '../core/ports/runtime.ts';
import { sizesOf } from '../core/sizes.ts';
import type { ListAddress } from '../walk/step-log.ts';

/** The batches that have just passed their check, so that publishing in the same process need not read them again. */
export class CheckedBatches {
  readonly #bodies = new Map<string, Buffer>();
  #room: number;

  constructor(mostBytes: number) {
    this.#room = mostBytes;
  }

  /** A run that is too large for one part keeps none. */
  keep(key: string, body: Buffer): void {
    this.#room -= body.length;
    if (this.#room >= 0) this.#bodies.set(key, body);
    else this.#bodies.clear();
  }

  take(key: string): Buffer | undefined {
    const body = this.#bodies.get(key);
    this.#bodies.delete(key);
    return body;
  }
}

/** A process keeps those of one stage of one run. */
export function checkedBatches(runtime: Runtime, { source, run, stage }: ListAddress): CheckedBatches {
  const create = (): CheckedBatches => new CheckedBatches(sizesOf(runtime).fileBytes);
  return runtime.warm.keep('checked-batches', `${source}/${run}/${stage}`, create);
}
