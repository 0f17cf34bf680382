import { hash } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import type { Result } from '../../cli/engine/engine.ts';
import type { DatasetFile, Manifest } from '../../shared/core/manifest.ts';
import type { LedgerKey } from '../../shared/core/ports/stores.ts';
import type { DatasetState } from '../../shared/dataset/state.ts';
import type { Lease } from '../../shared/run/lease.ts';
import type { RunOutput } from '../../shared/run/payloads.ts';
import type { Step } from '../../shared/walk/position.ts';
import type { Context } from './context.ts';
import { SECRET_FORMS } from './server.ts';
import { RuleKeeper } from './violations.ts';
import { SECRET } from './world.ts';

export type Rule =
  | 'complete needs evidence'
  | 'a sign of trouble is heeded'
  | 'records before cursor'
  | 'one winner for each cursor'
  | 'a stateful position is requested once'
  | 'the page budget holds'
  | 'only complete runs are published'
  | 'every run ends with a status'
  | 'no secret is stored or shown'
  | 'the next runs complete without help'
  | 'no fault in the program';

const TELLTALES = [...SECRET_FORMS, new URLSearchParams({ '': SECRET }).toString().slice(1), SECRET.slice(-5)];

/** Sees every write as it lands, and holds it against the invariants and the server's true contents. */
export class Referee extends RuleKeeper<Rule> {
  readonly #context: Context;
  readonly #objects = new Map<string, Buffer>();
  readonly #manifests = new Map<string, Manifest>();
  readonly #leases = new Map<string, Lease>();
  readonly #runs = new Set<string>();
  /** Things that may happen only once. */
  readonly #happened = new Set<string>();
  readonly #decided = new Map<string, Manifest>();
  readonly #pagesLeft = new Map<string, number>();
  readonly #owners = new Map<string, string>();
  #dataset?: DatasetState;

  constructor(context: Context) {
    super(context);
    this.#context = context;
  }

