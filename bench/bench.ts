// npm run bench [-- NAME...]
import { execFileSync } from 'node:child_process';
import os from 'node:os';
import path from 'node:path';
import { handlerCode } from '../infra/bundling/handlers.ts';
import { loadService } from '../shared/config/load.ts';
import { formatCount } from '../shared/core/words.ts';
import { COMMAND, type Measurement, medians, Rig } from './rig.ts';

const shown = ({ seconds, cpuSeconds, peakMb }: Measurement): string =>
  `${seconds.toFixed(3)} s${peakMb ? `, ${cpuSeconds.toFixed(2)} s of CPU, ${peakMb.toFixed(0)} MB` : ''}`;
const ONE_PAGE = { pagination: { type: 'single' }, end: undefined, total: undefined };
const ratio = (value: number, base: number): string => (value / base).toFixed(2);

function printRatios(results: Record<string, Measurement>): void {
  const [base] = Object.values(results) as [Measurement];
  for (const [name, result] of Object.entries(results)) {
    console.log(`  ${name.padEnd(18)} ${ratio(result.seconds, base.seconds).padStart(5)}x  ${shown(result)}`);
  }
}

function race(rig: Rig, rounds: number, query: { pages: number; latency: number }): void {
  const file = rig.source('list', query);
  const records = query.pages * 100;
  printRatios(
    medians(rounds, {
      'bare fetch loop': () => rig.contender('fetch', query, records),
      Lastpage: () => rig.lastpage(file, records),
      got: () => rig.contender('got', query, records),
      Octokit: () => rig.contender('octokit', query, records),
    }),
  );
}

