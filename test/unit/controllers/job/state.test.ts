import assert from 'node:assert/strict';
import { stateOf } from '../../../../src/controllers/job/state.ts';
import {
  crashed,
  created,
  deleted,
  edited,
  given,
  handover,
  HOME,
  jobOf,
  loadOn,
  NEW_APP,
  NOW,
  OLD_APP,
  PREFLIGHT_APP,
  renewing,
  rescaled,
  running,
  SILENT,
  suspended,
  TROUBLE,
  withFacts,
  withHost,
  withJobs,
  withLedger,
  withMetadata,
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

const ADOPTS = { adopt: { applicationId: OLD_APP } };
const IN_SESSION = { session: { name: 'shared' } };
const rejectsNew = withLedger({ rejected: { new: TROUBLE } });

/** The state's name, with what it waits for or goes by. */
const nameOf = ({ is, awaits, evidence }) => [is, awaits ?? evidence?.by ?? []].flat().join(': ');

describe('the state of a FlinkJob', () => {
  for (const [situation, world, expected] of [
    ['it has just been created', created, 'Resolving'],
    [
      'its spec names another folder',
      given(running, withFacts({ location: { stateFolder: { ...HOME, folder: 'hdfs://ns/b' } } })),
      'Moving',
    ],
    ['it is to adopt a job, and has no revision yet', given(created, withSpec('old', ADOPTS)), 'Resolving'],
    ['it is to adopt a job', given(created, withSpec('old', ADOPTS), withRevision('old')), 'Adopting'],
    ['it runs as declared', running, 'Running'],
    ['only its parallelism has changed', rescaled, 'Amending'],
    ['a new jar has been fetched', edited, 'Planning'],
    ['the new jar has been rejected', given(edited, rejectsNew), 'Running'],
    ['a preflight is planned', given(edited, withPreflight), 'Preflight: application'],
    ['its JobManager is starting', given(edited, withPreflight, withHost(PREFLIGHT_APP)), 'Preflight: jobManager'],
    [
      'that is up',
      given(edited, withPreflight, withHost(PREFLIGHT_APP), withJobs(PREFLIGHT_APP, [])),
      'Preflight: main',
    ],
    ['that has died', given(edited, withPreflight, withHost(PREFLIGHT_APP, { releasedAt: NOW })), 'Preflight: exit'],
    [
      'the preflight has passed',
      given(edited, withPlan('new'), withHost(PREFLIGHT_APP, { preflight: true, releasedAt: NOW })),
      'Preflight: release',
    ],
    ['the jar is not on the live host yet', given(edited, withPlan('new', { todo: [loadOn(OLD_APP)] })), 'Loading'],
    ['a handover is planned', given(edited, handover), 'Warming: application'],
    ['the new host is starting', given(edited, handover, withHost(NEW_APP)), 'Warming: jobManager'],
    ['the new host lacks slots', given(edited, handover, withHost(NEW_APP), withJobs(NEW_APP, [])), 'Warming: slots'],
    ['the new host has died', given(edited, handover, withHost(NEW_APP, { releasedAt: NOW })), 'Warming: exit'],
    ['the new host is ready', given(edited, handover, withHost(NEW_APP), withJobs(NEW_APP, [], 1)), 'Stopping'],
    ['it is suspended', given(running, suspended), 'Stopping'],
    [
      'it has failed its trial',
      given(running, withRun({ verdict: { outcome: 'failed', cause: TROUBLE } })),
      'Abandoning',
    ],
    [
      'it keeps failing on trial',
      given(
        edited,
        withRun({ revision: 'new', stable: false, checkpointed: false, failures: { own: 3 } }),
        withOutcome(`probe-storage:${running.ledger.run.id}`, { value: true }),
      ),
      'Abandoning',
    ],
    [
      'Flink lists a run that it had refused',
      given(crashed, withRun({ ending: { outcome: 'refused', at: NOW, cause: TROUBLE } })),
      'Reappearing',
    ],
    ['Flink says that it has failed', given(running, withJobs(OLD_APP, [jobOf('FAILED')])), 'Concluding: flink'],
    ['YARN has killed its host', given(running, withReport(OLD_APP, 'KILLED')), 'Concluding: yarn'],
    ['YARN is silent', given(running, withView(OLD_APP, { report: SILENT })), 'Running'],
    ['its JobManager is silent', given(running, withView(OLD_APP, { jobManager: SILENT })), 'Running'],
    ['its JobManager no longer knows it', given(running, withJobs(OLD_APP, [])), 'Concluding: absence'],
    [
      'a person says that it has ended',
      given(running, withMetadata({ annotations: { 'flinkyarn.io/assume-ended': OLD_APP } })),
      'Concluding: annotation',
    ],
    [
      'its state has not been looked for',
      given(crashed, withRun({ stage: 'ended', resume: undefined })),
      'Concluding: ledger',
    ],
    ['it has crashed', crashed, 'Planning'],
    ['its next run is planned', given(crashed, withPlan('old')), 'Starting'],
    ['that run is noted', given(running, withRun({ stage: 'intended' }), withJobs(OLD_APP, [])), 'Submitting'],
    [
      'its state is gone',
      given(crashed, withRun({ resume: 'missing' }), withoutHosts, withPlan('old')),
      'StateMissing',
    ],
    ['it has stopped for a suspension', given(crashed, suspended), 'Releasing'],
    ['its host has gone too', given(crashed, suspended, withoutHosts), 'Idle'],
    ['it is deleted, and nothing runs', given(crashed, deleted, withoutHosts), 'Deleting'],
  ]) {
    it(`is ${expected} when ${situation}`, () => assert.equal(nameOf(stateOf(world)), expected));
  }
});

describe('the goal of a FlinkJob', () => {
  const runs = (revision, cause) => ({ run: true, revision, cause });
  const rests = (why) => ({ run: false, why });
  const movesInSession = given(
    running,
    withSpec('old', IN_SESSION),
    withRevision('old', IN_SESSION),
    withFacts({ sessions: { shared: NEW_APP } }),
  );
  const failedOnTrial = given(crashed, withSpec('new'), withRevision('new'), withRun({ revision: 'new' }));

  for (const [situation, world, expected] of [
    ['an edit has not been checked yet', edited, undefined],
    ['an edit has been checked', given(edited, withPlan('new')), runs('new', 'edit')],
    ['a run on trial was lost with its node', given(failedOnTrial, withPlan('new')), runs('new', 'edit')],
    ['a run on trial has been rejected', given(failedOnTrial, rejectsNew), runs('old', 'rollback')],
    ['an edit has been rejected, and the old run works', given(edited, rejectsNew), runs('old', 'heal')],
    ['it has crashed', given(crashed, withPlan('old')), runs('old', 'heal')],
    ['its host is worn out', renewing, runs('old', 'renewal')],
    ['its session has a successor', given(movesInSession, withPlan('old')), runs('old', 'session-move')],
    ['it is suspended', given(running, suspended), rests('suspended')],
    [
      'it would fall back on a cluster in maintenance',
      given(edited, rejectsNew, withFacts({ isSuspending: () => true })),
      rests('suspended'),
    ],
    ['it is deleted', given(running, deleted), rests('deleted')],
    ['it has succeeded', given(crashed, withRun({ ending: { outcome: 'succeeded', at: NOW } })), rests('done')],
    [
      'its time is up',
      given(running, withSpec('old', { activeDeadlineSeconds: 1 }), withLedger({ activeSince: 0 })),
      rests('deadline'),
    ],
    [
      'its only revision has been rejected',
      given(crashed, withLedger({ rejected: { old: TROUBLE } })),
      rests('blocked'),
    ],
  ]) {
    it(`is ${expected?.cause ?? expected?.why ?? 'open'} when ${situation}`, () =>
      assert.deepEqual(stateOf(world).goal, expected));
  }
});
