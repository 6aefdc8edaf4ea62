import { inspectorOf } from '../access/inspector.ts';
import { timestamp } from '../kube/conditions.ts';
import type { HistoryEntry } from '../ledger/history.ts';
import { type KubeOptions, Kubernetes } from '../access/kubernetes.ts';
import { span } from '../runtime/words.ts';
import { type Format, harmless, heading, print, printData, remark, table } from './terminal.ts';

function describeRun(run: HistoryEntry & { kind: 'run' }): string[] {
  const {
    job,
    application,
    generation,
    jarURI,
    restoredFrom,
    endedAt,
    at,
    message,
    changes = [],
    operators = [],
  } = run;
  const what = [
    `Job ${job} in ${application}`,
    run.occasion?.replace(/^./, (first) => first.toLowerCase()),
    generation !== undefined && `generation ${generation}`,
    jarURI,
  ];
  return [
    what.filter(Boolean).join(', '),
    ...changes.map((change) => `Changed ${change}`),
    restoredFrom ? `It started from ${restoredFrom}` : '',
    ...operators,
    endedAt === undefined ? '' : `It ended after ${span(endedAt - at)}. ${message ?? ''}`,
  ];
}

function rowOf(entry: HistoryEntry): string[] {
  const repeats =
    entry.kind === 'incident' && entry.count > 1 && `${entry.count} times, the last at ${timestamp(entry.lastAt)}.`;
  const [word, lines] =
    entry.kind === 'run' ? [entry.outcome ?? 'current', describeRun(entry)] : [entry.reason, [entry.message, repeats]];
  return [timestamp(entry.at), entry.kind, word, lines.filter(Boolean).join('\n')].map(harmless);
}

const TIMES = ['at', 'lastAt', 'endedAt'];

const withTimestamps = (entry: HistoryEntry): object =>
  Object.fromEntries(
    Object.entries(entry).map(([key, value]) => [key, TIMES.includes(key) ? timestamp(Number(value)) : value]),
  );

export async function run(name: string, options: KubeOptions & { output?: Format }): Promise<void> {
  const kube = new Kubernetes(options);
  const job = await kube.job(name);
  const { entries, leftOut } = await inspectorOf(kube).history(job);
  if (leftOut) remark(`Only the newest entries are shown, since HDFS cannot be read. ${harmless(leftOut)}`);
  if (options.output) return printData(options.output, entries.map(withTimestamps));
  if (entries.length === 0) return remark(`FlinkJob ${job.metadata.name} has not run yet.`);
  print(...table([heading('TIME', 'KIND', 'OUTCOME', 'DETAILS'), ...entries.map(rowOf)]));
}
