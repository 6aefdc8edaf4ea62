/** The guards of the second promise. guards.ts explains their fields. */
export const NEVER_WITHOUT_STATE = [
  {
    guard: "an earlier run's files stay while a checkpoint refers to them",
    edits: [['controllers/job/housekeeping/prune.ts', 'sharesFiles(ledger) ? thinOut', 'false ? thinOut']],
    scenario: "in earlier runs' folders, and heals from them (per-job)",
    expect: /Broken: Never without its state/,
  },
  {
    guard: 'a start that was not claimed keeps the files that it refers to',
    edits: [
      [
        'controllers/job/housekeeping/prune.ts',
        'past.some(({ claims, checkpointsIn }) => claims && checkpointsIn)',
        'false',
      ],
    ],
    scenario: 'keeps the whole of its starting point when that is turned off',
    expect: /shared/,
  },
  {
    guard: 'a deletion keeps the files that the last checkpoint refers to',
    edits: [
      [
        'controllers/job/rules/deleting.ts',
        'unneededOf(ctx, ledger,',
        'unneededOf(ctx, { ...ledger, past: [], otherState: undefined },',
      ],
    ],
    scenario: 'leaves a namesake all that its last checkpoint needs',
    expect: /Broken: Never without its state/,
  },
  {
    guard: 'claimed files are pruned when they fall out of use',
    edits: [['controllers/job/housekeeping/chores.ts', 'pruneUnused(world, run),', '']],
    scenario: 'removes those folders once it has stopped using them',
    expect: /Waited in vain/,
  },
  {
    guard: "a user's savepoint is not claimed",
    edits: [
      ['controllers/job/rules/starting.ts', 'claims(world.ledger, plan, from) &&', 'plan.claims &&'],
      ['ledger/job/invariants.ts', '!run?.claims ||', 'true ||'],
    ],
    scenario: "never claims a user's savepoint",
    expect: /Broken: Nothing else touched/,
  },
  {
    guard: 'a run is not cancelled if the claimed checkpoint would go with it',
    edits: [['controllers/job/cancel.ts', '(run.checkpointed || run.claims)', 'run.checkpointed']],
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
    edits: [['ledger/job/codec.ts', 'seen?.checkpointed &&', 'false &&']],
    scenario: 'a crashed operator wrote before the first checkpoint',
    expect: /Broken: Never without its state/,
  },
  {
    guard: 'a job that is restarting is waited for',
    edits: [
      ['controllers/job/rules/stopping.ts', "run.processingSince !== undefined && health !== 'crashLooping'", 'false'],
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
    edits: [['controllers/blue-green/backlog.ts', 'tooMany(distanceOf(ofNext.offsets, earlier), most)', 'undefined']],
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
    edits: [
      ['controllers/job/rules/stopping.ts', 'untilLostTaskManagerStops(world, run, host, job) ?? sending', 'sending'],
    ],
    scenario: 'after its stop is noted and before it is sent',
    expect: /Never two/,
  },
  {
    guard: 'the changelog backend is refused',
    edits: [['controllers/job/claim.ts', 'option === undefined ||', 'true ||']],
    scenario: 'is refused before the old run stops',
    expect: /'JobFailed'/,
  },
  {
    guard: 'an adopted job keeps its Flink version',
    edits: [['controllers/job/rules/adopting.ts', 'revision, { distribution })', 'revision, {})']],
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
    edits: [['controllers/job/housekeeping/chores.ts', "if (found === 'no journal')", 'if (false)']],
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
    edits: [['controllers/job/cancel.ts', '!hasState || survivesCancel(world, run)', 'true']],
    scenario: 'if its checkpoints would go with it',
    expect: /whose only snapshot is not retained/,
  },
  {
    guard: 'a refused edit leaves a revision its policy',
    edits: [['controllers/job/policy.ts', 'if (!revision) return', 'if (true) return']],
    scenario: 'its state after a crash, whatever its upgradeMode',
    expect: /chk-/,
  },
  {
    guard: 'a policy that the changelog backend cannot have is refused',
    edits: [['controllers/job/edits.ts', 'return refusal && problemOf(refusal);', 'return undefined;']],
    scenario: 'is refused claimState off',
    expect: /InvalidConfiguration/,
  },
  {
    guard: 'a nonce that has been used redeploys nothing',
    edits: [
      ['controllers/job/declared.ts', 'highestOf(spec.redeployNonce, usedNonce(ledger))', 'spec.redeployNonce'],
      [
        'controllers/job/restore-point.ts',
        'highestOf(revisionOf(ledger, hash).spec.redeployNonce, used)',
        'revisionOf(ledger, hash).spec.redeployNonce',
      ],
    ],
    scenario: 'when it goes back to an earlier value (per-job)',
    expect: /savepoint-/,
  },
  {
    guard: 'dropped state is kept',
    edits: [['controllers/job/housekeeping/prune.ts', '...named, ...dropped]', '...named]']],
    scenario: 'from which the job can be redeployed (per-job)',
    expect: /is gone/,
  },
  {
    guard: 'a distribution that is missing for a moment rejects nothing',
    edits: [['controllers/job/failure.ts', 'PROVIDED.includes(reason)', 'false']],
    scenario: 'whose launch it fails (per-job)',
    expect: /Waited in vain/,
  },
];
