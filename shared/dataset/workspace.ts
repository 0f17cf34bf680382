import pMap from 'p-map';
import { decodeJson, encodeJson, readRequired } from '../core/ports/store-operations.ts';
import type { ObjectStore } from '../core/ports/stores.ts';
import { reclaim } from '../core/reclaim.ts';

// A run of one part has an index of 6.4 MB, and 8 MB of rows for its shard.
const MOST_HELD_BYTES = 24 * 1024 * 1024;
// A run of one part has a sheet and a list of batches.
const MOST_LENT_VALUES = 2;
const WRITES_AT_ONCE = 16;

/**
 * The files that one task of publishing leaves for another. They stay in memory until `flush`, so a run that is published
 * in one invocation stores none. A name is only ever given one content.
 */
export class Workspace {
  readonly #objects: ObjectStore;
  readonly #prefix: string;
  readonly #retentionDays?: number;
  readonly #held = new Map<string, Buffer>();
  readonly #lent = new Map<string, unknown>();
  #heldBytes = 0;

  constructor(objects: ObjectStore, prefix: string, retentionDays?: number) {
    this.#objects = objects;
    this.#prefix = prefix;
    this.#retentionDays = retentionDays;
  }

  async put(name: string, body: Buffer): Promise<void> {
    this.#held.set(name, body);
    this.#heldBytes += body.length;
    if (this.#heldBytes > MOST_HELD_BYTES) await this.flush();
  }

  async get(name: string): Promise<Buffer> {
    return this.#held.get(name) ?? readRequired(this.#objects, this.#prefix + name);
  }

  putJson(name: string, value: unknown): Promise<void> {
    return this.put(`${name}.json`, encodeJson(value));
  }

  /** The same for a value that nobody changes. The latest few become text only if they have to be stored. */
  async lendJson(name: string, value: unknown): Promise<void> {
    this.#lent.set(name, value);
    if (this.#lent.size <= MOST_LENT_VALUES) return;
    const [oldest, itsValue] = this.#lent.entries().next().value as [string, unknown];
    this.#lent.delete(oldest);
    await this.putJson(oldest, itsValue);
  }

  async getJson<Value>(name: string): Promise<Value> {
    if (this.#lent.has(name)) return this.#lent.get(name) as Value;
    return decodeJson<Value>(this.#prefix + name, await this.get(`${name}.json`));
  }

  async flush(): Promise<void> {
    for (const [name, value] of this.#lent) this.#held.set(`${name}.json`, encodeJson(value));
    this.#lent.clear();
    const write = ([name, body]: [string, Buffer]): Promise<void> =>
      this.#objects.put(this.#prefix + name, body, this.#retentionDays);
    await pMap([...this.#held], write, { concurrency: WRITES_AT_ONCE });
    this.#held.clear();
    reclaim(this.#heldBytes);
    this.#heldBytes = 0;
  }
}
