import { type Json, parseJson } from '../core/json.ts';
import { linesIn } from '../dataset/blocks.ts';

/** The records of some blocks, one at a time. A row group or a file can end at any of them, and the next goes on there. */
export class Records {
  readonly #blocks: AsyncIterator<Buffer>;
  readonly #read: (line: string) => Json;
  #lines: string[] = [];
  #taken = 0;
  #isEnough: (() => boolean) | undefined;

  constructor(blocks: AsyncIterable<Buffer>, read: (line: string) => Json = parseJson) {
    this.#blocks = blocks[Symbol.asyncIterator]();
    this.#read = read;
  }

  /** Leaves the rest unread once `isEnough` says so. */
  until(isEnough: () => boolean): this {
    this.#isEnough = isEnough;
    return this;
  }

  /** Whether one can be taken without waiting for `hasMore`. */
  get isAtHand(): boolean {
    return this.#taken < this.#lines.length && !this.#isEnough?.();
  }

  async hasMore(): Promise<boolean> {
    if (this.#isEnough?.()) return false;
    while (!this.isAtHand) {
      const { done, value } = await this.#blocks.next();
      if (done) return false;
      [this.#lines, this.#taken] = [linesIn(value), 0];
    }
    return true;
  }

  take(): Json {
    return this.#read(this.#lines[this.#taken++] as string);
  }
}
