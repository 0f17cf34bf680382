// Runs a source in this process, and prints what the engine and the object store saw.

import type { Execution } from '../cli/engine/engine.ts';
import type { InterpreterEvent } from '../cli/engine/history.ts';
import { LOCAL, localMachines } from '../cli/engine/local-machines.ts';
import { runLocally } from '../cli/local-run.ts';
import { localRuntime } from '../cli/local-runtime.ts';
import { folderStores } from '../shared/adapters/local/folder.ts';
import { loadSource } from '../shared/config/load.ts';
import type { Manifest } from '../shared/core/manifest.ts';
import { allStates } from '../shared/machines/states-language.ts';

export interface Recording {
  manifest: Manifest;
  transitions: number;
  invocations: number;
  longestStep: { name: string; seconds: number };
  mostHistoryEvents: number;
  largestPayloadBytes: number;
}

const FUNCTIONS: string[] = [LOCAL.pageFunction, LOCAL.controlFunction];
const FUNCTION_STATES = new Set(
  Object.values(localMachines())
    .flatMap((machine) => [...allStates(machine)])
    .flatMap(([name, state]) => (state.Type === 'Task' && FUNCTIONS.includes(state.Resource) ? [name] : [])),
);
const executions: Execution[] = [];
/** By execution and branch, since the branches of a Map run at the same time. */
const enteredAt = new Map<string, number>();
const seen = { invocations: 0, longestStep: { name: '', seconds: 0 }, largestPayloadBytes: 0 };

function onEvent(execution: Execution, event: InterpreterEvent & { timestamp?: number }): void {
  const { type, state, index, timestamp } = event;
  if (type === 'StateExited')
    seen.largestPayloadBytes = Math.max(seen.largestPayloadBytes, JSON.stringify(state?.output).length);
  if (!state || !FUNCTION_STATES.has(state.name)) return;
  const branch = `${execution.id} ${index}`;
  if (type === 'StateEntered' || type === 'StateRetried') {
    seen.invocations++;
    enteredAt.set(branch, timestamp as number);
  }
  const seconds = ((timestamp as number) - (enteredAt.get(branch) as number)) / 1000;
  if (seconds > seen.longestStep.seconds) seen.longestStep = { name: state.name, seconds };
}

const runtime = localRuntime(folderStores('data'));
const manifest = await runLocally(runtime, loadSource(process.argv[2] as string), {
  onStart: (execution) => executions.push(execution),
  onEvent,
});
const recording: Recording = {
  ...seen,
  manifest,
  transitions: executions.reduce((sum, { history }) => sum + history.transitions, 0),
  mostHistoryEvents: Math.max(...executions.map(({ history }) => history.events)),
};
console.log(JSON.stringify(recording));
