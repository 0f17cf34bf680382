import { hash } from 'node:crypto';
import { both } from '../../core/both.ts';
import { padded } from '../../core/digest.ts';
import { joinMembers } from '../../core/gzip.ts';
import { objectKeys } from '../../core/layout.ts';
import type { DatasetFile } from '../../core/manifest.ts';
import { once } from '../../core/once.ts';
import type { ObjectStore } from '../../core/ports/stores.ts';
import type { GainedName } from '../../records/gained-fields.ts';
import { filterLines, linesIn, packBlocks, unpackBlocks } from '../blocks.ts';
import type { RowIndex } from '../row-index.ts';
import type { IndexedFile } from '../state.ts';
import { writeFile } from '../stored-file.ts';
import { reshaperFor } from '../stored-lines.ts';
import type { FoldContext } from './context.ts';
import { DESTINATION, FATE_BITS, KEEP, MOVE, REMEMBER, REMOVED, REPEAT, usualFate } from './fates.ts';
import { isIncoming, type Piece } from './pieces.ts';

/** Where a piece's lines went. */
export interface WrittenPiece {
  kept?: IndexedFile;
  moved?: IndexedFile;
  remembered?: IndexedFile;
  removed?: IndexedFile;
  /** The run's own file. */
  part?: DatasetFile;
}

/** The dataset's present files, by their checksums. */
type HeldFiles = Map<string, IndexedFile>;

export function unchanged(piece: Piece): WrittenPiece {
  return isIncoming(piece) ? {} : { [piece.kind === 'current' ? 'kept' : 'remembered']: piece.file };
}

/** Sorts a piece's lines into files by their fates. Its records are read only if some of them go anywhere. */
export async function writePiece(
  { objects, job, run, stem, token }: FoldContext,
  piece: Piece,
  number: number,
  index: RowIndex,
  unusual: Uint32Array,
  held: HeldFiles,
): Promise<WrittenPiece> {
  const fates = new Uint8Array(piece.records).fill(usualFate(piece.kind));
  const occurring = new Set([usualFate(piece.kind)]);
  for (const word of unusual) {
    const fate = word & ((1 << FATE_BITS) - 1);
    fates[word >>> FATE_BITS] = fate;
    occurring.add(fate);
  }
  const reshape = reshaperFor(piece.shape, job.list.records);
  const packed = once(() => piece.packed());
  async function* linesAt(rows: number[]): AsyncIterable<Buffer> {
    let [row, next] = [0, 0];
    const isWanted = (): boolean => rows[next] === row++ && ++next > 0;
    for await (const block of unpackBlocks(piece.name, await packed(), piece.records)) {
      const kept = rows.length === piece.records ? block : filterLines(block, isWanted);
      if (kept.length > 0) yield reshape ? Buffer.from(`${linesIn(kept).map(reshape).join('\n')}\n`) : kept;
    }
  }
  const rowsWith = (mask: number, value: number): number[] => {
    const rows: number[] = [];
    if (![...occurring].some((fate) => (fate & mask) === value)) return rows;
    for (let row = 0; row < fates.length; row++) if (((fates[row] as number) & mask) === value) rows.push(row);
    return rows;
  };
  const pack = async (rows: number[]): Promise<Buffer> =>
    (rows.length === piece.records && !reshape && joinMembers(await packed())) || packBlocks(linesAt(rows));
  const write = async (name: string, rows: number[], reusable?: HeldFiles): Promise<IndexedFile | undefined> => {
    if (rows.length === 0) return undefined;
    const picked = rows.length === piece.records ? index : index.pick(rows);
    return writeIndexed(objects, name, await pack(rows), picked, piece.shape.gained, reusable);
  };
  const writePart = async (part: number, rows: number[]): Promise<DatasetFile | undefined> => {
    if (rows.length === 0) return undefined;
    // Gzip members can be joined as they are, so a part without repeats is its batches, never packed again.
    const body = rows.length === piece.records ? await packed() : await pack(rows);
    const { key, sha256 } = await writeFile(objects, objectKeys.part(job.name, run, part), 'jsonl.gz', body);
    return { key, records: rows.length, sha256 };
  };

  const name = padded(number);
  const [kept, part] = await both(
    write(`${stem}-${name}`, rowsWith(DESTINATION, KEEP), held),
    piece.kind === 'own' ? writePart(piece.part, rowsWith(REPEAT, 0)) : undefined,
  );
  return {
    kept,
    moved: await write(`${stem}-${name}-moved`, rowsWith(DESTINATION, MOVE)),
    remembered: await write(`${stem}-${name}-remembered`, rowsWith(DESTINATION, REMEMBER)),
    removed: await write(objectKeys.changes(job.name, run, `${token}-removed-${name}`), rowsWith(REMOVED, REMOVED)),
    part,
  };
}

export async function writeIndexed(
  objects: ObjectStore,
  stem: string,
  body: Buffer,
  index: RowIndex,
  gained: GainedName[],
  reusable?: HeldFiles,
): Promise<IndexedFile> {
  // A list that is read whole often gives the same file again. Only its index, which has the times, is then new.
  const sha256 = hash('sha256', body);
  const twin = reusable?.get(sha256);
  const isStored = twin && `${twin.gained}` === `${gained}` && (await objects.get(twin.key))?.body.equals(body);
  const [{ key }, indexFile] = await both(
    isStored ? twin : writeFile(objects, stem, 'jsonl.gz', body, sha256),
    writeFile(objects, stem, 'index', index.encode()),
  );
  return { key, records: index.rows, sha256, bytes: body.length, index: indexFile, gained, newest: index.newest };
}
