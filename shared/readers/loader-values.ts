import { invalidPage } from '../core/errors.ts';
import { ExactNumber, isObject, type Json, numberFromText } from '../core/json.ts';
import { nestedTooDeeply } from '../core/json-scan.ts';
import { LIMITS } from '../core/limits.ts';

/**
 * Carries values to a loader and back. A loader computes with ordinary numbers and bigints, and a number that it
 * hands back unchanged is stored as the server wrote it.
 */
export class LoaderValues {
  /** How the members of each object or list were written, where a double writes them differently. */
  readonly #originals = new WeakMap<object, Map<string, ExactNumber>>();
  /** Decimals with more digits than a double holds. They are found by value, so that they survive a copy. */
  readonly #longDecimals = new Map<number, ExactNumber | undefined>();

  toLoader(value: Json): unknown {
    if (value instanceof ExactNumber) return this.#plainNumber(value);
    if (!Array.isArray(value) && !isObject(value)) return value;
    const members = Object.entries(value);
    const plain = Array.isArray(value)
      ? value.map((entry) => this.toLoader(entry))
      : Object.fromEntries(members.map(([key, member]) => [key, this.toLoader(member)]));
    const original = members.filter((member): member is [string, ExactNumber] => member[1] instanceof ExactNumber);
    if (original.length > 0) this.#originals.set(plain, new Map(original));
    return plain;
  }

  /** Like JSON.stringify, but it refuses what that would turn into a `null`, which as a cursor is the end. */
  fromLoader(value: unknown, depth = 0): Json | undefined {
    if (depth >= LIMITS.nesting) throw nestedTooDeeply();
    if (typeof value === 'bigint') return numberFromText(String(value));
    if (typeof value === 'number') {
      if (!Number.isFinite(value)) throw unstorable(String(value));
      return this.#longDecimals.get(value) ?? value;
    }
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    return typeof value === 'object' ? this.#fromObject(value, depth) : undefined;
  }

  #fromObject(value: object, depth: number): Json | undefined {
    if (value instanceof Date && Number.isNaN(value.getTime())) throw unstorable('an invalid Date');
    if (value instanceof Promise) throw unstorable('a Promise that was not awaited');
    if ('toJSON' in value && typeof value.toJSON === 'function') return this.fromLoader(value.toJSON(), depth + 1);
    const originals = this.#originals.get(value);
    const stored = (member: unknown, key: unknown): Json | undefined => {
      const original = originals?.get(String(key));
      return original && Object.is(Number(original.text), member) ? original : this.fromLoader(member, depth + 1);
    };
    if (Symbol.iterator in value && !(value instanceof Map) && !(value instanceof URLSearchParams))
      return Array.from(value as Iterable<unknown>, (entry, index) => stored(entry, index) ?? null);
    const members = Symbol.iterator in value ? [...(value as Iterable<[unknown, unknown]>)] : Object.entries(value);
    return Object.fromEntries(
      members.map(([key, member]) => [String(key), stored(member, key)]).filter(([, member]) => member !== undefined),
    );
  }

  #plainNumber(exact: ExactNumber): number | bigint {
    const number = Number(exact.text);
    if (/^-?\d+$/.test(exact.text) && !Number.isSafeInteger(number)) return BigInt(exact.text);
    if (significantDigits(exact.text) !== significantDigits(String(number))) {
      const isAmbiguous = this.#longDecimals.has(number) && this.#longDecimals.get(number)?.text !== exact.text;
      this.#longDecimals.set(number, isAmbiguous ? undefined : exact);
    }
    return number;
  }
}

function significantDigits(text: string): string {
  return /[1-9](\d*[1-9])?/.exec(text.replace(/e.*|\./gi, ''))?.[0] ?? '';
}

function unstorable(what: string): Error {
  return invalidPage(`The loader returned ${what}, which JSON cannot hold.`);
}
