/** Times that are read from a job's records, in milliseconds. */
import { eventually } from '../../sandbox/eventually.ts';
import type { Output } from '../../sandbox/output.ts';
import { MINUTE, SECOND } from '../../src/runtime/clock.ts';
import type { Contestant } from './contestants.ts';

/** From the command that deployed the label. */
export const timeToFirstRecord = ({ out, askedAt }: Contestant, label: string): number =>
  (out.records().find((record) => record.label === label)?.time ?? Number.NaN) - (askedAt.get(label) ?? 0);

/** The longest time without a record, from the blow until the task has started again. Nothing parses the file until then. */
export async function gapAfter(out: Output, blow: () => unknown): Promise<number> {
  const attemptOf = (): string | undefined => out.lines().at(-1)?.split('\t')[1];
  const [struck, known] = [attemptOf(), out.lines().length];
  await blow();
  await eventually(() => attemptOf() !== struck, Boolean, {
    what: out.path,
    timeoutMs: 30 * MINUTE,
    intervalMs: SECOND,
  });
  const times = out
    .records()
    .slice(known - 1)
    .map(({ time }) => time);
  return times.reduce((longest, time, index) => Math.max(longest, time - (times[index - 1] ?? time)), 0);
}
