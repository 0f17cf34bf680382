import path from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { parse } from 'csv-parse/sync';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ENCODERS } from '../../cli/export/formats.ts';
import { writeOutput } from '../../cli/output.ts';
import { Dataset } from '../../shared/dataset/dataset.ts';
import { numbers } from '../support/lists.ts';
import { scratchFolder } from '../support/project.ts';
import { collect, published } from './support.ts';

const datasetOf = (lines) =>
  new Dataset(async function* () {
    for (let start = 0; start < lines.length; start += 1000)
      yield Buffer.from(`${lines.slice(start, start + 1000).join('\n')}\n`);
  });
const csvOf = async (...lines) => (await collect(await ENCODERS.csv(datasetOf(lines)))).join('');

async function duckDbOn(file) {
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  onTestFinished(() => {
    connection.closeSync();
    instance.closeSync();
  });
  await connection.run(`create view t as from read_parquet('${file}')`);
  const query = async (sql) => (await connection.runAndReadAll(sql)).getRowsJson();
  return { file, query, types: (await query('describe t')).map(([name, type]) => `${name} ${type}`) };
}

async function parquetOf(lines) {
  const file = path.join(scratchFolder(), 'out.parquet');
  await writeOutput(file, await ENCODERS.parquet(datasetOf(lines), {}));
  return duckDbOn(file);
}

describe('CSV', () => {
  test('numbers keep every digit, and negative ones stay numbers', async () => {
    const values = ['-5', '-1.10', '-1e-7', '123456789012345678901234567890', '0.1234567890123456789012'];
    expect(await csvOf(...values, '"-12.50"')).toBe(`_value\n${values.join('\n')}\n-12.50\n`);
  });

  test('null and absent are empty, empty text is quoted, and nested values are JSON', async () => {
    expect(await csvOf('{"a":null,"b":"","c":[1.10,{"d":"x"}]}', '{"A":true}', '7')).toBe(
      'a,b,c,A,_value\n,"","[1.10,{""d"":""x""}]",,\n,,,true,\n,,,,7\n',
    );
  });

  test.each([
    '=1+1',
    '+1',
    '-1+1',
    '-5\n=1',
    '@SUM(A1)',
    '\tx',
    '\rx',
    '  =1',
    '\n=1',
    '\u00a0=1',
    '\u200b=1',
    '\u3000＝1',
    '＋1',
    '－1',
    '＠x',
  ])('%j is no formula in a cell or a header', async (text) => {
    expect(parse(await csvOf(JSON.stringify({ [text]: text })))).toEqual([[`'${text}`], [`'${text}`]]);
  });

  test('separators, quotes and line breaks stay inside their cell', async () => {
    const cells = ['a,b', 'a"b', 'a\rb', 'a\nb', 'a;=1', 'a\t=1'];
    const csv = await csvOf(JSON.stringify({ ...cells }));
    expect(parse(csv)[1]).toEqual(cells);
    expect(csv).toContain('"a;=1","a\t=1"');
  });

  test('a defused header does not take the name of another', async () => {
    expect(await csvOf(`{"'=a":1,"=a":2}`)).toBe("'=a,'=a_2\n1,2\n");
  });

  test("fields named like an object's built-ins are ordinary columns", async () => {
    expect(await csvOf('{"__proto__":1.0,"constructor":2}', '{"a":3}')).toBe('__proto__,constructor,a\n1.0,2,\n,,3\n');
  });

  test('a record with no values is still a row, and an empty dataset is an empty file', async () => {
    expect(await csvOf('{}', 'null')).toBe('_value\n""\n""\n');
    expect(await csvOf()).toBe('');
  });

  test('records whose keys are data are refused before anything is written', async () => {
    await expect(csvOf(...numbers(0, 16_385).map((n) => `{"k${n}":1}`))).rejects.toThrow('Use --format jsonl');
  });
});

