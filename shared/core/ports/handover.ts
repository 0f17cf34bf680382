import { packMemberAside } from '../gzip.ts';

/**
 * Work that one invocation begins for the next, while its own write goes to the disk. Only a process that keeps running
 * between invocations can have one: Lambda freezes its own, and may give the next invocation to another.
 */
export class Handover {
  /** Packs a batch without holding up this thread. */
  readonly pack: (bytes: Buffer) => Promise<Buffer>;
  readonly #left = new Map<string, unknown>();
  readonly #writes = new Set<Promise<unknown>>();

  constructor(pack: Handover['pack'] = packMemberAside) {
    this.pack = pack;
  }

  leave(key: string, work: unknown): void {
    this.#left.set(key, work);
  }

  /** Whoever takes up the work meets the write's failure. */
  track(write: Promise<unknown>): void {
    this.#writes.add(write);
    const forget = (): boolean => this.#writes.delete(write);
    write.then(forget, forget);
  }

  take<Work>(key: string): Work | undefined {
    const work = this.#left.get(key);
    this.#left.delete(key);
    return work as Work | undefined;
  }

  /** Resolves once the writes that are under way have ended. */
  async written(): Promise<void> {
    await Promise.allSettled(this.#writes);
  }
}
