/** What an application-mode host is told of the program that it starts by itself. */
import { posix } from 'node:path';
import type { JobRequest } from '../flink/flink.ts';
import { type Call, COMPILER, EMPTY_JAR } from '../flink/java.ts';
import type { Shipped } from './artifacts.ts';
import { type Blueprint, programKey } from './blueprint.ts';
import { hasCompiler } from './driver.ts';
import { behindGate, type Gate } from './gate.ts';
import { restoreSettings, withRestoreEnforced } from './restore.ts';

export interface Boot extends JobRequest {
  multiPart: boolean;
  /** Behind a gate, the host learns later where to restore from. */
  gate?: Gate;
  /** Our classes cannot be compiled beside this program. */
  gateless?: boolean;
}

export interface Booting {
  settings: Record<string, string | string[]>;
  files: Shipped[];
}

const fileOf = (key: string, content: string | Uint8Array): Shipped => ({
  key,
  as: 'file',
  source: { content, suffix: '' },
  version: '',
});

/** Flink logs a program's arguments, and an old configuration file cannot hold a line break. */
function withSourceIn(key: string, call: Call): [Call, Shipped[]] {
  const [source = '', ...rest] = call.args;
  return call.entryClass === COMPILER ? [{ ...call, args: [`@${key}`, ...rest] }, [fileOf(key, source)]] : [call, []];
}

/** The jobs of a multi-part program may restore what its earlier jobs have written, unless the spec names a snapshot. */
const enforcesRestore = ({ flink }: Blueprint, { gateless, multiPart, restoreFrom }: Boot): boolean =>
  hasCompiler(flink) && !gateless && (!multiPart || restoreFrom !== undefined);

function callOf(blueprint: Blueprint, folder: string, boot: Boot): [Call, Shipped[]] {
  const [program, files] = withSourceIn('flink-yarn-main.java', boot);
  if (!boot.gate && !enforcesRestore(blueprint, boot)) return [program, files];
  const [outer, more] = boot.gate
    ? withSourceIn('flink-yarn-gate.java', behindGate({ folder }, boot.gate, program))
    : withSourceIn('flink-yarn-restore.java', withRestoreEnforced(program));
  return [outer, [...files, ...more]];
}

/** `folder` is the host's own. */
export function bootingOf(blueprint: Blueprint, folder: string, boot: Boot): Booting {
  const { files, settings } = blueprint;
  const [{ entryClass, args }, sources] = callOf(blueprint, folder, boot);
  const own = files.find(({ as }) => as === 'program');
  const standIn = !own && entryClass === COMPILER ? [fileOf(programKey(settings), EMPTY_JAR)] : [];
  const jar = own ?? standIn[0];
  return {
    files: [...sources, ...standIn],
    settings: {
      ...(jar && { 'pipeline.jars': [posix.basename(jar.key)] }),
      ...boot.settings,
      'execution.target': 'yarn-application',
      'parallelism.default': String(boot.parallelism),
      '$internal.application.program-args': args,
      ...(entryClass && { '$internal.application.main': entryClass }),
      // Only the end of the cluster tells that a program of several jobs is done. A single job has a known id, and its
      // JobManager stays up until we have read the result. Detached, a second execute() fails before the first job ends.
      'execution.attached': String(boot.multiPart),
      'execution.shutdown-on-application-finish': String(boot.multiPart),
      ...(!boot.multiPart && {
        '$internal.pipeline.job-id': boot.id,
        'execution.submit-failed-job-on-application-error': 'true',
      }),
      ...(!boot.gate && restoreSettings(boot)),
    },
  };
}
