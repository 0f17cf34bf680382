import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { folderStores } from '../../shared/adapters/local/folder.ts';
import { loadSource } from '../../shared/config/load.ts';
import { StorageError } from '../../shared/core/errors.ts';
import { migrate } from '../../shared/run/migrate.ts';
import { HINT_PATH, STATE_PATH } from '../../shared/table/state.ts';
import { HOUR, TINY, WINDOWED } from '../dataset/support.ts';
import { items } from '../support/lists.ts';
import { Project } from '../support/project.ts';
import { duckDb, readIceberg, tabled, warningOf } from './support.ts';

const idsIn = async (table) => (await (await table).query('select id::int from t order by id')).flat();
const filesIn = (project, folder) => fs.readdirSync(path.join(project.data, 'list/table', folder));

test('each version is a snapshot, which stays readable with its own columns', async () => {
  const project = await tabled();
  await project.load({ id: 1 });
  await project.load({ id: 2, note: 'new' });
  const { run } = await project.load();
  const [now, before, first] = await Promise.all([0, 1, 2].map(project.table));
  expect([now.files, now.types.note, now.snapshot.summary]).toMatchObject([
    [],
    'string',
    { 'lastpage.version': '3', 'lastpage.run': run },
  ]);
  expect([await idsIn(before), await idsIn(first), first.types.note]).toEqual([[2], [1], undefined]);
  expect(now.metadata['current-snapshot-id']).toBe(now.snapshot['snapshot-id']);
  expect(now.snapshot['parent-snapshot-id']).toBe(before.snapshot['snapshot-id']);
  const stored = await duckDb(
    `select name, field_id::int from parquet_schema('${before.paths[0]}') where field_id is not null`,
  );
  expect(Object.fromEntries(stored)).toEqual(before.ids);
});

test('only the files that changed are written, unless a column widens or an empty list gets its type', async () => {
  const project = await tabled(WINDOWED);
  const kept = async () => {
    const [now, before] = [await project.table(), await project.table(1)];
    return before.paths.map((file) => now.paths.includes(file));
  };
  await project.load({ id: 1, tags: [] });
  await project.load({ id: 2, n: 1 });
  await project.load({ id: 3, n: 'x' });
  expect(await kept()).toEqual([true, true]);
  expect((await project.load({ id: 4, n: 1.5 })).warnings).toMatchObject([{ code: 'schema-drift' }]);
  expect(await kept()).toEqual([true, false, false]);
  expect((await project.load({ id: 4, tags: ['a'] })).warnings).toEqual([]);
  expect(await kept()).toEqual([false, true, true, false]);
  expect(await (await project.table()).query('select n, tags from t order by id')).toEqual([
    [null, []],
    [1, null],
    [null, null],
    [null, ['a']],
  ]);
});

test('in branches and slices the table is the same', async () => {
  const records = items(0, 11).map((item) => ({ ...item, ...(item.id === 9 && { late: 1.5 }) }));
  const project = await tabled({}, { sizes: { ...TINY, tableCells: 8, invocationMs: 0 } });
  expect((await project.load(...records)).warnings).toEqual([]);
  const { files, query } = await project.table();
  expect(Math.max(...files.map(({ record_count }) => Number(record_count)))).toBe(2);
  expect(await query('select id::int, title, late from t')).toEqual(
    records.map(({ id, title, late }) => [id, title, late ?? null]),
  );
});

test.each([
  ['a new field', { late: true }, 'late', [true, null]],
  ['a fraction', { n: 0.5 }, 'n', [0.5, 1]],
])('files that were converted before %s was seen in a later one are converted again', async (_, odd, name, cells) => {
  const project = await tabled({}, { sizes: TINY });
  await project.load({ id: 0, n: 1 });
  await project.load(
    ...items(0, 6).map(({ id }) => ({ id, n: 1, ...(id === 3 && odd), ...(id === 5 && { last: 'x' }) })),
  );
  const { query, paths } = await project.table();
  expect((await query(`select ${name} from t where id in (3, 4) order by id`)).flat()).toEqual(cells);
  expect(await query('select count(*)::int, max(last), count(_rescued)::int from t')).toEqual([[6, 'x', 0]]);
  expect(filesIn(project, 'data')).toHaveLength(paths.length + 1);
});

