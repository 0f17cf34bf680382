import { hasUniqueIds, windowOf } from '../config/job.ts';
import { usesUpperBound } from '../config/placeholders.ts';
import { PageFault } from '../core/errors.ts';
import { isSuccess, NO_CONTENT } from '../core/statuses.ts';
import { halve } from '../core/time/windows.ts';
import { fullSize } from '../pagination/paginator.ts';
import { type Ties, tiesIn } from '../pagination/ties.ts';
import type { Reply } from '../readers/reader.ts';
import { fingerprintOf } from '../records/identity.ts';
import { lineageOf } from '../records/scope.ts';
import { align } from './alignment.ts';
import type { WalkContext } from './context.ts';
import { describePage } from './describe-page.ts';
import type { Page, PageFacts } from './facts.ts';
import { checkDistinctInFile } from './file-conflicts.ts';
import { FileExcerpt } from './file-excerpt.ts';
import type { Lookups } from './lookups.ts';
import { nextAfter, showsInclusive } from './next-position.ts';
import { marksOf, type PageContent, readPage, sizeOf } from './page.ts';
import { batchesOf } from './position.ts';
import { readFile } from './read-file.ts';
import { needsDistinctIds } from './record-checks.ts';
import { isNearCappedTotal, mayBeAtCap } from './rules/cap-rules.ts';

// Looks up what the stop rules need to know about a reply. It judges nothing.

/** A reply that is no valid page gives a `fault` in place of a `page`. */
export async function gather(
  lookups: Lookups,
  reply: Reply,
  at: number,
): Promise<Pick<PageFacts, 'alignment' | 'page' | 'fault' | 'reply'>> {
  const { context } = lookups;
  const { list, scope } = context;
  const { pieces } = reply;
  const excerpt = pieces && new FileExcerpt(list, reply);
  const shown = (): Reply => excerpt?.reply ?? reply;
  try {
    const file = excerpt && (await readFile(lookups, reply, pieces.documents, excerpt, at));
    if (file?.alignment?.kind === 'move') return { reply: shown(), alignment: file.alignment };
    const content = file?.content ?? readPage(list, reply, lineageOf(scope), Boolean(context.gapsAllowed));
    const ties = tiesIn(list, content, lookups.request.cursor);
    const { fingerprint, repeatsPage } = await repeatOf(lookups, content, ties);
    const next = nextAfter(lookups, content, sizeOf(content), ties);
    const alignment =
      file?.alignment ??
      (await align(lookups, {
        content,
        next: next && context.vault.conceal(next),
        isRepeat: repeatsPage !== undefined,
      }));
    if (alignment.kind === 'move') return { reply: shown(), alignment };
    const page = await describePage(lookups, { ...content, fingerprint, repeatsPage, next, ties }, alignment, at);
    if (page.earlier?.stored && needsDistinctIds(list))
      await checkDistinctInFile(context, batchesOf({ earlier: page.earlier.stored }), page.batch);
    return { reply: shown(), alignment, page };
  } catch (error) {
    if (!(error instanceof PageFault)) throw error;
    // The status may still be an end, which holds only if it came where the list left off.
    const mayEnd = reply.status === NO_CONTENT || !isSuccess(reply.status);
    return { reply: shown(), fault: error, alignment: mayEnd ? await align(lookups, {}) : undefined };
  } finally {
    pieces?.close();
  }
}

async function repeatOf(
  lookups: Lookups,
  content: PageContent,
  ties: Ties | undefined,
): Promise<Pick<Page, 'fingerprint' | 'repeatsPage'>> {
  const { context, position, isStale } = lookups;
  const { list, log } = context;
  const { pass } = position;
  const { total } = content;
  const ids = marksOf(list, content);
  if (ids.length === 0) return {};
  const plain = fingerprintOf(ids);
  const isLookingBack = pass.check || pass.search;
  const isPlainlyFirst = plain === pass.firstFingerprint || ids[0] === pass.firstId;
  // Were this left to `align`, it would pass for rows that slid, and `firstPageAtCap` would never see it.
  if (!isLookingBack && (await wrapsAtCap(lookups, content, ties, isPlainlyFirst)))
    return { fingerprint: pass.firstFingerprint, repeatsPage: 1 };
  // After a rewind, pages rightly have the ids of earlier ones, so only those since then are compared.
  const fingerprint = pass.rewinds ? fingerprintOf([...ids, `${pass.rewinds}`]) : plain;
  const mayHaveSlid = pass.joined && (isStale || (total !== undefined && total !== pass.total?.last));
  const mayRecur = isLookingBack || mayHaveSlid || ids.length <= pass.footing.overlap || showsInclusive(position, ties);
  return { fingerprint, repeatsPage: mayRecur ? undefined : await log.pageWith(pass, fingerprint) };
}

export function canSplit({ list, scope }: WalkContext): boolean | undefined {
  const window = windowOf(list);
  return window && scope.window && usesUpperBound(list) ? halve(window, scope.window) !== undefined : undefined;
}

/** Whether the server has answered with its first page where it may cap the list. That page may have changed since. */
async function wrapsAtCap(
  lookups: Lookups,
  content: PageContent,
  ties: Ties | undefined,
  isPlainlyFirst: boolean,
): Promise<boolean> {
  const { context, position } = lookups;
  const { list } = context;
  const { pages, isBehind, confirming, total } = position.pass;
  if (pages <= 1 || isBehind || !mayBeAtCap({ list, position })) return false;
  if (isPlainlyFirst) return true;
  // Known ids rightly recur in a tie, where ids are not unique, and where a new total shows that rows were pushed on.
  if (ties?.any || !hasUniqueIds(list) || (total && content.total && content.total !== total.last)) return false;
  // The look-up reads the whole pass, which a long list should not pay for at each round count that it passes.
  return (confirming || isNearCappedTotal({ list, position })) && holdsEarlierPage(lookups, content);
}

/** Over half a page of rows from before the last page. A server that clamps its position sends the last row with them. */
async function holdsEarlierPage({ seen, position: { pass } }: Lookups, { ids }: PageContent): Promise<boolean> {
  if (!pass.sizes || (pass.joined && ids.includes(pass.joined.edge.ids[0] as string))) return false;
  const [known, onLastPage] = [await seen.inPass(ids), await seen.onLastPage(ids)];
  return known.filter((isKnown, index) => isKnown && !onLastPage[index]).length > fullSize(pass.sizes) / 2;
}
