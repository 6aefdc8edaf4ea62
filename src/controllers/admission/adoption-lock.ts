/**
 * Two FlinkJobs may want to adopt one job at the same moment. Each lock is a numbered file that is created exclusively,
 * and the highest counts. So one whose holder has gone is overruled by the next number, which only one can get.
 */
import { z } from 'zod';
import { parseJson } from '../../flink/json.ts';
import { keyOf } from '../../kube/store.ts';
import type { TenantClients } from '../../launch/tenant-clients.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { MiB } from '../../runtime/bytes.ts';
import { sameJson } from '../../runtime/ids.ts';
import { NotYet, Refused } from '../../runtime/problem.ts';
import type { Context } from '../context.ts';
import type { ActionContext } from '../loop/step.ts';

const lock = z.object({ ownerId: z.string(), key: z.string() });
type Lock = z.output<typeof lock>;

/** Asks the API server, since a holder that has only just been created may not be in the cache. */
async function stillWants({ jobs }: Context, key: string, app: string, job: string): Promise<boolean> {
  const holder = await jobs.fetch(key);
  const ledger = readableLedgerOf(holder);
  if (!holder || !ledger) return holder !== undefined;
  return ledger.run ? ledger.run.id === job : holder.spec.adopt?.applicationId === app;
}

export const alreadyManaged = (job: string, by: string): Refused =>
  new Refused('AlreadyManaged', `Job ${job} belongs to FlinkJob ${by}.`);

/** Gives the folder of the lock, which is to be removed once the job has ended. */
export async function lockJob(
  ctx: ActionContext,
  { hdfs, stateDir, ownerId }: TenantClients,
  app: string,
  job: string,
): Promise<string> {
  // No namespace can have this name.
  const folder = `${stateDir}/_adoptions/${app}-${job}`;
  const ours: Lock = { ownerId, key: keyOf(ctx.resource) };
  const newest = Math.max(0, ...((await hdfs.list(folder)) ?? []).map(({ name }) => Number(name) || 0));
  const held = newest > 0 ? parseJson(lock, (await hdfs.readText(`${folder}/${newest}`, MiB)) ?? '') : undefined;
  if (sameJson(held, ours)) return folder;
  if (held && held.ownerId !== ownerId)
    throw alreadyManaged(job, `${held.key} under the ownerId ${held.ownerId}. If that is gone, remove ${folder}`);
  if (held && (await stillWants(ctx.context, held.key, app, job))) throw alreadyManaged(job, held.key);
  if (await hdfs.create(`${folder}/${newest + 1}`, JSON.stringify(ours))) return folder;
  throw new NotYet('Adopting', `Another FlinkJob has just locked job ${job}.`);
}
