import type { PageSizes } from '../../pagination/paginator.ts';
import { hasUneditedRow } from '../edge.ts';
import type { Pass, SeenCount } from '../pass.ts';
import { type Position, startOfPass } from '../position.ts';
import { withWarnings } from '../warnings.ts';
import { atStep, type Range } from './range.ts';

// What a walk makes of its ranges. Every function here is pure.
//
// A range reads on into the next one's first page. If that is as it was, its rows are a fixed mark in the list: the one
// range has read up to it and the other from it, each as a walk in one lane would have, whatever time lay between.

export interface RangeState {
  head: Position;
  hasEnded: boolean;
}

export interface RangeRead extends RangeState {
  start: Position;
}

const rangeOf = ({ head }: RangeState): Range => head.pass.range as Range;
const storedBy = ({ start, head }: RangeRead): number => head.pass.received - start.pass.received;
const sum = <Item>(items: Item[], of: (item: Item, index: number) => number): number =>
  items.reduce((total, item, index) => total + of(item, index), 0);

export function isThrough(range: RangeState): boolean {
  return range.hasEnded && rangeOf(range).end === 'through';
}

/** Whether the ranges that are still being read can no longer change what the walk does next. */
export function canJoin(ranges: RangeRead[]): boolean {
  return haveMoved(ranges) || (ranges.find((range) => !isThrough(range))?.hasEnded ?? true);
}

function haveMoved(ranges: RangeRead[]): boolean {
  return ranges.some((range, index) => rangeOf(range).sawMovement || hasOpenSeam(range, ranges[index + 1]));
}

function hasOpenSeam(before: RangeRead, after: RangeRead | undefined): boolean {
  const [late, early] = [rangeOf(before).seam?.edge, after && rangeOf(after).first];
  if (!late || !early) return false;
  const { hasBlindSeams, isVolatile } = before.head.pass;
  const isUnedited = hasBlindSeams || isVolatile || hasUneditedRow(late, early);
  return late.fingerprint !== early.fingerprint || !isUnedited;
}

/** The walk's position with the work of all its ranges counted. */
export function withWorkOf(dealt: Position, ranges: RangeState[]): Position {
  return {
    ...dealt,
    pages: dealt.pages + sum(ranges, ({ head }) => head.pages - dealt.pages),
    retries: dealt.retries + sum(ranges, ({ head }) => head.retries - dealt.retries),
    warnings: withWarnings(dealt.warnings, ...ranges.flatMap(({ head }) => head.warnings)),
  };
}

/**
 * Where the walk goes on once all ranges have ended: after the pages that join up, if no others were stored, or else
 * from its start. `hasRepeats` says that two ranges stored the same page.
 */
export function joined(dealt: Position, ranges: RangeRead[], hasRepeats: boolean): Position {
  const steps = rangeOf(ranges.at(-1) as RangeRead).lastStep + 1;
  const position = withWorkOf(dealt, ranges);
  const left = ranges.findIndex((range) => !isThrough(range));
  const kept = left === -1 ? ranges : ranges.slice(0, left + 1);
  const { head } = kept.at(-1) as RangeRead;
  const hasMoved = haveMoved(ranges);
  const isUnbroken = head.pass.joined && !head.pass.check && !head.pass.doubt;
  if (hasMoved || hasRepeats || !isUnbroken || sum(ranges.slice(kept.length), storedBy) > 0) {
    const careful = (hasMoved && dealt.pass.hasBlindSeams) || undefined;
    const sign = hasMoved && (careful ? 'list-moved' : 'rows-slid');
    const warnings = withWarnings(position.warnings, 'ranges-dropped', sign);
    return { ...position, ...startOfPass(dealt.pass.number + 1), steps, serial: true, careful, warnings };
  }
  const { cursor, at, revision } = head;
  const pass = { ...passOver(dealt.pass, kept), stretch: steps };
  return atStep({ ...position, cursor, at, revision, serial: left !== -1 || undefined, pass }, steps);
}

/** The pass as it would be had one lane read these ranges in turn. */
function passOver(before: Pass, ranges: RangeRead[]): Pass {
  const passes = ranges.map(({ head }) => head.pass);
  const last = passes.at(-1) as Pass;
  const seen = (name: 'total' | 'totalPages'): SeenCount | undefined =>
    last[name] && { ...last[name], highest: Math.max(...passes.map((pass) => pass[name]?.highest ?? 0)) };
  // Under page numbers, short pages leave a range with fewer rows than the next one began by counting.
  const lacking = sum(ranges.slice(1), ({ start }, index) => start.pass.rows - (passes[index]?.range?.seam?.rows ?? 0));
  return {
    ...last,
    range: undefined,
    received: before.received + sum(ranges, storedBy),
    rows: last.rows - lacking,
    total: seen('total'),
    totalPages: seen('totalPages'),
    sizes: sizesOver(passes.map(({ sizes }) => sizes as PageSizes)),
    unmarked: Object.assign({}, ...passes.map(({ unmarked }) => unmarked)),
  };
}

function sizesOver(all: PageSizes[]): PageSizes {
  const followed = [
    ...all.flatMap((sizes) => sizes.shortestFollowed ?? []),
    ...all.slice(0, -1).map(({ last }) => last),
  ];
  return {
    ...(all.at(-1) as PageSizes),
    longest: Math.max(...all.map(({ longest }) => longest)),
    shortestFollowed: followed.length > 0 ? Math.min(...followed) : undefined,
  };
}
