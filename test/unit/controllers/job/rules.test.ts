import assert from 'node:assert/strict';
import { decide } from '../../../../src/controllers/job/decide.ts';
import { stateOf } from '../../../../src/controllers/job/state.ts';
import { MINUTE } from '../../../../src/runtime/clock.ts';
import {
  CHECKPOINT,
  crashed,
  created,
  deleted,
  edited,
  FRESH,
  given,
  HOME,
  handover,
  hostOf,
  jobOf,
  loadOn,
  NEW_APP,
  NOW,
  OLD_APP,
  PREFLIGHT_APP,
  present,
  renewing,
  rescaled,
  RUN,
  running,
  SILENT,
  suspended,
  TROUBLE,
  withFacts,
  withHost,
  withJobs,
  withLedger,
  withOutcome,
  withoutHosts,
  withPlan,
  withPreflight,
  withReport,
  withRevision,
  withRun,
  withSpec,
  withView,
} from './worlds.ts';

/** The world once the action that its rule wants has had this outcome. */
const after = (outcome) => (world) => withOutcome(decide(world).wants[0].key, outcome)(world);
const gives = (value) => after({ value });
const refused = after({ failure: { state: 'stalled', ...TROUBLE } });
const later = (time) => withFacts({ now: NOW + time });

/** The rule waits, with this report, and wants actions with these verbs. */
const waits =
  (report, ...verbs) =>
  ({ report: { state, reason } = {}, wants = [] }) =>
    assert.deepEqual([`${state} ${reason}`, ...wants.map(({ key }) => key.split(':')[0])], [report, ...verbs]);

/** The rule notes a ledger that has these values at these paths. */
const notes =
  (expected) =>
  ({ ledger }) => {
    assert.ok(ledger, 'It waits');
    const at = (path) => path.split('.').reduce((value, key) => value?.[key], ledger);
    assert.deepEqual(Object.fromEntries(Object.keys(expected).map((path) => [path, at(path)])), expected);
  };

const ended = given(crashed, withRun({ stage: 'ended', resume: undefined }));
const killed = given(running, withReport(OLD_APP, 'KILLED'));
const stopping = given(running, suspended);
const restarting = given(stopping, withJobs(OLD_APP, [jobOf('RESTARTING')]));
const down = given(restarting, withRun({ downSince: NOW }));
const unsaved = given(
  stopping,
  withRun({ stop: { trigger: 't', at: NOW, failure: { ...TROUBLE, reason: 'SavepointFailed' } } }),
);
const adopting = given(created, withSpec('old', { adopt: { applicationId: OLD_APP } }), withRevision('old'));
const queued = given(edited, withPreflight, withHost(PREFLIGHT_APP, { preflight: true }));
const trying = given(queued, withJobs(PREFLIGHT_APP, []));
const died = given(
  edited,
  withPreflight,
  withHost(PREFLIGHT_APP, { preflight: true, releasedAt: NOW }),
  withReport(PREFLIGHT_APP, 'FAILED'),
);
const warming = given(edited, handover, withHost(NEW_APP), withJobs(NEW_APP, []));
const loading = given(edited, withPlan('new', { todo: [loadOn(OLD_APP)], stepSince: NOW }));
const intended = given(running, withRun({ stage: 'intended' }), withJobs(OLD_APP, []));
const missing = given(crashed, withRun({ resume: 'missing' }), withoutHosts, withPlan('old'));
const gone = given(crashed, withRun({ stateful: true }), deleted, withoutHosts);

const NEW_HOME = { ...HOME, folder: 'hdfs://ns/b' };
const moving = given(running, withFacts({ location: { stateFolder: NEW_HOME } }));