test('a manifest bounds each column outside a list', async () => {
  const project = await tabled({ table: { columns: { d: 'decimal(9,2)' } } });
  await project.load(
    { id: -1, d: -1.29, s: 'a'.repeat(20), day: '1970-01-02', o: { x: 1.5 }, l: [1] },
    { id: 256, d: 1.28, s: `${'z'.repeat(15)}\u{10ffff}z`, o: null },
  );
  const {
    files: [file],
    ids,
    metadata,
  } = await project.table();
  const of = (map, id) => file[map].find(({ key }) => key === id)?.value;
  const bounds = (id, encoding = 'hex') =>
    ['lower_bounds', 'upper_bounds'].map((map) => Buffer.from(of(map, id)).toString(encoding));
  const inner = metadata.schemas[0].fields.find(({ name }) => name === 'o').type.fields[0].id;
  expect(bounds(ids.id)).toEqual(['ffffffffffffffff', '0001000000000000']);
  expect(bounds(ids.d)).toEqual(['ff7f', '0080']);
  expect(bounds(ids.s, 'utf8')).toEqual(['a'.repeat(16), `${'z'.repeat(14)}{`]);
  expect([bounds(ids.day)[0], bounds(inner)[0]]).toEqual(['01000000', '000000000000f83f']);
  expect([of('value_counts', inner), of('null_value_counts', inner), file.value_counts.length]).toEqual([2n, 1n, 6]);
});

test('a snapshot expires with its files a week after it was replaced', async () => {
  const project = await tabled();
  await project.load({ id: 1 });
  await project.load({ id: 2 });
  fs.writeFileSync(path.join(project.data, 'list/table/data/notes.txt'), '');
  project.clock.time += 8 * 24 * HOUR;
  await project.load({ id: 3 });
  const [now, before] = [await project.table(), await project.table(1)];
  expect([now.metadata.snapshots.length, await idsIn(before)]).toEqual([2, [2]]);
  expect(filesIn(project, 'data')).toEqual([
    ...[...before.paths, ...now.paths].map((file) => path.basename(file)),
    'notes.txt',
  ]);
  expect(filesIn(project, 'metadata')).toHaveLength(2 * 3 + 1);
});

function move(project) {
  fs.cpSync(project.data, `${project.data} 2`, { recursive: true });
  fs.rmSync(path.join(project.data, 'list'), { recursive: true });
  project.data = `${project.data} 2`;
  project.stores = folderStores(project.data);
}

function failWrites(project, ending) {
  const { objects } = project.stores;
  const failing =
    (write) =>
    (key, ...rest) =>
      key.endsWith(ending) ? Promise.reject(new StorageError('The disk is full.')) : write(key, ...rest);
  project.overrides.objects = { ...objects, put: failing(objects.put), replace: failing(objects.replace) };
}

test.each([
  ['was moved', move],
  ['lost its files', (project) => project.remove('list/table/data')],
  ['lost its metadata', (project) => project.remove('list/table/metadata')],
  ['lost its state', (project) => project.remove('list/table/state.json')],
  ['was deleted', (project) => project.remove('list/table')],
])('a table that %s is whole after the next run', async (_, damage) => {
  const project = await tabled(WINDOWED);
  await project.load({ id: 1 });
  damage(project);
  await project.load({ id: 2 });
  const table = await project.table();
  expect([await idsIn(table), table.metadata.snapshots.length, filesIn(project, 'data').length]).toEqual([
    [1, 2],
    1,
    2,
  ]);
});

