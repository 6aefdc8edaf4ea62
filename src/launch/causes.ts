/** What we know of the ways in which a Flink process fails on YARN. The tests provoke each cause on real services. */
import { rootCause } from '../flink/errors.ts';
import type { Host } from '../ledger/host.ts';
import type { Problem } from '../runtime/problem.ts';
import type { Reason } from '../runtime/reason.ts';
import { shorten } from '../runtime/shorten.ts';
import { EXIT_CODE } from './lease.ts';

export type Process = 'JobManager' | 'TaskManager';

export interface Clues {
  process: Process;
  /** What YARN says of the container's end. */
  diagnostics?: string;
  /** Stack traces, and the telling lines of what the process wrote. */
  output?: string;
}

interface Subject {
  process: Process;
  /** The field of the spec that sizes it, and the start of its options. */
  field: string;
  options: string;
  output: string;
}

interface KnownCause {
  reason: Reason;
  in: 'diagnostics' | 'output';
  pattern: RegExp;
  /** `found` are the pattern's groups. */
  explain(subject: Subject, ...found: string[]): string;
}

const TAKEOVERS = {
  node: 'Taken over by flink-yarn-operator: the JobManager and its node have stopped answering.',
  jobManager: 'Taken over by flink-yarn-operator: the JobManager has stopped answering, but its node has not.',
  ended: 'Taken over by flink-yarn-operator: the JobManager has ended, and YARN has missed that.',
};

/** The diagnostics with which a silent host is killed. The jobs of a session learn the cause from these. */
export const takeoverOf = ({ lease }: Host): string | undefined => lease?.silent && TAKEOVERS[lease.silent];

