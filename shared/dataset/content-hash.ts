// A 64-bit hash of a record's JSON text that does not depend on the order of any object's keys. It reads the stored
// bytes in one pass, several times faster than parsing them. Indexes store it, so it must never change.

const OBSERVED_AT = Buffer.from('"_observedAt":');

function stepA(state: number, value: number): number {
  const mixed = Math.imul(state ^ value, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

function stepB(state: number, value: number): number {
  const mixed = Math.imul(state ^ value, 0x85ebca6b);
  return mixed ^ (mixed >>> 13);
}

/** For each enclosing object: its two running hashes, the two sums of its finished members, and its open lists. */
const outer: number[] = [];
const FRAME = 5;

/**
 * Writes the hash of the compact JSON in `text[start, end)` to `into[at]` and `into[at + 1]`. Within a member, bytes are
 * hashed in order; an object is the sum of its members. `isStamped` leaves out the record's own `_observedAt`.
 */
export function hashContent(
  text: Buffer,
  start: number,
  end: number,
  isStamped: boolean,
  into: Uint32Array,
  at: number,
): void {
  // Outside the function, the bundle would turn these into variables, which the loop would read for each byte.
  const QUOTE = 0x22;
  const BACKSLASH = 0x5c;
  const COMMA = 0x2c;
  const OPEN_OBJECT = 0x7b;
  const CLOSE_OBJECT = 0x7d;
  const OPEN_LIST = 0x5b;
  const CLOSE_LIST = 0x5d;
  const SEED_A = 0x243f6a88;
  const SEED_B = 0x13198a2e;
  let a = SEED_A;
  let b = SEED_B;
  let sumA = 0;
  let sumB = 0;
  let lists = 0;
  let member = start;
  let depth = 0;
  // As plain integers, the bounds need no check of their type in the loop.
  const limit = end | 0;
  for (let index = start | 0; index < limit; index++) {
    let byte = text[index] as number;
    if (byte === QUOTE) {
      do {
        if (byte === BACKSLASH) {
          a = stepA(a, byte);
          b = stepB(b, byte);
          byte = text[++index] as number;
        }
        // Most bytes come this way, so the two steps are written out.
        a = Math.imul(a ^ byte, 0x9e3779b1);
        a ^= a >>> 15;
        b = Math.imul(b ^ byte, 0x85ebca6b);
        b ^= b >>> 13;
        byte = text[++index] as number;
      } while (byte !== QUOTE && index < limit);
    } else if (byte === OPEN_OBJECT) {
      outer[depth++] = a;
      outer[depth++] = b;
      outer[depth++] = sumA;
      outer[depth++] = sumB;
      outer[depth++] = lists;
      if (depth === FRAME) member = index + 1;
      a = SEED_A;
      b = SEED_B;
      sumA = sumB = lists = 0;
      continue;
    } else if (byte === CLOSE_OBJECT || (byte === COMMA && lists === 0)) {
      const isEmpty = text[index - 1] === OPEN_OBJECT;
      if (!isEmpty && !(isStamped && depth === FRAME && isStamp(text, member))) {
        sumA = (sumA + stepA(stepA(a, b), SEED_B)) | 0;
        sumB = (sumB + stepB(stepB(b, a), SEED_A)) | 0;
      }
      if (depth === FRAME) member = index + 1;
      a = SEED_A;
      b = SEED_B;
      if (byte === COMMA) continue;
      a = stepA(stepA(outer[depth - FRAME] as number, OPEN_OBJECT), sumA);
      b = stepB(stepB(outer[depth - FRAME + 1] as number, OPEN_OBJECT), sumB);
      lists = outer[--depth] as number;
      sumB = outer[--depth] as number;
      sumA = outer[--depth] as number;
      depth -= 2;
    } else if (byte === OPEN_LIST) {
      lists++;
    } else if (byte === CLOSE_LIST) {
      lists--;
    }
    a = stepA(a, byte);
    b = stepB(b, byte);
  }
  into[at] = a;
  into[at + 1] = b;
}

function isStamp(text: Buffer, member: number): boolean {
  return text[member + 1] === OBSERVED_AT[1] && OBSERVED_AT.every((byte, index) => text[member + index] === byte);
}
