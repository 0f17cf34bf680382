import { setImmediate as nextTurn } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { runLocally } from '../../cli/local-run.ts';
import { localRuntime } from '../../cli/local-runtime.ts';
import { memoryStores } from '../../shared/adapters/memory/memory-stores.ts';
import { loadSource } from '../../shared/config/load.ts';
import { StorageError } from '../../shared/core/errors.ts';
import { BY_CURSOR, byCursor, numbers, startOf } from '../support/lists.ts';
import { instantClock, Project } from '../support/project.ts';

/** A list whose steps take long to be written. `events` has each request and write, in order. */
function slowLedger(settings = {}, reply = (request) => byCursor(request, 40)) {
  const project = new Project();
  project.write({ ...BY_CURSOR, request: { url: 'http://127.0.0.1/list' }, ...settings });
  const stores = memoryStores();
  const world = { events: [], beforeBatch: async () => {}, beforeStep: async () => {}, stores };
  const network = async ({ url }) => {
    const request = { query: Object.fromEntries(new URL(url).searchParams) };
    world.events.push(`ask ${startOf(request)}`);
    return { status: 200, headers: {}, cookies: [], body: Buffer.from(JSON.stringify(reply(request))) };
  };
  const objects = {
    ...stores.objects,
    async put(key, body) {
      if (key.includes('/pages/')) {
        world.events.push('batch');
        await world.beforeBatch();
      }
      return stores.objects.put(key, body);
    },
  };
  const ledger = {
    ...stores.ledger,
    async put(key, value, version) {
      if (!key.partition.endsWith('/steps')) return stores.ledger.put(key, value, version);
      for (const _ of numbers(0, 20)) await nextTurn();
      await world.beforeStep(key, value);
      world.events.push(`step ${value.head.pages}`);
      return stores.ledger.put(key, value, version);
    },
  };
  world.run = (input, parts) =>
    runLocally(localRuntime({ objects, ledger, network, clock: instantClock(), ...parts }), loadSource(project.file), {
      input,
      skipRetryPauses: true,
    });
  world.ids = async ({ files }) =>
    gunzipSync((await stores.objects.get(files[0].key)).body)
      .toString()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).id);
  return world;
}

describe('while a page is being committed', () => {
  test('the next is fetched, and the one after it waits', async () => {
    const world = slowLedger();
    expect(await world.ids(await world.run())).toEqual(numbers(0, 40));
    expect(world.events.filter((event) => event !== 'batch').join(', ')).toBe(
      'ask 0, ask 10, step 1, ask 20, step 2, ask 30, step 3, step 4',
    );
  });

  test('each step waits for its own batch, however slowly that is written', async () => {
    const world = slowLedger();
    const found = [];
    world.beforeBatch = async () => {
      for (const _ of numbers(0, 200)) await nextTurn();
    };
    world.beforeStep = async (_, { batch }) => found.push((await world.stores.objects.get(batch.key))?.body.length);
    await world.run();
    expect(found).toEqual(Array(4).fill(expect.any(Number)));
  });

  test.each([1, 2, 3, 4])('a failure of batch %i loses nothing', async (failing) => {
    const world = slowLedger();
    let batches = 0;
    world.beforeBatch = async () => {
      if (++batches === failing) throw new StorageError('The disk is busy.');
    };
    const manifest = await world.run();
    expect(manifest).toMatchObject({ status: 'complete', pages: 4, records: { received: 40 } });
    expect(await world.ids(manifest)).toEqual(numbers(0, 40));
  });

  test.each([
    ['a stateful cursor', { pagination: { ...BY_CURSOR.pagination, stateful: true } }, 3],
    ['a rate', { rate: { requests: 1, per: '1s' } }, 3],
    ['a spent page budget', { budget: { pages: 1 } }, 3],
  ])('%s holds the next request back', async (_, settings, events) => {
    const world = slowLedger(settings);
    await world.run();
    expect(world.events.slice(0, events)).toEqual(['ask 0', 'batch', 'step 1']);
    expect(world.events.filter((event) => event === 'ask 10').length).toBe(settings.budget ? 0 : 1);
  });

  test('a cursor that loops back to that very page is caught', async () => {
    const looping = (request) => ({ ...byCursor(request, 90), ...(startOf(request) === 20 && { next: 'at-10' }) });
    const world = slowLedger({}, looping);
    expect(await world.run()).toMatchObject({ reason: 'repeated-cursor', pages: 3 });
  });

  test('what was fetched is dropped if another invocation wins the slot', async () => {
    const world = slowLedger();
    world.beforeStep = async (key, step) => {
      if (step.head.pages !== 2) return;
      await world.stores.ledger.put(key, { ...step, head: { ...step.head, cursor: 'at-19' } }, 0);
    };
    const manifest = await world.run();
    expect(world.events.filter((event) => event.startsWith('ask'))).toEqual(
      [0, 10, 20, 19, 29, 39].map((start) => `ask ${start}`),
    );
    expect(await world.ids(manifest)).toEqual(numbers(0, 40));
  });

  test.each([1, 2, 3, 4])('a failure of step %i loses nothing and counts no page twice', async (failing) => {
    const world = slowLedger();
    let hasFailed = false;
    world.beforeStep = async (_, step) => {
      if (hasFailed || step.head.pages !== failing) return;
      hasFailed = true;
      throw new StorageError('The disk is busy.');
    };
    const manifest = await world.run();
    expect(manifest).toMatchObject({ status: 'complete', pages: 4, records: { received: 40 } });
    expect(await world.ids(manifest)).toEqual(numbers(0, 40));
  });

  test('the run counts the store calls that it would make on AWS', async () => {
    const usageWith = async (parts) => (await slowLedger({}, (request) => byCursor(request, 400)).run({}, parts)).usage;
    expect(await usageWith({})).toEqual(await usageWith({ handover: undefined }));
  });
});
