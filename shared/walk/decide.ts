import { PageFault } from '../core/errors.ts';
import type { Page, PageFacts, WithPage, WithReply } from './facts.ts';
import * as ages from './rules/age-rules.ts';
import * as caps from './rules/cap-rules.ts';
import * as ends from './rules/end-rules.ts';
import { isLast, isLikelyLast } from './rules/end-signal.ts';
import * as gaps from './rules/gap-rules.ts';
import * as pages from './rules/page-rules.ts';
import * as replies from './rules/reply-rules.ts';
import * as requests from './rules/request-rules.ts';
import * as seams from './rules/seam-rules.ts';
import * as sizes from './rules/size-rules.ts';
import { lostJob } from './steps/step-rules.ts';
import { onFault, type Verdict } from './verdict.ts';

/** The one decision: what the stop rules find, and then whether the fault may be set aside as a gap. It is pure. */
export function decide(facts: PageFacts): Verdict {
  const found = byStopRules(facts);
  return gaps.rejectedRecords(facts, found) ?? gaps.failedWalk(facts, found) ?? found;
}

/** Every stop rule, in order. The first that has a verdict decides. */
function byStopRules(facts: PageFacts): Verdict {
  const { reply, fault } = facts;
  try {
    return reply
      ? onReply({ ...facts, reply })
      : (requests.rivalRequest(facts) ??
          sizes.tooHeavy(facts) ??
          (fault ? onFault(facts, fault) : requests.outlivedPosition(facts)));
  } catch (error) {
    // A condition on a header that cannot be read neither holds nor fails.
    if (error instanceof PageFault) return onFault(facts, error);
    throw error;
  }
}

function onReply(facts: WithReply): Verdict {
  const { page, fault } = facts;
  return (
    replies.denied(facts) ??
    replies.throttled(facts) ??
    replies.pending(facts) ??
    (ends.isScrollClosed(facts) ? (ends.closedOnce(facts) ?? atEnd({ ...facts, page: undefined })) : undefined) ??
    replies.expired(facts) ??
    replies.gone(facts) ??
    replies.failed(facts) ??
    replies.truncated(facts) ??
    seams.secondLook(facts) ??
    caps.refusedAtCap(facts) ??
    (replies.endsByStatus(facts) ? atEnd({ ...facts, page: undefined }) : undefined) ??
    sizes.tooHeavy(facts) ??
    lostJob(facts) ??
    replies.errorStatus(facts) ??
    (fault ? onFault(facts, fault) : undefined) ??
    pages.changedHeader(facts) ??
    seams.misaligned(facts) ?? { usesPage: true, ...onPage({ ...facts, page: page as Page }) }
  );
}

function onPage(facts: WithPage): Verdict {
  const { role } = facts.page;
  return (
    (role === 'check'
      ? (seams.listMoved(facts) ?? ages.outOfOrder(facts) ?? seams.pastSeam(facts) ?? conclude(facts))
      : undefined) ??
    caps.firstPageAtCap(facts) ??
    pages.onlyOverlap(facts) ??
    (role === 'confirmation' ? (seams.movedAtEnd(facts) ?? seams.editedAtEnd(facts) ?? atEnd(facts)) : undefined) ??
    pages.missingTotal(facts) ??
    caps.overWindowCap(facts) ??
    pages.repeatedCursor(facts) ??
    pages.repeatedPage(facts) ??
    seams.listMoved(facts) ??
    ages.outOfOrder(facts) ??
    seams.tiesAtEarlierSeams(facts) ??
    seams.tieFillsPage(facts) ??
    (ages.isPastWindow(facts) ? (seams.checkLastSeam(facts) ?? conclude(facts)) : undefined) ??
    (isLast(facts) ? atEnd(facts) : undefined) ??
    pages.unexpectedEmpty(facts) ??
    pages.missingCursor(facts) ??
    pages.unfitNext(facts) ??
    (isLikelyLast(facts) ? ends.deadCursor(facts) : undefined) ??
    seams.nextPage(facts)
  );
}

function atEnd(facts: WithReply): Verdict {
  return (
    ends.rowsSlid(facts) ??
    ends.deadCursor(facts) ??
    ends.saysMore(facts) ??
    ends.lookBeyond(facts) ??
    ends.emptyButFlagged(facts) ??
    seams.checkLastSeam(facts) ??
    conclude(facts)
  );
}

function conclude(facts: WithReply): Verdict {
  return ends.uncounted(facts) ?? seams.repeatedIds(facts) ?? ages.endedByAge(facts) ?? ends.againstTotal(facts);
}
