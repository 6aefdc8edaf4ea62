/** All that can be known of manifests with no cluster: the API server's checks, then the operator's. */
import { nameOfSide } from '../api/flink-blue-green-job.ts';
import type { FlinkJob } from '../api/flink-job.ts';
import type { FlinkSession } from '../api/flink-session.ts';
import type { Resource } from '../api/resource.ts';
import type { YarnCluster } from '../api/yarn-cluster.ts';
import { remarksOnJob } from '../controllers/job/script.ts';
import { remarksOnCluster } from '../controllers/remarks.ts';
import { isBlueGreen } from '../inspect/summary.ts';
import { requireExactNumbers } from '../launch/exact-numbers.ts';
import { remarksOn } from '../launch/remarks.ts';
import { resolveSettings } from '../launch/settings.ts';
import { keyOf } from '../kube/store.ts';
import { Failure, Refused } from '../runtime/problem.ts';
import { admit } from './admit.ts';
import { fieldMeantBy, without } from './fields.ts';
import { configMapIn, offlineContext, placeholderCluster } from './offline.ts';
import type { Mistake, Place } from './mistakes.ts';
import type { Manifest, Path, Reading } from './read.ts';
import { type Rendering, rehearseJob, rehearseSession } from './rehearse.ts';

export interface Admitted {
  manifest: Manifest;
  resource: Resource;
}

export interface Reviewed extends Admitted {
  rendering?: Rendering;
  /** The YarnCluster that it names, if that is not among the files. */
  lacks?: string;
  /** What is accepted, but will not do what its author expects. */
  remarks?: Mistake[];
}

export const titleOf = (resource: Resource): string => `${resource.kind} ${keyOf(resource)}`;

/** Refuses files that hold nothing of ours, since a check of nothing would pass. */
export function admitAll({ manifests, mistakes }: Reading, namespace: string): [Admitted[], Mistake[]] {
  const outcomes = manifests.map((manifest) => ({ manifest, ...admit(manifest, namespace) }));
  const admitted = outcomes.flatMap(({ manifest, resource }) => (resource ? [{ manifest, resource }] : []));
  const all = [...mistakes, ...outcomes.flatMap((outcome) => outcome.mistakes)];
  if (admitted.length + all.length > 0) return [admitted, all];
  throw new Refused(
    'NoManifests',
    'The files hold no FlinkJob, FlinkBlueGreenJob, FlinkSession, FlinkSavepoint, FlinkRollout or YarnCluster.',
  );
}

/** Fields that nothing else depends on, so that the rest can be checked without them. */
const SEPARABLE = /^(flinkConfiguration|logConfiguration|flinkVersion|jobManager|taskManager|yarn|savepoints)$/;
const MOST_ROUNDS = 100;

async function checkCluster(cluster: YarnCluster, manifests: Manifest[]): Promise<void> {
  for (const tenant of cluster.spec.tenants) {
    const alone = { ...cluster, spec: { ...cluster.spec, tenants: [{ ...tenant, namespaces: ['*'] }] } };
    const clients = await offlineContext(alone, manifests).tenants.get(cluster.metadata.name, '');
    requireExactNumbers(clients);
    await resolveSettings(clients, { namespace: '', read: async () => undefined }, []);
  }
}

async function rehearsed(item: Admitted, clusters: YarnCluster[], manifests: Manifest[]): Promise<Reviewed> {
  if (item.resource.kind === 'YarnCluster') await checkCluster(item.resource as YarnCluster, manifests);
  if (item.resource.kind !== 'FlinkJob' && item.resource.kind !== 'FlinkSession') return item;
  const resource = item.resource as FlinkJob | FlinkSession;
  const name = resource.spec.cluster;
  const given = clusters.find(({ metadata }) => metadata.name === name);
  const cluster = given ?? placeholderCluster(name, item.manifest.sourceOf(['spec', 'flinkVersion']));
  const context = offlineContext(cluster, manifests, resource);
  const rendering = await (resource.kind === 'FlinkJob'
    ? rehearseJob(context, resource as FlinkJob)
    : rehearseSession(context, resource));
  return { ...item, rendering, lacks: given ? undefined : name };
}

