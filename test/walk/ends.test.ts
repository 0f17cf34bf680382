import { describe, expect, test } from 'vitest';
import { BY_CURSOR, byCursor, items, numbers, startOf } from '../support/lists.ts';
import { instantClock, projectFor } from '../support/project.ts';
import { answer, typed } from '../support/server.ts';

// An end that rests on absence holds only while nothing in the walk speaks against it.

const BY_PAGE = { type: 'page', send: { query: 'page' } };
const BY_OFFSET = { type: 'offset', send: { query: 'offset' } };
const ONE_PAGE = { pagination: { type: 'single' }, end: undefined };
const pageOf = ({ query }, list, size = 10) => list.slice((query.page - 1) * size, query.page * size);
const codes = ({ warnings }) => warnings.map(({ code }) => code);

describe('a 202', () => {
  test.each([[{ data: items(0, 4) }], ['']])('with %j is waited out, at no cost in attempts', async (body) => {
    let pending = 4;
    const project = await projectFor(() => (pending-- > 0 ? answer(202, body) : { data: items(0, 23) }), ONE_PAGE);
    expect(project.ids(await project.run())).toEqual(numbers(0, 23));
  });

  test('that never ends is named in the stop, with a remedy that reads every page', async () => {
    const project = await projectFor((request) => answer(202, byCursor(request, 30), { 'retry-after': '90000' }));
    expect(JSON.stringify(await project.run())).toContain('add status: 202 to the condition in end');
    project.configure({ end: { status: 202, at: '$.next', is: null } });
    expect(project.ids(await project.run())).toEqual(numbers(0, 30));
  });

  test('with records restarts a walk whose position the server holds', async () => {
    let position = 0;
    const project = await projectFor(
      ({ query }) => {
        position = query.after ? position + 10 : 0;
        const page = { data: items(position, Math.min(position + 10, 50)), next: 'scroll' };
        return answer(project.requests.length === 3 ? 202 : 200, page);
      },
      { pagination: { ...BY_CURSOR.pagination, stateful: true }, end: 'empty-page' },
    );
    expect(project.ids(await project.run())).toEqual(numbers(0, 50));
  });

  test('is a page where the file names that status', async () => {
    const project = await projectFor(() => answer(202, { data: items(0, 4) }), { end: { status: 202 } });
    expect(project.ids(await project.run())).toEqual(numbers(0, 4));
  });
});

test('when.denied is tried before a 429 is waited out', async () => {
  const project = await projectFor(() => answer(429, { error: 'QUOTA' }), {
    when: { denied: { status: 429, at: '$.error', is: 'QUOTA' } },
  });
  expect([(await project.run()).reason, project.requests.length]).toEqual(['auth-failed', 1]);
});

test('an end status whose text matches when.truncated is no end', async () => {
  const project = await projectFor(
    (request) => (startOf(request) > 0 ? answer(400, { error: 'too deep' }) : byCursor(request, 30)),
    {
      end: { status: 400 },
      when: { truncated: { at: '$.error', is: 'too deep' } },
    },
  );
  expect((await project.run()).reason).toBe('truncated');
});

test.each(['header:Content-Type', '$'])('a 5xx is no empty page for having %s', async (at) => {
  const project = await projectFor(() => answer(500), { when: { empty: { status: 500, at, present: true } } });
  expect(() => project.run()).toThrow('cannot rest on the status 500');
});

