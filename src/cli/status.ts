import { absenceOf, leaseOf } from '../access/attendance.ts';
import { inspectorOf } from '../access/inspector.ts';
import { type FleetOptions, type KubeOptions, Kubernetes } from '../access/kubernetes.ts';
import { SIDE } from '../api/annotations.ts';
import type { FlinkBlueGreenJob } from '../api/flink-blue-green-job.ts';
import { type FlinkJob, flinkJobKind } from '../api/flink-job.ts';
import type { FlinkSession } from '../api/flink-session.ts';
import type { Flow, Vertex } from '../flink/flink.ts';
import type { LiveStatus } from '../inspect/live-status.ts';
import { type NextStep, nextStepOf } from '../inspect/runbook.ts';
import {
  activeNameOf,
  causeOf,
  concernOf,
  hostsOf,
  isBlueGreen,
  isJob,
  isObserved,
  type JobOrSession,
  ownerOf,
  UNOBSERVED,
  type Workload,
} from '../inspect/summary.ts';
import { conditionOf } from '../kube/conditions.ts';
import { keyOf } from '../kube/store.ts';
import { isOnNode } from '../ledger/host.ts';
import { readableLedgerOf } from '../ledger/job/codec.ts';
import { systemClock as clock } from '../runtime/clock.ts';
import { messageOf, Refused } from '../runtime/problem.ts';
import { linesToPaste } from '../runtime/waste.ts';
import { count, figure, memory, span } from '../runtime/words.ts';
import { bar, facts, type Format, harmless, heading, paint, print, printData, remark, table } from './terminal.ts';

type Options = KubeOptions & FleetOptions & { node?: string; output?: Format };

const since = (time: string | number): string => span(clock.now() - new Date(time).getTime());
const firstLine = (text = '', longest = 100): string =>
  harmless(text)
    .replace(/\n.*/s, ' …')
    .replace(new RegExp(`^(.{${longest}}).+`), '$1…');
const section = (title: string, rows: string[][]): string[] =>
  rows.length > 1 ? ['', paint('bold', title), ...table(rows, '  ')] : [];

function phaseOf(resource: Workload): string {
  const isStalled = conditionOf(resource, 'Stalled')?.status === 'True';
  const isReady = isObserved(resource) && conditionOf(resource, 'Ready')?.status === 'True';
  const phase = `${resource.status?.phase ?? 'Pending'}${isStalled ? ', stalled' : ''}`;
  return paint(isStalled ? 'red' : isReady ? 'green' : 'yellow', phase);
}

async function showFleet(kube: Kubernetes, options: Options): Promise<void> {
  const { allNamespaces, selector, node, output } = options;
  const items = (await kube.workloads(options)).filter(
    (item) => node === undefined || hostsOf(item).some((host) => isOnNode(host, node)),
  );
  await warnIfUnattended(kube, items);
  if (output) return printData(output, { apiVersion: 'v1', kind: 'List', items });
  if (items.length === 0) {
    const where = allNamespaces ? '' : ` in namespace "${kube.namespace}". -A looks in all namespaces`;
    return remark(`No jobs or sessions${selector === undefined && node === undefined ? '' : ' match'}${where}.`);
  }
  const rows = items.map((item) => [
    item.metadata.namespace,
    `${isJob(item) ? '' : isBlueGreen(item) ? 'fbg/' : 'session/'}${item.metadata.name}`,
    phaseOf(item),
    isBlueGreen(item) ? `see ${activeNameOf(item)}` : (item.status?.application?.id ?? '-'),
    since(item.metadata.creationTimestamp),
    firstLine(concernOf(item) ?? causeOf(item, 'Outdated')),
  ]);
  const all = [heading('NAMESPACE', 'NAME', 'PHASE', 'APPLICATION', 'AGE', 'NOTE'), ...rows];
  print(...table(all.map((row) => row.slice(allNamespaces ? 0 : 1))));
}

const load = (share: number | undefined): string =>
  share === undefined ? '-' : `${bar(share, 10)} ${`${Math.round(share * 100)}%`.padStart(4)}`;

