import { DAY, HOUR, MINUTE, SECOND } from '../../shared/core/time/duration.ts';
import type { RunInput } from '../../shared/run/input.ts';
import { Cloud, type Sabotage } from './cloud.ts';
import { CALM, type Context } from './context.ts';
import { Dice } from './dice.ts';
import { Moving } from './moving/moving.ts';
import { movingWorldOf } from './moving/seeds.ts';
import { Referee } from './referee.ts';
import { Timeline } from './timeline.ts';
import type { Violation } from './violations.ts';
import { BACKFILL, BEGINNING, generateWorld, hasWindows, ONE_WALK, withRanges } from './world.ts';

// A run that is stuck is resumed three times, and the run after that is new.
const MOST_CALM_RUNS = 5;
const GAPS_MS = [10, SECOND, 5 * SECOND, MINUTE, HOUR, 6 * HOUR];

export interface Options {
  /** Adds up what happened, over as many schedules as share it. */
  counts?: Map<string, number>;
  trace?(line: string): void;
  sabotage?: Sabotage;
  fetchesAhead?: boolean;
}

/** One schedule: a storm of triggers and faults, and then calm runs that must complete. It ends at a violation. */
export async function simulate(seed: number, options: Options = {}): Promise<Violation[]> {
  const { counts, trace, sabotage, fetchesAhead = false } = options;
  const dice = new Dice(seed);
  const clock = new Timeline(BEGINNING);
  // The referee of a moving list takes a worker's last reply for the one that its step stands for.
  const movingWorld = fetchesAhead ? undefined : movingWorldOf(seed);
  const world = movingWorld
    ? { ...ONE_WALK, parallel: movingWorld.lanes !== undefined }
    : withRanges(generateWorld(dice), new Dice(-seed));
  const context: Context = {
    dice,
    clock,
    world,
    weather: { faults: dice.pick([0.005, 0.02, 0.05]), serverFaults: dice.pick([0, 0.1, 0.3]), delays: 0.25 },
    trace: trace && ((line) => trace(`${((clock.now() - BEGINNING) / SECOND).toFixed(3).padStart(11)} ${line}`)),
    tally(what, detail = '') {
      counts?.set(what, (counts.get(what) ?? 0) + 1);
      context.trace?.(`** ${what} ${detail}`);
    },
  };
  if (movingWorld) context.moving = new Moving(context, movingWorld);
  else {
    context.trace?.(JSON.stringify({ ...world, lists: Object.fromEntries(world.lists) }));
    for (const trait of ['type', 'walks', 'increments'] as const) context.tally(`source ${trait}: ${world[trait]}`);
  }
  const referee = new Referee(context);
  const cloud = new Cloud(context, referee, sabotage);
  cloud.fetchesAhead = fetchesAhead;
  let isOver = false;
  void play(context, cloud, referee).then(() => {
    isOver = true;
  });
  await clock.drain(() => referee.violations.length === 0);
  if (referee.violations.length === 0) referee.require(isOver, 'every run ends with a status', 'An execution hangs');
  for (const execution of cloud.running.values()) cloud.stop(execution, true);
  return referee.violations;
}

/** The same on a user's machine, where the next page is fetched and written while a step is committed. */
export function simulateAhead(seed: number, options: Options = {}): Promise<Violation[]> {
  return simulate(seed, { ...options, fetchesAhead: true });
}

async function play(context: Context, cloud: Cloud, referee: Referee): Promise<void> {
  const { dice, clock, tally } = context;
  const inputs = await storm(context, cloud);
  context.weather = CALM;
  // Long enough for the last stale worker to end, and for the lease of a dead owner to run out.
  await clock.sleep(dice.chance(0.02) ? 8 * DAY : 5 * HOUR);
  // A backfill that no one starts again must get its status too.
  const resumesBackfill = inputs.some(({ from }) => from) && dice.chance(0.5);
  for (const input of resumesBackfill ? [BACKFILL, {}] : [{}]) {
    let runs = 1;
    for (;;) {
      const result = await cloud.start(`calm-${clock.now()}`, input).result;
      if (result.status === 'SUCCEEDED' || context.moving?.mayNeverComplete) break;
      // A list that has truly lost half its rows rightly waits for --accept-shrink.
      if (result.status === 'FAILED' && result.error === 'shrank' && context.moving?.hasHalved) break;
      referee.require(++runs <= MOST_CALM_RUNS, 'the next runs complete without help', JSON.stringify(input));
      await clock.sleep(HOUR);
    }
    tally(`calm runs needed: ${runs}`);
    await clock.sleep(SECOND);
  }
  referee.everythingEnded();
}

