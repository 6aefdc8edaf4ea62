import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { signal } from '../../sandbox/processes.ts';
import { Random } from '../sim/random.ts';
import { byRole, highlyAvailable, repair, swapNameNodes, untilJobDespiteFaults } from '../support/failover.ts';
import {
  assertContinuous,
  assertNothingRuns,
  attemptsOf,
  CountingJob,
  condition,
  daemonNamed,
  eventually,
  homeOf,
  isReady,
  useSuite,
} from '../support/index.ts';
import { useKafka } from '../support/kafka.ts';

const SEED = Number(process.env.SEED || 1);
const ROUNDS = 32;

const daemon = (name) => (suite) => daemonNamed(suite.sandbox, name).pid;
const container = (wanted) => (suite, app) => suite.yarn.containers(app).find(({ role }) => role === wanted).pid;

/** How to find each process, all of which this suite's sandbox has started. */
const VICTIMS = {
  operator: ({ operator }) => operator.pid,
  'API server': daemon('kube-apiserver'),
  'active ResourceManager': async (suite) => daemon((await byRole(suite.sandbox, 'resourceManagers'))[0].name)(suite),
  NodeManager: daemon('nodemanager'),
  JobManager: container('jobmanager'),
  TaskManager: container('taskmanager'),
};
/** Their death takes the run with it, and can be blamed on a revision that has yet to prove itself. */
const VITAL = ['NodeManager', 'JobManager', 'TaskManager'];

/** Each kind once, and then those that are over quickly, in an order and with a timing that the seed decides. */
function schedule(random) {
  const each = (deed) => Object.keys(VICTIMS).map((victim) => ({ deed, victim }));
  const faults = [...each('kill'), ...each('freeze'), { deed: 'swap', victim: 'NameNodes' }];
  const cheap = [...each('freeze'), ...Array(3).fill({ deed: 'kill', victim: 'operator' })];
  while (faults.length < ROUNDS) faults.push(random.pick(cheap));
  const lengths = [2000, 3000, 4000, 12_000];
  return faults
    .map((fault) => ({
      ...fault,
      at: random.between(0, 3000),
      lasts: random.pick(lengths),
      place: random.between(0, 1e6),
    }))
    .sort((a, b) => a.place - b.place);
}

