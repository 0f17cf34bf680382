import { expect, test } from 'vitest';
import { ONE_PAGE } from '../sites/support.ts';
import { projectFor } from '../support/project.ts';
import { answer } from '../support/server.ts';

const PLAIN = '{"id":1,"price":1.10,"note":"a \\"b\\"\\n","to":{"tags":["x",{}]}}';

async function linesOf(records, settings = {}) {
  const project = await projectFor(() => answer(200, `{"other":[{"id":9}],"items":[${records}]}`), {
    ...ONE_PAGE,
    records: { at: '$.items', id: '$.id' },
    ...settings,
  });
  return project.lines(await project.run());
}

test.each([
  ['white space', '{"id": 2}', '{"id":2}'],
  ['needless escapes', '{"id":2,"url":"\\/\\u00e9"}', '{"id":2,"url":"/é"}'],
  ['a name twice', '{"id":2,"a":1,"a":2}', '{"id":2,"a":2}'],
  ['integer names', '{"id":2,"7":1}', '{"7":1,"id":2}'],
])('a record with %s is stored in one form, beside one that came in that form', async (_, sent, stored) => {
  expect(await linesOf([PLAIN, sent, '{"id":3}'])).toEqual([PLAIN, stored, '{"id":3}']);
});

test('records gain fields alike, however they were sent', async () => {
  const settings = {
    partitions: { shop: ['north'] },
    request: { query: { shop: '${partition.shop}' } },
    records: { at: '$.items', keep: 'all' },
  };
  expect(await linesOf(['{"id":1}', '{ "id":2}', '{"_partition":7,"id":3}', '{}', '5'], settings)).toEqual([
    '{"id":1,"_partition":{"shop":"north"}}',
    '{"id":2,"_partition":{"shop":"north"}}',
    '{"_partition":{"shop":"north"},"id":3,"__partition":7}',
    '{"_partition":{"shop":"north"}}',
    '{"_value":5,"_partition":{"shop":"north"}}',
  ]);
});

test.each([
  [{ omit: ['$.node.mail'] }, '{"id":1,"node":{"id":2}}'],
  [{ each: '$.node' }, '{"id":2,"mail":"a"}'],
  [{ each: '$.node', omit: ['$.mail'] }, '{"id":2}'],
  [{ add: { kind: 'b' } }, '{"id":1,"node":{"id":2,"mail":"a"},"kind":"b"}'],
])('what %j changes is stored as changed', async (changes, stored) => {
  const records = { at: '$.items', id: '$.id', ...changes };
  expect(await linesOf(['{"id":1,"node":{"id":2,"mail":"a"}}'], { records })).toEqual([stored]);
});
