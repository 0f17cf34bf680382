import pMap from 'p-map';
import { isMirror, withAncestors } from '../config/job.ts';
import { padded } from '../core/digest.ts';
import { parseJson, stringifyJson } from '../core/json.ts';
import { objectKeys } from '../core/layout.ts';
import { encodeJson } from '../core/ports/store-operations.ts';
import { reclaim } from '../core/reclaim.ts';
import type { Sizes } from '../core/sizes.ts';
import { linesIn } from '../dataset/blocks.ts';
import { coveragePlace } from '../dataset/coverage.ts';
import { addParcel, Exchange, type Parcels } from '../dataset/exchange.ts';
import { type PublishContext, sum } from '../dataset/fold/context.ts';
import type { Piece } from '../dataset/fold/pieces.ts';
import type { ReplacedScopes } from '../dataset/replacement.ts';
import { RowIndex } from '../dataset/row-index.ts';
import type { FoldedRun, Replacement } from '../dataset/state.ts';
import { writeFile } from '../dataset/stored-file.ts';
import { gainedNames } from '../dataset/stored-lines.ts';
import { readBatch, readIds } from '../walk/stored-batch.ts';
import type { CheckedBatches } from './checked-batches.ts';
import { type RunRecord, scopeOf } from './run-record.ts';
import { type Sheet, type Survey, type SurveyedBatch, sheetName, surveyRun } from './survey.ts';
import type { SurveyedWalk } from './surveyed-walk.ts';

const READS_AT_ONCE = 16;

/** A finished run, ready to be folded into any version of the dataset. */
export class OwnRecords {
  readonly survey: Survey;
  readonly folded: Omit<FoldedRun, 'files'>;
  readonly #context: PublishContext;
  readonly #token: string;
  readonly #checked: CheckedBatches;
  #parts: { name: string; records: number }[] = [];
  /** A run of one part reads it once, to index it and to write it. */
  #onlyPart?: Buffer;

  private constructor(context: PublishContext, run: RunRecord, token: string, survey: Survey, checked: CheckedBatches) {
    const gained = gainedNames(scopeOf(context.job.list), run.incremental);
    this.survey = survey;
    const { omit } = context.job.list.records;
    this.folded = { run: run.id, keep: run.keep, gained, since: run.reading?.since ?? run.startedAt, omit };
    this.#context = context;
    this.#token = token;
    this.#checked = checked;
  }

  static async gather(context: PublishContext, run: RunRecord, checked: CheckedBatches): Promise<OwnRecords> {
    const token = await context.journal.once('token', async () => context.chance.token().slice(-8));
    const own = new OwnRecords(context, run, token, await surveyRun(context, run, token), checked);
    await own.#cutIntoParts();
    if (run.reading?.replaces ?? (!run.incremental || isMirror(context.job.list)))
      own.folded.replacement = await own.#noteReplacement();
    return own;
  }

