import type { CheerioAPI } from 'cheerio';
import { unlessThrown } from '../../shared/core/errors.ts';
import { parseJson } from '../../shared/core/json.ts';
import { LIMITS } from '../../shared/core/limits.ts';
import { haveNamedId } from './ids.ts';
import { listCandidates } from './lists.ts';

const SCRIPTS = ['script[type="application/json"]', 'script[type="application/ld+json"]'];

/** The script whose JSON has the longest list of records with ids, and that list's length. */
export function embeddedIn(html: CheerioAPI, noun: string): { selector: string; size: number } | undefined {
  const found = SCRIPTS.flatMap((ofType) =>
    html(ofType)
      .toArray()
      .flatMap((script, place) => {
        const id = html(script).attr('id') ?? '';
        const selector = /^[A-Za-z_][\w-]*$/.test(id) ? `script#${id}` : place === 0 ? ofType : undefined;
        const json = unlessThrown(() => parseJson(html(script).text(), { depthLimit: LIMITS.nesting }));
        const [{ records = [], name = '' } = {}] = listCandidates(json, noun);
        return selector && haveNamedId(records, name) ? { selector: `css:${selector}`, size: records.length } : [];
      }),
  );
  return found.sort((a, b) => b.size - a.size)[0];
}
