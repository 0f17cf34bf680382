import { memoryStores } from '../../../shared/adapters/memory/memory-stores.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../../shared/core/time/duration.ts';
import type { RunInput } from '../../../shared/run/input.ts';
import { readHoldings } from '../../../shared/run/upkeep/holdings.ts';
import { tidy } from '../../../shared/run/upkeep/tidy.ts';
import { Cloud, type Sabotage } from '../cloud.ts';
import { CALM } from '../context.ts';
import { Dice } from '../dice.ts';
import { execute, type Options } from '../schedule.ts';
import { Timeline } from '../timeline.ts';
import type { Violation } from '../violations.ts';
import { BEGINNING } from '../world.ts';
import { audit } from './audit.ts';
import { Disk } from './disk.ts';
import { runInFormat1 } from './format-1.ts';
import { Mishaps } from './mishaps.ts';
import { Model } from './model.ts';
import { Referee } from './referee.ts';
import { Server } from './server.ts';
import { Truth } from './truth.ts';
import {
  BACKFILLS,
  EDITIONS,
  generateWorld,
  hasWindows,
  isIncremental,
  iso,
  KEEP_MS,
  type Night,
  sourceFor,
  type World,
} from './world.ts';

// A run that is stuck is resumed three times. The next one is new, and one more may have to make good a loss.
const MOST_CALM_RUNS = 6;

/** One source's life: some nights of runs and faults, with changes and mishaps by day, and then a calm night. */
export async function simulateNights(
  seed: number,
  { counts, trace, sabotage }: Options = {},
  traits: Partial<World> = {},
): Promise<Violation[]> {
  const [dice, clock] = [new Dice(seed), new Timeline(BEGINNING)];
  const night: Night = {
    dice,
    clock,
    world: { ...generateWorld(dice), ...traits },
    weather: CALM,
    trace: trace && ((line) => trace(`${iso(clock.now())} ${line}`)),
    tally(what, detail = '') {
      counts?.set(what, (counts.get(what) ?? 0) + 1);
      night.trace?.(`** ${what} ${detail}`);
    },
  };
  night.trace?.(JSON.stringify(night.world));
  return new Nights(night, sabotage).play();
}

class Nights {
  readonly #night: Night;
  readonly #stores = { ...memoryStores(), objects: new Disk() };
  readonly #truth: Truth;
  readonly #server: Server;
  readonly #model: Model;
  readonly #referee: Referee;
  readonly #mishaps: Mishaps;
  readonly #cloud: Cloud;
  /** The backfills that have been started, and may be waiting for a resume. */
  readonly #backfills: RunInput[] = [];
  #executions = 0;

