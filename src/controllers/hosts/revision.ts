import { millisOf } from '../../api/fields.ts';
import { type FileSpec, type HostSpec, hostSpec } from '../../api/host-spec.ts';
import { sameSpec } from '../../api/resource.ts';
import { type ArtifactStore, hasName, storeFile } from '../../launch/artifacts.ts';
import { pickDistribution } from '../../launch/distribution.ts';
import { requireExactNumbers } from '../../launch/exact-numbers.ts';
import { copiedFiles, listFiles, plainFilesOf } from '../../launch/folders.ts';
import { declaredSettings } from '../../launch/settings.ts';
import type { TenantClients } from '../../launch/tenant-clients.ts';
import { refuseUnworkable } from '../../launch/unworkable.ts';
import { type HostingLedger, workFolder } from '../../ledger/hosting.ts';
import type { HostRevision, Stored } from '../../ledger/revision.ts';
import { sameJson } from '../../runtime/ids.ts';
import { bestEffort } from '../../runtime/observation.ts';
import { Refused } from '../../runtime/problem.ts';
import { type Action, type ActionContext, failureOf } from '../loop/step.ts';
import { cleanUpOn, isDisowned } from './former-clusters.ts';
import type { HostingWorld } from './world.ts';

/** What is left out of `spec` is taken from the revision, so dropping a nonce or adding a right checksum changes nothing. */
export const normalisedHost = (spec: HostSpec, revision: HostRevision): unknown => ({
  cluster: spec.cluster,
  distribution: spec.flinkVersion ?? revision.distribution,
  restartNonce: spec.restartNonce ?? revision.spec.restartNonce,
  settings: declaredSettings(spec),
  secrets: spec.flinkConfigurationFrom ?? [],
  logging: spec.logConfiguration ?? {},
  yarn: spec.yarn ?? {},
  takeoverAfter: spec.recovery?.takeoverAfter && millisOf(spec.recovery.takeoverAfter),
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
  normalised: (spec: S, revision: R) => unknown,
  spec: S,
  revision: R,
): boolean {
  try {
    return sameJson(normalised(spec, revision), normalised(revision.spec, revision));
  } catch (error) {
    if (error instanceof Refused) return false;
    throw error;
  }
}

/** A ledger may hold six revisions at once, and etcd takes no more than 1.5 MiB for the whole resource. */
const LARGEST_REVISION_KIB = 128;

function bounded<T>(revision: T): T {
  if (Buffer.byteLength(JSON.stringify(revision)) <= LARGEST_REVISION_KIB * 1024) return revision;
  throw new Refused(
    'SpecTooLarge',
    `The arguments, settings and list of files take more than ${LARGEST_REVISION_KIB} KiB. Put long texts in a file, under files.`,
  );
}

export const artifactStoreOf = (
  { context, references }: ActionContext,
  clients: TenantClients,
  folder: string,
): ArtifactStore => ({
  clients,
  references,
  folder,
  spool: context.spool,
});

/** Fills a fresh folder with a revision's files, and removes it again if `fill` fails. */
export const resolving = <T>(
  world: HostingWorld,
  key: string,
  fill: (store: ArtifactStore) => Promise<T>,
): Action<T> => ({
  key,
  changes: 'unrecorded',
  isBookkeeping: () => true,
  async run(ctx) {
    const { ledger, resource } = world;
    const [stateFolder] = ledger.stateFolders;
    if (!stateFolder) throw new Error('A revision needs a state folder');
    const clients = await ctx.clients(resource.spec.cluster);
    const former = ledger.stateFolders.find(({ cluster }) => cluster !== resource.spec.cluster);
    const store: ArtifactStore = {
      ...artifactStoreOf(ctx, clients, `${workFolder(ledger, stateFolder)}/files/${ctx.context.ids()}`),
      formerClients: former && (() => ctx.clients(former.cluster)),
    };
    // A spec that has failed is tried again and again, which should write nothing.
    if (failureOf(world, { key })) bounded(await fill({ ...store, isDryRun: true }));
    try {
      return bounded(await fill(store));
    } catch (error) {
      if (await bestEffort(clients.hdfs.status(store.folder))) await bestEffort(clients.hdfs.remove(store.folder));
      throw error;
    }
  },
});

/** The revisions whose bytes a new one keeps. Only another source, checksum or `restartNonce` asks for new bytes. */
export const keptBy = <R extends HostRevision>({ restartNonce }: HostSpec, deployed: (R | undefined)[]): R[] =>
  deployed.filter(
    (each): each is R => each !== undefined && (restartNonce ?? each.spec.restartNonce) === each.spec.restartNonce,
  );

export const hasChecksum = (copy: Stored | undefined, sha256: string | undefined): copy is Stored =>
  copy !== undefined && (sha256?.toLowerCase() ?? copy.sha256) === copy.sha256;

const hasSameSource = (one: FileSpec, other: FileSpec): boolean =>
  sameJson(one.uri?.trim() ?? one.configMapKeyRef, other.uri?.trim() ?? other.configMapKeyRef);

/** Copies the files, each from the copy that is deployed if there is one. */
export async function storeFiles(
  store: ArtifactStore,
  files: FileSpec[],
  kept: HostRevision[],
): Promise<Record<string, Stored>> {
  const deployed = kept.flatMap((revision) => plainFilesOf(revision).map((old) => ({ old, copies: revision.files })));
  const copies: [string, Stored][] = [];
  for (const file of files) {
    const candidates = deployed
      .filter(({ old }) => hasSameSource(old, file))
      .map(({ old, copies }) => copies[old.name]);
    const copy = candidates.find((each) => hasChecksum(each, file.sha256));
    copies.push([file.name, await storeFile(store, file, copy)]);
  }
  return Object.fromEntries(copies);
}

/** A source that is deployed is not looked at again, so a folder keeps the files that it had then. */
async function withFoldersListed(
  { clients }: ArtifactStore,
  files: FileSpec[],
  kept: HostRevision[],
): Promise<FileSpec[]> {
  const deployed = kept.flatMap(({ spec, files: copies }) => (spec.files ?? []).map((old) => ({ old, copies })));
  const listed: FileSpec[] = [];
  for (const file of files) {
    const same = deployed.find(({ old }) => hasSameSource(old, file));
    const inside = same ? copiedFiles(file, same.copies, same.old.name) : await listFiles(clients, file);
    listed.push(...(inside.length > 0 ? inside : [file]));
  }
  return listed;
}

/**
 * Copies the files that have a URI; those from Secrets and ConfigMaps are read at each launch instead. A spec that names
 * no Flink version keeps the one that it had, if the cluster has that. `deployed` has the last revision first.
 */
export async function pinHost(
  store: ArtifactStore,
  spec: HostSpec,
  deployed: (HostRevision | undefined)[],
): Promise<HostRevision> {
  const { cluster } = store.clients;
  const [previous] = deployed;
  declaredSettings(bounded(spec));
  requireExactNumbers(store.clients, spec, previous?.spec);
  const kept = cluster.spec.distributions.find(({ name }) => name === previous?.distribution);
  const pinned =
    spec.flinkVersion ?? (previous?.spec.cluster === spec.cluster ? previous.distribution || undefined : kept?.name);
  const distribution = pickDistribution(cluster, pinned);
  await refuseUnworkable(store.clients, spec, distribution);
  const withUri = (spec.files ?? []).filter(({ uri }) => uri !== undefined);
  const copied = keptBy(spec, deployed);
  return {
    spec: { ...hostSpec.parse(spec), restartNonce: spec.restartNonce ?? previous?.spec.restartNonce },
    distribution: distribution.name,
    files: await storeFiles(store, await withFoldersListed(store, withUri, copied), copied),
    folder: store.folder,
  };
}

/** Makes a copy again if somebody has removed it. It gets its old time too, without which YARN would not hand it to a container. */
export async function restore(
  ctx: ActionContext,
  { clients: { hdfs } }: ArtifactStore,
  copy: Stored,
  storeAgain: () => Promise<unknown>,
): Promise<void> {
  const status = await hdfs.status(copy.uri);
  if (status?.modifiedAt === copy.modifiedAt) return;
  // Another leader may have removed it, after an edit or a deletion.
  await ctx.confirm((fresh) => sameSpec(fresh, ctx.resource));
  if (!status) await storeAgain();
  await hdfs.setModifiedAt(copy.uri, copy.modifiedAt);
}

export async function restoreFiles(ctx: ActionContext, store: ArtifactStore, revision: HostRevision): Promise<void> {
  const { files } = revision;
  for (const file of plainFilesOf(revision)) {
    const copy = Object.hasOwn(files, file.name) ? files[file.name] : undefined;
    const named = copy && hasName(copy, file.name) ? [file.name] : [];
    if (copy) await restore(ctx, store, copy, () => storeFile({ ...store, named }, file, copy));
  }
}

async function pruneFilesIn(
  ctx: ActionContext,
  { hdfs }: TenantClients,
  files: string,
  needed: HostRevision[],
): Promise<void> {
  const folders = ((await hdfs.list(files)) ?? []).map(({ name }) => `${files}/${name}`);
  const unneeded = folders.filter((folder) => !needed.some((revision) => revision.folder === folder));
  // A folder that was listed before the spec changed cannot be one that the new spec is being fetched into.
  if (unneeded.length > 0) await ctx.confirm((fresh) => sameSpec(fresh, ctx.resource));
  for (const folder of unneeded) await hdfs.remove(folder);
}

/**
 * Removes the copies of files that no revision in the ledger needs, those of interrupted fetches and deletions included.
 * Gives the former clusters to forget: those that are no longer ours to use, and that no revision names.
 */
export async function pruneFiles(ctx: ActionContext, ledger: HostingLedger, needed: HostRevision[]): Promise<string[]> {
  const toForget: string[] = [];
  for (const stateFolder of ledger.stateFolders) {
    const files = `${workFolder(ledger, stateFolder)}/files`;
    const failure = await cleanUpOn(ctx, ledger, stateFolder.cluster, async (clients) => {
      for (const lineageId of ledger.formerLineageIds ?? [])
        await clients.hdfs.remove(workFolder({ lineageId }, stateFolder));
      await pruneFilesIn(ctx, clients, files, needed);
    });
    if (failure && isDisowned(failure) && needed.every(({ spec }) => spec.cluster !== stateFolder.cluster))
      toForget.push(stateFolder.cluster);
  }
  return toForget;
}
