/** What the classes of java/ do in a JobManager. */
import { COMPILER } from '../../../src/flink/java.ts';
import { digest } from '../../../src/runtime/ids.ts';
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

const unescaped = (property) => property && JSON.parse(`"${property}"`);

const stateRequestIn = (settings) => JSON.parse(decodeURIComponent(settings['flinkyarn.state'] ?? '{}'));

/** A model's program has one stateful operator, which its uid stands for. */
export const operatorNameOf = (uid) => `Counter ${digest(uid).slice(0, 6)}`;

/** What StateCheck finds, for a program and the uid of the state in a snapshot. */
function reportOn(program, uid, { run = null, allowNonRestoredState, dropState = [] }) {
  const [name, isKept] = [uid && operatorNameOf(uid), uid === undefined || restores(program, uid)];
  const verdict = { name, is: isKept ? 'kept' : 'dropped', bytes: 1, details: '', sources: [], sinks: [] };
  const mayDrop = allowNonRestoredState || dropState.some((id) => name?.endsWith(id));
  const refused = isKept || mayDrop ? [] : [name];
  const verdicts = uid === undefined ? [] : [{ ...verdict, mustBeNamed: false }];
  return { run, isChecked: true, verdicts, obstacles: [], refused, cannotRollBack: false };
}

const mismatchTrace = (report) =>
  traceOf('ProgramInvocationException', `RuntimeException: flink-yarn: state does not fit ${JSON.stringify(report)}`);

/** `load` runs a main() with these arguments. */
export function preflight({ world }, { args: [, checkpoints, , ...wrapped], settings }, load) {
  const args = unwrapped(wrapped);
  if (programOf('', args).hasOwnJanino) refuse(NO_COMPILER);
  const program = load(args);
  if (checkpoints === 'empty') return program.ownSnapshot ? refuse(ownSnapshotTrace(program)) : program;
  const metadata =
    checkpoints !== '-' && world.hdfs.leaves(checkpoints).findLast((path) => path.endsWith('/_metadata'));
  const uid = metadata ? world.snapshots.uidOf(metadata.replace('/_metadata', '')) : undefined;
  const report = reportOn(program, uid, stateRequestIn(settings));
  if (report.refused.length === 0) return program;
  world.trace.count('a preflight finds that state will not fit');
  return refuse(mismatchTrace(report));
}

function endsOf({ records, commits, ownSink }) {
  const kafka = { name: 'orders', isSource: false, isBounded: false, guarantee: null };
  const sink = ownSink ?? 'org.apache.flink.connector.kafka.sink.KafkaSink';
  return [
    { ...kafka, code: 'org.apache.flink.connector.kafka.source.KafkaSource', isSource: true, isBounded: records > 0 },
    { ...kafka, code: sink, guarantee: commits ? 'EXACTLY_ONCE' : null },
  ];
}

/** The request once the state is known to fit, or the `trace` of the refusal. */
function checked({ hdfs, snapshots }, request) {
  const asked = stateRequestIn(request.settings);
  const program = programOf('', request.args, request.settings);
  if (!asked.record || request.settings['execution.runtime-mode'] === 'BATCH') return request;
  const isThere = request.restoreFrom && hdfs.exists(`${request.restoreFrom}/_metadata`);
  const report = reportOn(program, isThere ? snapshots.uidOf(request.restoreFrom) : undefined, asked);
  if (report.refused.length > 0) return { trace: mismatchTrace(report) };
  const record = () => {
    hdfs.erase(asked.record);
    if (!hdfs.isFull(asked.record))
      hdfs.create(asked.record, JSON.stringify({ report, ends: endsOf(program), parallelism: request.parallelism }));
  };
  return { ...request, record, allowNonRestoredState: report.verdicts[0]?.is === 'dropped' };
}

/** The request as Flink takes it from a main() that nothing overrules. */
export function withOwnRestore(request) {
  const { ownSnapshot } = programOf('', request.args);
  return ownSnapshot ? { ...request, restoreFrom: ownSnapshot } : request;
}

/** The request that Restore lets through, or the `trace` of its failure. `wrapped` are the arguments of main(). */
function enforced(world, request, wrapped) {
  const args = unwrapped(wrapped);
  const { hasOwnJanino, ownSnapshot } = programOf('', args);
  if (hasOwnJanino) return { trace: NO_COMPILER };
  if (!ownSnapshot || request.restoreFrom) return checked(world, { ...request, args });
  return { trace: ownSnapshotTrace({ ownSnapshot }) };
}

/** What a request to run a jar comes to. */
export function submitted(world, request) {
  const run =
    classOf(request) === 'Restore' ? enforced(world, request, request.args.slice(2)) : withOwnRestore(request);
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
  const run = enforced(manager.world, request, wrapped);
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
    const opened = Object.fromEntries(text.split('\n').map((line) => line.split('=')));
    const settings = { ...request.settings, 'flinkyarn.state': unescaped(opened['flinkyarn.state']) };
    enforceRestore(manager, { ...request, ...restoreOf(opened), settings }, wrapped, start);
  };
  look();
}
