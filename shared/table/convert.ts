import { digest, padded } from '../core/digest.ts';
import { type Json, parseJson } from '../core/json.ts';
import { objectKeys } from '../core/layout.ts';
import type { DatasetFile } from '../core/manifest.ts';
import type { ObjectStore } from '../core/ports/stores.ts';
import { filterLines, linesIn, publishedBlocks } from '../dataset/blocks.ts';
import { encodeManifest } from './iceberg/manifests.ts';
import { statisticsOf } from './iceberg/statistics.ts';
import { ParquetFile } from './parquet.ts';
import { type Place, Profile } from './profile.ts';
import { Records } from './records.ts';
import { RowMaker } from './rows.ts';
import type { TableRules } from './schema.ts';
import type { DataFile, Snapshot, TableState } from './state.ts';

// The tasks that read a file of the dataset.

export async function profileOf(
  blocks: AsyncIterable<Buffer>,
  rules: TableRules,
  profile: Profile = new Profile(rules),
): Promise<Place> {
  if (rules.others === 'ignore') return profile.root;
  for await (const block of blocks) for (const line of linesIn(block)) profile.see(parseJson(line));
  return profile.root;
}

/** The records of a file from one row up to another. */
export interface Slice {
  file: DatasetFile;
  from: number;
  to: number;
}

/** The version that is being made. */
export interface Draft {
  source: string;
  location: string;
  rules: TableRules;
  schema: TableState['schemas'][number];
  snapshot: Pick<Snapshot, 'id' | 'version'>;
  token: string;
  /** A task ends early once its rows' lists have added this many cells, which cannot be told beforehand. */
  mostListCells: number;
}

/** Writes a slice, or at least its first row, as Parquet files, mostly one, each with its manifest. */
export function convertSlice(objects: ObjectStore, draft: Draft, slice: Slice, number: number): Promise<DataFile[]> {
  const rows = new RowMaker(draft.schema.schema, draft.rules);
  return writeRows(objects, draft, number, rows, new Records(blocksOf(objects, slice)));
}

class WrongGuess extends Error {}

/**
 * Both tasks in one reading, for a draft whose columns are only a guess. A field that it lacks shows that the guess is
 * wrong. The rest of the file is then only profiled, as it is when the task ends early.
 */
export async function profileAndConvert(
  objects: ObjectStore,
  guess: Draft,
  file: DatasetFile,
  number: number,
): Promise<{ seen: Place; written?: DataFile[] }> {
  const [profile, rows] = [new Profile(guess.rules), new RowMaker(guess.schema.schema, guess.rules)];
  const unread = { file, from: 0, to: file.records };
  const read = (line: string): Json => {
    if (rows.lacksColumns) throw new WrongGuess();
    const record = parseJson(line);
    if (guess.rules.others === 'add') profile.see(record);
    unread.from++;
    return record;
  };
  const records = new Records(publishedBlocks(objects, [file]), read);
  const written = await writeRows(objects, guess, number, rows, records).catch((error: unknown) => {
    if (error instanceof WrongGuess) return undefined;
    throw error;
  });
  if (unread.from < unread.to) await profileOf(blocksOf(objects, unread), guess.rules, profile);
  return { seen: profile.root, written };
}

async function writeRows(
  objects: ObjectStore,
  draft: Draft,
  number: number,
  rows: RowMaker,
  records: Records,
): Promise<DataFile[]> {
  const files: DataFile[] = [];
  records.until(() => rows.listCells >= draft.mostListCells);
  while (await records.hasMore()) {
    const name = files.length === 0 ? padded(number) : `${padded(number)}-${files.length}`;
    files.push(await writeDataFile(objects, draft, name, rows, records));
    rows.rescued.clear();
    rows.waiting.clear();
  }
  return files;
}

async function writeDataFile(
  objects: ObjectStore,
  draft: Draft,
  name: string,
  rows: RowMaker,
  records: Records,
): Promise<DataFile> {
  const { location, schema, snapshot } = draft;
  const parquet = new ParquetFile(schema.schema, rows);
  const body = await parquet.fill(records);
  const path = await writeTableFile(objects, draft, `data/%-${name}.parquet`, body);
  const size = { records: parquet.records, bytes: body.length };
  const statistics = statisticsOf(schema.schema, parquet.rowGroups);
  const manifest = encodeManifest({ address: `${location}/${path}`, ...size, statistics }, schema, snapshot);
  return {
    path,
    ...size,
    manifest: {
      path: await writeTableFile(objects, draft, `metadata/%-${name}.avro`, manifest),
      bytes: manifest.length,
    },
    rescued: [...rows.rescued],
    waiting: [...rows.waiting],
  };
}

/** The name holds a part of the hash, so a task that is repeated never puts other bytes under a name that is in use. */
async function writeTableFile(objects: ObjectStore, draft: Draft, pattern: string, body: Buffer): Promise<string> {
  const path = pattern.replace('%', `${stemOf(draft)}-${digest(body).slice(0, 8)}`);
  await objects.put(objectKeys.table(draft.source, path), body);
  return path;
}

export function stemOf({ snapshot, token }: Draft): string {
  return `${padded(snapshot.version)}-${token}`;
}

async function* blocksOf(objects: ObjectStore, { file, from, to }: Slice): AsyncIterable<Buffer> {
  let row = 0;
  const isInside = (): boolean => row++ >= from && row <= to;
  for await (const block of publishedBlocks(objects, [file])) {
    yield to - from === file.records ? block : filterLines(block, isInside);
    if (row > to) return;
  }
}
