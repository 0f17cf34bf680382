import pMap, { pMapIterable } from 'p-map';
import { padded } from '../core/digest.ts';
import { partitions } from '../core/layout.ts';
import type { PublishContext } from '../dataset/fold/context.ts';
import type { Lineage } from '../records/scope.ts';
import { type Batch, batchesOf, keptPasses, type Step } from '../walk/position.ts';
import { StepLog } from '../walk/step-log.ts';
import { type Walk, Walks } from '../walk/walks.ts';
import { addressOf, type RunRecord } from './run-record.ts';
import { describeWalk, lineageIn, type SurveyedWalk } from './surveyed-walk.ts';
import { addTotals, addWalk, MOST_LISTED, noTotals, type RunTotals } from './totals.ts';

// Reads a finished run out of the ledger, once and in order, onto sheets of bounded size that tasks can work on in parallel.

const READS_AT_ONCE = 16;

/** A batch whose records count. */
export interface SurveyedBatch {
  /** Its step's place among all steps of the run's own list: walk by walk, and within a walk as they were taken. */
  ordinal: number;
  /** The ordinal of its walk's first step. */
  walk: number;
  at: number;
  scope: Lineage;
  batch: Batch;
}

export interface Sheet {
  walks: SurveyedWalk[];
  batches: SurveyedBatch[];
}

export interface Survey {
  sheets: number;
  /** The steps of the run's own list. */
  steps: number;
  /** The most ids that one of them brings onto a sheet. */
  fullestStep?: number;
  totals: RunTotals;
  /** For each stage, the partitions and parents that were walked, and those of its walks that were not whole. */
  stages: { scopes: number; partialWalks: number }[];
}

/** Where the next sheet begins: after a walk or, with `step`, within the walk after it. */
interface Place {
  stage: number;
  after?: string;
  step?: string;
  ordinal: number;
}

interface SheetSummary {
  next: Place;
  totals: RunTotals;
  scopes: number;
  partialWalks: number;
  fullestStep?: number;
}

export function sheetName(token: string, sheet: number): string {
  return `${token}-sheet-${padded(sheet)}`;
}

export function surveyRun(context: PublishContext, run: RunRecord, token: string): Promise<Survey> {
  return context.journal.once('survey', async (journal) => {
    const stages = Array.from({ length: run.stages }, () => ({ scopes: 0, partialWalks: 0 }));
    let [sheets, totals, place]: [number, RunTotals, Place] = [0, noTotals(), { stage: 0, ordinal: 0 }];
    let fullestStep = 0;
    for (; place.stage < run.stages; sheets++) {
      const summary = await journal.once(`${sheets}`, async () => {
        const { sheet, ...rest } = await readSheet(context, run, place);
        await context.work.lendJson(sheetName(token, sheets), sheet);
        rest.totals.goneParents.splice(MOST_LISTED - totals.goneParents.length);
        return rest;
      });
      const stage = stages[place.stage] as Survey['stages'][number];
      stage.scopes += summary.scopes;
      stage.partialWalks += summary.partialWalks;
      fullestStep = Math.max(fullestStep, summary.fullestStep ?? 0);
      [totals, place] = [addTotals(totals, summary.totals), summary.next];
    }
    return { sheets, steps: place.ordinal, fullestStep, totals, stages };
  });
}

interface PlacedWalk {
  id: string;
  walk: Walk;
  ordinal: number;
  last?: Step;
}

