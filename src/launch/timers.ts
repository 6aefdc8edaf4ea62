/**
 * Settings that take idle time out of a start and out of an upgrade's pause. They are no part of a host's hash, so a change
 * here reaches a job with its next application, and restarts nothing.
 */
import type { Settings } from '../flink/flink.ts';
import type { HadoopSettings } from '../hadoop/settings.ts';

const CLOSING = 'flink.hadoop.dfs.client.block.write.locateFollowingBlock';

/** HDFS's client waits 400 ms when the NameNode has yet to hear of a file's last block, and twice as long at each further try. */
const HADOOPS = { delayMs: 400, retries: 5 };
const HALVINGS = 5;

/** More tries make up for the shorter first waits. A cluster that sets that wait itself keeps it. */
function closingFiles({ delayMs, retries = HADOOPS.retries }: HadoopSettings['closing'] = {}): Settings {
  if (delayMs !== undefined) return {};
  return {
    [`${CLOSING}.initial.delay.ms`]: String(Math.ceil(HADOOPS.delayMs / 2 ** HALVINGS)),
    [`${CLOSING}.retries`]: String(retries + HALVINGS),
  };
}

/** For a JobManager only. Most of its code runs once, as it starts, and optimising that takes a core from the start itself. */
export const QUICK_COMPILER = '-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=128m';

export const quickTimers = (hadoop: Pick<HadoopSettings, 'closing'>): Settings => ({
  // In seconds. Flink's request for a container, and YARN's word that one has died, both wait for the next heartbeat.
  'yarn.heartbeat.interval': '1',
  'yarn.heartbeat.container-request-interval': '100',
  ...closingFiles(hadoop.closing),
});
