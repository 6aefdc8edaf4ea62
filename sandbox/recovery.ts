/** A lone ResourceManager that remembers its applications through a restart. */
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from './command.ts';
import { restartDaemon } from './daemons.ts';
import type { Sites } from './hadoop-config.ts';
import type { Home } from './state.ts';

/** For `adjustHadoop`. The store's default place is under hadoop.tmp.dir, but on the default file system. */
export function withRecovery(sites: Sites): Sites {
  const recovery = {
    'yarn.resourcemanager.recovery.enabled': true,
    'yarn.resourcemanager.store.class': 'org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore',
    'yarn.resourcemanager.fs.state-store.uri': `file://${sites['core-site']['hadoop.tmp.dir']}/rm-state`,
    'yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms': 1000,
  };
  return { ...sites, 'yarn-site': { ...sites['yarn-site'], ...recovery } };
}

/**
 * Restarts the ResourceManager, and keeps it loading its state until the returned function is called, as the many
 * applications of a large cluster do. It reads each file in an application's folder, and a named pipe makes it wait.
 */
export async function restartIntoLoading(home: Home, applicationId: string): Promise<() => Promise<void>> {
  const pipe = join(home.dir, 'data/tmp/rm-state/FSRMStateRoot/RMAppRoot', applicationId, 'pipe');
  await run('mkfifo', [pipe]);
  await restartDaemon(home, 'resourcemanager');
  return async () => {
    await writeFile(pipe, '');
    await rm(pipe);
  };
}
