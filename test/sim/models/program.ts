import { createHash } from 'node:crypto';
import { explainProgramError } from '../../../src/flink/errors.ts';
import { Refused } from '../../../src/runtime/problem.ts';
import { bytesOf, textOf } from './hdfs.ts';

/** What a file must start with to count as a jar. */
export const JAR = 'PK';

export async function spool(bytes, what) {
  const text = await textOf(bytes);
  return {
    size: Buffer.byteLength(text),
    sha256: createHash('sha256').update(text).digest('hex'),
    open: async () => bytesOf(text),
    async readJar() {
      if (!text.startsWith(JAR)) throw new Refused('InvalidJar', `${what} is not a jar`);
      return { entryClass: 'jobs.Counter' };
    },
    async discard() {},
  };
}

const SQL_STEPS = 'flinkyarn.secret.sql';

/** A SQL script takes no arguments, so it has them in a literal that no quoting changes. */
export const scriptWith = (args) =>
  `INSERT INTO counts SELECT 'args_${Buffer.from(JSON.stringify(args)).toString('hex')}_' FROM records;`;

export function argsOfScript(script = '') {
  const [, hex] = /args_([0-9a-f]+)_/.exec(script) ?? [];
  return hex && JSON.parse(Buffer.from(hex, 'hex').toString());
}

/**
 * What main() makes of its arguments. The options are those of test/jobs' Counter, with
 * `--name` for the FlinkJob that it belongs to, `--restore-ms` for the time that its state takes to load,
 * `--chains` for a graph that is another at parallelism 1, and `--collects` for a main() that calls collect().
 * `--fail-after MS` puts `--fail` off, `--deaf` reads nothing, and `--uid more` restores the usual state and adds to it.
 * `--throw-on N` fails only the Nth time that main() runs, `--leak MIB` leaves classes behind each time, and
 * `--kill MS` ends its JVM so long after. `--discards` and `--no-subdir` overrule the settings of its checkpoints.
 * With `--cannot-commit`, a restore never ends, since the sink keeps trying to commit. With `--own-janino`, the jar
 * hides Flink's compiler. `--pair` takes the place of `--name` for a FlinkBlueGreenJob. With `--behind MS`, a backlog
 * lasts so long. `--buffers N` records have been fetched and not read. With `--commits` its sink is transactional, and
 * commits `--commit-ms MS` after a checkpoint. With `--restores PATH`, main() sets a snapshot of its own.
 * `--sink CLASS` names its sink, and `--deaf-to-second` reads nothing of a second topic. It fails with another password
 * than `--password TEXT`, and `--fails-from N` has `--fail` apply only from that parallelism.
 * `--hang STAGE` blocks for ever in `main`, `init`, `open`, `record` or `close`, and `--hang-after MS` puts `record` off.
 */
export function programOf(jar, given, settings = {}) {
  const args = argsOfScript(settings[SQL_STEPS]) ?? given;
  const option = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
  return {
    jar,
    name: option('--name'),
    pair: option('--pair'),
    behindMs: option('--behind') && Number(option('--behind')),
    buffers: Number(option('--buffers') ?? 0),
    commits: args.includes('--commits'),
    commitMs: Number(option('--commit-ms') ?? 20),
    ownSink: option('--sink'),
    isDeafToSecond: args.includes('--deaf-to-second'),
    failsFrom: Number(option('--fails-from') ?? 0),
    needsMb: Number(option('--needs') ?? 0),
    password: option('--password'),
    ownSnapshot: option('--restores'),
    label: Number(option('--label') ?? 0),
    throws: option('--throw'),
    fails: option('--fail'),
    failsAfter: Number(option('--fail-after') ?? 30),
    isDeaf: args.includes('--deaf'),
    uid: option('--uid') ?? 'count',
    records: option('--records') && Number(option('--records')),
    chains: args.includes('--chains'),
    collects: args.includes('--collects'),
    throwsOn: Number(option('--throw-on') ?? 0),
    leaksMb: Number(option('--leak') ?? 0),
    killsAfter: option('--kill') && Number(option('--kill')),
    discards: args.includes('--discards'),
    noSubdir: args.includes('--no-subdir'),
    cannotCommit: args.includes('--cannot-commit'),
    hasOwnJanino: args.includes('--own-janino'),
    hangs: option('--hang'),
    hangsAfter: Number(option('--hang-after') ?? 30),
    restoreMs: Number(option('--restore-ms') ?? 0),
  };
}

export const traceOf = (outer, cause) =>
  `${outer}\n\tat a.Frame(A.java:1)\nCaused by: ${cause}\n\tat jobs.Counter.main(Counter.java:1)`;

export const mainTrace = ({ throws }) =>
  traceOf(
    `org.apache.flink.client.program.ProgramInvocationException: The main method caused an error: ${throws}`,
    `java.lang.IllegalStateException: ${throws}`,
  );

export function refuse(trace) {
  const { reason, message } = explainProgramError(trace);
  throw new Refused(reason, message);
}

export function runMain(program) {
  if (program.throws) refuse(mainTrace(program));
}

export const restores = (program, uid) => uid === program.uid || (uid === 'count' && program.uid === 'more');
