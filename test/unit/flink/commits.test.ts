import assert from 'node:assert/strict';
import { readCommits, untilCommitted } from '../../../src/flink/commits.ts';
import { MINUTE } from '../../../src/runtime/clock.ts';
import { ManualClock } from '../manual-clock.ts';

const GAUGE = 'counts__Committer.pendingCommittables';

const subtask = (busy, status = 'RUNNING') => ({
  status,
  metrics: { 'accumulated-busy-time': busy, 'accumulated-idle-time': busy && 100, 'accumulated-backpressured-time': 0 },
});

/** Of a job with one vertex. */
function commitsOf({ name = 'count -> counts: Writer -> counts: Committer', subtasks = [subtask(1)], metrics = [] }) {
  const replyTo = (path) =>
    path.includes('/subtasks/metrics') ? metrics : path.includes('/vertices/') ? { subtasks } : [{ value: '7' }];
  return readCommits({ find: async (path, schema) => schema.parse(replyTo(path)) }, '/jobs/a', [{ id: 'b', name }]);
}

describe("the figures of a job's committers", () => {
  it('are those of the subtasks that have not finished', async () => {
    const subtasks = [subtask(1), subtask(2), subtask(3, 'FINISHED')];
    const commits = await commitsOf({ subtasks, metrics: [{ id: GAUGE, sum: 2 }] });
    assert.deepEqual(commits, { checkpoint: 7, pending: 2, ages: [101, 102] });
  });

  it('are awaited if Flink has fetched none yet', async () => {
    assert.deepEqual((await commitsOf({ subtasks: [subtask(0)] })).ages, [0]);
  });

  for (const [what, job] of Object.entries({
    'a sink of the old interface': { name: 'Sink: counts', metrics: [{ id: GAUGE, sum: 0 }] },
    'a Flink without the gauge': {},
    'a task whose time is not measured': { subtasks: [subtask('NaN')], metrics: [{ id: GAUGE, sum: 0 }] },
  })) {
    it(`are absent for ${what}`, async () => assert.equal(await commitsOf(job), undefined));
  }
});

describe('the wait for commits', () => {
  const STALE = { checkpoint: 4, pending: 0, ages: [1, 1] };
  const QUIET = { inProgress: 0, latest: { id: 5 } };

  /** Flink first gives the stale figures, and then always `later`. */
  async function outcomeOf(later, checkpoints = QUIET) {
    const [clock, first] = [new ManualClock(), [STALE]];
    const flink = { commits: async () => first.pop() ?? later, checkpoints: async () => checkpoints };
    const outcome = untilCommitted(clock, flink, 'a', clock.now() + MINUTE);
    await clock.advance(2 * MINUTE);
    return outcome;
  }

  const DONE = { checkpoint: 5, pending: 0, ages: [2, 2] };
  it('ends when new figures show nothing pending for the newest checkpoint', async () =>
    assert.equal(await outcomeOf(DONE), true));

  for (const [what, [later, checkpoints]] of Object.entries({
    'a transaction is pending': [{ ...DONE, pending: 1 }],
    'one subtask has not reported again': [{ ...DONE, ages: [2, 1] }],
    'a newer checkpoint has completed': [DONE, { ...QUIET, latest: { id: 6 } }],
    'a checkpoint is under way': [DONE, { ...QUIET, inProgress: 1 }],
  })) {
    it(`runs out while ${what}`, async () => assert.equal(await outcomeOf(later, checkpoints), false));
  }
});
