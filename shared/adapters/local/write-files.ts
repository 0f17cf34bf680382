import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { makeFolder, syncFolder } from '../../core/on-disk.ts';

const [write, sync] = [promisify(fs.writeFile), promisify(fs.fsync)];
// For less, a trip through the thread pool costs more than the write.
const WRITTEN_ASIDE_BYTES = 1024 * 1024;

/** Readers see the old file or the whole new one, and the new one survives a power cut. */
export function writeDurably(file: string, body: Buffer, mode?: number): void {
  const temporary = draftOf(file);
  try {
    fs.writeFileSync(temporary, body, { flag: 'wx', mode, flush: true });
    fs.renameSync(temporary, file);
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  }
  syncFolder(path.dirname(file));
}

/**
 * The same, but nothing relies on a new file until this has returned, so a power cut before that may leave it torn.
 * Other threads do the waiting.
 */
export async function writeUnclaimed(file: string, body: Buffer): Promise<void> {
  // A step or the dataset may already name this one.
  if (fs.existsSync(file)) return writeDurably(file, body);
  const temporary = draftOf(file);
  const draft = fs.openSync(temporary, 'wx');
  const descriptors = [draft];
  try {
    if (body.length < WRITTEN_ASIDE_BYTES) fs.writeFileSync(draft, body);
    else await write(draft, body);
    // Syncing after the rename takes the file and its name to the disk together, in half the time.
    fs.renameSync(temporary, file);
    if (process.platform !== 'win32') descriptors.push(fs.openSync(path.dirname(file), 'r'));
    // A descriptor may not be closed while a thread is using it, so a failure waits for the other.
    for (const result of await Promise.allSettled(descriptors.map((descriptor) => sync(descriptor))))
      if (result.status === 'rejected') throw result.reason;
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  } finally {
    for (const descriptor of descriptors) fs.closeSync(descriptor);
  }
}

export function isDraft(name: string): boolean {
  return /^\.[\da-f-]{36}\.tmp$/.test(name);
}

function draftOf(file: string): string {
  const folder = path.dirname(file);
  makeFolder(folder);
  return path.join(folder, `.${randomUUID()}.tmp`);
}