function remarksOf({ manifest, resource }: Admitted, manifests: Manifest[]): Mistake[] {
  const ofJob = ({ spec }: FlinkJob): string[] => {
    const { name, key = '' } = spec.job.sql?.configMapKeyRef ?? {};
    const script = name && configMapIn(manifests, name)?.entries[key];
    return remarksOnJob(spec, script ? Buffer.from(script).toString() : undefined);
  };
  const byKind: Record<string, () => string[]> = {
    FlinkJob: () => ofJob(resource as FlinkJob),
    FlinkSession: () => remarksOn((resource as FlinkSession).spec),
    YarnCluster: () => remarksOnCluster(resource as YarnCluster),
  };
  // A remark starts with what it is about, and goes on to other fields.
  const placeOf = (message: string): Place => manifest.placeOf(fieldMeantBy(manifest, message.replace(/ .*/s, '')));
  return (byKind[resource.kind]?.() ?? []).slice(0, MOST_ROUNDS).map((message) => ({ ...placeOf(message), message }));
}

/** The operator stops at the first mistake. So the field of each is taken out, and the rest is tried again. */
async function mistakesOf(
  item: Admitted,
  attempt: (item: Admitted) => Promise<unknown>,
  first: unknown,
): Promise<Mistake[]> {
  const mistakes = new Map<string, Mistake>();
  let [{ manifest }, error] = [item, first];
  while (error instanceof Failure && !mistakes.has(error.message) && mistakes.size < MOST_ROUNDS) {
    const path = fieldMeantBy(manifest, error.message);
    mistakes.set(error.message, { ...manifest.placeOf(path), message: error.message });
    manifest = without(manifest, [path]);
    const resource =
      SEPARABLE.test(String(path[1])) && admit(manifest, item.resource.metadata.namespace ?? '').resource;
    error = resource
      ? await attempt({ manifest, resource }).then(
          () => undefined,
          (next: unknown) => next,
        )
      : undefined;
  }
  if (error !== undefined && !(error instanceof Failure)) throw error;
  return [...mistakes.values()];
}

/** A manifest that the API server would refuse, without the fields that it would refuse. */
function restOf(whole: Manifest, namespace: string): Admitted[] {
  const { paths } = admit(whole, namespace);
  const manifest = paths && !paths.some(([, field]) => field === 'files') && without(whole, paths);
  const resource = manifest && admit(manifest, namespace).resource;
  return manifest && resource ? [{ manifest, resource }] : [];
}

/** A template is checked as the FlinkJob that it makes first. */
function asJob({ manifest, resource }: Admitted): Admitted {
  if (!isBlueGreen(resource)) return { manifest, resource };
  const { template } = manifest.value.spec as { template: { spec: unknown } };
  const inTemplate = ([first, ...rest]: Path): Path => (first === 'spec' ? ['spec', 'template', 'spec', ...rest] : []);
  const metadata = { ...resource.metadata, name: nameOfSide(resource.metadata.name, 'blue') };
  return {
    manifest: {
      value: { ...manifest.value, kind: 'FlinkJob', spec: template.spec },
      placeOf: (path) => manifest.placeOf(inTemplate(path)),
      sourceOf: (path) => manifest.sourceOf(inTemplate(path)),
    },
    resource: { ...resource, kind: 'FlinkJob', metadata, spec: resource.spec.template.spec },
  };
}

export async function review(reading: Reading, namespace = 'default'): Promise<[Reviewed[], Mistake[]]> {
  const [admitted, mistakes] = admitAll(reading, namespace);
  const clusters = admitted.flatMap(({ resource }) =>
    resource.kind === 'YarnCluster' ? [resource as YarnCluster] : [],
  );
  const attempt = (item: Admitted): Promise<Reviewed> => rehearsed(item, clusters, reading.manifests);
  const partial = mistakes.length > 0 ? reading.manifests.flatMap((each) => restOf(each, namespace)) : [];
  const reviewed: Reviewed[] = [];
  for (const item of [...admitted, ...partial]) {
    const checked = asJob(item);
    try {
      const valid = await attempt(checked);
      if (!partial.includes(item)) reviewed.push({ ...valid, ...item, remarks: remarksOf(checked, reading.manifests) });
    } catch (error) {
      mistakes.push(...(await mistakesOf(checked, attempt, error)));
    }
  }
  return [reviewed, mistakes];
}

export const lackingIn = (reviewed: Reviewed[]): string[] => [...new Set(reviewed.flatMap(({ lacks }) => lacks ?? []))];
