import type { RecordSettings } from '../config/job.ts';
import { invalidPage, PageFault } from '../core/errors.ts';
import { type Json, parseJson } from '../core/json.ts';
import { describeJsonError } from '../core/json-error.ts';
import { noteKeyOrder } from '../core/key-order.ts';
import { LIMITS } from '../core/limits.ts';
import { parseWithText } from '../core/sent-text.ts';
import { Tally } from '../core/tally.ts';
import { jsonPath } from '../select/json-path.ts';
import type { Body, Parser } from './parser.ts';
import { decodeText } from './text.ts';

// Some servers begin with this, so that another site cannot run the reply as a script.
const SCRIPT_GUARD = /^\)\]\}',?/;
// A record's text keeps the whole reply in memory, which a large page has no room for.
const MOST_KEPT_LENGTH = 4 * 1024 * 1024;

export const parse: Parser = (reply, { charset, records }) => {
  const text = jsonText(reply, charset).replace(SCRIPT_GUARD, '');
  if (!records.keyed && text.length <= MOST_KEPT_LENGTH) {
    const options = { depthLimit: LIMITS.nesting, tally: new Tally(), objectDepth: depthOfRecords(records) };
    const { value, texts } = explained(text, 'The reply', () => parseWithText(text, options));
    return { body: value, texts };
  }
  const body = parseReplyJson(text, 'The reply');
  if (records.keyed) noteKeyOrder(body, text);
  return { body };
};

/** Where a path has several wildcards this is wrong, which only costs time. */
function depthOfRecords({ at, each }: RecordSettings): number {
  return jsonPath(at).keys.length + 1 + (each === undefined ? 0 : jsonPath(each).keys.length);
}

/** JSON is UTF-8 by its standard. Some servers label all that they send ISO-8859-1, so only the source file is heard. */
export function jsonText(body: Body, charset: string | undefined): string {
  return decodeText(body, charset ?? 'utf-8');
}

/** `what` begins the message, as in "Line 3". */
export function parseReplyJson(text: string, what: string, tally: Tally = new Tally()): Json {
  return explained(text, what, () => parseJson(text, { depthLimit: LIMITS.nesting, tally }));
}

function explained<Parsed>(text: string, what: string, parsing: () => Parsed): Parsed {
  try {
    return parsing();
  } catch (error) {
    if (error instanceof PageFault) throw error;
    if (text.slice(0, 2).includes('\0'))
      throw invalidPage(
        `${what} is not JSON in UTF-8. If it is UTF-16, say so in the source file, as in charset: utf-16le.`,
      );
    throw invalidPage(`${what} is not JSON: ${describeJsonError(text)}.`);
  }
}
