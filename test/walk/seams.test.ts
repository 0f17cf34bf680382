import { describe, expect, test } from 'vitest';
import { isCounter } from '../../shared/pagination/counting.ts';
import { items, numbers } from '../support/lists.ts';
import { instantClock, projectFor } from '../support/project.ts';
import { answer } from '../support/server.ts';

// Rows that can be lost where one page ends and the next begins. test/properties has the same over random lists.

const NO_MORE = { at: '$.more', is: false };
const BY_PAGE = { pagination: { type: 'page', send: { query: 'page' } }, end: NO_MORE };
const BY_OFFSET = { pagination: { type: 'offset', send: { query: 'offset' } }, end: NO_MORE };
const TOTAL = { total: { records: '$.total' } };

/** A list of ten rows to a page. `changes` are made before the requests with those numbers, and may answer them. */
async function moving(list, settings, changes = {}) {
  const project = await projectFor(({ query: { page, offset } }) => {
    const refusal = changes[project.requests.length]?.();
    const from = Number(offset ?? (page - 1) * 10);
    return refusal?.status
      ? refusal
      : { data: list.slice(from, from + 10), more: from + 10 < list.length, total: list.length };
  }, settings);
  const asked = () => project.requests.map(({ query }) => Number(query.page ?? query.offset));
  return Object.assign(project, { asked });
}
const idsOf = (list) => list.map(({ id }) => id).sort((a, b) => a - b);

describe('page numbers', () => {
  test('read a still list once, and say what that leaves open', async () => {
    const project = await moving(items(0, 35), { ...BY_PAGE, ...TOTAL });
    const { evidence } = await project.run();
    expect(project.asked()).toEqual([1, 2, 3, 4]);
    expect(evidence.notEstablished.join()).toContain('no row slid');
  });

  test('find the row that an edit hid, although a new row fills the count', async () => {
    const list = items(0, 35);
    const edit = () => list.push(...list.splice(2, 1));
    const project = await moving(list, { ...BY_PAGE, ...TOTAL }, { 2: edit, 4: () => list.push({ id: 35 }), 7: edit });
    const manifest = await project.run();
    expect(project.ids(manifest)).toEqual(numbers(0, 36));
    expect(manifest).toMatchObject({ consistency: 'source-changed', records: { repeated: 0 } });
    expect(manifest.evidence.established.join()).toContain('rows that slid');
  });

  test('take an id that comes twice, pages apart, as a sign', async () => {
    const list = items(0, 35);
    const project = await moving(list, BY_PAGE, { 2: () => list.push(...list.splice(0, 1)) });
    expect(project.ids(await project.run())).toEqual(numbers(0, 35));
  });

  test('take a known row on the page that was to confirm the end as a sign', async () => {
    const list = items(0, 30);
    const changes = { 2: () => list.splice(0, 1) && list.push({ id: 30 }), 4: () => list.unshift({ id: 31 }) };
    const project = await moving(list, { ...BY_PAGE, ...TOTAL, end: 'total' }, changes);
    expect(project.ids(await project.run())).toEqual(numbers(1, 32));
  });

  test('pay one request for a resume of a still list', async () => {
    const project = await moving(items(0, 45), BY_PAGE);
    await project.run({ maxPages: 2 });
    expect(await project.run()).toMatchObject({ status: 'complete', pages: 5, warnings: [] });
    expect(project.asked()).toEqual([1, 2, 3, 2, 4, 5]);
  });

  test.each([
    ['lost', (list) => list.splice(0, 30)],
    ['gained', (list) => list.unshift(...items(1000 + list.length, 1030 + list.length))],
  ])('finish over many starts, between which the list %s three pages', async (_, change) => {
    const list = items(0, 300);
    const project = await moving(list, BY_PAGE);
    let manifest = await project.run({ maxPages: 12 });
    for (let starts = 1; starts < 8 && manifest.reason === 'page-budget'; starts++) {
      change(list);
      manifest = await project.run({ maxPages: 12 });
    }
    expect(project.ids(manifest)).toEqual(expect.arrayContaining(idsOf(list).filter((id) => id < 300)));
  });

  test('check the seam after a long wait', async () => {
    const list = items(0, 45);
    const wait = () => list.splice(0, 3) && answer(429, {}, { 'retry-after': '600' });
    const project = await moving(list, BY_PAGE, { 3: wait });
    project.overrides.clock = instantClock();
    expect(project.ids(await project.run())).toEqual(numbers(3, 45));
  });

  test('stop where the order differs from one request to the next', async () => {
    const project = await projectFor(
      ({ query: { page } }) => {
        const turned = numbers(0, 47).map((index) => ({ id: (index * ((project.requests.length % 45) + 1)) % 47 }));
        return { data: turned.slice(page * 10 - 10, page * 10), more: page < 5 };
      },
      { ...BY_PAGE, budget: { pages: 200 } },
    );
    expect((await project.run()).status).toBe('incomplete');
  });
});

