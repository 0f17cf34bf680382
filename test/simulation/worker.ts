import { StorageError } from '../../shared/core/errors.ts';
import type { Network, WireReply } from '../../shared/core/ports/network.ts';
import type {
  Ledger,
  LedgerEntry,
  LedgerKey,
  LedgerRange,
  ObjectStore,
  Stores,
} from '../../shared/core/ports/stores.ts';
import { HOUR, MINUTE, SECOND } from '../../shared/core/time/duration.ts';
import type { Context } from './context.ts';
import type { Referee } from './referee.ts';
import type { Server } from './server.ts';

const FAULTS = [
  'crash before a call',
  'crash after a call',
  'throttled call',
  'store outage',
  'lost reply',
  'write retried by the SDK',
  'stall',
  'stale worker',
  'stale worker',
] as const;
const STALLS_MS = [50, 2 * SECOND, 20 * SECOND, 12 * MINUTE, 2 * HOUR];

/** What the workers and the cloud tell a referee. */
export type Witness = Pick<Referee, 'require' | 'objectWritten' | 'itemWritten'> &
  Partial<Pick<Referee, 'shown' | 'scrolled' | 'grantPages' | 'executionEnded'>>;

export interface Surroundings {
  context: Context<unknown>;
  stores: Stores;
  server: Pick<Server, 'answer'>;
  referee: Witness;
  outage: { until: number };
}

/** One invocation of a function. Each of its calls to the outside is a place where something can go wrong. */
export class Worker {
  /** Its Task has been given up, but it goes on. */
  isStale = false;
  #isDead = false;
  /** The slot that it last found free, which is the position that it goes on to request. */
  #slot = '';
  #reply?: WireReply;
  #name: string;
  readonly #around: Surroundings;
  #failTask: (error: Error) => void;

  constructor(name: string, around: Surroundings, failTask: (error: Error) => void) {
    this.#name = name;
    this.#around = around;
    this.#failTask = failTask;
  }

  /** Where pages are fetched ahead, calls outlive their invocation, and a crash in one fails the next. */
  takeOn(name: string, failTask: (error: Error) => void): Worker | undefined {
    [this.#name, this.#failTask] = [name, failTask];
    return this.#isDead ? undefined : this;
  }

  kill(): void {
    this.#isDead = true;
    this.#failTask(Object.assign(new Error('The process ended.'), { name: 'Runtime.ExitError' }));
  }

  get objects(): ObjectStore {
    const { stores, referee } = this.#around;
    return {
      get: (key) => this.#call(`get ${key}`, () => stores.objects.get(key)),
      names: (prefix) => this.#call(`list ${prefix}`, () => stores.objects.names(prefix)),
      delete: (key) => this.#call(`delete ${key}`, () => stores.objects.delete(key)),
      deleteUnder: (prefix) => this.#call(`delete ${prefix}`, () => stores.objects.deleteUnder(prefix)),
      folders: (prefix) => this.#call(`list ${prefix}`, () => stores.objects.folders(prefix)),
      put: (key, body) =>
        this.#call(`put ${key}`, () => stores.objects.put(key, body).then(() => referee.objectWritten(key, body))),
      replace: (key, body, tag) =>
        this.#call(`replace ${key}`, async () => {
          const isWritten = await stores.objects.replace(key, body, tag);
          if (isWritten) referee.objectWritten(key, body);
          return isWritten;
        }),
    };
  }

  get ledger(): Ledger {
    const { stores, referee } = this.#around;
    return {
      get: <Value>(key: LedgerKey) =>
        this.#call(`get ${key.partition} ${key.sort}`, async () => {
          const entry = await stores.ledger.get<Value>(key);
          if (!entry && key.partition.endsWith('/steps')) this.#slot = `${key.partition} ${key.sort}`;
          return entry;
        }),
      delete: (key, version) =>
        this.#call(`delete ${key.partition} ${key.sort}`, () => stores.ledger.delete(key, version)),
      put: (key, value, version) =>
        this.#call(`put ${key.partition} ${key.sort}`, async () => {
          const isWritten = await stores.ledger.put(key, value, version);
          if (isWritten) referee.itemWritten(key, value, this.isStale);
          if (isWritten) this.#around.context.moving?.stepWritten(key, this.#reply);
          return isWritten;
        }),
      list: (partition, range) => this.#list(partition, range),
    };
  }

  get network(): Network {
    const { server, referee } = this.#around;
    return (request) =>
      this.#call(`request ${request.url}`, async () => {
        this.#reply = server.answer(request, () => referee.scrolled?.(this.#slot));
        return this.#reply;
      });
  }

  /** As in DynamoDB, a listing comes in parts, and others can write between them. */
  async *#list<Value>(partition: string, { prefix = '', after }: LedgerRange = {}): AsyncIterable<LedgerEntry<Value>> {
    const { stores, context } = this.#around;
    const size = context.dice.chance(context.weather.delays) ? 2 : Number.POSITIVE_INFINITY;
    for (let last = after; ; ) {
      const part = await this.#call(`list ${partition}`, async () => {
        const entries: LedgerEntry<Value>[] = [];
        for await (const entry of stores.ledger.list<Value>(partition, { prefix, after: last }))
          if (entries.push(entry) === size) break;
        return entries;
      });
      yield* part;
      if (part.length < size) return;
      last = part.at(-1)?.sort;
    }
  }

  async #call<Result>(call: string, act: () => Promise<Result>): Promise<Result> {
    const { context, outage } = this.#around;
    const { dice, clock, weather } = context;
    const isStore = !call.startsWith('request');
    const fault = this.#faultAt(call, isStore);
    if (fault === 'stale worker') {
      this.isStale = true;
      this.#failTask(Object.assign(new Error('Lambda lost track of the invocation.'), { name: 'Lambda.Unknown' }));
    }
    if (fault === 'stall' || fault === 'stale worker') await clock.sleep(dice.between(1, dice.pick(STALLS_MS)));
    else if (dice.chance(weather.delays)) await clock.sleep(dice.between(1, 200));
    if (fault === 'crash before a call') this.kill();
    if (this.#isDead) return new Promise(() => {});
    if (fault === 'store outage') outage.until = clock.now() + dice.between(SECOND, MINUTE);
    if (fault === 'throttled call' || (isStore && clock.now() < outage.until)) throw new StorageError('Slow down.');

    context.trace?.(`${this.#name}: ${call}`);
    const result = await act();
    if (fault === 'lost reply') throw new StorageError('The reply was lost.');
    if (fault === 'crash after a call') this.kill();
    if (fault === 'write retried by the SDK') await clock.sleep(dice.between(1, 2 * SECOND));
    if (this.#isDead) return new Promise(() => {});
    return fault === 'write retried by the SDK' ? act() : result;
  }

  #faultAt(call: string, isStore: boolean): (typeof FAULTS)[number] | undefined {
    const { dice, weather, tally } = this.#around.context;
    const isWrite = call.startsWith('put') || call.startsWith('replace');
    // Most calls are reads, but the hazards are around the writes.
    if (this.#isDead || !dice.chance(weather.faults * (isWrite || !isStore ? 3 : 1))) return undefined;
    const fault = dice.pick(FAULTS);
    if (fault === 'write retried by the SDK' && !isWrite) return undefined;
    if (!isStore && (fault === 'throttled call' || fault === 'store outage' || fault === 'lost reply'))
      return undefined;
    tally(`fault: ${fault}`, `${this.#name}: ${call}`);
    return fault;
  }
}
