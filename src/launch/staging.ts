import type { LocalResource, Submission } from '../hadoop/yarn.ts';
import type { Stored } from '../ledger/revision.ts';
import { put, type Shipped } from './artifacts.ts';
import type { Blueprint } from './blueprint.ts';
import { filesOf, type Launch, stagingFolder, submission } from './launch-context.ts';
import { grant } from './lease.ts';
import type { TenantClients } from './tenant-clients.ts';

const resourceOf = ({ as }: Shipped, { uri, size, modifiedAt }: Omit<Stored, 'sha256'>): LocalResource => ({
  uri,
  size,
  timestamp: modifiedAt,
  type: as === 'archive' ? 'ARCHIVE' : 'FILE',
  visibility: 'APPLICATION',
});

const uriOf = (launch: Launch, key: string, suffix: string): string => `${stagingFolder(launch)}/${key}${suffix}`;

export const urisOf = ({ localResources }: Submission): string[] => Object.values(localResources).map(({ uri }) => uri);

/** Writes the host's small files to its own folder. The submission is void once that folder is removed. */
export async function stage(clients: TenantClients, blueprint: Blueprint, launch: Launch): Promise<Submission> {
  const write = async (file: Shipped): Promise<[string, LocalResource]> => {
    const { key, source } = file;
    const copy = 'content' in source ? await put(clients, uriOf(launch, key, source.suffix), source.content) : source;
    return [key, resourceOf(file, copy)];
  };
  const [resources] = await Promise.all([
    Promise.all(filesOf(blueprint, launch).map(write)),
    launch.lease && grant(clients.hdfs, launch.lease),
  ]);
  const staged = submission(blueprint, launch, Object.fromEntries(resources));
  return clients.kerberos ? { ...staged, tokens: await clients.kerberos.tokens.issue(urisOf(staged)) } : staged;
}

/** The submission that `stage` would give, with nothing written. It refuses whatever `stage` would. */
export function rehearse(blueprint: Blueprint, launch: Launch): Submission {
  const resources = filesOf(blueprint, launch).map((file): [string, LocalResource] => {
    const { key, source } = file;
    const copy = 'content' in source ? { uri: uriOf(launch, key, source.suffix), size: 0, modifiedAt: 0 } : source;
    return [key, resourceOf(file, copy)];
  });
  return submission(blueprint, launch, Object.fromEntries(resources));
}
