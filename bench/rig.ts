import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import type { Manifest } from '../shared/core/manifest.ts';
import type { Recording } from './recorded-run.ts';

const CHECKOUT = path.resolve(import.meta.dirname, '..');
// Inside the checkout, so that the contenders find their packages.
const PROGRAMS = path.join(CHECKOUT, 'dist/bench');
export const COMMAND = path.join(CHECKOUT, 'dist/lastpage.js');

export interface Measurement {
  seconds: number;
  /** Of all its threads. Other programs on the machine change this less than they change the time. */
  cpuSeconds: number;
  peakMb: number;
}

/** One server, and a scratch folder in which whole processes are timed. */
export class Rig {
  readonly origin: string;
  readonly close: () => void;
  readonly #scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'lastpage-bench-'));

  private constructor(origin: string, stopServer: () => void) {
    this.origin = origin;
    this.close = () => {
      stopServer();
      fs.rmSync(this.#scratch, { recursive: true });
    };
  }

  static async start(): Promise<Rig> {
    buildSync({ entryPoints: [path.join(CHECKOUT, 'bench/programs/*.ts')], outdir: PROGRAMS, format: 'esm' });
    const server = spawn(process.execPath, [path.join(PROGRAMS, 'server.js')], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const [line] = await once(server.stdout, 'data');
    return new Rig(String(line).trim(), () => server.kill());
  }

  /** Writes a source file with every check on, and returns its path. */
  source(name: string, query: object, more: object = {}): string {
    const source = {
      name,
      request: { url: `${this.origin}/list`, query },
      records: { at: '$.items', id: '$.id' },
      pagination: { type: 'cursor', next: 'header:x-next', send: { query: 'cursor' } },
      end: { at: 'header:x-next', present: false },
      total: { records: '$.total_count' },
      budget: { pages: 1_000_000 },
      ...more,
    };
    const file = path.join(this.#scratch, `${name}.json`);
    fs.writeFileSync(file, JSON.stringify(source));
    return file;
  }

  lastpage(file: string, records: number, ...options: string[]): Measurement {
    return this.#measure([COMMAND, 'run', file, '--json', ...options], (output) =>
      assertComplete(JSON.parse(output), records),
    );
  }

  /** Only the page function's work: the source's one page, with its batches in a folder. */
  onePage(file: string, expected: string): Measurement {
    const args = ['--import', import.meta.resolve('tsx'), path.join(CHECKOUT, 'bench/one-page.ts'), file];
    return this.#measure(args, (output) => assert.equal(output.trim(), expected));
  }

  contender(program: string, query: Record<string, number>, records: number): Measurement {
    const url = `${this.origin}/list?${Object.entries(query)
      .map(([name, value]) => `${name}=${value}`)
      .join('&')}`;
    return this.#measure([path.join(PROGRAMS, `${program}.js`), url, 'out.jsonl'], (_, folder) =>
      assert.equal(fs.readFileSync(path.join(folder, 'out.jsonl'), 'latin1').split('\n').length - 1, records),
    );
  }

  record(file: string, records: number): Recording & Measurement {
    let recording: Recording | undefined;
    const args = ['--import', import.meta.resolve('tsx'), path.join(CHECKOUT, 'bench/recorded-run.ts'), file];
    const measurement = this.#measure(args, (output) => {
      recording = JSON.parse(output) as Recording;
      assertComplete(recording.manifest, records);
    });
    return { ...(recording as Recording), ...measurement };
  }

  /** Without the preloaded module, whose own cost would flatter a ratio to `node -e 0`. */
  startUp(...args: string[]): Measurement {
    return this.#inNewFolder((cwd) => ({ ...timed(args, cwd), cpuSeconds: 0, peakMb: 0 }));
  }

  #measure(args: string[], check: (output: string, folder: string) => void): Measurement {
    return this.#inNewFolder((cwd) => {
      const { seconds, output } = timed(
        ['--import', pathToFileURL(path.join(PROGRAMS, 'peak-memory.js')).href, ...args],
        cwd,
      );
      check(output, cwd);
      const usage: NodeJS.ResourceUsage = JSON.parse(fs.readFileSync(path.join(cwd, 'usage.json'), 'utf8'));
      return { seconds, cpuSeconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6, peakMb: usage.maxRSS / 1024 };
    });
  }

  #inNewFolder<Result>(action: (folder: string) => Result): Result {
    // Nothing is deleted before the end, and nothing is left to be flushed: either would slow the next process's disk.
    execFileSync('sync');
    return action(fs.mkdtempSync(path.join(this.#scratch, 'run-')));
  }
}

function timed(args: string[], cwd: string): { seconds: number; output: string } {
  const startedAt = performance.now();
  const output = execFileSync(process.execPath, args, { cwd, encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 26 });
  return { seconds: (performance.now() - startedAt) / 1000, output };
}

function assertComplete({ status, files, warnings }: Manifest, records: number): void {
  assert.ok(!warnings.some(({ code }) => code === 'table-behind'));
  assert.deepEqual([status, files.reduce((sum, file) => sum + file.records, 0)], ['complete', records]);
}

/** Runs the programs in turn, `rounds` times over, and gives the median of each. */
export function medians<Name extends string>(
  rounds: number,
  programs: Record<Name, () => Measurement>,
): Record<Name, Measurement> {
  const entries = Object.entries<() => Measurement>(programs);
  const results = Array.from({ length: rounds }, () => entries.map(([, measure]) => measure()));
  const median = (index: number, field: keyof Measurement): number =>
    results.map((round) => (round[index] as Measurement)[field]).sort((a, b) => a - b)[
      Math.floor(rounds / 2)
    ] as number;
  const summaries = entries.map(([name], index) => [
    name,
    { seconds: median(index, 'seconds'), cpuSeconds: median(index, 'cpuSeconds'), peakMb: median(index, 'peakMb') },
  ]);
  return Object.fromEntries(summaries);
}
