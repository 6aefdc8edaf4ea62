import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { choosePlan } from '../../../../src/controllers/job/plan/choose.ts';
import { planInputsOf } from '../../../../src/controllers/job/plan/inputs.ts';
import { edited, given, hostOf, NEW_APP, OLD_APP, PREFLIGHT_APP, withRevision } from './worlds.ts';

const size = (memoryMb) => ({ memoryMb, vcores: 0 });
const roomOf = (free, more) => ({ free: size(free), needed: size(4096), admits: true, isUnderCap: false, ...more });
const ROOMY = { loads: 5, hasHeap: true };

const reused = (headroom = ROOMY) => ({ is: 'reused', host: hostOf(OLD_APP), headroom });
const fresh = (more) => ({
  is: 'new',
  host: hostOf(NEW_APP, { loads: 0 }),
  room: roomOf(8192),
  freed: size(2048),
  canWait: true,
  othersWarming: 0,
  ...more,
});
const session = (more) => ({ is: 'session', host: hostOf(OLD_APP, { owned: false }), ...more });

/** The path and the steps, or the reason against. */
function chosen(survey, spec) {
  const inputs = planInputsOf(given(edited, withRevision('new', spec)), 'new');
  const usual = {
    cause: 'edit',
    live: { app: OLD_APP, works: true },
    hasUntriedMain: true,
    ids: {},
    start: 'empty',
    state: {},
  };
  const plan = choosePlan(inputs, { ...usual, ...survey });
  return plan.reason ?? [plan.path, ...plan.todo.map(({ is, uploadOnly }) => (uploadOnly ? 'upload' : is))].join(' ');
}

describe('the choice of a plan', () => {
  for (const [situation, survey, expected, spec] of [
    ['the host can be reused', { site: reused(), preflightHost: hostOf(PREFLIGHT_APP) }, 'in-place preflight load'],
    ['its JobManager could load the program only once', { site: reused({ ...ROOMY, loads: 1 }) }, 'in-place upload'],
    ['the program has run before', { site: reused(), hasUntriedMain: false }, 'in-place upload'],
    ['no run is live', { site: reused(), live: undefined }, 'in-place'],
    ['a new host fits beside the old', { site: fresh() }, 'handover load warmUp'],
    ['its room cannot be measured', { site: fresh({ room: undefined }) }, 'handover load warmUp'],
    [
      'the policy forbids that',
      { site: fresh(), standIn: ROOMY },
      'stop-first load',
      { upgrade: { strategy: 'stop-first' } },
    ],
    ['it cannot wait behind a gate', { site: fresh({ canWait: false }) }, 'stop-first'],
    ['it fits only in place of the old', { site: fresh({ room: roomOf(2048) }) }, 'stop-first'],
    ['it does not fit even so', { site: fresh({ room: roomOf(1024) }) }, 'QueueFull'],
    [
      'the cluster may yet make room',
      { site: fresh({ room: roomOf(1024, { isUnderCap: true }) }) },
      'handover load warmUp',
    ],
    [
      'the old run does not work anyway',
      { site: fresh({ room: roomOf(1024) }), live: { app: OLD_APP, works: false } },
      'stop-first',
    ],
    ['another job is warming a host', { site: fresh({ othersWarming: 1 }) }, 'WaitingForTurn'],
    ['a rollout has room for both', { site: fresh({ othersWarming: 1 }), cause: 'rollout' }, 'handover load warmUp'],
    ['a session has no metaspace left', { site: session({ headroom: { loads: 0 } }) }, 'SessionOutOfMemory'],
    ['its queue has no more slots', { site: session({ shortage: { queue: 'q', parallelism: 9 } }) }, 'QueueFull'],
    ['the changelog backend could not restore', { site: reused(), state: { changelog: 'on' } }, 'InvalidConfiguration'],
  ]) {
    it(`is ${expected} when ${situation}`, () => assert.equal(chosen(survey, spec), expected));
  }
});

describe('the plan in the ledger', () => {
  it('is written by plan/steps.ts alone', () => {
    const files = readdirSync('src/controllers', { recursive: true }).filter((file) => file.endsWith('.ts'));
    const writers = files.filter((file) =>
      /\bplan: (?![A-Z])|\.\.\.[\w.]+, plan\b/.test(readFileSync(`src/controllers/${file}`, 'utf8')),
    );
    assert.deepEqual(writers, ['job/plan/steps.ts']);
  });
});
