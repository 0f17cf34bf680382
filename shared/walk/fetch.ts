import { isStateful } from '../config/job.ts';
import { secretNames } from '../config/placeholders.ts';
import type { Pacer } from '../connection/pacer.ts';
import { both } from '../core/both.ts';
import { NotYet, PageFault } from '../core/errors.ts';
import type { JsonObject } from '../core/json.ts';
import type { HttpRequest } from '../core/ports/network.ts';
import { MINUTE } from '../core/time/duration.ts';
import { lineageOf } from '../records/scope.ts';
import type { WalkContext } from './context.ts';
import { countDistinctIds } from './distinct-ids.ts';
import type { Page, PageFacts } from './facts.ts';
import { findRoom } from './gaps/allowance.ts';
import { canSplit } from './gather.ts';
import { Intent } from './intent.ts';
import { PageRequest } from './page-request.ts';
import type { Phase } from './phase.ts';
import { movesServer, type Position, type Step } from './position.ts';
import { isOutlived } from './rules/request-rules.ts';
import { SeenIds } from './seen-ids.ts';
import type { Verdict } from './verdict.ts';

const LONG_PAUSE_MS = MINUTE;
const COME_BACK_AT_ONCE = new PageFault('time-budget', 'The page needs more time.', { throttled: { pauseMs: 0 } });

/** What came of one try at a position. */
export interface FetchResult extends Pick<PageFacts, 'reply' | 'now'> {
  verdict: Verdict;
  /** Only if the verdict uses it. */
  page?: Page;
  /** How many times the position was requested: 0, 1, or more with renewed tokens. */
  requests: number;
  /** All in the clear. */
  saved?: JsonObject;
  cookies?: string;
  request?: HttpRequest;
  /** Gives up the token that was sent. False if there was none, or it was new. */
  discardOldToken?(): boolean;
}

export interface Try {
  position: Position;
  /** The step that led there, unless this is the walk's first. */
  last: Step | undefined;
  failures: number;
  pacer: Pacer;
  phase: Phase;
}

type Exchange = Pick<PageFacts, 'now' | 'reply' | 'fault' | 'alignment' | 'page'> &
  Pick<FetchResult, 'requests' | 'saved' | 'cookies' | 'request' | 'discardOldToken'>;

/** Requests the walk's position, gathers the facts and has them decided. It commits nothing. */
export async function fetchAndDecide(context: WalkContext, tried: Try): Promise<FetchResult> {
  // A cursor is no younger for a step that only made the page smaller.
  const attempt = { ...tried, position: { ...tried.position, ...tried.position.pass.heldSince } };
  const first = await fetchOnce(context, attempt);
  if (!mayBeStaleToken(context, first) || !first.discardOldToken?.()) return first;
  const second = await fetchOnce(context, attempt);
  return { ...second, requests: first.requests + second.requests };
}

/** Not every server answers an expired token with 401. A token outlives its run, so each later run would stop too. */
function mayBeStaleToken({ list }: WalkContext, { verdict, reply }: FetchResult): boolean {
  if (verdict.kind !== 'stop' || verdict.endsPass || (isStateful(list) && !verdict.unserved)) return false;
  if (verdict.reason === 'request-failed') return reply !== undefined && reply.status < 500;
  // The last two are a login page, on this origin or another.
  return ['auth-failed', 'invalid-page', 'unsafe-url'].includes(verdict.reason);
}

async function fetchOnce(context: WalkContext, attempt: Try): Promise<FetchResult> {
  const { runtime, list, revision } = context;
  const { position, failures, pacer, phase } = attempt;
  await pacer.ready();
  // The intent comes first: no pass may begin while a request of the last one could still move the server's position.
  const intent = movesServer(list, position) ? new Intent(context, position) : undefined;
  const rivalBusyUntil = (await intent?.declare())?.busyUntil;
  const now = runtime.clock.now();
  const exchanged: Exchange =
    rivalBusyUntil === undefined && !isOutlived(list, position, now)
      ? await exchange(context, attempt)
      : { now, requests: 0, cookies: position.pass.cookies };

  const facts: PageFacts = {
    ...exchanged,
    list,
    position,
    failures,
    rivalBusyUntil,
    isResumed: position.revision < revision,
    isStale: isStale(context, attempt, exchanged.now),
    spacingMs: pacer.pace.spacingMs,
    canSplit: () => canSplit(context),
    gaps: {
      allowed: context.gapsAllowed ?? 0,
      isPart: lineageOf(context.scope) !== '',
      isSuspect: context.scope.isSuspect === true,
    },
  };
  let verdict = phase.decide(facts);
  if (verdict.kind === 'count-ids') {
    const page = verdict.usesPage ? facts.page : undefined;
    facts.distinctIds = await countDistinctIds(context, position, page);
    verdict = phase.decide(facts);
  }
  if (verdict.kind === 'find-room') {
    facts.gaps.room = await findRoom(context, verdict.need);
    verdict = phase.decide(facts);
  }
  if (verdict.kind === 'wait' || verdict.kind === 'retry') await intent?.withdraw(true);
  if (verdict.kind === 'stop') await intent?.withdraw(verdict.unserved === true);
  return { ...exchanged, verdict, page: verdict.usesPage ? facts.page : undefined };
}

function isStale({ revision }: WalkContext, { position, pacer }: Try, now: number): boolean {
  // The last range has waited for the others, and the list may have moved meanwhile.
  const followsRanges = position.steps === position.pass.stretch && !position.pass.range;
  return followsRanges || position.revision < revision || now - position.at > LONG_PAUSE_MS + pacer.pace.spacingMs;
}

async function exchange(context: WalkContext, attempt: Try): Promise<Exchange> {
  const { position, last, pacer, phase } = attempt;
  const { runtime, job, vault, log } = context;
  let request: PageRequest | undefined;
  let repliedAt: number | undefined;
  const sent = (): Exchange => ({
    requests: request ? 1 + request.http.repeats : 0,
    // Each page is observed no earlier than the one before it, whichever machine's clock is read.
    now: Math.max(repliedAt ?? runtime.clock.now(), position.at),
    cookies: request?.cookies,
    saved: request?.saved,
    request: request?.http.sent,
    discardOldToken: () => request?.http.discardOldToken() ?? false,
  });
  try {
    await vault.load(runtime.secrets, secretNames(job.list));
    request = new PageRequest(context, position, pacer);
    // The next cursor ages from the moment of the reply, however long the ledger then takes.
    const reading = phase.read(context, position, request).finally(() => {
      repliedAt = runtime.clock.now();
    });
    const [, reply] = await both(log.mark(position.pass), reading);
    const seen = new SeenIds(runtime, log, last as Step, context.lane);
    const { now } = sent();
    const lookups = { context, request, position, seen, isStale: isStale(context, attempt, now) };
    return { ...sent(), reply, ...(await phase.gather(lookups, reply, now)) };
  } catch (error) {
    if (error instanceof NotYet) return { ...sent(), requests: 0, fault: COME_BACK_AT_ONCE };
    if (error instanceof PageFault) return { ...sent(), fault: error };
    throw error;
  }
}
