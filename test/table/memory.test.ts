import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { growSchema } from '../../shared/table/grow.ts';
import { PARQUET_LIMITS, ParquetFile } from '../../shared/table/parquet.ts';
import { Profile } from '../../shared/table/profile.ts';
import { Records } from '../../shared/table/records.ts';
import { RowGroupWriter } from '../../shared/table/row-groups.ts';
import { RowMaker } from '../../shared/table/rows.ts';
import { NO_COLUMNS } from '../../shared/table/schema.ts';
import { SparseColumns } from '../../shared/table/sparse-columns.ts';
import { HOUR, WINDOWED } from '../dataset/support.ts';
import { tabled, warningOf } from './support.ts';

// What bounds the memory and the time in which a Parquet file is written.

const RULES = { columns: [], others: 'add', blankIsNull: false, isXml: false };
const many = (length, make) => Array.from({ length }, (_, index) => make(index));
const fields = (count, value) => Object.fromEntries(many(count, (index) => [`f${index}`, value]));

function schemaOf(records) {
  const profile = new Profile(RULES);
  for (const record of records) profile.see(record);
  return growSchema(NO_COLUMNS, RULES, profile.root);
}

async function fileOf(records) {
  async function* blocks() {
    for (const record of records) yield Buffer.from(`${JSON.stringify(record)}\n`);
  }
  const schema = schemaOf(records);
  const file = new ParquetFile(schema, new RowMaker(schema, RULES));
  await file.fill(new Records(blocks()));
  return file;
}

function useGroupsOfOneRow(limits) {
  const usual = { ...PARQUET_LIMITS };
  onTestFinished(() => void Object.assign(PARQUET_LIMITS, usual));
  Object.assign(PARQUET_LIMITS, { groupBytes: 1, groupBytesPerColumn: 0, ...limits });
}

test('a row weighs by its values, wherever they are, and not by the width of the table', () => {
  const maker = new RowMaker(schemaOf([{ ...fields(3000, 1), list: [{ text: 'a' }] }]), RULES);
  const weight = (record) => maker.addRow(new SparseColumns(), record);
  const long = 'x'.repeat(5000);
  expect(weight({ ...fields(3000, null), f7: 1 })).toBeLessThan(100);
  for (const heavy of [{ list: [{ text: long }] }, { f0: long }, { list: many(100, () => ({})) }])
    expect(weight(heavy)).toBeGreaterThan(5000);
  expect(weight({ list: many(100, () => null) })).toBeGreaterThan(5000);
});

test('a row group ends by the weight of its rows', async () => {
  const { rowGroups } = await fileOf(many(20, () => ({ text: 'x'.repeat(1024 * 1024) })));
  expect(rowGroups.map(({ num_rows }) => num_rows)).toEqual([17n, 3n]);
});

test('a column gets its nulls only when those before it are written', async () => {
  const names = ['a', 'b', 'c'];
  const writer = new RowGroupWriter(names, [
    { name: 'root', num_children: 3 },
    ...names.map((name) => ({ name, type: 'DOUBLE', repetition_type: 'OPTIONAL' })),
  ]);
  const events = [];
  const at = (place) => {
    events.push(`make ${place}`);
    const read = () => events.push(`read ${place}`);
    return Object.defineProperty([0], 0, { get: read });
  };
  async function* groups() {
    yield { at };
  }
  for await (const _ of writer.encode(groups()));
  expect(events.slice(-4)).toEqual(['make 1', 'read 1', 'make 2', 'read 2']);
});

test('of long texts, only short bounds are held until the file ends', async () => {
  const { rowGroups } = await fileOf(['b', 'a', 'c'].map((letter) => ({ text: letter.repeat(1000) })));
  expect(rowGroups[0].columns[0].meta_data.statistics).toMatchObject({
    min_value: 'a'.repeat(16),
    max_value: `${'c'.repeat(15)}d`,
    is_min_value_exact: false,
    is_max_value_exact: false,
  });
});

