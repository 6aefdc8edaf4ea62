import { NEVER_TWO } from './never-two.ts';

/**
 * Each guard, with the edits of `src/` that remove it (file, text, replacement), a scenario that must then fail, and
 * what that failure must say.
 */
export const GUARDS = [
  ...NEVER_TWO,
  // Never without its state
  {
    guard: "an earlier run's files stay while a checkpoint refers to them",
    edits: [['controllers/job/actions/prune.ts', 'const folders = sharesFiles(ledger)', 'const folders = false']],
    scenario: "in earlier runs' folders, and heals from them (per-job)",
    expect: /Broken: Never without its state/,
  },
  {
    guard: 'a start that was not claimed keeps the files that it refers to',
    edits: [
      [
        'controllers/job/actions/prune.ts',
        'past.some(({ claims, checkpointsIn }) => claims && checkpointsIn)',
        'false',
      ],
    ],
    scenario: 'keeps the whole of its starting point when that is turned off',
    expect: /shared/,
  },
  {
    guard: 'a deletion keeps the files that the last checkpoint refers to',
    edits: [['controllers/job/rules/deleting.ts', 'if (!sharesFiles(ledger))', 'if (true)']],
    scenario: 'leaves a namesake all that its last checkpoint needs',
    expect: /Broken: Never without its state/,
  },
  {
    guard: 'claimed files are pruned when they fall out of use',
    edits: [['controllers/job/rules/running.ts', '    tidyClaimed(world, state.run),\n', '']],
    scenario: 'removes those folders once it has stopped using them',
    expect: /Waited in vain/,
  },
  {
    guard: "a user's savepoint is not claimed",
    edits: [['controllers/job/rules/starting.ts', 'claims(ledger, plan, from) &&', 'plan.claims &&']],
    scenario: "never claims a user's savepoint",
    expect: /Broken: Nothing else touched/,
  },
  {
    guard: 'a run is not cancelled if the claimed checkpoint would go with it',
    edits: [['controllers/job/trial.ts', '(run.checkpointed || run.claims)', 'run.checkpointed']],
    scenario: 'has made that delete the claimed checkpoint',
    expect: /The claimed checkpoint is gone/,
  },
  {
    guard: 'a copy of a savepoint is read back',
    edits: [['snapshots/copy.ts', '=== (await sha256Of(target, copy))', "!== ''"]],
    scenario: 'copies a file again that has arrived damaged',
    expect: /Broken: Never without its state/,
  },
  {
    guard: 'a run starts only from what its cluster can read',
    edits: [['controllers/job/state.ts', 'clusterOfState(ledger) ?? plan.host.cluster', 'plan.host.cluster']],
    scenario: 'takes a copy of its savepoint and its jar along, and leaves nothing running (per-job)',
    expect: /Broken: Never without its state/,
  },
  {
    guard: 'a failed rollout keeps the old distribution',
    edits: [['controllers/hosts/moves.ts', 'move.revision, move.distribution)', 'move.revision, undefined)']],
    scenario: 'stalls on a job that cannot start',
    expect: /Waited in vain/,
  },
  {
    guard: 'a rollout gives each member one turn',
    edits: [['controllers/rollout/controller.ts', 'cursor: memberKey(member), ', '']],
    scenario: 'stalls on a job that cannot start',
    expect: /moves a twice|0 of 3/,
  },
  {
    guard: "an object store's prefix is a folder",
    edits: [['s3/location.ts', 'startsWith(`${prefix.key}/`)', 'startsWith(prefix.key)']],
    scenario: "are fetched from under the tenant's prefixes",
    expect: /UnsupportedSource/,
  },
  {
    guard: 'the newest checkpoint is chosen',
    edits: [['snapshots/store.ts', '(a, b) => b - a', '(a, b) => a - b']],
    scenario: 'before Flink has deleted its older checkpoints',
    expect: /Broken: Never without its state/,
  },
  {
    guard: 'a rollback never goes past a checkpoint',
    edits: [['controllers/job/rules/concluding.ts', "own && outcome !== 'refused'", 'false']],
    scenario: 'checkpoints and fails before',
    expect: /rolled back past a checkpoint/,
  },
  {
    guard: 'the savepoint of a stop that failed is used',
    edits: [['controllers/job/actions/find-state.ts', '[...stops, ...checkpoints]', '[...checkpoints]']],
    scenario: 'a stop fails after its savepoint was written',
    expect: /Broken: Never without its state/,
  },
  {
    guard: 'missing state stalls the job',
    edits: [['controllers/job/actions/find-state.ts', 'if (expected) throw', 'if (false) throw']],
    scenario: 'its checkpoints are gone',
    expect: /Broken: Never without its state/,
  },
  {
    guard: 'an older entry of the journal does not make a checkpoint unknown',
    edits: [['ledger/job.ts', 'seen?.checkpointed &&', 'false &&']],
    scenario: 'a crashed operator wrote before the first checkpoint',
    expect: /Broken: Never without its state/,
  },
  {
    guard: 'a job that is restarting is waited for',
    edits: [
      ['controllers/job/rules/stopping.ts', 'run.processingSince !== undefined && !keepsFailing(world, run)', 'false'],
    ],
    scenario: 'once it is back, with checkpoints retained',
    expect: /'CANCELED'/,
  },
  {
    guard: 'a job is not cancelled unless its checkpoints survive',
    edits: [['controllers/job/rules/stopping.ts', 'if (survivesCancel(world, run))', 'if (true)']],
    scenario: 'would delete its only checkpoint',
    expect: /whose only snapshot is not retained/,
  },
  {
    guard: 'a job that ends before its stop is sent has succeeded',
    edits: [['controllers/job/rules/concluding.ts', 'run.stop && neverStopped', 'false']],
    scenario: 'a stop is noted but not sent',
    expect: /StateMissing/,
  },
  {
    guard: 'a new side catches up before the cutover',
    edits: [['controllers/blue-green/backlog.ts', 'waiting > most', 'false']],
    scenario: 'gives a new side up that has --behind',
    expect: /takes over before it has caught up/,
  },
  {
    guard: 'what a new side has only fetched counts as waiting',
    edits: [['controllers/blue-green/backlog.ts', 'tooMany(distance, most)', 'undefined']],
    scenario: 'gives a new side up that has --buffers',
    expect: /takes over before it has caught up/,
  },
  {
    guard: 'a new side reads before the cutover',
    edits: [['controllers/blue-green/backlog.ts', 'if (!next.recordsIn)', 'if (false)']],
    scenario: 'gives a new side up that has --deaf',
    expect: /takes over before it has caught up/,
  },
  {
    guard: 'an old side is seen stopped before it is deleted',
    edits: [
      [
        'controllers/blue-green/removal.ts',
        'leaving.spec && !leaving.isStopped',
        'leaving.spec && job && !leaving.isStopped',
      ],
    ],
    scenario: 'stops the old side although etcd is lost',
    expect: /\+ 2, - 1/,
  },
  {
    guard: 'a side does not use initialSavepointPath again',
    edits: [['controllers/blue-green/edits.ts', 'sameJson(start, ledger.usedStart)', 'false']],
    scenario: 'resumes from its last side after a deletion',
    expect: /by-hand/,
  },
  {
    guard: 'a stop waits for a TaskManager that was lost after it was noted',
    edits: [['controllers/job/rules/stopping.ts', '(job.changedAt ?? 0) > request.at', 'false']],
    scenario: 'after its stop is noted and before it is sent',
    expect: /Never two/,
  },
  {
    guard: 'the changelog backend is refused',
    edits: [['controllers/job/claim.ts', 'key === undefined || neverRestores', 'true']],
    scenario: 'is refused before the old run stops',
    expect: /'JobFailed'/,
  },
  {
    guard: 'an adopted job keeps its Flink version',
    edits: [['controllers/job/rules/adopting.ts', '{ ...described, distribution }', 'described']],
    scenario: 'is pinned, though the first',
    expect: /'2\.3\.0'/,
  },
  {
    guard: 'a copy that is gone is fetched again',
    edits: [['controllers/hosts/revision.ts', '  if (!status) await storeAgain();', '  if (!status) return;']],
    scenario: 'the work folder is deleted',
    expect: /0 !== 1/,
  },
  {
    guard: 'a journal that is gone is written again',
    edits: [['controllers/job/rules/running.ts', "if (found === 'no journal')", 'if (false)']],
    scenario: 'the journal is deleted, and is back',
    expect: /Broken: Never two/,
  },
  {
    guard: 'a rollback drops no state of the newer program',
    edits: [['controllers/job/rules/starting.ts', '&& plan.revision !== rollbackOnTrial(ledger)', '']],
    scenario: 'does not fit the previous program',
    expect: /deep-equal/,
  },
  {
    guard: 'probation cancels no run whose checkpoints would go with it',
    edits: [['controllers/job/trial.ts', '!survivesCancel(world, run)', 'false']],
    scenario: 'if its checkpoints would go with it',
    expect: /whose only snapshot is not retained/,
  },
  // Never harm a healthy run
  {
    guard: 'pre-emption counts for nothing',
    edits: [['controllers/job/restarts.ts', '!isClustersFault(known) &&', '']],
    scenario: 'is not blamed for pre-emption',
    expect: /Broken: Never harm/,
  },
  {
    guard: 'probation ends',
    edits: [['controllers/job/probation.ts', '(rollback ? millisOf(length) : 0)', '3_600_000']],
    scenario: 'is healed after its probation',
    expect: /2 !== 1/,
  },
  {
    guard: 'new code is first run in a JobManager of its own',
    edits: [['controllers/job/actions/choose-preflight.ts', "preflightOn === 'live'", 'true']],
    scenario: 'at once is refused',
    expect: /kills the JobManager of/,
  },
  {
    guard: 'a preflight outlives its main()',
    edits: [['controllers/job/actions/load.ts', 'preflight && outlive(ctx, flink, jar)', 'false']],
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
    edits: [
      ['controllers/job/actions/load.ts', 'plan(flink, jar, { ...program, args }, preflight)', 'Promise.resolve()'],
    ],
    scenario: 'a main() that throws never stops the old run',
    expect: /Broken: Never harm/,
  },
  {
    guard: 'a host is reused only with metaspace to spare',
    edits: [['controllers/job/actions/choose-host.ts', 'headroom.loads < 1', 'false']],
    scenario: 'before the metaspace is full',
    expect: /ApplicationFailed/,
  },
  {
    guard: 'a session takes new code only with metaspace to spare',
    edits: [['controllers/job/actions/choose-host.ts', 'headroom.loads > 0', 'true']],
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
    edits: [['controllers/job/failure.ts', 'if (isOnItsTrial)', 'if (true)']],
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
    edits: [['controllers/job/record.ts', 'if (!known) return asWritten;', 'return asWritten;']],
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
    edits: [['controllers/job/actions/prune.ts', 'checkpointsIn?.endsWith(`/${id}`)', 'true']],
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
    edits: [['controllers/hosts/journal.ts', "(isFull && changes !== 'anything')", 'false']],
    scenario: 'lets a job be deleted without a savepoint',
    expect: /Waited in vain for \(\) => !\w+\.job\(\)/,
  },
];
