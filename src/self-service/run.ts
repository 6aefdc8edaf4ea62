/** A process in pods of its own, so that no request can slow reconciling. */
import { once } from 'node:events';
import { createServer } from 'node:https';
import type { SecureContextOptions } from 'node:tls';
import { cachedTenants } from '../controllers/tenants.ts';
import { withBudget } from '../flink/spool-budget.ts';
import { diskSpool, sweepSpools } from '../flink/spool.ts';
import { readOnlyCore } from '../inspect/read-only.ts';
import { ApiServer } from '../kube/api-server.ts';
import { kubeconfigLoader } from '../kube/kubeconfig.ts';
import { openStores } from '../kube/stores.ts';
import { connector } from '../operator/connect.ts';
import { systemClock as clock, MINUTE, SECOND, sleep } from '../runtime/clock.ts';
import { keepHeapSmall } from '../runtime/heap.ts';
import type { Address } from '../runtime/http-server.ts';
import { randomIds as ids } from '../runtime/ids.ts';
import { jsonLog } from '../runtime/log.ts';
import { messageOf } from '../runtime/problem.ts';
import { callerOf, readFrontProxy } from './front-proxy.ts';
import { handler } from './handler.ts';
import { announce, identityOf } from './identity.ts';

export interface SelfServiceOptions {
  listen: Address;
  service: string;
  namespaces?: string[];
  context?: string;
  logLevel: string;
}

/** How soon a replaced certificate counts, ours or the front proxy's. */
const REFRESH = 10 * SECOND;

const TIMEOUTS = {
  /** Longer than the API server keeps an idle connection, so that it never writes to one that we are closing. */
  keepAliveTimeout: 2 * MINUTE,
  /** For the body of an upload. */
  requestTimeout: 30 * MINUTE,
};

/** Serves until the process ends. */
export async function runSelfService(options: SelfServiceOptions): Promise<never> {
  keepHeapSmall();
  const log = jsonLog(options.logLevel);
  const api = new ApiServer(kubeconfigLoader(options.context), clock);
  // It watches only the YarnClusters, and reads a job when it is asked about it.
  const { stores, synced } = openStores({ api, clock, log }, []);
  const { clusters } = stores;
  const core = readOnlyCore((...reference) => stores.core.read(...reference));
  const tenants = cachedTenants({ clock, core, clusters, connect: connector(core) });
  const services = { api, clock, ids, log, core, clusters, tenants, spool: withBudget(diskSpool) };

  let frontProxy = await readFrontProxy(core);
  async function tls(): Promise<SecureContextOptions> {
    frontProxy = await readFrontProxy(core);
    const identity = await identityOf(stores.core, api.namespace, options.service);
    await announce(api, identity).catch((error: unknown) =>
      log.warn('APIService not updated', { error: messageOf(error) }),
    );
    return { ...identity, ca: frontProxy.authorities, allowPartialTrustChain: true };
  }

  const server = createServer(
    { ...(await tls()), ...TIMEOUTS, requestCert: true, rejectUnauthorized: true },
    handler({ services, namespaces: options.namespaces, callerOf: (request) => callerOf(request, frontProxy) }),
  );
  await Promise.all([synced, sweepSpools()]);
  await once(server.listen(options.listen), 'listening');
  log.info('Self-service started', { service: options.service });
  for (;;) {
    await sleep(clock, REFRESH);
    await tls()
      .then((context) => server.setSecureContext(context))
      .catch((error: unknown) => log.warn('Certificates not refreshed', { error: messageOf(error) }));
  }
}
