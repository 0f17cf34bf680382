import { localSecrets } from '../shared/adapters/local/local-secrets.ts';
import { nodeNetwork } from '../shared/adapters/network/node-network.ts';
import type { Service } from '../shared/config/service.ts';
import { systemChance } from '../shared/core/ports/chance.ts';
import { systemClock } from '../shared/core/ports/clock.ts';
import { Handover } from '../shared/core/ports/handover.ts';
import type { Runtime } from '../shared/core/ports/runtime.ts';
import type { Stores } from '../shared/core/ports/stores.ts';
import { Warm } from '../shared/core/ports/warm.ts';
import { importLoader } from './import-loader.ts';
import { isLocalOwnerAlive } from './local-owner.ts';

export interface LocalRuntime extends Runtime {
  /** Called when a start of a service has ended, and its lists are closed. */
  announceStart?(service: Service, execution: string): Promise<void>;
}

/** A runtime on this machine, over the given stores. */
export function localRuntime(parts: Stores & Partial<Runtime>): Runtime {
  return {
    clock: systemClock,
    chance: systemChance,
    network: nodeNetwork(),
    secrets: localSecrets(process.env),
    isAlive: async (owner) => isLocalOwnerAlive(owner),
    // Branches would share this thread, so a second one would add its memory and save no time.
    sizes: { branches: 1 },
    observe: () => {},
    announce: async () => {},
    importLoader,
    warm: new Warm(),
    handover: new Handover(),
    ...parts,
  };
}
