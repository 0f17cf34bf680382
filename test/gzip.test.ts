import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { gunzipSync, gzipSync, inflateRawSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { joinMembers, packMember, packMemberAside } from '../shared/core/gzip.ts';

const page = (seed, bytes) => Buffer.alloc(bytes, `{"id":${seed},"name":"Größe ${seed * 7919}"}\n`);

test('joined members are one member, with all their content and a right checksum', () => {
  const pages = fc.array(fc.tuple(fc.nat(), fc.integer({ min: 16_384, max: 90_000 })), { minLength: 1, maxLength: 6 });
  const holds = (sizes) => {
    const texts = sizes.map(([seed, bytes]) => page(seed, bytes));
    const joined = joinMembers(Buffer.concat(texts.map(packMember)));
    // gunzip checks the trailer, and raw inflating stops at the end of the first member.
    for (const unpacked of [gunzipSync(joined), inflateRawSync(joined.subarray(10))])
      expect(unpacked.equals(Buffer.concat(texts))).toBe(true);
  };
  fc.assert(fc.property(pages, holds), { seed: 1, numRuns: 40 });
});

test('the gzip command reads them, joined or not', () => {
  const texts = [page(1, 20_000), page(2, 30_000)];
  const packed = Buffer.concat(texts.map(packMember));
  for (const input of [packed, joinMembers(packed)])
    expect(execFileSync('gzip', ['-dc'], { input }).equals(Buffer.concat(texts))).toBe(true);
});

test('members that other threads pack, several at once and one after another, each stand alone and can be joined', async () => {
  const noise = Buffer.concat(Array.from({ length: 20_000 }, (_, index) => hash('sha256', `${index}`, 'buffer')));
  const texts = [page(1, 200_000), noise, page(1, 200_000), page(2, 1), page(3, 50_000)];
  const members = await Promise.all(texts.map(packMemberAside));
  for (const text of texts) members.push(await packMemberAside(text));
  expect(members.map((member, index) => gunzipSync(member).equals(texts[index % texts.length]))).not.toContain(false);
  expect(gunzipSync(joinMembers(Buffer.concat(members))).equals(Buffer.concat([...texts, ...texts]))).toBe(true);
});

test('members of an earlier release, and tiny ones, are left to be packed anew', () => {
  const large = page(1, 50_000);
  expect(joinMembers(Buffer.concat([packMember(large), gzipSync(large), packMember(large)]))).toBeUndefined();
  expect(joinMembers(Buffer.concat([1, 2, 3].map((seed) => packMember(page(seed, 100)))))).toBeUndefined();
});
