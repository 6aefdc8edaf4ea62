import { isShortOfHeap, OUT_OF_HEAP } from './memory.ts';

export const PASSWORD = 'counter.password';
export const NO_BROKER = 'No broker answers';
export const SAFE_MODE = 'SafeModeException: Name node is in safe mode';
/** Its clusters start, and every job fails in them. */
export const FAULTY_FLINK = '1.20.5';

function causeOf({ program, settings, manager, world, vertices }) {
  const { fails, failsFrom, password } = program;
  if (isShortOfHeap({ program, manager })) return OUT_OF_HEAP;
  if (password && password !== settings[PASSWORD]) return 'Authentication failed';
  if (manager.release === FAULTY_FLINK) return fails ?? 'This Flink has a bug';
  return world.storageFault ?? world.brokerFault ?? (vertices.width >= failsFrom ? fails : undefined);
}

/** What a job's tasks fail with after each start. It repeats the password that they were given, as a JDBC driver's exception may. */
export function faultOf(job) {
  const [cause, password] = [causeOf(job), job.settings[PASSWORD]];
  return cause && `java.lang.IllegalStateException: ${cause}${password ? ` (password ${password})` : ''}`;
}

/** Fails a checkpoint. Flink restarts a job once too many in a row have failed. */
export function failOverQuota(job) {
  job.failing = { count: (job.failing?.count ?? 0) + 1, cause: 'Asynchronous task checkpoint failed.' };
  if (++job.failedInARow <= job.tolerates) return;
  job.failedInARow = 0;
  job.fail('org.apache.hadoop.hdfs.protocol.NSQuotaExceededException: The NameSpace quota is exceeded');
}
