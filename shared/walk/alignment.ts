import { hasUniqueIds } from '../config/job.ts';
import type { Json } from '../core/json.ts';
import type { OffsetOverlap } from '../pagination/offset.ts';
import { paginatorFor } from '../pagination/paginators.ts';
import { fingerprintOf } from '../records/identity.ts';
import { contentOf, findEdge } from './edge.ts';
import type { Lookups } from './lookups.ts';
import type { PageContent } from './page.ts';
import { type JoinedPage, type ListPlace, type Pass, pagesBefore } from './pass.ts';
import { FIRST_POSITION } from './position.ts';
import { alignAsSet } from './unordered.ts';

// Where a reply stands against the rows that the walk has read, in a list that is read by position.

/** A request to make in place of going on, and the state in which to make it. */
export interface Move {
  cursor: Json | undefined;
  pass: Partial<Pass>;
}

export type Alignment =
  /** Its first `known` rows were read before. With `isJoined`, it is proven to follow them with no gap. */
  | { kind: 'page'; known: number; isJoined: boolean; isVolatile?: boolean }
  /** It is no page. With `hasSlid`, rows have moved. */
  | { kind: 'move'; move: Move; hasSlid: boolean };

/** What is known of the reply that is to be aligned. */
interface Received {
  /** Undefined for a reply that is no page, such as an error past the end. */
  content?: PageContent;
  next?: Json;
  /** It has the ids of an earlier page, which the stop rules deal with. */
  isRepeat?: boolean;
}

export async function align(lookups: Lookups, received: Received): Promise<Alignment> {
  const { context, position, isStale, seen } = lookups;
  const { footing, joined, check, search, hasBlindSeams, total } = position.pass;
  const { content, isRepeat } = received;
  const apart: Alignment = { kind: 'page', known: 0, isJoined: false };
  if (position.pass.doubt) return apart;
  if (isRepeat) return { ...apart, known: Math.min(footing.overlap, content?.ids.length ?? 0) };
  // The range before this one will read the page again, and join it to its own last.
  if (position.pass.range && !joined) return { kind: 'page', known: footing.overlap, isJoined: true };
  if (position.unordered) return alignUnordered(lookups, received);
  const mustJoin = footing.overlap > 0 || check || search;
  // An offset that was sent without its overlap cannot show whether rows slid, so any hint of that takes a look back.
  const hasOtherTotal = content?.ids.length && content.total !== undefined && content.total !== total?.last;
  if (!mustJoin && joined && !hasBlindSeams && (isStale || hasOtherTotal)) {
    const sawMore = content !== undefined && !(await seen.holdsAll(content.ids));
    return reachingBack(lookups, 1, { hasSlid: false, search: { stepsBack: 0, rowsForward: 0, sawMore } });
  }
  if (!mustJoin && !(position.careful && hasBlindSeams && hasUniqueIds(context.list))) return apart;
  return (content && (await joinIn(lookups, content))) ?? (mustJoin ? searchOn(lookups, received) : apart);
}

async function alignUnordered(lookups: Lookups, { content }: Received): Promise<Alignment> {
  const { cursor, pass } = lookups.position;
  const found = await alignAsSet(pass, lookups.seen, content?.ids ?? []);
  if (!found) return moved(await retreat(lookups));
  if ('kind' in found) return found;
  return { kind: 'move', move: { cursor, pass: { ...found, confirming: pass.confirming } }, hasSlid: false };
}

async function joinIn(lookups: Lookups, content: PageContent): Promise<Alignment | undefined> {
  const { joined, check, search, footing, isVolatile, hasBlindSeams, setbacks = 0, retreats } = lookups.position.pass;
  if (!joined) return undefined;
  const expected = check ? joined.size - 1 : footing.overlap - 1;
  const found = findEdge(joined.edge, content, expected);
  if (!found) return undefined;
  const { at, changed } = found;
  const isInPlace = at === expected;
  // Once the search has gone forward, the place where the edge is expected is no longer the one where it was read.
  const hasStayed = isInPlace && !search?.rowsForward;
  // Two changed rows in their old place were edited there, or differ at every request. But an edge that the walk has
  // retreated to is old: edits may have moved it past unread rows, and deletions brought it back to the same offset.
  const isPairInPlace = hasStayed && at > 0;
  const isUnmoved = hasBlindSeams ? isPairInPlace || setbacks >= 2 : isPairInPlace && !retreats;
  if (changed && !isVolatile && !isUnmoved) {
    // One row cannot tell an edit that moved it here from one that left it alone. The row before it can.
    const canWiden = hasStayed && at === 0 && !check && !startsList(lookups) && footing.pageSize > 1;
    return canWiden ? reachingBack(lookups, 1, { hasSlid: false }) : undefined;
  }
  const earlier = isInPlace && !check ? [] : content.ids.slice(0, Math.max(0, at + 1 - joined.edge.ids.length));
  if (earlier.length > 0 && !(await lookups.seen.holdsAll(earlier))) return undefined;
  return { kind: 'page', known: at + 1, isJoined: true, isVolatile: isVolatile || changed };
}

