import { allowed, isCondition, isStateful, type List, needsBrowser, type TotalSettings } from '../../config/job.ts';
import { formatDuration, MINUTE } from '../../core/time/duration.ts';
import { counted, formatCount } from '../../core/words.ts';
import { paginatorFor } from '../../pagination/paginators.ts';
import { anyHolds } from '../../select/condition.ts';
import { flagOfMore, signOfMore } from '../../select/signs-of-more.ts';
import { passWith } from '../advance.ts';
import type { PageFacts, WithReply } from '../facts.ts';
import { type Pass, pagesBefore, type SeenCount } from '../pass.ts';
import { restart, stop, type Verdict } from '../verdict.ts';
import type { WarningCode } from '../warnings.ts';
import { isAtUsualCap } from './cap-rules.ts';
import { signalsHeld } from './end-signal.ts';
import { isDeclaredEnd } from './reply-rules.ts';
import { mayHaveGrown, misaligned, watchesForRepeats } from './seam-rules.ts';

// What can still speak against an end signal.

/** How long an unused cursor is taken to live, unless `pagination.lifetime` says. */
const USUAL_LIFETIME_MS = 5 * MINUTE;
const PAGES_BEYOND = 3;
const GONE = 410;

/** An end status at an offset that should hold a known row means that rows were deleted before it. */
export function rowsSlid(facts: WithReply): Verdict | undefined {
  return facts.position.pass.confirming ? undefined : misaligned(facts);
}

/** Many servers answer a cursor that has died as they answer the end of the list. */
export function deadCursor(facts: WithReply): Verdict | undefined {
  const { list, position, page, now, isResumed, spacingMs } = facts;
  const isIssued = position.cursor !== undefined && paginatorFor(list.pagination).position === 'issued';
  if (!isIssued || (page?.size && page.role === 'page')) return undefined;
  if (isResumed) {
    const verdict = restart(
      facts,
      'cursor-expired',
      'The resumed cursor gave an end with no records, so it may have expired.',
    );
    return verdict.kind === 'restart' ? { ...verdict, atEmptyEnd: true } : verdict;
  }
  const idleMs = now - position.at;
  const trustedMs = (list.pagination.lifetime ?? USUAL_LIFETIME_MS + spacingMs) + list.connection.timeout;
  // A total shows an early end by itself.
  if (idleMs <= trustedMs || position.pass.total) return undefined;
  const message = `A cursor that had waited ${formatDuration(idleMs)} gave an end with no records, so it may have expired. If cursors last longer, say so in pagination.lifetime.`;
  return restart(facts, 'cursor-expired', message);
}

/** An end that rests on something being absent does not hold against a reply that says that more follows. */
export function saysMore(facts: WithReply): Verdict | undefined {
  const { list, position, page } = facts;
  const isDetailPage = list.parent && list.end.length === 0 && list.format === 'html' && !list.embedded;
  if (page?.role !== 'page' || list.allow.more || isDetailPage) return undefined;
  const held = signalsHeld({ ...facts, page });
  const lacksCursor = held.some((signal) => isCondition(signal) && signal.present === false);
  const isStated = held.some((signal) => isCondition(signal) && signal.present !== false);
  // With no position to ask for, a short page or a reached total goes unconfirmed.
  const isUnconfirmed = held.length === 0 && page.next === undefined && !needsBrowser(list);
  if (isStated || !(lacksCursor || isUnconfirmed)) return undefined;
  const where = { recordsAt: list.records.at, carryAt: list.pagination.carry?.at, sent: position.cursor };
  return moreFollows(signOfMore(page.reply, where), 'Page by it');
}

/** Only a flag counts here, since many servers put a next link or cursor on every page. */
export function emptyButFlagged(facts: WithReply): Verdict | undefined {
  const { list, page } = facts;
  if (page?.size !== 0 || list.allow.more || signalsHeld({ ...facts, page }).some(isCondition)) return undefined;
  // A cursor that is handed back is how a feed says that more may come later.
  if (page.nextWasUsed) return undefined;
  return moreFollows(flagOfMore(page.reply, list.records.at), 'Name it in end');
}

function moreFollows(sign: string | undefined, remedy: string): Verdict | undefined {
  if (!sign) return undefined;
  return stop(
    'missing-cursor',
    `By the source file the list ends here, but ${sign} says that more follows. ${remedy} or, if it means something else, set allow.more: true.`,
  );
}

/** A server that hides rows after paging sends short pages in mid-list, and so may send empty ones. */
export function lookBeyond(facts: WithReply): Verdict | undefined {
  const { page, position } = facts;
  const { probes = 0, sizes, footing, joined, hasBlindSeams } = position.pass;
  const { pagination } = facts.list;
  const hasHoles =
    paginatorFor(pagination).hidesRows?.(pagination) ||
    (sizes?.shortestFollowed !== undefined && sizes.shortestFollowed < sizes.longest);
  // Where an empty page was due, known rows mean that the offset has fallen behind by the rows that were hidden.
  const lags =
    facts.list.end.includes('empty-page') && page?.role === 'confirmation' && page.size > 0 && !hasBlindSeams;
  // Rows within the overlap were asked for. Walks that have no overlap look back instead, in `checkSeam`.
  const exceedsOverlap = footing.overlap > 0 && (page?.size ?? 0) > footing.overlap;
  // A walk that avoids ties has only asked from before its last row, and a cap shows only past that row.
  const stoppedShortOfCap = probes === 0 && position.careful && page?.ties && isAtUsualCap(facts);
  const isInDoubt = hasHoles || (lags && joined) || ((exceedsOverlap || stoppedShortOfCap) && mayHaveGrown(facts));
  if (!isInDoubt || page?.beyond === undefined || probes >= PAGES_BEYOND) return undefined;
  // A scroll moves on under the same id. Any other cursor that was used would only give its page again.
  if (page.nextWasUsed && !isStateful(facts.list)) return undefined;
  if (signalsHeld({ ...facts, page }).some(isCondition) || page.nextCheck?.refusal) return undefined;
  const pass = { confirming: true, probes: probes + 1, footing: { ...footing, overlap: 0 } };
  const skew = page.role === 'page' ? position.pass.skew : (position.pass.skew ?? 0) + 1;
  return { kind: 'next', cursor: page.beyond, pass: { ...pass, skew } };
}

