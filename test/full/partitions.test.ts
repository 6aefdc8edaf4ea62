import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { addProperties, rmAdmin } from '../../sandbox/extra-daemons.ts';
import { runsOn } from '../../sandbox/network.ts';
import { Random } from '../sim/random.ts';
import { untilJobDespiteFaults } from '../support/failover.ts';
import {
  assertContinuous,
  assertNoInterleaving,
  assertNothingRuns,
  attemptsOf,
  CountingJob,
  condition,
  eventually,
  homeOf,
  isReady,
  useSuite,
} from '../support/index.ts';
import { FAULTS, IMPATIENT_FLINK, LASTING_FAULTS, threeNodes } from '../support/partitions.ts';

const SEED = Number(process.env.SEED || 1);
const ROUNDS = 20;
const AT_ONCE = 10;
const CUTS = Object.keys(FAULTS).filter((fault) => fault.startsWith('cut'));
const NODES = ["the JobManager's node", "the TaskManager's node", 'another node'];

/** The first fault of a round takes each kind and each node in turn, and may outlast the timeouts. The rest are brief cuts and freezes. */
function roundsOf(random) {
  const kinds = Object.keys({ ...LASTING_FAULTS, ...FAULTS });
  const fault = (kind, node, lasts, within = 4000) => ({ kind, node, lasts, at: random.between(0, within) });
  const brief = (kind) => fault(kind, random.pick(NODES), random.between(500, 4000), 10_000);
  return Array.from({ length: ROUNDS }, (_, round) => {
    const kind = kinds[round % kinds.length];
    // A process that was frozen for longer than Flink's timeouts is beyond anybody's reach. The last test shows that.
    const lasts = kind === 'frozen' ? 6000 : random.pick(kind in FAULTS ? [12_000, 25_000] : [25_000]);
    const first = fault(kind, NODES[Math.floor(round / kinds.length) % NODES.length], lasts);
    const rest = Array.from({ length: AT_ONCE - 2 }, () => brief(random.pick(CUTS)));
    return [first, brief(kind === 'frozen' ? random.pick(CUTS) : 'frozen'), ...rest];
  });
}

