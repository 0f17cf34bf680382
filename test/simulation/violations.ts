import type { Context } from './context.ts';

export interface Violation<Rule extends string = string> {
  rule: Rule;
  detail: string;
}

/** What every referee does with a broken rule: it keeps it, and notes it in the trace. */
export class RuleKeeper<Rule extends string> {
  readonly violations: Violation<Rule>[] = [];
  readonly #schedule: Pick<Context, 'trace'>;

  constructor(schedule: Pick<Context, 'trace'>) {
    this.#schedule = schedule;
  }

  require(holds: unknown, rule: Rule, detail: string): void {
    if (holds) return;
    this.violations.push({ rule, detail });
    this.#schedule.trace?.(`VIOLATION of "${rule}": ${detail}`);
  }
}
