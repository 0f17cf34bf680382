import { hash } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import type { Changes, DatasetFile, Manifest } from '../../../shared/core/manifest.ts';
import type { LedgerKey } from '../../../shared/core/ports/stores.ts';
import type { CoveredScopes } from '../../../shared/dataset/coverage.ts';
import { hashRules } from '../../../shared/dataset/rules.ts';
import type { DatasetState, FoldRecord } from '../../../shared/dataset/state.ts';
import type { Lease } from '../../../shared/run/lease.ts';
import type { RunRecord } from '../../../shared/run/run-record.ts';
import { RuleKeeper } from '../violations.ts';
import type { Witness } from '../worker.ts';
import type { Claims, Hole, Model, Rule as ModelRule, Sighting } from './model.ts';
import type { Server } from './server.ts';
import type { State } from './truth.ts';
import { EDITIONS, hasParents, type Night, sourceFor } from './world.ts';

export const DATASET = 'sim/dataset.json';

export type Rule =
  | ModelRule
  | 'the dataset never goes back'
  | 'the files are as listed'
  | 'nothing is deleted that is needed'
  | 'a run holds what the server sent'
  | 'changes replay to the dataset'
  | 'only published runs are in the dataset'
  | 'the next runs complete without help'
  | 'no fault in the program';

export interface StoredRecord {
  name: string;
  state: State;
  _observedAt?: string;
}

/** A version of the dataset. Under a mistaken source file, its records are not looked at. */
export interface Version {
  state: DatasetState;
  lines?: string[];
  /** The run that made it. A repair or a migration has none. */
  run?: RunRecord;
}

export function recordIn(line: string): StoredRecord {
  const value = JSON.parse(line);
  return value.record ?? value;
}

/** The last state of each id. */
export function statesIn(lines: string[]): Map<string, State> {
  return new Map(lines.map(recordIn).map(({ name, state }) => [name, state]));
}

/** Holds every version of the dataset against the model, at the moment when it is written. */
export class Referee extends RuleKeeper<Rule> implements Witness {
  /** Those that the present dataset.json descends from, oldest first. */
  versions: Version[] = [];
  /** Until something has harmed the files or the source file, a repair means that the program deleted what it needed. */
  expectsRepairs = false;
  /** Every object as it was written, whatever has happened to it since. */
  readonly #written = new Map<string, Buffer>();
  readonly #runs = new Map<string, RunRecord>();
  readonly #plannedAt = new Map<string, number>();
  readonly #unclosed = new Set<string>();
  /** For each published run, what its manifest must say. */
  readonly #changes = new Map<string, Changes | undefined>();
  readonly #night: Night;
  readonly #model: Model;
  readonly #server: Server;

  constructor(night: Night, model: Model, server: Server) {
    super(night);
    this.#night = night;
    this.#model = model;
    this.#server = server;
  }

  objectWritten(key: string, body: Buffer): void {
    this.#written.set(key, Buffer.from(body));
    if (key === DATASET) this.#folded(JSON.parse(`${body}`));
    if (key.endsWith('/manifest.json')) this.#reported(JSON.parse(`${body}`));
  }

  itemWritten({ partition }: LedgerKey, value: unknown): void {
    if (!partition.endsWith('/leases')) return;
    const { run, decision } = value as Lease;
    if (run.reading && !this.#plannedAt.has(run.id)) this.#plannedAt.set(run.id, this.#night.clock.now());
    if (decision) this.#unclosed.delete(run.id);
    this.#runs.set(run.id, run);
  }

  /** The stored dataset is an earlier one, or none. A run that only a lost version knew of is not published after all. */
  setBack(versions: Version[]): void {
    this.versions = versions;
    for (const id of this.#unclosed) {
      if (versions.some(({ run }) => run?.id === id)) continue;
      this.#changes.delete(id);
      this.#model.runs = this.#model.runs.filter((run) => run.id !== id);
    }
  }

  #folded(state: DatasetState): void {
    const { world, tally, trace } = this.#night;
    const before = this.versions.at(-1);
    const isForward =
      state.version === (before?.state.version ?? 0) + 1 && (state.asOf ?? 'z') >= (before?.state.asOf ?? '');
    this.require(isForward, 'the dataset never goes back', `It became version ${state.version}, as of ${state.asOf}`);
    const isRight = state.rules === hashRules(sourceFor(world, EDITIONS.right).list);
    const lines = this.#linesOf(state.files);
    this.require(lines.length === state.records, 'the files are as listed', 'dataset.json miscounts its records');
    const [folded] = this.#read<FoldRecord>(state.fold).runs;
    const isRun = folded && state.unclosed.includes(folded.run);
    if (isRun) this.#takeIn(this.#runs.get(folded.run) as RunRecord, folded.files, state, isRight ? lines : undefined);
    else tally(`dataset: ${!folded ? 'mended' : folded.isFormat1 ? 'migrated' : 'found again'}`);
    this.versions.push({
      state,
      lines: isRight ? lines : undefined,
      run: isRun ? this.#runs.get(folded.run) : undefined,
    });

    const claims = this.#claimsOf(state);
    trace?.(`version ${state.version}: ${lines.join(' ')} ${JSON.stringify(claims)}`);
    if (!isRight) return;
    tally('seen: a version was checked');
    for (const [rule, detail] of this.#model.faultsIn(sightingsIn(lines, 0), claims))
      this.require(false, rule, `In version ${state.version}, ${detail}`);
  }

  #takeIn(run: RunRecord, files: DatasetFile[], { gaps }: DatasetState, lines: string[] | undefined): void {
    const { world, clock, tally } = this.#night;
    const { id, startedAt } = run;
    const own = this.#linesOf(files);
    for (const { name, state, _observedAt: at } of own.map(recordIn)) {
      const sighting = at ? `${name} ${state} ${Date.parse(at)}` : `${name} ${state}`;
      this.require(
        this.#server.sent.has(sighting),
        'a run holds what the server sent',
        `${id} has ${name} ${state} at ${at}`,
      );
    }
    this.require(!this.#changes.has(id), 'only published runs are in the dataset', `${id} was folded in twice`);
    this.#unclosed.add(id);
    this.#changes.set(id, lines && changesBetween(this.versions.at(-1)?.lines ?? [], lines));
    if (this.#model.runs.some((other) => other.startedAt > startedAt))
      tally('seen: a run was published after a later one');
    this.#model.runs.push({
      id,
      startedAt,
      plannedAt: this.#plannedAt.get(id) ?? startedAt,
      publishedAt: clock.now(),
      isFormat1: false,
      isFull: run.full === true,
      isMistaken: run.settingsHash !== sourceFor(world, EDITIONS.right).settingsHash || !lines,
      sightings: sightingsIn(own, startedAt),
      setAside: gaps.filter(({ reason }) => reason !== 'not-read').map(({ scope }) => holeIn(scope)),
    });
  }

