import { json } from 'node:stream/consumers';
import { z } from 'zod';
import type { FlinkSession } from '../api/flink-session.ts';
import type { Kind } from '../api/kind.ts';
import { API_VERSION } from '../api/resource.ts';
import { forLooking } from '../inspect/dry-run.ts';
import { forecastFor } from '../inspect/forecast.ts';
import { maskedForecast } from '../inspect/masking.ts';
import { newResource, storeOf } from '../inspect/read-only.ts';
import { isJob, type JobOrSession } from '../inspect/summary.ts';
import type { TenantClients } from '../launch/tenant-clients.ts';
import { Declined, valid } from '../runtime/http-server.ts';
import { sameJson } from '../runtime/ids.ts';
import { type Exchange, limitBody, reply } from './route.ts';

/** More than Kubernetes would store. */
const LARGEST_SPEC_MIB = 2;

/** The caller gives only what it could apply. The ledger, which says whose applications are looked at, is the stored one. */
export async function plan(kind: Kind, exchange: Exchange): Promise<void> {
  const { request, namespace, name } = exchange;
  limitBody(request, LARGEST_SPEC_MIB);
  const body = await json(request).catch(() => Promise.reject(new Declined(400, 'The body is not JSON.')));
  const { spec, annotations } = valid(
    z.object({ spec: kind.spec, annotations: z.record(z.string(), z.string()).optional() }),
    body,
  );
  const all = await namespace.all();
  const stored = all.find((each) => each.kind === kind.kind && each.metadata.name === name);
  const base =
    stored ?? newResource({ apiVersion: API_VERSION, kind: kind.kind }, { name, namespace: namespace.name }, spec);
  const generation = base.metadata.generation + Number(!sameJson(spec, base.spec));
  const resource = { ...base, spec, metadata: { ...base.metadata, annotations, generation } } as JobOrSession;

  // A file that the plan pretends to write must be there when it looks again.
  const clients = new Map<string, Promise<TenantClients>>();
  function clientsOf(cluster: string): Promise<TenantClients> {
    const found = clients.get(cluster) ?? namespace.clients(cluster).then(forLooking);
    clients.set(cluster, found);
    return found;
  }
  const context = {
    ...namespace.services,
    tenants: { get: clientsOf },
    jobs: storeOf(all.filter(isJob)),
    sessions: storeOf(all.filter((each): each is FlinkSession => !isJob(each))),
    blueGreenJobs: storeOf<never>(),
    savepoints: storeOf<never>(),
    rollouts: storeOf<never>(),
  };
  reply(exchange, await maskedForecast(context, resource, forecastFor(context, resource)));
}
