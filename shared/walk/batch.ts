import { gunzipSync } from 'node:zlib';
import { isIncremental, withAncestors } from '../config/job.ts';
import { digest, padded } from '../core/digest.ts';
import { packMember } from '../core/gzip.ts';
import { canonicalJson, type Json, type JsonObject, JsonText, stringifyJson, stringifyLines } from '../core/json.ts';
import { objectKeys } from '../core/layout.ts';
import { reclaim } from '../core/reclaim.ts';
import { type Gained, gainedFrom, withGained } from '../records/gained-fields.ts';
import { hashIdentity, idOf } from '../records/identity.ts';
import { withAdded } from './added-fields.ts';
import type { WalkContext } from './context.ts';
import type { PageContent } from './page.ts';
import { parentLine } from './parent-line.ts';
import type { Batch, Position } from './position.ts';

// 5,000 hashes. A ledger item holds 400 KB, so the hashes of a larger page get an object of their own.
const MOST_INLINE_HASH_BYTES = 80_000;

export interface EncodedBatch {
  text: string;
  records: number;
  hashes: string;
  heldSecret: boolean;
  /** If it is on its way to the store already. */
  begun?: PreparedBatch;
}

/** The lines of a page's batch, as they will be published. */
export function encodeBatch(context: WalkContext, page: PageContent, observedAt: number): EncodedBatch {
  const { job, address, vault, list } = context;
  const child = withAncestors(job.list)[address.stage + 1];
  const encoded = { records: page.records.length, hashes: page.ids.join(''), heldSecret: false };
  const records = withAdded(page.records, list, context.scope, vault);
  const textual = page.reply.document?.textual ?? false;
  if (child)
    return { ...encoded, text: stringifyLines(records.map((record) => parentLine(context, child, record, textual))) };

  const observed = new Date(observedAt).toISOString();
  const gained = gainedFrom(context.scope, isIncremental(job.list) ? observed : undefined);
  const lineOf = (record: Json): Json => datasetLine(context, record, gained, observed);
  const sentLine = sentLines(list.records.keep === 'versions' ? undefined : page.reply.document?.texts, gained);
  if (list.records.keep === 'versions') {
    encoded.hashes += page.records
      .map((record, index) => hashIdentity(page.ids[index] as string, canonicalJson(record)))
      .join('');
  }
  const text = stringifyLines(records.map((record) => sentLine(record) ?? lineOf(record)));
  const masked = vault.isEchoedIn(text) ? stringifyLines(records.map((one) => vault.maskRecord(lineOf(one)))) : text;
  return { ...encoded, text: masked, heldSecret: masked !== text };
}

function datasetLine({ job, address }: WalkContext, record: Json, gained: Gained, observedAt: string): Json {
  const { keep, id } = job.list.records;
  if (keep !== 'versions') return withGained(record, gained);
  return {
    id: idOf(id as string[], record, job.list.records) as Json,
    observedAt,
    run: address.run,
    record: withGained(record, gained),
  };
}

/** Gives a record's line from the text in which it came, unless it was changed or a gained field would change it. */
function sentLines(texts: Map<Json, string> | undefined, gained: Gained): (record: Json) => JsonText | undefined {
  const names = Object.keys(gained);
  const ending = `,${stringifyJson(gained).slice(1)}`;
  return (record) => {
    const text = texts?.get(record);
    if (text === undefined || text === '{}') return undefined;
    if (names.length === 0) return new JsonText(text);
    const isDisplaced = names.some((name) => Object.hasOwn(record as JsonObject, name));
    return isDisplaced ? undefined : new JsonText(text.slice(0, -1) + ending);
  };
}

/** A name of its own: a page that is fetched again may differ, and must not replace a committed one. */
export function batchName({ runtime, address, walk }: WalkContext, { pass }: Position): string {
  return `${address.stage}-${walk}-${pass.number}-${padded(pass.pages + 1)}-${runtime.chance.token()}`;
}

/** Nothing is stored before `write`, which gives the batch with its size and checksum. */
export interface PreparedBatch {
  /** Stands in for it until then. Its `bytes` is the length of the text, so no stored step may hold it. */
  unpacked: Batch;
  write(): Promise<Batch>;
}

/** Without `mayInline`, the step needs the room of the hashes for something else. */
export function prepareBatch(
  context: WalkContext,
  position: Position,
  { text, records, hashes }: EncodedBatch,
  mayInline: boolean,
  pack: (bytes: Buffer) => Buffer | Promise<Buffer> = packMember,
): PreparedBatch {
  const { runtime, address, retentionDays } = context;
  const { pass } = position;
  const name = batchName(context, position);
  const key = objectKeys.batch(address.source, address.run, `${name}.jsonl.gz`);
  const place =
    mayInline && hashes.length <= MOST_INLINE_HASH_BYTES
      ? { inline: hashes }
      : { key: objectKeys.work(address.source, address.run, `${name}.ids`), checksum: digest(hashes) };
  const described = (bytes: number, checksum?: string): Batch => {
    return { key, records, bytes, checksum, pass: pass.number, page: pass.pages + 1, hashes: place };
  };
  return {
    unpacked: described(text.length),
    async write() {
      reclaim(text.length);
      const body = await pack(Buffer.from(text));
      await runtime.objects.put(key, body, retentionDays);
      if (place.key) await runtime.objects.put(place.key, Buffer.from(hashes), retentionDays);
      return described(body.length, digest(body));
    },
  };
}

export function packLines(text: string): Buffer {
  return packMember(Buffer.from(text));
}

export function unpackLines(body: Buffer): string[] {
  return gunzipSync(body).toString().split('\n').slice(0, -1);
}
