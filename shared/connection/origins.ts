import { PageFault } from '../core/errors.ts';
import { shortened } from '../core/words.ts';

export const ALLOW_ORIGIN_REMEDY = 'add it to allow.origins';

/** Where a walk may go, and where its credentials may go with it. */
export class OriginPolicy {
  readonly home: string;
  readonly #homes: string[];
  readonly #others: string[];

  constructor(home: string, others: string[]) {
    this.home = home;
    this.#homes = [home, home.replace(/^http:/, 'https:')];
    this.#others = others;
  }

  /** Only the configured origin, or its HTTPS form, gets credentials. */
  isHome(url: string): boolean {
    // The first test spares a parse. Without its slash, a longer host name or port, or an @, could follow.
    return url.startsWith(`${this.home}/`) || this.#homes.includes(originOf(url) ?? '');
  }

  permits(url: string): boolean {
    return this.isHome(url) || this.#others.includes(originOf(url) ?? '');
  }

  /** Why `url` may not be requested, if it may not. `what` begins the message, as in "The next link". */
  refusal(url: string, what: string): PageFault | undefined {
    if (this.permits(url)) return undefined;
    const origin = originOf(url);
    const message = origin
      ? `${what} leads to ${shortened(origin, 300)}, not to ${this.home}, and was not requested. If you trust it, ${ALLOW_ORIGIN_REMEDY}.`
      : `${what} is not a plain http or https URL, and was not requested.`;
    return new PageFault('unsafe-url', message, { unserved: true });
  }
}

function originOf(url: string): string | undefined {
  const parsed = URL.parse(url);
  return parsed && /^https?:$/.test(parsed.protocol) && !parsed.username && !parsed.password
    ? parsed.origin
    : undefined;
}
