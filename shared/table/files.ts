import type { DatasetFile } from '../core/manifest.ts';
import { publishedBlocks } from '../dataset/blocks.ts';
import { eachTask, type PublishContext, sum } from '../dataset/fold/context.ts';
import { convertSlice, type Draft, profileAndConvert, profileOf, type Slice } from './convert.ts';
import { growSchema } from './grow.ts';
import { icebergSchema } from './iceberg/schema.ts';
import { withoutOmittedColumns } from './omitted.ts';
import { type Outset, stillFit } from './outset.ts';
import { type Place, Profile, type StoredPlace, storedPlace } from './profile.ts';
import { allColumns, leavesOf, NO_COLUMNS, type TableRules } from './schema.ts';
import { type Conversion, currentSchema, currentSnapshot, type DataFile } from './state.ts';

// The columns and the Parquet files of the table's next version.

type File = Outset['dataset']['files'][number];

export interface Columns {
  schema: Draft['schema'];
  /** For each file of the dataset, its Parquet files if they were written along with its profile. */
  early: (DataFile[] | null)[];
}

/**
 * Reads the files that the table has not seen, and adds what they need to its columns. Those can mostly be guessed, so
 * the same reading also converts the files, and that is kept if the guess was right.
 */
export async function findColumns(
  context: PublishContext,
  outset: Outset,
  draft: Omit<Draft, 'schema'>,
): Promise<Columns> {
  const { objects, journal, work } = context;
  const { rules, token } = draft;
  const unseen = outset.dataset.files.filter((_, place) => !outset.converted[place]);
  // A new table's later files often have fields that its first lacks, and all before them would be converted in vain.
  const guess =
    unseen[0] && (outset.base || unseen.length === 1)
      ? await journal.once('guess', async () =>
          schemaAfter(outset, rules, await firstSeen(context, unseen[0] as File, rules)),
        )
      : undefined;
  const mostRows = guess ? mostRowsOf(context, guess) : Number.POSITIVE_INFINITY;
  const written = await eachTask(
    context,
    'profile',
    unseen.length,
    isLight(context, unseen, mostRows),
    async (place) => {
      const file = unseen[place] as File;
      const { seen, written = null } =
        guess && file.records <= mostRows
          ? await profileAndConvert(objects, { ...draft, schema: guess, token: `${token}-early` }, file, place)
          : { seen: await profileOf(publishedBlocks(objects, [file]), rules) };
      await work.putJson(`${token}-seen-${place}`, storedPlace(seen));
      return written;
    },
  );
  const profile = new Profile(rules);
  for (const place of unseen.keys()) profile.add(await work.getJson<StoredPlace>(`${token}-seen-${place}`));
  const schema = schemaAfter(outset, rules, profile.root);
  const early = new Map(
    JSON.stringify(schema) === JSON.stringify(guess) ? unseen.map((file, place) => [file, written[place]]) : [],
  );
  return { schema, early: outset.dataset.files.map((file) => early.get(file) ?? null) };
}

async function firstSeen({ objects }: PublishContext, file: DatasetFile, rules: TableRules): Promise<Place> {
  async function* firstBlock(): AsyncIterable<Buffer> {
    for await (const block of publishedBlocks(objects, [file])) return yield block;
  }
  return profileOf(firstBlock(), rules);
}

function schemaAfter({ base, omitsMore }: Outset, rules: TableRules, seen: Place): Draft['schema'] {
  const known = base ? currentSchema(base) : NO_COLUMNS;
  const schema = growSchema(omitsMore ? withoutOmittedColumns(known, rules) : known, rules, seen);
  if (!base) return { id: 0, schema };
  const isSame = JSON.stringify(icebergSchema(schema, 0)) === JSON.stringify(icebergSchema(known, 0));
  return { id: currentSnapshot(base).schemaId + Number(!isSame), schema };
}

export async function convertFiles(
  context: PublishContext,
  outset: Outset,
  draft: Draft,
  early: Columns['early'],
): Promise<Conversion[]> {
  const { files } = outset.dataset;
  const { schema } = draft.schema;
  const kept = stillFit(outset, schema);
  const mostRows = mostRowsOf(context, draft.schema);
  const changed = files.filter((_, place) => !kept[place] && !early[place]);
  const slices = changed.flatMap((file) =>
    Array.from({ length: Math.ceil(file.records / mostRows) }, (_, place): Slice => {
      const from = place * mostRows;
      return { file, from, to: Math.min(from + mostRows, file.records) };
    }),
  );
  const written = await eachTask(context, 'convert', slices.length, isLight(context, changed, mostRows), (number) =>
    convertSlice(context.objects, draft, slices[number] as Slice, number),
  );
  const byFile = new Map<DatasetFile, DataFile[]>(files.map((file, place) => [file, [...(early[place] ?? [])]]));
  for (const [number, { file }] of slices.entries()) byFile.get(file)?.push(...(written[number] as DataFile[]));
  const added = { lastId: schema.lastId, snapshotId: draft.snapshot.id, version: draft.snapshot.version };
  return files.map((file, place) => kept[place] ?? { sha256: file.sha256, files: byFile.get(file) ?? [], ...added });
}

function mostRowsOf({ sizes }: PublishContext, { schema }: Draft['schema']): number {
  return Math.ceil(sizes.tableCells / leavesOf(allColumns(schema)).length);
}

function isLight({ sizes }: PublishContext, files: File[], mostRows: number): boolean {
  return (
    sum(files, ({ records }) => records) <= Math.min(sizes.fileRecords, mostRows) &&
    sum(files, ({ bytes }) => bytes) <= sizes.fileBytes
  );
}
