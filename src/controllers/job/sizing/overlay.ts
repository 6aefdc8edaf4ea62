/** The sizes that a revision's hosts get: the spec's, unless sizing has laid others over them. */
import type { SizingSpec } from '../../../api/sizing.ts';
import { millisOf } from '../../../api/fields.ts';
import { declaredSettings, selectSettings } from '../../../launch/settings.ts';
import { hostOf } from '../../../ledger/hosting.ts';
import { revisionOf, type Run } from '../../../ledger/job/model.ts';
import type { Revision } from '../../../ledger/revision.ts';
import type { Splits } from '../../../ledger/sizing.ts';
import { MINUTE } from '../../../runtime/clock.ts';
import { digest, sameJson } from '../../../runtime/ids.ts';
import { policyOf } from '../policy.ts';
import type { World } from '../world.ts';

type Known = Pick<World, 'ledger' | 'resource'>;

export interface SizingPolicy extends Pick<SizingSpec, 'maxMemory'> {
  mode: NonNullable<SizingSpec['mode']>;
  window: string;
  windowMs: number;
}

export function sizingOf(world: Known, hash: string): SizingPolicy {
  const { mode = 'advise', window = '24h', maxMemory } = policyOf(world, hash).sizing ?? {};
  return { mode, maxMemory, window, windowMs: Math.max(millisOf(window), MINUTE) };
}

/** Two revisions with the same digest are given the same memory by their specs. */
export const memoryDigest = ({ spec }: Revision): string =>
  digest([spec.cluster, selectSettings(declaredSettings(spec), (key) => /\.(memory|heap)\.|Slots$/.test(key))]);

/** Another revision may need more, so it takes over only sizes that have grown, of which no part is below its spec's. */
export function sizesOf(world: Known, hash: string): Splits | undefined {
  const { revision, applied } = world.ledger.sizing ?? {};
  const wanted = revisionOf(world.ledger, hash);
  if (!applied || wanted.spec.session || sizingOf(world, hash).mode !== 'apply') return undefined;
  if (revision === hash) return applied.splits;
  return applied.inherited?.digest === memoryDigest(wanted) ? applied.inherited.splits : undefined;
}

/** Whether the run's host has other sizes than it is to have. */
export const isMissized = (world: Known, { app, revision }: Run): boolean =>
  !sameJson(hostOf(world.ledger, app)?.origin?.sizes, sizesOf(world, revision));
