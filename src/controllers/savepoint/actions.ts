import type { FlinkSavepoint } from '../../api/flink-savepoint.ts';
import { sameSpec } from '../../api/resource.ts';
import { formatFor } from '../../flink/savepoint-format.ts';
import { keyOf } from '../../kube/store.ts';
import type { Request } from '../../ledger/savepoint.ts';
import { jobKeyOf } from '../../snapshots/catalogue.ts';
import { requireSnapshotStore } from '../../snapshots/store.ts';
import type { Action } from '../loop/step.ts';
import { jobsNeeding } from './needs.ts';

export const triggerKey = (request: Request): string => `savepoint:${request.trigger}`;

export const trigger = ({ spec }: FlinkSavepoint, request: Request, address: string): Action<void> => ({
  key: triggerKey(request),
  changes: 'anything',
  async run(ctx) {
    const flink = (await ctx.clients(request.cluster)).flink(address);
    await flink.triggerSavepoint(request.run, {
      trigger: request.trigger,
      folder: request.folder,
      format: await formatFor(flink, request.run, spec.formatType),
    });
  },
});

/** Removes the folder that we chose, and never a path that a JobManager reported. */
export const dispose = (resource: FlinkSavepoint, request: Request): Action<void> => ({
  key: `dispose:${resource.metadata.generation}`,
  changes: 'anything',
  async run(ctx) {
    const { jobs } = ctx.context;
    const store = requireSnapshotStore(await ctx.clients(request.cluster), request.folder);
    // One commit may both name a savepoint and delete it, and the watch of jobs may be the slower.
    await jobs.fetch(jobKeyOf(resource));
    await ctx.confirm((fresh) => sameSpec(fresh, resource) && jobsNeeding(request, jobs.list()).length === 0);
    await store.remove(request.folder);
  },
});

/** The resource is about to go, so its status is no place to say this. */
export const leave = (resource: FlinkSavepoint, { folder }: Request, why: string): Action<void> => ({
  key: 'leave',
  changes: 'unrecorded',
  async run({ context: { core, log } }) {
    log.warn('Savepoint not disposed', { key: keyOf(resource), folder, error: why });
    core.emit(resource, { type: 'Warning', reason: 'NotDisposed', message: `The files stay in ${folder}. ${why}` });
  },
});
