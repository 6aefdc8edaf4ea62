/** What a cluster with ZooKeeper high availability keeps outside its own folder. Only a clean shutdown removes that. */
import type { Flink, Settings } from '../flink/flink.ts';
import { callJava, EMPTY_JAR } from '../flink/java.ts';
import type { Host } from '../ledger/host.ts';
import { sourceFrom } from '../runtime/bytes.ts';

/** A JobManager can report any text as a setting, and this one goes into the ledger. */
const LONGEST_PATH = 1024;

/** Nothing unless the cluster uses ZooKeeper under its application's id. Any other id may be used again. */
export function zooKeeperOf(settings: Settings, app: string): Host['zooKeeper'] {
  const isUsed = settings['high-availability.type']?.trim().toLowerCase() === 'zookeeper';
  if (!isUsed || (settings['high-availability.cluster-id'] ?? app) !== app) return undefined;
  const storageDir = settings['high-availability.storageDir']?.trim().replace(/\/+$/, '');
  return storageDir && storageDir.length <= LONGEST_PATH ? { storageDir } : {};
}

const JAR = 'flinkyarn-znodes.jar';

/** The operator speaks only HTTP, so a JobManager that uses the same ZooKeeper removes the znodes of these applications. */
export async function removeZnodes(flink: Flink, apps: string[]): Promise<void> {
  const known = (await flink.jars()).find(({ name }) => name === JAR);
  const jar = known?.id ?? (await flink.uploadJar(JAR, sourceFrom(EMPTY_JAR)));
  try {
    await flink.plan(jar, { ...callJava('Znodes', apps), parallelism: 1, settings: {} });
  } finally {
    await flink.deleteJar(jar);
  }
}