describe('at a usual cap', () => {
  const list = items(0, 1000);
  const TOTAL = { pagination: BY_PAGE, end: 'total', total: { records: '$.total' } };
  const capped = (beyond) => (request) =>
    request.query.page > 2 ? beyond : { data: pageOf(request, list, 500), total: 1000 };

  test.each([
    ['a 400', answer(400)],
    ['a 422', answer(422)],
    ['page one again', { data: items(0, 500), total: 1000 }],
  ])('%s is truncated, unless allow.roundCount says otherwise', async (_, beyond) => {
    const project = await projectFor(capped(beyond), TOTAL);
    expect(await project.run()).toMatchObject({
      reason: 'truncated',
      message: expect.stringMatching(/1,000.*roundCount/),
    });
    project.configure({ ...TOTAL, allow: { roundCount: true } });
    expect(await project.run()).toMatchObject({ status: 'complete', warnings: [] });
  });

  test.each([BY_PAGE, BY_OFFSET])('an only page that comes again by $type is truncated', async (pagination) => {
    const project = await projectFor(
      ({ query: { offset = 0 } }) => ({ data: list.slice(offset % 1000), total: 1000 }),
      {
        ...TOTAL,
        pagination,
      },
    );
    expect((await project.run()).reason).toBe('truncated');
  });

  test('a 400 that only when.empty names is truncated', async () => {
    const project = await projectFor(capped(answer(400)), { ...TOTAL, when: { empty: { status: 400 } } });
    expect((await project.run()).reason).toBe('truncated');
  });

  test.each([BY_PAGE, BY_OFFSET])('page one again by $type is truncated after a long pause too', async (pagination) => {
    let hasPaused = false;
    const project = await projectFor(
      ({ query: { page, offset = (page - 1) * 400 } }) => {
        const from = offset < 1000 ? +offset : 0;
        if (offset < 1000 || hasPaused) return { data: list.slice(from, from + 400), total: 1000 };
        hasPaused = true;
        return answer(429, {}, { 'retry-after': '600' });
      },
      { ...TOTAL, pagination },
    );
    project.overrides.clock = instantClock();
    expect(await project.run()).toMatchObject({ reason: 'truncated', message: expect.stringContaining('first page') });
    expect(hasPaused).toBe(true);
  });

  // A cursor of letters is not taken for a count.
  const lettersFor = (place) => `k${'x'.repeat(place / 100)}`;
  const placeOf = ({ page, offset, after = 'k' }) => Number(offset ?? (page ? page - 1 : after.length - 1) * 100);

  describe.each([BY_PAGE, BY_OFFSET, BY_CURSOR.pagination])('by $type', (pagination) => {
    test.each([
      ['lost', items(1, 101)],
      ['gained', items(-1, 99)],
    ])('page one again is truncated although it has %s a row', async (_, again) => {
      const project = await projectFor(
        ({ query }) => {
          const from = placeOf(query);
          return {
            data: from < 1000 ? list.slice(from, from + 100) : again,
            total: 1000,
            next: lettersFor(from + 100),
          };
        },
        { ...TOTAL, pagination },
      );
      expect(await project.run()).toMatchObject({
        reason: 'truncated',
        message: expect.stringContaining('first page'),
      });
    });
  });

  test.each([BY_PAGE, BY_OFFSET])(
    'the last rows again by $type end a list that is truly so long',
    async (pagination) => {
      const project = await projectFor(
        ({ query: { page, offset = (page - 1) * 300 } }) => ({
          data: offset < 1000 ? list.slice(+offset, +offset + 300) : list.slice(-300),
          total: 1000,
        }),
        { ...TOTAL, pagination },
      );
      expect(project.ids(await project.run())).toEqual(numbers(0, 1000));
    },
  );

  test.each([
    ['a few edited rows', [...items(0, 999), { id: 0 }, { id: 999 }, ...items(1, 4)], undefined],
    ['more parts of merged records', [...items(0, 990), ...items(0, 90), ...items(990, 1000)], 'merged'],
  ])('%s on the last page of a cursor are not page one again', async (_, rows, keep) => {
    const project = await projectFor(
      ({ query }) => {
        const to = placeOf(query) + 100;
        return { data: rows.slice(to - 100, to), total: 1000, next: to < rows.length ? lettersFor(to) : null };
      },
      { records: { ...BY_CURSOR.records, keep }, total: TOTAL.total },
    );
    expect(await project.run()).toMatchObject({ status: 'complete', warnings: [] });
  });

  test('a server that ignores the position is not said to cap the list', async () => {
    const project = await projectFor(() => ({ data: items(0, 600), total: 1000 }), TOTAL);
    expect((await project.run()).reason).toBe('repeated-page');
  });

  test('page one again just short of the total is stopped with the true count', async () => {
    const project = await projectFor(
      ({ query }) => ({ data: query.page === '2' ? items(500, 995) : items(0, 500), total: 1000 }),
      TOTAL,
    );
    expect((await project.run()).message).toContain('After 995 of 1,000 records');
  });

  test('an offset is asked for beyond its overlap', async () => {
    const project = await projectFor(
      ({ query: { offset } }) =>
        offset >= 1000 ? answer(400) : { data: list.slice(+offset, +offset + 500), total: 1000 },
      { ...TOTAL, pagination: BY_OFFSET },
    );
    expect((await project.run()).reason).toBe('truncated');
  });

  test('any other end warns, unless a total bears it out', async () => {
    const project = await projectFor(capped(answer(400)), { pagination: BY_PAGE, end: { status: 400 } });
    expect(codes(await project.run())).toEqual(['round-count']);
    project.configure({ ...TOTAL, end: { status: 400 } });
    expect(await project.run()).toMatchObject({ status: 'complete', warnings: [] });
  });

  test('a window is halved', async () => {
    const events = numbers(0, 1200).map((id) => ({ id, at: Date.UTC(2024, 0, 1) + id * 60_000 }));
    const project = await projectFor(
      (request) => {
        const found = events.filter(
          ({ at }) => at >= Date.parse(request.query.from) && at < Date.parse(request.query.to),
        );
        return request.query.page > 2
          ? answer(400)
          : { data: pageOf(request, found, 500), total: Math.min(found.length, 1000) };
      },
      { ...TOTAL, request: { query: { from: '${window.from}', to: '${window.to}' } }, window: { start: '2024-01-01' } },
    );
    expect(project.ids(await project.run({ from: '2024-01-01', to: '2024-01-02' }))).toEqual(numbers(0, 1200));
  });
});

