import type { Changes, Manifest } from '../../core/manifest.ts';
import { IdTable, KEY_WORDS } from '../../records/id-table.ts';
import { CONTENT, copyWords, DELETED, doublesOf, FLAGS, FORMAT_1, ROW_WORDS, TIME } from '../row-index.ts';
import type { Piece } from './pieces.ts';

// Decides what becomes of every row of one shard of ids. Nothing here reads or writes.

/** In a shard, a row of an index is followed by the number of its piece and its place there. */
export const SHARD_WORDS = ROW_WORDS + 2;
export const PIECE = ROW_WORDS;
export const PLACE = ROW_WORDS + 1;
/** Set only in a shard: a later reading of its whole scope has replaced it. */
export const REPLACED = 4;

// A row's fate is one of four destinations, and two flags.
export const DESTINATION = 3;
export const KEEP = 0;
const DROP = 1;
/** Kept out of sight, for an older run that may yet be folded. */
export const REMEMBER = 2;
/** Kept at the dataset's end, behind the earlier observations of its id. */
export const MOVE = 3;
/** It is left out of its run's own files. */
export const REPEAT = 4;
/** It was the last record of an id that is now gone. */
export const REMOVED = 8;
/** A fate travels in one word, below the row's place in its piece. */
export const FATE_BITS = 4;

/** For each id that changed: its hash, whether it had a record before, and that record's content. */
export const CHANGE_WORDS = 6;
export const EXISTED = 3;
export const EARLIER_CONTENT = 4;

export interface ShardRules {
  keep: Manifest['keep'];
  kinds: Piece['kind'][];
  /** For each piece, how many of the first pieces it outdates for the ids that it has. */
  outdates: number[];
  /** When the oldest other run that can still be folded began, or null if there is none. */
  horizon: number | null;
}

export interface ShardCounts extends Changes {
  /** Distinct ids among the run's own rows. */
  distinct: number;
  /** Of the removed ids, those that no record marked as deleted. */
  vanished: number;
}

export interface ShardFates {
  counts: ShardCounts;
  /** By piece, for the rows whose fate is not the usual one. */
  fates: Map<number, number[]>;
  changes: Uint32Array;
}

export function usualFate(kind: Piece['kind']): number {
  return kind === 'remembered' ? REMEMBER : KEEP;
}

/** `words` holds the rows in the order of their pieces and places. */
export function decideFates(words: Uint32Array, rules: ShardRules): ShardFates {
  const count = words.length / SHARD_WORDS;
  const newest = new IdTable(count);
  const earlier = new Int32Array(count);
  const isLast = new Uint8Array(count).fill(1);
  for (let row = 0; row < count; row++) {
    const before = newest.setAt(words, row * SHARD_WORDS, row);
    earlier[row] = before ?? -1;
    if (before !== undefined) isLast[before] = 0;
  }
  newest.finish();
  const shard = new Shard(words, rules);
  for (let last = 0; last < count; last++) {
    if (!isLast[last]) continue;
    if (earlier[last] === -1 && shard.addIfNew(last)) continue;
    const rows: number[] = [];
    for (let row = last; row !== -1; row = earlier[row] as number) rows.push(row);
    shard.decide(rows);
  }
  return shard.result();
}

class Shard {
  readonly #words: Uint32Array;
  readonly #doubles: Float64Array;
  readonly #rules: ShardRules;
  readonly #fates: Uint8Array;
  readonly #counts: ShardCounts = { added: 0, changed: 0, removed: 0, distinct: 0, vanished: 0 };
  readonly #changes: Uint32Array;
  #changeWords = 0;

  constructor(words: Uint32Array, rules: ShardRules) {
    this.#words = words;
    this.#doubles = doublesOf(words);
    this.#rules = rules;
    this.#fates = new Uint8Array(words.length / SHARD_WORDS).fill(DROP);
    this.#changes = new Uint32Array(this.#fates.length * CHANGE_WORDS);
  }

