import { createHash } from 'node:crypto';
import type { FileSpec } from '../api/host-spec.ts';
import { checkFileSize, type Spool, type Spooled } from '../flink/spool.ts';
import type { Stored } from '../ledger/revision.ts';
import type { Bytes, Source } from '../runtime/bytes.ts';
import { Refused } from '../runtime/problem.ts';
import type { TenantClients } from './tenant-clients.ts';

export interface ArtifactStore {
  clients: TenantClients;
  spool: Spool;
  /** Where the copies go. */
  folder: string;
}

/** A URL's credentials and query may be secret. */
const shown = (uri: string): string => uri.replace(/^(https?:\/\/)(?:[^/]*@)?([^?#]*).*$/is, '$1$2');

async function open(clients: TenantClients, uri: string): Promise<Bytes | undefined> {
  if (/^https?:/i.test(uri)) return clients.download(uri);
  const { hdfs } = clients;
  if (hdfs.qualify(uri) === undefined) {
    throw new Refused(
      'UnsupportedSource',
      `${uri} is neither on this cluster's HDFS nor a URL of one of the tenant's artifactSources.`,
    );
  }
  const status = await hdfs.status(uri);
  if (status?.isFolder) throw new Refused('ArtifactNotFound', `${uri} is a folder, not a file.`);
  checkFileSize(uri, status?.size ?? 0);
  return status && hdfs.open(uri);
}

function checkSha256(what: string, found: string, expected: string | undefined): void {
  if (expected === undefined || expected.toLowerCase() === found) return;
  throw new Refused('ChecksumMismatch', `The SHA-256 of ${what} is ${found}, but the spec expects ${expected}.`);
}

async function fetched<T>(
  { clients, spool }: ArtifactStore,
  from: { uri: string; sha256?: string },
  use: (file: Spooled) => Promise<T>,
): Promise<T> {
  const uri = from.uri.trim();
  const bytes = await open(clients, uri);
  if (bytes === undefined) throw new Refused('ArtifactNotFound', `${shown(uri)} does not exist.`);
  const file = await spool(bytes, shown(uri));
  try {
    checkSha256(shown(uri), file.sha256, from.sha256);
    return await use(file);
  } finally {
    await file.discard();
  }
}

/** Writes a private file, unless it is there, and reads back what YARN needs to localise it. */
export async function put(
  { hdfs }: TenantClients,
  uri: string,
  content: string | Uint8Array | Source,
): Promise<Omit<Stored, 'sha256'>> {
  await hdfs.create(uri, content);
  const status = await hdfs.status(uri);
  if (!status) throw new Refused('StagingFailed', `${uri} was removed while it was being staged.`);
  return { uri, size: status.size, modifiedAt: status.modifiedAt };
}

const keep = async ({ clients, folder }: ArtifactStore, file: Spooled, suffix: string): Promise<Stored> => ({
  ...(await put(clients, `${folder}/${file.sha256}${suffix}`, file)),
  sha256: file.sha256,
});

export function storeJar(
  store: ArtifactStore,
  jar: { uri: string; sha256?: string; entryClass?: string },
): Promise<{ jar: Stored; entryClass: string }> {
  return fetched(store, jar, async (file) => {
    const named = jar.entryClass?.trim() || undefined;
    const manifest = await file.readJar({ entryClass: named });
    const entryClass = named ?? manifest.entryClass;
    if (entryClass) return { jar: await keep(store, file, '.jar'), entryClass };
    throw new Refused(
      'NoEntryClass',
      `The manifest of ${shown(jar.uri)} has neither program-class nor Main-Class. Set job.entryClass.`,
    );
  });
}

/** YARN chooses how to unpack an archive by the end of its name on HDFS, so our copy must keep that. */
export function suffixOf(file: FileSpec): string {
  if (file.as !== 'archive') return '';
  const names = [shown(file.uri?.trim() ?? ''), file.secretKeyRef?.key, file.configMapKeyRef?.key, file.name];
  const suffix = names.map((name) => /\.(zip|jar|tar|tgz|tar\.gz)$/i.exec(name ?? '')?.[0]).find(Boolean);
  if (suffix) return suffix.toLowerCase();
  throw new Refused(
    'InvalidArchive',
    `The archive ${file.name} needs a name or a source that ends in .zip, .jar, .tar, .tgz or .tar.gz.`,
  );
}

export function checksumOf({ name, sha256 }: FileSpec, content: Uint8Array): string {
  const found = createHash('sha256').update(content).digest('hex');
  checkSha256(`the file ${name}`, found, sha256);
  return found;
}

export async function storeContent(
  { clients, folder }: ArtifactStore,
  file: FileSpec,
  content: Uint8Array,
): Promise<Stored> {
  const sha256 = checksumOf(file, content);
  return { ...(await put(clients, `${folder}/${sha256}${suffixOf(file)}`, content)), sha256 };
}

/** Copies the files that have a URI. Those from Secrets and ConfigMaps are read at each launch instead. */
export async function storeFiles(store: ArtifactStore, files: FileSpec[] = []): Promise<Record<string, Stored>> {
  const copies: [string, Stored][] = [];
  for (const file of files) {
    if (file.uri === undefined) continue;
    const suffix = suffixOf(file);
    copies.push([file.name, await fetched(store, { ...file, uri: file.uri }, (bytes) => keep(store, bytes, suffix))]);
  }
  return Object.fromEntries(copies);
}

export const sourceOf = ({ hdfs }: TenantClients, { uri, size }: Stored): Source => ({
  size,
  async open() {
    const bytes = await hdfs.open(uri);
    if (bytes) return bytes;
    throw new Refused('ArtifactNotFound', `The deployed copy ${uri} is gone. Change restartNonce to fetch it again.`);
  },
});
