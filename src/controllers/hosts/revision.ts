import { type HostSpec, hostSpec } from '../../api/host-spec.ts';
import { type ArtifactStore, storeFiles } from '../../launch/artifacts.ts';
import { pickDistribution } from '../../launch/distribution.ts';
import { declaredSettings } from '../../launch/settings.ts';
import type { TenantClients } from '../../launch/tenant-clients.ts';
import { type HostingLedger, workFolder } from '../../ledger/hosting.ts';
import type { HostRevision } from '../../ledger/revision.ts';
import { sameJson } from '../../runtime/ids.ts';
import { bestEffort } from '../../runtime/observation.ts';
import { Refused } from '../../runtime/problem.ts';
import type { ActionContext } from '../loop/step.ts';

/** What is left out of `spec` is taken from the revision, so dropping a nonce or adding a right checksum changes nothing. */
export const hostEssence = (spec: HostSpec, revision: HostRevision): unknown => ({
  cluster: spec.cluster,
  distribution: spec.flinkVersion ?? revision.distribution,
  restartNonce: spec.restartNonce ?? revision.spec.restartNonce,
  settings: declaredSettings(spec),
  secrets: spec.flinkConfigurationFrom ?? [],
  logging: spec.logConfiguration ?? {},
  yarn: spec.yarn ?? {},
  files: (spec.files ?? []).map((file) => ({
    ...file,
    sha256: file.sha256?.toLowerCase() ?? revision.files[file.name]?.sha256,
  })),
});

/**
 * Whether a spec asks for nothing but what a revision has. Both sides are worked out afresh, so that neither another
 * spelling nor a later operator's new defaults count as a change.
 */
export function isSame<S, R extends { spec: S }>(
  essence: (spec: S, revision: R) => unknown,
  spec: S,
  revision: R,
): boolean {
  try {
    return sameJson(essence(spec, revision), essence(revision.spec, revision));
  } catch (error) {
    if (error instanceof Refused) return false;
    throw error;
  }
}

/** A ledger may hold five revisions at once, and etcd takes no more than 1.5 MiB for the whole resource. */
const LARGEST_REVISION_KIB = 128;

function bounded<T>(revision: T): T {
  if (Buffer.byteLength(JSON.stringify(revision)) <= LARGEST_REVISION_KIB * 1024) return revision;
  throw new Refused(
    'SpecTooLarge',
    `The arguments, settings and list of files take more than ${LARGEST_REVISION_KIB} KiB. Put long texts in a file, under files.`,
  );
}

/** Lends a fresh folder for a revision's files, and removes it again if `fill` fails. */
export async function withArtifactStore<T>(
  ctx: ActionContext,
  clients: TenantClients,
  ledger: HostingLedger,
  fill: (store: ArtifactStore) => Promise<T>,
): Promise<T> {
  const [home] = ledger.homes;
  if (!home) throw new Error('A revision needs a home');
  const folder = `${workFolder(ledger, home)}/files/${ctx.context.ids()}`;
  try {
    return bounded(await fill({ clients, spool: ctx.context.spool, folder }));
  } catch (error) {
    // A spec that is refused is tried again and again, which should write nothing.
    if (await bestEffort(clients.hdfs.status(folder))) await bestEffort(clients.hdfs.remove(folder));
    throw error;
  }
}

/** A spec that names no Flink version keeps the one that it had, if the cluster has that. */
export async function pinHost(
  store: ArtifactStore,
  spec: HostSpec,
  previous: HostRevision | undefined,
): Promise<HostRevision> {
  const { cluster } = store.clients;
  declaredSettings(bounded(spec));
  const kept = cluster.spec.distributions.find(({ name }) => name === previous?.distribution);
  const pinned =
    spec.flinkVersion ?? (previous?.spec.cluster === spec.cluster ? previous.distribution || undefined : kept?.name);
  return {
    spec: { ...hostSpec.parse(spec), restartNonce: spec.restartNonce ?? previous?.spec.restartNonce },
    distribution: pickDistribution(cluster, pinned).name,
    files: await storeFiles(store, spec.files),
    folder: store.folder,
  };
}

/** Removes the copies of files that no revision in the ledger needs, those of interrupted fetches included. */
export async function pruneFiles(ctx: ActionContext, ledger: HostingLedger, needed: HostRevision[]): Promise<void> {
  const { generation } = ctx.resource.metadata;
  for (const home of ledger.homes.filter(({ cluster }) => ctx.context.clusters.get(cluster))) {
    const { hdfs } = await ctx.clients(home.cluster);
    const files = `${workFolder(ledger, home)}/files`;
    const folders = ((await hdfs.list(files)) ?? []).map(({ name }) => `${files}/${name}`);
    const unneeded = folders.filter((folder) => !needed.some((revision) => revision.folder === folder));
    // A folder that was listed before the spec changed cannot be one that the new spec is being fetched into.
    if (unneeded.length > 0) await ctx.confirm(({ metadata }) => metadata.generation === generation);
    for (const folder of unneeded) await hdfs.remove(folder);
  }
}
