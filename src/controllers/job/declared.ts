import type { FlinkJob, FlinkJobSpec } from '../../api/flink-job.ts';
import { mayAcceptJars } from '../../launch/protection.ts';
import { type Ledger, liveRun, usedNonce } from '../../ledger/job/model.ts';
import { highestOf, type RunSpec } from '../../ledger/revision.ts';
import { memoized } from '../../runtime/memoized.ts';
import type { Context } from '../context.ts';
import { isRevisionOf, runSpecOf } from '../hosts/run-spec.ts';

const asPerJob = memoized((spec: FlinkJobSpec) => runSpecOf(spec));
const asApplication = memoized((spec: FlinkJobSpec) => runSpecOf(spec, 'application'));

/** A redeploy is a one-time request, so a nonce that is no higher than the used one asks for nothing. */
function afterRedeploys(ledger: Ledger, spec: RunSpec): RunSpec {
  const redeployNonce = highestOf(spec.redeployNonce, usedNonce(ledger));
  return redeployNonce === spec.redeployNonce ? spec : { ...spec, redeployNonce };
}

/**
 * What the spec asks to run, with its mode filled in. A kerberised tenant whose clusters may not accept jars gets application mode.
 * An edit of the YarnCluster restarts nothing, so an unchanged spec keeps the mode that it has run in, while it can.
 * Python and SQL once had no other mode than application, so such a job stays in that until its spec names another.
 */
export function declaredSpec({ clusters }: Pick<Context, 'clusters'>, job: FlinkJob, ledger: Ledger): RunSpec {
  const { spec, metadata } = job;
  const cluster = clusters.get(spec.cluster);
  const tenant = cluster?.spec.tenants.find(({ namespaces }) =>
    namespaces.some((name) => name === metadata.namespace || name === '*'),
  );
  const perJob = afterRedeploys(ledger, asPerJob(spec));
  const last = ledger.revisions[ledger.run?.revision ?? ''];
  const application = afterRedeploys(ledger, asApplication(spec));
  if (last?.spec.mode === 'application' && !last.spec.program.jarURI && !spec.job.jarURI) return application;
  if (!cluster || !tenant?.kerberos) return perJob;
  if (last && isRevisionOf(application, last)) return application;
  const runsPerJob = last && liveRun(ledger) && isRevisionOf(perJob, last);
  return runsPerJob || mayAcceptJars(cluster, tenant) ? perJob : application;
}