describe(`a counting job and a Kafka job that are upgraded through ${ROUNDS} real faults (SEED=${SEED})`, function () {
  this.bail(true);
  const suite = useSuite({ sandbox: highlyAvailable('faults') });
  const kafkaJob = useKafka(suite);
  const isRolledBack = (now) =>
    condition(now, 'Stalled') &&
    now.status.phase === 'Running' &&
    Object.keys(now.status.ledger.rejected).length > 0 &&
    now.status.ledger.run.stable;
  let job;
  let status;
  let onKafka;
  let kafkaStatus;

  before(async () => {
    job = new CountingJob(suite, 'orders');
    const flinkConfiguration = {
      'heartbeat.interval': '1s',
      'heartbeat.timeout': '20s',
      'task.cancellation.timeout': '5s',
      'yarn.heartbeat.interval': 1,
      // A NodeManager that restarts forgets its containers, so they have to end by themselves.
      'taskmanager.registration.timeout': '30s',
    };
    // Without a preflight in a JobManager of its own, each fault comes at about the time of the stop.
    const spec = { flinkConfiguration, restartPolicy: { window: '10s' }, upgrade: { preflightOn: 'live' } };
    onKafka = await kafkaJob('counts');
    onKafka.produce(10);
    await Promise.all([job.create('0', spec), onKafka.create(spec)]);
    status = await job.untilCounting('0');
    kafkaStatus = await onKafka.untilReady();
  });

  /** The count that Flink's newest checkpoint is sure to hold. */
  async function safeCount() {
    const { address, restPort } = status.jobManager;
    const { trigger_timestamp: at } = await eventually(async () => {
      const reply = await fetch(`http://${address}:${restPort}/jobs/${status.job.id}/checkpoints`);
      return (await reply.json()).latest.completed;
    });
    return job.out.records().findLast(({ time }) => time < at).count;
  }

  async function strike({ deed, victim, lasts }, pids) {
    if (deed === 'swap') return swapNameNodes(suite.sandbox);
    if (deed === 'kill' && victim === 'operator') return suite.operator.kill();
    for (const pid of pids) signal(pid, deed === 'kill' ? 'SIGKILL' : 'SIGSTOP');
    await sleep(lasts);
    if (deed === 'freeze') for (const pid of pids) signal(pid, 'SIGCONT');
  }

  for (const [index, fault] of schedule(new Random(SEED)).entries()) {
    const { deed, victim, at, lasts } = fault;
    const label = String(index + 1);
    const how = deed === 'freeze' ? ` for ${lasts / 1000} s` : '';

    it(`${label}: ${deed} the ${victim}${how}, ${at} ms into an upgrade`, async () => {
      const victims = [status, kafkaStatus].map(({ application }) => VICTIMS[victim]?.(suite, application.id));
      const [floor, ...pids] = await Promise.all([safeCount(), ...victims]);
      const known = job.out.records().length;
      await Promise.all([job.edit(label), onKafka.edit({ options: ['--label', label] })]);
      await sleep(at);
      await strike(fault, new Set(pids));
      await repair(suite);

      const mayRollBack = deed === 'kill' && VITAL.includes(victim);
      const untilSettled = (name) => untilJobDespiteFaults(suite, name, (now) => isReady(now) || isRolledBack(now));
      kafkaStatus = (await untilSettled('counts')).status;
      await onKafka.assertExactlyOnce();
      const settled = await untilSettled('orders');
      ({ status } = settled);
      const records = await job.out.untilRecords(job.out.records().length + 5);
      if (isReady(settled)) assert.equal(records.at(-1).label, label);
      else assert.ok(mayRollBack, `Rolled back: ${condition(settled, 'Stalled').message}`);
      assertContinuous(records, { replay: true });
      const attempts = attemptsOf(records.slice(known - 1));
      for (const [{ count }] of attempts.slice(1))
        assert.ok(count > floor, `Count ${count} follows a checkpoint of ${floor}.`);
      // Faults that Flink does not feel cost one savepoint, and repeat no record.
      if (['operator', 'API server', 'active ResourceManager'].includes(victim)) {
        assert.deepEqual(
          attempts.slice(1).map(([{ count }]) => count),
          [attempts[0].at(-1).count + 1],
        );
      }
    });
  }

  describe('and then in application mode', () => {
    const random = new Random(SEED);
    const faults = [
      ...['operator', 'JobManager', 'TaskManager'].flatMap((victim) =>
        ['kill', 'freeze'].map((deed) => ({ deed, victim })),
      ),
      { deed: 'kill', victim: 'active ResourceManager' },
      { deed: 'swap', victim: 'NameNodes' },
    ];
    const isAboutToStop = ({ plan }) => plan?.host.gate && !plan.loadOn && !plan.warmUp;
    before(() => suite.delete('flinkjob', 'counts'));

    for (const [index, fault] of faults.entries()) {
      const [label, at] = [`gate ${index + 1}`, random.between(0, 600)];

      it(`${label}: ${fault.deed} the ${fault.victim}, ${at} ms after the new application is ready behind its gate`, async () => {
        const [floor, known] = [await safeCount(), job.out.records().length];
        await job.edit(label, { mode: 'application' });
        const isDue = ({ status: { ledger } }) => isAboutToStop(ledger) || ledger.run.id !== status.job.id;
        const { hosts } = (await suite.untilJob('orders', isDue, { intervalMs: 50 })).status.ledger;
        const pid = await VICTIMS[fault.victim]?.(suite, hosts.at(-1).app);
        await sleep(at);
        await strike({ ...fault, lasts: 4000 }, [pid]);
        await repair(suite);

        const settled = await untilJobDespiteFaults(suite, 'orders', (now) => isReady(now) || isRolledBack(now));
        ({ status } = settled);
        const records = await job.out.untilRecords(job.out.records().length + 5);
        if (isReady(settled)) assert.equal(records.at(-1).label, label);
        else assert.ok(fault.deed === 'kill' && VITAL.includes(fault.victim), condition(settled, 'Stalled').message);
        assertContinuous(records, { replay: true });
        for (const [{ count }] of attemptsOf(records.slice(known - 1)).slice(1)) assert.ok(count > floor);
      });
    }
  });

  describe('and then with a standby', () => {
    const faults = [
      { deed: 'kill', victim: 'JobManager', of: 'run' },
      { deed: 'kill', victim: 'JobManager', of: 'standby' },
      { deed: 'kill', victim: 'TaskManager', of: 'standby' },
      { deed: 'freeze', victim: 'JobManager', of: 'standby' },
    ];
    const untilStandby = async () =>
      ({ status } = await untilJobDespiteFaults(suite, 'orders', (now) => isReady(now) && now.status.standby));

    for (const [index, fault] of faults.entries()) {
      const label = `standby ${index + 1}`;

      it(`${label}: ${fault.deed} the ${fault.victim} of the ${fault.of}, and edit the job`, async () => {
        await job.edit(`before ${label}`, { mode: 'per-job', recovery: { standby: true } });
        await untilStandby();
        const [floor, known] = [await safeCount(), job.out.records().length];
        const app = fault.of === 'run' ? status.application.id : status.standby.applicationId;
        await strike({ ...fault, lasts: 4000 }, [VICTIMS[fault.victim](suite, app)]);
        await job.edit(label);
        await untilStandby();
        const records = await job.out.untilRecords(job.out.records().length + 5);
        assert.equal(records.at(-1).label, label);
        assertContinuous(records, { replay: true });
        for (const [{ count }] of attemptsOf(records.slice(known - 1)).slice(1)) assert.ok(count > floor);
      });
    }
  });

  describe('in the end', () => {
    it('leaves nothing but its state when it is deleted, and met no bug on the way', async () => {
      await suite.delete('flinkjob', 'orders');
      await eventually(
        () => assertNothingRuns(suite, 'orders'),
        () => true,
      );
      assertContinuous(job.out.records(), { replay: true });
      const home = homeOf(suite, 'orders');
      assert.deepEqual(await suite.hdfs.list(`${home}/work`), []);
      assert.notDeepEqual(await suite.hdfs.list(`${home}/savepoints`), []);
      assert.doesNotMatch(suite.operator.log(), /InternalError/);
    });
  });
});
