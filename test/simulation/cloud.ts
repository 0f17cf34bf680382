import { Engine, type Execution } from '../../cli/engine/engine.ts';
import { LOCAL, localMachines } from '../../cli/engine/local-machines.ts';
import { memoryStores } from '../../shared/adapters/memory/memory-stores.ts';
import type { Job } from '../../shared/config/job.ts';
import { packMember } from '../../shared/core/gzip.ts';
import { AWS_LIMITS } from '../../shared/core/limits.ts';
import { Handover } from '../../shared/core/ports/handover.ts';
import type { Network } from '../../shared/core/ports/network.ts';
import type { Runtime } from '../../shared/core/ports/runtime.ts';
import type { Stores } from '../../shared/core/ports/stores.ts';
import { Warm } from '../../shared/core/ports/warm.ts';
import type { Sizes } from '../../shared/core/sizes.ts';
import { SECOND } from '../../shared/core/time/duration.ts';
import { FORMATS } from '../../shared/formats/formats.ts';
import { READERS } from '../../shared/readers/readers.ts';
import { closeAbandoned } from '../../shared/run/close.ts';
import { control } from '../../shared/run/control.ts';
import { fetchPage } from '../../shared/run/fetch-page.ts';
import type { RunInput } from '../../shared/run/input.ts';
import type { RunState } from '../../shared/run/payloads.ts';
import type { Context } from './context.ts';
import type { Dice } from './dice.ts';
import { Server } from './server.ts';
import { type Surroundings, type Witness, Worker } from './worker.ts';
import { SECRET, sourceFor } from './world.ts';

// An import takes real time, which the virtual clock cannot see. These two are loaded before any schedule begins.
const [httpReader, jsonFormat] = [await READERS.http(), await FORMATS.json.load()];
Object.assign(READERS, { http: async () => httpReader });
Object.assign(FORMATS.json, { load: async () => jsonFormat });

const MACHINES = localMachines();
// Of four ranges, the last then begins late.
const SIDE_BY_SIDE = localMachines(3);
// Far more than follow any start, and far fewer than an execution's history allows.
const MOST_INVOCATIONS = 1000;

/** Stands between one invocation and the stores, to break the program on purpose. */
export type Sabotage = (stores: Stores, network: Network) => Stores & { network?: Network };

/** So small that a dozen records take several shards, parts and steps. A batch is about 80 bytes. */
function tinySizes(dice: Dice): Sizes {
  return {
    rangePages: 1,
    fileRecords: dice.pick([2, 5, 100]),
    fileBytes: dice.pick([200, 10_000]),
    shardRows: dice.pick([3, 100]),
    steps: dice.pick([2, 100]),
    scopes: dice.pick([1, 100]),
    fan: dice.pick([2, 32]),
    smallFiles: dice.pick([1, 16]),
    branches: dice.pick([1, 2]),
    invocationMs: dice.pick([200, 60 * SECOND]),
  };
}

/** The server, the stores, and the source file of each edition. */
export interface Setting extends Pick<Surroundings, 'server' | 'stores'> {
  source(edition: number): Job;
  hasRanges?: boolean;
}

function settingOf(context: Context): Setting {
  return {
    server: context.moving?.server ?? new Server(context),
    stores: memoryStores(),
    hasRanges: context.world.parallel,
    source: (edition) => context.moving?.sourceFor(edition) ?? sourceFor(context.world, edition),
  };
}

/** The real machines and handlers, with simulated Lambda, stores and server around them. */
export class Cloud {
  /** What each function is deployed with. A deploy does not reach both at the same moment. */
  readonly editions = { control: 1, page: 1 };
  readonly running = new Map<string, Execution>();
  /** Its processes keep running between invocations, as the local one does. */
  fetchesAhead = false;
  readonly #around: Surroundings;
  readonly #engine: Engine;
  readonly #sabotage?: Sabotage;
  readonly #workers = new Map<Worker, string>();
  readonly #idle: { warm: Warm; handover?: Handover; worker?: Worker }[] = [];
  readonly #canAskAfterOwners: boolean;
  #invocations = 0;
  #invocationsAtStart = 0;
  #tokens = 0;