test.each([
  ['20', true],
  [3, true],
  ['https://api.test/v9/items?per_page=10&page=3', true],
  ['https://blog.test/page/3/', true],
  [btoa('arrayconnection:19'), true],
  [btoa('{"offset":20}'), true],
  [{ skip: 20 }, true],
  ['https://api.test/items?after=ch_3x20', false],
  ['dXNlcjpVMDYxTkZUVDI=', false],
  ['1846273645', false],
])('after 2 pages of 10 rows, %j only counts: %s', (position, counts) => {
  expect(isCounter(position, { pages: 2, rows: 20 })).toBe(counts);
});

test('a cursor that counts is no loop when the walk has to go on from its first page again', async () => {
  const list = items(0, 25);
  const project = await projectFor(({ query: { after = 0 } }) => {
    if ([2, 5].includes(project.requests.length)) list.unshift({ id: 100 + list.length });
    return { data: list.slice(+after, +after + 10), next: +after + 10 < list.length ? +after + 10 : null };
  });
  expect(project.ids(await project.run())).toEqual(expect.arrayContaining(numbers(0, 25)));
});

describe('offsets', () => {
  test.each([
    ['with new rows before them', 16, (list) => list.push(...list.splice(1, 4))],
    ['and fill the reply', 13, (list) => list.push(...list.splice(5, 4))],
    [
      'and the last row lands on the offset',
      12,
      (list) => list.push({ ...list.splice(9, 1)[0], edited: true }) && list.splice(0, 2),
    ],
  ])('do not join on rows that moved to the end, %s', async (_, length, change) => {
    const list = items(0, length);
    const project = await moving(list, BY_OFFSET, { 2: () => change(list) });
    expect(project.ids(await project.run())).toEqual(expect.arrayContaining(idsOf(list)));
  });

  test.each([
    ['a new total', TOTAL, (list) => list.splice(0, 1) && list.push({ id: 30 }, { id: 31 })],
    ['a long wait', {}, (list) => list.splice(0, 1) && answer(429, {}, { 'retry-after': '600' })],
  ])('look back after %s, where a page was cut down to its overlap', async (_, settings, change) => {
    const list = items(0, 30);
    const project = await projectFor(
      ({ query: { offset } }) => {
        const refusal = project.requests.length === 3 && change(list);
        const data = list.slice(+offset, +offset === 9 ? 10 : +offset + 10);
        return refusal?.status ? refusal : { data, total: list.length };
      },
      { ...BY_OFFSET, ...settings, end: 'empty-page' },
    );
    project.overrides.clock = instantClock();
    expect(project.ids(await project.run())).toEqual(expect.arrayContaining(idsOf(list)));
  });

  test('do not take a look back for the end, where the reply before it had new rows', async () => {
    const project = await projectFor(
      ({ query: { offset } }) =>
        project.requests.length === 3
          ? answer(429, {}, { 'retry-after': '600' })
          : { data: items(0, 25).slice(+offset, +offset === 9 ? 10 : +offset + 10) },
      { ...BY_OFFSET, end: 'empty-page' },
    );
    project.overrides.clock = instantClock();
    expect(project.ids(await project.run())).toEqual(numbers(0, 25));
  });

  test('go on where hidden rows bring known ones in place of an empty page', async () => {
    const shown = (list) => list.filter(({ id }) => id === 0 || id === 4 || id > 6);
    const project = await projectFor(
      ({ query: { offset } }) => ({ data: shown(items(0, 18).slice(+offset, +offset + 5)) }),
      {
        ...BY_OFFSET,
        end: 'empty-page',
      },
    );
    expect(project.ids(await project.run())).toEqual(idsOf(shown(items(0, 18))));
  });

  test('pay one request to learn that records differ in every reply', async () => {
    const project = await projectFor(({ query: { offset } }) => {
      const data = items(+offset, Math.min(+offset + 10, 50)).map((item) => ({
        ...item,
        url: project.requests.length,
      }));
      return { data, more: +offset + 10 < 50 };
    }, BY_OFFSET);
    expect(await project.run()).toMatchObject({ records: { received: 50 }, warnings: [] });
    expect(project.requests).toHaveLength(7);
  });
});

