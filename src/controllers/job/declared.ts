import type { FlinkJob } from '../../api/flink-job.ts';
import { mayAcceptJars } from '../../launch/protection.ts';
import { type Ledger, liveRun, usedNonce } from '../../ledger/job/model.ts';
import { highestOf, type RunSpec } from '../../ledger/revision.ts';
import type { Context } from '../context.ts';
import { isRevisionOf, runSpecOf } from '../hosts/run-spec.ts';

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
  // A redeploy is a one-time request, so a nonce that is no higher than the used one asks for nothing.
  const runSpecIn = (mode?: 'application'): RunSpec => ({
    ...runSpecOf(spec, mode),
    redeployNonce: highestOf(spec.job.savepointRedeployNonce, usedNonce(ledger)),
  });
  const perJob = runSpecIn();
  const last = ledger.revisions[ledger.run?.revision ?? ''];
  if (last?.spec.mode === 'application' && !last.spec.program.jarURI && !spec.job.jarURI)
    return runSpecIn('application');
  if (!cluster || !tenant?.kerberos) return perJob;
  const application = runSpecIn('application');
  if (last && isRevisionOf(application, last)) return application;
  const runsPerJob = last && liveRun(ledger) && isRevisionOf(perJob, last);
  return runsPerJob || mayAcceptJars(cluster, tenant) ? perJob : application;
}