/** Looks for the edge: forward while replies hold only known rows, as after inserts, or else back, twice as far each time. */
async function searchOn(lookups: Lookups, { content, next }: Received): Promise<Alignment> {
  const { context, position, seen } = lookups;
  const { pass } = position;
  const { stepsBack, rowsForward } = pass.search ?? { stepsBack: 0, rowsForward: 0 };
  const known = content?.ids.length ? await seen.inPass(content.ids) : [];
  const size = known.length;
  // Past the end, a pinned row comes by itself at every offset.
  const isPastEnd = size === 0 || (size === 1 && rowsForward > 0 && !pass.hasBlindSeams);
  if (!isPastEnd && !known.includes(false) && next !== undefined && rowsForward < pass.received) {
    const footing = { ...pass.footing, overlap: Math.min(pass.footing.overlap, 1, size - 1) };
    const place = { cursor: next, page: pagesBefore(pass) + Number(pass.hasBlindSeams), rows: pass.rows + size };
    return moved(placed(pass, place, { footing, search: { stepsBack, rowsForward: rowsForward + size } }));
  }
  if (rowsForward > 0) return moved(await retreat(lookups));
  if (startsList(lookups))
    return { kind: 'page', known: known.includes(false) ? known.indexOf(false) : size, isJoined: true };
  const search = { stepsBack: stepsBack + 1, rowsForward };
  if (!pass.hasBlindSeams) {
    return reachingBack(lookups, Math.max(pass.footing.pageSize - 1, 1) * 2 ** stepsBack, { hasSlid: true, search });
  }
  const earlier = (await context.log.positionAfterPage(position, pagesBefore(pass) - 2 ** stepsBack))?.pass.joined;
  return moved(placed(pass, earlier ?? { page: 0, rows: 0 }, { search }));
}

/** The edge itself was edited or deleted, so the walk goes on from where it stood some pages earlier. */
async function retreat({ context, position }: Lookups): Promise<Move> {
  const { pass } = position;
  const { retreats = 0 } = pass;
  const earlier = await context.log.positionAfterPage(position, (pass.joined?.page ?? 0) - 2 ** retreats);
  const { cursor, pass: then } = earlier ?? FIRST_POSITION;
  const place = { cursor, page: pagesBefore(then), rows: then.rows };
  return placed(pass, place, {
    ...rewound(pass),
    retreats: retreats + 1,
    footing: then.footing,
    joined: then.joined,
    check: then.check,
  });
}

function startsList({ position: { cursor, pass } }: Lookups): boolean {
  return cursor === undefined || (!pass.hasBlindSeams && pass.rows <= pass.footing.overlap);
}

function reachingBack(
  { context, position }: Lookups,
  rows: number,
  how: Pick<Pass, 'search'> & { hasSlid: boolean },
): Alignment {
  const { pagination } = context.list;
  const { cursor = null, pass } = position;
  const footing = paginatorFor(pagination).reachBack?.(pagination, cursor, pass.footing, rows) ?? pass.footing;
  const search = how.search ?? pass.search ?? { stepsBack: 0, rowsForward: 0 };
  return {
    kind: 'move',
    move: { cursor, pass: { footing, search, confirming: pass.confirming } },
    hasSlid: how.hasSlid,
  };
}

function moved(move: Move): Alignment {
  return { kind: 'move', move, hasSlid: true };
}

/** The move from `pass` to a place in the list. */
export function placed(pass: Pass, { cursor, page, rows }: ListPlace, changes: Partial<Pass>): Move {
  return { cursor, pass: { rows, skew: page - pass.pages, ...changes } };
}

export function rewound({ rewinds = 0, setbacks = 0 }: Pass): Partial<Pass> {
  return { rewinds: rewinds + 1, setbacks: setbacks + 1, isBehind: true };
}

/**
 * For a page that was read again after its successor: where the rows that slid onto it end, if it shows that none lies
 * between the two. Either it is as it was, or it now reaches the successor's first row.
 */
export function slidRowsEnd(
  { check, joined, setbacks }: Pass,
  { ids, records, total }: PageContent,
  { known, isVolatile }: Alignment & { kind: 'page' },
): number | undefined {
  if (!check || !joined) return undefined;
  const reached = check.first ? ids.indexOf(check.first.id, known) : -1;
  if (reached !== -1 && (isVolatile || contentOf(records[reached] as Json) === check.first?.content)) return reached;
  // A total that fell and rose again means that rows slid and slid back, unless the server counts only on its first
  // page, or counts the rows that remain. That shows when a second try gives the same.
  const countsRemaining = Boolean(setbacks) && total === joined.total && check.total === (total ?? 0) - joined.size;
  const hasDipped = check.total && !countsRemaining && check.total < Math.min(joined.total ?? 0, total ?? 0);
  return known === ids.length && fingerprintOf(ids) === joined.edge.fingerprint && !hasDipped ? known : undefined;
}

/** The overlap with which a page was asked for. */
export function footingOf({ overlap = 0 }: JoinedPage): OffsetOverlap {
  return { overlap, pageSize: 0 };
}
