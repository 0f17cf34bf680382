import { StorageError } from '../core/errors.ts';
import { objectKeys } from '../core/layout.ts';
import { ConditionalWrites } from '../core/ports/conditional-writes.ts';
import { encodeJson, update } from '../core/ports/store-operations.ts';
import type { Stop } from '../core/reasons.ts';
import type { PublishContext } from '../dataset/fold/context.ts';
import { foldContext, type Outset } from '../dataset/fold/fold.ts';
import { adopt, type Mended, mend, missingFiles, needsMending } from '../dataset/fold/mend.ts';
import { Suspended } from '../dataset/journal.ts';
import { readStoredDataset } from '../dataset/state.ts';
import { DamagedFiles } from '../dataset/stored-file.ts';
import type { CheckedBatches } from './checked-batches.ts';
import { commitRun } from './commit.ts';
import { OWNER_GONE } from './failure.ts';
import { foldRun, guardParents } from './fold-run.ts';
import { findRuns } from './found-runs.ts';
import { canBeFolded, isHeld, type Lease, leaseKey, leasesOf } from './lease.ts';
import { OwnRecords } from './own-records.ts';
import type { Claim } from './payloads.ts';
import type { RunRecord } from './run-record.ts';

// The two procedures that change the dataset. See journal.ts for how each is spread over invocations and branches.

/** Each attempt learns of more damage, and works around it. If that never ends, the store itself is failing. */
const MOST_DAMAGED_ATTEMPTS = 8;
/** An attempt is lost to each run that publishes in the meantime. */
const MOST_LOST_ATTEMPTS = 100;

export interface Publisher {
  claim: Claim;
  run: RunRecord;
  acceptShrink: boolean;
}

/** Ends the invocation after a repair or a migration, so that the table can show that version before the next is made. */
export class SnapshotDue extends Suspended {
  constructor() {
    super(0);
  }
}

/** An attempt ends the procedure, with a stop or without, or is followed by another. */
type Attempt =
  | { isLast: true; stop?: Stop }
  | { isLast?: false; damaged?: string[]; abandoned?: string[]; hasMended?: boolean; tag?: string };

/** Folds a run whose walks are all finished into the dataset. Returns what held it back, if anything did. */
export async function publishRun(
  context: PublishContext,
  publisher: Publisher,
  checked: CheckedBatches,
): Promise<Stop | undefined> {
  const own = await OwnRecords.gather(context, publisher.run, checked);
  const stop = publisher.acceptShrink ? undefined : await guardParents(context, own);
  return stop ?? attemptUntilDone(context, publisher, own);
}

/** Makes the dataset fit to plan a run by: of this format, under the present rules, and with all its files. */
export function mendDataset(context: PublishContext, publisher: Publisher): Promise<Stop | undefined> {
  return attemptUntilDone(context, publisher);
}

async function attemptUntilDone(
  context: PublishContext,
  publisher: Publisher,
  own?: OwnRecords,
): Promise<Stop | undefined> {
  const known = { damaged: new Set<string>(), abandoned: [] as string[] };
  const writes = new ConditionalWrites(objectKeys.dataset(context.job.name), MOST_LOST_ATTEMPTS);
  for (let [number, damagedAttempts] = [0, 0]; ; number++) {
    const ended = await context.journal.once(`attempt-${number}`, (journal) =>
      attempt({ ...context, journal }, publisher, known, own).catch((error): Attempt => {
        if (error instanceof DamagedFiles) return { damaged: error.keys };
        throw error;
      }),
    );
    if (ended.isLast) return ended.stop;
    if (ended.hasMended && context.job.table) await pauseOnce(context, `snapshot-${number}`);
    if (!ended.damaged) writes.count(ended.tag);
    for (const key of ended.damaged ?? []) known.damaged.add(key);
    known.abandoned = known.abandoned.concat(ended.abandoned ?? []);
    if (ended.damaged && ++damagedAttempts === MOST_DAMAGED_ATTEMPTS) {
      throw new StorageError(
        `Files keep going missing or changing, ${ended.damaged[0]} last. Check the disk or bucket.`,
      );
    }
  }
}

