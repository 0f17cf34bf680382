import { digest } from '../core/digest.ts';
import { canonicalJson, type Json } from '../core/json.ts';
import { fingerprintOf } from '../records/identity.ts';
import type { PageContent } from './page.ts';

// A reply is one unbroken stretch of the list. If it holds the row at which the walk left off, and that row has not
// moved, nothing between there and the reply's end was skipped.

const IDS_KEPT = 6;
const CONTENTS_KEPT = 2;

export interface Edge {
  /** Of the whole page. */
  fingerprint: string;
  /** Of its last rows, last first. */
  ids: string[];
  contents: string[];
}

export function edgeOf({ ids, records }: PageContent): Edge {
  return {
    fingerprint: fingerprintOf(ids),
    ids: ids.slice(-IDS_KEPT).reverse(),
    contents: records.slice(-CONTENTS_KEPT).reverse().map(contentOf),
  };
}

/** Whether one of the last rows is just as it was. Otherwise an edit may have moved them. */
export function hasUneditedRow(edge: Edge, earlier: Edge): boolean {
  return edge.contents.some((content, back) => content === earlier.contents[back]);
}

export function contentOf(record: Json): string {
  return digest(canonicalJson(record)).slice(0, 12);
}

/**
 * Where a reply has the edge's last row, with the same rows right before it. An edit may have moved a row, so it is
 * `changed` unless it, or the row before it, is just as it was.
 */
export function findEdge(
  edge: Edge,
  { ids, records }: PageContent,
  expected: number,
): { at: number; changed: boolean } | undefined {
  const at = ids[expected] === edge.ids[0] ? expected : ids.indexOf(edge.ids[0] as string);
  if (at === -1 || edge.ids.some((id, back) => back <= at && ids[at - back] !== id)) return undefined;
  const isSame = (content: string, back: number): boolean =>
    back <= at && contentOf(records[at - back] as Json) === content;
  return { at, changed: !edge.contents.some(isSame) };
}
