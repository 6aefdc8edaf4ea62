/** The guards of the first promise. guards.ts explains their fields. */
export const NEVER_TWO = [
  {
    guard: 'an application that starts beside a live run does so behind a gate',
    edits: [['controllers/job/actions/program.ts', 'multiPart, gate: run.gate }', 'multiPart }']],
    scenario: 'warm TaskManagers waiting before the old run stops',
    expect: /Broken: Never two/,
  },
  {
    guard: 'a journal entry is created exclusively',
    edits: [
      [
        'controllers/hosts/journal-files.ts',
        'clients.hdfs.createAtOnce(`${stateFolder.folder}/runs/${n}`, text)',
        'clients.hdfs.createAtOnce(`${stateFolder.folder}/runs/${n}`, text).then(() => true)',
      ],
    ],
    scenario: 'between our listing and our write',
    expect: /Broken: Never two/,
  },
  {
    guard: 'nothing is done before the journal has it',
    edits: [
      [
        'controllers/hosts/journal.ts',
        'if (isNote(step) || step.finished || !stateFolder) return step;',
        'return step;',
      ],
    ],
    scenario: 'the journal cannot be written when a launch is due',
    expect: /It launched unjournaled/,
  },
  {
    guard: 'nothing is done before status has it',
    edits: [
      [
        'controllers/hosts/journal.ts',
        'if (isNote(step) || step.finished || !stateFolder) return step;',
        'return step;',
      ],
      ['controllers/loop/loop.ts', 'redactor.conceal(status));', 'redactor.conceal(status)).catch(() => resource);'],
    ],
    scenario: 'status cannot be written when a stop is due',
    expect: /Broken: Save before acting/,
  },
  {
    guard: 'another ownerId is refused',
    edits: [['controllers/hosts/journal-files.ts', 'entry.ownerId === clients.ownerId', 'true']],
    scenario: 'under another ownerId',
    expect: /another owner's job/,
  },
  {
    guard: 'a launch is confirmed with the API server',
    edits: [['controllers/hosts/actions.ts', 'ctx.confirm(({ status }) => {', 'Promise.resolve(({ status }) => {']],
    scenario: 'a deposed leader goes on',
    expect: /A deleted job was launched/,
  },
  {
    guard: 'an id is not submitted again after YARN may have forgotten it',
    edits: [['controllers/hosts/actions.ts', '!recovers && epoch !== epochOf(host.app)', 'false']],
    scenario: 'that the operator never saw',
    expect: /Broken: Never without its state/,
  },
  {
    guard: 'a NodeManager that has restarted is not believed',
    edits: [['launch/leftover-containers.ts', 'node.startedBy <= since', 'true']],
    scenario: 'a NodeManager restarts, and forgets',
    expect: /Broken: Never two/,
  },
  {
    guard: 'a job id is kept after a refusal',
    edits: [['controllers/job/rules/starting.ts', 'unfencedId(ledger, host.app) ?? world.freshId', 'world.freshId']],
    scenario: 'after its repeat has been refused',
    expect: /Broken: Never two/,
  },
  {
    guard: 'a sink that cannot commit ends a trial',
    edits: [['controllers/job/trial.ts', 'ifPresent(world.details.flow)?.retriedCommits', 'false']],
    scenario: 'if its sink cannot commit',
    expect: /It still hangs/,
  },
  {
    guard: 'an empty list of nodes is no proof',
    edits: [['launch/leftover-containers.ts', 'nodes.length === 0 || (!wasWatched', 'false || (!wasWatched']],
    scenario: 'a TaskManager that outlives its application pass for ended',
    expect: /It did not wait/,
  },
  {
    guard: 'a JobManager on a hidden node is not taken for gone',
    edits: [['launch/life.ts', ': host.address !== undefined);', ': false);']],
    scenario: 'a JobManager that is cut off pass for ended',
    expect: /It took it for gone/,
  },
  {
    guard: 'a run is not over while it has a container',
    edits: [
      ['launch/leftover-containers.ts', 'if (busy) return', 'if (false) return'],
      ['launch/life.ts', " || view.jobManager.is === 'present') return false", ') return false'],
    ],
    scenario: 'the tasks of a killed application work on',
    expect: /Broken: Never two/,
  },
  {
    guard: 'a TaskManager that Flink has lost is waited out',
    edits: [['controllers/job/rules/concluding.ts', 'world.now >= silent ||', 'true ||']],
    scenario: 'just after it has lost a TaskManager',
    expect: /Broken: Never two/,
  },
  {
    guard: 'a silent node is looked for after a cancellation',
    edits: [['controllers/job/observe.ts', '(await isWhole(clients, host, flink, world.now))', 'true']],
    scenario: 'while it is losing a TaskManager',
    expect: /Broken: Never two/,
  },
  {
    guard: 'a silent node is looked for after any failure',
    edits: [
      [
        'controllers/job/observe.ts',
        "job.state === 'CANCELED' && hasWaitedForAll(world.ledger, host, await reading, (await timing) ?? 0)",
        'true',
      ],
    ],
    scenario: 'fails for another reason just after',
    expect: /\+ +2/,
  },
  {
    guard: 'no id is fenced on another cluster',
    edits: [
      [
        'controllers/hosts/actions.ts',
        'requireItsCluster(clients, host);\n    await clients.yarn.fence',
        'await clients.yarn.fence',
      ],
    ],
    scenario: 'comes back from the journal while',
    expect: /Suspended/,
  },
  {
    guard: 'a job is claimed before it is adopted',
    edits: [['controllers/job/actions/adopt.ts', 'await lockJob(ctx, clients, applicationId, id)', 'undefined']],
    scenario: 'adopt one job together',
    expect: /have both adopted/,
  },
  {
    guard: 'a request that got no answer is waited for after a refusal',
    edits: [['controllers/job/rules/concluding.ts', ': now + LATE_REQUEST', ': undefined']],
    scenario: 'refused for good',
    expect: /given up on a request that may still arrive/,
  },
  {
    guard: 'a TaskManager that Flink has replaced is waited out',
    edits: [['controllers/job/stray-task-managers.ts', 'endOfTimeouts(job.changedAt) <= world.now', 'true']],
    scenario: 'has replaced a TaskManager',
    expect: /Broken: Never two/,
  },
  {
    guard: 'a silent node is looked for before a stop that follows a restart',
    edits: [['controllers/job/stray-task-managers.ts', 'return isInDoubt ?', 'return false ?']],
    scenario: 'and is then upgraded',
    expect: /WaitingForContainers/,
  },
  {
    guard: 'a silent node is ruled out only for a host that was watched to its end',
    edits: [['launch/leftover-containers.ts', 'endedAt - sighting.at <= UNWATCHED', 'true']],
    scenario: 'while the operator could not see it',
    expect: /It did not wait/,
  },
  {
    guard: 'a job that restarts may get a container anywhere',
    edits: [['controllers/hosts/sightings.ts', 'else this.#latest.delete(`${uid} ${app}`);', '']],
    scenario: 'if the job was just restarting',
    expect: /It did not wait/,
  },
];
