import { gunzipSync } from 'node:zlib';
import type { LedgerKey } from '../../../shared/core/ports/stores.ts';
import type { DatasetState } from '../../../shared/dataset/state.ts';
import type { Step } from '../../../shared/walk/position.ts';
import type { Context } from '../context.ts';
import type { Rule as CommonRule } from '../referee.ts';
import { RuleKeeper } from '../violations.ts';
import { type JobWorld, SIGNATURE } from './server.ts';

type Rule = CommonRule | "two jobs' rows are never mixed" | 'a calm run removes its jobs';

/** Holds every version of the dataset against the jobs that its rows came from. */
export class JobReferee extends RuleKeeper<Rule> {
  readonly #context: Context<JobWorld>;
  readonly #objects = new Map<string, Buffer>();

  constructor(context: Context<JobWorld>) {
    super(context);
    this.#context = context;
  }

  shown(where: string, value: unknown): void {
    this.require(!JSON.stringify(value).includes(SIGNATURE), 'no secret is stored or shown', where);
  }

  /** Only a step's position may hold the signed URL. */
  itemWritten({ partition, sort }: LedgerKey, value: unknown): void {
    if (!partition.endsWith('/steps')) this.shown(`${partition} ${sort}`, value);
    else this.shown(`the end of ${sort}`, (value as Step).outcome ?? null);
  }

  objectWritten(key: string, body: Buffer): void {
    this.#objects.set(key, Buffer.from(body));
    if (key.endsWith('.json')) this.shown(key, `${body}`);
    if (key === 'sim/dataset.json') this.#published(JSON.parse(`${body}`));
  }

  #published({ run, files }: DatasetState): void {
    const { world, tally } = this.#context;
    const lines = files.flatMap(({ key }) => `${gunzipSync(this.#objects.get(key) as Buffer)}`.trim().split('\n'));
    const rows = lines.map((line) => JSON.parse(line));
    tally('seen: run published');
    for (const part of world.partitions) {
      const own = rows.filter(({ _partition }) => _partition.part === part);
      const jobs = [...new Set(own.map(({ job }) => job))];
      this.require(jobs.length <= 1, "two jobs' rows are never mixed", `${run} has rows of the jobs ${jobs}`);
      this.require(own.length === world.rows, 'complete needs evidence', `${run} has ${own.length} of ${world.rows}`);
    }
  }
}
