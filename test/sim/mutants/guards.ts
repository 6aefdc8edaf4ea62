import { LEASES } from './leases.ts';
import { NEVER_TWO } from './never-two.ts';
import { NEVER_WITHOUT_STATE } from './never-without-state.ts';

/**
 * Each guard, with the edits of `src/` that remove it (file, text, replacement), a scenario that must then fail, and
 * what that failure must say.
 */
export const GUARDS = [
  ...NEVER_TWO,
  ...NEVER_WITHOUT_STATE,
  ...LEASES,
  // Never harm a healthy run
  {
    guard: 'pre-emption counts for nothing',
    edits: [['controllers/job/restarts.ts', '!isClustersFault(known) &&', '']],
    scenario: 'is not blamed for pre-emption',
    expect: /It was rolled back/,
  },
  {
    guard: 'probation ends',
    edits: [['controllers/job/standing.ts', 'millisOf(length)', '3_600_000']],
    scenario: 'is healed after its probation',
    expect: /2 !== 1/,
  },
  {
    guard: 'new code is first run in a JobManager of its own',
    edits: [['controllers/job/plan/choose.ts', "preflightOn !== 'live'", 'false']],
    scenario: 'at once is refused',
    expect: /kills the JobManager of/,
  },
  {
    guard: 'a preflight outlives its main()',
    edits: [['controllers/job/actions/load.ts', 'await outlive(ctx, flink, jar, threads)', 'false']],
    scenario: 'just after it has returned is refused',
    expect: /Broken: Never harm/,
  },
  {
    guard: 'a jar goes only to the JobManager that it is meant for',
    edits: [['controllers/job/actions/jars.ts', 'await isJobManagerOf(flink, host.app)', 'true']],
    scenario: 'takes the address of a JobManager',
    expect: /has got our job/,
  },
  {
    guard: 'a main() that throws is refused before the stop',
    edits: [['controllers/job/actions/load.ts', 'plan(flink, jar, trying, preflight)', 'Promise.resolve()']],
    scenario: 'a main() that throws never stops the old run',
    expect: /Broken: Never harm/,
  },
  {
    guard: 'a host is reused only with metaspace to spare',
    edits: [['controllers/job/plan/survey-site.ts', 'headroom.loads < (isStandby ? STANDBY_LOADS : 1)', 'false']],
    scenario: 'before the metaspace is full',
    expect: /ApplicationFailed/,
  },
  {
    guard: 'a session takes new code only with metaspace to spare',
    edits: [['controllers/job/plan/choose.ts', 'headroom.loads > 0', 'true']],
    scenario: 'a session that has no room for it',
    expect: /application_/,
  },
  {
    guard: 'another ResourceManager proves nothing',
    edits: [['launch/observe.ts', 'known.length === 0 ||', 'true ||']],
    scenario: 'has replaced one that is gone for good',
    expect: /AnotherCluster/,
  },
  {
    guard: 'a 404 counts only from a ResourceManager that has loaded its state',
    edits: [['launch/observe.ts', 'await clients.yarn.info();', 'return undefined;']],
    scenario: 'is still loading its state',
    expect: /YarnUnreachable/,
  },
  {
    guard: 'only an edit can reject a revision',
    edits: [['controllers/job/standing.ts', "usually: 'postpone'", "usually: 'reject'"]],
    scenario: 'whose main() throws once leaves the job running',
    expect: /Broken: Never harm/,
  },
  {
    guard: 'a savepoint that fails leaves the job running',
    edits: [
      [
        'controllers/job/rules/stopping.ts',
        'if (!stop?.failure || world.now >= stop.at + backoff(stop.tries ?? 1, MINUTE, 10 * MINUTE)) return undefined;',
        'return stop?.failure && cancelling(world, world.ledger.run);',
      ],
    ],
    scenario: 'cannot take its savepoint, and runs on',
    expect: /SavepointFailed/,
  },
  {
    guard: 'a ForSt job gets native savepoints',
    edits: [['flink/savepoint-format.ts', "? 'native' : wanted", '? wanted : wanted']],
    scenario: 'takes a default FlinkSavepoint',
    expect: /\+ restarts: 1/,
  },
  {
    guard: 'another spelling is no edit',
    edits: [['controllers/job/edits.ts', 'if (!known) return asWritten;', 'return asWritten;']],
    scenario: 'another spelling of a revision',
    expect: /isProcessing: false/,
  },
  {
    guard: 'new bytes are deployed only when asked for',
    edits: [['controllers/job/actions/resolve.ts', 'deployed: deployedJar(declared, kept)', 'deployed: undefined']],
    scenario: 'a jar keeps its deployed bytes',
    expect: /Broken: New bytes only when asked/,
  },
  {
    guard: 'our own fence is no failure',
    edits: [['launch/exit.ts', '!report || report.type === FENCE)', '!report)']],
    scenario: 'is fenced when the ResourceManager has restarted',
    expect: /LaunchExpired/,
  },
  {
    guard: 'downtime is not held against an edit',
    edits: [['controllers/loop/step.ts', 'Math.max(since, workingSince)', 'since']],
    scenario: 'the operator was down for 11 minutes',
    expect: /HostNotReady/,
  },
  // True status
  {
    guard: 'Ready waits for the first record',
    edits: [['controllers/job/trial.ts', 'run.verdict || awaitsRecord(world, run)', 'run.verdict']],
    scenario: 'stays quiet, and is Ready and Degraded',
    expect: /Waiting for its first record/,
  },
  // Quiet, and nothing else touched
  {
    guard: 'the failures of a crash loop are noted together',
    edits: [['controllers/job/restarts.ts', 'if (left > 0 &&', 'if (false &&']],
    scenario: 'at a bounded rate in a crash loop',
    expect: /writes in ten minutes/,
  },
  {
    guard: 'only a folder that is named by a run is removed',
    edits: [['controllers/job/housekeeping/prune.ts', 'checkpointsIn?.endsWith(`/${id}`)', 'true']],
    scenario: 'main() turns its subfolder off',
    expect: /Broken: Nothing else touched/,
  },
  {
    guard: 'a spec that has failed is tried again without a write',
    edits: [['controllers/hosts/revision.ts', 'if (failureOf(world, { key }))', 'if (false)']],
    scenario: 'is tried again without a write',
    expect: /hdfs\.create/,
  },
  {
    guard: 'maintenance follows the cluster that a session runs on',
    edits: [['controllers/hosts/observe.ts', "'failure' in location &&", 'false &&']],
    scenario: 'suspends a session',
    expect: /ClusterNotFound/,
  },
  {
    guard: 'a full quota does not keep a deletion from making room',
    edits: [['controllers/hosts/journal.ts', "(isFull && action.changes !== 'anything')", 'false']],
    scenario: 'lets a job be deleted without a savepoint',
    expect: /Waited in vain for \(\) => !\w+\.job\(\)/,
  },
];