const RULES = {
  Concluding: [
    [
      'waits while a container is left',
      given(killed, withView(OLD_APP, { leftoverContainers: present({ is: 'live' }) })),
      waits('progressing WaitingForContainers'),
    ],
    [
      'stalls while a node cannot confirm the end',
      given(killed, withView(OLD_APP, { leftoverContainers: present({ is: 'unknown', nodes: [] }) })),
      waits('stalled EndUnproven'),
    ],
    ['looks for the newest snapshot', ended, waits('progressing Stopping', 'find-state')],
    [
      'resumes from it, and counts a restart',
      given(ended, gives(CHECKPOINT)),
      notes({ 'run.resume': CHECKPOINT, restarts: [NOW] }),
    ],
    ['never takes a failed search for no state', given(ended, refused), notes({ 'run.resume': 'missing' })],
  ],
  Abandoning: [
    [
      'cancels the run',
      given(running, withRun({ verdict: { outcome: 'failed', cause: TROUBLE } })),
      notes({ 'run.cancelledAt': NOW, 'run.stop': undefined }),
    ],
  ],
  Reappearing: [
    [
      'takes the run for live, and forgets what it had left',
      given(crashed, withRun({ ending: { outcome: 'refused', at: NOW, cause: TROUBLE } })),
      notes({ 'run.stage': 'live', 'run.ending': undefined, 'run.resume': undefined }),
    ],
  ],
  Adopting: [
    ['looks for the job', adopting, waits('progressing Adopting', 'adopt')],
    [
      'takes it for a stable run on its own Flink',
      given(adopting, gives({ host: hostOf(OLD_APP), id: RUN, distribution: '2.3' })),
      notes({ 'run.id': RUN, lastGoodRevision: 'old', 'revisions.old.distribution': '2.3' }),
    ],
  ],
  Amending: [
    [
      'changes the revision, and not the run',
      rescaled,
      notes({ 'revisions.old.spec.parallelism': 2, 'run.stage': 'live' }),
    ],
  ],
  Moving: [
    ['notes where it is about to make a folder', moving, notes({ triedStateFolders: [NEW_HOME] })],
    [
      'then reads the journal there',
      given(moving, withLedger({ triedStateFolders: [NEW_HOME] })),
      waits('progressing Preparing', 'open-state-folder'),
    ],
  ],
  Resolving: [['fetches the files', created, waits('progressing Preparing', 'resolve')]],
  Planning: [
    ['checks the revision', edited, waits('progressing Preparing', 'plan')],
    [
      'drops a plan whose host has gone meanwhile',
      given(edited, gives({ site: { is: 'reused' }, plan: { revision: 'new', host: hostOf(NEW_APP) } })),
      notes({ plan: undefined }),
    ],
  ],
  Preflight: [
    ['runs main()', trying, waits('progressing Preflight', 'load')],
    [
      'leaves only the upload to the live host',
      given(trying, gives(undefined)),
      notes({ 'plan.todo': [{ ...loadOn(OLD_APP), uploadOnly: true }], 'hosts.1.releasedAt': NOW }),
    ],
    ['rejects a main() that throws', given(trying, refused), notes({ 'rejected.new': TROUBLE, 'run.stage': 'live' })],
    [
      'rejects a main() that ends its JVM',
      given(died, gives({ outcome: 'failed', cause: TROUBLE })),
      notes({ 'rejected.new.reason': 'PreflightFailed' }),
    ],
    [
      'holds a lost node against nobody',
      given(died, gives({ outcome: 'lost', cause: TROUBLE })),
      notes({ rejected: {}, restarts: [], plan: undefined }),
    ],
    [
      'goes on without a JobManager that the queue does not admit',
      given(queued, later(MINUTE)),
      notes({ 'plan.todo': [loadOn(OLD_APP)], rejected: {} }),
    ],
  ],
  Warming: [
    ['notes the host before it is launched', given(edited, handover), notes({ 'hosts.1.app': NEW_APP })],
    ['waits for slots', warming, waits('progressing WaitingForTaskManagers')],
    [
      'rejects an edit whose host is late',
      given(warming, later(5 * MINUTE)),
      notes({ 'rejected.new.reason': 'HostNotReady' }),
    ],
    [
      "does not count the operator's downtime",
      given(warming, later(9 * MINUTE), withFacts({ workingSince: NOW + 8 * MINUTE })),
      waits('progressing WaitingForTaskManagers', 'diagnose-start'),
    ],
    [
      'stops first if only room is lacking',
      given(warming, later(5 * MINUTE), withFacts({ crowded: [NEW_APP] })),
      notes({ 'plan.path': 'stop-first' }),
    ],
  ],
  Loading: [
    ['rejects an edit whose main() throws', given(loading, refused), notes({ 'rejected.new': TROUBLE })],
    [
      'only puts off a planned move',
      given(renewing, refused),
      notes({ rejected: {}, 'run.postponed.until': NOW + 10 * MINUTE }),
    ],
  ],
  Stopping: [
    [
      'notes the trigger before it is sent',
      stopping,
      notes({ 'run.stop.trigger': FRESH, 'run.cancelledAt': undefined }),
    ],
    [
      'cancels for last-state',
      given(running, suspended, withRevision('old', { job: { upgradeMode: 'last-state' } })),
      notes({ 'run.cancelledAt': NOW }),
    ],
    ['leaves the job running after a failed savepoint', unsaved, waits('stalled SavepointFailed')],
    ['tries that again after a minute', given(unsaved, later(MINUTE)), notes({ 'run.stop.trigger': FRESH })],
    ['waits for a job that is restarting', down, waits('progressing JobRestarting')],
    ['cancels one that stays down', given(down, later(2 * MINUTE)), notes({ 'run.cancelledAt': NOW + 2 * MINUTE })],
    [
      'unless its checkpoints would go too',
      given(down, later(2 * MINUTE), withRun({ checkpoints: 'not-retained' })),
      waits('stalled NoRecoveryPoint'),
    ],
  ],
  Starting: [
    [
      'notes a run from the checkpoint',
      given(crashed, withPlan('old')),
      notes({ 'run.id': FRESH, 'run.from': CHECKPOINT, 'past.0.id': RUN }),
    ],
    [
      'backs off first',
      given(crashed, withPlan('old'), withLedger({ retry: { at: NOW + 1, cause: TROUBLE } })),
      waits('progressing BackingOff'),
    ],
  ],
  Submitting: [
    ['submits the run', intended, waits('progressing Submitting', 'submit')],
    [
      'checks a newer spec meanwhile',
      given(intended, withSpec('new')),
      waits('progressing Submitting', 'resolve', 'submit'),
    ],
  ],
  Running: [
    ['is Ready', running, waits('ready Running')],
    [
      'asks a new run for a checkpoint',
      given(running, withRun({ stable: false })),
      waits('progressing Stabilising', 'checkpoint'),
    ],
    [
      'says Unknown while YARN is silent',
      given(running, withView(OLD_APP, { report: SILENT })),
      waits('unknown YarnUnreachable'),
    ],
    [
      'gives old revisions up before their files',
      given(running, withRevision('new'), withLedger({ needsPrune: true })),
      notes({ 'revisions.new': undefined, needsPrune: true }),
    ],
  ],
  Releasing: [['lets go of the host', given(crashed, suspended), notes({ 'hosts.0.releasedAt': NOW })]],
  StateMissing: [
    ['keeps looking', missing, waits('stalled StateMissing', 'find-state')],
    ['carries on once the files are back', given(missing, gives(CHECKPOINT)), notes({ 'run.resume': CHECKPOINT })],
  ],
  Idle: [
    ['is Ready when suspended', given(crashed, suspended, withoutHosts), waits('ready Suspended')],
    [
      'gives the cause of a rejection',
      given(crashed, withoutHosts, withLedger({ rejected: { old: TROUBLE } })),
      waits('stalled MainThrew'),
    ],
  ],
  Deleting: [
    ['gives the revisions up, and keeps the state', gone, notes({ revisions: {}, inherited: CHECKPOINT })],
    [
      'then removes the files',
      given(gone, withLedger({ revisions: {}, run: undefined })),
      waits('progressing Deleting', 'remove-files'),
    ],
  ],
};

for (const [state, cases] of Object.entries(RULES)) {
  describe(`the rule for ${state}`, () => {
    for (const [behaviour, world, check] of cases) {
      it(behaviour, () => {
        assert.equal(stateOf(world).is, state);
        check(decide(world));
      });
    }
  });
}
