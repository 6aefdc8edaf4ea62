/** The operator's side of java/Gate.java, which holds an application's main() back until the old run is over. */
import type { JobId, Settings } from '../flink/flink.ts';
import { asArguments, type Call, callJava } from '../flink/java.ts';
import { withEveryName } from '../flink/names.ts';
import { unicodeEscape } from '../flink/settings.ts';
import { parseReport, type StateReport } from '../flink/verdicts.ts';
import type { Hdfs } from '../hadoop/hdfs.ts';
import { MiB } from '../runtime/bytes.ts';
import { type Restore, restoreSettings } from './restore.ts';

export const WARM_UP_JOB = 'flink-yarn warm-up';

/** What a gate does before it waits. */
export interface Gate {
  /** The id of the job that warms the TaskManagers up. */
  warmUp: JobId;
  /** Whether the program can be tried without effects, as only SQL can. */
  preflight: boolean;
  /** The checkpoints whose state that try has to fit. */
  stateIn?: string;
}

/** `folder` is the host's own. */
interface Place {
  folder: string;
}

const gateFolder = ({ folder }: Place): string => `${folder}/gate`;

export const behindGate = (place: Place, { warmUp, preflight, stateIn = '-' }: Gate, call: Call): Call =>
  callJava('Gate', [
    gateFolder(place),
    warmUp,
    WARM_UP_JOB,
    preflight ? 'preflight' : '-',
    stateIn,
    ...asArguments(call),
  ]);

/** Whether the gate's checks have passed. */
export const isGateReady = async (hdfs: Hdfs, place: Place): Promise<boolean> =>
  (await hdfs.status(`${gateFolder(place)}/ready`)) !== undefined;

/** What the gate's try of a SQL script has found out, once it is ready. */
export const gateReport = async (hdfs: Hdfs, place: Place): Promise<StateReport | undefined> =>
  parseReport((await hdfs.readText(`${gateFolder(place)}/report`, 8 * MiB)) ?? '');

/**
 * Starts the run. Only this host reads the file, and a run that has not been seen is over only once its host is. So a
 * request that arrives late starts nothing.
 */
export async function openGate(hdfs: Hdfs, place: Place, restore: Restore, more: Settings): Promise<void> {
  const properties = Object.entries(withEveryName({ ...more, ...restoreSettings(restore) })).map(
    ([key, value]) => `${key}=${value.replace(/[^\w/:.-]/g, unicodeEscape)}\n`,
  );
  await hdfs.createAtOnce(`${gateFolder(place)}/open`, `# The start of the run\n${properties.join('')}`);
}
