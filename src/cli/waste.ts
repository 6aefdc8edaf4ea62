/** `usage --by job` and `usage --waste`. */

import { isJob, type JobOrSession } from '../inspect/summary.ts';
import { keyOf } from '../kube/store.ts';
import { savingOf, wasteOf } from '../runtime/waste.ts';
import { memory } from '../runtime/words.ts';
import { type Format, heading, print, printData, remark, table } from './terminal.ts';

const gib = (mb: number | undefined): string => (mb === undefined ? '-' : memory(mb));

/** The largest saving first. With `onlyWaste`, only the jobs that have one. */
export function showJobs(all: JobOrSession[], onlyWaste: boolean, output: Format | undefined): void {
  const holders = all.flatMap((each) => {
    const { usage } = each.status ?? {};
    const waste = wasteOf(each.status);
    const [name, savingMB] = [`${isJob(each) ? '' : 'session/'}${keyOf(each)}`, waste && savingOf(waste)];
    return usage ? [{ name, ...usage, usedMB: waste?.used, advisedMB: waste?.advised, savingMB }] : [];
  });
  const shown = holders
    .filter(({ savingMB = 0 }) => !onlyWaste || savingMB > 0)
    .sort((a, b) => (b.savingMB ?? 0) - (a.savingMB ?? 0) || b.memoryMB - a.memoryMB);
  if (output) return printData(output, shown);
  const columns = ['memoryMB', 'usedMB', 'advisedMB', 'savingMB'] as const;
  const sumOf = (column: (typeof columns)[number]): number => shown.reduce((sum, each) => sum + (each[column] ?? 0), 0);
  print(
    ...table([
      heading('JOB', 'HELD', 'USED', 'ADVISED', 'SAVING'),
      ...shown.map((each) => [each.name, ...columns.map((column) => gib(each[column]))]),
      ['Total', ...columns.map((column) => gib(sumOf(column)))],
    ]),
  );
  const unadvised = holders.filter(({ advisedMB }) => advisedMB === undefined).length;
  if (unadvised > 0) remark(`${unadvised} of ${holders.length} have no advice. \`flink-yarn status NAME\` says why.`);
}
