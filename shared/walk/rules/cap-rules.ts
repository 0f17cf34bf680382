import { counted, formatCount } from '../../core/words.ts';
import type { PageFacts, WithPage, WithReply } from '../facts.ts';
import type { Pass } from '../pass.ts';
import { type Verdict, withheld } from '../verdict.ts';
import { isDeclaredEnd } from './reply-rules.ts';

// Servers that give only the first so many records of a list.

const USUAL_CAPS = new Set([1000, 2000, 5000, 10_000, 25_000, 50_000, 100_000]);
const TOO_DEEP = new Set([400, 422]);

export function isAtUsualCap(
  { list, position }: Pick<PageFacts, 'list' | 'position'>,
  { rows, received }: Pass = position.pass,
): boolean {
  return !list.allow.roundCount && (USUAL_CAPS.has(rows) || USUAL_CAPS.has(received));
}

/** Where the first page again would mean that the server has capped the list. */
export function mayBeAtCap(facts: Pick<PageFacts, 'list' | 'position'>): boolean {
  return isAtUsualCap(facts) || isNearCappedTotal(facts);
}

/**
 * The total is a usual cap, and the walk is within a page of it: rows inserted behind a cursor count towards a cap, so
 * the walk may never reach it. After one page, a repeat more likely means that the server ignores the position.
 */
export function isNearCappedTotal({ list, position }: Pick<PageFacts, 'list' | 'position'>): boolean {
  const { total, rows, sizes, pages } = position.pass;
  if (list.allow.roundCount || pages <= 1 || !total || !USUAL_CAPS.has(total.last)) return false;
  return rows <= total.last && rows + (sizes?.longest ?? 0) > total.last;
}

export function refusedAtCap(facts: WithReply): Verdict | undefined {
  const { status } = facts.reply;
  if (!TOO_DEEP.has(status) || !isAtUsualCap(facts) || isDeclaredEnd(facts)) return undefined;
  return capped(facts, `answered ${status}`);
}

export function firstPageAtCap(facts: WithPage): Verdict | undefined {
  const { firstFingerprint } = facts.position.pass;
  const isFirstAgain = firstFingerprint !== undefined && facts.page.fingerprint === firstFingerprint;
  return isFirstAgain && mayBeAtCap(facts)
    ? { ...capped(facts, 'gave its first page again'), usesPage: false }
    : undefined;
}

function capped(facts: WithReply, deed: string): Verdict {
  const { rows, received, total } = facts.position.pass;
  const count = isAtUsualCap(facts)
    ? `exactly ${formatCount(USUAL_CAPS.has(rows) ? rows : received)} records`
    : `${formatCount(rows)} of ${formatCount(total?.last ?? rows)} records`;
  return withheld(
    facts,
    `After ${count} the server ${deed}, as servers do that cap their results and their total. If the list is truly that long, set allow.roundCount: true.`,
  );
}

export function overWindowCap(facts: WithPage): Verdict | undefined {
  const { list, position, page } = facts;
  const cap = list.window?.cap;
  const total = page.total ?? position.pass.total?.last;
  if (cap === undefined || (total ?? page.rows) < cap) return undefined;
  const holds = `${total === undefined || total === cap ? 'at least ' : ''}${counted(total ?? page.rows, 'record')}`;
  return withheld(facts, `The window holds ${holds}, and window.cap is ${formatCount(cap)}.`);
}
