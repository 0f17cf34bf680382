import { hash } from 'node:crypto';
import { StorageError } from '../core/errors.ts';
import type { ObjectStore } from '../core/ports/stores.ts';

export interface StoredFile {
  key: string;
  sha256: string;
}

/** Files that something names are missing, or are not what was written. Trying again will not help. */
export class DamagedFiles extends StorageError {
  readonly keys: string[];

  constructor(keys: string[], message: string = `${keys.join(', ')} cannot be read.`) {
    super(message);
    this.keys = keys;
  }
}

/** The key holds a part of the hash, so a task that is repeated never puts other bytes under a name that is in use. */
export async function writeFile(
  objects: ObjectStore,
  stem: string,
  ending: string,
  body: Buffer,
  sha256: string = hash('sha256', body),
): Promise<StoredFile> {
  const key = `${stem}-${sha256.slice(0, 8)}.${ending}`;
  await objects.put(key, body);
  return { key, sha256 };
}

export async function readFile(objects: ObjectStore, { key, sha256 }: StoredFile): Promise<Buffer> {
  const body = (await objects.get(key))?.body;
  if (body && hash('sha256', body) === sha256) return body;
  const fault = body ? 'is damaged: its SHA-256 is not the one that was recorded' : 'is missing from the store';
  // A run looks for missing files, but reads only those that hold its ids.
  const remedy = body ? 'delete it and run the source again' : 'run the source again';
  throw new DamagedFiles([key], `${key} ${fault}. Restore it from a backup, or ${remedy}.`);
}
