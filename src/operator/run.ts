import { once } from 'node:events';
import { hostname } from 'node:os';
import { keepHeapSmall } from '../runtime/heap.ts';
import { updateClusterCrd } from './cluster-crd.ts';
import { FleetMeter } from './fleet-meter.ts';
import { cachedTenants } from '../controllers/tenants.ts';
import { startControllers } from './controllers.ts';
import { withBudget } from '../flink/spool-budget.ts';
import { diskSpool, sweepSpools } from '../flink/spool.ts';
import { ApiServer } from '../kube/api-server.ts';
import { Election } from '../kube/election.ts';
import { kubeconfigLoader } from '../kube/kubeconfig.ts';
import { openStores } from '../kube/stores.ts';
import { systemClock as clock, SECOND, sleep } from '../runtime/clock.ts';
import type { Address } from '../runtime/http-server.ts';
import { randomIds as ids } from '../runtime/ids.ts';
import { jsonLog } from '../runtime/log.ts';
import { metrics } from '../runtime/metrics.ts';
import { messageOf } from '../runtime/problem.ts';
import { connector } from './connect.ts';
import { serveProbes } from './probes.ts';

export interface OperatorOptions {
  listen: Address;
  namespaces?: string[];
  leaderElect?: boolean;
  updateCrd?: boolean;
  lease: string;
  context?: string;
  logLevel: string;
}

/** Together with resigning, these stay within the 30 s that Kubernetes gives a pod by default. */
const PASSES_GRACE = 15 * SECOND;
const EVENTS_GRACE = 2 * SECOND;

const NEVER = new Promise<never>(() => {});

/** Runs until a signal comes or the Lease is lost, and gives the exit code. The caller must then end the process. */
export async function runOperator(options: OperatorOptions): Promise<number> {
  keepHeapSmall();
  const { namespaces } = options;
  const signalled = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]).then(() => false);
  const log = jsonLog(options.logLevel);
  const kube = { api: new ApiServer(kubeconfigLoader(options.context), clock), clock, log };
  let ready = false;
  let meter: FleetMeter | undefined;
  await serveProbes(
    options.listen,
    () => ready,
    (scrape) => meter?.during(scrape) ?? scrape(),
  );

  log.info('Operator starting', { namespaces: namespaces?.join(',') });
  await sweepSpools();
  if (options.updateCrd) await updateClusterCrd(kube);
  const watched = openStores(kube, namespaces);
  // A standby is ready too, or a rolling update would wait for it forever.
  ready = await Promise.race([watched.synced.then(() => true), signalled]);
  if (!ready) return 0;

  const candidacy = { namespace: kube.api.namespace, name: options.lease, identity: `${hostname()}_${ids()}` };
  const election = options.leaderElect ? new Election(kube, candidacy) : undefined;

  async function lead(): Promise<void> {
    if (election && !(await Promise.race([election.won.then(() => true), signalled]))) return;
    const { stores } = watched;
    const tenants = cachedTenants({ ...stores, clock, connect: connector(stores.core) });
    meter = new FleetMeter({ ...stores, clock });
    metrics.leader.set(1);
    const places = {
      namespaces,
      ownNamespace: kube.api.namespace,
      lease: election && `${candidacy.namespace}/${candidacy.name}`,
    };
    const controllers = startControllers({
      ...stores,
      ...places,
      clock,
      ids,
      log,
      tenants,
      spool: withBudget(diskSpool),
      meter,
    });
    log.info('Controllers started', { identity: election && candidacy.identity });
    await signalled;
    log.info('Operator stopping');
    await Promise.race([controllers.stop(), sleep(clock, PASSES_GRACE)]);
  }

  if (await Promise.race([lead(), election?.lost.then(() => true) ?? NEVER])) {
    log.error('Lease lost', { lease: options.lease });
    return 1;
  }
  await Promise.race([watched.close(), sleep(clock, EVENTS_GRACE)]);
  await election?.resign().catch((error: unknown) => log.warn('Lease not released', { error: messageOf(error) }));
  log.info('Operator stopped');
  return 0;
}