async function readSheet(
  context: PublishContext,
  run: RunRecord,
  place: Place,
): Promise<SheetSummary & { sheet: Sheet }> {
  const { stage } = place;
  const isOwnList = stage === run.stages - 1;
  const { taken, next } = await takeWalks(context, run, place);
  const read = await pMap(
    taken,
    async (placed) => {
      const { last } = placed;
      const stretch = { after: place.step, mayEndEarly: taken.length === 1 };
      const steps = isOwnList && last ? await readBatches(context, run, placed, last, stretch) : { batches: [] };
      return { ...placed, ...steps, surveyed: await describeWalk(context, run, stage, placed) };
    },
    { concurrency: READS_AT_ONCE },
  );
  const batches = read.flatMap((one) => one.batches);
  const step = read[0]?.goesOnAfter;
  const finished = step === undefined ? read : [];
  const totals = noTotals();
  for (const { id, walk, last } of finished) addWalk(totals, { id, walk, last }, 0, isOwnList);
  totals.received = batches.reduce((sum, { batch }) => sum + batch.records, 0);
  const walks = finished.map(({ surveyed }) => surveyed);
  const isFirstOfScope = ({ id, walk }: PlacedWalk): boolean =>
    id.startsWith(padded(0)) && !id.includes('.') && walk.state !== 'skipped';
  return {
    sheet: { walks, batches },
    next: step === undefined ? next : { ...place, step },
    totals,
    scopes: finished.filter(isFirstOfScope).length,
    partialWalks: walks.filter(({ isWhole }) => !isWhole).length,
    fullestStep: batches.reduce((most, { batch }) => Math.max(most, idsInStep(batch)), 0),
  };
}

/** As many walks as have a sheet's worth of steps and of records together, or one that has more. */
async function takeWalks(
  context: PublishContext,
  run: RunRecord,
  { stage, after, ordinal: first }: Place,
): Promise<{ taken: PlacedWalk[]; next: Place }> {
  const { steps: mostSteps, taskRows = Number.POSITIVE_INFINITY } = context.sizes;
  const address = addressOf(run, stage);
  const isOwnList = stage === run.stages - 1;
  const withLast = async ({ id, walk }: { id: string; walk: Walk }): Promise<Omit<PlacedWalk, 'ordinal'>> => ({
    id,
    walk,
    last: walk.after === null ? undefined : await new StepLog(context, address, id).readRequired(walk.after),
  });
  const taken: PlacedWalk[] = [];
  let [ordinal, load, records] = [first, 0, 0];
  const walks = new Walks(context.ledger, address).list(after);
  for await (const one of pMapIterable(walks, withLast, { concurrency: READS_AT_ONCE })) {
    const steps = isOwnList ? one.walk.steps : 0;
    const { pass, firstPass } = one.last?.head ?? {};
    load += Math.max(1, steps);
    records += isOwnList ? (pass?.received ?? 0) + (firstPass?.received ?? 0) : 0;
    if ((load > mostSteps || records > taskRows) && taken.length > 0)
      return { taken, next: { stage, after: taken.at(-1)?.id, ordinal } };
    taken.push({ ...one, ordinal });
    ordinal += steps;
  }
  return { taken, next: { stage: stage + 1, ordinal } };
}

async function readBatches(
  { ledger, sizes }: PublishContext,
  run: RunRecord,
  { id, walk, ordinal }: PlacedWalk,
  last: Step,
  { after, mayEndEarly }: { after?: string; mayEndEarly: boolean },
): Promise<{ batches: SurveyedBatch[]; goesOnAfter?: string }> {
  const batches: SurveyedBatch[] = [];
  const [kept, scope] = [keptPasses(last), lineageIn(walk)];
  let ids = 0;
  const add = (step: Step): void => {
    for (const batch of batchesOf(step).filter(({ pass }) => kept.includes(pass))) {
      ids += idsInStep(batch);
      batches.push({ ordinal: ordinal + step.head.steps - 1, walk: ordinal, at: step.head.at, scope, batch });
    }
  };
  if (walk.steps === 1 || kept.length === 0) {
    add(last);
    return { batches };
  }
  const prefix = `${id}/`;
  const partition = partitions.steps(run.source, run.id, run.stages - 1);
  let count = 0;
  for await (const { sort, value } of ledger.list<Step>(partition, after === undefined ? { prefix } : { after })) {
    if (!sort.startsWith(prefix)) break;
    add(value);
    const isFull = ++count === sizes.steps || ids >= (sizes.taskRows ?? Number.POSITIVE_INFINITY);
    if (isFull && mayEndEarly && count < walk.steps) return { batches, goesOnAfter: sort };
  }
  return { batches };
}

/** The ids of a very large page have an object of their own. */
function idsInStep({ hashes, records }: Batch): number {
  return 'inline' in hashes ? records : 0;
}