describe('offset pages that are not in the order of the list', () => {
  const PINS = items(900, 903);
  const HABITS = {
    reversed: (rows) => rows.toReversed(),
    shuffled: (rows) => rows.toSorted((a, b) => ((a.id * 7) % 10) - ((b.id * 7) % 10)),
    'under a pinned row': (rows) => [PINS[0], ...rows],
    'above a pinned row': (rows) => [...rows, PINS[0]],
    'under three pinned rows, unless empty': (rows) => (rows.length > 0 ? [...PINS, ...rows] : []),
  };
  async function unordered(list, habit, settings, change) {
    const project = await projectFor(
      ({ query: { offset } }) => {
        change?.(project.requests.length);
        return { data: habit(list.slice(+offset, +offset + 10)), more: +offset + 10 < list.length };
      },
      { ...BY_OFFSET, ...settings },
    );
    return project;
  }
  const own = (ids) => ids.filter((id) => id < 900);

  describe.each(Object.entries(HABITS))('%s', (_, habit) => {
    test.each(['empty-page', NO_MORE, { fewerThan: 10 }])('are each stored once, with the end %j', async (end) => {
      for (const length of [10, 12, 45]) {
        const project = await unordered(items(0, length), habit, { end });
        const manifest = await project.run();
        expect(manifest, `${length} rows`).toMatchObject({ status: 'complete', records: { repeated: 0 } });
        expect(own(project.ids(manifest))).toEqual(numbers(0, length));
        expect(project.requests.length).toBeLessThan(28);
      }
    });

    test.each([12, 13, 14, 15])('lose no row to a slide before request %i', async (request) => {
      const list = items(0, 45);
      const project = await unordered(list, habit, {}, (count) => count === request && list.splice(5, 4));
      expect(project.ids(await project.run())).toEqual(expect.arrayContaining(idsOf(list)));
    });
  });

  test('lose no row to one that is added to each page and differs on each', async () => {
    const habit = (rows) => [...rows, { id: 900 + rows[0].id }];
    const project = await unordered(items(0, 45), habit);
    expect(own(project.ids(await project.run()))).toEqual(numbers(0, 45));
  });

  test('are stored once under keep: all, over resumes', async () => {
    const records = { at: '$.data', id: '$.id', keep: 'all' };
    const project = await unordered(items(0, 45), HABITS.reversed, { records });
    await project.run({ maxPages: 6 });
    const manifest = await project.run();
    expect(project.ids(manifest)).toEqual(numbers(0, 45));
    expect(manifest.warnings.map(({ code }) => code)).toContain('unordered-pages');
  });
});

test.each([
  ['page number', BY_PAGE, 10],
  ['offset', BY_OFFSET, 9],
])('a list by %s with no total is not stopped by shifts of exactly one page', async (_, settings, rows) => {
  const list = items(0, 45);
  const shift = () => list.unshift(...items(100 + list.length, 100 + list.length + rows));
  const project = await moving(list, settings, { 3: shift, 8: shift });
  expect(project.ids(await project.run())).toEqual(expect.arrayContaining(numbers(0, 45)));
});