/** The first that matches applies. YARN's word comes first, since a process that it kills only says that it is ending. */
const CAUSES: KnownCause[] = [
  {
    reason: 'KilledForMemory',
    in: 'diagnostics',
    pattern: /beyond (?:the 'PHYSICAL'|physical) memory limits?\. Current usage: ([\d.]+ \w+) of ([\d.]+ \w+)/,
    explain: ({ process, field, options }, used, limit) =>
      `YARN killed the ${process} for memory: it used ${used} of its ${limit}. Raise ${options}.jvm-overhead.fraction, which is the room for native memory, together with ${field}.`,
  },
  {
    reason: 'KilledForMemory',
    in: 'diagnostics',
    pattern: /beyond (?:the 'VIRTUAL'|virtual) memory limits?\.[^;]{0,200}; ([\d.]+ \w+) of ([\d.]+ \w+)/,
    explain: ({ process }, used, limit) =>
      `YARN killed the ${process} for virtual memory: it used ${used} of its ${limit}. Raise yarn.nodemanager.vmem-pmem-ratio on the nodes, or turn yarn.nodemanager.vmem-check-enabled off.`,
  },
  {
    reason: 'Preempted',
    in: 'diagnostics',
    pattern: /exit ?code: ?-102\b|preempted/i,
    explain: ({ process }) => `YARN pre-empted the ${process}, to give its room to another application.`,
  },
  {
    reason: 'NodeLost',
    in: 'diagnostics',
    pattern: /exit ?code: ?-10[016]\b|\*lost\* node/i,
    explain: ({ process }) => `The node of the ${process} was lost, or YARN took it out of service.`,
  },
  {
    reason: 'NodeLost',
    in: 'diagnostics',
    pattern: new RegExp(TAKEOVERS.node),
    explain: () => 'The JobManager and its node stopped answering, so the operator ended the application.',
  },
  {
    reason: 'JobManagerSilent',
    in: 'diagnostics',
    pattern: new RegExp(TAKEOVERS.jobManager),
    explain: () =>
      'The JobManager stopped answering on a node that works, so the operator ended the application. It may have been collecting garbage.',
  },
  {
    reason: 'LeaseExpired',
    in: 'diagnostics',
    pattern: new RegExp(TAKEOVERS.ended),
    explain: () => 'The JobManager ended while YARN was not listening, so the operator ended the application.',
  },
  {
    reason: 'LeaseExpired',
    in: 'diagnostics',
    pattern: new RegExp(`exit ?code: ?${EXIT_CODE}\\b`, 'i'),
    explain: ({ process }) => `The ${process} halted itself, since neither HDFS nor YARN confirmed its lease.`,
  },
  {
    reason: 'ProcessKilled',
    in: 'diagnostics',
    pattern: /exit ?code: ?137\b/i,
    explain: ({ process, field }) =>
      `The ${process} was killed with SIGKILL, by a person or by its node's kernel. If the kernel's log says that it was out of memory, raise ${field}.`,
  },
  {
    reason: 'StorageOutage',
    in: 'output',
    pattern: /SafeModeException|Name node is in safe mode/,
    explain: () => 'HDFS was in safe mode, and took no files.',
  },
  {
    reason: 'StorageOutage',
    in: 'output',
    pattern: /[DN]SQuotaExceededException\)?: (.+)/,
    explain: (_subject, error) => `A quota of HDFS is full: ${shorten(error.trim(), 400)}`,
  },
  {
    reason: 'StorageOutage',
    in: 'output',
    pattern: /could only be (?:written|replicated) to 0 /,
    explain: () => 'HDFS had no DataNode that took a block.',
  },
  {
    reason: 'RestartedOnPurpose',
    in: 'output',
    pattern: /exception is intentionally thrown after committing the restored checkpoints/,
    explain: () => "Paimon has restarted the job on purpose, after it committed the restored checkpoint's files.",
  },
  {
    reason: 'PortInUse',
    in: 'output',
    pattern:
      /Could not (?:start rest endpoint on any port in port range|open BLOB Server in specified port range:) ([\d,-]+)/i,
    explain: ({ process }, ports) =>
      `The ${process} could not listen on port ${ports}, which is taken on its node. Leave the port out of flinkConfiguration, or give a range, such as rest.bind-port: 50100-50200.`,
  },
  {
    reason: 'ClassMissing',
    in: 'output',
    pattern: /(?:ClassNotFoundException|NoClassDefFoundError): (org[./]apache[./]hadoop[./]mapred[\w./$]+)/,
    explain: (_subject, name) =>
      `The class ${name.replaceAll('/', '.')} is missing. Parquet and Hive need it, and YARN's class path lacks it. Add the jar hadoop-mapreduce-client-core to files, with "as: classpath".`,
  },
  {
    reason: 'OutOfMetaspace',
    in: 'output',
    pattern: /OutOfMemoryError: Metaspace/,
    explain: ({ process, options }) =>
      `The ${process} ran out of metaspace (OutOfMemoryError: Metaspace). Raise ${options}.jvm-metaspace.size. If it fills up again with each restart, the program leaks classes.`,
  },
  {
    reason: 'OutOfHeap',
    in: 'output',
    pattern: /OutOfMemoryError: (Java heap space|GC overhead limit exceeded)/,
    explain: ({ process, field }, error) =>
      `The ${process} ran out of heap (OutOfMemoryError: ${error}). Raise ${field}.`,
  },
  {
    reason: 'ClassConflict',
    in: 'output',
    pattern:
      /(java\.lang\.(?:NoSuchMethod|NoSuchField|AbstractMethod|IncompatibleClassChange|Linkage|Verify)Error: .+)/,
    explain: (_subject, error) =>
      `Two versions of a library clash: ${shorten(error.trim(), 400)}. Shade the library in the jar, or keep the jar off Flink's class path with yarn.classpath.include-user-jar: DISABLED.`,
  },
  {
    reason: 'StateMismatch',
    in: 'output',
    pattern: /(Cannot map checkpoint\/savepoint state for operator \w+ to the new program)/,
    explain: (_subject, error) =>
      `The state does not fit the program: an operator's uid has changed, or the operator is gone. Give it its old uid, or drop its state with job.allowNonRestoredState. Flink says: ${error}.`,
  },
  {
    reason: 'StateMismatch',
    in: 'output',
    pattern: /StateMigrationException/,
    explain: ({ output }) => `The state does not fit the program, since its type has changed: ${rootCause(output)}`,
  },
];

/** The cause that the clues show, if it is one that we know. */
export function knownCause({ process, diagnostics = '', output = '' }: Clues): Problem | undefined {
  const field = process === 'JobManager' ? 'jobManager.memory' : 'taskManager.memory';
  const subject = { process, field, options: field.toLowerCase(), output };
  for (const cause of CAUSES) {
    const [match, ...found] = cause.pattern.exec({ diagnostics, output }[cause.in]) ?? [];
    if (match) return { reason: cause.reason, message: shorten(cause.explain(subject, ...found), 900) };
  }
  return undefined;
}

const OF_THE_CLUSTER: Reason[] = ['Preempted', 'NodeLost', 'LeaseExpired', 'TaskManagerSilent'];

/** The doing of YARN, a machine or the network, which says nothing against the program. */
export const isClustersFault = (cause: Problem | undefined): boolean =>
  cause !== undefined && OF_THE_CLUSTER.includes(cause.reason);

/** It says nothing against the program either, but it can last, so a run that ends from it uses up a restart. */
export const isBlameless = (reason: Reason | undefined): boolean =>
  reason === 'StorageOutage' || reason === 'RestartedOnPurpose';
