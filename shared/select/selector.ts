import type { Json, JsonObject } from '../core/json.ts';
import { jsonPath } from './json-path.ts';
import { linksOf } from './link-header.ts';

/** A reply's body, in the form that selectors read. */
export interface Document {
  /** What JSONPath reads. */
  body?: Json;
  /** Some of the body's records, with the JSON text that we would write for each. */
  texts?: Map<Json, string>;
  /** Whether all values are text, and are compared as text. */
  textual?: boolean;
  /** For a format that has its own way to report an error: what it reports. */
  failure?: string;
  /** For a table: the names in its header row, even if no row follows. Undefined for a blank body. */
  columns?: string[];
  /** What a `css:` selector reads, given without its prefix. */
  css?(selector: string): string | undefined;
  /** For formats with their own idea of a list: the entries at `records.at`, or undefined if nothing matches. */
  entries?(): Json[] | undefined;
  /** With `records.keyed`, the key of each of those entries. */
  keys?(): string[];
}

/** What selectors read: a reply and, once its list has been found, its last record. */
export interface Selectable {
  status: number;
  headers: Record<string, string>;
  document?: Document;
  /** The last record, then the list entry that holds it. */
  last?: Json[];
  /** What the walk's steps have saved. */
  saved?: JsonObject;
}

export type SelectorKind = 'body' | 'last' | 'header' | 'link' | 'css' | 'saved';

export function parseSelector(selector: string): { kind: SelectorKind; argument: string } {
  const match = /^(last|header|link|css|saved):(.*)$/s.exec(selector);
  return match
    ? { kind: match[1] as SelectorKind, argument: (match[2] as string).trim() }
    : { kind: 'body', argument: selector };
}

/** Every value that the selector matches. */
export function selectAll(selector: string, reply: Selectable): Json[] {
  const { kind, argument } = parseSelector(selector);
  const { document, headers, last = [] } = reply;
  switch (kind) {
    case 'body':
      return document?.body === undefined ? [] : jsonPath(argument).all(document.body);
    case 'last':
      return last.map((value) => jsonPath(argument).all(value)).find((found) => found.length > 0) ?? [];
    case 'header':
      return listOf(headers[argument.toLowerCase()]);
    case 'link':
      return linksOf(headers.link ?? '', argument);
    case 'saved':
      return reply.saved && Object.hasOwn(reply.saved, argument) ? [reply.saved[argument] as Json] : [];
    case 'css':
      return listOf(document?.css?.(argument));
  }
}

export function select(selector: string, reply: Selectable): Json | undefined {
  return selectAll(selector, reply)[0];
}

function listOf(text: string | undefined): string[] {
  return text === undefined ? [] : [text];
}
