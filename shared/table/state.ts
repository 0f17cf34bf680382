import { objectKeys } from '../core/layout.ts';
import { decodeJson } from '../core/ports/store-operations.ts';
import type { ObjectStore } from '../core/ports/stores.ts';
import type { TableSchema } from './schema.ts';

// What table/state.json holds. The field names are part of the format. Paths are relative to the table's folder.

/** A Parquet file, and the Iceberg manifest that lists it alone. */
export interface DataFile {
  path: string;
  bytes: number;
  records: number;
  manifest: { path: string; bytes: number };
  /** How many values are in `_rescued`, by column. */
  rescued: [column: string, count: number][];
  /** Its fields that were empty and had no column. */
  waiting: string[];
}

/** One file of the dataset as Parquet: one file, or several if the table is very wide or its records are long. */
export interface Conversion {
  sha256: string;
  files: DataFile[];
  /** It has the columns up to this id. */
  lastId: number;
  /** The snapshot that added it. */
  snapshotId: number;
  version: number;
}

export interface Snapshot {
  id: number;
  /** Its sequence number, and the N of the vN.metadata.json that brought it. */
  version: number;
  parentId?: number;
  at: number;
  schemaId: number;
  manifestList: string;
  summary: Record<string, string>;
  /** The files that it has and the next one does not. */
  retired: string[];
}

/** One conditional write of this makes the table's next version. Iceberg's metadata file is derived from it. */
export interface TableState {
  uuid: string;
  /** The address of the table's folder, with which Iceberg's paths begin. */
  location: string;
  /** The dataset's fold that it shows, and a hash of the rules by which. */
  fold: string;
  rules: string;
  omit?: string[];
  /** The first version whose rescued values this one's run warns of, if not its own. See `isUnwarned`. */
  warnsFrom?: number;
  /** No published run made it, so the next one warns of what it rescued. */
  isUnwarned?: boolean;
  conversions: Conversion[];
  /** Both oldest first. The last of each is current. */
  schemas: { id: number; schema: TableSchema }[];
  snapshots: Snapshot[];
}

export const STATE_PATH = 'state.json';
export const HINT_PATH = 'metadata/version-hint.text';

export function metadataPath(version: number): string {
  return `metadata/v${version}.metadata.json`;
}

/** The version for which a file was written. NaN for the hint, and for a file that is not the table's. */
export function versionOfPath(path: string): number {
  const [, metadata, other] = /^\w+\/(?:v(\d+)\.metadata\.json|(\d{6,})-[\w-]+\.(?:parquet|avro))$/.exec(path) ?? [];
  return Number(metadata ?? other);
}

export async function readTable(
  objects: ObjectStore,
  source: string,
): Promise<{ state: TableState; tag: string } | undefined> {
  const key = objectKeys.table(source, STATE_PATH);
  const stored = await objects.get(key);
  return stored && { state: decodeJson<TableState>(key, stored.body), tag: stored.tag };
}

export function currentSnapshot({ snapshots }: TableState): Snapshot {
  return snapshots.at(-1) as Snapshot;
}

export function currentSchema({ schemas }: TableState): TableSchema {
  return schemas.at(-1)?.schema as TableSchema;
}

export function pathsOf(conversions: Conversion[]): string[] {
  return conversions.flatMap(({ files }) => files.flatMap(({ path, manifest }) => [path, manifest.path]));
}

export async function storedPaths(objects: ObjectStore, source: string): Promise<string[]> {
  const inFolder = async (folder: string): Promise<string[]> =>
    (await objects.names(objectKeys.table(source, folder))).map((name) => folder + name);
  return [...(await inFolder('data/')), ...(await inFolder('metadata/'))];
}