  constructor(night: Night, sabotage?: Sabotage) {
    const stores = this.#stores;
    this.#night = night;
    this.#truth = new Truth(night);
    this.#model = new Model(night.world, this.#truth);
    const server = new Server(night, this.#truth);
    this.#server = server;
    this.#referee = new Referee(night, this.#model, server);
    this.#mishaps = new Mishaps(night, stores.objects, this.#model, this.#referee);
    const source = (edition: number) => sourceFor(night.world, edition);
    this.#cloud = new Cloud(night, this.#referee, sabotage, { server, stores, source });
  }

  async play(): Promise<Violation[]> {
    const { dice } = this.#night;
    const { violations } = this.#referee;
    for (let left = dice.pick([0, 0, 0, 0, 1, 3]); left > 0; left--) await this.#pass(this.#nightInFormat1());
    for (let left = dice.between(3, 7); left > 0 && violations.length === 0; left--) {
      await this.#pass(this.#stormyNight());
      await this.#morning();
      await this.#pass(this.#day());
    }
    await this.#pass(this.#calmNight());
    await this.#morning();
    for (const execution of this.#cloud.running.values()) this.#cloud.stop(execution, true);
    return violations;
  }

  /** Lets time pass until all is still, stale workers too. */
  async #pass(happening: Promise<unknown>): Promise<void> {
    const { violations } = this.#referee;
    let isOver = false;
    void happening.then(() => {
      isOver = true;
    });
    await this.#night.clock.drain(() => violations.length === 0);
    if (violations.length === 0) this.#referee.require(isOver, 'no fault in the program', 'An execution hangs');
  }

  async #nightInFormat1(): Promise<void> {
    const { runs } = this.#model;
    const run = await runInFormat1(this.#night, this.#truth, this.#stores, runs.at(-1));
    // In format 1, a list that is read whole is its last run and no more.
    this.#model.runs = isIncremental(this.#night.world) ? [...runs, run] : [run];
    await this.#changes(4, 6 * HOUR);
  }

  async #stormyNight(): Promise<void> {
    const { dice, world } = this.#night;
    this.#night.weather = { faults: dice.pick([0, 0.002, 0.01]), serverFaults: dice.pick([0, 0, 0.1]), delays: 0.25 };
    const inputs: RunInput[] = [
      { ...(isIncremental(world) && dice.chance(0.15) && { full: true }), ...this.#limits(0.15) },
    ];
    if (hasWindows(world) && world.isCrowded && dice.chance(0.3)) return this.#overtakenBackfill(inputs[0] as RunInput);
    for (let left = hasWindows(world) ? dice.pick(world.isCrowded ? [1, 2] : [0, 0, 1]) : 0; left > 0; left--) {
      const range = (dice.chance(0.6) && this.#backfills.at(-1)) || dice.pick(BACKFILLS);
      this.#backfills.push(range);
      inputs.push({ ...range, ...this.#limits(0.5) });
    }
    const pruning = world.prunes === 'by command' && dice.chance(0.5) && this.#prune();
    await Promise.all([
      ...inputs.map((input) => this.#start(input)),
      pruning,
      this.#changes(dice.pick([0, 3]), 3 * SECOND),
    ]);
  }

  /** A backfill sees a row and stops. The row is deleted, a later run may learn of that, and then the backfill ends. */
  async #overtakenBackfill(later: RunInput): Promise<void> {
    const { dice, clock } = this.#night;
    const range = dice.pick(BACKFILLS.slice(1));
    await this.#start({ ...range, maxPages: 1 });
    await clock.sleep(SECOND);
    if (this.#server.lastSent) this.#truth.delete(this.#server.lastSent);
    await clock.sleep(SECOND);
    await Promise.all([this.#start(later), clock.sleep(dice.pick([0, 2 * MINUTE])).then(() => this.#start(range))]);
  }

  /** What `lastpage prune` does, in the middle of the night's runs. It refuses while a listed file is missing. */
  async #prune(): Promise<void> {
    const { dice, clock, world } = this.#night;
    await clock.sleep(dice.between(0, 5 * SECOND));
    if (this.#mishaps.unrepaired.length > 0) return;
    const job = sourceFor(world, this.#cloud.editions.control);
    await this.#cloud.tryOnce('prune', async (runtime) => {
      const holdings = await readHoldings(runtime, job.name);
      for await (const _ of holdings ? tidy(runtime, job, holdings, KEEP_MS) : []);
    });
  }

  #limits(chance: number): RunInput {
    const { dice } = this.#night;
    return {
      ...(dice.chance(chance) && { maxPages: dice.pick([1, 1, 2, 4]) }),
      ...(dice.chance(0.05) && { fresh: true }),
    };
  }

  async #start(input: RunInput): Promise<void> {
    const { dice, clock, world, trace } = this.#night;
    const id = `run-${++this.#executions}`;
    await clock.sleep(dice.between(0, dice.pick([100, 3 * SECOND, world.isCrowded ? SECOND : MINUTE])));
    trace?.(`** ${id} starts with ${JSON.stringify(input)}`);
    await execute(this.#night, this.#cloud, id, input);
  }

  async #changes(most: number, apartMs: number): Promise<void> {
    const { dice, clock } = this.#night;
    for (let left = dice.between(0, most); left > 0; left--) {
      await clock.sleep(dice.between(1, apartMs));
      // Format 1 kept the deletion among the versions of an id that came back, and the model does not.
      this.#truth.change(this.#executions > 0);
    }
    await clock.sleep(dice.between(1, apartMs));
  }

  async #morning(): Promise<void> {
    const referee = this.#referee;
    if (referee.violations.length > 0 || this.#mishaps.unrepaired.length > 0) return;
    await audit(this.#night, referee, this.#stores.objects, sourceFor(this.#night.world, EDITIONS.right)).catch(
      (error) => referee.require(false, 'the files are as listed', `export fails: ${error.stack}`),
    );
  }

  async #day(): Promise<void> {
    const { dice, clock, world, tally } = this.#night;
    await clock.sleep(dice.pick([HOUR, 12 * HOUR, 12 * HOUR, 2 * DAY]));
    await this.#changes(6, 2 * HOUR);
    if (dice.chance(0.4)) this.#truth.cureRows();
    if (dice.chance(world.allowsGaps ? 0.25 : 0.1)) this.#truth.poisonRow();
    if (dice.chance(0.2)) this.#mishaps.strike();
    this.#mishaps.backUp();
    const mistake =
      isIncremental(world) && dice.chance(0.06) && dice.pick(['mistyped id', 'mistyped deleted', 'other keep']);
    if (mistake) tally(`mishap: ${mistake}`);
    this.#deploy(EDITIONS[mistake || 'right']);
    await clock.sleep(HOUR);
  }

  #deploy(edition: number): void {
    const { editions } = this.#cloud;
    const mustRebuild =
      edition !== editions.control || edition !== EDITIONS.right || this.#mishaps.unrepaired.length > 0;
    const isMistaken = this.#referee.versions.length > 0 && !this.#referee.versions.at(-1)?.lines;
    if ((mustRebuild || isMistaken) && !this.#mishaps.hasAllRuns) this.#model.lossAt = this.#night.clock.now() + DAY;
    this.#referee.expectsRepairs ||= mustRebuild;
    Object.assign(editions, { control: edition, page: edition });
  }

  /** With no help but a source file that is right, the dataset must come to stand for the present. */
  async #calmNight(): Promise<void> {
    const { clock, tally } = this.#night;
    const referee = this.#referee;
    this.#night.weather = CALM;
    this.#truth.cureRows();
    this.#deploy(EDITIONS.right);
    await clock.sleep(HOUR);
    const began = clock.now();
    for (let runs = 1; referee.violations.length === 0; runs++) {
      const { status } = await this.#cloud.start(`calm-${runs}`, {}).result;
      const { asOf, gaps = [] } = referee.versions.at(-1)?.state ?? {};
      const hasGaps = gaps.some(({ reason }) => reason !== 'not-read');
      if (status === 'SUCCEEDED' && asOf && Date.parse(asOf) >= began && !hasGaps) {
        const missing = this.#mishaps.unrepaired.filter((key) => !this.#stores.objects.files.has(key));
        referee.require(missing.length === 0, 'the files are as listed', `${missing} is still missing`);
        return tally(`calm runs needed: ${runs}`);
      }
      referee.require(runs < MOST_CALM_RUNS, 'the next runs complete without help', `asOf is ${asOf}`);
      await clock.sleep(HOUR);
    }
  }
}