async function pauseOnce({ journal }: PublishContext, name: string): Promise<void> {
  let isFirst = false;
  await journal.once(name, async () => {
    isFirst = true;
  });
  if (isFirst) throw new SnapshotDue();
}

async function attempt(
  outer: PublishContext,
  { claim, run, acceptShrink }: Publisher,
  known: { damaged: Set<string>; abandoned: string[] },
  own: OwnRecords | undefined,
): Promise<Attempt> {
  const { journal, job } = outer;
  const { missing, othersHorizon, ...outset } = await journal.once('outset', () => readOutset(outer, run));
  const { base } = outset;
  if (base?.unclosed.includes(run.id)) return { isLast: true };
  const context = foldContext(outer, outset);
  const damaged = new Set([...known.damaged, ...missing]);
  const how = { damaged, origin: run.moved || (!base && !run.full) ? run.origin : undefined };

  const found = base ? null : await journal.once('found', () => findRuns(outer, job));
  // Another run may have made the first version since the outset was read. Nothing is lost then.
  if (found && (await journal.once('overtaken', async () => !!(await readStoredDataset(outer.objects, job.name)))))
    return {};
  if (found) return commitMended(outer, claim, outset, await adopt(context, outset, found, how));
  if (base && needsMending(job, base, how))
    return commitMended(outer, claim, outset, await mend(context, outset, base, how));
  if (!own) return { isLast: true };

  const folded = await foldRun(
    context,
    { ...outset, horizon: othersHorizon },
    { run, own, acceptShrink, damaged, abandoned: known.abandoned },
  );
  if ('stop' in folded) return { isLast: true, stop: folded.stop };
  const outcome = await commitRun(outer, job.name, claim, folded.pending);
  if (outcome === 'lost') return { abandoned: folded.written, tag: outset.tag };
  return { isLast: true, stop: outcome === 'disowned' ? OWNER_GONE : undefined };
}

/** The leases are read after the dataset, so a run that they do not show yet will observe later than all that it holds. */
async function readOutset(
  context: PublishContext,
  run: RunRecord,
): Promise<Outset & { missing: string[]; othersHorizon: number | null }> {
  const { objects, clock, chance } = context;
  const { state: base, tag } = (await readStoredDataset(objects, run.source)) ?? {};
  const leases = [...(await leasesOf(context, run.source)).values()];
  const missing = base ? await missingFiles(objects, base) : [];
  const pending = leases.filter((lease) => canBeFolded(lease, clock.now())).map((lease) => lease.run);
  const horizonOf = (runs: RunRecord[]): number | null =>
    runs.length > 0 ? Math.min(...runs.map(({ startedAt }) => startedAt)) : null;
  return {
    token: chance.token().slice(-8),
    base,
    tag,
    horizon: horizonOf(pending),
    othersHorizon: horizonOf(pending.filter(({ id }) => id !== run.id)),
    unclosed: (base?.unclosed ?? []).filter((id) => leases.some((lease) => lease.run.id === id && !lease.decision)),
    missing,
  };
}

/** Whether this write wins or another does, the next attempt looks at the dataset again. */
async function commitMended(
  { objects, ledger, job }: PublishContext,
  claim: Claim,
  { tag }: Outset,
  { state, warning, hasOmitted }: Mended,
): Promise<Attempt> {
  const lease = await update<Lease>(ledger, leaseKey(job.name, claim.lease), (held) =>
    isHeld(held, claim) && ((warning && held.run.repair !== warning) || (hasOmitted && !held.run.hasOmitted))
      ? {
          ...held,
          run: { ...held.run, repair: warning ?? held.run.repair, hasOmitted: hasOmitted || held.run.hasOmitted },
        }
      : undefined,
  );
  if (!isHeld(lease, claim)) return { isLast: true, stop: OWNER_GONE };
  await objects.replace(objectKeys.dataset(job.name), encodeJson(state, 2), tag);
  return { hasMended: true, tag };
}
