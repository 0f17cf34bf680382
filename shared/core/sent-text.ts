import { isObject, type Json, type JsonObject, parseScanned } from './json.ts';
import { isDigit, type ScanOptions, scanJson } from './json-scan.ts';

export interface ParsedWithText {
  value: Json;
  /** Some of the objects at `objectDepth`, each with the part of the text that `stringifyJson` would write for it. */
  texts: Map<Json, string>;
}

/** Cutting a record out of its reply takes a tenth of the time of writing it anew. */
export function parseWithText(text: string, options: ScanOptions & { objectDepth: number }): ParsedWithText {
  const scan = scanJson(text, options);
  const value = parseScanned(text, scan);
  const texts = new Map<Json, string>();
  if (!scan.objects.some(Boolean)) return { value, texts };
  const objects: JsonObject[] = [];
  // The parser keeps only the last of two members with one name.
  if (membersIn(value, options.objectDepth, objects) !== scan.members) return { value, texts };
  for (const [index, object] of objects.entries()) {
    const stretch = scan.objects[index];
    if (stretch) texts.set(object, text.slice(stretch[0], stretch[1]));
  }
  return { value, texts };
}

/** Also gathers the objects at `depth`. NaN if a key may be an integer, since JavaScript puts those first. */
function membersIn(value: Json, depth: number, found: JsonObject[]): number {
  let members = 0;
  if (Array.isArray(value)) {
    for (const entry of value) if (typeof entry === 'object') members += membersIn(entry, depth - 1, found);
  } else if (isObject(value)) {
    if (depth === 0) found.push(value);
    for (const key in value) {
      if (isDigit(key.charCodeAt(0))) return Number.NaN;
      const member = value[key] as Json;
      members += typeof member === 'object' ? 1 + membersIn(member, depth - 1, found) : 1;
    }
  }
  return members;
}