describe('a server that cuts the limit', () => {
  const SHORT = { pagination: BY_PAGE, end: { fewerThan: 100 } };

  test('cannot end the list by refusing a deep page', async () => {
    const project = await projectFor(
      (request) => (request.query.page > 3 ? answer(400) : { data: pageOf(request, items(0, 90)) }),
      SHORT,
    );
    expect((await project.run()).reason).toBe('request-failed');
  });

  test.each([35, 40])('still ends a list of %i', async (length) => {
    const project = await projectFor((request) => ({ data: pageOf(request, items(0, length)) }), SHORT);
    expect(project.ids(await project.run())).toEqual(numbers(0, length));
  });
});

test.each(['empty-page', { fewerThan: 10 }])(
  'an offset page that is cut down to its overlap does not end by %j',
  async (end) => {
    const project = await projectFor(
      ({ query: { offset } }) => ({ data: items(+offset, Math.min(+offset + (offset === '18' ? 1 : 10), 60)) }),
      { pagination: BY_OFFSET, end },
    );
    expect(project.ids(await project.run())).toEqual(numbers(0, 60));
  },
);

describe.each([
  ['page numbers', BY_PAGE, ({ page }) => (page - 1) * 10],
  ['offsets', BY_OFFSET, ({ offset }) => Number(offset)],
])('a server that hides rows after paging by %s', (_, pagination, startIn) => {
  const isShown = (id) => id % 7 !== 3 && (id < 40 || id >= 60);

  test.each(['empty-page', { fewerThan: 10 }])('is read beyond its empty pages, to an end by %j', async (end) => {
    const project = await projectFor(
      ({ query }) => ({
        data: items(startIn(query), Math.min(startIn(query) + 10, 95)).filter(({ id }) => isShown(id)),
      }),
      { pagination, end },
    );
    expect(project.ids(await project.run())).toEqual(numbers(0, 95).filter(isShown));
  });
});

