import assert from 'node:assert/strict';
import { once } from 'node:events';
import { appendFileSync, readFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { parse } from 'yaml';
import { helm } from '../../../sandbox/chart.ts';
import { API_VERSION, namespaceManifest } from '../../../sandbox/manifests.ts';
import { Output } from '../../../sandbox/output.ts';
import { untilAvailable } from '../../../sandbox/self-service.ts';
import { helm3Bin } from '../../../sandbox/tools.ts';
import { assertContinuous, condition, COUNTER, eventually, isReady } from '../../support/index.ts';
import { ROOT } from '../../support/self-service.ts';

const RELEASE = 'flink-yarn-operator';
const SELF_SERVICE = `${RELEASE}-self-service`;
const restartsOf = (pods) => pods.map(({ status }) => status.containerStatuses[0].restartCount);

/** Installs the packaged chart with Helm 3, and leaves nothing of it but the CRDs. */
export function describePods(estate) {
  const helm3 = async (args, values) =>
    helm({ ...estate.sandbox.kubernetes, bin: await helm3Bin() }, [...args, '-n', 'flink-yarn'], values);
  const selfService = { enabled: true, resources: { limits: { memory: '256Mi' }, requests: { memory: '128Mi' } } };
  let out;
  const counting = (label) => ({
    apiVersion: API_VERSION,
    kind: 'FlinkJob',
    metadata: { name: 'orders' },
    spec: { job: { jarURI: COUNTER, args: ['--out', out.path, '--label', label] } },
  });
  const untilCurrent = (isMet) =>
    estate
      .in('default')
      .until('flinkjob', 'orders', (job) => job.status?.observedGeneration === job.metadata.generation && isMet(job));

  it('become ready under the restricted profile, and run a job with their own credentials', async () => {
    await estate.own.kubectl('label', 'namespace', 'flink-yarn', 'pod-security.kubernetes.io/enforce=restricted');
    await helm3(['install', RELEASE, estate.release.chart, '--wait'], {
      ...estate.hadoop.values,
      selfService,
      networkPolicy: { create: true },
    });
    out = new Output(join(estate.sandbox.dir, 'logs/pods-out'));
    await estate.in('default').apply(counting('first'));
    await untilCurrent(isReady);
    const pods = await estate.pods();
    assert.deepEqual(restartsOf(pods), [0, 0]);
    const limit = await estate.own.kubectl(
      'exec',
      pods[0].metadata.name,
      '--',
      'cat',
      '/sys/fs/cgroup/memory/memory.limit_in_bytes',
    );
    assert.equal(Number(limit), 2 ** 30);
    assert.doesNotMatch(await estate.own.kubectl('logs', pods[0].metadata.name), /"level":"(warn|error)"/);
  });

  it("finish an upgrade although the leader's pod is deleted in its middle", async () => {
    const [leader] = (await estate.own.get('lease', RELEASE)).spec.holderIdentity.split('_');
    await estate.in('default').apply(counting('second'));
    await untilCurrent(({ status }) => status.ledger.plan);
    await estate.own.delete('pod', leader);
    await untilCurrent(isReady);
    await out.untilRecords(out.records().length + 5);
    assert.equal(out.records().at(-1).label, 'second');
    assertContinuous(out.records());
  });

  it('serve self-service through its Service, with no operator, and while one of its pods goes', async () => {
    await untilAvailable(estate.sandbox);
    const live = () => estate.own.kubectl('get', '--raw', `${ROOT}/namespaces/default/flinkjobs/orders/live`);
    await estate.own.kubectl('scale', 'deployment', RELEASE, '--replicas=0');
    await eventually(async () => (await estate.pods()).length === 0);
    const [{ metadata }] = await estate.pods(SELF_SERVICE);
    await estate.own.delete('pod', metadata.name, { wait: false });
    while (await estate.own.get('pod', metadata.name)) assert.match(await live(), /RUNNING/);
    await estate.own.kubectl('scale', 'deployment', RELEASE, '--replicas=2');
    await estate.in('default').delete('flinkjob', 'orders');
  });

  it('serve 48 slow readers of 16 MiB from one pod of 256 MiB', async () => {
    await estate.own.kubectl('scale', 'deployment', SELF_SERVICE, '--replicas=1');
    const teams = ['a', 'b', 'c', 'd'].map((name) => estate.in(`team-${name}`));
    const session = { apiVersion: API_VERSION, kind: 'FlinkSession', metadata: { name: 'loud' }, spec: {} };
    for (const team of teams) await team.apply(namespaceManifest(team.namespace), session);
    for (const team of teams) {
      const [{ app, master }] = (await team.until('flinksession', 'loud', isReady)).status.ledger.hosts;
      appendFileSync(
        join(estate.sandbox.dir, 'logs/node1', app, master.id, 'jobmanager.log'),
        `${'€'.padEnd(125, '.')}\n`.repeat(2 ** 17),
      );
    }
    await eventually(async () => (await estate.pods(SELF_SERVICE)).length === 1);
    const { clusters, users } = parse(readFileSync(estate.sandbox.kubernetes.kubeconfig, 'utf8'));
    const options = {
      ca: readFileSync(clusters[0].cluster['certificate-authority']),
      headers: { Authorization: `Bearer ${users[0].user.token}` },
    };
    const open = async ({ namespace }) =>
      (
        await once(
          get(`${clusters[0].cluster.server}${ROOT}/namespaces/${namespace}/flinksessions/loud/log`, options),
          'response',
        )
      )[0];
    // Nobody reads until every reply has begun.
    const replies = await Promise.all(teams.flatMap((team) => Array.from({ length: 12 }, () => open(team))));
    const read = (reply) =>
      reply.reduce(({ size }, chunk) => ({ size: size + chunk.length, end: String(chunk).slice(-200) }), { size: 0 });
    for (const { size, end } of await Promise.all(replies.map(read))) assert.ok(size > 16e6, end);
    const pods = await estate.pods(SELF_SERVICE);
    assert.deepEqual(restartsOf(pods), [0]);
    console.log(
      `        ${(await estate.own.kubectl('exec', pods[0].metadata.name, '--', 'grep', 'VmHWM', '/proc/1/status')).trim()}`,
    );
    for (const team of teams) await team.delete('flinksession', 'loud');
  });

  it("bring the YarnCluster's CRD up to date, and take its first edit from Helm 3", async () => {
    const crd = 'yarnclusters.flinkyarn.io';
    await estate.own.patch('crd', crd, { spec: { names: { shortNames: ['old'] } } });
    const { values } = estate.hadoop;
    const yarnCluster = { ...values.yarnCluster, spec: { ...values.yarnCluster.spec, maintenance: 'hold' } };
    await helm3(['upgrade', RELEASE, estate.release.chart, '--wait'], { ...values, yarnCluster, logLevel: 'warn' });
    await estate.own.until('yarncluster', 'default', (cluster) => condition(cluster, 'Ready').reason === 'Maintenance');
    assert.notDeepEqual((await estate.own.get('crd', crd)).spec.names.shortNames, ['old']);
    await estate.own.delete('yarncluster', 'default');
    await helm3(['uninstall', RELEASE, '--wait']);
  });
}
