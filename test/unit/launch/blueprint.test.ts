import assert from 'node:assert/strict';
import { parse } from 'yaml';
import { drawBlueprint } from '../../../src/launch/blueprint.ts';
import { filesOf } from '../../../src/launch/launch-context.ts';
import { rehearse } from '../../../src/launch/staging.ts';

const APP = 'application_1700000000000_0007';
const FLINK = {
  lib: ['flink-dist-1.20.3.jar', 'flink-table.jar', 'log4j.jar'],
  plugins: ['s3'],
  'plugins/s3': ['s3.jar'],
};

function siteWith({ flinkMode = 0o755, cluster = {}, tenant = {} }) {
  const statusOf = (name) => ({ name, isFolder: !name.endsWith('.jar'), size: 1, modifiedAt: 2, mode: 0o755 });
  const distributions = [{ name: '1.20', path: 'hdfs://ns/flink' }];
  return {
    cluster: { metadata: { name: 'default' }, spec: { distributions, ...cluster } },
    tenant: { user: 'orders', ...tenant },
    hadoop: { classpath: ['$HADOOP_CONF_DIR'] },
    yarn: { queue: async () => ({ acceptsApplications: true, defaultPriority: 3, defaultNodeLabel: 'ssd' }) },
    hdfs: {
      qualify: (uri) => uri,
      status: async (uri) => ({ isFolder: true, mode: uri === 'hdfs://ns/flink' ? flinkMode : 0o755 }),
      list: async (uri) => FLINK[uri.replace('hdfs://ns/flink/', '')]?.map(statusOf),
    },
  };
}

async function launch(
  spec = {},
  { applicationMode = false, jarURI = '', folder = [], secret = { value: 'hunter2\n', version: '1' }, ...site } = {},
) {
  const entries = { key: Buffer.from(secret.value) };
  const references = { namespace: 'shop', read: async () => ({ version: secret.version, entries }) };
  const jar = { uri: 'hdfs://ns/copies/a.jar', sha256: 'a', size: 3, modifiedAt: 4 };
  const files = Object.fromEntries(folder.map((key) => [key, jar]));
  const request = { spec, distribution: '1.20', files, job: { jar, jarURI, applicationMode } };
  const blueprint = await drawBlueprint(siteWith(site), references, request);
  const where = {
    app: APP,
    owner: { kind: 'FlinkJob', namespace: 'shop', name: 'orders', uid: 'u-1' },
    folder: 'hdfs://ns/host',
    archive: 'hdfs://ns/host/archive',
    boot: applicationMode
      ? { id: '0'.repeat(32), args: [], parallelism: 1, settings: {}, multiPart: false }
      : undefined,
  };
  const config = parse(filesOf(blueprint, where)[0].source.content);
  return { hash: blueprint.hash, config, ...rehearse(blueprint, where) };
}

