import { parseJson, stringifyJson } from '../core/json.ts';
import type { ObjectStore } from '../core/ports/stores.ts';
import { KEY_WORDS } from '../records/id-table.ts';
import type { Lineage } from '../records/scope.ts';
import type { IndexedFile } from './state.ts';
import { readFile } from './stored-file.ts';

// An index has 32 bytes for each line of its file, as little-endian words, and then its scopes as a JSON list.

export const ROW_WORDS = 8;
/** The id's hash takes the first three words. The next has the scope's place in the list, above four flags. */
export const FLAGS = 3;
/** Two words of the content's hash. */
export const CONTENT = 4;
/** When it was observed, as a double. */
export const TIME = 6;

const FLAG_BITS = 4;
/** `records.deleted` holds for it. */
export const DELETED = 1;
export const FORMAT_1 = 2;

/** What a fold needs to know about a file's lines, so that it need not read them. */
export class RowIndex {
  readonly words: Uint32Array;
  readonly scopes: Lineage[];
  readonly #doubles: Float64Array;

  constructor(words: Uint32Array, scopes: Lineage[]) {
    this.words = words;
    this.scopes = scopes;
    this.#doubles = doublesOf(words);
  }

  static empty(rows: number): RowIndex {
    return new RowIndex(new Uint32Array(rows * ROW_WORDS), []);
  }

  static decode(body: Buffer, rows: number): RowIndex {
    const length = rows * ROW_WORDS * 4;
    return new RowIndex(wordsOf(body.subarray(0, length)), parseJson(body.toString('utf8', length)) as Lineage[]);
  }

  static async read(objects: ObjectStore, { index, records }: IndexedFile): Promise<RowIndex> {
    return RowIndex.decode(await readFile(objects, index), records);
  }

  /** The rows of several indexes, one after another. */
  static join(indexes: RowIndex[]): RowIndex {
    const joined = RowIndex.empty(indexes.reduce((sum, { rows }) => sum + rows, 0));
    const places = new Map<string, number>();
    let first = 0;
    for (const index of indexes) {
      joined.words.set(index.words, first * ROW_WORDS);
      const moved = index.scopes.map((scope) => {
        const text = stringifyJson(scope);
        if (!places.has(text)) places.set(text, joined.scopes.push(scope) - 1);
        return places.get(text) as number;
      });
      for (let row = 0; row < index.rows; row++) joined.setScope(first + row, moved[index.scopeOf(row)] as number);
      first += index.rows;
    }
    return joined;
  }

  get rows(): number {
    return this.words.length / ROW_WORDS;
  }

  get newest(): number {
    let newest = 0;
    for (let row = 0; row < this.rows; row++) newest = Math.max(newest, this.timeOf(row));
    return newest;
  }

  timeOf(row: number): number {
    return this.#doubles[(row * ROW_WORDS + TIME) / 2] as number;
  }

  setTime(row: number, time: number): void {
    this.#doubles[(row * ROW_WORDS + TIME) / 2] = time;
  }

  scopeOf(row: number): number {
    return (this.words[row * ROW_WORDS + FLAGS] as number) >>> FLAG_BITS;
  }

  setScope(row: number, place: number): void {
    const at = row * ROW_WORDS + FLAGS;
    this.words[at] = ((this.words[at] as number) & ((1 << FLAG_BITS) - 1)) | (place << FLAG_BITS);
  }

  /** Gives the rows from `first` on these ids, and all of them one scope and time. */
  fill(first: number, ids: Uint32Array, scope: number, time: number): void {
    for (let from = 0, at = first * ROW_WORDS; from < ids.length; from += KEY_WORDS, at += ROW_WORDS) {
      copyWords(ids, from, this.words, at, KEY_WORDS);
      this.words[at + FLAGS] = scope << FLAG_BITS;
      this.#doubles[(at + TIME) / 2] = time;
    }
  }

  addFlag(row: number, flag: number): void {
    const at = row * ROW_WORDS + FLAGS;
    this.words[at] = (this.words[at] as number) | flag;
  }

  /** These rows in this order, with only the scopes that they use. */
  pick(rows: number[]): RowIndex {
    const picked = RowIndex.empty(rows.length);
    const places: number[] = [];
    for (let place = 0; place < rows.length; place++) {
      const row = rows[place] as number;
      copyWords(this.words, row * ROW_WORDS, picked.words, place * ROW_WORDS, ROW_WORDS);
      const scope = this.scopeOf(row);
      places[scope] ??= picked.scopes.push(this.scopes[scope] as Lineage) - 1;
      picked.setScope(place, places[scope]);
    }
    return picked;
  }

  encode(): Buffer {
    return Buffer.concat([bytesOf(this.words), Buffer.from(stringifyJson(this.scopes))]);
  }
}

export function copyWords(from: Uint32Array, at: number, to: Uint32Array, place: number, count: number): void {
  for (let word = 0; word < count; word++) to[place + word] = from[at + word] as number;
}

export function bytesOf(words: Uint32Array): Buffer {
  return Buffer.from(words.buffer, words.byteOffset, words.byteLength);
}

/** A view of the bytes or, where they do not begin at a multiple of eight, a copy. */
export function wordsOf(bytes: Buffer): Uint32Array {
  if (bytes.byteOffset % 8 === 0) return new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
  return new Uint32Array(new Uint8Array(bytes).buffer);
}

export function doublesOf(words: Uint32Array): Float64Array {
  return new Float64Array(words.buffer, words.byteOffset, words.length / 2);
}
