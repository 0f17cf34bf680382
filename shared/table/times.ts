import { DateTime } from 'luxon';
import type { DeclaredColumn } from '../config/table-schema.ts';
import { isDigit } from '../core/json-scan.ts';
import { parseInstant } from '../core/time/calendar.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../core/time/duration.ts';
import { isNumeral, toUnscaled } from './numbers.ts';

// A date is days since 1970, and a timestamp microseconds. Each conversion gives undefined where it would round or guess.

const ISO_DATE = /^\d{4}-\d\d-\d\d$/;
const ISO_TIME =
  /^\d{4}-\d\d-\d\d[Tt ](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:[.,]\d{1,6}0*)?)?(?:[Zz]|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)$/;
const ZERO = 0x30;
// Within 285 years of 1970, a double counts every microsecond.
const EXACT_MICROSECONDS = 9e15;
const FRACTION = /(?<=:\d\d:\d\d|T\d{6})[.,](\d+)/;
// The token `u` outside quotes, which stands for up to nine digits of a second.
const FRACTION_TOKEN = /^((?:[^'u]|'[^']*')*)u(?!u)/;
const LOCALE = 'en-US';
const DAYS_IN_MONTH = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
// The calendar repeats after 400 years. Date.UTC would take the years up to 99 for 1900 and on.
const DAYS_IN_400_YEARS = 146_097;
const UNIX_SCALES: Record<string, number> = { unix: 6, 'unix-ms': 3 };
// The years 0 to 9999. Beyond them, milliseconds were most likely declared as seconds.
const [EARLIEST, LATEST] = [-62_167_219_200_000_000n, 253_402_300_799_999_999n];

type Notation = Pick<DeclaredColumn, 'format' | 'timezone'>;

function daysOf(year: number, month: number, day: number): number | undefined {
  const isLeapDay = month === 2 && day === 29 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  if (day < 1 || (day > (DAYS_IN_MONTH[month - 1] ?? 0) && !isLeapDay)) return undefined;
  return Date.UTC(year + 400, month - 1, day) / DAY - DAYS_IN_400_YEARS;
}

/** The number that two digits spell. */
function pairAt(text: string, at: number): number {
  return (text.charCodeAt(at) - ZERO) * 10 + text.charCodeAt(at + 1) - ZERO;
}

function daysAtStart(text: string): number | undefined {
  return daysOf(pairAt(text, 0) * 100 + pairAt(text, 2), pairAt(text, 5), pairAt(text, 8));
}

export function isoDate(text: string): number | undefined {
  return text.length === 10 && ISO_DATE.test(text) ? daysAtStart(text) : undefined;
}

export function isIsoTimestamp(text: string): boolean {
  return text[4] === '-' && ISO_TIME.test(text) && daysAtStart(text) !== undefined;
}

/** An ISO 8601 time with its zone. Every time of every record comes through here, so it is read in place, without Luxon. */
export function isoTimestamp(text: string): bigint | undefined {
  const days = ISO_TIME.test(text) ? daysAtStart(text) : undefined;
  if (days === undefined) return undefined;
  let ms = days * DAY + pairAt(text, 11) * HOUR + pairAt(text, 14) * MINUTE;
  let [at, fraction] = [16, 0];
  if (text[at] === ':') {
    ms += pairAt(text, 17) * SECOND;
    at = 19;
  }
  if (text[at] === '.' || text[at] === ',') {
    for (let worth = 100_000; isDigit(text.charCodeAt(++at)); worth /= 10)
      fraction += (text.charCodeAt(at) - ZERO) * worth;
  }
  const zone = text.length - at;
  if (zone > 1) {
    const offset = pairAt(text, at + 1) * HOUR + (zone > 3 ? pairAt(text, text.length - 2) * MINUTE : 0);
    ms += text[at] === '-' ? offset : -offset;
  }
  const time = ms * 1000 + fraction;
  return Math.abs(time) < EXACT_MICROSECONDS ? BigInt(time) : BigInt(ms) * 1000n + BigInt(fraction);
}

function microseconds(ms: number, fraction?: string): bigint {
  const whole = BigInt(ms) * 1000n;
  return fraction ? whole + BigInt(fraction.padEnd(6, '0')) : whole;
}

export function declaredTimestamp(text: string, { format = 'iso', timezone = 'utc' }: Notation): bigint | undefined {
  const scale = UNIX_SCALES[format];
  if (scale !== undefined) {
    const time = isNumeral(text) ? toUnscaled(text, 18, scale) : undefined;
    return time !== undefined && time >= EARLIEST && time <= LATEST ? time : undefined;
  }
  // Luxon drops what is finer than a millisecond, so it is given whole seconds.
  const fraction = fractionIn(text, format)?.replace(/0+$/, '');
  if (fraction === undefined ? /:\d\d[.,]\d/.test(text) : fraction.length > 6) return undefined;
  if (format === 'iso' || format === 'date') {
    const zoned = isoTimestamp(text);
    if (zoned !== undefined) return zoned;
    const ms = parseInstant(text.replace(FRACTION, ''), timezone);
    return ms === undefined ? undefined : microseconds(ms, fraction);
  }
  const time = DateTime.fromFormat(text, format, { zone: timezone, locale: LOCALE, setZone: true });
  if (!time.isValid) return undefined;
  // Of an hour that the clocks repeat, Luxon picks by today's offset, so a row would change with the season.
  const ms = Math.min(...time.getPossibleOffsets().map(Number));
  return microseconds(ms - (fraction ? time.millisecond : 0), fraction);
}

/** The digits after the whole seconds. */
function fractionIn(text: string, format: string): string | undefined {
  const usual = FRACTION.exec(text)?.[1];
  const before = usual === undefined ? FRACTION_TOKEN.exec(format)?.[1] : undefined;
  if (before === undefined) return usual;
  const { regex } = DateTime.fromFormatExplain('', before, { locale: LOCALE });
  return regex && new RegExp(regex.source.replace(/\$$/, '(\\d+)'), 'i').exec(text)?.at(-1);
}

/** A time is a date only at midnight: where it is written, or in the column's zone. */
export function declaredDate(text: string, notation: Notation): number | undefined {
  const { format = 'iso', timezone = 'utc' } = notation;
  const written =
    format === 'iso' || format === 'date'
      ? isoDate(text.replace(/[T ]00:00(:00(\.0+)?)?(Z|[+-][\d:]+)?$/, ''))
      : undefined;
  if (written !== undefined) return written;
  const time = declaredTimestamp(text, notation);
  if (time === undefined || time % 1000n !== 0n) return undefined;
  const local = DateTime.fromMillis(Number(time / 1000n), { zone: timezone });
  return local.equals(local.startOf('day')) ? daysOf(local.year, local.month, local.day) : undefined;
}

export function dateText(days: number): string {
  return new Date(days * DAY).toISOString().replace(/T.*/, '');
}

export function timestampText(time: bigint): string {
  const fraction = ((time % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const digits = `.${String(fraction).padStart(6, '0')}`.replace(/\.?0*$/, '');
  return new Date(Number((time - fraction) / 1000n)).toISOString().replace('.000', digits);
}