/** Many servers close a scroll once it has given its empty page, and then refuse the look beyond it. */
export function isScrollClosed(facts: WithReply): boolean {
  const { list, position, reply } = facts;
  if (!isStateful(list) || !position.pass.probes) return false;
  return anyHolds(list.when.expired, reply) || (reply.status === GONE && !isDeclaredEnd(facts));
}

/** The scroll may also have died among hidden rows, so it is over only if a second reading is closed at the same page. */
export function closedOnce(facts: WithReply): Verdict | undefined {
  const { endedEmptyAt, pass } = facts.position;
  if (endedEmptyAt === pass.pages) return undefined;
  const verdict = restart(
    facts,
    'cursor-expired',
    'The cursor expired after an empty page, which may not be the last.',
  );
  return verdict.kind === 'restart' ? { ...verdict, atEmptyEnd: true } : verdict;
}

export function uncounted(facts: WithReply): Verdict | undefined {
  const isWanted = passWith(facts.position.pass, facts.page).total || watchesForRepeats(facts);
  return isWanted && !facts.distinctIds ? { kind: 'count-ids' } : undefined;
}

export function againstTotal(facts: WithReply): Verdict {
  const { list, position, page, distinctIds } = facts;
  const pass = passWith(position.pass, page);
  // A count of records is the better evidence: servers round their page counts in different ways.
  const mismatchOf = (distinct = 0): string | undefined =>
    list.total && (pass.total ? recordsMismatch(facts, list.total, pass.total, distinct) : pagesMismatch(list, pass));
  const message = mismatchOf(distinctIds?.inPass);
  if (message === undefined) return { kind: 'complete', warning: doubtAboutEnd(facts, pass) };
  if (!position.firstPass) return list.total?.secondPass ? { kind: 'second-pass' } : stop('total-mismatch', message);
  // The steps may have given each pass an export of its own, and the rows of two are never mixed.
  return list.before || mismatchOf(distinctIds?.withFirstPass)
    ? stop('total-mismatch', message)
    : { kind: 'complete', withFirstPass: true };
}

/** What only a total could have ruled out. */
function doubtAboutEnd(facts: WithReply, pass: Pass): WarningCode | undefined {
  if (pass.total) return undefined;
  if (isAtUsualCap(facts, pass)) return 'round-count';
  return !pass.totalPages && pass.probes === PAGES_BEYOND ? 'hidden-rows' : undefined;
}

/** How the distinct ids of a finished pass disagree with the server's total, if they do. */
function recordsMismatch(
  { position, page }: PageFacts,
  { tolerance }: TotalSettings,
  total: SeenCount,
  distinct: number,
): string | undefined {
  const least = total.first - allowed(tolerance, total.first);
  // In a list that moves, rows that were read and then deleted are in no later total.
  const most = position.careful ? Number.POSITIVE_INFINITY : total.highest + allowed(tolerance, total.highest);
  const rejected = passWith(position.pass, page).rejected?.ids.length ?? 0;
  if (least <= distinct + rejected && distinct <= most) return undefined;
  const stated = distinct < least ? total.first : total.highest;
  const looksEstimated = stated % 100 === 0 && Math.abs(stated - distinct) <= stated / 10;
  const advice = looksEstimated
    ? 'If that round total is an estimate, set total.tolerance.'
    : distinct < least
      ? 'The server may withhold records, or records.id may not tell them apart.'
      : 'Check that total.records counts the whole list.';
  return `The list ended with ${counted(distinct, 'distinct id')}, but the server's total is ${formatCount(stated)}. ${advice}`;
}

/** How a finished pass falls short of the server's number of pages, if it does. */
function pagesMismatch({ pagination }: List, pass: Pass): string | undefined {
  const { totalPages, emptyInRow, received, probes = 0 } = pass;
  if (!totalPages) return undefined;
  const stated = Math.min(totalPages.first, totalPages.last);
  // An empty last page lies beyond the list. An empty list is counted as one page or none.
  const read = pagesBefore(pass) - Math.max(probes, Number(emptyInRow > 0));
  if (read >= stated || (stated === 1 && received === 0)) return undefined;
  const mayCountFromZero = read === stated - 1 && paginatorFor(pagination).inventsNext;
  const advice = mayCountFromZero ? ' If the server counts pages from 0, set pagination.first: 0.' : '';
  return `The list ended after ${counted(read, 'page')}, but the server says that it has ${formatCount(stated)}.${advice}`;
}
