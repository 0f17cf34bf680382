import { asText, type JsonObject } from './json.ts';

// URLs travel as strings, because the URL class escapes characters in a query that servers sign or compare.

/** Everything from the "?" up to any fragment, as it was written. */
export function rawQuery(url: string): string {
  return /^[^?#]*(\?[^#]*)?/.exec(url)?.[1] ?? '';
}

/** `reference` made absolute, without its fragment and with its query untouched. Undefined if it is no URL. */
export function resolveUrl(reference: string, base?: string): string | undefined {
  const written = reference.trim().replace(/[\t\r\n]/g, '');
  const url = URL.parse(written, base);
  if (!url) return undefined;
  const isSameDocument = written === '' || written.startsWith('#');
  return url.href.replace(/[?#].*/s, '') + rawQuery(isSameDocument ? (base ?? '') : written);
}

/** The path and query for the request line, escaping only what cannot stand there. */
export function requestTarget(url: string): string {
  return new URL(url).pathname + rawQuery(url).replace(/[^\x21-\x7e]+|["<>]/g, encodeComponent);
}

/** For a URL in a header, where each character is one byte. Encoding those as text would make two of each. */
export function escapeRawBytes(header: string): string {
  return header.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function encodeComponent(text: string): string {
  // On a lone surrogate, encodeURIComponent would throw.
  return encodeURIComponent(text.toWellFormed());
}

export type Pair = [name: string, value: string];

/** A list repeats its name. */
export function pairsOf(parameters: JsonObject): Pair[] {
  return Object.entries(parameters).flatMap(([name, values]) =>
    (Array.isArray(values) ? values : [values]).map((value): Pair => [name, value === null ? '' : asText(value)]),
  );
}

export function encodePairs(pairs: Pair[]): string {
  return pairs.map(([name, value]) => `${encodeComponent(name)}=${encodeComponent(value)}`).join('&');
}

/** The decoded name in `name=value`. */
export function parameterName(pair: string): string {
  return [...new URLSearchParams(pair).keys()][0] ?? '';
}

/** Adds query parameters in place of any with the same names, and leaves the rest of the URL as it is. */
export function withQuery(url: string, pairs: Pair[]): string {
  if (pairs.length === 0) return url;
  const names = new Set(pairs.map(([name]) => name));
  const kept = rawQuery(url)
    .slice(1)
    .split('&')
    .filter((pair) => pair && !names.has(parameterName(pair)));
  return `${url.replace(/[?#].*/s, '')}?${[...kept, encodePairs(pairs)].join('&')}`;
}