  #reported({ run, status, reason, changes, formatVersion, warnings }: Manifest): void {
    if (status === 'running' || formatVersion === 1) return;
    this.#night.tally(`ending: ${reason}`, run);
    const repair = warnings.find(({ code }) => code === 'dataset-repaired' || code === 'batch-damaged');
    this.require(!repair || this.expectsRepairs, 'nothing is deleted that is needed', `${run}: ${repair?.message}`);
    const isPublished = ['complete', 'partial'].includes(status);
    this.require(
      isPublished === this.#changes.has(run),
      'only published runs are in the dataset',
      `${run} is ${status}`,
    );
    const expected = this.#changes.get(run);
    const agrees =
      !expected || (['added', 'changed', 'removed'] as const).every((kind) => changes?.[kind] === expected[kind]);
    this.require(
      agrees,
      'changes replay to the dataset',
      `${run} says ${JSON.stringify(changes)}, not ${JSON.stringify(expected)}`,
    );
  }

  #claimsOf({ asOf, gaps, coverage }: DatasetState): Claims {
    const { world } = this.#night;
    const isForThisList = coverage.list === sourceFor(world, EDITIONS.right).coverageHash;
    const scopes = (isForThisList ? coverage.files : []).flatMap(({ key }) =>
      Object.values(this.#read<CoveredScopes>(key)),
    );
    return {
      asOf: asOf ? Date.parse(asOf) : undefined,
      holes: gaps.map(({ scope }) => holeIn(scope)),
      covered: scopes.flatMap(({ scope: { partition, parentIds }, spans = [], token }) => {
        const isOfParents = hasParents(world) && !parentIds;
        const list = isOfParents ? undefined : String(parentIds?.[0] ?? partition?.list ?? 0);
        const all = token === undefined ? spans : [{ from: 0, to: Number(token) }];
        return all.map((span) => ({ of: isOfParents ? ('parents' as const) : ('rows' as const), list, span }));
      }),
    };
  }

  #linesOf(files: DatasetFile[]): string[] {
    return files.flatMap(({ key, sha256, records }) => {
      const body = this.#written.get(key);
      const lines = body ? gunzipSync(body).toString().split('\n').slice(0, -1) : [];
      this.require(body && hash('sha256', body) === sha256 && lines.length === records, 'the files are as listed', key);
      return lines;
    });
  }

  #read<Value>(key: string): Value {
    return JSON.parse(`${this.#written.get(key)}`);
  }
}

function sightingsIn(lines: string[], otherwiseAt: number): Sighting[] {
  return lines
    .map(recordIn)
    .map(({ name, state, _observedAt }) => ({ name, state, at: _observedAt ? Date.parse(_observedAt) : otherwiseAt }));
}

function changesBetween(earlier: string[], later: string[]): Changes {
  const [before, after] = [statesIn(earlier), statesIn(later)];
  return {
    added: [...after.keys()].filter((name) => !before.has(name)).length,
    changed: [...after].filter(([name, state]) => before.has(name) && before.get(name) !== state).length,
    removed: [...before.keys()].filter((name) => !after.has(name)).length,
  };
}

function holeIn(scope: { window?: { from: string; to: string }; partition?: { list: string }; parent?: number }): Hole {
  const { window, partition, parent } = scope;
  return {
    list: partition?.list ?? parent?.toString(),
    span: window && { from: Date.parse(window.from), to: Date.parse(window.to) },
  };
}
