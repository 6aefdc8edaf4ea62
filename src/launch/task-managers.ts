/** Why a host's TaskManagers end, or do not start. The JobManager's log has YARN's word on each, and their own files the rest. */
import { lostTaskManager, missedHeartbeats, rootCause } from '../flink/errors.ts';
import type { JobFailure } from '../flink/flink.ts';
import type { Container } from '../hadoop/yarn.ts';
import type { Host } from '../ledger/host.ts';
import { type Clock, SECOND, sleep } from '../runtime/clock.ts';
import { bestEffort } from '../runtime/observation.ts';
import type { Problem } from '../runtime/problem.ts';
import { shorten } from '../runtime/shorten.ts';
import { knownCause } from './causes.ts';
import { diagnosticsIn, placesOf, readTellingLines, type Worker, workersIn } from './container-logs.ts';
import { hasSilentNode } from './leftover-containers.ts';
import { CONTAINERS_LOG } from './logging.ts';
import { ownReport } from './observe.ts';
import type { TenantClients } from './tenant-clients.ts';

async function readMastersFile(clients: TenantClients, { app }: Host, file: string): Promise<string> {
  const master = (await ownReport(clients, app))?.masterContainer;
  return (master && (await clients.yarn.log(master, file, 512 * 1024))) ?? '';
}

const readWorkers = async (clients: TenantClients, host: Host): Promise<Worker[]> =>
  workersIn(await readMastersFile(clients, host, 'jobmanager.log'), host.app);

/** So many nodes are tried for a container that has run for longer than the end of the log tells. */
const MOST_GUESSES = 8;

async function locate({ nodeScans }: TenantClients, host: Host, worker: Worker): Promise<Container[]> {
  const nodes = await nodeScans.active();
  const used = nodes.filter((node) => host.nodes.includes(node) || host.left?.nodes.includes(node));
  const places = worker.host ? placesOf(worker, nodes) : used.map((node) => ({ id: worker.id, node }));
  return places.slice(0, MOST_GUESSES);
}

const askEach = async (places: Container[], ask: (place: Container) => Promise<string | undefined>): Promise<string> =>
  (await Promise.all(places.map((place) => bestEffort(ask(place))))).find(Boolean) ?? '';

const readOutput = ({ yarn }: TenantClients, places: Container[]): Promise<string> =>
  askEach(places, (place) => readTellingLines(yarn, place, 'TaskManager'));

/** What ended the last TaskManager, if none has started since. */
export async function diagnoseStart(clients: TenantClients, host: Host): Promise<Problem | undefined> {
  const worker = (await readWorkers(clients, host)).findLast((each) => each.hasRegistered || each.diagnostics);
  if (!worker || worker.hasRegistered) return undefined;
  const { diagnostics = '' } = worker;
  const output = await readOutput(clients, await locate(clients, host, worker));
  // Without its time and its id, so that the message is the same for each container.
  const said = diagnostics.replace(/\[\d{4}-[^\]]*\]|container_\w+/g, '').replace(/\s+/g, ' ');
  const why = knownCause({ process: 'TaskManager', diagnostics, output })?.message ?? (output || shorten(said, 400));
  return { reason: 'TaskManagerCannotStart', message: `The TaskManagers of ${host.app} end as they start. ${why}` };
}

/** Flink passes YARN's diagnostics on like this, if they reach it before the TaskManager's own goodbye. */
const FROM_YARN = /Container container_\w+ (marked as failed|was preempted|is preempted)|Diagnostics:/;
const GOODBYE = /TaskExecutor is shutting down|TaskManager is shutting down/;

/** YARN's word comes with the JobManager's next heartbeat, by default within five seconds. */
const DIAGNOSTICS_DELAY = 8 * SECOND;

/** A NodeManager keeps its word on a container for only a few seconds, so it is asked first. */
async function awaitDiagnostics(
  clock: Clock,
  clients: TenantClients,
  host: Host,
  { at, id, places }: { at: number; id: string; places: Container[] },
): Promise<string | undefined> {
  // The time of a failure is by another machine's clock.
  for (const until = Math.min(at, clock.now()) + DIAGNOSTICS_DELAY; ; await sleep(clock, SECOND)) {
    const diagnostics =
      (await askEach(places, (place) => clients.yarn.diagnostics(place))) ||
      diagnosticsIn(await readMastersFile(clients, host, CONTAINERS_LOG), id);
    if (diagnostics || clock.now() >= until) return diagnostics;
  }
}

async function diagnoseLoss(
  clock: Clock,
  clients: TenantClients,
  host: Host,
  { at, trace, taskManager }: JobFailure,
): Promise<Problem | undefined> {
  if (lostTaskManager(trace) && (await hasSilentNode(clients, host, clock.now())))
    return { reason: 'NodeLost', message: `The node of a TaskManager does not answer. ${rootCause(trace)}` };
  // The task that fails first may only have been sending to the TaskManager that has ended.
  const id = /container_\w+/.exec(trace)?.[0] ?? taskManager;
  if (id === undefined) return undefined;
  const worker = (await readWorkers(clients, host)).find((each) => each.id === id) ?? { id, hasRegistered: true };
  const places = await locate(clients, host, worker);
  const diagnostics = FROM_YARN.test(trace)
    ? trace
    : (worker.diagnostics ?? (await awaitDiagnostics(clock, clients, host, { at, id, places })));
  const output = await readOutput(clients, places);
  const lost: Problem = {
    reason: 'TaskManagerLost',
    message: `A TaskManager has ended. ${output || rootCause(trace)}`,
  };
  const known = knownCause({ process: 'TaskManager', diagnostics, output });
  // YARN kills a container that Flink has given up, which is no cause.
  const isSilent = missedHeartbeats(trace) && (known === undefined || known.reason === 'ProcessKilled');
  return isSilent
    ? { reason: 'TaskManagerSilent', message: `A TaskManager has stopped answering. ${rootCause(trace)}` }
    : (known ?? lost);
}

const TOO_MANY_FAILED = 'Exceeded checkpoint tolerable failure threshold';

/** Flink's trace leaves out why the checkpoints failed. Its log has that, after the last one that completed. */
async function diagnoseCheckpoints(clients: TenantClients, host: Host): Promise<Problem | undefined> {
  const log = await readMastersFile(clients, host, 'jobmanager.log');
  const output = log
    .slice(0, log.lastIndexOf(TOO_MANY_FAILED) + 1)
    .split('Completed checkpoint')
    .at(-1);
  const known = knownCause({ process: 'TaskManager', output });
  return known?.reason === 'StorageOutage' ? known : undefined;
}

/** Why a job failed, if more can be said than its trace's own words. What cannot be read is done without. */
export async function diagnoseFailure(
  clock: Clock,
  clients: TenantClients,
  host: Host,
  failure: JobFailure,
): Promise<Problem | undefined> {
  const { trace } = failure;
  const known = knownCause({ process: 'TaskManager', diagnostics: FROM_YARN.test(trace) ? trace : '', output: trace });
  const isLoss = lostTaskManager(trace) || FROM_YARN.test(trace) || GOODBYE.test(trace);
  if (!known && trace.includes(TOO_MANY_FAILED)) return bestEffort(diagnoseCheckpoints(clients, host));
  return known ?? (isLoss ? bestEffort(diagnoseLoss(clock, clients, host, failure)) : undefined);
}
