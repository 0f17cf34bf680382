import type { Job } from '../config/job.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { objectKeys } from '../core/layout.ts';
import { AWS_LIMITS } from '../core/limits.ts';
import type { Runtime } from '../core/ports/runtime.ts';
import { update } from '../core/ports/store-operations.ts';
import type { Stop } from '../core/reasons.ts';
import { type Sizes, sizesOf } from '../core/sizes.ts';
import { addUsage, NO_USAGE } from '../core/usage.ts';
import { Journal, type JournalEntries, type Share, Suspended } from '../dataset/journal.ts';
import { readDataset } from '../dataset/state.ts';
import { Workspace } from '../dataset/workspace.ts';
import { eventsOfMap, MOST_EVENTS_PER_TASK } from '../machines/tasks.ts';
import { checkedBatches } from './checked-batches.ts';
import { HISTORY_FULL, stopFor } from './failure.ts';
import { isHeld, type Lease, leaseKey } from './lease.ts';
import type { BranchState, Publishing, RunState } from './payloads.ts';
import { mendDataset, publishRun, SnapshotDue } from './publish.ts';
import { earliestPendingBackfill, planReading } from './reading.ts';
import { addressOf, type RunRecord } from './run-record.ts';
import { catchUpTable, noteCatchUp, publishTable } from './table-step.ts';

/** Takes publishing as far as one invocation can: to its end, or to tasks that it hands out to branches. */
export async function publishStep(runtime: Runtime, job: Job, run: RunRecord, before: RunState): Promise<RunState> {
  const { branches = [], publishing = {} } = before;
  const state = { ...before, branches: [], usage: addUsage(before.usage, ...branches.map(({ usage }) => usage)) };
  const stop = branches.map((branch) => (branch.failure ? stopFor(branch.failure) : branch.stop)).find(Boolean);
  if (stop) return publishing.catchUp ? endCatchUp(runtime, job, state, stop) : { ...state, next: 'close', stop };
  if (!publishing.isMending && !publishing.catchUp && !publishing.journal)
    runtime.observe({ type: 'publishing', run: run.id });

  const work = workspaceOf(runtime, run);
  const entries = await readJournal(work, publishing);
  for (const { results } of branches) Object.assign(entries.tasks, await work.getJson(results as string));
  const ended = await goOn(runtime, job, run, { ...state, publishing }, work, entries);
  if (!(ended instanceof Suspended)) {
    if (publishing.catchUp) return endCatchUp(runtime, job, state, ended);
    const held = ended ?? (publishing.isMending ? await endWaiting(runtime, job, run, state) : undefined);
    const next = publishing.isMending && !held ? 'plan' : 'close';
    return { ...state, next, publishing: undefined, stop: held };
  }

  const of = Math.min(ended.waiting, sizesOf(runtime).branches, AWS_LIMITS.mapBranches);
  const historyEvents = state.historyEvents + (of > 0 ? eventsOfMap(of) : 0);
  if (!hasRoomForMore(historyEvents)) {
    if (publishing.catchUp && !publishing.catchUp.after) return endCatchUp(runtime, job, state, HISTORY_FULL);
    return { ...state, next: 'close', stop: HISTORY_FULL };
  }
  const saved = { ...publishing, journal: await save(runtime, work, 'journal', entries) };
  const going = ended instanceof SnapshotDue ? { catchUp: { after: saved } } : saved;
  const { claim, acceptShrink } = state;
  return {
    ...state,
    next: of > 0 ? 'branch' : 'publish',
    publishing: going,
    branches: Array.from({ length: of }, (_, branch) => ({
      claim,
      acceptShrink,
      publishing: going,
      branch,
      of,
      usage: NO_USAGE,
    })),
    historyEvents,
    usage: addUsage(state.usage, { transitions: Number(of > 0) }),
  };
}

/** A run that publishes nothing still leaves the table level with the dataset. One that publishes does so anyway. */
export function catchUpBeforeClosing(job: Job, state: RunState): RunState {
  if (!job.table || !hasRoomForMore(state.historyEvents)) return state;
  return { ...state, next: 'publish', publishing: { catchUp: {} }, branches: [] };
}

