import { reclaim } from '../core/reclaim.ts';
import { ID_HASH_BYTES } from './identity.ts';

export const KEY_WORDS = ID_HASH_BYTES / 4;
const SLOT_WORDS = KEY_WORDS + 1;
const MOST_FULL = 0.85;

/** A hash table from id hashes to numbers, in one typed array. A Set of ten million ids would take 1.3 GB. */
export class IdTable {
  size = 0;
  /** Three words of the hash, then the value plus one. Zero there marks a free slot. */
  #slots: Uint32Array;

  constructor(expected: number) {
    this.#slots = slotsFor(expected);
  }

  /** The value of the `index`th hash in `ids`. */
  get(ids: Uint32Array, index: number): number | undefined {
    return this.getAt(ids, index * KEY_WORDS);
  }

  /** Returns the value that it replaces. */
  set(ids: Uint32Array, index: number, value: number): number | undefined {
    return this.setAt(ids, index * KEY_WORDS, value);
  }

  /** The same for a hash that begins at any word. */
  getAt(words: Uint32Array, at: number): number | undefined {
    const stored = this.#slots[this.#find(words, at) + KEY_WORDS] as number;
    return stored === 0 ? undefined : stored - 1;
  }

  setAt(words: Uint32Array, at: number, value: number): number | undefined {
    if (this.size >= this.#room * MOST_FULL) this.#grow();
    const replaced = this.#write(words, at, value + 1);
    if (replaced === 0) this.size++;
    return replaced === 0 ? undefined : replaced - 1;
  }

  /** Frees the table's memory, and returns how many ids it held. */
  finish(): number {
    const { byteLength } = this.#slots;
    this.#slots = slotsFor(0);
    reclaim(byteLength);
    return this.size;
  }

  get #room(): number {
    return (this.#slots.length / SLOT_WORDS) | 0;
  }

  #write(words: Uint32Array, at: number, stored: number): number {
    const slot = this.#find(words, at);
    const replaced = this.#slots[slot + KEY_WORDS] as number;
    for (let word = 0; word < KEY_WORDS; word++) this.#slots[slot + word] = words[at + word] as number;
    this.#slots[slot + KEY_WORDS] = stored;
    return replaced;
  }

  #find(words: Uint32Array, at: number): number {
    const slots = this.#slots;
    // Without its top bit the word is a small integer, whose remainder is much quicker to find than a double's.
    let slot = (((words[at] as number) & 0x7fffffff) % this.#room) * SLOT_WORDS;
    while (
      slots[slot + KEY_WORDS] !== 0 &&
      (slots[slot] !== words[at] || slots[slot + 1] !== words[at + 1] || slots[slot + 2] !== words[at + 2])
    ) {
      slot += SLOT_WORDS;
      if (slot === slots.length) slot = 0;
    }
    return slot;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = slotsFor(this.size * 2);
    for (let slot = 0; slot < old.length; slot += SLOT_WORDS) {
      const stored = old[slot + KEY_WORDS] as number;
      if (stored !== 0) this.#write(old, slot, stored);
    }
  }
}

function slotsFor(ids: number): Uint32Array {
  return new Uint32Array((Math.ceil(ids / MOST_FULL) + 16) * SLOT_WORDS);
}

/** Id hashes that were joined into one string, as words for an IdTable. */
export function decodeIds(joined: string): Uint32Array {
  const words = new Uint32Array((joined.length * 3) / 16);
  Buffer.from(words.buffer).write(joined, 'base64');
  return words;
}

export function countIds(ids: Uint32Array): number {
  return ids.length / KEY_WORDS;
}