describe(`a job on three nodes that is upgraded through ${ROUNDS * AT_ONCE} faults (SEED=${SEED})`, function () {
  this.bail(true);
  const suite = useSuite({ sandbox: threeNodes('partitions') });
  let job;
  let status;

  before(async () => {
    job = new CountingJob(suite, 'orders');
    await job.create('0', {
      flinkConfiguration: IMPATIENT_FLINK,
      restartPolicy: { window: '10s' },
      upgrade: { preflightOn: 'live' },
    });
    status = await job.untilCounting('0');
  });

  /** In the order of NODES. */
  function nodesNow() {
    const { workers } = suite.sandbox.hadoop.network;
    const containers = suite.yarn.containers(status.application.id);
    const used = ['jobmanager', 'taskmanager'].map((wanted) =>
      workers.find((worker) => containers.some(({ role, pid }) => role === wanted && runsOn(worker, pid))),
    );
    return [...used, workers.find((worker) => !used.includes(worker))];
  }

  /** The count that Flink's newest checkpoint is sure to hold. */
  async function safeCount() {
    const url = `http://${nodesNow()[0].address}:${status.jobManager.restPort}/jobs/${status.job.id}/checkpoints`;
    const { trigger_timestamp: at } = await eventually(async () => (await (await fetch(url)).json()).latest.completed);
    return job.out.records().findLast(({ time }) => time < at).count;
  }

  async function strike({ kind, at, lasts }, node) {
    await sleep(at);
    const heal = await (FAULTS[kind] ?? LASTING_FAULTS[kind])(suite.sandbox, node);
    await sleep(lasts);
    if (kind in LASTING_FAULTS) await untilSettled();
    await heal();
  }

  /** A fault may be blamed on a revision that has yet to prove itself, and the one before it then runs. */
  const isRefused = (now) => condition(now, 'Stalled') && now.status.ledger.run?.stable && !now.status.ledger.plan;

  /** Status can be a poll behind, so it must still say the same once the job has checkpointed again. */
  async function untilSettled() {
    const look = async () => {
      const { status: first } = await untilJobDespiteFaults(suite, 'orders', (now) => isReady(now) || isRefused(now));
      const [known, since] = [job.out.records().length, Date.now()];
      status = first;
      const { address } = nodesNow()[0];
      const url = `http://${address}:${first.jobManager.restPort}/jobs/${first.job.id}/checkpoints`;
      const hasCheckpointed = async () =>
        (await (await fetch(url, { signal: AbortSignal.timeout(3000) })).json()).latest.completed.trigger_timestamp >
        since;
      await eventually(hasCheckpointed, Boolean, { timeoutMs: 8000 });
      return job.out.records().length > known;
    };
    await eventually(look, Boolean, { what: 'the job to work again', timeoutMs: 240_000 });
  }

  for (const [index, faults] of roundsOf(new Random(SEED)).entries()) {
    const label = String(index + 1);
    const [{ kind, node, lasts }] = faults;
    const span = kind in LASTING_FAULTS ? 'for good' : `for ${lasts / 1000} s`;

    it(`${label}: ${node} is ${kind} ${span}, among ${AT_ONCE - 1} other faults`, async () => {
      const [floor, nodes, known] = [await safeCount(), nodesNow(), job.out.records().length];
      // Every fifth upgrade is a handover to a new application.
      await job.edit(label, { taskManager: { memory: `${1024 + 64 * (Math.floor(index / 5) % 2)}m` } });
      await Promise.all(faults.map((fault) => strike(fault, nodes[NODES.indexOf(fault.node)])));
      await untilSettled();

      const records = job.out.records();
      assertContinuous(records, { replay: true });
      for (const [{ count }] of attemptsOf(records.slice(known - 1)).slice(1))
        assert.ok(count > floor, `Count ${count} follows a checkpoint of ${floor}.`);
      if (isReady({ status })) assert.equal(records.at(-1).label, label);
    });
  }

  it('keeps its state when a node wakes from a freeze that has outlasted every timeout', async () => {
    await job.edit('frozen');
    await untilSettled();
    const [floor, { attempt: frozen }] = [await safeCount(), job.out.records().at(-1)];
    const thaw = await FAULTS.frozen(suite.sandbox, nodesNow()[1]);
    await eventually(() => job.out.records().at(-1).attempt !== frozen, Boolean, { timeoutMs: 120_000 });
    await thaw();
    const thawedAt = Date.now();
    await untilSettled();
    await eventually(() => job.out.records().at(-1).time > thawedAt + 10_000);

    const records = job.out.records();
    const last = records.findLast(({ attempt }) => attempt === frozen);
    const late = records.filter(({ attempt, time }) => attempt === frozen && time >= thawedAt - 100);
    console.log(`      The frozen task wrote ${late.length} records, for ${Math.max(last.time - thawedAt, 0)} ms.`);
    assert.ok(last.time < thawedAt + 10_000, 'The frozen task has not stopped.');
    const successors = records.filter(({ attempt, time }) => attempt !== frozen && time > thawedAt);
    assert.ok(successors[0].count > floor, `Count ${successors[0].count} follows a checkpoint of ${floor}.`);
  });

  it("with drainNodes off, works on while its JobManager's node is decommissioned, and heals after the deadline", async () => {
    const { sandbox } = suite;
    await suite.patch('yarncluster', suite.cluster, { spec: { drainNodes: false } });
    await untilSettled();
    const [[{ name }], { application }, known] = [nodesNow(), status, job.out.records().length];
    const excluded = join(suite.dir, 'excluded');
    await writeFile(excluded, `${name}\n`);
    await addProperties(join(sandbox.hadoop.confDir, 'yarn-site.xml'), {
      'yarn.resourcemanager.nodes.exclude-path': excluded,
    });
    await rmAdmin(sandbox, '-refreshNodes', '-g', '20', '-server');
    await eventually(async () => (await suite.yarn.nodes()).some(({ state }) => state === 'DECOMMISSIONING'));
    assert.equal(attemptsOf((await job.out.untilRecords(job.out.records().length + 200)).slice(known - 1)).length, 1);

    await suite.untilJob('orders', (now) => now.status.application?.id !== application.id);
    await untilSettled();
    assert.notEqual(nodesNow()[0].name, name);
    assert.equal(status.lastIncident.reason, 'NodeLost', status.lastIncident.message);
    assert.match(status.job.restoredFrom, /chk-\d+$/);
    assertNoInterleaving(job.out.records().slice(known - 1));
  });

  it('leaves nothing but its state when it is deleted, and met no bug on the way', async () => {
    await suite.delete('flinkjob', 'orders');
    await eventually(() => assertNothingRuns(suite, 'orders').then(() => true));
    assert.deepEqual(await suite.hdfs.list(`${homeOf(suite, 'orders')}/work`), []);
    assert.doesNotMatch(suite.operator.log(), /InternalError/);
  });
});