  /** The quick way for an id with one row, which is nearly every id of a first run. False if `decide` is needed. */
  addIfNew(row: number): boolean {
    if (this.#kind(row) !== 'own' || this.#has(row, DELETED | REPLACED)) return false;
    this.#fates[row] = KEEP;
    this.#counts.distinct++;
    this.#count(undefined, row, false);
    return true;
  }

  /** Takes all rows of one id. Of two that were observed at one instant, the one that was folded later is the later. */
  decide(rows: number[]): void {
    if (rows.length > 1) rows.sort((a, b) => this.#time(a) - this.#time(b) || a - b);
    const deletion = this.#lastDeletion(rows);
    const outdated = this.#rules.outdates[this.#word(rows.at(-1) as number, PIECE)] as number;
    const alive = rows.filter(
      (row, place) => place > deletion && !this.#has(row, REPLACED) && this.#word(row, PIECE) >= outdated,
    );
    const kept = this.#keptOf(alive);
    if (deletion !== -1) this.#remember(rows[deletion] as number);
    // A repeat becomes a version after all if an older run brings another content from just before it.
    if (this.#rules.keep === 'versions') for (const row of alive) this.#remember(row);
    this.#keep(kept);
    this.#markRepeats(rows.filter((row) => this.#kind(row) === 'own'));
    const before = rows.findLast((row) => this.#kind(row) === 'current');
    this.#count(before, kept.at(-1), deletion === rows.length - 1);
  }

  result(): ShardFates {
    const fates = new Map<number, number[]>();
    for (let row = 0; row < this.#fates.length; row++) {
      const fate = this.#fates[row] as number;
      if (fate === usualFate(this.#kind(row))) continue;
      const piece = this.#word(row, PIECE);
      if (!fates.has(piece)) fates.set(piece, []);
      fates.get(piece)?.push((this.#word(row, PLACE) << FATE_BITS) | fate);
    }
    return { counts: this.#counts, fates, changes: this.#changes.subarray(0, this.#changeWords) };
  }

  /** In format 1, an id that came back after its deletion had all its lines again, and it keeps them. */
  #lastDeletion(rows: number[]): number {
    const lastOfFormat1 = rows.findLast((row) => this.#has(row, FORMAT_1));
    return rows.findLastIndex((row) => this.#has(row, DELETED) && (!this.#has(row, FORMAT_1) || row === lastOfFormat1));
  }

  #keptOf(rows: number[]): number[] {
    const { keep } = this.#rules;
    if (keep === 'all' || rows.length < 2) return rows;
    if (keep === 'latest' || keep === 'merged') return rows.slice(-1);
    return rows.filter((row, place) => place === 0 || !this.#isSame(row, rows[place - 1] as number));
  }

  #keep(kept: number[]): void {
    let [previous, isMoved] = [-1, false];
    for (const row of kept) {
      isMoved ||= this.#kind(row) === 'remembered' || row < previous;
      this.#fates[row] = isMoved ? MOVE : KEEP;
      previous = row;
    }
  }

  #remember(row: number): void {
    const { horizon } = this.#rules;
    if (horizon !== null && this.#time(row) >= horizon) this.#fates[row] = REMEMBER;
  }

  #markRepeats(own: number[]): void {
    this.#counts.distinct += Number(own.length > 0);
    if (own.length < 2) return;
    const kept = new Set(this.#keptOf(own));
    for (const row of own) if (!kept.has(row)) this.#fates[row] = (this.#fates[row] as number) | REPEAT;
  }

  #count(before: number | undefined, after: number | undefined, isDeleted: boolean): void {
    const known = before ?? after;
    if (known === undefined || (before !== undefined && after !== undefined && this.#isSame(before, after))) return;
    this.#counts[before === undefined ? 'added' : after === undefined ? 'removed' : 'changed']++;
    if (after === undefined) {
      this.#fates[known] = (this.#fates[known] as number) | REMOVED;
      this.#counts.vanished += Number(!isDeleted);
    }
    const row = known * SHARD_WORDS;
    const at = this.#changeWords;
    copyWords(this.#words, row, this.#changes, at, KEY_WORDS);
    this.#changes[at + EXISTED] = Number(before !== undefined);
    copyWords(this.#words, row + CONTENT, this.#changes, at + EARLIER_CONTENT, CHANGE_WORDS - EARLIER_CONTENT);
    this.#changeWords += CHANGE_WORDS;
  }

  #isSame(a: number, b: number): boolean {
    return (
      this.#word(a, CONTENT) === this.#word(b, CONTENT) && this.#word(a, CONTENT + 1) === this.#word(b, CONTENT + 1)
    );
  }

  #has(row: number, flag: number): boolean {
    return (this.#word(row, FLAGS) & flag) !== 0;
  }

  #kind(row: number): Piece['kind'] {
    return this.#rules.kinds[this.#word(row, PIECE)] as Piece['kind'];
  }

  #time(row: number): number {
    return this.#doubles[(row * SHARD_WORDS + TIME) / 2] as number;
  }

  #word(row: number, word: number): number {
    return this.#words[row * SHARD_WORDS + word] as number;
  }
}