describe('Parquet, read back by DuckDB', () => {
  test('the command writes a published run', async () => {
    const project = await published('{"id":9223372036854775807,"a.b":"=ü"}', '{"id":2,"tags":["x"]}');
    expect((await project.command('export', 'list.yaml', '--out', 'out.parquet')).code).toBe(0);
    const { query } = await duckDbOn(path.join(project.folder, 'out.parquet'));
    expect(await query('from t')).toEqual([
      ['9223372036854775807', '=ü', null],
      ['2', null, '["x"]'],
    ]);
  });

  test.each([
    ['BOOLEAN', ['true', 'false', 'null']],
    ['BIGINT', ['-9223372036854775808', '9223372036854775807', '1234567890123456800', 'null']],
    ['DECIMAL(38,0)', ['18446744073709551615', '-9223372036854775809', '100000000000000000000', '0']],
    ['DOUBLE', ['19.90', '3', '0.30000000000000004', '1e+300'], ['19.9', '3.0', '0.30000000000000004', '1e+300']],
    ['DECIMAL(38,1)', ['9007199254740993', '-0.5', '1e2'], ['9007199254740993.0', '-0.5', '100.0']],
    ['DECIMAL(38,22)', ['-12.1234567890123456789012', '0.0000000000000000000001']],
    ['VARCHAR', ['1234567890123456789012345678901234567890', '1']],
    ['VARCHAR', ['1e999999999', '1e-400']],
    ['VARCHAR', ['1', '"a"', 'true', '{"n":1.10}', '""'], ['1', 'a', 'true', '{"n":1.10}', '']],
    ['VARCHAR', ['null']],
  ])(
    'a %s column holds %j',
    async (type, values, expected = values.map((value) => (value === 'null' ? null : value))) => {
      const { query, types } = await parquetOf(values.map((value) => `{"v":${value}}`));
      expect(types).toEqual([`v ${type}`]);
      expect((await query('select v::varchar from t')).flat()).toEqual(expected);
    },
  );

  test('a filter finds a decimal through the statistics', async () => {
    const { query } = await parquetOf(['18446744073709551615', '-18446744073709551615', '5']);
    expect(await query('select _value::varchar from t where _value < 0')).toEqual([['-18446744073709551615']]);
  });

  test('names that differ only by case, or are empty, get names of their own', async () => {
    const { query, types } = await parquetOf(['{"id":1,"ID":2,"Id":3,"id_2":4,"":5,"__proto__":6}']);
    expect(types).toEqual(['id', 'ID_3', 'Id_4', 'id_2', '_', '__proto__'].map((name) => `${name} BIGINT`));
    expect(await query('from t')).toEqual([['1', '2', '3', '4', '5', '6']]);
  });

  test('a column and a type that appear after the first row group hold for all rows', async () => {
    const lines = numbers(0, 20_000).map((id) => JSON.stringify({ id, text: 'x'.repeat(1000) }));
    const { query } = await parquetOf([...lines, '{"id":0.5,"late":true}']);
    expect(await query('select count(*), sum(id), count(late), count(text) from t')).toEqual([
      ['20001', 199_990_000.5, '1', '20000'],
    ]);
  });

  test('nulls take no room in a row group, so a wide file has few chunks to remember', async () => {
    const lines = numbers(0, 4000).map((id) => JSON.stringify({ id, [`f${id % 2500}`]: id }));
    const { query, file } = await parquetOf(lines);
    expect(await query(`select num_row_groups::int from parquet_file_metadata('${file}')`)).toEqual([[1]]);
    expect(await query('select id::int, f7::int from t where f7 is not null')).toEqual([
      [7, 7],
      [2507, 2507],
    ]);
  });

  test.each([[[]], [['{}', '{}']]])('the records %j make a file with as many rows', async (lines) => {
    expect(await (await parquetOf(lines)).query('from t')).toEqual(lines.map(() => [null]));
  });
});