/** Whatever went wrong with the table, the run goes on, or ends as it would have. */
async function endCatchUp({ ledger }: Runtime, job: Job, state: RunState, fault: Stop | undefined): Promise<RunState> {
  const after = state.publishing?.catchUp?.after;
  if (!after) {
    await noteCatchUp(ledger, job, state.claim, fault);
    return { ...state, next: 'close', publishing: undefined };
  }
  if (!hasRoomForMore(state.historyEvents)) return { ...state, next: 'close', stop: HISTORY_FULL };
  return { ...state, next: 'publish', publishing: after };
}

/** For this Task, the next one, and Close with the last state. */
function hasRoomForMore(historyEvents: number): boolean {
  return historyEvents + 4 * MOST_EVENTS_PER_TASK <= AWS_LIMITS.historyEvents;
}

/** One branch of the Map: does its share of the waiting tasks, or as many as it has time for. */
export async function publishBranch(
  runtime: Runtime,
  job: Job,
  run: RunRecord,
  state: BranchState,
): Promise<BranchState> {
  const work = workspaceOf(runtime, run);
  const entries = await readJournal(work, state.publishing);
  await goOn(runtime, job, run, state, work, entries, state);
  return { ...state, results: await save(runtime, work, 'results', entries.tasks) };
}

async function goOn(
  runtime: Runtime,
  job: Job,
  run: RunRecord,
  { claim, acceptShrink, publishing }: Pick<BranchState, 'claim' | 'acceptShrink' | 'publishing'>,
  work: Workspace,
  entries: JournalEntries,
  share?: Share,
): Promise<Suspended | Stop | undefined> {
  const { objects, ledger, clock, chance } = runtime;
  // Tasks are numbered by the sizes, so a deploy must not change them on the way.
  entries.results.sizes ??= sizesOf(runtime);
  const sizes = entries.results.sizes as Sizes;
  const journal = new Journal({ entries, clock, until: clock.now() + sizes.invocationMs, share });
  const context = { objects, ledger, clock, chance, job, run: run.id, sizes, journal, work };
  try {
    if (publishing.catchUp) return await catchUpTable(context, runtime);
    const publisher = { claim, run, acceptShrink };
    if (publishing.isMending) return await mendDataset(context, publisher);
    const stop = await publishRun(context, publisher, checkedBatches(runtime, addressOf(run, run.stages - 1)));
    return stop || !job.table ? stop : await publishTable(context, runtime, claim);
  } catch (error) {
    if (error instanceof Suspended) return error;
    if (publishing.catchUp && !share) return { reason: 'storage-failed', message: messageOf(error) };
    throw error;
  }
}

function workspaceOf({ objects }: Runtime, run: RunRecord): Workspace {
  return new Workspace(objects, objectKeys.work(run.source, run.id, ''), run.retentionDays);
}

async function readJournal(work: Workspace, { journal }: Publishing): Promise<JournalEntries> {
  return journal ? work.getJson<JournalEntries>(journal) : { results: {}, tasks: {} };
}

/** Under a name of its own, so that a stale invocation changes nothing for the one that took its place. */
async function save({ chance }: Runtime, work: Workspace, kind: string, value: unknown): Promise<string> {
  const name = `${chance.token()}-${kind}`;
  await work.putJson(name, value);
  await work.flush();
  return name;
}

/** Lets a run go on that had to wait for the dataset to be mended, and plans it if it is new. */
async function endWaiting(runtime: Runtime, job: Job, run: RunRecord, { claim }: RunState): Promise<Stop | undefined> {
  await runtime.announceDataset?.(job.name);
  try {
    const pending = await earliestPendingBackfill(runtime, job.name);
    const dataset = await readDataset(runtime.objects, job.name);
    const { reading, range, mixesShapes } =
      run.awaits === 'reading' ? await planReading(runtime, job, run, dataset, pending) : run;
    await update<Lease>(runtime.ledger, leaseKey(job.name, claim.lease), (held) =>
      isHeld(held, claim) && held.run.awaits
        ? { ...held, run: { ...held.run, reading, range, mixesShapes, awaits: undefined } }
        : undefined,
    );
    return undefined;
  } catch (error) {
    if (error instanceof UsageError) return { reason: 'too-large', message: error.message };
    throw error;
  }
}
