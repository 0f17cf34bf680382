import { hasUniqueIds, isCondition, nextSelectors } from '../../config/job.ts';
import { NO_OVERLAP } from '../../pagination/offset.ts';
import { paginatorFor } from '../../pagination/paginators.ts';
import { isOneTie } from '../../pagination/ties.ts';
import { passWith } from '../advance.ts';
import { footingOf, placed, rewound } from '../alignment.ts';
import { hasUneditedRow } from '../edge.ts';
import type { PageFacts, WithPage, WithReply } from '../facts.ts';
import { pagesBefore, type SeamCheck, type SeenCount } from '../pass.ts';
import type { Position } from '../position.ts';
import { unorderedOverlap } from '../unordered.ts';
import { stop, type Verdict } from '../verdict.ts';
import { endSignalOn, isLikelyLast } from './end-signal.ts';
import { endsByStatus } from './reply-rules.ts';

// Rows that can be lost where one page ends and the next begins: by sliding under a position, or in a tie.

const MOST_SETBACKS = 20;
// Going back so often without a new row means that the pages are unordered: a list that only moves seldom does that.
const SETBACKS_IN_ORDER = 3;
export const MOVED: Verdict = { kind: 'careful-pass', warning: 'list-moved', usesPage: false };

export function misaligned({ alignment, position }: PageFacts): Verdict | undefined {
  if (alignment?.kind !== 'move') return undefined;
  if (position.pass.hasBlindSeams && !position.careful) return MOVED;
  return unsettled(position) ?? { kind: 'next', ...alignment.move, hasSlid: alignment.hasSlid };
}

function unsettled({ pass: { setbacks = 0, retreats = 0, hasBlindSeams } }: Position): Verdict | undefined {
  if (!hasBlindSeams && setbacks >= SETBACKS_IN_ORDER)
    return { kind: 'careful-pass', warning: 'unordered-pages', unordered: true, usesPage: false };
  if (Math.max(setbacks, retreats) < MOST_SETBACKS) return undefined;
  return stop(
    'cursor-lost',
    'The rows keep changing places, so no position in the list can be trusted. Sort it by a stable key.',
  );
}

/** The seams so far went unchecked, and a list that moves now may have moved then. */
export function listMoved(facts: WithPage): Verdict | undefined {
  const { list, position, page } = facts;
  const { hasBlindSeams, joined, check, total, totalPages } = position.pass;
  if (!hasBlindSeams || position.careful) return undefined;
  // Many servers give their total as 0 past the end, and some on every page but the first.
  const differs = (now?: number, before?: SeenCount): boolean => Boolean(now && before?.last && now !== before.last);
  const hasSlid = check
    ? page.role !== 'check' || page.asJoined?.edge.fingerprint !== joined?.edge.fingerprint
    : hasUniqueIds(list) && page.ids.some((id) => joined?.edge.ids.includes(id));
  return hasSlid || differs(page.total, total) || differs(page.totalPages, totalPages) ? MOVED : undefined;
}

/** Past the end, a server may give one of its pages again. Any other known rows there were pushed over the seam. */
export function movedAtEnd(facts: WithPage): Verdict | undefined {
  const { size, repeatsPage, asJoined } = facts.page;
  const { joined, firstFingerprint } = facts.position.pass;
  const isOldPage =
    repeatsPage !== undefined || [joined?.edge.fingerprint, firstFingerprint].includes(asJoined?.edge.fingerprint);
  return size > 0 && !isOldPage ? listMoved(facts) : undefined;
}

/** The last page again, but edited: the server may clamp its position, or the edits have moved those rows past unread ones. */
export function editedAtEnd(facts: WithPage): Verdict | undefined {
  const { joined, isVolatile } = facts.position.pass;
  const edge = facts.page.asJoined?.edge;
  if (!joined || isVolatile || facts.page.repeatsPage === undefined) return undefined;
  if (edge?.fingerprint !== joined.edge.fingerprint) return undefined;
  return hasUneditedRow(edge, joined.edge) ? undefined : mayHaveShifted(facts);
}

/**
 * Known rows past the end, and no total. Either the server repeats a page there, or inserts have pushed those rows on,
 * and to end here would lose the unread rows after them. One more request tells which.
 */
export function mayHaveGrown({ position, page }: WithReply): boolean {
  return !position.pass.total && page?.role === 'confirmation' && page.size > 0;
}

/** A list that has grown by a page gives a page twice, and so does a server that ignores the position. */
export function mayHaveShifted({ position: { cursor, pass } }: WithPage): Verdict | undefined {
  const { joined, rows, footing, confirming } = pass;
  if (!joined || pass.isStill) return undefined;
  const doubt = { cursor, page: pagesBefore(pass), rows, footing, confirming };
  return { kind: 'next', ...placed(pass, joined, { doubt, footing: footingOf(joined) }), usesPage: false };
}

/** A page came twice, and the one before it was read again. If that has changed too, the list has shifted and is not looping. */
export function secondLook(facts: WithReply): Verdict | undefined {
  const { position, page } = facts;
  const { pass, careful, unordered } = position;
  if (!pass.doubt || !(page || endsByStatus(facts))) return undefined;
  const isStill = page?.asJoined?.edge.fingerprint === pass.joined?.edge.fingerprint;
  if (!isStill && pass.hasBlindSeams && !careful) return MOVED;
  const { footing, confirming } = pass.doubt;
  const search = unordered ? undefined : { stepsBack: 0, rowsForward: 0 };
  const found = isStill ? { isStill } : { ...rewound(pass), search };
  return (
    unsettled(position) ?? {
      kind: 'next',
      ...placed(pass, pass.doubt, { footing, confirming, ...found }),
      hasSlid: !isStill,
    }
  );
}

