/** Waits for both even if one fails, so that nothing is still running when Lambda freezes the process. */
export async function both<First, Second>(first: First, second: Second): Promise<[Awaited<First>, Awaited<Second>]> {
  await Promise.allSettled([first, second]);
  return [await first, await second];
}
