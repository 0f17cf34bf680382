import { randomUUID } from 'node:crypto';
import { JSON_NUMBER, type Scan, type ScanOptions, scanJson } from './json-scan.ts';

export type Json = null | boolean | number | string | ExactNumber | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

// Exact numbers cross the native parser and serializer as strings with this prefix, which no server can guess.
const TAG = `exact-${randomUUID()}:`;
const TAGGED_NUMBER = new RegExp(`"${TAG}([^"]+)"`, 'g');
let wroteExactNumber = false;

/** A number that a double would not write back digit for digit, such as a 64-bit id or `1.10`. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }

  toJSON(): string {
    wroteExactNumber = true;
    return TAG + this.text;
  }
}

/** The number that `text` spells in JSON, or undefined if it spells none. */
export function numberFromText(text: string): number | ExactNumber | undefined {
  if (!JSON_NUMBER.test(text)) return undefined;
  return String(Number(text)) === text ? Number(text) : new ExactNumber(text);
}

export function isNumeric(value: unknown): value is number | ExactNumber {
  return typeof value === 'number' || value instanceof ExactNumber;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** Parses JSON, keeping every digit. Text past the limits is refused before any value is built. */
export function parseJson(text: string, limits: Omit<ScanOptions, 'objectDepth'> = {}): Json {
  return parseScanned(text, scanJson(text, limits));
}

export function parseScanned(text: string, { inexact }: Scan): Json {
  if (inexact.length === 0) return JSON.parse(text);
  let tagged = '';
  let copied = 0;
  for (const [start, end] of inexact) {
    // In brackets, a number that stands where a key belongs stays a syntax error.
    tagged += `${text.slice(copied, start)}["${TAG}","${text.slice(start, end)}"]`;
    copied = end;
  }
  try {
    return reviveNumbers(JSON.parse(tagged + text.slice(copied)));
  } catch {
    // Throws the same error with the positions of the original text.
    return JSON.parse(text);
  }
}

export function stringifyJson(value: unknown, indent?: number): string {
  wroteExactNumber = false;
  const text = JSON.stringify(value, null, indent);
  return wroteExactNumber ? text.replace(TAGGED_NUMBER, '$1') : text;
}

// Stands between records while they are written as one list. No server can guess it either.
const LINE_END = randomUUID();
const WRITTEN_LINE_END = new RegExp(`,"${LINE_END}"[,\\]]`, 'g');
const LINES_AT_ONCE = 200;

/** A line that is written already. */
export class JsonText {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** JSON Lines. Each call of the native serializer costs about as much as a record does, so one call writes many. */
export function stringifyLines(values: unknown[]): string {
  const texts: string[] = [];
  const waiting: unknown[] = [];
  const writeWaiting = (): void => {
    if (waiting.length > 0) texts.push(stringifyJson(waiting.splice(0)).slice(1).replace(WRITTEN_LINE_END, '\n'));
  };
  for (const value of values) {
    if (value instanceof JsonText) {
      writeWaiting();
      texts.push(value.text, '\n');
    } else if (waiting.push(value, LINE_END) === 2 * LINES_AT_ONCE) writeWaiting();
  }
  writeWaiting();
  return texts.join('');
}

/** The same text for equal values, whatever the order of their keys. */
export function canonicalJson(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (!isObject(value)) return stringifyJson(value);
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${canonicalJson(member)}`);
  return `{${members.sort().join(',')}}`;
}

/** A value as it is written into a URL, a header or a message: strings bare, the rest as JSON. */
export function asText(value: Json): string {
  return typeof value === 'string' ? value : stringifyJson(value);
}

interface JsonChanges {
  text?(text: string): Json;
  key?(key: string): string;
  /** Undefined leaves the number as it is. */
  number?(digits: string): Json | undefined;
}

export function mapJson(value: Json, how: JsonChanges): Json {
  if (typeof value === 'string') return how.text ? how.text(value) : value;
  if (isNumeric(value)) return how.number?.(String(value)) ?? value;
  if (Array.isArray(value)) return value.map((entry) => mapJson(entry, how));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [how.key?.(key) ?? key, mapJson(member, how)]),
  );
}

export function mapStrings(value: Json, text: (text: string) => Json): Json {
  return mapJson(value, { text });
}

function reviveNumbers(value: Json): Json {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value[0] === TAG ? new ExactNumber(value[1] as string) : value.map(reviveNumbers);
  const object = value as JsonObject;
  for (const key in object) object[key] = reviveNumbers(object[key] as Json);
  return object;
}
