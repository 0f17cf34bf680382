import { hasUniqueIds } from '../config/job.ts';
import type { Json } from '../core/json.ts';
import { fullSize, type PageSizes } from '../pagination/paginator.ts';
import { paginatorFor } from '../pagination/paginators.ts';
import { agesOn, withinWindow } from './ages.ts';
import { type Alignment, slidRowsEnd } from './alignment.ts';
import { encodeBatch } from './batch.ts';
import { contentOf, edgeOf } from './edge.ts';
import type { Page } from './facts.ts';
import { withoutRejected } from './gaps/rejected.ts';
import type { Lookups } from './lookups.ts';
import { carryOn, nextAfter, openingOf, priorUse, showsInclusive } from './next-position.ts';
import { hashOfColumns, type PageContent, type Rows, sizeOf } from './page.ts';
import { sizeToAsk } from './page-size.ts';
import { type Pass, pagesBefore } from './pass.ts';

// What a valid page is to the walk, once it is known where the page stands.

type Content = PageContent & Pick<Page, 'fingerprint' | 'repeatsPage' | 'next' | 'ties'>;

export async function describePage(
  lookups: Lookups,
  content: Content,
  joins: Alignment & { kind: 'page' },
  at: number,
): Promise<Page> {
  const { context, request, position, seen } = lookups;
  const { list, vault } = context;
  const { pass } = position;
  const { next, ties, total } = content;
  const paginator = paginatorFor(list.pagination);
  const size = sizeOf(content);
  // Under `keep: merged`, a known id may bring another part of its record.
  const mayBeKnown =
    content.earlier?.areKnown !== false &&
    (list.records.keep !== 'merged' || size === joins.known || content.repeatsPage !== undefined);
  const slidUpTo = slidRowsEnd(pass, content, joins);
  const kept = await newRows(lookups, content, joins.known, slidUpTo ?? size);
  const opening = pass.opening ?? (position.cursor === undefined ? openingOf(lookups) : undefined);
  const [isConfirmation, nextWasUsed] = await Promise.all([
    pass.confirming && mayBeKnown && !showsInclusive(position, ties) && seen.holdsAll(kept.ids),
    next === undefined ? undefined : priorUse(lookups, next, content.reply.url, opening),
  ]);
  const role = slidUpTo !== undefined ? 'check' : isConfirmation ? 'confirmation' : 'page';
  const asked = sizeToAsk(list, position);
  const sizes = sizesWith(pass, size, role === 'page' && kept.ids.length > 0, asked);
  const reach = { pages: pagesBefore(pass) + 1, rows: pass.rows + size - pass.footing.overlap };
  const seamParts =
    next === undefined ? undefined : { ...reach, next, longest: sizes.longest, before: pass.hasBlindSeams };
  const hasBlindSeams =
    position.unordered ||
    (seamParts && size > 0 ? paginator.hasBlindSeams?.(list.pagination, seamParts) : pass.hasBlindSeams);
  const isPositional = size > 0 && (hasBlindSeams || paginator.overlapAfter);
  const place = {
    cursor: position.cursor,
    page: pagesBefore(pass),
    rows: pass.rows,
    overlap: pass.footing.overlap,
    asked,
  };
  const ages = agesOn(context, pass, content, kept.records);
  const sound = withoutRejected(
    ages?.isPastWindow ? withinWindow(context, kept) : kept,
    role === 'confirmation' ? [] : content.rejected,
  );
  const concealed = (cursor?: Json): Json | undefined => (cursor === undefined ? undefined : vault.conceal(cursor));
  return {
    ...content,
    ...sound,
    ...(content.earlier && {
      earlier: role === 'page' ? content.earlier : undefined,
      rejected: [...(role === 'page' ? content.earlier.rejected : []), ...sound.rejected],
    }),
    role,
    size,
    sizes,
    scanned: paginator.scanned?.(list.pagination, content.reply),
    ages,
    isOnlyOverlap:
      size > 0 &&
      size === joins.known &&
      size <= pass.footing.overlap &&
      (!pass.search || Boolean(pass.search.sawMore)),
    rows: reach.rows,
    columns: hashOfColumns(content.reply),
    next: concealed(next),
    beyond: role === 'confirmation' || size === 0 ? concealed(nextAfter(lookups, content, fullSize(sizes))) : undefined,
    nextWasUsed,
    nextCheck:
      next === undefined
        ? undefined
        : paginator.checkNext?.(next, {
            firstUrl: request.firstUrl,
            origins: request.origins,
            filters: pass.filters,
            allow: list.allow,
          }),
    opening,
    hasBlindSeams,
    isVolatile: joins.isVolatile,
    asJoined: isPositional ? { ...place, edge: edgeOf(content), size, total } : undefined,
    first:
      isPositional && pass.hasBlindSeams
        ? { id: content.ids[0] as string, content: contentOf(content.records[0] as Json) }
        : undefined,
    carry: carryOn(context, content),
    batch:
      sound.ids.length > 0 && role !== 'confirmation' ? encodeBatch(context, { ...content, ...sound }, at) : undefined,
  };
}

/** Rows that the walk went back over are not stored twice. Where a known id may be another row or part, they are. */
async function newRows(
  { context, position, seen }: Lookups,
  content: Content,
  from: number,
  to: number,
): Promise<Rows> {
  const rows = { ids: content.ids.slice(from, to), records: content.records.slice(from, to) };
  const { careful, pass } = position;
  const without = (known: boolean[]): Rows => {
    const isNew = (_: unknown, index: number): boolean => !known[index];
    return { ids: rows.ids.filter(isNew), records: rows.records.filter(isNew) };
  };
  const keepsAll = !hasUniqueIds(context.list);
  if (position.unordered && pass.pages > 0) {
    const known = await seen.inPass(rows.ids);
    return keepsAll && known.filter(Boolean).length > pass.footing.overlap ? rows : without(known);
  }
  const wentBack = pass.isBehind || (careful && content.ties && pass.pages > 0);
  if (!wentBack || keepsAll) return rows;
  return without(await (pass.isBehind ? seen.inPass(rows.ids) : seen.onLastPage(rows.ids)));
}

function sizesWith({ sizes: before, probes }: Pass, size: number, hasNewIds: boolean, asked?: number): PageSizes {
  const { longest = 0, shortestFollowed } = before ?? {};
  // A seeming end counts as an empty page even if it held known rows, or new rows beyond it would not show that some are hidden.
  const last = probes ? 0 : before?.last;
  // A page that had all the rows that were asked for was not short, however few they were.
  const isTelling = hasNewIds && last !== undefined && last < (before?.asked ?? Number.POSITIVE_INFINITY);
  const followed = isTelling ? Math.min(last, shortestFollowed ?? last) : shortestFollowed;
  return { last: size, longest: Math.max(longest, size), shortestFollowed: followed, asked };
}