  shown(where: string, value: unknown): void {
    if (!this.#context.world.echoesSecret) return;
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    this.require(!TELLTALES.some((form) => text.includes(form)), 'no secret is stored or shown', where);
  }

  /** A redrive is a start too. */
  grantPages(owner: string, pages: number): void {
    this.#pagesLeft.set(owner, Math.max(0, this.#pagesLeft.get(owner) ?? 0) + pages);
  }

  scrolled(slot: string): void {
    this.#once(`request of ${slot}`, 'a stateful position is requested once');
  }

  objectWritten(key: string, body: Buffer): void {
    const isPacked = key.endsWith('.gz');
    const before = this.#objects.get(key);
    // The writer may use its buffer again.
    this.#objects.set(key, Buffer.from(body));
    if (this.#context.world.echoesSecret) this.shown(key, (isPacked ? gunzipSync(body) : body).toString());
    if (isPacked) this.require(!before || before.equals(body), 'one winner for each cursor', `${key} was replaced`);
    if (key === 'sim/dataset.json') this.#folded(JSON.parse(`${body}`));
    if (key.endsWith('/manifest.json') || key.endsWith('/latest.json')) this.#published(key, JSON.parse(`${body}`));
  }

  itemWritten({ partition, sort }: LedgerKey, value: unknown, byStaleWorker: boolean): void {
    this.shown(`${partition} ${sort}`, value);
    if (partition.endsWith('/leases')) this.#leaseWritten(sort, value as Lease);
    if (partition.endsWith('/steps')) this.#stepWritten(partition, sort, value as Step, byStaleWorker);
  }

  executionEnded(result: Result): void {
    this.shown('the result of an execution', result);
    if (result.status !== 'SUCCEEDED') return;
    const { manifest } = result.output as RunOutput;
    const isComplete = this.#manifests.get(manifest)?.status === 'complete';
    this.require(isComplete, 'complete needs evidence', `An execution succeeded, and ${manifest} is not complete`);
  }

  /** Once the last run is over. */
  everythingEnded(): void {
    for (const run of this.#runs) {
      const status = this.#manifests.get(`sim/runs/${run}/manifest.json`)?.status ?? 'running';
      this.require(status !== 'running', 'every run ends with a status', run);
    }
    const newest = [...this.#decided.values()].findLast(({ status, backfill }) => status === 'complete' && !backfill);
    const isNewest = this.#manifests.get('sim/latest.json')?.run === newest?.run;
    this.require(isNewest, 'only complete runs are published', 'latest.json is not the newest complete run');
  }

  #once(what: string, rule: Rule): void {
    this.require(!this.#happened.has(what), rule, `A second ${what}`);
    this.#happened.add(what);
  }

  #stepWritten(partition: string, sort: string, { head, batch, isPage, outcome }: Step, byStaleWorker: boolean): void {
    const { tally } = this.#context;
    const walk = `${partition} ${sort.slice(0, sort.indexOf('/'))}`;
    this.require(!batch || this.#objects.has(batch.key), 'records before cursor', `${sort} names a missing batch`);
    this.#once(`step ${head.steps} of ${walk}`, 'one winner for each cursor');
    if (byStaleWorker) tally('seen: step won by a stale worker');
    if (outcome) tally(`walk: ${outcome.state}`);
    if (!isPage || byStaleWorker) return;
    const owner = this.#owners.get(`${partition.split('/')[1]}@${head.revision}`) as string;
    const left = (this.#pagesLeft.get(owner) as number) - 1;
    this.#pagesLeft.set(owner, left);
    this.require(left >= 0, 'the page budget holds', `${owner} went past it at ${sort}`);
  }

  #leaseWritten(name: string, lease: Lease): void {
    const before = this.#leases.get(name);
    const { run, revision, decision } = lease;
    this.#leases.set(name, lease);
    if (revision !== before?.revision) {
      this.require(!before || before.decision?.finished, 'every run ends with a status', `${name} was taken unclosed`);
      if (lease.lastFiring !== before?.lastFiring)
        this.#once(`firing ${lease.lastFiring}`, 'one winner for each cursor');
      if (this.#runs.has(run.id)) this.#context.tally('seen: run resumed');
      this.#runs.add(run.id);
      this.#owners.set(`${run.id}@${revision}`, lease.owner);
    } else if (before.decision) {
      this.require(decision?.manifest === before.decision.manifest, 'one winner for each cursor', 'A second decision');
    }
    const isDecision = decision && !(revision === before?.revision && before.decision);
    if (isDecision) this.#decide(JSON.parse(`${this.#objects.get(decision.manifest)}`));
  }

  /** A run is folded in once, and only while its ending is open. */
  #folded(state: DatasetState): void {
    const { version, run, asOf, fold } = state;
    const before = this.#dataset;
    this.#dataset = state;
    const isForward = version === (before?.version ?? 0) + 1 && (!asOf || !before?.asOf || asOf >= before.asOf);
    this.require(isForward, 'only complete runs are published', `dataset.json went back, to version ${version}`);
    if (JSON.parse(`${this.#objects.get(fold)}`).runs.length === 0) return;
    this.#once(`fold of ${run}`, 'only complete runs are published');
    const isOpen = [...this.#leases.values()].some((lease) => lease.run.id === run && !lease.decision);
    this.require(isOpen, 'only complete runs are published', `${run} was folded in after it had ended`);
    if (before) this.#context.tally('seen: run folded into an earlier dataset');
  }

  #decide(manifest: Manifest): void {
    const { run, revision, status, reason, files, backfill, warnings } = manifest;
    this.#decided.set(`${run}@${revision}`, manifest);
    this.#context.tally(`ending: ${reason}`, `${run}: ${manifest.message}`);
    const agrees = this.#happened.has(`fold of ${run}`) === (status === 'complete');
    this.require(agrees, 'only complete runs are published', `${run} is ${status}, and dataset.json says otherwise`);
    if (status !== 'complete') {
      this.require(files.length === 0, 'only complete runs are published', `${run} is ${status} and lists files`);
      return;
    }
    if (backfill) this.#context.tally('seen: backfill complete');
    for (const { code } of warnings) this.#context.tally(`complete in spite of: ${code}`);
    this.#checkDataset(manifest);
  }

  #published(key: string, manifest: Manifest): void {
    const before = this.#manifests.get(key);
    const { run, revision, status, backfill, startedAt } = manifest;
    this.#manifests.set(key, manifest);
    const isDecided = status === 'running' || this.#decided.get(`${run}@${revision}`)?.status === status;
    const isForward = key.endsWith('/latest.json')
      ? status === 'complete' && !backfill && (!before || before.startedAt < startedAt)
      : !before || (before.revision < revision && before.status !== 'complete');
    this.require(isDecided && isForward, 'only complete runs are published', `${key} became ${run}@${revision}`);
  }

  /** A complete run holds each record that it had to, once, and nothing else. */
  #checkDataset({ run, files, records, scope, backfill, incremental, startedAt }: Manifest): void {
    const check = (holds: unknown, what: string): void =>
      this.require(holds, 'complete needs evidence', `${run} is complete, but ${what}`);
    const namesIn = (listed: DatasetFile[]): string[] =>
      listed.flatMap(({ key, sha256, records }) => {
        const body = this.#objects.get(key) as Buffer;
        const lines = gunzipSync(body).toString().split('\n').slice(0, -1);
        check(hash('sha256', body) === sha256 && lines.length === records, `${key} is not as listed`);
        return lines.map((line) => JSON.parse(line)).map(({ edition, list, id }) => `${edition}/${list}/${id}`);
      });
    const [held, current] = [namesIn(files), namesIn(this.#dataset?.files ?? [])];
    check(new Set(current).size === current.length, 'the dataset holds a record twice');
    check(new Set(held).size === held.length, 'holds a record twice');
    check(records.distinct === held.length, 'miscounts its records');

    const { moving } = this.#context;
    if (moving) {
      const owed = moving.owed(run, new Set(held.map((name) => Number(name.split('/')[2]))));
      this.require(owed.length === 0, 'a sign of trouble is heeded', `${run} is complete, but lacks ${owed}`);
      return;
    }
    const { edition } = scope.query as { edition: number };
    const truth = [...this.#context.world.lists].flatMap(([list, rows = []]) =>
      rows.map(({ id, at }) => ({ name: `${edition}/${list}/${id}`, at })),
    );
    for (const name of held)
      check(
        truth.some((row) => row.name === name),
        `holds the stranger ${name}`,
      );
    const known = new Set(incremental && !backfill ? current : held);
    const [from, to] = [Date.parse(backfill?.from ?? '2000'), Date.parse(backfill?.to ?? startedAt)];
    for (const { name, at } of truth) check(at < from || at >= to || known.has(name), `lacks ${name}`);
  }
}