/** Returns the inputs that it started executions with. */
async function storm(context: Context, cloud: Cloud): Promise<RunInput[]> {
  const { dice, clock, tally } = context;
  const inputs: RunInput[] = [];
  const happenings: Promise<void>[] = dice.chance(0.1) ? [deploy(context, cloud)] : [];
  for (let left = dice.between(1, 3); left > 0; left--) {
    const repeated = inputs.length > 0 && dice.chance(0.25) ? inputs.at(-1) : undefined;
    if (repeated) tally(`fault: duplicate ${repeated.scheduledTime ? 'firing' : 'trigger'}`);
    const input = repeated ?? generateInput(context);
    happenings.push(execute(context, cloud, `run-${inputs.push(input)}`, input));
    await clock.sleep(dice.between(0, dice.pick(GAPS_MS)));
  }
  await Promise.all(happenings);
  return inputs;
}

function generateInput({ dice, clock, world }: Context): RunInput {
  const isBackfill = hasWindows(world) && dice.chance(0.3);
  return {
    ...(isBackfill ? BACKFILL : dice.chance(0.5) && { scheduledTime: new Date(clock.now()).toISOString() }),
    ...(dice.chance(0.4) && { maxPages: dice.between(1, 5) }),
    ...(dice.chance(0.1) && { maxTime: dice.pick(['1s', '10m']) }),
    ...(dice.chance(0.05) && { fresh: true }),
  };
}

export async function execute(context: Context<unknown>, cloud: Cloud, id: string, input: RunInput): Promise<void> {
  const { dice, clock, tally } = context;
  const events: Promise<void>[] = [];
  for (let execution = cloud.start(id, input); ; execution = cloud.start(id, input, execution.position)) {
    if (dice.chance(0.3)) {
      await Promise.race([clock.sleep(dice.between(0, dice.pick([SECOND, 4 * SECOND, MINUTE]))), execution.result]);
      if (cloud.running.has(id)) {
        const isKill = dice.chance(0.3);
        tally(`fault: ${isKill ? 'kill' : 'abort'}`, id);
        cloud.stop(execution, isKill);
      }
    }
    const { status } = await execution.result;
    if (status !== 'SUCCEEDED') events.push(deliverStatusChange(context, cloud, id));
    if (status !== 'ABORTED' || dice.chance(0.5)) break;
    await clock.sleep(dice.between(1, dice.pick(GAPS_MS)));
    tally('fault: redrive', id);
  }
  await Promise.all(events);
}

async function deliverStatusChange({ dice, clock, tally }: Context, cloud: Cloud, id: string): Promise<void> {
  const delivery = dice.pick(['prompt', 'late', 'missing']);
  if (delivery !== 'prompt') tally(`fault: ${delivery} status change`, id);
  if (delivery === 'missing') return;
  await clock.sleep(delivery === 'late' ? dice.between(SECOND, dice.pick([MINUTE, HOUR])) : 100);
  await cloud.statusChanged(id);
}

async function deploy({ dice, clock, tally }: Context, { editions }: Cloud): Promise<void> {
  await clock.sleep(dice.between(0, dice.pick([2 * SECOND, MINUTE])));
  tally('fault: deploy');
  const [first, second] = dice.pick([
    ['control', 'page'],
    ['page', 'control'],
  ]);
  editions[first] = 2;
  await clock.sleep(dice.between(0, 10 * SECOND));
  editions[second] = 2;
}
