#!/usr/bin/env node
import v8 from 'node:v8';
import { CommanderError } from 'commander';
import { codeOf, messageOf } from '../shared/core/errors.ts';
import { EXIT_CODES } from '../shared/core/reasons.ts';
import { VERSION } from '../shared/core/version.ts';
import { defineCommands } from './commands.ts';
import { loadDotEnv } from './dot-env.ts';
import { exitCodeOfError, NotCompleteError } from './exit.ts';
import { CliCommand } from './options.ts';

const EXIT_HELP = `
Exit codes:
  0 complete   1 a fault in Lastpage   2 wrong usage or a bad source file
  3 incomplete   4 awaiting recovery   5 another run is active
  6 partial: published, apart from gaps that you allowed`;

async function main(): Promise<number> {
  const program = new CliCommand('lastpage')
    .description('Collects a paginated API or website, and says "complete" only when it has evidence.')
    .version(VERSION)
    .showHelpAfterError('Add --help to see the options and examples.')
    .examples('demo', 'init https://api.example.com/orders --out orders.yaml', 'run orders.yaml')
    .addHelpText('after', EXIT_HELP)
    .exitOverride()
    .hook('preAction', loadDotEnv);
  let exitCode: number = EXIT_CODES.complete;
  defineCommands(program, (code) => {
    exitCode = code;
  });
  try {
    await program.parseAsync();
    return exitCode;
  } catch (error) {
    const code = reportError(error);
    // A status that is too old has printed its list already.
    if (code !== EXIT_CODES.complete && process.argv.includes('--json') && !(error instanceof NotCompleteError)) {
      console.log(JSON.stringify({ error: messageOf(error), exitCode: code }));
    }
    return code;
  }
}

function reportError(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT_CODES.complete : EXIT_CODES.usage;
  if (codeOf(error) === 'EPIPE') return EXIT_CODES.complete;
  const expected = exitCodeOfError(error);
  const stack = error instanceof Error ? error.stack : undefined;
  console.error(
    expected === undefined ? `Lastpage failed, by a fault of its own:\n${stack ?? error}` : messageOf(error),
  );
  return expected ?? EXIT_CODES.fault;
}

function flushed(stream: NodeJS.WriteStream): Promise<unknown> {
  return new Promise((resolve) => (stream.writableLength > 0 ? stream.write('', resolve) : resolve(undefined)));
}

// Node 20 optimizes code so early that a run spends a tenth of its CPU on it for nothing. Later ones lack this flag.
if (process.versions.node.startsWith('20.')) v8.setFlagsFromString('--interrupt-budget=200000');
// A reader that has gone, as `head` does, ends the output and nothing else: a run still closes with its own code.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    if (codeOf(error) !== 'EPIPE') throw error;
  });
}
const exitCode = await main();
await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
// A request that Ctrl-C left hanging must not keep the process alive.
process.exit(exitCode);