  constructor(
    context: Context<unknown>,
    referee: Witness,
    sabotage?: Sabotage,
    setting = settingOf(context as Context),
  ) {
    this.#around = { context, referee, stores: setting.stores, server: setting.server, outage: { until: 0 } };
    this.#sabotage = sabotage;
    this.#canAskAfterOwners = context.dice.chance(0.75);
    const sizes = tinySizes(context.dice);
    const sources: Job[] = [];
    const deployed = (edition: number): Job => {
      sources[edition] ??= setting.source(edition);
      return sources[edition];
    };
    this.#engine = new Engine({
      clock: context.clock,
      machines: setting.hasRanges ? SIDE_BY_SIDE : MACHINES,
      skipRetryPauses: true,
      functions: {
        [LOCAL.pageFunction]: (lane) =>
          this.#invoke('page', lane.claim.owner, (runtime) =>
            fetchPage({ ...runtime, sizes }, deployed(this.editions.page), lane),
          ),
        [LOCAL.controlFunction]: (event) =>
          this.#invoke(event.step, event.execution, (runtime) =>
            control({ ...runtime, sizes }, deployed(this.editions.control), event),
          ),
      },
    });
  }

  /** With `from`, a redrive. */
  start(id: string, input: RunInput, from?: Execution['position']): Execution {
    const { referee, context } = this.#around;
    referee.grantPages?.(id, input.maxPages ?? Number.POSITIVE_INFINITY);
    this.#invocationsAtStart = this.#invocations;
    const execution = this.#engine.start(LOCAL.runMachine, id, from ? from.input : input, from?.state);
    this.running.set(id, execution);
    void execution.result.then((result) => {
      this.running.delete(id);
      referee.executionEnded?.(result);
      const { error = result.status.toLowerCase() } = result as { error?: string };
      context.tally(`execution: ${error}`, id);
    });
    return execution;
  }

  /** An abort leaves the execution's functions running. The death of a local process does not. */
  stop(execution: Execution, killsWorkers: boolean): void {
    execution.abort();
    for (const [worker, owner] of this.#workers) {
      if (owner !== execution.id) continue;
      worker.isStale = true;
      if (killsWorkers) worker.kill();
    }
  }

  /** What the rule on an execution's status change does. */
  statusChanged(id: string): Promise<void> {
    return this.tryOnce('status change', (runtime) => closeAbandoned(runtime, 'sim', id));
  }

  /** Work outside any execution. It meets the same faults, and is not retried. */
  async tryOnce(name: string, work: (runtime: Runtime) => Promise<unknown>): Promise<void> {
    await this.#invoke(name, '', work).catch(() => {});
  }

  #invoke(step: string, owner: string, handler: (runtime: Runtime) => Promise<unknown>): Promise<unknown> {
    const { context, referee } = this.#around;
    const { dice, clock } = context;
    const name = `${owner} ${step} #${++this.#invocations}`;
    const isBrisk = this.#invocations - this.#invocationsAtStart < MOST_INVOCATIONS;
    referee.require(isBrisk, 'the next runs complete without help', 'A livelock');
    const idle = (dice.chance(0.8) && this.#idle.pop()) || { warm: new Warm() };
    return new Promise((resolve, reject) => {
      // The engine's own pause before a retry would take real time.
      const fail = (error: Error): void => void clock.sleep(dice.between(1, 5 * SECOND)).then(() => reject(error));
      let isGivenUp = false;
      const giveUp = (error: Error): void => {
        isGivenUp = true;
        fail(error);
      };
      const survivor = idle.worker?.takeOn(name, giveUp);
      const worker = survivor ?? new Worker(name, this.#around, giveUp);
      const { warm } = idle;
      // A thread's packing would take real time.
      const handover = survivor
        ? idle.handover
        : this.fetchesAhead
          ? new Handover(async (bytes) => packMember(bytes))
          : undefined;
      this.#workers.set(worker, owner);
      const ended = (): void => {
        this.#workers.delete(worker);
        this.#idle.push({ warm, ...(handover && { handover, worker }) });
      };
      handler({ ...this.#runtime(worker, warm), handover }).then(
        (output) => {
          ended();
          referee.shown?.(`the output of ${name}`, output ?? null);
          const { next, publishing, branches = [] } = (output ?? {}) as Partial<RunState>;
          if (branches.length > 1) context.tally('publishing: several branches');
          if (next === 'publish' && publishing?.journal) context.tally('publishing: a further step');
          if (!isGivenUp) resolve(output);
        },
        (error: Error) => {
          ended();
          // Calls that it made side by side with the failed one may still land.
          worker.isStale = true;
          referee.shown?.(`the error of ${name}`, `${error.message} ${error.stack}`);
          const isInjected = error.name === 'StorageError' && /^(Slow down|The reply was lost)/.test(error.message);
          referee.require(isInjected, 'no fault in the program', `${name}: ${error.stack}`);
          fail(error);
        },
      );
    });
  }

  #runtime(worker: Worker, warm: Warm): Runtime {
    const { context, referee } = this.#around;
    const stores = { objects: worker.objects, ledger: worker.ledger };
    return {
      network: worker.network,
      ...(this.#sabotage?.(stores, worker.network) ?? stores),
      clock: context.clock,
      chance: { fraction: () => context.dice.fraction(), token: () => (++this.#tokens).toString(16).padStart(16, '0') },
      secrets: { get: async () => SECRET, save: async () => {}, remedy: () => '' },
      isAlive: async (owner) => (this.#canAskAfterOwners ? this.running.has(owner) : undefined),
      invocationLimitMs: AWS_LIMITS.functionSeconds * SECOND,
      observe: (progress) => referee.shown?.('a progress event', progress),
      announce: async () => {},
      importLoader: async () => undefined,
      warm,
    };
  }
}
