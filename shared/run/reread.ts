import pMap from 'p-map';
import { partitions } from '../core/layout.ts';
import type { Runtime } from '../core/ports/runtime.ts';
import { MINUTE } from '../core/time/duration.ts';
import { type Batch, batchesOf, keptPasses, positionAfter, type Step, startOfPass } from '../walk/position.ts';
import { closingStep } from '../walk/ranges/range.ts';
import { type ListAddress, StepLog } from '../walk/step-log.ts';
import { readBatch, readJoinedHashes, unlessDamaged } from '../walk/stored-batch.ts';
import { Walks } from '../walk/walks.ts';
import { withWarnings } from '../walk/warnings.ts';
import { checkedBatches } from './checked-batches.ts';

// Finds the walks that have lost a batch, and has them read again. One page alone will not do: the list has moved on.

/** One call checks for about this long, far inside the function's 15 minutes. */
const CHECK_MS = MINUTE;
const BATCHES_BETWEEN_LOOKS_AT_CLOCK = 256;
const READS_AT_ONCE = 16;
// They are listed in one ledger item, at about 100 bytes each.
const MOST_DAMAGED_WALKS = 1000;

/** A walk, and the slot of the step after which it begins again. */
export interface DamagedWalk {
  id: string;
  after: string;
}

/** Checks the batches of the stage's steps after the key `after`. `checked` is where to go on, if some are left. */
export async function findDamage(
  runtime: Runtime,
  address: ListAddress,
  after: string | undefined,
): Promise<{ damaged: DamagedWalk[]; checked?: string }> {
  const { objects, ledger, clock } = runtime;
  const damaged = new Map<string, DamagedWalk>();
  const sound = checkedBatches(runtime, address);
  const check = async ({ sort, batch }: { sort: string; batch: Batch }): Promise<void> => {
    const read = await unlessDamaged(Promise.all([readBatch(objects, batch), readJoinedHashes(objects, batch)]));
    if (read) return sound.keep(batch, read[0]);
    const id = sort.slice(0, sort.indexOf('/'));
    const slot = (await new Walks(ledger, address).get(id))?.after as string;
    const last = await new StepLog(runtime, address, id).readRequired(slot);
    if (keptPasses(last).includes(batch.pass)) damaged.set(id, { id, after: slot });
  };
  const until = clock.now() + CHECK_MS;
  const waiting: { sort: string; batch: Batch }[] = [];
  const checkWaiting = (): Promise<unknown> => pMap(waiting.splice(0), check, { concurrency: READS_AT_ONCE });
  for await (const step of ledger.list<Step>(partitions.steps(address.source, address.run, address.stage), { after })) {
    if (
      waiting.push(...batchesOf(step.value).map((batch) => ({ sort: step.sort, batch }))) <
      BATCHES_BETWEEN_LOOKS_AT_CLOCK
    )
      continue;
    await checkWaiting();
    if (damaged.size >= MOST_DAMAGED_WALKS || clock.now() >= until)
      return { damaged: [...damaged.values()], checked: step.sort };
  }
  await checkWaiting();
  return { damaged: [...damaged.values()] };
}

/** Opens finished walks again. Doing so twice changes nothing, however far they have come since. */
export async function reopenWalks(
  runtime: Runtime,
  address: ListAddress,
  damaged: DamagedWalk[],
  revision: number,
): Promise<void> {
  const walks = new Walks(runtime.ledger, address);
  const reopen = async ({ id, after }: DamagedWalk): Promise<void> => {
    const log = new StepLog(runtime, address, id);
    const { slot, step } = await beginAgain(log, await log.readRequired(after), revision);
    await walks.record(id, { state: 'open', after: slot, steps: step.head.steps, revision, uncountedRetries: 0 });
  };
  await pMap(damaged, reopen, { concurrency: READS_AT_ONCE });
}

/** Follows `last` with a step that begins a new pass, so that the batches so far no longer count. */
export async function beginAgain(
  log: StepLog,
  last: Step | undefined,
  revision: number,
  isDamaged = true,
): Promise<{ slot: string; step: Step }> {
  const position = positionAfter(last);
  // A range cannot begin a pass of its own. It ends here, and the walk goes on once its ranges are joined.
  if (position.pass.range) return { slot: position.slot, step: await log.commit(position.slot, closingStep(position)) };
  const head = {
    ...position,
    ...startOfPass(position.pass.number + 1),
    steps: position.steps + 1,
    revision,
    warnings: withWarnings(position.warnings, isDamaged && 'batch-damaged'),
  };
  return { slot: position.slot, step: await log.commit(position.slot, { head, isPage: false }) };
}
