import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip, gunzipSync, gzipSync } from 'node:zlib';
import { messageOf, StorageError } from '../core/errors.ts';
import type { DatasetFile } from '../core/manifest.ts';
import type { ObjectStore } from '../core/ports/stores.ts';
import { readFile } from './stored-file.ts';

// Records travel in blocks: buffers of one or more whole JSON lines, each with its line feed.

export const LINE_FEED = 0x0a;
const BLOCK_BYTES = 256 * 1024;
// For a small file, a stream and its trips through the thread pool cost more than the work.
const SMALL_BYTES = 16 * 1024;
const GZIP = { level: 1, chunkSize: BLOCK_BYTES };

/** The blocks of published files. None of a file's comes before its hash has been checked. */
export async function* publishedBlocks(objects: ObjectStore, files: DatasetFile[]): AsyncIterable<Buffer> {
  for (const file of files) yield* unpackBlocks(file.key, await readFile(objects, file), file.records);
}

/** One gzip member, since some readers stop silently after the first. */
export async function packBlocks(blocks: AsyncIterable<Buffer>): Promise<Buffer> {
  const first: Buffer[] = [];
  const rest = blocks[Symbol.asyncIterator]();
  for (let bytes = 0; bytes <= BLOCK_BYTES; ) {
    const { done, value } = await rest.next();
    if (done) return gzipSync(Buffer.concat(first), GZIP);
    bytes += value.length;
    first.push(value);
  }
  async function* all(): AsyncIterable<Buffer> {
    yield* first;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  return pipeline(all(), createGzip(GZIP), buffer);
}

/** Fails unless `packed` is gzip that holds exactly `records` lines. */
export async function* unpackBlocks(key: string, packed: Buffer, records: number): AsyncIterable<Buffer> {
  let unfinished: Buffer[] = [];
  let lines = 0;
  for await (const chunk of unpack(key, packed)) {
    const end = chunk.lastIndexOf(LINE_FEED) + 1;
    if (end > 0) {
      const whole = chunk.subarray(0, end);
      lines += countLines(whole);
      if (lines > records) break;
      // Only the line that began in an earlier chunk is copied.
      const rest = unfinished.length > 0 ? chunk.indexOf(LINE_FEED) + 1 : 0;
      if (rest > 0) yield Buffer.concat([...unfinished, chunk.subarray(0, rest)]);
      if (rest < end) yield whole.subarray(rest);
      unfinished = [];
    }
    if (end < chunk.length) unfinished.push(chunk.subarray(end));
  }
  if (lines !== records || unfinished.length > 0) throw damaged(key, `it does not hold the stated ${records} records`);
}

/** Another thread unpacks the next chunk while this one is in use, and then waits, however much more there is. */
async function* unpack(key: string, packed: Buffer): AsyncIterable<Buffer> {
  try {
    if (packed.length <= SMALL_BYTES) yield gunzipSync(packed);
    else yield* createGunzip({ chunkSize: BLOCK_BYTES }).end(packed);
  } catch (error) {
    throw damaged(key, `it cannot be unpacked (${messageOf(error)})`);
  }
}

function damaged(key: string, why: string): StorageError {
  return new StorageError(`${key} is damaged: ${why}. Restore it from a backup, or collect its records again.`);
}

function countLines(block: Buffer): number {
  let lines = 0;
  for (let at = block.indexOf(LINE_FEED); at !== -1; at = block.indexOf(LINE_FEED, at + 1)) lines++;
  return lines;
}

export function linesIn(block: Buffer): string[] {
  return block.length === 0 ? [] : block.toString('utf8', 0, block.length - 1).split('\n');
}

/** No block may be empty. */
export async function* mapLines(
  blocks: AsyncIterable<Buffer>,
  change: (line: string) => string,
): AsyncIterable<Buffer> {
  for await (const block of blocks) yield Buffer.from(`${linesIn(block).map(change).join('\n')}\n`);
}

/** The lines for which `isKept` says so. It is asked once for each line, in order. */
export function filterLines(block: Buffer, isKept: () => boolean): Buffer {
  const kept: Buffer[] = [];
  let keptFrom = 0;
  for (let start = 0; start < block.length; ) {
    const end = block.indexOf(LINE_FEED, start) + 1;
    if (!isKept()) {
      if (start > keptFrom) kept.push(block.subarray(keptFrom, start));
      keptFrom = end;
    }
    start = end;
  }
  return keptFrom === 0 ? block : Buffer.concat([...kept, block.subarray(keptFrom)]);
}