test.each([
  ['the last id', 'last:$.id'],
  ['a fresh cursor on each empty page', '$.at'],
])('end: total holds although rows were inserted behind %s', async (_, next) => {
  const project = await projectFor(
    ({ query: { after = '-1' } }) => {
      const from = Number.parseInt(after, 10) + 1;
      const data = items(from, Math.min(from + 10, 25));
      return { data, at: `${from + data.length - 1}x${project.requests.length}x`, total: from > 0 ? 28 : 25 };
    },
    { pagination: { type: 'cursor', next, send: { query: 'after' } }, end: 'total', ...TOTAL },
  );
  expect(project.ids(await project.run())).toEqual(numbers(0, 25));
  expect(project.requests.length).toBeLessThan(6);
});

describe('a cursor whose values tie', () => {
  const tied = (times, end, isPast = (time, bound) => time > bound) =>
    projectFor(
      ({ query: { after = -1 } }) => {
        const left = times.map((time, id) => ({ id, time })).filter(({ time }) => isPast(time, Number(after)));
        return { data: left.slice(0, 10), more: left.length > 10 };
      },
      { pagination: { type: 'cursor', next: 'last:$.time', send: { query: 'after' } }, end },
    );
  test.each(['last:$.time', '$.data[-1].time'])(
    'loses none where %s reads the entry around the record',
    async (next) => {
      const entries = numbers(0, 45).map((id) => ({ node: { id }, time: Math.floor(id / 4) }));
      const project = await projectFor(
        ({ query: { after = -1 } }) => ({ data: entries.filter(({ time }) => time > Number(after)).slice(0, 10) }),
        {
          records: { at: '$.data', each: '$.node', id: '$.id' },
          pagination: { type: 'cursor', next, send: { query: 'after' } },
          end: 'empty-page',
        },
      );
      expect(project.ids(await project.run())).toEqual(numbers(0, 45));
    },
  );

  const inFours = numbers(0, 45).map((id) => Math.floor(id / 4));

  describe.each([NO_MORE, { fewerThan: 10 }, 'empty-page'])('with the end %j', (end) => {
    test.each([
      ['on every page', inFours],
      ['unseen at the first seam, and seen later', [...numbers(0, 10), 9, ...numbers(10, 22), 21, 22]],
      ['in a short list', [5, 5, 5]],
    ])('loses none %s', async (_, times) => {
      const project = await tied(times, end);
      expect(await project.run()).toMatchObject({
        status: 'complete',
        records: { received: times.length, repeated: 0 },
      });
    });

    test.each([[[0, ...Array(12).fill(1), 2]], [[...Array(12).fill(1), 2]]])(
      'stops at a tie that fills a page',
      async (times) => {
        expect((await (await tied(times, end)).run()).reason).toBe('truncated');
      },
    );
  });

  test('stops at a first page that is one tie, whatever its length, if it says that more follows', async () => {
    const project = await projectFor(
      ({ query: { after } }) => ({ data: after ? [] : numbers(0, 3).map((id) => ({ id, time: 1 })), more: !after }),
      { pagination: { type: 'cursor', next: 'last:$.time', send: { query: 'after' } }, end: NO_MORE },
    );
    expect((await project.run()).reason).toBe('truncated');
  });

  test.each([[inFours], [[0, ...Array(9).fill(1), 2, 3, 4]]])(
    'is sent as it is to a server that includes the bound',
    async (times) => {
      const project = await tied(times, NO_MORE, (time, bound) => time >= bound);
      expect(project.ids(await project.run())).toEqual(numbers(0, times.length));
    },
  );
});

test.each([
  ['a deletion', (list) => list.shift()],
  ['an insert', (list) => list.unshift({ id: -1 })],
])(
  'offsets whose rows differ at every request are not taken for unordered after %s at the first seam',
  async (_, change) => {
    const list = items(0, 35);
    const project = await projectFor(({ query: { offset } }) => {
      const signature = project.requests.length;
      if (signature === 2) change(list);
      return {
        data: list.slice(+offset, +offset + 10).map((row) => ({ ...row, signature })),
        more: +offset + 10 < list.length,
      };
    }, BY_OFFSET);
    const manifest = await project.run();
    expect(project.ids(manifest)).toEqual(expect.arrayContaining(idsOf(list)));
    expect(manifest.warnings.map(({ code }) => code)).toEqual(['rows-slid']);
    expect(project.requests.length).toBeLessThanOrEqual(8);
  },
);
