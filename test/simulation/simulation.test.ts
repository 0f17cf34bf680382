import { describe, expect, it } from 'vitest';
import type { Stores } from '../../shared/core/ports/stores.ts';
import type { Sabotage } from './cloud.ts';
import { simulate, simulateAhead } from './schedule.ts';

const SCHEDULES = 400;
const seeds = Array.from({ length: SCHEDULES }, (_, index) => index + 1);

describe('the simulation', () => {
  it('finds no broken invariant in schedules that meet every kind of fault', async () => {
    const counts = new Map<string, number>();
    for (const seed of seeds) {
      const replay = `npm run simulate -- --only runs --seed ${seed} --count 1 --trace`;
      expect(await simulate(seed, { counts }), replay).toEqual([]);
    }
    const met = (family: string) => [...counts.keys()].filter((what) => what.startsWith(family));
    expect(met('fault: ')).toHaveLength(16);
    expect(met('server: ')).toHaveLength(13);
    expect(met('list: ')).toHaveLength(8);
    expect(met('list by: ')).toHaveLength(10);
    expect(met('list habit: ')).toHaveLength(6);
    expect(met('seen: ')).toHaveLength(4);
    expect(met('publishing: ')).toHaveLength(2);
    expect(met('walk: ')).toHaveLength(6);
  });

  // In each, a list changed at just the moment and by just the amount that made a reply look like its end or its last edge.
  it.each([20_628, 24_822, 29_814, 31_611, 71_343, 71_436, 95_859, 98_439, 108_918, 109_353])(
    'loses no row in the rare schedule %i',
    async (seed) => {
      expect(await simulate(seed, {})).toEqual([]);
    },
  );

  it('ends a stale Plan that finds a walk stopped by its ranges', async () => {
    expect(await simulate(30_363, {})).toEqual([]);
  });

  it('doubts a cursor that waited for a resume behind a look back', async () => {
    expect(await simulate(96_866, {})).toEqual([]);
  });

  it('finds none where pages are fetched ahead', async () => {
    let writtenAhead = 0;
    for (const seed of seeds.slice(0, 100)) {
      const lines: string[] = [];
      expect(await simulateAhead(seed, { trace: (line) => lines.push(line) }), `seed ${seed}`).toEqual([]);
      const writers = lines.flatMap((line) => /(page #\d+): put \S+\/pages\//.exec(line)?.[1] ?? []);
      writtenAhead += writers.length - new Set(writers).size;
    }
    expect(writtenAhead).toBeGreaterThan(20);
  });

  it('replays a seed call for call', async () => {
    const traceOf = async (seed: number) => {
      const lines: string[] = [];
      await simulate(seed, { trace: (line) => lines.push(line) });
      return lines;
    };
    for (const seed of seeds.slice(0, 20)) expect(await traceOf(seed)).toEqual(await traceOf(seed));
  });
});

describe('the simulation has teeth', () => {
  async function firstBrokenRule(sabotage: Sabotage) {
    for (const seed of seeds) {
      const [violation] = await simulate(seed, { sabotage });
      if (violation) return violation.rule;
    }
    return undefined;
  }

  it('fails when the cursor is written before the batch', async () => {
    const cursorFirst = ({ objects, ledger }: Stores): Stores => {
      let writeBatch: (() => Promise<void>) | undefined;
      return {
        objects: {
          ...objects,
          async put(key, body) {
            if (key.includes('/pages/')) writeBatch = () => objects.put(key, body);
            else await objects.put(key, body);
          },
        },
        ledger: {
          ...ledger,
          async put(key, value, version) {
            const isWritten = await ledger.put(key, value, version);
            if (key.partition.endsWith('/steps')) await writeBatch?.();
            return isWritten;
          },
        },
      };
    };
    expect(await firstBrokenRule(cursorFirst)).toBe('records before cursor');
  });

  const unconditionalIn =
    (suffix: string): Sabotage =>
    ({ objects, ledger }) => ({
      objects,
      ledger: {
        ...ledger,
        async put(key, value, version) {
          return ledger.put(
            key,
            value,
            key.partition.endsWith(suffix) ? ((await ledger.get(key))?.version ?? 0) : version,
          );
        },
      },
    });

  it('fails when a step is written without its condition', async () => {
    expect(await firstBrokenRule(unconditionalIn('/steps'))).toBe('one winner for each cursor');
  });

  it('fails when the lease is written without its condition', async () => {
    expect(await firstBrokenRule(unconditionalIn('/leases'))).toBeDefined();
  });

  it('fails when the stateful intent is skipped', async () => {
    const noIntent = ({ objects, ledger }: Stores): Stores => ({
      objects,
      ledger: { ...ledger, put: async (key, ...rest) => key.sort.endsWith('/intent') || ledger.put(key, ...rest) },
    });
    expect(await firstBrokenRule(noIntent)).toBe('a stateful position is requested once');
  });
});
