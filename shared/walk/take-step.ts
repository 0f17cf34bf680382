import type { Pacer } from '../connection/pacer.ts';
import { REASONS, type StopReason } from '../core/reasons.ts';
import { advance } from './advance.ts';
import { type PreparedBatch, prepareBatch } from './batch.ts';
import type { WalkContext } from './context.ts';
import { type FetchResult, fetchAndDecide } from './fetch.ts';
import type { WalkGap } from './gaps/gap.ts';
import { gapOfRejected, keepRejected } from './gaps/rejected.ts';
import { keepPendingCookies, withPendingCookies } from './pending-cookies.ts';
import { phaseAt } from './phases.ts';
import {
  type Batch,
  isSettled,
  type Position,
  positionAfter,
  type Step,
  type WalkEnd,
  type WalkStop,
} from './position.ts';
import type { ReadAhead } from './read-ahead.ts';
import { describeStop, shown } from './stop-report.ts';

/** What the lane knows that the ledger does not. */
export interface RetryState {
  /** The slot of the last step that the lane knows of, or null before the walk's first. */
  after: string | null;
  /** Requests for the present position so far, and how many of them failed in a way that uses an attempt. */
  requests: number;
  failures: number;
  /** Repeated requests from before the present position's, which no step has counted yet. */
  uncountedRetries: number;
  mayCommitPage: boolean;
}

/** Where the walk now stands: at the step in the slot `after`. */
export type PageResult = { after: string | null; position: Position; fetched?: FetchResult } & (
  | { kind: 'stepped'; step: Step; isNew: boolean; pauseMs?: number }
  | { kind: 'paused'; cause: StopReason | 'throttled'; message: string; pauseMs?: number }
  /** Nothing was committed, so a resume asks for the same position. */
  | { kind: 'stopped'; stop: WalkStop }
  | { kind: 'over-budget' }
);

/** Takes a walk one step further, or says why not. Running it twice, even at the same time, gives one step. */
export async function takeStep(
  context: WalkContext,
  tried: RetryState,
  pacer: Pacer,
  ahead?: ReadAhead,
): Promise<PageResult> {
  const { log, revision } = context;
  let { after } = tried;
  let last = after === null ? undefined : await log.readRequired(after);
  // A step of this revision was written by an earlier try of this very invocation, so the lane has yet to count it.
  const steppedTo = (slot: string | null, step: Step): PageResult & { kind: 'stepped' } => ({
    kind: 'stepped',
    after: slot,
    position: step.head,
    step,
    isNew: step.head.revision === revision,
  });
  for (;;) {
    if (last && isSettled(last, revision)) return steppedTo(after, last);
    const { slot } = positionAfter(last);
    const step = await log.read(slot);
    if (!step) break;
    if (step.head.revision === revision) return steppedTo(slot, step);
    [after, last] = [slot, step];
  }

  const position = tried.requests > 0 ? await withPendingCookies(context, positionAfter(last)) : positionAfter(last);
  const phase = phaseAt(context.list, position);
  const fetched =
    (await ahead?.resultAt(position)) ??
    (await fetchAndDecide(context, { position, last, failures: tried.failures, pacer, phase }));
  const { verdict } = fetched;
  const here = { after, position, fetched };
  if (verdict.kind === 'wait' || verdict.kind === 'retry') {
    await keepPendingCookies(context, position, fetched.cookies);
    const [cause, message] =
      verdict.kind === 'wait'
        ? (['throttled', verdict.message ?? 'Told to slow down.'] as const)
        : [verdict.reason, shown(context, fetched, verdict.message)];
    return { ...here, kind: 'paused', cause, message, pauseMs: verdict.pauseMs };
  }
  if (verdict.kind === 'stop' && REASONS[verdict.reason].resumes && !verdict.endsPass) {
    return { ...here, kind: 'stopped', stop: describeStop(context, position, fetched, verdict) };
  }
  if (usesBudget(position, fetched) && !tried.mayCommitPage) return { ...here, kind: 'over-budget' };

  const retries = tried.uncountedRetries + Math.max(0, tried.requests + fetched.requests - 1);
  const { page } = fetched;
  const prepared =
    page?.batch && (page.batch.begun ?? prepareBatch(context, position, page.batch, !page.earlier?.stored));
  const step = stepFor(context, position, fetched, prepared?.unpacked, retries);
  const committing = commit(context, position.slot, step, fetched, prepared);
  const pauseMs = 'pauseMs' in verdict ? verdict.pauseMs : undefined;
  if (!pauseMs) ahead?.begin(position.slot, step, committing);
  return { ...steppedTo(position.slot, await committing), fetched, pauseMs };
}

