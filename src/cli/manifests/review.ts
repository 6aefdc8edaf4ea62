/** All that can be known of manifests with no cluster: the API server's checks, then the operator's. */
import type { FlinkJob } from '../../api/flink-job.ts';
import type { FlinkSession } from '../../api/flink-session.ts';
import type { Resource } from '../../api/resource.ts';
import type { YarnCluster } from '../../api/yarn-cluster.ts';
import { currentName } from '../../flink/names.ts';
import { resolveSettings } from '../../launch/settings.ts';
import { keyOf } from '../../kube/store.ts';
import { Failure, Refused } from '../../runtime/problem.ts';
import { count, harmless, remark } from '../terminal.ts';
import { admit } from './admit.ts';
import { offlineContext, placeholderCluster } from './offline.ts';
import { type Manifest, type Mistake, type Path, type Reading } from './read.ts';
import { type Rendering, rehearseJob, rehearseSession } from './rehearse.ts';

export interface Admitted {
  manifest: Manifest;
  resource: Resource;
}

export interface Reviewed extends Admitted {
  rendering?: Rendering;
  /** The YarnCluster that it names, if that is not among the files. */
  lacks?: string;
}

export const titleOf = (resource: Resource): string => `${resource.kind} ${keyOf(resource)}`;

/** Refuses files that hold nothing of ours, since a check of nothing would pass. */
export function admitAll({ manifests, mistakes }: Reading, namespace: string): [Admitted[], Mistake[]] {
  const outcomes = manifests.map((manifest) => ({ manifest, ...admit(manifest, namespace) }));
  const admitted = outcomes.flatMap(({ manifest, resource }) => (resource ? [{ manifest, resource }] : []));
  const all = [...mistakes, ...outcomes.flatMap((outcome) => outcome.mistakes)];
  if (admitted.length + all.length > 0) return [admitted, all];
  throw new Refused('NoManifests', 'The files hold no FlinkJob, FlinkSession, FlinkSavepoint or YarnCluster.');
}

/** Each field, with the words by which a message could mean it. */
function* mentions(value: unknown, path: Path): Iterable<[string, Path]> {
  const steps = path.slice(1).map(String);
  const option = steps.slice(steps.indexOf('flinkConfiguration') + 1).join('.');
  for (const word of [steps.join('.'), option, currentName(option)]) yield [word, path];
  if (typeof value === 'string' && value.length > 2) yield [value.trim(), path];
  if (typeof value !== 'object' || value === null) return;
  for (const [key, field] of Object.entries(value))
    yield* mentions(field, [...path, Array.isArray(value) ? +key : key]);
}

/** The operator's refusals are worded for status, and name what they are about. The longest match is the field. */
function locate({ manifest }: Admitted, { message }: Failure): Mistake {
  const named = [...mentions(manifest.value.spec, ['spec'])].filter(([word]) =>
    message.toLowerCase().includes(word.toLowerCase()),
  );
  const [[, path] = ['', ['spec']]] = named.sort(([a], [b]) => b.length - a.length);
  return { ...manifest.placeOf(path), message };
}

async function checkCluster(cluster: YarnCluster, manifests: Manifest[]): Promise<void> {
  for (const tenant of cluster.spec.tenants) {
    const alone = { ...cluster, spec: { ...cluster.spec, tenants: [{ ...tenant, namespaces: ['*'] }] } };
    const clients = await offlineContext(alone, manifests).tenants.get(cluster.metadata.name, '');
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

export async function review(reading: Reading, namespace = 'default'): Promise<[Reviewed[], Mistake[]]> {
  const [admitted, mistakes] = admitAll(reading, namespace);
  const clusters = admitted.flatMap(({ resource }) =>
    resource.kind === 'YarnCluster' ? [resource as YarnCluster] : [],
  );
  const reviewed: Reviewed[] = [];
  for (const item of admitted) {
    try {
      reviewed.push(await rehearsed(item, clusters, reading.manifests));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      mistakes.push(locate(item, error));
    }
  }
  return [reviewed, mistakes];
}

/** In the form that editors and CI systems turn into links. */
export function refuseAny(mistakes: Mistake[]): void {
  for (const { file, line, column, message } of mistakes) remark(harmless(`${file}:${line}:${column}: ${message}`));
  if (mistakes.length > 0) throw new Refused('Invalid', `${count(mistakes.length, 'mistake')} to fix.`);
}

export const lackingIn = (reviewed: Reviewed[]): string[] => [...new Set(reviewed.flatMap(({ lacks }) => lacks ?? []))];
