import { constants, crc32, createDeflateRaw, type DeflateRaw, deflateRawSync, type ZlibOptions } from 'node:zlib';

// Gzip members that can be joined into one without being unpacked. Their data ends on a byte boundary, in a sync flush,
// and only then comes the empty block that is marked as the last. Where the header has room for a time, they have their
// length. Any reader takes them for ordinary gzip.

const HEADER = Buffer.from('1f8b0800000000000403', 'hex');
const LENGTH_AT = 4;
const SYNC_FLUSH_END = Buffer.from('0000ffff', 'hex');
const LAST_BLOCK = Buffer.from('0300', 'hex');
const OPEN_END = Buffer.concat([SYNC_FLUSH_END, LAST_BLOCK]);
const TRAILER_BYTES = 8;
// The fastest level: the higher ones take up to three times as long to save a fifth.
const DEFLATE: ZlibOptions = { level: 1, finishFlush: constants.Z_SYNC_FLUSH };
// Each member begins with an empty dictionary, so smaller ones make a much larger file than one stream would.
const LEAST_AVERAGE_BYTES = 16 * 1024;

// Setting up a stream costs this thread half as much as packing would, so they are kept.
const idleStreams: DeflateRaw[] = [];
// A stream holds all its output until it is read.
const KEPT_STREAM = { ...DEFLATE, flush: constants.Z_SYNC_FLUSH, chunkSize: 256 * 1024, highWaterMark: 2 ** 30 };

export function packMember(bytes: Buffer): Buffer {
  return memberOf([deflateRawSync(bytes, DEFLATE)], crc32(bytes), bytes.length);
}

/** The same, made in another thread. */
export async function packMemberAside(bytes: Buffer): Promise<Buffer> {
  const stream = idleStreams.pop() ?? createDeflateRaw(KEPT_STREAM);
  await new Promise((resolve, reject) => stream.on('error', reject).write(bytes, resolve));
  const data: Buffer[] = [];
  while (stream.readableLength > 0) data.push(stream.read());
  stream.removeAllListeners('error').reset();
  idleStreams.push(stream);
  return memberOf(data, crc32(bytes), bytes.length);
}

/** One member with the content of all in `packed`. Undefined if some were packed otherwise, or are better packed anew. */
export function joinMembers(packed: Buffer): Buffer | undefined {
  const data: Buffer[] = [];
  let [check, size] = [0, 0];
  for (let at = 0; at < packed.length; ) {
    const member = memberAt(packed, at);
    if (!member) return undefined;
    const bytes = member.readUInt32LE(member.length - 4);
    check = afterZeros(check, bytes) ^ member.readUInt32LE(member.length - TRAILER_BYTES);
    size += bytes;
    data.push(member.subarray(HEADER.length, -TRAILER_BYTES - LAST_BLOCK.length));
    at += member.length;
  }
  return size < (data.length - 1) * LEAST_AVERAGE_BYTES ? undefined : memberOf(data, check >>> 0, size);
}

function memberAt(packed: Buffer, at: number): Buffer | undefined {
  const member = packed.subarray(at, at + packed.readUInt32LE(at + LENGTH_AT));
  const isOpen = member.subarray(-TRAILER_BYTES - OPEN_END.length, -TRAILER_BYTES).equals(OPEN_END);
  return isOpen && HEADER.compare(member, 0, LENGTH_AT, 0, LENGTH_AT) === 0 ? member : undefined;
}

function memberOf(data: Buffer[], check: number, size: number): Buffer {
  const member = Buffer.concat([HEADER, ...data, LAST_BLOCK, Buffer.alloc(TRAILER_BYTES)]);
  member.writeUInt32LE(member.length, LENGTH_AT);
  member.writeUInt32LE(check, member.length - TRAILER_BYTES);
  member.writeUInt32LE(size % 2 ** 32, member.length - 4);
  return member;
}

// The CRC of A followed by B is that of A times x to the power of B's bits, plus that of B. Node has no call for it.
// Polynomials are written as gzip does, with the lowest power in the highest bit.
const CRC_POLYNOMIAL = 0xedb88320;
const X_TO_THE_8TH = 1 << 23;

function afterZeros(check: number, bytes: number): number {
  let result = check;
  for (let [left, power] = [bytes, X_TO_THE_8TH]; left > 0; [left, power] = [left >>> 1, times(power, power)]) {
    if (left & 1) result = times(result, power);
  }
  return result;
}

function times(left: number, right: number): number {
  let product = 0;
  for (let bits = left | 0, shifted = right | 0; bits !== 0; bits <<= 1) {
    if (bits < 0) product ^= shifted;
    shifted = (shifted >>> 1) ^ (shifted & 1 ? CRC_POLYNOMIAL : 0);
  }
  return product;
}