test.each(['.parquet', '-list.avro', 'state.json', '.metadata.json', 'version-hint.text'])(
  'a run that cannot write %s says so, and the next one catches up',
  async (ending) => {
    const project = await tabled(WINDOWED);
    await project.load({ id: 1 });
    const { objects } = project.stores;
    failWrites(project, ending);
    const manifest = await project.load({ id: 2 });
    expect([manifest.status, warningOf(manifest, 'table-behind')]).toEqual([
      'complete',
      expect.stringContaining('The disk is full'),
    ]);
    expect(await idsIn(project.table())).toEqual([1]);
    project.overrides.objects = objects;
    expect((await project.load({ id: 3 })).warnings).toEqual([]);
    expect([await idsIn(project.table()), filesIn(project, 'data').length]).toEqual([[1, 2, 3], 3]);
  },
);

const versionsIn = async (project) =>
  (await project.table()).metadata.snapshots.map(({ summary }) => Number(summary['lastpage.version']));

test('a repaired version has a snapshot, unless that fails, which does not hold the run back', async () => {
  const project = await tabled(WINDOWED, { sizes: TINY });
  await project.load(...items(0, 4));
  project.remove((await project.dataset()).files[0].key);
  await project.load({ id: 4 });
  expect([await versionsIn(project), await idsIn(project.table(1))]).toEqual([
    [1, 2, 3],
    [0, 1, 2, 3],
  ]);
  // This damage is found only by the fold.
  fs.writeFileSync(path.join(project.data, (await project.dataset()).files[0].key), 'damaged');
  await project.load({ id: 0 });
  expect(await versionsIn(project)).toEqual([1, 2, 3, 4, 5]);
  project.remove((await project.dataset()).files[0].key);
  project.remove('list/table');
  failWrites(project, '.parquet');
  expect((await project.load({ id: 5 })).status).toBe('complete');
});

test('a migration outside a run has a snapshot', async () => {
  const project = new Project();
  fs.cpSync('test/fixtures/format-1/versions/store', project.data, { recursive: true });
  await migrate(project.runtime(), {
    ...loadSource('test/fixtures/format-1/versions/list.yaml'),
    table: { columns: [], others: 'add' },
  });
  const { query } = await readIceberg(path.join(project.data, 'list/table'));
  expect(await query('select count(*)::int from t')).toEqual([[project.stored('list/dataset.json').records]]);
});

test('a run that stops mends a table that is behind or was moved, and the next published one warns for it', async () => {
  const project = await tabled(WINDOWED);
  const stop = () => project.loadText('{"data":0}', 'application/json');
  await project.load({ id: 1, n: 1 });
  failWrites(project, 'state.json');
  await project.load({ id: 2, n: 'x' });
  const stopped = await stop();
  expect([stopped.reason, warningOf(stopped, 'table-behind')]).toEqual([
    'invalid-page',
    expect.stringContaining('The disk is full'),
  ]);
  delete project.overrides.objects;
  expect([(await stop()).warnings, await idsIn(project.table())]).toEqual([[], [1, 2]]);
  move(project);
  expect([(await stop()).reason, await idsIn(project.table())]).toEqual(['invalid-page', [1, 2]]);
  await stop();
  expect(await versionsIn(project)).toEqual([2]);
  expect((await project.load({ id: 3 })).warnings).toMatchObject([{ code: 'schema-drift' }]);
  expect((await project.load({ id: 4 })).warnings).toEqual([]);
});