export function watchesForRepeats({ list, position: { pass, careful } }: PageFacts): boolean {
  return Boolean(pass.hasBlindSeams) && !careful && hasUniqueIds(list) && pass.received > 0;
}

/** A row that was met twice has moved, and others slid to fill its place. */
export function repeatedIds(facts: WithReply): Verdict | undefined {
  const { received } = passWith(facts.position.pass, facts.page);
  return watchesForRepeats(facts) && (facts.distinctIds?.inPass ?? received) < received ? MOVED : undefined;
}

export function tiesAtEarlierSeams({ position: { careful, pass }, page: { ties } }: WithPage): Verdict | undefined {
  const maySkip = ties?.any && !ties.isInclusive && pass.ties !== 'inclusive';
  return maySkip && !careful && pass.received > 0
    ? { kind: 'careful-pass', warning: 'tied-cursor', usesPage: false }
    : undefined;
}

/** No value lies before such a tie on its page, and the value itself would skip the rest of it. */
export function tieFillsPage(facts: WithPage): Verdict | undefined {
  const { list, position, page } = facts;
  const { sizes, ties } = position.pass;
  if (page.ties?.isInclusive || ties === 'inclusive') return undefined;
  // A successor shows that the first page was full.
  const wasFull = ties === 'whole-page' && page.size > 0;
  const looksFull = page.size === page.sizes.asked || (sizes ? page.size >= sizes.longest : firstPageLooksFull(facts));
  const isFull = isOneTie(page.ties) && looksFull && endSignalOn(facts) !== 'certain';
  if (!wasFull && !isFull) return undefined;
  const next = nextSelectors(list.pagination).join(' and ');
  return stop(
    'truncated',
    `A whole page of records has one value at ${next}, so the server would skip any others that have it. Page by a unique field, or ask for larger pages.`,
  );
}

/** Where the last page bears no mark, only its length hints at it: servers' limits are multiples of five. */
function firstPageLooksFull(facts: WithPage): boolean {
  const marksLastPage = facts.list.end.some((signal) =>
    isCondition(signal) ? signal.status === undefined : signal !== 'empty-page',
  );
  return !isLikelyLast(facts) && (marksLastPage || facts.page.size % 5 === 0);
}

export function nextPage(facts: WithPage): Verdict {
  const { list, position, page } = facts;
  const { pass, firstPass } = position;
  // A second pass cuts its pages at other rows, so that what the first lost at a boundary is not lost again.
  const shiftsBoundaries = firstPass !== undefined && pass.pages === 0;
  const footing = position.unordered
    ? unorderedOverlap(pass, page.size)
    : (paginatorFor(list.pagination).overlapAfter?.(list.pagination, page.sizes, shiftsBoundaries) ?? NO_OVERLAP);
  const onward = { footing, confirming: isLikelyLast(facts) };
  // The walk went back for this page, so the pages after it may hold rows that are already stored.
  const again = pass.check || pass.search ? rewound(page.batch ? { ...pass, setbacks: 0 } : pass) : {};
  return (
    unsettled(position) ??
    checkSeam(facts, { ...onward, cursor: page.next }, false) ?? {
      kind: 'next',
      cursor: page.next,
      pass: { ...onward, ...again },
    }
  );
}

export function checkLastSeam(facts: WithReply): Verdict | undefined {
  return checkSeam(facts, { footing: NO_OVERLAP, confirming: false }, true);
}

/** Reading a page again after its successor shows what slid across the seam between them. */
function checkSeam(
  facts: WithReply,
  onward: Omit<SeamCheck['onward'], 'page' | 'rows'>,
  ends: boolean,
): Verdict | undefined {
  const { position, page, alignment, isStale } = facts;
  const { hasBlindSeams, joined } = position.pass;
  const isJoined = alignment?.kind === 'page' && alignment.isJoined;
  const isInDoubt = position.careful || isStale || (joined && mayHaveGrown(facts));
  if (!hasBlindSeams || position.cursor === undefined || isJoined || !isInDoubt) return undefined;
  // A walk of format 1 kept no edge to look for.
  if (!joined) return MOVED;
  const after = passWith(position.pass, page);
  const isPage = page?.role === 'page';
  const check = {
    ahead: isPage ? page.asJoined : undefined,
    first: isPage ? page.first : undefined,
    total: page?.size ? page.total : undefined,
    onward: { ...onward, page: pagesBefore(after), rows: after.rows },
    ends,
  };
  return {
    kind: 'next',
    ...placed(after, joined, { joined, check, hasBlindSeams, footing: footingOf(joined), probes: after.probes }),
  };
}

/** Goes on after a look back that found no row lost. Undefined where the page after the seam was the last. */
export function pastSeam({ list, position, page, isStale }: WithPage): Verdict | undefined {
  const { pass, at, revision } = position;
  const { onward, ends } = pass.check as SeamCheck;
  if (ends) return undefined;
  const { cursor, footing, confirming } = onward;
  // The cursor is older than the look back. Taken for fresh after a pause, a dead one's empty page would end the walk.
  const heldSince = isStale && paginatorFor(list.pagination).position === 'issued' ? { at, revision } : undefined;
  return { kind: 'next', cursor, pass: { footing, confirming, heldSince }, hasSlid: page.records.length > 0 };
}
