import { once } from '../../core/once.ts';
import { IdTable } from '../../records/id-table.ts';
import type { Parcels } from '../exchange.ts';
import { readReplacement } from '../replacement.ts';
import { bytesOf, copyWords, FLAGS, ROW_WORDS, RowIndex } from '../row-index.ts';
import { rulesOf } from '../rules.ts';
import type { Replacement } from '../state.ts';
import { type FoldContext, sum } from './context.ts';
import { PIECE, PLACE, REPLACED, SHARD_WORDS } from './fates.ts';
import { indexPiece, isIncoming, type Piece } from './pieces.ts';

export interface FoldInput {
  /** In the order of the dataset: its present files, and then what comes in. */
  pieces: Piece[];
  /** `firstPiece` is the first of its own run. A row that was observed exactly at `since` is replaced only in an earlier piece. */
  replacements: { replacement: Replacement; firstPiece: number; isNew: boolean }[];
  horizon: number | null;
  logsChanges: boolean;
}

/** The pieces' rows, as far as this fold concerns them. */
export class RowSource {
  readonly incoming: number[];
  /** Whether the incoming ids are few enough to hold, so that the dataset's other rows need not travel. */
  readonly isSelective: boolean;
  readonly #context: FoldContext;
  readonly #input: FoldInput;
  readonly #incomingIds = once(() => this.#readIncomingIds());
  readonly #replacements: (() => ReturnType<typeof readReplacement>)[];

  constructor(context: FoldContext, input: FoldInput) {
    const { pieces, replacements } = input;
    this.#context = context;
    this.#input = input;
    this.incoming = [...pieces.keys()].filter((number) => isIncoming(this.piece(number)));
    this.isSelective =
      sum(this.incoming, (number) => this.piece(number).records) <= context.sizes.shardRows &&
      !replacements.some(({ replacement, isNew }) => isNew && replacement.all && replacement.files.length === 0);
    this.#replacements = replacements.map(({ replacement }) =>
      once(() => readReplacement(context.objects, replacement)),
    );
  }

  piece(number: number): Piece {
    return this.#input.pieces[number] as Piece;
  }

  /** Returns when its newest row was observed. */
  async makeIndex(number: number): Promise<number> {
    const index = await indexPiece(this.piece(number), rulesOf(this.#context.job.list));
    await this.#context.work.put(this.#nameOf(number), index.encode());
    return index.newest;
  }

  async index(number: number): Promise<RowIndex> {
    const piece = this.piece(number);
    if (!isIncoming(piece)) return RowIndex.read(this.#context.objects, piece.file);
    return RowIndex.decode(await this.#context.work.get(this.#nameOf(number)), piece.records);
  }

  async count(number: number): Promise<number> {
    return (await this.#select(number)).rows.length;
  }

  async byShard(number: number, shards: number): Promise<Parcels> {
    const { index, rows, replacedBefore } = await this.#select(number);
    const shardOf = (row: number): number => (shards === 1 ? 0 : (index.words[row * ROW_WORDS + 1] as number) % shards);
    const starts = new Uint32Array(shards + 1);
    for (const row of rows) (starts[shardOf(row) + 1] as number) += SHARD_WORDS;
    for (let shard = 0; shard < shards; shard++) (starts[shard + 1] as number) += starts[shard] as number;
    const [words, free] = [new Uint32Array(rows.length * SHARD_WORDS), starts.slice()];
    for (const row of rows) {
      const at = free[shardOf(row)] as number;
      free[shardOf(row)] = at + SHARD_WORDS;
      copyWords(index.words, row * ROW_WORDS, words, at, ROW_WORDS);
      if (index.timeOf(row) < (replacedBefore[index.scopeOf(row)] as number)) (words[at + FLAGS] as number) |= REPLACED;
      words[at + PIECE] = number;
      words[at + PLACE] = row;
    }
    const parcels: Parcels = new Map();
    for (let shard = 0; shard < shards; shard++) {
      const some = words.subarray(starts[shard], starts[shard + 1]);
      if (some.length > 0) parcels.set(shard, [bytesOf(some)]);
    }
    return parcels;
  }

  /** The rows that have an incoming id or a replaced scope. All rows of an id are chosen, or none. */
  async #select(number: number): Promise<{ index: RowIndex; rows: number[]; replacedBefore: number[] }> {
    const index = await this.index(number);
    const isStored = !isIncoming(this.piece(number));
    const replacedBefore = index.scopes.map(() => 0);
    for (const [place, { replacement, firstPiece, isNew }] of this.#input.replacements.entries()) {
      if (isStored && !isNew) continue;
      const before = replacement.since + Number(number < firstPiece);
      const isReplaced = await (this.#replacements[place] as () => ReturnType<typeof readReplacement>)();
      for (const [scope, lineage] of index.scopes.entries()) {
        if (before > (replacedBefore[scope] as number) && isReplaced(lineage)) replacedBefore[scope] = before;
      }
    }
    const ids = isStored && this.isSelective ? await this.#incomingIds() : undefined;
    const rows: number[] = [];
    for (let row = 0; row < index.rows; row++) {
      if (!ids || replacedBefore[index.scopeOf(row)] !== 0 || ids.getAt(index.words, row * ROW_WORDS) !== undefined)
        rows.push(row);
    }
    return { index, rows, replacedBefore };
  }

  async #readIncomingIds(): Promise<IdTable> {
    // Most lookups miss, and a miss is quick only in a table with room to spare.
    const ids = new IdTable(3 * sum(this.incoming, (number) => this.piece(number).records));
    for (const number of this.incoming) {
      const { words } = await this.index(number);
      for (let at = 0; at < words.length; at += ROW_WORDS) ids.setAt(words, at, 0);
    }
    return ids;
  }

  #nameOf(number: number): string {
    return `${this.#context.token}-${number}.index`;
  }
}
