import { expect, onTestFinished, test } from 'vitest';
import { growSchema } from '../../shared/table/grow.ts';
import { PARQUET_LIMITS, ParquetFile } from '../../shared/table/parquet.ts';
import { Profile } from '../../shared/table/profile.ts';
import { Records } from '../../shared/table/records.ts';
import { RowGroupWriter } from '../../shared/table/row-groups.ts';
import { RowMaker } from '../../shared/table/rows.ts';
import { NO_COLUMNS } from '../../shared/table/schema.ts';
import { SparseColumns } from '../../shared/table/sparse-columns.ts';
import { tabled, warningOf } from './support.ts';

// What bounds the memory in which a Parquet file is written.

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
  const usual = { ...PARQUET_LIMITS };
  onTestFinished(() => void Object.assign(PARQUET_LIMITS, usual));
  Object.assign(PARQUET_LIMITS, { groupBytes: 1, groupBytesPerColumn: 0, ...limits });
  const project = await tabled();
  const records = many(5, (id) => ({ id, n: id === 1 ? 'odd' : id, text: `t${id}` }));
  expect(warningOf(await project.load(...records), 'schema-drift')).toContain(': 1 in n.');
  const recordsInFiles = async () => (await project.table()).files.map(({ record_count }) => Number(record_count));
  expect(await recordsInFiles()).toEqual(counts);
  expect(await (await project.table()).query('select n::int, text from t order by id')).toEqual(
    records.map(({ id, text }) => [id === 1 ? null : id, text]),
  );
});
