import { KINDS } from '../api/crds.ts';
import type { Resource } from '../api/resource.ts';
import { sameJson } from '../runtime/ids.ts';
import { isRecord } from './read.ts';
import type { Admitted } from './review.ts';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** A field that the manifest has never set, as after `suspend`, keeps its value; one that it has dropped goes. */
export function merged(live: unknown, before: unknown, now: unknown): unknown {
  if (now === null || (now === undefined && before !== undefined)) return undefined;
  if (!isRecord(now) || !isRecord(live)) return now ?? live;
  const earlier = isRecord(before) ? before : {};
  const fields = Object.keys({ ...live, ...now }).map((key) => [key, merged(live[key], earlier[key], now[key])]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

/** A server-side apply leaves no record of the last manifest. It is then taken to have set all but `job.state`. */
function lastApplied({ metadata, spec }: Resource): { spec?: unknown; metadata?: { annotations?: unknown } } {
  const recorded = metadata.annotations?.[LAST_APPLIED];
  if (recorded) return JSON.parse(recorded) as object;
  return { spec: isRecord(spec) && isRecord(spec.job) ? { ...spec, job: { ...spec.job, state: undefined } } : spec };
}

/** The resource as it would be after `kubectl apply`. */
export function applied<R extends Resource>({ manifest, resource }: Admitted, live: R | undefined): R {
  if (!live) return resource as R;
  const before = lastApplied(live);
  const schema = KINDS.find(({ kind }) => kind === live.kind)?.spec;
  const spec = schema?.safeParse(merged(live.spec, before.spec, manifest.value.spec ?? {})).data ?? resource.spec;
  const annotations = merged(
    live.metadata.annotations,
    before.metadata?.annotations,
    resource.metadata.annotations ?? {},
  );
  const generation = live.metadata.generation + Number(!sameJson(spec, live.spec));
  return { ...live, spec, metadata: { ...live.metadata, annotations, generation } };
}
