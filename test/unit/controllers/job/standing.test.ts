import assert from 'node:assert/strict';
import { healthOf } from '../../../../src/controllers/job/health.ts';
import { onFailure, standingOf } from '../../../../src/controllers/job/standing.ts';
import { MINUTE, SECOND } from '../../../../src/runtime/clock.ts';
import {
  edited,
  given,
  jobOf,
  NEW_APP,
  NOW,
  OLD_APP,
  running,
  SILENT,
  TROUBLE,
  withFacts,
  withJobs,
  withLedger,
  withRevision,
  withRun,
  withView,
} from './worlds.ts';

const onProbation = given(
  edited,
  withLedger({ lastGoodRevision: 'new', probation: { previous: 'old', since: NOW, strikes: 0 } }),
);
const rollingBack = given(
  edited,
  withLedger({ lastGoodRevision: 'new', rollback: { from: 'new', to: 'old' }, rejected: { new: TROUBLE } }),
);
const rollingOut = given(running, withLedger({ rollout: { id: 'r', revision: 'old', from: OLD_APP } }));

describe('the standing of a revision, and what a crash, a failed job and a main() that throws cost it', () => {
  for (const [situation, world, candidate, expected] of [
    [
      'nothing has worked yet',
      given(running, withLedger({ lastGoodRevision: undefined })),
      { revision: 'old' },
      'unproven: restart restart reject',
    ],
    ['it is new', edited, { revision: 'new' }, 'trial: reject reject reject'],
    ['it has just proved itself', onProbation, { revision: 'new' }, 'probation: strikeAndRestart rollBack restart'],
    [
      'that was ten minutes ago',
      given(onProbation, withFacts({ now: NOW + 10 * MINUTE })),
      { revision: 'new' },
      'stable: restart restart restart',
    ],
    [
      'its policy allows no rollback',
      given(onProbation, withRevision('new', { upgrade: { rollback: false } })),
      { revision: 'new' },
      'stable: restart restart restart',
    ],
    ['a rollback from probation brings it back', rollingBack, { revision: 'old' }, 'trial: reject reject reject'],
    [
      'a rollout has moved it',
      rollingOut,
      { revision: 'old', app: NEW_APP },
      'trial: failRollout failRollout failRollout',
    ],
    ['a rollout has yet to move it', rollingOut, { revision: 'old', app: OLD_APP }, 'stable: restart restart restart'],
  ]) {
    it(`is ${expected} when ${situation}`, () => {
      const standing = standingOf(world, candidate);
      const costs = ['crashed', 'failed', 'refused'].map((failure) => onFailure(standing, failure));
      assert.equal(`${standing.is}: ${costs.join(' ')}`, expected);
      assert.deepEqual([onFailure(standing, 'lost'), onFailure(standing, 'killed')], ['retry', 'restart']);
    });
  }
});

describe('the health of a run', () => {
  const failed = (secondsAgo, { checkpoint = 600, clockLead = 0 } = {}) => {
    const at = (seconds) => NOW - clockLead - seconds * SECOND;
    const failures = secondsAgo.map((seconds) => ({ at: at(seconds) }));
    return withFacts({ details: { clockLead, failures, checkpoints: { latest: { at: at(checkpoint) } } } });
  };

  for (const [situation, world, expected] of [
    ['its tasks run', running, 'working'],
    ['only YARN is silent', given(running, withView(OLD_APP, { report: SILENT })), 'working'],
    ['its JobManager is silent', given(running, withView(OLD_APP, { jobManager: SILENT })), 'unknown'],
    [
      'its tasks have never run',
      given(running, withRun({ processingSince: undefined }), withJobs(OLD_APP, [jobOf('CREATED')])),
      'starting',
    ],
    ['Flink is restarting it', given(running, withJobs(OLD_APP, [jobOf('RESTARTING')]), failed([1])), 'restarting'],
    ['it is back from two failures', given(running, failed([1, 2])), 'working'],
    ['it has failed three times with no checkpoint', given(running, failed([30, 40, 50])), 'crashLooping'],
    [
      "that is so by a clock that is behind the operator's",
      given(running, failed([30, 40, 50], { clockLead: 5 * MINUTE })),
      'crashLooping',
    ],
    [
      'it has a checkpoint between them, and has just failed',
      given(running, failed([5, 40, 50], { checkpoint: 20 })),
      'restarting',
    ],
    ['it has worked for a while since', given(running, failed([30, 40, 50], { checkpoint: 35 })), 'working'],
    [
      'they follow a stop that failed',
      given(running, failed([30, 40, 50]), withRun({ stop: { at: NOW - 55 * SECOND } })),
      'working',
    ],
  ]) {
    it(`is ${expected} when ${situation}`, () => assert.equal(healthOf(world, world.ledger.run), expected));
  }
});