const graphRows = (graph: Vertex[] = []): string[][] => [
  heading('#', 'FROM', 'PARALLELISM', 'STATE', 'BUSY', 'BACK-PRESSURED', 'OPERATORS'),
  ...graph.map(({ name, inputs, parallelism, status, busy, backPressured }, index) => [
    String(index + 1),
    inputs.map((input) => input + 1).join(',') || '-',
    String(parallelism),
    harmless(status),
    load(busy),
    load(backPressured),
    firstLine(name, 80),
  ]),
];

function runRows(job: FlinkJob): string[][] {
  const { run, past = [] } = readableLedgerOf(job) ?? {};
  const current = run && { ...run, ...run.ending, endedAt: run.ending?.at, outcome: run.ending?.outcome ?? 'current' };
  const runs = [...(current ? [current] : []), ...past].slice(0, 5);
  return [
    heading('STARTED', 'LASTED', 'OUTCOME', 'APPLICATION', 'JOB', 'CAUSE'),
    ...runs.map((each) => [
      `${since(each.since)} ago`,
      span((each.endedAt ?? clock.now()) - each.since),
      each.outcome,
      each.app,
      each.id,
      firstLine(each.cause?.message),
    ]),
  ];
}

const nextFacts = (next: NextStep | undefined): Record<string, string | undefined> =>
  next
    ? { Next: `${next.advice}\nRuns: ${next.runs} Data: ${next.data}\nTry \`${next.command}\`, or see ${next.link}` }
    : {};

async function warnIfUnattended(kube: Kubernetes, resources: Workload[]): Promise<void> {
  for (const lease of new Set(resources.map(leaseOf))) {
    const absence = await absenceOf(kube.api, lease);
    if (absence) remark(paint('red', absence));
  }
}

const stateFacts = (resource: Workload): Record<string, string | undefined> => ({
  Waiting: isObserved(resource) ? undefined : UNOBSERVED,
  State: causeOf(resource),
  Warning: causeOf(resource, 'Degraded'),
  ...nextFacts(nextStepOf(resource)),
});

function hostFacts(resource: JobOrSession): Record<string, string | undefined> {
  const { application: app, jobManager, standby, usage } = resource.status ?? {};
  const where = app && [app.id, app.state, app.queue && `in ${app.queue}`, app.user && `as ${app.user}`];
  return {
    ...stateFacts(resource),
    Outdated: conditionOf(resource, 'Outdated')?.message,
    Application: where?.filter(Boolean).join(' '),
    Standby: standby?.applicationId,
    Holds: usage && `${memory(usage.memoryMB)} and ${count(usage.vcores, 'core')}`,
    Nodes: [...new Set(hostsOf(resource).flatMap(({ nodes }) => nodes))].join(', '),
    'Web UI': app?.trackingUrl,
    JobManager: jobManager && `${jobManager.address}:${jobManager.restPort}`,
  };
}

const records = (total: number | undefined, perSecond = 0): string | undefined =>
  total === undefined ? undefined : `${figure(perSecond)}/s, ${figure(total)} since the tasks started`;

function flowFacts({ status, spec }: FlinkJob, flow: Flow | undefined): Record<string, string | undefined> {
  const { reason, message } = status?.autoscaler ?? {};
  const unread = flow?.unreadPartitions ? `, and any in ${count(flow.unreadPartitions, 'partition')} not read yet` : '';
  return {
    'Records in': records(flow?.recordsIn, flow?.inPerSecond),
    'Records out': records(flow?.recordsOut, flow?.outPerSecond),
    Backlog: flow?.backlog === undefined ? undefined : `${figure(flow.backlog)} records${unread}`,
    [spec.autoscaler?.mode === 'advise' ? 'Autoscaler advice' : 'Autoscaler']: reason && `${reason}: ${message}`,
  };
}

function revisionFacts({ status }: FlinkJob): Record<string, string | undefined> {
  const { revision, lastIncident: incident } = status ?? {};
  const { generation, jarURI, flinkVersion } = revision ?? {};
  return {
    Revision: [generation && `generation ${generation}`, jarURI, flinkVersion && `Flink ${flinkVersion}`]
      .filter(Boolean)
      .join(', '),
    'Last incident': incident && `${since(incident.time)} ago  ${incident.reason}: ${incident.message}`,
  };
}

