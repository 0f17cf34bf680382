import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { StorageError } from '../../shared/core/errors.ts';
import { packLines } from '../../shared/walk/batch.ts';
import { DamagedBatch, readBatch } from '../../shared/walk/stored-batch.ts';
import { BY_CURSOR, byCursor, numbers, startOf } from '../support/lists.ts';
import { projectFor } from '../support/project.ts';

const flipped = (body) => Buffer.from(body).fill(body[20] ^ 1, 20, 21);
const DAMAGE = {
  emptied: (file) => fs.truncateSync(file, 0),
  removed: (file) => fs.rmSync(file),
  'changed in one bit': (file) => fs.writeFileSync(file, flipped(fs.readFileSync(file))),
};

function fileOf(project, { run }, folder, ending = '') {
  const inside = path.join(project.data, 'list/runs', run, folder);
  const names = fs.readdirSync(inside).filter((name) => name.endsWith(ending));
  return path.join(inside, names.sort()[0]);
}

/** Has the store call `after` with the key of each object that it has written. */
function onWrite(project, after) {
  const { objects } = project.stores;
  const watched = (method) => async (key, body, more) => {
    const result = await objects[method](key, body, more);
    after(key);
    return result;
  };
  project.overrides.objects = {
    ...objects,
    put: watched('put'),
    replace: watched('replace'),
  };
}

test.each(Object.keys(DAMAGE))('a batch that was %s is read again by the resume', async (how) => {
  const project = await projectFor((request) => byCursor(request, 50));
  const stopped = await project.run({ maxPages: 3 });
  DAMAGE[how](fileOf(project, stopped, 'pages'));
  const manifest = await project.run();
  expect(manifest).toMatchObject({
    run: stopped.run,
    records: { received: 50 },
    warnings: [{ code: 'batch-damaged' }],
  });
  expect(project.ids(manifest)).toEqual(numbers(0, 50));
});

test('only the damaged walk is read again, even over several starts', async () => {
  const project = await projectFor((request) => byCursor(request, 20), {
    partitions: { shop: ['a', 'b', 'c'] },
    request: { query: { shop: '${partition.shop}' } },
  });
  DAMAGE.removed(fileOf(project, await project.run({ maxPages: 4 }), 'pages'));
  expect(await project.run({ maxPages: 3 })).toMatchObject({ reason: 'page-budget', walks: { unfinished: 1 } });
  expect(project.ids(await project.run())).toHaveLength(60);
  expect(project.requests).toHaveLength(8);
});

test("a parent's damaged batch loses no children", async () => {
  const project = await projectFor((request) =>
    request.query.of ? { data: [{ id: Number(request.query.of) }], next: null } : byCursor(request, 15),
  );
  const parents = { ...BY_CURSOR, name: 'parents', request: { url: `${project.origin}/list` } };
  project.write(parents, `${project.folder}/parents.yaml`);
  project.configure({ parent: './parents.yaml', request: { query: { of: '${parent.id}' } } });
  DAMAGE.emptied(fileOf(project, await project.run({ maxPages: 1 }), 'pages'));
  expect(project.ids(await project.run())).toEqual(numbers(0, 15));
});

test.each([
  ['publishing', {}],
  ['the walk', { total: { records: '$.total' } }],
])('damaged hashes in an object of their own are read again when %s needs them', async (_, settings) => {
  const project = await projectFor((request) => {
    const from = startOf(request);
    const data = numbers(from, from === 0 ? 5001 : from + 1).map((id) => ({ id }));
    return { data, total: 5003, next: from < 5002 ? `at-${from + data.length}` : null };
  }, settings);
  DAMAGE['changed in one bit'](fileOf(project, await project.run({ maxPages: 1 }), 'work', '.ids'));
  expect(await project.run({ maxPages: 1 })).toMatchObject({ reason: 'page-budget', resumable: true });
  const manifest = await project.run();
  expect(manifest.warnings).toMatchObject([{ code: 'batch-damaged' }]);
  expect(project.ids(manifest)).toEqual(numbers(0, 5003));
});

test('a batch that is damaged once publishing has begun is not published, and the next run starts anew', async () => {
  const project = await projectFor((request) => byCursor(request, 20));
  project.overrides.observe = ({ type, run }) =>
    type === 'publishing' && DAMAGE.emptied(fileOf(project, { run }, 'pages'));
  // Too little room to keep the batches from their check.
  project.overrides.sizes = { fileBytes: 1 };
  expect(await project.run()).toMatchObject({ reason: 'storage-failed', resumable: false, files: [] });
  project.overrides = {};
  expect(project.ids(await project.run())).toEqual(numbers(0, 20));
});

test('a small run is published from the bytes that passed the check, whatever happens to its batches then', async () => {
  const project = await projectFor((request) => byCursor(request, 20));
  project.overrides.observe = ({ type, run }) =>
    type === 'publishing' && DAMAGE.emptied(fileOf(project, { run }, 'pages'));
  expect(project.ids(await project.run())).toEqual(numbers(0, 20));
  expect(project.requests).toHaveLength(2);
});

test('a part that was damaged before a resume is written again', async () => {
  const project = await projectFor((request) => byCursor(request, 20));
  onWrite(project, (key) => {
    if (key.includes('/records/')) throw new StorageError('The disk is full.');
  });
  DAMAGE.emptied(fileOf(project, await project.run(), 'records'));
  project.overrides = {};
  expect(project.ids(await project.run())).toEqual(numbers(0, 20));
  expect(project.requests).toHaveLength(2);
});

test('a store that damages every batch stops the run after three readings', async () => {
  const project = await projectFor((request) => byCursor(request, 5));
  onWrite(project, (key) => key.includes('/pages/') && DAMAGE.emptied(path.join(project.data, key)));
  expect((await project.run()).reason).toBe('storage-failed');
  expect(project.requests).toHaveLength(3);
});

test("without a checksum, a batch is checked by its length, its records and gzip's own sum", async () => {
  const body = packLines('{"id":1}\n{"id":2}\n');
  const read = (stored, records) =>
    readBatch({ get: async () => ({ body: stored }) }, { key: 'batch', bytes: body.length, records });
  expect(await read(body, 2)).toBe(body);
  await expect(read(body, 3)).rejects.toThrow(DamagedBatch);
  await expect(read(flipped(body), 2)).rejects.toThrow(DamagedBatch);
});
