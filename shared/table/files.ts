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
  /** For each file of the dataset, the Parquet files that were written along with its profile, from its first row on. */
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

/** The Parquet files that one task made of a file of the dataset, from one row on. */
interface Part {
  from: number;
  files: DataFile[];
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
  const written = new Map<DatasetFile, Part[]>(
    files.map((file, place) => [file, [{ from: 0, files: early[place] ?? [] }]]),
  );
  let slices = files.flatMap((file, place) =>
    kept[place] ? [] : cut({ file, from: recordsIn(early[place] ?? []), to: file.records }, mostRows),
  );
  // Each round takes up what the tasks of the one before have left.
  for (let first = 0; slices.length > 0; ) {
    const changed = [...new Set(slices.map(({ file }) => file as File))];
    const [name, light] = first === 0 ? ['convert', isLight(context, changed, mostRows)] : [`convert-${first}`, false];
    const results = await eachTask(context, name, slices.length, light, (number) =>
      convertSlice(context.objects, draft, slices[number] as Slice, first + number),
    );
    first += slices.length;
    slices = slices.flatMap((slice, number) => {
      const files = results[number] as DataFile[];
      written.get(slice.file)?.push({ from: slice.from, files });
      return restOf(slice, recordsIn(files), context.sizes.branches);
    });
  }
  const filesOf = (file: File): DataFile[] =>
    (written.get(file) as Part[]).sort((one, other) => one.from - other.from).flatMap(({ files }) => files);
  const added = { lastId: schema.lastId, snapshotId: draft.snapshot.id, version: draft.snapshot.version };
  return files.map((file, place) => kept[place] ?? { sha256: file.sha256, files: filesOf(file), ...added });
}

function cut({ file, from, to }: Slice, rows: number): Slice[] {
  return Array.from({ length: Math.ceil((to - from) / rows) }, (_, place) => ({
    file,
    from: from + place * rows,
    to: Math.min(from + (place + 1) * rows, to),
  }));
}

/** In slices a little shorter than what was done, so that most get through, but in few, since the rest may be lighter. */
function restOf({ file, from, to }: Slice, done: number, mostSlices: number): Slice[] {
  return cut({ file, from: from + done, to }, Math.ceil(Math.max(0.75 * done, (to - from - done) / mostSlices)));
}

function recordsIn(files: DataFile[]): number {
  return sum(files, ({ records }) => records);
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