test.each(['empty-page', { fewerThan: 10 }])(
  'a scroll that hides rows is read beyond its empty pages, to %j',
  async (end) => {
    const isShown = (id) => id % 7 !== 3 && (id < 40 || id >= 60);
    let scrolled = 0;
    const project = await projectFor(
      () => {
        scrolled += 10;
        return { data: items(scrolled - 10, Math.min(scrolled, 95)).filter(({ id }) => isShown(id)), next: 'same' };
      },
      { pagination: { type: 'cursor', next: '$.next', send: { query: 'scroll' }, stateful: true }, end },
    );
    expect(project.ids(await project.run())).toEqual(numbers(0, 95).filter(isShown));
  },
);

describe.each([
  [404, { expired: { status: 404 } }],
  [410, undefined],
])('a scroll with a short page, which answers %i after an empty one,', (status, when) => {
  /** Each reading gets the next of these lists of pages, and the last one from then on. */
  function scrollOf(...readings) {
    let pages = [];
    return projectFor(
      ({ query }) => {
        if (!query.after) pages = [...(readings.length > 1 ? readings.shift() : readings[0])];
        return pages.length > 0 ? { data: pages.shift(), next: 'same' } : answer(status);
      },
      { pagination: { ...BY_CURSOR.pagination, stateful: true }, end: 'empty-page', when },
    );
  }
  const start = [items(0, 5), items(5, 8), items(8, 13), []];

  test('ends once a second reading is closed at the same page', async () => {
    const project = await scrollOf(start);
    expect([project.ids(await project.run()), project.requests.length]).toEqual([numbers(0, 13), 10]);
  });

  test('does not end where it died among hidden rows', async () => {
    const project = await scrollOf(start, [...start, items(20, 25), []]);
    expect(project.ids(await project.run())).toEqual([...numbers(0, 13), ...numbers(20, 25)]);
  });
});

test('rows that are inserted under an offset do not make the first page pass for the whole list', async () => {
  let rows = items(0, 19);
  const project = await projectFor(
    ({ query }) => {
      const offset = Number(query.offset ?? 0);
      // Just so many that the request that is to confirm the end gets the first page again.
      if (offset > 0 && rows.length === 19) rows = [...items(100, 100 + offset), ...rows];
      return { data: rows.slice(offset, offset + 5) };
    },
    { pagination: { type: 'offset', send: { query: 'offset' } }, end: { fewerThan: 10 } },
  );
  expect(project.ids(await project.run())).toEqual(numbers(0, 19));
});

test('pages that count from 0 do not agree with total.pages', async () => {
  const project = await projectFor(
    ({ query: { page } }) => ({ data: items(page * 10, Math.min(page * 10 + 10, 45)), pages: 5 }),
    {
      pagination: BY_PAGE,
      end: 'total',
      total: { pages: '$.pages' },
    },
  );
  expect(await project.run()).toMatchObject({ reason: 'total-mismatch', message: expect.stringContaining('first: 0') });
});

describe('a reply that says that more follows', () => {
  const data = items(0, 10);
  test.each([
    ['$.meta.has_more', { data, meta: { has_more: true } }, ONE_PAGE],
    ['link:next', answer(200, { data }, { link: '</list?page=2>; rel="next"' }), ONE_PAGE],
    ['$.next_page_token', { data, next_page_token: 'a9' }, { end: { at: '$.next', present: false } }],
    ['$.next', { data, next: '/list?page=2' }, { pagination: { type: 'link' }, end: undefined }],
    ['$.next_url', { data, next_url: '/2' }, { ...ONE_PAGE, end: { fewerThan: 100 } }],
    ['$.next_cursor', { data, next_cursor: 'a9', count: 10 }, { end: 'total', total: { records: '$.count' } }],
    ['$.next_token', { data: [], next_token: 'a9' }, { end: ['empty-page', { at: '$.next', present: false }] }],
    ['$.has_more', { data: [], has_more: true }, { pagination: BY_PAGE, end: 'empty-page' }],
  ])('at %s is no end by absence, unless allow.more says so', async (sign, reply, settings) => {
    const project = await projectFor(() => reply, settings);
    expect(await project.run()).toMatchObject({ reason: 'missing-cursor', message: expect.stringContaining(sign) });
    project.configure({ ...settings, allow: { more: true } });
    expect((await project.run()).status).toBe('complete');
  });

  test('is more than a next link on an empty page', async () => {
    const project = await projectFor(() => ({ data: [], next: '/2' }), { pagination: BY_PAGE, end: 'empty-page' });
    expect((await project.run()).status).toBe('complete');
  });

  test('does not outrank a flag', async () => {
    const project = await projectFor(() => ({ data, next: 'a9', done: true }), { end: { at: '$.done', is: true } });
    expect((await project.run()).status).toBe('complete');
  });
});

