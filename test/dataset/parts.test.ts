import { finished } from 'node:stream/promises';
import { createGunzip, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { memoryStores } from '../../shared/adapters/memory/memory-stores.ts';
import { canonicalJson, stringifyJson } from '../../shared/core/json.ts';
import { reclaim } from '../../shared/core/reclaim.ts';
import { unpackBlocks } from '../../shared/dataset/blocks.ts';
import { hashContent } from '../../shared/dataset/content-hash.ts';
import { Exchange } from '../../shared/dataset/exchange.ts';
import { Journal } from '../../shared/dataset/journal.ts';
import { Workspace } from '../../shared/dataset/workspace.ts';
import { numbers } from '../support/lists.ts';

function hashOf(value, isStamped = false) {
  const [text, words] = [Buffer.from(stringifyJson(value)), new Uint32Array(2)];
  hashContent(text, 0, text.length, isStamped, words, 0);
  return [...words].join();
}

describe("a content's hash", () => {
  test('never changes, since indexes store it', () => {
    expect(hashOf({ id: 7, tags: ['a', { b: null }], note: 'say "hi"\\' })).toMatchInlineSnapshot(
      `"2659071436,1756929085"`,
    );
  });

  test('is the same exactly for values that differ at most in the order of their keys', () => {
    const text = fc.constantFrom('', 'a', 'b', '"', '\\', '{', '}', '[', ',', ':', '","');
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.nat(2),
        text,
        fc.array(tie('value'), { maxLength: 3 }),
        fc.dictionary(text, tie('value'), { maxKeys: 3 }),
      ),
    }));
    const values = fc.sample(value, { seed: 5, numRuns: 20_000 });
    for (const one of values) expect(hashOf(JSON.parse(canonicalJson(one)))).toBe(hashOf(one));
    expect(new Set(values.map((one) => hashOf(one))).size).toBe(new Set(values.map(canonicalJson)).size);
  });

  test('tells apart values that are swapped between keys', () => {
    const pairs = numbers(0, 200).flatMap((a) => numbers(0, 200).map((b) => hashOf({ a, b })));
    expect(new Set(pairs).size).toBe(pairs.length);
  });

  test("leaves out the record's own _observedAt, and no other", () => {
    expect(hashOf({ _observedAt: 'then', a: {} }, true)).toBe(hashOf({ a: {} }));
    expect(hashOf({ a: {}, _observedAt: 'now' }, true)).toBe(hashOf({ a: {} }));
    expect(hashOf({ a: { _observedAt: 'now' } }, true)).not.toBe(hashOf({ a: {} }));
  });
});

test('a workspace stores lent values only when it is flushed, and loses none', async () => {
  const { objects } = memoryStores();
  const [work, later] = [new Workspace(objects, 'work/'), new Workspace(objects, 'work/')];
  const values = numbers(0, 5).map((number) => ({ number }));
  const readAll = (from) => Promise.all(values.map(({ number }) => from.getJson(`${number}`)));
  for (const value of values) await work.lendJson(`${value.number}`, value);
  expect(await readAll(work)).toEqual(values);
  expect(await objects.names('work/')).toEqual([]);
  await work.flush();
  expect(await readAll(later)).toEqual(values);
});

test('a file is unpacked only a little ahead of its reader, however much it holds', async () => {
  const lines = Buffer.from(`${'1'.repeat(1023)}\n`.repeat(1024));
  const packed = Buffer.concat(Array(256).fill(gzipSync(lines)));
  const before = process.memoryUsage().arrayBuffers;
  const blocks = unpackBlocks('key', packed, 256 * 1024)[Symbol.asyncIterator]();
  await blocks.next();
  // As long as it takes to unpack all of it, in the same pool of threads.
  await finished(
    createGunzip({ chunkSize: 1 << 20 })
      .end(packed)
      .resume(),
  );
  reclaim(Number.POSITIVE_INFINITY);
  reclaim(Number.POSITIVE_INFINITY);
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(16 << 20);
  await blocks.return();
});

describe('an exchange', () => {
  async function exchanged(senders, receivers, fan) {
    const work = new Workspace(memoryStores().objects, '');
    const put = work.put.bind(work);
    let objects = 0;
    work.put = (...write) => ++objects && put(...write);
    const exchange = new Exchange(work, 'test', senders, receivers, fan);
    for (const from of numbers(0, senders))
      await exchange.send(from, new Map(numbers(0, receivers).map((to) => [to, [Buffer.from(`${from}>${to} `)]])));
    await exchange.relay(new Journal({ entries: { results: {}, tasks: {} }, clock: { now: () => 0 }, until: 1 }), true);
    for (const to of numbers(0, receivers))
      expect(`${await exchange.receive(to)}`).toBe(
        numbers(0, senders)
          .map((from) => `${from}>${to} `)
          .join(''),
      );
    return objects;
  }

  test('brings each receiver what was sent to it, in the order of the senders', async () => {
    for (const senders of [0, 1, 2, 5, 9])
      for (const receivers of [0, 1, 3, 10]) await exchanged(senders, receivers, 2);
  });

  test('takes far fewer objects than there are pairs', async () => {
    expect(await exchanged(125, 125, 5)).toBe(125 * 5 * 3);
  });
});
