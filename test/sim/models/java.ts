/** What the classes of java/ do in a JobManager. */
import { COMPILER } from '../../../src/flink/java.ts';
import { JobModel } from './job.ts';
import { programOf, refuse, restores, traceOf } from './program.ts';

const NO_COMPILER =
  'java.lang.NoSuchMethodError: cook\n\tat org.codehaus.commons.compiler.samples.ClassBodyDemo.main(ClassBodyDemo.java:1)';

const ownSnapshotTrace = ({ ownSnapshot }) =>
  traceOf('ProgramInvocationException', `RuntimeException: flink-yarn: own snapshot ${ownSnapshot}`);

const unwrapped = (args) => args.map((arg) => arg.slice(1));

/** The class that a request calls, if it is one of ours. */
export const classOf = ({ entryClass, args }) =>
  entryClass === COMPILER ? /(\w+)\.main\(args\); \}$/.exec(args[0])[1] : undefined;

export function warmUp(manager, { id, parallelism }) {
  if (manager.app.jobs.has(id)) return 'duplicate';
  manager.world.trace.count('a job warms TaskManagers up');
  manager.start({ id, parallelism, settings: {} }, { ...programOf('', ['--records', '50']), isWarmUp: true });
  return 'started';
}

/** `load` runs a main() with these arguments. */
export function preflight({ world }, [, checkpoints, , ...wrapped], load) {
  const args = unwrapped(wrapped);
  if (programOf('', args).hasOwnJanino) refuse(NO_COMPILER);
  const program = load(args);
  if (checkpoints === 'empty') return program.ownSnapshot ? refuse(ownSnapshotTrace(program)) : program;
  const metadata = world.hdfs.leaves(checkpoints).findLast((path) => path.endsWith('/_metadata'));
  if (!metadata || restores(program, world.snapshots.uidOf(metadata.replace('/_metadata', '')))) return program;
  world.trace.count('a preflight finds that state will not fit');
  return refuse(
    traceOf('ProgramInvocationException', `RuntimeException: flink-yarn: no operator for operator ${'0'.repeat(32)}`),
  );
}

/** The request as Flink takes it from a main() that nothing overrules. */
export function withOwnRestore(request) {
  const { ownSnapshot } = programOf('', request.args);
  return ownSnapshot ? { ...request, restoreFrom: ownSnapshot } : request;
}

/** The request that Restore lets through, or the `trace` of its failure. `wrapped` are the arguments of main(). */
function enforced(request, wrapped) {
  const args = unwrapped(wrapped);
  const { hasOwnJanino, ownSnapshot } = programOf('', args);
  if (hasOwnJanino) return { trace: NO_COMPILER };
  if (!ownSnapshot || request.restoreFrom) return { ...request, args };
  return { trace: ownSnapshotTrace({ ownSnapshot }) };
}

/** What a request to run a jar comes to. */
export function submitted(request) {
  const run = classOf(request) === 'Restore' ? enforced(request, request.args.slice(2)) : withOwnRestore(request);
  return run.trace ? refuse(run.trace) : run;
}

/** In application mode, a failed job stands in for a main() that has failed. */
function standIn(manager, request, trace) {
  const job = new JobModel(manager, { ...request, parallelism: 0 }, programOf('', []));
  manager.known.set(job.id, job);
  job.abort(trace);
}

/** Calls `start` with the request that Restore lets through. */
export function enforceRestore(manager, request, wrapped, start) {
  const run = enforced(request, wrapped);
  if (run.trace) standIn(manager, request, run.trace);
  else start(run);
}

export const restoreOf = (settings) => ({
  restoreFrom: settings['execution.state-recovery.path'],
  claims: settings['execution.state-recovery.claim-mode'] === 'CLAIM',
  allowNonRestoredState: settings['execution.state-recovery.ignore-unclaimed-state'] === 'true',
});

/** Calls `start` with the request of the run, once the gate is open. */
export function holdBehindGate(manager, request, start) {
  const { hdfs, clock, trace } = manager.world;
  const [, folder, warmUpId, , , , , ...wrapped] = request.args;
  if (programOf('', unwrapped(wrapped)).hasOwnJanino) {
    standIn(manager, request, NO_COMPILER);
    return;
  }
  if (!hdfs.exists(`${folder}/open`)) {
    warmUp(manager, { ...request, id: warmUpId });
    hdfs.create(`${folder}/ready`, '');
  }
  const look = () => {
    if (!manager.isListening) return;
    const text = manager.container.node.isCutOff ? undefined : hdfs.readText(`${folder}/open`);
    if (text === undefined) {
      clock.after(200, look);
      return;
    }
    trace.count('a gate opens');
    const restore = restoreOf(Object.fromEntries(text.split('\n').map((line) => line.split('='))));
    enforceRestore(manager, { ...request, ...restore }, wrapped, start);
  };
  look();
}
