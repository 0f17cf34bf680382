import { SaxesParser } from 'saxes';
import { invalidPage, PageFault } from '../core/errors.ts';
import { isObject, type Json, type JsonObject } from '../core/json.ts';
import { nestedTooDeeply } from '../core/json-scan.ts';
import { LIMITS } from '../core/limits.ts';
import { Tally } from '../core/tally.ts';
import { jsonPath } from '../select/json-path.ts';
import { markAsXml, namedChildren } from '../select/xml-path.ts';
import type { Parser } from './parser.ts';
import { charsetOf, decodeText } from './text.ts';

// Each level of mixed content repeats the markup of those inside it.
const MOST_MARKUP = 2 * LIMITS.replyBytes;

export const parse: Parser = (reply, { records }) => {
  // A declaration is the first tag or there is none. A <meta> further on is content.
  const charset = charsetOf(reply, reply.bytes.subarray(0, 1024).indexOf('>') + 1 || 1024);
  // Templates often leave a blank line before the declaration.
  const body = markAsXml(readXml(decodeText(reply, charset).trimStart()));
  const matches = (): Json[] => jsonPath(records.at).all(body).flat();
  const members = (): [string, Json][] => matches().filter(isObject).flatMap(namedChildren);
  const entries = (): Json[] | undefined => {
    const found = records.keyed ? members().map(([, child]) => child) : matches();
    return found.length > 0 ? found : undefined;
  };
  return { body, textual: true, entries, keys: () => members().map(([name]) => name) };
};

function readXml(text: string): JsonObject {
  const open = [new OpenElement({}, false, 0)];
  const tally = new Tally();
  let markupLength = 0;
  const innermost = (): OpenElement => open.at(-1) as OpenElement;
  // saxes knows only XML's own five entities, and reads no DTD.
  const parser = new SaxesParser();
  parser.on('opentag', ({ attributes }) => {
    if (open.length > LIMITS.nesting) throw nestedTooDeeply();
    tally.add(2 + Object.keys(attributes).length);
    open.push(new OpenElement(attributes, innermost().keepsSpace, parser.position));
  });
  parser.on('text', (piece) => innermost().addText(piece));
  parser.on('cdata', (piece) => innermost().addVerbatim(piece));
  parser.on('closetag', ({ name }) => {
    const element = open.pop() as OpenElement;
    const markup = element.isMixed ? text.slice(element.start, text.lastIndexOf('</', parser.position - 1)) : undefined;
    markupLength += markup?.length ?? 0;
    if (markupLength > MOST_MARKUP)
      throw new PageFault('too-large', 'The XML is past the limit of 128 MiB of mixed content. Ask for fewer records.');
    innermost().addChild(name, element.toJson(markup));
  });
  parser.on('error', ({ message }) => {
    throw malformed(text, message, parser.line);
  });
  parser.write(text).close();
  return innermost().toJson() as JsonObject;
}

/** The parser's own message quotes the text, in which part of a secret would go unrecognized. */
function malformed(text: string, complaint: string, line: number): PageFault {
  if (text.trim() === '') return invalidPage('The reply is not XML: it is empty.');
  if (/^\s*<(!doctype )?html/i.test(text)) return invalidPage('The reply is not XML: it is an HTML page.');
  if (complaint.includes('undefined entity'))
    return invalidPage(`Line ${line} of the reply uses an entity that is not one of XML's own. None is ever expanded.`);
  return invalidPage(`The reply is not XML: it is cut off or malformed at line ${line}.`);
}

class OpenElement {
  readonly keepsSpace: boolean;
  /** Where its content begins in the reply. */
  readonly start: number;
  readonly #members = new Map<string, Json>();
  #hasChildren = false;
  #text = '';
  /** How much of the text came before its first child, and before its last. */
  #beforeChildren = { first: 0, last: 0 };
  /** The part of the text that came in CDATA sections, which is never trimmed. */
  #verbatim?: { start: number; end: number };

  constructor(attributes: Record<string, string>, parentKeepsSpace: boolean, start: number) {
    this.start = start;
    for (const [name, value] of Object.entries(attributes)) this.#members.set(`@${name}`, value);
    this.keepsSpace = attributes['xml:space'] ? attributes['xml:space'] === 'preserve' : parentKeepsSpace;
  }

  get isMixed(): boolean {
    const { first, last } = this.#beforeChildren;
    // Layout also stands before the first child, or breaks the line. A space between two alone parts words.
    const partsWords = first === 0 && last > 0 && !this.#text.slice(0, last).includes('\n');
    return this.#hasChildren && (partsWords || this.#text.trim() !== '');
  }

  addText(piece: string): void {
    this.#text += piece;
  }

  addVerbatim(piece: string): void {
    const start = this.#verbatim?.start ?? this.#text.length;
    this.#text += piece;
    this.#verbatim = { start, end: this.#text.length };
  }

  addChild(name: string, child: Json): void {
    if (!this.#hasChildren) this.#beforeChildren.first = this.#text.length;
    this.#beforeChildren.last = this.#text.length;
    this.#hasChildren = true;
    const earlier = this.#members.get(name);
    if (Array.isArray(earlier)) earlier.push(child);
    else this.#members.set(name, earlier === undefined ? child : [earlier, child]);
  }

  toJson(markup?: string): Json {
    const text = this.keepsSpace ? this.#text : this.#withoutIndentation();
    if (this.#members.size === 0) return text;
    if (!this.#hasChildren || this.isMixed) this.#members.set('#text', text);
    if (markup !== undefined) this.#members.set('#xml', markup.replace(/\r\n?/g, '\n'));
    return Object.fromEntries(this.#members);
  }

  /** White space at either end is layout if it holds a line break, and data if it does not. */
  #withoutIndentation(): string {
    const text = this.#text;
    const start = Math.min(text.length - text.trimStart().length, this.#verbatim?.start ?? text.length);
    const end = Math.max(text.trimEnd().length, this.#verbatim?.end ?? 0);
    return text.slice(text.slice(0, start).includes('\n') ? start : 0, text.includes('\n', end) ? end : undefined);
  }
}
