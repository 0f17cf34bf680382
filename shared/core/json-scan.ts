import { PageFault } from './errors.ts';
import { LIMITS } from './limits.ts';
import type { Tally } from './tally.ts';

// One pass over JSON text, before the native parser, for what that parser cannot tell. It checks no syntax.

export const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

export interface ScanOptions {
  /** Text past this or the limit of `tally` is refused. */
  depthLimit?: number;
  tally?: Tally;
  /** Objects that lie inside this many lists and objects are reported. */
  objectDepth?: number;
}

export type Stretch = [start: number, end: number];

export interface Scan {
  /** The numbers that a double would not write back digit for digit. */
  inexact: Stretch[];
  /** Those at `objectDepth`, in order. One is null if it has white space or an escape that we would write otherwise. */
  objects: (Stretch | null)[];
  /** Of all objects in the text. */
  members: number;
}

const QUOTE = 0x22;
const SPACE = 0x20;
const COMMA = 0x2c;
const COLON = 0x3a;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const USUAL_ESCAPES = '"\\bfnrt';
// On its way through the parser, an exact number takes as much memory as this many more values.
const EXACT_NUMBER_VALUES = 3;
const SAFE_DIGITS = 15;

export function nestedTooDeeply(): PageFault {
  return new PageFault('too-large', `The reply is past the limit of ${LIMITS.nesting} levels of nesting.`);
}

export function scanJson(text: string, { depthLimit = text.length, tally, objectDepth = -1 }: ScanOptions): Scan {
  const scan: Scan = { inexact: [], objects: [], members: 0 };
  let backslash = placeOf('\\', text, 0);
  let depth = 0;
  let objectStart = 0;
  let lastUnusual = -1;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      at = placeOf('"', text, at + 1);
      for (; backslash < at; backslash = placeOf('\\', text, backslash + 2)) {
        if (!USUAL_ESCAPES.includes(text.charAt(backslash + 1))) lastUnusual = backslash;
        if (backslash + 1 === at) at = placeOf('"', text, at + 1);
      }
    } else if (code === COLON) {
      scan.members++;
    } else if (code === COMMA) {
      tally?.add(1);
    } else if (code === OPEN_OBJECT || code === OPEN_LIST) {
      if (depth === objectDepth) objectStart = at;
      if (++depth > depthLimit) throw nestedTooDeeply();
      tally?.add(1);
    } else if (code === CLOSE_OBJECT || code === CLOSE_LIST) {
      if (--depth === objectDepth && code === CLOSE_OBJECT)
        scan.objects.push(lastUnusual < objectStart ? [objectStart, at + 1] : null);
    } else if (code <= SPACE) {
      lastUnusual = at;
    } else if (isDigit(code) || code === MINUS) {
      const start = at;
      at = endOfNumber(text, start) - 1;
      if (isExact(text, start, at + 1)) continue;
      scan.inexact.push([start, at + 1]);
      tally?.add(EXACT_NUMBER_VALUES);
    }
  }
  return scan;
}

export function isDigit(code: number): boolean {
  return code >= ZERO && code <= ZERO + 9;
}

function placeOf(character: string, text: string, from: number): number {
  const at = text.indexOf(character, from);
  return at === -1 ? text.length : at;
}

function endOfDigits(text: string, from: number): number {
  let at = from;
  while (at < text.length && isDigit(text.charCodeAt(at))) at++;
  return at;
}

function endOfNumber(text: string, start: number): number {
  let at = endOfDigits(text, start + 1);
  while (at < text.length && '.eE+-'.includes(text.charAt(at))) at = endOfDigits(text, at + 1);
  return at;
}

/** What is no number at all passes, and is left to the parser. */
function isExact(text: string, start: number, end: number): boolean {
  if (end === start + 1) return true;
  // Up to 15 digits survive a double, and come back as written if there is no exponent and no zero to drop.
  const first = start + Number(text.charCodeAt(start) === MINUS);
  if (end - first <= SAFE_DIGITS && text.charCodeAt(first) !== ZERO) {
    const point = endOfDigits(text, first);
    if (point === end) return true;
    const isPlain = text.charCodeAt(point) === POINT && endOfDigits(text, point + 1) === end;
    if (isPlain && text.charCodeAt(end - 1) !== ZERO) return true;
  }
  const written = text.slice(start, end);
  return String(Number(written)) === written || !JSON_NUMBER.test(written);
}
