/** Where a run keeps its checkpoints and savepoints. */
import type { Settings } from '../../../flink/flink.ts';
import { currentName } from '../../../flink/names.ts';
import { filesAt, type TenantClients } from '../../../launch/tenant-clients.ts';
import type { StateFolder } from '../../../ledger/hosting.ts';
import type { Plan } from '../../../ledger/job/model.ts';
import { locationOf, uriOf } from '../../../s3/location.ts';

export const CHECKPOINT_DIR = 'execution.checkpointing.dir';
const SAVEPOINT_DIR = 'execution.checkpointing.savepoint-dir';

const ENTROPY_KEY = 's3.entropy.key';

/** A session that somebody else started may have an older name for it. */
const folderIn = (settings: Settings, wanted: string): string | undefined =>
  Object.entries(settings)
    .find(([key]) => currentName(key) === wanted)?.[1]
    .trim()
    .replace(/\/+$/, '');

/** Flink's S3 plugins put random text in place of this marker for files of state, and nothing for `_metadata`. */
function withoutEntropy(folder: string, { [ENTROPY_KEY]: marker }: Settings): string {
  const place = marker ? locationOf(folder) : undefined;
  if (!marker || !place?.key.includes(marker)) return folder;
  return uriOf({ ...place, key: place.key.replace(marker, '').split('/').filter(Boolean).join('/') });
}

/**
 * Savepoints only go where the operator can list them. Without a `savepoint-dir`, they follow the checkpoints to an
 * object store, so that the job's state does not depend on this cluster.
 */
export function snapshotFolders(
  clients: TenantClients,
  stateFolder: StateFolder,
  settings: { ofJob: Settings; ofHost: Settings },
): Pick<Plan, 'checkpointDir' | 'entropyDir' | 'savepointDir'> {
  const declared = folderIn(settings.ofJob, CHECKPOINT_DIR) ?? `${stateFolder.folder}/checkpoints`;
  const checkpointDir = withoutEntropy(declared, settings.ofHost);
  const named = withoutEntropy(folderIn(settings.ofHost, SAVEPOINT_DIR) ?? '', settings.ofHost);
  const savepointDir =
    filesAt(clients, named)?.qualify(named) ?? clients.objects.qualify(`${checkpointDir}/savepoints`);
  return { checkpointDir, savepointDir, ...(declared !== checkpointDir && { entropyDir: declared }) };
}