test('texts that recur get a dictionary, also if there are thousands', async () => {
  const { rowGroups } = await fileOf(many(20_000, (id) => ({ again: `a${id % 9001}`, once: `b${id}` })));
  const [again, once] = rowGroups[0].columns.map(({ meta_data }) => meta_data.encodings.at(-1));
  expect([again, once]).toEqual(['RLE_DICTIONARY', 'PLAIN']);
});

test.each([
  ['chunks', { fileChunks: 8 }, [2, 2, 1]],
  ['bytes', { fileBytes: 1 }, [1, 1, 1, 1, 1]],
])('records go on in another file once one is full of %s, and each counts once', async (_, limits, counts) => {
  useGroupsOfOneRow(limits);
  const project = await tabled();
  const records = many(5, (id) => ({ id, n: id === 1 ? 'odd' : id, text: `t${id}` }));
  expect(warningOf(await project.load(...records), 'schema-drift')).toContain(': 1 in n.');
  const recordsInFiles = async () => (await project.table()).files.map(({ record_count }) => Number(record_count));
  expect(await recordsInFiles()).toEqual(counts);
  expect(await (await project.table()).query('select n::int, text from t order by id')).toEqual(
    records.map(({ id, text }) => [id === 1 ? null : id, text]),
  );
});

test('the files of a split task are kept, written again and expired together, and a wrong guess leaves none', async () => {
  useGroupsOfOneRow({ fileChunks: 12 });
  const project = await tabled(WINDOWED);
  const long = 'x'.repeat(100_000);
  const night = (first, odd) => project.load(...many(9, (n) => ({ id: first + n, n, long, ...(n === 5 && odd) })));
  const kept = async () => {
    const [now, before] = [await project.table(), await project.table(1)];
    return before.paths.filter((file) => now.paths.includes(file)).length;
  };
  await night(0);
  // The guess is made from the first block, which these long records fill before the sixth.
  await night(10, { late: true });
  expect(await kept()).toBe(3);
  await night(20, { n: 0.5 });
  expect(await kept()).toBe(0);
  project.clock.time += 8 * 24 * HOUR;
  await night(30);
  const { query, paths } = await project.table();
  expect(await query('select id::int, n, late, _rescued from t')).toEqual(
    [0, 10, 20, 30].flatMap((first) =>
      many(9, (n) => [first + n, first + n === 25 ? 0.5 : n, first + n === 15 || null, null]),
    ),
  );
  const stored = fs.readdirSync(path.join(project.data, 'list/table/data'));
  expect(stored.sort()).toEqual(paths.map((file) => path.basename(file)).sort());
});

test.each([
  ['a right guess', {}],
  ['a field after the first task', { late: true }],
])('a task ends once its lists have added their share of cells, and others do the rest: %s', async (_, odd) => {
  const project = await tabled({}, { sizes: { tableCells: 1000, invocationMs: 0 } });
  const long = 'x'.repeat(10_000);
  // Each list adds 500 cells, though nearly all are null.
  const list = (id) => [fields(10, id), ...many(50, () => ({}))];
  const records = many(60, (id) => ({ id, long, list: list(id), ...(id === 55 && odd) }));
  expect((await project.load(...records)).warnings).toEqual([]);
  const { files, query, types } = await project.table();
  expect(Math.max(...files.map(({ record_count }) => Number(record_count)))).toBe(2);
  expect('late' in types).toBe('late' in odd);
  expect(await query('select id::int, list[1].f9::int, len(list)::int, _rescued from t')).toEqual(
    records.map(({ id }) => [id, id, 51, null]),
  );
});

test('after one heavy record, the light ones do not get a task each', async () => {
  const project = await tabled({}, { sizes: { tableCells: 1000, branches: 3 } });
  await project.load(...many(100, (id) => ({ id, list: many(id === 0 ? 2000 : 1, () => id) })));
  expect((await project.table()).files.map(({ record_count }) => Number(record_count))).toEqual([1, 99]);
  await project.load(...many(100, (id) => ({ id, list: many(id < 2 ? 2000 : 1, () => id) })));
  expect((await project.table()).files.map(({ record_count }) => Number(record_count))).toEqual([1, 1, 33, 33, 32]);
});
