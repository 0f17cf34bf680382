import { objectKeys } from '../core/layout.ts';
import type { DatasetFile } from '../core/manifest.ts';
import { readRequiredJson } from '../core/ports/store-operations.ts';
import type { PublishContext } from '../dataset/fold/context.ts';
import type { DatasetState } from '../dataset/state.ts';
import { omitsMore } from './omitted.ts';
import { MOST_NOTED, typedFields } from './rows.ts';
import { hashTableRules, type TableRules, type TableSchema } from './schema.ts';
import {
  type Conversion,
  currentSchema,
  currentSnapshot,
  type DataFile,
  metadataPath,
  pathsOf,
  readTable,
  storedPaths,
  type TableState,
  versionOfPath,
} from './state.ts';

/** What an attempt to make the table's next version starts from. It is read once, and is in the journal from then on. */
export interface Outset {
  token: string;
  now: number;
  location: string;
  version: number;
  base?: TableState;
  tag?: string;
  dataset: Pick<DatasetState, 'version' | 'run' | 'fold'> & { files: (DatasetFile & { bytes: number })[] };
  /** For each file of the dataset, what the table has of it under the present rules. */
  converted: (Conversion | null)[];
  /** `records.omit` has gained a path. */
  omitsMore: boolean;
  /** Whether the earlier snapshots can still be read, and hold no omitted field. */
  hasHistory: boolean;
  isCurrent: boolean;
}

/** The dataset is read after the table, so a write on condition of the table's tag never takes it back. */
export async function readOutset({ objects, clock, chance, job }: PublishContext, rules: TableRules): Promise<Outset> {
  const { state: base, tag } = (await readTable(objects, job.name)) ?? {};
  const { version, run, fold, files } = await readRequiredJson<DatasetState>(objects, objectKeys.dataset(job.name));
  const stored = new Set(await storedPaths(objects, job.name));
  const location = objects.address(objectKeys.table(job.name, '')).replace(/\/$/, '');
  // Manifests hold whole addresses, so in a folder that was moved they are as good as gone.
  const areThere = (paths: string[]): boolean => base?.location === location && paths.every((path) => stored.has(path));
  const hasSameRules = base?.rules === hashTableRules(rules);
  const hasHistory =
    base !== undefined &&
    !omitsMore(rules, base) &&
    areThere([
      ...pathsOf(base.conversions),
      ...base.snapshots.flatMap(({ manifestList, retired }) => [manifestList, ...retired]),
    ]);

  // By content, so that a list that is read anew and has not changed is not converted anew.
  const usable = new Map<string, Conversion[]>();
  for (const conversion of hasSameRules ? base.conversions : []) {
    if (areThere(pathsOf([conversion])))
      usable.set(conversion.sha256, [...(usable.get(conversion.sha256) ?? []), conversion]);
  }
  // Metadata that is newer than the state was left by a restored backup, and readers would take it for the newest.
  const newest = [...stored]
    .filter((path) => path === metadataPath(versionOfPath(path)))
    .reduce((most, path) => Math.max(most, versionOfPath(path)), base ? currentSnapshot(base).version : 0);
  return {
    token: chance.token(),
    now: clock.now(),
    location,
    version: newest + 1,
    base,
    tag,
    dataset: {
      version,
      run,
      fold,
      files: files.map(({ key, records, sha256, bytes }) => ({ key, records, sha256, bytes })),
    },
    converted: files.map(({ sha256 }) => usable.get(sha256)?.shift() ?? null),
    omitsMore: omitsMore(rules, base),
    hasHistory,
    isCurrent: hasHistory && hasSameRules && base.fold === fold,
  };
}

/** The conversions that need not be made again: none of their columns was widened, and none that they lack was empty. */
export function stillFit({ base, converted }: Outset, schema: TableSchema): (Conversion | undefined)[] {
  const ids = new Set(schema.columns.map(({ id }) => id));
  const gone = (base ? currentSchema(base).columns : []).filter(({ id }) => !ids.has(id));
  const typed = new Set(typedFields(schema.columns));
  // Where the list of empty fields is full, any new column may be one that it lacks.
  const waitsNoLonger = ({ waiting }: DataFile, lastId: number): boolean =>
    waiting.length >= MOST_NOTED ? lastId < schema.lastId : waiting.some((field) => typed.has(field));
  const fits = ({ lastId, files }: Conversion): boolean =>
    gone.every(({ id }) => id > lastId) && !files.some((file) => waitsNoLonger(file, lastId));
  return converted.map((conversion) => (conversion && fits(conversion) ? conversion : undefined));
}
