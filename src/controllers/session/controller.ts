import type { FlinkJob } from '../../api/flink-job.ts';
import type { FlinkSession, FlinkSessionStatus } from '../../api/flink-session.ts';
import type { Phase } from '../../api/status.ts';
import { isTerminal } from '../../flink/flink.ts';
import { DEFAULT_JVM_OPTIONS } from '../../flink/versions.ts';
import { conditionsOf, type Report } from '../../kube/conditions.ts';
import { remarksOn } from '../../launch/remarks.ts';
import { readableLedgerOf as jobLedgerOf } from '../../ledger/job/codec.ts';
import { journalFormat, type Ledger, readableLedgerOf } from '../../ledger/session.ts';
import { ifPresent } from '../../runtime/observation.ts';
import { onTurn } from '../admission/rollout-turns.ts';
import { onDemandForRoom } from '../admission/standbys.ts';
import type { Context, Controller } from '../context.ts';
import { dependsOn } from '../hosts/dependants.ts';
import { concernsHosts, outdatedOf, outdatedPoll } from '../hosts/outdated.ts';
import { hostPolls } from '../hosts/polls.ts';
import { clientConfig, presentHost } from '../hosts/present.ts';
import { servingSession } from '../hosts/serving.ts';
import { standbyOf } from '../hosts/standby.ts';
import { isDeleting, isHeldUp, viewOf } from '../hosts/world.ts';
import { Loop } from '../loop/loop.ts';
import { announceRemarks, isNewlyObserved } from '../remarks.ts';
import { decide } from './decide.ts';
import { standbyWarning } from './standby.ts';
import { observeSession, type World } from './world.ts';

function phaseOf(world: World, { state, reason }: Report): Phase {
  const { current, stable, hosts } = world.ledger;
  if (isDeleting(world)) return 'Deleting';
  if (state === 'unknown') return 'Unknown';
  if (reason === 'Suspended') return 'Suspended';
  if (current !== undefined) return state === 'progressing' && world.ledger.successor ? 'Upgrading' : 'Running';
  if (state === 'stalled' && world.ledger.setback) return 'Failed';
  return stable !== undefined ? 'Restarting' : hosts.length > 0 ? 'Starting' : 'Pending';
}

function present(world: World, report: Report): FlinkSessionStatus {
  const { ledger, resource, managedJobs, now } = world;
  const jobManagers = ledger.hosts.flatMap(({ app }) => ifPresent(viewOf(world, app).jobManager) ?? []);
  const jobs = jobManagers
    .flatMap((jobManager) => jobManager.jobs)
    .filter((job) => !isTerminal(job))
    .map(({ id, name, state }) => ({ id, name, state, managedBy: managedJobs.find(({ job }) => job === id)?.name }))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  const isStillServing = ledger.current === servingSession(resource)?.host.app;
  return {
    ...presentHost(world, ledger.current ?? ledger.hosts.at(-1)?.app, standbyOf(ledger)),
    ledger: journalFormat.encode(ledger),
    phase: phaseOf(world, report),
    conditions: conditionsOf(report, {
      before: resource.status?.conditions,
      generation: resource.metadata.generation,
      now,
      extra: {
        Degraded: standbyWarning(world),
        Outdated: isStillServing ? outdatedOf(resource, world.differences) : undefined,
      },
    }),
    ...(jobManagers.length > 0 && {
      jobs,
      taskManagers: jobManagers.reduce((sum, each) => sum + each.taskManagers, 0),
    }),
  };
}

/** What a session needs to know of a job. */
function visitOf(job: FlinkJob | undefined): string[] {
  const { run, plan, hosts = [] } = jobLedgerOf(job) ?? {};
  return hosts.some(({ owned }) => !owned)
    ? [run?.app ?? '', plan?.host.app ?? '', `${run?.id} ${run?.ending !== undefined} ${run?.blocksSession}`]
    : [];
}

export function sessionController(context: Context): Controller {
  const { jobs, sessions, clusters } = context;
  const loop = new Loop<FlinkSession, Ledger, World>(context, {
    name: 'FlinkSession',
    store: sessions,
    ledgerOf: readableLedgerOf,
    whileUnreadable: { phase: 'Unknown' },
    observe: (session, attempts) => observeSession(context, session, attempts),
    reconcile: decide,
    isHeldUp,
    present,
    polls: (world) => [
      ...hostPolls(context, world),
      ...outdatedPoll(context, servingSession(world.resource), world.differences),
    ],
    configMap: (world) => ({
      name: `${world.resource.metadata.name}-flink-session-client`,
      // `flink run` calls main() in the client, where Java 17 needs the same options as in the cluster.
      data: clientConfig(world, world.ledger.current, { 'env.java.opts.client': DEFAULT_JVM_OPTIONS }),
    }),
  });
  sessions.onChange((now, before) => {
    if (isNewlyObserved(now, before)) announceRemarks(context, now, remarksOn(now.spec));
  });
  clusters.onChange((now, before) => {
    const name = (now ?? before)?.metadata.name;
    if (concernsHosts(now, before)) loop.wakeAll((session) => dependsOn(session, name));
  });
  onDemandForRoom(context, { session: (session) => loop.wake(session) });
  onTurn(context, sessions, (session) => loop.wake(session));
  jobs.onChange((now, before) => {
    const [is, was] = [visitOf(now), visitOf(before)];
    if (is.join() !== was.join())
      loop.wakeAll((session) =>
        (readableLedgerOf(session)?.hosts ?? []).some(({ app }) => [...is, ...was].includes(app)),
      );
  });
  return loop;
}