/** A reply that only splits its window counts as a page too, or a server that always withholds would have no limit. */
function usesBudget({ endedEmptyAt, pass }: Position, { page, verdict }: FetchResult): boolean {
  // Were this last page left to a resume again, its cursor would again be in doubt, and the walk would never finish.
  if (page?.size === 0 && pass.pages === endedEmptyAt) return false;
  return page?.role === 'page' || page?.batch !== undefined || (verdict.kind === 'split' && !verdict.isSuspect);
}

/** Records first, then the cursor: the step is written only once its batch is safe. */
async function commit(
  context: WalkContext,
  slot: string,
  step: Step,
  { page, cookies }: FetchResult,
  prepared: PreparedBatch | undefined,
): Promise<Step> {
  const batch = await prepared?.write();
  if (page?.rejected?.length) await keepRejected(context, page.rejected, cookies);
  return context.log.commit(slot, { ...step, batch });
}

function stepFor(
  context: WalkContext,
  before: Position,
  fetched: FetchResult,
  batch: Batch | undefined,
  retries: number,
): Step {
  const { list, vault, revision, carried } = context;
  const { page, verdict, cookies, now } = fetched;
  const earlier = page?.earlier?.stored;
  const rejected = page?.rejected?.length || undefined;
  const isPage = usesBudget(before, fetched);
  const counted: Position = {
    ...before,
    pages: before.pages + Number(isPage),
    steps: before.steps + 1,
    at: now,
    revision,
    retries: before.retries + retries,
    pass: { ...before.pass, cookies: cookies && vault.conceal(cookies) },
  };
  const keepsCarry = verdict.kind === 'restart' && verdict.keepsCarry;
  const sentCarry = carried !== undefined && !keepsCarry && !before.carryExpired && before.cursor === undefined;
  const head = advance(list, counted, page, verdict, sentCarry);
  // A browser finds its place by the fingerprints of the present pass, and would take this one for its first page's.
  const fingerprint = (batch || rejected) && head.pass.number === before.pass.number ? page?.fingerprint : undefined;
  return {
    ...phaseAt(list, before).move(context, counted, fetched, {
      head,
      outcome: walkEndOf(context, before, head, fetched),
    }),
    isPage,
    batch,
    earlier,
    rejected,
    fingerprint,
  };
}

function walkEndOf(
  context: WalkContext,
  position: Position,
  { pass }: Position,
  fetched: FetchResult,
): WalkEnd | undefined {
  const { verdict } = fetched;
  if (verdict.kind === 'stop') return { state: 'stopped', stop: describeStop(context, position, fetched, verdict) };
  const masked = (gap: WalkGap): WalkGap => ({ ...gap, message: shown(context, fetched, gap.message) });
  if (verdict.kind === 'set-aside') return { state: 'set-aside', gap: masked(verdict.gap) };
  if (verdict.kind === 'complete')
    return { state: 'complete', gap: pass.rejected && masked(gapOfRejected(context, pass.rejected)) };
  if (verdict.kind === 'split') return { state: 'split', isSuspect: verdict.isSuspect };
  return verdict.kind === 'gone' ? { state: 'gone' } : undefined;
}
