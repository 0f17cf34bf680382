import { parseArgs } from 'node:util';
import { simulateJobs } from './jobs/schedule.ts';
import { simulateNights } from './nights/schedule.ts';
import { simulate, simulateAhead } from './schedule.ts';
import { simulateService } from './services/schedule.ts';
import { simulateTokens } from './tokens/schedule.ts';

// npm run simulate -- [--only runs|ahead|tokens|nights|services|jobs] [--count 1000] [--seed 1] [--trace]

const KINDS = {
  runs: { play: simulate, usualCount: 100_000 },
  ahead: { play: simulateAhead, usualCount: 10_000 },
  tokens: { play: simulateTokens, usualCount: 100_000 },
  nights: { play: simulateNights, usualCount: 10_000 },
  services: { play: simulateService, usualCount: 2000 },
  jobs: { play: simulateJobs, usualCount: 10_000 },
};

const { values } = parseArgs({
  options: {
    only: { type: 'string' },
    count: { type: 'string' },
    seed: { type: 'string', default: '1' },
    trace: { type: 'boolean', default: false },
  },
});
const [count, first] = [values.count === undefined ? undefined : Number(values.count), Number(values.seed)];
if (!Number.isSafeInteger(count ?? 1) || (count ?? 1) < 1 || !Number.isSafeInteger(first)) {
  console.error('--count and --seed take whole numbers, such as --count 1000 --seed 1.');
  process.exit(2);
}
const kinds = (['runs', 'ahead', 'tokens', 'nights', 'services', 'jobs'] as const).filter(
  (kind) => kind === (values.only ?? kind),
);
if (kinds.length === 0) {
  console.error('--only takes runs, ahead, tokens, nights, services or jobs.');
  process.exit(2);
}

// Stack traces take a tenth of the time, and a replay shows them.
if (!values.trace) Error.stackTraceLimit = 0;

let failures = 0;
let isStopped = false;
// Ctrl-C still gives the report on what has run.
process.on('SIGINT', () => {
  isStopped = true;
});

async function runSchedules(kind: keyof typeof KINDS): Promise<void> {
  const { play, usualCount } = KINDS[kind];
  const counts = new Map<string, number>();
  const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()];
  let [done, failed] = [0, 0];
  for (; done < (count ?? usualCount) && !isStopped; done++) {
    const seed = first + done;
    if (done > 0 && done % 5000 === 0) console.error(`${done} schedules, ${failed} failed`);
    const [violation] = await play(seed, { counts, trace: values.trace ? console.log : undefined });
    if (violation) {
      failed++;
      console.log(`Seed ${seed} breaks "${violation.rule}": ${violation.detail}`);
      console.log(`  Replay it: npm run simulate -- --only ${kind} --seed ${seed} --count 1 --trace`);
    }
  }

  for (const [what, times] of [...counts].sort()) console.log(`${times.toLocaleString('en-US').padStart(10)}  ${what}`);
  const seconds = (performance.now() - startedAt) / 1000;
  const { user, system } = process.cpuUsage(cpuBefore);
  const cost = `${seconds.toFixed(0)} s, ${((user + system) / 1000 / done).toFixed(1)} ms of CPU each`;
  console.log(`${done} schedules of ${kind} from seed ${first}: ${failed} failed (${cost}).`);
  failures += failed;
}

for (const kind of kinds) if (!isStopped) await runSchedules(kind);
process.exit(failures === 0 ? 0 : 1);
