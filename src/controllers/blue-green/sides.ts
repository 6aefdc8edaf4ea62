/** Keeps a side's FlinkJob as the ledger says, and reads how it is doing. */
import { SIDE } from '../../api/annotations.ts';
import { nameOfSide, type Side } from '../../api/flink-blue-green-job.ts';
import { type FlinkJob, type FlinkJobSpec, flinkJobSpec } from '../../api/flink-job.ts';
import type { FlinkSavepoint } from '../../api/flink-savepoint.ts';
import { type Namespaced, sameSpec } from '../../api/resource.ts';
import { conditionOf, type Report } from '../../kube/conditions.ts';
import { Conflict, keyOf, type NewResource, type Store } from '../../kube/store.ts';
import { readableLedgerOf } from '../../ledger/job/codec.ts';
import { digest, sameJson } from '../../runtime/ids.ts';
import { NotYet } from '../../runtime/problem.ts';
import type { Reason } from '../../runtime/reason.ts';
import type { Context } from '../context.ts';
import { isDeleting } from '../hosts/world.ts';
import { type Action, type ActionContext, progress, retry, stalled, type Wait, wait } from '../loop/step.ts';
import { isOwnedBy, jobOn, titleOf, type World } from './world.ts';

/** An action may have waited for its turn, or come from an operator that has lost its lease. */
export const confirmDecision = (ctx: ActionContext): Promise<void> =>
  ctx.confirm((fresh) => fresh.metadata.resourceVersion === ctx.resource.metadata.resourceVersion);

/** `kubectl delete --cascade=orphan` takes the owner away. */
const sameOwners = (a: Namespaced | undefined, b: Namespaced | undefined): boolean =>
  sameJson(a?.metadata.ownerReferences, b?.metadata.ownerReferences);

const write = (known: FlinkJob | undefined, manifest: NewResource<FlinkJob>): Action<void> => ({
  key: `write-side:${manifest.metadata.name}:${known?.metadata.uid}:${known?.metadata.generation}:${digest(manifest.spec)}`,
  changes: 'anything',
  async run(ctx) {
    const { jobs } = ctx.context;
    await confirmDecision(ctx);
    const fresh = await jobs.fetch(keyOf(manifest));
    if (!sameSpec(fresh, known) || !sameOwners(fresh, known)) return;
    await (fresh ? jobs.update(fresh, manifest) : jobs.create(manifest)).catch((error: unknown) => {
      throw error instanceof Conflict ? new NotYet('Superseded', error.message) : error;
    });
  },
});

export const remove = <R extends Namespaced>(owned: R, storeIn: (context: Context) => Store<R>): Action<void> => ({
  key: `delete:${owned.metadata.uid}:${owned.metadata.resourceVersion}`,
  changes: 'ends',
  async run(ctx) {
    const store = storeIn(ctx.context);
    await confirmDecision(ctx);
    if (sameOwners(await store.fetch(keyOf(owned)), owned)) await store.delete(owned);
  },
});

/** A later CRD may have more defaults than the one that accepted the template. */
const withDefaults = (spec: FlinkJobSpec): FlinkJobSpec => flinkJobSpec.safeParse(spec).data ?? spec;

const hasSpec = (job: FlinkJob, spec: FlinkJobSpec): boolean => sameJson(withDefaults(job.spec), withDefaults(spec));

/** Nothing once the side's FlinkJob is as it should be. */
export function writeSide(world: World, side: Side, spec: FlinkJobSpec): Wait | undefined {
  const { resource: owner, declared } = world;
  const [job, title] = [jobOn(world, side), titleOf(world, side)];
  if (!job && isDeleting(world)) return undefined;
  if (!job && world.jobs[side]) {
    const message = `${title} exists, and is no side of this FlinkBlueGreenJob. Delete it, or use another name.`;
    return wait(stalled({ reason: 'AlreadyManaged', message }));
  }
  // `kubectl apply --prune` would delete a side that seemed to be of its set.
  const inherited = Object.entries(owner.metadata.labels ?? {}).filter(([key]) => !key.startsWith('applyset.'));
  const labels = { ...Object.fromEntries(inherited), ...declared.template.metadata?.labels, [SIDE]: side };
  const isLabelled = Object.entries(labels).every(([key, value]) => job?.metadata.labels?.[key] === value);
  if (job && isLabelled && isOwnedBy(job, owner) && hasSpec(job, spec)) return undefined;
  const { namespace, name } = owner.metadata;
  const metadata = { namespace, name: nameOfSide(name, side), labels, owner };
  return retry(world, write(job, { metadata, spec }), progress('Preparing', `Writing ${title}.`));
}

/** A FlinkJob that has just been made has yet to find out from its journal whether it runs. */
export const knowsItsPast = (job: FlinkJob | undefined): job is FlinkJob =>
  job !== undefined &&
  (Boolean(readableLedgerOf(job)?.stateFolders.length) || conditionOf(job, 'Stalled') !== undefined);

const STATES = { True: 'ready', False: 'progressing', Unknown: 'unknown' } as const;

/** What a FlinkJob or a FlinkSavepoint says of its current spec. */
export function reportOn(resource: FlinkJob | FlinkSavepoint | undefined): Report {
  const [ready, stall] = ['Ready', 'Stalled'].map((type) => conditionOf(resource ?? {}, type));
  if (!resource || ready?.observedGeneration !== resource.metadata.generation)
    return progress('Preparing', 'Waiting for the operator to take the change in.');
  const message = `${resource.kind} ${resource.metadata.name}: ${ready.message}`;
  return { state: stall ? 'stalled' : STATES[ready.status], reason: ready.reason as Reason, message };
}