describe('the launch of a host', () => {
  it("layers the configuration, with a field over its option and the job's over the platform's", async () => {
    const { config, resources } = await launch(
      {
        jobManager: { memory: '2Gi', cpu: 2 },
        flinkConfiguration: { c: 'job', jobmanager: { 'memory.process.size': '1g' } },
      },
      {
        cluster: { flinkConfiguration: { a: 'cluster', b: 'cluster' } },
        tenant: { flinkConfiguration: { b: 'tenant', c: 'tenant' } },
      },
    );
    assert.deepEqual([config.a, config.b, config.c], ['cluster', 'tenant', 'job']);
    assert.deepEqual(resources, { memoryMb: 2048, vcores: 2 });
  });

  it("takes the queue's defaults, which YARN would not apply over REST", async () => {
    const defaults = await launch();
    assert.deepEqual([defaults.priority, defaults.nodeLabel], [3, 'ssd']);
    const own = await launch({
      yarn: { priority: 0, nodeLabel: 'gpu', viewAcls: { users: ['a', 'b'], groups: ['ops'] } },
    });
    assert.deepEqual([own.priority, own.nodeLabel, own.viewAcl], [0, 'gpu', 'a,b ops']);
    assert.deepEqual([own.config['yarn.application.node-label'], own.config['yarn.view.acls']], ['gpu', 'a,b ops']);
  });

  for (const [place, classpath] of Object.entries({
    ORDER: '.:job.jar:lib/flink-table.jar:lib/log4j.jar:lib/flink-dist-1.20.3.jar:config.yaml',
    FIRST: 'job.jar:.:lib/flink-table.jar:lib/log4j.jar:lib/flink-dist-1.20.3.jar:config.yaml',
    LAST: '.:lib/flink-table.jar:lib/log4j.jar:lib/flink-dist-1.20.3.jar:config.yaml:job.jar',
    DISABLED: '.:lib/flink-table.jar:lib/log4j.jar:lib/flink-dist-1.20.3.jar:config.yaml',
  })) {
    it(`orders the class path for include-user-jar ${place}, and leaves plugins off it`, async () => {
      const flinkConfiguration = { 'yarn.classpath.include-user-jar': place };
      const { environment, localResources } = await launch({ flinkConfiguration }, { applicationMode: true });
      assert.equal(environment.CLASSPATH, `${classpath}:$HADOOP_CONF_DIR`);
      assert.ok(localResources[place === 'DISABLED' ? 'usrlib/job.jar' : 'job.jar']);
      assert.match(environment._CLIENT_SHIP_FILES, /plugins\/s3\/s3\.jar/);
    });
  }

  it('sorts the jar under its own name, which is no reason for another host', async () => {
    const named = (jarURI) => launch({}, { applicationMode: true, jarURI });
    const { environment, config, hash } = await named('https://repo/orders.jar?token=a');
    assert.match(environment.CLASSPATH, /:lib\/log4j.jar:orders.jar:/);
    assert.deepEqual([config['pipeline.jars'], hash], [['orders.jar'], (await named('')).hash]);
    assert.deepEqual((await named('/jobs/a b.jar')).config['pipeline.jars'], ['job.jar']);
  });

  it("puts a folder's jars and other files on the class path, but no plugin", async () => {
    const files = ['deps', 'plugins', 'usrlib'].map((name) => ({ name, uri: `/${name}/`, as: 'classpath' }));
    const folder = ['deps/a.jar', 'deps/conf/b.xml', 'plugins/c/c.jar', 'usrlib/d.jar'];
    const classpath = async (place) => {
      const flinkConfiguration = { 'yarn.classpath.include-user-jar': place };
      const { environment } = await launch({ files, flinkConfiguration }, { applicationMode: true, folder });
      return environment._FLINK_CLASSPATH.replace(/lib\/flink-table.*config.yaml/, '…');
    };
    assert.equal(await classpath('LAST'), '.:deps/a.jar:deps/conf:…:job.jar:usrlib/d.jar');
    assert.equal(await classpath('DISABLED'), '.:deps/a.jar:deps/conf:…');
    await assert.rejects(launch({ files: [{ name: 'lib', uri: '/a' }] }, { folder: ['lib/log4j.jar'] }), /is taken/);
  });

  it("gives both kinds of container the option's class path, and Hadoop's after it", async () => {
    const flinkConfiguration = { 'flink.yarn.application.classpath': '/opt/extra, $(id), $HIVE_HOME/lib/*' };
    const { environment, config } = await launch({ flinkConfiguration });
    assert.match(environment.CLASSPATH, /config.yaml:\/opt\/extra:\$HIVE_HOME\/lib\/\*:\$HADOOP_CONF_DIR$/);
    assert.equal(config['flink.yarn.application.classpath'], '/opt/extra,$HIVE_HOME/lib/*,$HADOOP_CONF_DIR');
  });

  it("shares Flink's jars between users only if everybody may read them", async () => {
    const visibility = async (flinkMode) =>
      (await launch({}, { flinkMode })).localResources['lib/log4j.jar'].visibility;
    assert.deepEqual([await visibility(0o755), await visibility(0o750)], ['PUBLIC', 'PRIVATE']);
  });

  it('gets a second attempt only with high availability', async () => {
    assert.equal((await launch()).attempts.max, 1);
    const { attempts } = await launch({ flinkConfiguration: { 'high-availability': 'zookeeper' } });
    assert.deepEqual(attempts, { max: 2, validityMs: 10_000, keepContainers: true });
  });

  it('can be reused across job-level settings, and not across others', async () => {
    const { hash } = await launch();
    assert.equal((await launch({ flinkConfiguration: { 'execution.checkpointing.interval': '5s' } })).hash, hash);
    assert.notEqual((await launch({ flinkConfiguration: { 'my.own.setting': 1 } })).hash, hash);
    assert.notEqual((await launch({ restartNonce: 1 })).hash, hash);
  });

  it("has a hash that follows a Secret's version and tells nothing of its value", async () => {
    const spec = { flinkConfigurationFrom: [{ key: 's3.secret-key', secretKeyRef: { name: 's3', key: 'key' } }] };
    const { hash, config } = await launch(spec);
    assert.equal(config['s3.secret-key'], 'hunter2');
    assert.equal((await launch(spec, { secret: { value: 'other', version: '1' } })).hash, hash);
    assert.notEqual((await launch(spec, { secret: { value: 'other', version: '2' } })).hash, hash);
  });

  for (const [spec, message] of [
    [{ flinkConfiguration: { 'yarn.application.queue': 'other' } }, /use the fields under yarn/],
    [{ flinkConfiguration: { 'execution.savepoint.path': '/a' } }, /use job\.initialSavepointPath/],
    [{ flinkConfiguration: { 'taskmanager.numberOfTaskSlots': 'two' } }, /numberOfTaskSlots must be a whole number/],
    [
      { files: [{ name: 'config.yaml', as: 'file', secretKeyRef: { name: 's', key: 'key' } }] },
      /config\.yaml is taken/,
    ],
    [{ files: [{ name: 'data', as: 'archive', secretKeyRef: { name: 's', key: 'key' } }] }, /ends in \.zip/],
    [
      { files: [{ name: 'a', as: 'file', secretKeyRef: { name: 's', key: 'absent' } }] },
      /no key absent\. Its keys: key/,
    ],
  ]) {
    it(`is refused with ${message}`, () => assert.rejects(launch(spec), message));
  }
});