test('without `table` its files go once it is stale, and its columns are there when it comes back', async () => {
  const project = await tabled();
  await project.load({ id: 1, n: 1.5 });
  fs.writeFileSync(path.join(project.data, 'list/table/data/notes.txt'), '');
  project.change({ table: undefined });
  await project.loadText('{"data":0}', 'application/json');
  expect(await idsIn(project.table())).toEqual([1]);
  const told = [];
  project.overrides.observe = ({ type }) => told.push(type);
  await project.load({ id: 2, n: 2 });
  expect(told).toContain('table-removed');
  const left = await Promise.all(
    ['data', 'metadata'].map((name) => project.stores.objects.names(`list/table/${name}/`)),
  );
  expect(left).toEqual([['notes.txt'], []]);
  project.change({});
  await project.load({ id: 3, n: 3 });
  expect([await idsIn(project.table()), (await project.table()).types.n]).toEqual([[3], 'double']);
});

test('of two runs that write the table at once, the loser does not take it back', async () => {
  const project = await tabled(WINDOWED);
  await project.load({ id: 1 });
  const { objects } = project.stores;
  project.overrides.objects = {
    ...objects,
    async replace(key, ...rest) {
      if (key.endsWith('state.json') && project.overrides.objects !== objects) {
        project.overrides.objects = objects;
        project.reply({ id: 3, late: true });
        await project.run({ from: '2024-01-01', to: '2024-01-02' });
      }
      return objects.replace(key, ...rest);
    },
  };
  expect((await project.load({ id: 2 })).warnings).toEqual([]);
  expect([await idsIn(project.table()), filesIn(project, 'data').length]).toEqual([[1, 2, 3], 3]);
});

test('a list keeps its column when one of its places is omitted', async () => {
  const project = await tabled();
  await project.load({ id: 1, phones: [1, 2] });
  project.change({ records: { at: '$.data', id: '$.id', omit: '$.phones[0]' } });
  await project.load({ id: 1, phones: [1] });
  expect((await project.table()).types.phones).toBe('[long]');
});

test('a column keeps its type when a filter omits some of its elements', async () => {
  const project = await tabled();
  await project.load({ id: 1, fees: [{ amount: 1.5, kind: 'open' }] });
  await project.load({ id: 1, fees: [{ amount: 2, kind: 'open' }] });
  project.change({ records: { at: '$.data', id: '$.id', omit: "$.fees[?@.kind != 'open']" } });
  await project.load({ id: 1, fees: [{ amount: 2, kind: 'open' }] });
  expect((await project.table()).types.fees).toBe('[{amount:double,kind:string}]');
});

test('a field that is omitted later leaves the columns, and takes the earlier snapshots with it', async () => {
  const project = await tabled(WINDOWED);
  await project.load({ id: 1, mail: 'a@example.com', people: [{ phone: '555', role: 'owner' }], card: { pin: 1 } });
  project.change({ records: { at: '$.data', id: '$.id', omit: ['$.mail', '$.people[*].phone', '$.card.pin'] } });
  await project.loadText('{"data":0}', 'application/json');
  const { types, metadata } = await project.table();
  expect(types).toEqual({ id: 'long', people: '[{role:string}]', _observedAt: 'timestamptz', _rescued: 'string' });
  expect([metadata.snapshots.length, filesIn(project, 'data').length]).toEqual([1, 1]);
});

test.each([STATE_PATH, HINT_PATH])(
  'a store that always refuses %s leaves the table behind, and says why',
  async (file) => {
    const project = await tabled();
    const { objects } = project.stores;
    const replace = async (key, ...rest) => !key.endsWith(file) && objects.replace(key, ...rest);
    project.overrides.objects = { ...objects, replace };
    const { status, warnings } = await project.load({ id: 1 });
    expect([status, JSON.stringify(warnings)]).toEqual(['complete', expect.stringContaining('keeps refusing')]);
  },
);

test('an empty list does not stay null, also in a file with more empty fields than are noted', async () => {
  const project = await tabled(WINDOWED);
  await project.load({ id: 1, ...Object.fromEntries(items(0, 150).map(({ id }) => [`tags${id}`, []])) });
  await project.load({ id: 2, tags149: ['a'] });
  expect(await (await project.table()).query('select tags149 from t order by id')).toEqual([[[]], [['a']]]);
});
