import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson, parseJson, stringifyJson, stringifyLines } from '../shared/core/json.ts';
import { parseWithText } from '../shared/core/sent-text.ts';
import { decodeIds, IdTable } from '../shared/records/id-table.ts';
import { hashIdentity } from '../shared/records/identity.ts';
import { countDistinct } from '../shared/records/shards.ts';
import { numbers } from './support/lists.ts';

test('any JSON text is written back with every digit', () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,22})?([eE][+-]?\d{1,3})?$/);
  const leaf = fc.oneof(
    number,
    fc.string({ unit: fc.constantFrom('"', '\\', '1', '.', '0', '[', 'é') }).map((text) => JSON.stringify(text)),
  );
  fc.assert(
    fc.property(fc.array(leaf), leaf, (entries, member) => {
      const text = `{"list":[${entries}],"one":${member}}`;
      expect(stringifyJson(parseJson(text))).toBe(text);
    }),
    { seed: 2, numRuns: 500 },
  );
});

test.each(['[01.10]', '[1.]', '{1.10:1}', '[1.10', '[1.10 2]', '[-]'])('%s stays a syntax error', (text) => {
  expect(() => parseJson(text)).toThrow(SyntaxError);
});

test('canonical text ignores the order of keys, and nothing else', () => {
  const canonical = (text) => canonicalJson(parseJson(text));
  expect(canonical('{"b":[1,{"y":1.0,"x":2}],"a":null}')).toBe(canonical('{"a":null,"b":[1,{"x":2,"y":1.0}]}'));
  expect(new Set(['[1,2]', '[2,1]', '["1",2]', '[1.0,2]'].map(canonical)).size).toBe(4);
});

const hashesOf = (ids) => decodeIds(ids.map((id) => hashIdentity('', String(id))).join(''));

test('an id table grows past its expected size and keeps every value', () => {
  const ids = hashesOf(numbers(0, 2001));
  const table = new IdTable(1);
  for (const index of numbers(0, 2000)) table.set(ids, index, index);
  expect(numbers(0, 2001).map((index) => table.get(ids, index))).toEqual([...numbers(0, 2000), undefined]);
});

test.each([1000, 400, 70])('ids are counted in one reading, in shards of %i', async (rowsPerShard) => {
  const moved = { read: 0, put: 0, got: 0 };
  async function* ids() {
    for (const some of [numbers(0, 900), numbers(0, 100)]) {
      moved.read += some.length;
      yield hashesOf(some);
    }
  }
  const shelf = async (words) => {
    moved.put += words.length / 3;
    return async () => {
      moved.got += words.length / 3;
      return words;
    };
  };
  expect(await countDistinct(ids(), { count: 1000, rowsPerShard, shelf })).toBe(900);
  expect([moved.read, moved.got]).toEqual([1000, moved.put]);
  expect(1000 - moved.put).toBeLessThanOrEqual(rowsPerShard);
});

test('writes many values as the lines that each would be alone', () => {
  const texts = ['{"a":1.10,"b":["x","y"]}', '"a\\nb,\\"]"', '12345678901234567890', 'null', '[]', '{"é":"$&"}'];
  for (const count of [0, 1, 200, 201, 450]) {
    const lines = Array.from({ length: count }, (_, index) => `${texts[index % texts.length]}\n`);
    expect(stringifyLines(lines.map((line) => parseJson(line)))).toBe(lines.join(''));
  }
});

test('a text that is cut out of a reply is the one that would be written anew', () => {
  const rarely = (usual, odd) => fc.oneof({ arbitrary: usual, weight: 12 }, odd);
  const space = rarely(fc.constant(''), fc.constantFrom(' ', '\n', '\t'));
  const unit = rarely(
    fc.constantFrom('a', 'é', '😀', ' ', '{', '}', ']', ':', ',', '1.0', '\\"', '\\\\', '\\n', '\\\\u'),
    fc.constantFrom('\\/', '\\u00e9', '\\u0022', '\\ud83d'),
  );
  const text = fc.array(unit, { maxLength: 3 }).map((units) => `"${units.join('')}"`);
  const key = rarely(
    fc.stringMatching(/^"[a-z]{3}"$/),
    fc.constantFrom('"a"', '"\\u0061"', '"7"', '"2"', '"__proto__"'),
  );
  const leaf = fc.oneof(text, fc.constantFrom('0', '-0', '1.10', '1e2', '0.5', '9007199254740993', 'true', 'null'));
  const some = (entry) => fc.array(entry, { maxLength: 3 });
  const listOf = (value) => fc.tuple(some(value), space).map(([values, gap]) => `[${values}${gap}]`);
  const objectOf = (value) =>
    some(fc.tuple(key, space, value)).map(
      (members) => `{${members.map(([name, gap, one]) => `${name}:${gap}${one}`)}}`,
    );
  const record = objectOf(fc.oneof(leaf, listOf(leaf), objectOf(leaf)));
  const reply = objectOf(fc.oneof(listOf(rarely(record, listOf(record))), objectOf(record)));
  let cut = 0;
  const holds = (sent) => {
    const { value, texts } = parseWithText(sent, { objectDepth: 2 });
    expect(stringifyJson(value)).toBe(stringifyJson(parseJson(sent)));
    for (const [object, written] of texts) expect(written).toBe(stringifyJson(object));
    cut += texts.size;
  };
  fc.assert(fc.property(reply, holds), { seed: 3, numRuns: 3000 });
  expect(cut).toBeGreaterThan(1000);
});
