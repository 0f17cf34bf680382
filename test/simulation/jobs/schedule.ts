import { memoryStores } from '../../../shared/adapters/memory/memory-stores.ts';
import { HOUR, MINUTE, SECOND } from '../../../shared/core/time/duration.ts';
import { Cloud } from '../cloud.ts';
import { CALM, type Context } from '../context.ts';
import { Dice } from '../dice.ts';
import { execute, type Options } from '../schedule.ts';
import { Timeline } from '../timeline.ts';
import type { Violation } from '../violations.ts';
import { BEGINNING } from '../world.ts';
import { JobReferee } from './referee.ts';
import { generateJobWorld, JobServer, type JobWorld, sourceOf } from './server.ts';

const MOST_CALM_RUNS = 5;

/** A storm of starts and faults over a list of export jobs, and then calm runs that must complete and tidy up. */
export async function simulateJobs(seed: number, { counts, trace, sabotage }: Options = {}): Promise<Violation[]> {
  const dice = new Dice(seed);
  const clock = new Timeline(BEGINNING);
  const context: Context<JobWorld> = {
    dice,
    clock,
    world: generateJobWorld(dice),
    weather: { faults: dice.pick([0.005, 0.02, 0.05]), serverFaults: dice.pick([0, 0.1, 0.3]), delays: 0.25 },
    trace: trace && ((line) => trace(`${((clock.now() - BEGINNING) / SECOND).toFixed(3).padStart(11)} ${line}`)),
    tally(what, detail = '') {
      counts?.set(what, (counts.get(what) ?? 0) + 1);
      context.trace?.(`** ${what} ${detail}`);
    },
  };
  context.tally(`rows by: ${context.world.by}`, JSON.stringify(context.world));
  const [server, referee] = [new JobServer(context), new JobReferee(context)];
  const cloud = new Cloud(context, referee, sabotage, {
    server,
    stores: memoryStores(),
    source: () => sourceOf(context.world),
  });
  let isOver = false;
  void play(context, cloud, server, referee).then(() => {
    isOver = true;
  });
  await clock.drain(() => referee.violations.length === 0);
  if (referee.violations.length === 0) referee.require(isOver, 'every run ends with a status', 'An execution hangs');
  for (const execution of cloud.running.values()) cloud.stop(execution, true);
  return referee.violations;
}

async function play(context: Context<JobWorld>, cloud: Cloud, server: JobServer, referee: JobReferee): Promise<void> {
  const { dice, clock } = context;
  const storm: Promise<void>[] = [];
  for (let left = dice.between(1, 3); left > 0; left--) {
    const input = {
      ...(dice.chance(0.4) && { maxPages: dice.between(1, 3) }),
      ...(dice.chance(0.2) && { maxTime: dice.pick(['1s', '15s']) }),
    };
    storm.push(execute(context, cloud, `run-${left}`, input));
    await clock.sleep(dice.between(0, dice.pick([SECOND, MINUTE, HOUR, 6 * HOUR])));
  }
  await Promise.all(storm);
  context.weather = CALM;
  // Long enough for the last stale worker to end, and for the lease of a dead owner to run out.
  await clock.sleep(5 * HOUR);
  const madeInStorm = server.jobs.length;
  for (let runs = 1; (await cloud.start(`calm-${runs}`, {}).result).status !== 'SUCCEEDED'; runs++) {
    referee.require(runs < MOST_CALM_RUNS, 'the next runs complete without help', `${runs} calm runs`);
    await clock.sleep(MINUTE);
  }
  const left = server.jobs.slice(madeInStorm).filter(({ isRemoved }) => !isRemoved);
  referee.require(left.length === 0, 'a calm run removes its jobs', `${left.length} are left`);
}
