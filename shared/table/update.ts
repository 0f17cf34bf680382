import { digest } from '../core/digest.ts';
import { objectKeys } from '../core/layout.ts';
import type { Warning } from '../core/manifest.ts';
import { ConditionalWrites } from '../core/ports/conditional-writes.ts';
import { encodeJson } from '../core/ports/store-operations.ts';
import type { ObjectStore } from '../core/ports/stores.ts';
import type { PublishContext } from '../dataset/fold/context.ts';
import { driftOf, firstToWarnOf } from './drift.ts';
import { convertFiles, findColumns } from './files.ts';
import { encodeManifestList } from './iceberg/manifests.ts';
import { encodeMetadata } from './iceberg/metadata.ts';
import { readOutset } from './outset.ts';
import { hashTableRules, tableRules } from './schema.ts';
import { addSnapshot } from './snapshot.ts';
import { currentSnapshot, HINT_PATH, metadataPath, readTable, STATE_PATH, type TableState } from './state.ts';

// A procedure like publishing, and replayed like it: see dataset/journal.ts.

const MOST_LOST_ATTEMPTS = 100;

/** The tag of the state that an attempt could not replace. */
interface Lost {
  tag?: string;
}

/** Makes the table show the dataset as it now is, from wherever it was left. Returns what the run should warn of. */
export async function updateTable(
  context: PublishContext,
  how: Pick<TableState, 'isUnwarned'> = {},
): Promise<Warning[]> {
  const { journal, objects, job } = context;
  const writes = new ConditionalWrites(objectKeys.table(job.name, STATE_PATH), MOST_LOST_ATTEMPTS);
  for (let number = 0; ; number++) {
    const warnings = await journal.once(`table-${number}`, (inner) => attempt({ ...context, journal: inner }, how));
    if (!Array.isArray(warnings)) {
      writes.count(warnings?.tag);
      continue;
    }
    await journal.once('table-metadata', () => publishMetadata(objects, job.name));
    return warnings;
  }
}

async function attempt(context: PublishContext, how: Pick<TableState, 'isUnwarned'>): Promise<Warning[] | Lost> {
  const { journal, objects, job } = context;
  const rules = tableRules(job);
  const outset = await journal.once('outset', () => readOutset(context, rules));
  const { base, dataset, token, location, version } = outset;
  if (outset.isCurrent) return driftOf(base as TableState);

  const snapshot = { id: Number.parseInt(digest(token).slice(0, 12), 16), version };
  const begun = { source: job.name, location, rules, snapshot, token, mostListCells: context.sizes.tableCells };
  const { schema, early } = await journal.once('columns', (inner) =>
    findColumns({ ...context, journal: inner }, outset, begun),
  );
  const draft = { ...begun, schema };
  const conversions = await convertFiles(context, outset, draft, early);

  return journal.once('commit', async () => {
    const state: TableState = {
      uuid:
        base?.uuid ??
        (digest(token) + digest(location)).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5'),
      location,
      fold: dataset.fold,
      rules: hashTableRules(rules),
      omit: rules.omit,
      warnsFrom: base?.isUnwarned ? firstToWarnOf(base) : undefined,
      ...how,
      conversions,
      ...addSnapshot(outset.hasHistory ? base : undefined, draft, conversions, dataset, outset.now),
    };
    const current = currentSnapshot(state);
    await objects.put(
      objectKeys.table(job.name, current.manifestList),
      encodeManifestList(location, current, conversions),
    );
    const isWritten = await objects.replace(objectKeys.table(job.name, STATE_PATH), encodeJson(state), outset.tag);
    return isWritten ? driftOf(state) : { tag: outset.tag };
  });
}

/** Writes what Iceberg's readers start from. It ends only once the hint agrees with a state that was read after it. */
async function publishMetadata(objects: ObjectStore, source: string): Promise<void> {
  const hintKey = objectKeys.table(source, HINT_PATH);
  const writes = new ConditionalWrites(hintKey);
  for (;;) {
    const hint = await objects.get(hintKey);
    const state = (await readTable(objects, source))?.state;
    if (!state) return;
    const { version } = currentSnapshot(state);
    const key = objectKeys.table(source, metadataPath(version));
    if (hint?.body.toString() === String(version) && (await objects.get(key))) return;
    writes.count(hint?.tag);
    await objects.put(key, encodeMetadata(state));
    await objects.replace(hintKey, Buffer.from(String(version)), hint?.tag);
  }
}
