import assert from 'node:assert/strict';
import { FleetMeter } from '../../src/operator/fleet-meter.ts';
import { startControllers } from '../../src/operator/controllers.ts';
import { MINUTE } from '../../src/runtime/clock.ts';
import { registry } from '../../src/runtime/metrics.ts';
import { sumOf } from '../support/metrics.ts';
import { recordedLog } from '../unit/recorded-log.ts';
import { seamsFor } from './seams.ts';
import { stage } from './tour.ts';
import { JARS } from './user.ts';

describe('the metrics of a running job', () => {
  let world;
  let user;
  let until;
  let meter;
  const scrape = () => meter.during(() => registry.metrics());
  const value = async (name, labels) => sumOf(await scrape(), `flinkyarn_${name}`, labels);
  const pass = (minutes) => world.clock.advance(minutes * MINUTE);

  beforeEach(async () => {
    registry.resetMetrics();
    ({ world, user, until } = stage());
    const seams = seamsFor({ world, name: 'operator', alive: true });
    meter = new FleetMeter(seams);
    startControllers({ ...seams, log: recordedLog(), meter });
    user.job('a');
    await until('flinkjobs', 'a', 'Running');
    await pass(2);
  });

  it('count it by phase and by state, also when an edit stalls', async () => {
    assert.deepEqual([await value('jobs', { phase: 'Running' }), await value('jobs', { phase: 'Failed' })], [1, 0]);
    assert.equal(await value('resource_state', { name: 'a', state: 'ready' }), 1);
    user.job('a', { job: { jarURI: JARS.corrupt } });
    await until('flinkjobs', 'a', 'InvalidJar');
    assert.equal(await value('resource_state', { name: 'a', state: 'stalled' }), 1);
    assert.equal(await value('resource_state', { name: 'a' }), 1);
  });

  it('count passes, and show an empty queue at rest', async () => {
    const passes = await value('reconciles_total', { kind: 'FlinkJob' });
    assert.ok(passes > 5);
    assert.equal(await value('reconcile_duration_seconds_count', { kind: 'FlinkJob' }), passes);
    for (const name of ['queue_waiting', 'queue_active']) assert.equal(await value(name, { kind: 'FlinkJob' }), 0);
  });

  it('count a kill as a restart, and not as an upgrade', async () => {
    world.yarn.kill(world.yarn.live[0].id, 'Killed by an administrator.');
    await pass(5);
    assert.deepEqual([await value('job_restarts_total'), await value('upgrade_pause_seconds_count')], [1, undefined]);
  });

  it("time an upgrade's pause, savepoint included, and count no restart", async () => {
    world.savepoints = { takes: 7000 };
    user.job('a', { job: { jarURI: JARS.other } }, []);
    await pass(5);
    assert.deepEqual([await value('job_restarts_total'), await value('upgrade_pause_seconds_count')], [0, 1]);
    const pause = await value('upgrade_pause_seconds_sum');
    assert.ok(pause >= 7 && pause < 15, `${pause} s`);
  });

  it('take a suspension for neither', async () => {
    user.job('a', { job: { state: 'suspended' } });
    await pass(5);
    assert.equal(await value('job_checkpoint_age_seconds'), undefined);
    user.job('a', { job: { state: 'running' } });
    await until('flinkjobs', 'a', 'Running');
    assert.deepEqual([await value('job_restarts_total'), await value('upgrade_pause_seconds_count')], [0, undefined]);
  });

  it('keep the checkpoint young at rest, and let it age when the JobManager falls silent', async () => {
    await pass(10);
    assert.ok((await value('job_checkpoint_age_seconds')) <= 75);
    world.jobManagers[0].hang(10 * MINUTE);
    await pass(5);
    assert.ok((await value('job_checkpoint_age_seconds')) >= 300);
  });

  it('go away with it', async () => {
    assert.match(await scrape(), /namespace="team"/);
    user.delete('flinkjobs', 'a');
    await pass(5);
    assert.doesNotMatch(await scrape(), /namespace="team"/);
  });
});