const BENCHMARKS: Record<string, { title: string; run(rig: Rig): void }> = {
  pages: { title: '1,000 pages of 100 records', run: (rig) => race(rig, 5, { pages: 1000, latency: 0 }) },

  latency: { title: 'The same with 50 ms of latency', run: (rig) => race(rig, 1, { pages: 1000, latency: 50 }) },

  growth: {
    title: 'Ten times the pages',
    run(rig) {
      const [short, long] = [rig.source('short', { pages: 1000 }), rig.source('long', { pages: 10_000 })];
      const results = medians(3, {
        '1,000 pages': () => rig.lastpage(short, 100_000),
        '10,000 pages': () => rig.lastpage(long, 1_000_000),
      });
      printRatios(results);
      console.log(
        `  peak memory        ${ratio(results['10,000 pages'].peakMb, results['1,000 pages'].peakMb).padStart(5)}x`,
      );
    },
  },

  lanes: {
    title: 'A backfill of 64 windows of 10 pages, with 50 ms of latency',
    run(rig) {
      const query = { pages: 10, latency: 50, from: '${window.from}', to: '${window.to}' };
      const window = { start: '2024-01-01', step: '1d', format: 'unix' };
      const backfill = (concurrency: number) => (): Measurement =>
        rig.lastpage(
          rig.source('lanes', query, { window, concurrency }),
          64_000,
          '--from',
          '2024-01-01',
          '--to',
          '2024-03-05',
        );
      printRatios(medians(1, { '8 lanes': backfill(8), '1 lane': backfill(1) }));
    },
  },

  parallel: {
    title: '1,000 pages of one list in 8 lanes, with 50 ms of latency',
    run(rig) {
      const query = { pages: 1000, latency: 50 };
      const by = (pagination: object) => (): Measurement => {
        const settings = { pagination: { ...pagination, parallel: true }, end: 'total', concurrency: 8 };
        return rig.lastpage(rig.source('list', query, settings), 100_000);
      };
      const lanes = medians(3, {
        'by page number': by({ type: 'page', first: 0, send: { query: 'cursor' } }),
        'by offset': by({ type: 'offset', send: { query: 'offset' } }),
      });
      const loop = rig.contender('fetch', query, 100_000);
      console.log(`  bare fetch loop    ${shown(loop)}`);
      for (const [name, result] of Object.entries(lanes))
        console.log(`  ${name.padEnd(18)} ${shown(result)}: ${ratio(loop.seconds, result.seconds)} times as fast`);
    },
  },

  start: {
    title: 'Start-up',
    run(rig) {
      const file = rig.source('one', { pages: 1 });
      printRatios(
        medians(21, {
          'node -e 0': () => rig.startUp('-e', '0'),
          'lastpage --help': () => rig.startUp(COMMAND, '--help'),
          'a one-page run': () => rig.startUp(COMMAND, 'run', file),
        }),
      );
    },
  },

  aws: {
    title: 'AWS work for each page, in a run of 1,000',
    run(rig) {
      const file = rig.source('list', { pages: 1000 });
      const { transitions, invocations, manifest } = rig.record(file, 100_000);
      const { objectWrites, ledgerWrites, ledgerReads } = manifest.usage;
      for (const [name, count] of Object.entries({
        transitions,
        invocations,
        objectWrites,
        ledgerWrites,
        ledgerReads,
      })) {
        console.log(`  ${name.padEnd(18)} ${(count / manifest.pages).toFixed(3)}`);
      }
      console.log(`  page function      ${(handlerCode('page', loadService(file)).length / 1e6).toFixed(2)} MB`);
    },
  },

  history: { title: 'Hourly runs over a constant dataset', run: () => program('history.ts') },

  retain: { title: 'The same with retain: 12h', run: () => program('history.ts', 'retain') },

  publishing: { title: 'Publishing ten times the records, and a few changes', run: () => program('publishing.ts') },

  records: {
    title: '10 million records, a tenth of them repeats',
    run: (rig) => printLimits(rig, rig.source('many', { pages: 100_000, repeats: 1 }), 9_000_010),
  },

  table: {
    title: '100,000 nested records into a table',
    run(rig) {
      const query = { pages: 1000 };
      const [plain, typed] = [rig.source('plain', query), rig.source('typed', query, { table: true })];
      printRatios(
        medians(3, {
          'bare fetch loop': () => rig.contender('fetch', query, 100_000),
          'without a table': () => rig.lastpage(plain, 100_000),
          'with a table': () => rig.lastpage(typed, 100_000),
        }),
      );
    },
  },

  'long-table': {
    title: '5 million records into a table',
    run: (rig) => printLimits(rig, rig.source('long', { pages: 5000, size: 1000 }, { table: true }), 5_000_000),
  },

  'wide-table': {
    title: '100,000 records, each with 10 of 5,000 fields, into a table',
    run: (rig) =>
      printLimits(rig, rig.source('wide', { pages: 100, size: 1000, sparse: 5000 }, { table: true }), 100_000),
  },

  file: {
    title: 'A gzipped NDJSON file of 1 GiB, unpacked',
    run(rig) {
      const file = rig.source('file', { lines: 2_150_000 }, { ...ONE_PAGE, format: 'ndjson', records: { id: '$.id' } });
      printCost(rig.onePage(file, '2150000 records'));
    },
  },

  tiny: {
    title: 'One JSON reply of 44 MB with 3 million tiny records, and one with as many as are allowed',
    run(rig) {
      printCost(rig.onePage(rig.source('tiny', { tiny: 3_000_000 }, ONE_PAGE), 'too-large'));
      printCost(rig.onePage(rig.source('most', { tiny: 500_000 }, ONE_PAGE), '500000 records'));
    },
  },

  parents: {
    title: '50,000 parents in 8 lanes',
    run(rig) {
      const parent = rig.source('parents', { pages: 500 });
      printLimits(
        rig,
        rig.source('children', { pages: 1, size: 2, from: '${parent.id}' }, { parent, concurrency: 8 }),
        100_000,
      );
    },
  },
};

function program(name: string, ...args: string[]): void {
  const file = path.join(import.meta.dirname, name);
  execFileSync(process.execPath, ['--import', import.meta.resolve('tsx'), file, ...args], { stdio: 'inherit' });
}

function printCost(measurement: Measurement): void {
  console.log(`  the page           ${shown(measurement)}`);
}

function printLimits(rig: Rig, file: string, records: number): void {
  const recording = rig.record(file, records);
  const { longestStep, mostHistoryEvents, largestPayloadBytes } = recording;
  console.log(`  whole process      ${shown(recording)}`);
  console.log(`  longest step       ${longestStep.seconds.toFixed(1)} s (${longestStep.name})`);
  console.log(`  longest history    ${formatCount(mostHistoryEvents)} events`);
  console.log(`  largest payload    ${formatCount(largestPayloadBytes)} bytes`);
}

const chosen = process.argv.slice(2);
if (chosen.some((name) => !Object.hasOwn(BENCHMARKS, name))) {
  console.error(`The benchmarks are ${Object.keys(BENCHMARKS).join(', ')}.`);
  process.exit(2);
}
console.log(`Node ${process.versions.node}, ${os.platform()} ${os.arch()}, ${os.availableParallelism()} cores`);
const rig = await Rig.start();
try {
  for (const [name, { title, run }] of Object.entries(BENCHMARKS)) {
    if (chosen.length > 0 && !chosen.includes(name)) continue;
    console.log(`\n${title}`);
    run(rig);
  }
} finally {
  rig.close();
}