function sizingFacts({ status }: FlinkJob): Record<string, string | undefined> {
  const { sizing, findings = [] } = status ?? {};
  const sizes = Object.entries({ JobManager: sizing?.jobManager, TaskManager: sizing?.taskManager }).flatMap(
    ([name, each]) =>
      each
        ? `${name}: ${each.memory} MiB, ${each.used === undefined ? '' : `${each.used} used, `}${each.advised} advised`
        : [],
  );
  return {
    Findings: findings
      .map(({ reason, vertex, message }) => `${reason}${vertex ? ` in ${vertex}` : ''}: ${message}`)
      .join('\n'),
    Memory: sizing && [...sizes, sizing.message].join('\n'),
    'For the spec': linesToPaste(sizing),
  };
}

function describeJob(resource: FlinkJob, { checkpoints, graph, flow, leftOut }: LiveStatus): string[] {
  const { job, lastSavepoint: savepoint, result } = resource.status ?? {};
  const { latest } = checkpoints ?? {};
  const accumulators = Object.entries(result?.accumulators ?? {}).map(([name, value]) => `${name} = ${value}`);
  return [
    ...facts({
      ...hostFacts(resource),
      Job: job && [job.id, job.state, job.name && `"${job.name}"`].filter(Boolean).join(' '),
      ...revisionFacts(resource),
      ...flowFacts(resource, flow),
      'Started from': job?.restoredFrom,
      'Last checkpoint': latest && `#${latest.id}, ${since(latest.at)} ago  ${latest.path ?? ''}`,
      'Last savepoint': savepoint && `${savepoint.time ? `${since(savepoint.time)} ago  ` : ''}${savepoint.path}`,
      Accumulators: accumulators.join('\n'),
      ...sizingFacts(resource),
    }),
    ...section('Job graph', graphRows(graph)),
    ...section('Recent runs', runRows(resource)),
    ...(leftOut ? ['', `Left out: the flow, the last checkpoint and the job graph. ${harmless(leftOut)}`] : []),
  ];
}

function describeSession(session: FlinkSession): string[] {
  const { jobs = [], taskManagers } = session.status ?? {};
  const rows = jobs.map(({ id, state, managedBy, name }) => [id, state ?? '', managedBy ?? '-', firstLine(name)]);
  return [
    ...facts({
      ...hostFacts(session),
      TaskManagers: taskManagers?.toString(),
    }),
    ...section('Jobs', [heading('JOB', 'STATE', 'FLINKJOB', 'NAME'), ...rows]),
  ];
}

const liveOf = (kube: Kubernetes, job: FlinkJob): Promise<LiveStatus> =>
  inspectorOf(kube)
    .live(job)
    .catch((error: unknown) => ({ leftOut: messageOf(error) }));

const titleOf = (resource: Workload): string =>
  `${paint('bold', `${resource.kind} ${keyOf(resource)}`)}  ${phaseOf(resource)}`;

async function showBlueGreen(kube: Kubernetes, resource: FlinkBlueGreenJob, output?: Format): Promise<void> {
  const jobs = await kube.list<FlinkJob>(flinkJobKind, kube.namespace, SIDE);
  const own = jobs.filter((job) => ownerOf(job) === resource.metadata.name);
  const sides = await Promise.all(own.map(async (job) => ({ ...job, live: await liveOf(kube, job) })));
  if (output) return printData(output, { ...resource, sides });
  print(
    titleOf(resource),
    ...facts({ ...stateFacts(resource), Active: resource.status?.active, Edits: resource.status?.noOverlap }),
    ...sides.flatMap((job) => ['', titleOf(job), ...describeJob(job, job.live)]),
  );
}

export async function run(name: string | undefined, options: Options): Promise<void> {
  if (name !== undefined && options.allNamespaces) {
    throw new Refused('Usage', 'A name cannot be looked up in all namespaces. Use -n, or leave the name out.');
  }
  if (name !== undefined && (options.selector ?? options.node) !== undefined)
    throw new Refused('Usage', '-l and --node choose from the list. Leave the name out.');
  const kube = new Kubernetes(options);
  if (name === undefined) return showFleet(kube, options);
  const resource = await kube.workload(name);
  await warnIfUnattended(kube, [resource]);
  if (isBlueGreen(resource)) return showBlueGreen(kube, resource, options.output);
  const live = isJob(resource) ? await liveOf(kube, resource) : {};
  if (options.output) return printData(options.output, { ...resource, live });
  print(titleOf(resource), ...(isJob(resource) ? describeJob(resource, live) : describeSession(resource)));
}
