/**
 * The operator's side of java/Lease.java, with which each JobManager and TaskManager fences itself. A JVM lists the
 * lease's folder on HDFS, where it can find these empty folders:
 *
 * - `granted`: it may work. Without this, only the ResourceManager can confirm its lease.
 * - `hold`: its lease lasts a day.
 * - `question`: the JobManager removes this, to show that it lives.
 * - `roll-call-*`: a TaskManager's lease is not renewed here until the ResourceManager has confirmed its container.
 */
import { millisOf } from '../api/fields.ts';
import type { HostSpec } from '../api/host-spec.ts';
import type { Settings } from '../flink/flink.ts';
import { callJava, COMPILER, COMPILER_JAR, packageOf } from '../flink/java.ts';
import { parseDuration } from '../flink/settings.ts';
import { GAUGES } from '../flink/read-activity.ts';
import type { Hdfs } from '../hadoop/hdfs.ts';
import type { Lease } from '../ledger/host.ts';
import { HOUR, SECOND } from '../runtime/clock.ts';
import type { Shipped } from './artifacts.ts';
import type { FlinkFiles } from './distribution.ts';
import type { TenantClients } from './tenant-clients.ts';

/** These two are in java/Lease.java too. */
export const HOLD = 24 * HOUR;
export const EXIT_CODE = 113;

const SHORTEST = 10 * SECOND;

/** A duration, `never`, or nothing for the default. */
export const takeoverAfterOf = ({ cluster }: TenantClients, { recovery }: HostSpec): string | undefined =>
  recovery?.takeoverAfter ?? cluster.spec.recovery?.takeoverAfter;

/** By default, a lease outlasts any silence that Flink itself would bear. */
export function leaseLengthOf(takeoverAfter: string | undefined, settings: Settings): number | undefined {
  if (takeoverAfter === 'never') return undefined;
  if (takeoverAfter !== undefined) return Math.max(millisOf(takeoverAfter), SHORTEST);
  return parseDuration(settings['heartbeat.timeout'] ?? '50s', 'heartbeat.timeout') + SHORTEST;
}

/** How long a JVM may work on after its last yes, with a margin for clocks that tick at other rates. */
export const withMargin = (length: number): number => Math.round(1.01 * length) + SECOND / 2;

/** What a lease adds to a launch. */
export interface Leasing {
  settings: Settings;
  files: Shipped[];
  /** What goes before a JVM's command, and before its main class. */
  prelude: string;
  mainClass: string;
}

const [COMPILE, SOURCE] = ['flink-yarn-compile.java', 'flink-yarn-lease.java'];

/** Small enough for YARN's check of virtual memory. */
const BRIEF_JVM =
  '-Xmx64m -XX:CompressedClassSpaceSize=32m -XX:ReservedCodeCacheSize=16m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData';

export function leasingOf({ folder, millis }: Lease, flink: FlinkFiles): Leasing {
  const compiler = Object.keys(flink.files).find((key) => COMPILER_JAR.test(key));
  const sources = { [COMPILE]: callJava('Compile').args[0] ?? '', [SOURCE]: packageOf('flinkyarn', 'Lease') };
  return {
    settings: { 'flinkyarn.lease.folder': folder, 'flinkyarn.lease.millis': String(millis), ...GAUGES },
    files: Object.entries(sources).map(([key, content]) => ({
      key,
      as: 'file',
      source: { content, suffix: '' },
      version: '',
    })),
    // The environment may have options and agents that are meant for Flink's JVM.
    prelude: `env -i $JAVA_HOME/bin/java ${BRIEF_JVM} -cp '${compiler}:$CLASSPATH' ${COMPILER} @${COMPILE} ${SOURCE} && `,
    mainClass: 'flinkyarn.Lease ',
  };
}

const PRIVATE = 0o700;
const ROLL_CALL = 'roll-call-';

export const grant = (hdfs: Hdfs, { folder }: Lease): Promise<void> => hdfs.makeFolder(`${folder}/granted`, PRIVATE);

export const setHeld = (hdfs: Hdfs, { folder }: Lease, isHeld: boolean): Promise<void> =>
  isHeld ? hdfs.makeFolder(`${folder}/hold`, PRIVATE) : hdfs.remove(`${folder}/hold`);

/** Says whether a JVM may have seen a hold, which a delayed request can have written. */
export async function revoke(hdfs: Hdfs, { folder }: Lease): Promise<{ wasHeld: boolean }> {
  await hdfs.remove(`${folder}/granted`);
  return { wasHeld: (await hdfs.status(`${folder}/hold`)) !== undefined };
}

export interface Question {
  isAnswered(): Promise<boolean>;
  /** This is a write, so it fails if HDFS has taken no answer for being in safe mode. */
  withdraw(): Promise<void>;
}

export async function leaveQuestion(hdfs: Hdfs, { folder }: Lease): Promise<Question> {
  const question = `${folder}/question`;
  await hdfs.makeFolder(question, PRIVATE);
  const asked = await hdfs.status(question);
  return {
    // A repeated request can put the question there again.
    isAnswered: async () => !asked || (await hdfs.status(question))?.modifiedAt !== asked.modifiedAt,
    withdraw: () => hdfs.remove(question),
  };
}

/** From now on, only TaskManagers whose containers YARN still counts get their leases renewed. */
export async function callRoll(hdfs: Hdfs, { folder }: Lease, id: string): Promise<void> {
  const earlier = ((await hdfs.list(folder)) ?? []).filter(({ name }) => name.startsWith(ROLL_CALL));
  await hdfs.makeFolder(`${folder}/${ROLL_CALL}${id}`, PRIVATE);
  for (const { name } of earlier) await hdfs.remove(`${folder}/${name}`);
}