test.each([
  ['Sorry, your quota is used up', 'invalid-page'],
  ['id,name\n', 'end-signal'],
  ['', 'end-signal'],
])('after a page of CSV, %j is %s', async (last, reason) => {
  const project = await projectFor(({ query }) => typed('text/csv', query.page === '1' ? 'id,name\n1,a\n' : last), {
    format: 'csv',
    records: { id: '$.id' },
    pagination: BY_PAGE,
    end: 'empty-page',
  });
  expect((await project.run()).reason).toBe(reason);
});

test.each([
  [98, 100, true],
  [30, 100, false],
  [98, 101, false],
])('%i ids against a total of %i: a tolerance is advised: %s', async (count, total, isAdvised) => {
  const project = await projectFor((request) => ({ ...byCursor(request, count), total }), {
    total: { records: '$.total' },
  });
  const { reason, message } = await project.run();
  expect([reason, message.includes('total.tolerance')]).toEqual(['total-mismatch', isAdvised]);
});

test.each([1, 2, 4])('a walk whose resumes of %i pages land on its empty last page finishes', async (maxPages) => {
  const project = await projectFor(
    (request) => ({ data: byCursor(request, 40).data, next: `at-${startOf(request) + 10}` }),
    {
      end: 'empty-page',
    },
  );
  let manifest = await project.run({ maxPages });
  for (let starts = 1; starts < 10 && manifest.reason === 'page-budget'; starts++)
    manifest = await project.run({ maxPages });
  expect(project.ids(manifest)).toEqual(numbers(0, 40));
});

test("a 403 for one parent's children mentions when.gone", async () => {
  const project = await projectFor(({ path }) => (path === '/list' ? { data: items(0, 1), next: null } : answer(403)));
  project.write(
    { ...ONE_PAGE, records: { at: '$.data', id: '$.id' }, request: { url: `${project.origin}/list` } },
    `${project.folder}/parents.yaml`,
  );
  project.configure({ parent: './parents.yaml', request: { url: `${project.origin}/of/\${parent.id}` } });
  expect((await project.run()).message).toContain('when.gone: { status: 403 }');
});

test('an error sentence in place of an offset page of CSV is named at once', async () => {
  const project = await projectFor(
    ({ query }) => typed('text/csv', query.offset === '0' ? 'a,b\n1,2\n3,4\n' : 'Sorry, try later\n'),
    { format: 'csv', records: { keep: 'all' }, pagination: BY_OFFSET, end: 'empty-page' },
  );
  expect([(await project.run()).reason, project.requests.length]).toEqual(['invalid-page', 4]);
});

describe('a still list whose total differs from page to page', () => {
  const counting = (totalOn) =>
    projectFor((request) => ({ data: pageOf(request, items(0, 45)), total: totalOn(Number(request.query.page)) }), {
      pagination: BY_PAGE,
      end: 'empty-page',
      total: { records: '$.total' },
    });
  const onFirstPage = (page) => (page === 1 ? 45 : 0);

  test('is read once if only its first page counts', async () => {
    const project = await counting(onFirstPage);
    expect([project.ids(await project.run()), project.requests.length]).toEqual([numbers(0, 45), 6]);
  });

  test.each([
    ['on the first page only', onFirstPage],
    ['of the rows that remain', (page) => Math.max(0, 55 - page * 10)],
  ])('is finished by a resume, with a count %s', async (_, totalOn) => {
    const project = await counting(totalOn);
    await project.run({ maxPages: 1 });
    expect(project.ids(await project.run())).toEqual(numbers(0, 45));
  });
});
