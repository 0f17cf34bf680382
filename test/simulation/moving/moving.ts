import type { Job } from '../../../shared/config/job.ts';
import type { WireReply } from '../../../shared/core/ports/network.ts';
import type { LedgerKey } from '../../../shared/core/ports/stores.ts';
import type { Context } from '../context.ts';
import { MovingServer, type Served } from './server.ts';
import { blindSpot } from './signs.ts';
import { type MovingWorld, sourceFor } from './world.ts';

type Heard = Served & { pass: string; slot: string };

/** Takes the place of a schedule's server and source, and says what its complete runs must hold. */
export class Moving {
  readonly server: MovingServer;
  readonly #context: Context;
  readonly #world: MovingWorld;
  /** By run, the replies that became steps. One that died with its worker was a sign to no one. */
  readonly #heard = new Map<string, Heard[]>();

  constructor(context: Context, world: MovingWorld) {
    this.#context = context;
    this.#world = world;
    this.server = new MovingServer(context, this.#world);
    context.tally(`list by: ${this.#world.by}`, JSON.stringify(this.#world));
    context.tally(`list habit: ${this.#world.habit ?? 'none'}`);
  }

  sourceFor(edition: number): Job {
    return sourceFor(this.#world, edition);
  }

  get hasHalved(): boolean {
    return this.server.list.rows.length < this.#world.length / 2;
  }

  /** The server withholds rows for good, or may seem to, so that even a calm run may rightly stop. */
  get mayNeverComplete(): boolean {
    const { depth, habit, pageSize, hasTotal, by } = this.#world;
    const { rows } = this.server.list;
    const fillsPage = (isAlike: (index: number, first: number) => boolean, size = pageSize): boolean =>
      rows.some((_, first) => Array.from({ length: size }).every((_, index) => isAlike(first + index, first)));
    if (habit === 'ties')
      return fillsPage((at, first) => rows[at]?.time === rows[first]?.time, hasTotal ? 2 : pageSize);
    if (habit !== 'hidden rows') return depth !== undefined && rows.length + pageSize > depth.rows;
    // An offset that counts only the rows that came falls behind the server's own count.
    const size = by.startsWith('offsets') ? 1 : pageSize;
    return fillsPage((at) => rows[at]?.isHidden ?? true, size);
  }

  stepWritten({ partition, sort }: LedgerKey, reply: WireReply | undefined): void {
    const served = reply && this.server.served.get(reply);
    if (!served || !partition.endsWith('/steps')) return;
    const run = partition.split('/')[1] as string;
    const [, pass, slot] = sort.split('/') as [string, string, string];
    this.#heard.set(run, [...(this.#heard.get(run) ?? []), { ...served, pass, slot }]);
    this.#context.trace?.(`== pass ${pass}: ${served.status} from ${served.from}: ${served.items.map(({ id }) => id)}`);
  }

  /** The ids that a complete run lacks, though they were there untouched throughout and its replies held a sign. */
  owed(run: string, held: Set<number>): number[] {
    const replies = this.#heard.get(run) as Heard[];
    const last = replies.at(-1) as Heard;
    const missing = (replies[0] as Served).list.filter(
      (row) => !row.isHidden && !held.has(row.id) && last.list.includes(row),
    );
    // Ranges are heard side by side. Their numbered slots put them one after another.
    const placeOf = ({ slot }: Heard): number => (this.#world.lanes && Number(slot)) || 0;
    const readings = [...new Set(replies.map(({ pass }) => pass))].map((name) =>
      replies.filter(({ pass }) => pass === name).sort((a, b) => placeOf(a) - placeOf(b)),
    );
    const excuses = missing.map((row) => blindSpot(this.#world, readings, row));
    for (const excuse of new Set(excuses)) if (excuse) this.#context.tally(`list blind spot: ${excuse}`);
    return missing.filter((_, index) => !excuses[index]).map(({ id }) => id);
  }
}
