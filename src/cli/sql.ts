/** Tries a query: runs it as a FlinkJob of its own, prints the rows from that job's output, and deletes the job. */
import { once } from 'node:events';
import { inspectorOf } from '../access/inspector.ts';
import { Kubernetes, type KubeOptions } from '../access/kubernetes.ts';
import { type FlinkJob, flinkJobKind } from '../api/flink-job.ts';
import { type FlinkSession, flinkSessionKind } from '../api/flink-session.ts';
import { conditionOf } from '../kube/conditions.ts';
import { readInput } from '../manifests/input.ts';
import { requireOwnReaders, type Row, rowsIn, trialOf } from '../manifests/query.ts';
import { SECOND, sleep, systemClock } from '../runtime/clock.ts';
import { randomIds } from '../runtime/ids.ts';
import { Refused } from '../runtime/problem.ts';
import { harmless, heading, print, remark } from './terminal.ts';

type Options = KubeOptions & { filename: string; like?: string; cluster?: string; limit: string; output?: 'json' };

/** The job, and the resource that has its cluster's settings. */
async function modelOf(kube: Kubernetes, name: string): Promise<Parameters<typeof trialOf>[2]> {
  const { spec } = await kube.job(name);
  const session = spec.session?.name && (await kube.find<FlinkSession>(spec.session.name, flinkSessionKind));
  return { job: spec, host: session ? session.spec : spec };
}

/** Gives the job once it has rows to read. */
async function untilWorking(kube: Kubernetes, name: string, signal: AbortSignal): Promise<FlinkJob> {
  for (let shown; ; await sleep(systemClock, SECOND / 2)) {
    signal.throwIfAborted();
    const job = await kube.send<FlinkJob>(flinkJobKind, name);
    const [ready, stalled] = [conditionOf(job, 'Ready'), conditionOf(job, 'Stalled')];
    if (stalled) throw new Refused('Stalled', harmless(`${stalled.reason}: ${stalled.message}`));
    if (job.status?.job?.health === 'working' || job.status?.job?.state === 'FINISHED') return job;
    if (ready && ready.reason !== shown) remark(harmless(`${ready.reason}: ${ready.message}`));
    shown = ready?.reason;
  }
}

/** Rows come one by one, so a column is as wide as it has had to be so far. */
function tablePrinter(): (row: Row) => void {
  const widths: number[] = [];
  const line = (cells: string[]): string => cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join('   ');
  return ({ op, columns }) => {
    const names = ['op', ...columns.map(([name]) => harmless(name))];
    const cells = [op, ...columns.map(([, value]) => harmless(String(value ?? 'NULL')).replaceAll('\n', '\\n'))];
    const isFirst = widths.length === 0;
    for (const [at, cell] of cells.entries())
      widths[at] = Math.max(widths[at] ?? 0, cell.length, names[at]?.length ?? 0);
    print(...(isFirst ? heading(line(names).trimEnd()) : []), line(cells).trimEnd());
  };
}

const printJson = ({ op, columns }: Row): void => print(JSON.stringify({ op, row: Object.fromEntries(columns) }));

async function show(kube: Kubernetes, name: string, { limit, output }: Options, done: AbortController): Promise<void> {
  const job = await untilWorking(kube, name, done.signal);
  const printRow = output ? printJson : tablePrinter();
  let left = Number(limit);
  await inspectorOf(kube).log(
    job,
    { follow: true, stream: 'out', taskmanager: 'first' },
    {
      signal: done.signal,
      receive(part) {
        for (const row of 'text' in part ? rowsIn(part.text) : []) if (left-- > 0) printRow(row);
        if ('remark' in part && !part.remark.endsWith('has ended.')) remark(harmless(part.remark));
        if (left <= 0) done.abort();
      },
    },
  );
  if (left <= 0) return remark(`Stopped after ${limit} rows. --limit asks for more.`);
  // The job has ended, and may have failed.
  await untilWorking(kube, name, done.signal);
}

export async function run(options: Options): Promise<void> {
  const kube = new Kubernetes(options);
  const model = options.like === undefined ? { host: { cluster: options.cluster } } : await modelOf(kube, options.like);
  const name = `sql-${randomIds().slice(0, 8)}`;
  const script = await readInput(options.filename, 1);
  const body = trialOf(name, script, model);
  requireOwnReaders(script, await kube.list<FlinkJob>(flinkJobKind, kube.namespace));
  const [done, over] = [new AbortController(), new AbortController()];
  const interrupted = Promise.any(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal, over))).then(
    () => (process.exitCode = 130),
    () => undefined,
  );
  await kube.send(flinkJobKind, undefined, { method: 'POST', body });
  try {
    await Promise.race([show(kube, name, options, done), interrupted]);
  } finally {
    done.abort();
    await kube.api.send({ path: kube.pathTo(flinkJobKind, name), method: 'DELETE' });
    over.abort();
  }
}