  pieces(): Piece[] {
    const { work } = this.#context;
    return this.#parts.map(({ name, records }, part) => ({
      kind: 'own',
      name: `Part ${part} of run ${this.folded.run}`,
      records,
      part,
      shape: this.folded,
      index: async () => this.#indexOf(await work.getJson<SurveyedBatch[]>(name), records),
      walks: async () =>
        (await work.getJson<SurveyedBatch[]>(name)).flatMap(({ walk, batch }) => Array(batch.records).fill(walk)),
      packed: () => this.#packed(name),
    }));
  }

  /** Deals the walks that `isWanted` picks to `count` places, by their scopes. The result reads those of one place. */
  async dealWalks(
    { journal }: PublishContext,
    name: string,
    count: number,
    isWanted: (walk: SurveyedWalk) => boolean | undefined,
  ): Promise<(place: number) => Promise<SurveyedWalk[]>> {
    const place = ({ key }: SurveyedWalk): number => coveragePlace(key, count);
    return this.#deal({ ...this.#context, journal }, name, count, ({ walks }) => walks.filter(isWanted), place);
  }

  get #isLight(): boolean {
    const { steps, totals } = this.survey;
    return Math.max(steps, totals.walkCount) <= 2 * this.#context.sizes.steps;
  }

  async #deal<Item>(
    { work, journal, sizes }: PublishContext,
    name: string,
    count: number,
    itemsIn: (sheet: Sheet) => Item[],
    placeOf: (item: Item) => number,
  ): Promise<(place: number) => Promise<Item[]>> {
    if (this.survey.sheets === 1 && count === 1) return async () => itemsIn(await this.#sheet(0));
    const exchange = new Exchange(work, `${this.#token}-${name}`, this.survey.sheets, count, sizes.fan);
    await journal.each(name, this.survey.sheets, this.#isLight, async (sheet) => {
      const parcels: Parcels = new Map();
      for (const item of itemsIn(await this.#sheet(sheet))) addParcel(parcels, placeOf(item), encodeJson(item));
      await exchange.send(sheet, parcels);
    });
    await exchange.relay(journal, this.#isLight);
    return async (place) => linesIn(await exchange.receive(place)).map((line) => parseJson(line) as Item);
  }

  /** The ledger has a walk's steps by their cursors' hashes, so a long walk's are spread over many sheets in no order. */
  async #cutIntoParts(): Promise<void> {
    const { work, journal, sizes } = this.#context;
    const { steps, fullestStep = 0 } = this.survey;
    const fitting = Math.floor((sizes.taskRows ?? Number.POSITIVE_INFINITY) / fullestStep);
    const length = Math.max(1, Math.min(sizes.steps, fitting));
    const count = Math.ceil(steps / length);
    const stretchOf = ({ ordinal }: SurveyedBatch): number => Math.floor(ordinal / length);
    const batchesIn = await this.#deal(this.#context, 'batches', count, ({ batches }) => batches, stretchOf);
    const stretches = await journal.each('parts', count, this.#isLight, async (stretch) => {
      const groups = groupIntoParts(
        (await batchesIn(stretch)).toSorted((a, b) => a.ordinal - b.ordinal),
        sizes,
      );
      const parts = groups.map((group, part) => ({
        name: `${this.#token}-part-${padded(stretch)}-${part}`,
        records: sum(group, ({ batch }) => batch.records),
      }));
      for (const [part, { name }] of parts.entries()) await work.lendJson(name, groups[part]);
      return parts;
    });
    this.#parts = stretches.flat();
  }

  async #noteReplacement(): Promise<Replacement | undefined> {
    const { objects, journal, job, run } = this.#context;
    const { stages, sheets, totals } = this.survey;
    const partialWalks = sum(stages, (stage) => stage.partialWalks);
    if (partialWalks === totals.walkCount) return undefined;
    const all = stages[0]?.partialWalks === 0;
    const written = await journal.each('replacement', partialWalks === 0 ? 0 : sheets, this.#isLight, async (sheet) => {
      const { walks } = await this.#sheet(sheet);
      const keysOf = (isWhole: boolean): string[] => [
        ...new Set(walks.filter((walk) => walk.isWhole === isWhole).map(({ key }) => key)),
      ];
      const scopes: ReplacedScopes = { replaced: keysOf(true), kept: keysOf(false) };
      const stem = objectKeys.changes(job.name, run, `scopes-${padded(sheet)}`);
      return walks.length === 0 ? [] : [await writeFile(objects, stem, 'json', Buffer.from(stringifyJson(scopes)))];
    });
    const files = written.flat();
    const partitions = withAncestors(job.list).map((list) =>
      withAncestors(list).flatMap((member) => Object.keys(member.partitions ?? {})),
    );
    return { since: this.folded.since, all, files, partitions };
  }

  async #packed(name: string): Promise<Buffer> {
    if (this.#onlyPart) return this.#onlyPart;
    const { objects, work } = this.#context;
    const batches = await work.getJson<SurveyedBatch[]>(name);
    // The survey, or the part before this one, has left as much behind.
    if (this.#parts.length > 1) reclaim(sum(batches, ({ batch }) => batch.bytes));
    const read = async ({ batch }: SurveyedBatch): Promise<Buffer> =>
      this.#checked.take(batch.key) ?? readBatch(objects, batch);
    const packed = Buffer.concat(await pMap(batches, read, { concurrency: READS_AT_ONCE }));
    if (this.#parts.length === 1) this.#onlyPart = packed;
    return packed;
  }

  #sheet(sheet: number): Promise<Sheet> {
    return this.#context.work.getJson<Sheet>(sheetName(this.#token, sheet));
  }

  async #indexOf(batches: SurveyedBatch[], records: number): Promise<RowIndex> {
    const { objects } = this.#context;
    const hashes = await pMap(batches, ({ batch }) => readIds(objects, batch), { concurrency: READS_AT_ONCE });
    const index = RowIndex.empty(records);
    const places = new Map<string, number>();
    let row = 0;
    for (const [number, { scope, at, batch }] of batches.entries()) {
      const text = stringifyJson(scope);
      if (!places.has(text)) places.set(text, index.scopes.push(scope) - 1);
      index.fill(row, hashes[number] as Uint32Array, places.get(text) as number, Math.max(at, this.folded.since));
      row += batch.records;
    }
    return index;
  }
}

/** A part is built in memory, so it is bounded. One batch can be larger than a part should be. */
function groupIntoParts(batches: SurveyedBatch[], { fileRecords, fileBytes }: Sizes): SurveyedBatch[][] {
  const groups: SurveyedBatch[][] = [];
  let [records, bytes] = [0, 0];
  for (const entry of batches) {
    records += entry.batch.records;
    bytes += entry.batch.bytes;
    if (groups.length === 0 || records > fileRecords || bytes > fileBytes) {
      groups.push([]);
      ({ records, bytes } = entry.batch);
    }
    groups.at(-1)?.push(entry);
  }
  return groups;
}
