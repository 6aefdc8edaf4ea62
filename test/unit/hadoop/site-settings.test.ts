import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { locate, uriOf } from '../../../src/hadoop/hdfs-path.ts';
import { hadoopSettings } from '../../../src/hadoop/site-settings.ts';

function folder(name) {
  const path = join(import.meta.dirname, 'conf', name);
  return Object.fromEntries(readdirSync(path).map((file) => [file, readFileSync(join(path, file), 'utf8')]));
}

const site = (body) => `<configuration>${body}</configuration>`;
const property = (name, value, more = '') => `<property><name>${name}</name><value>${value}</value>${more}</property>`;
const properties = { 'fs.defaultFS': 'hdfs://nn:8020', 'yarn.resourcemanager.hostname': 'rm' };
const rm = (origin) => `${origin}/ws/v1/cluster`;
const nn = (origin) => `${origin}/webhdfs/v1`;

describe('Hadoop settings', () => {
  const folders = {
    cloudera: {
      resourceManagers: ['https://master1.example.com:8090', 'https://master2.example.com:8090'].map(rm),
      defaultFileSystem: 'nameservice1',
      webHdfs: { nameservice1: ['https://master1.example.com:9871', 'https://master2.example.com:9871'].map(nn) },
      nodeManagerScheme: 'https',
      classpath: ['$HADOOP_CLIENT_CONF_DIR', '$HADOOP_COMMON_HOME/*', '$HADOOP_COMMON_HOME/lib/*'],
      minimumAllocationMb: 512,
    },
    ambari: {
      resourceManagers: ['http://m1.example.com:8088', 'http://m2.example.com:8088'].map(rm),
      webHdfs: {
        prod: ['http://m1.example.com:50070', 'http://m2.example.com:50070'].map(nn),
        archive: [nn('http://cold.example.com:9870')],
      },
      minimumAllocationMb: 1024,
    },
    emr: {
      resourceManagers: [rm('http://ip-10-0-0-7.example.com:8088')],
      webHdfs: { 'ip-10-0-0-7.example.com:8020': [nn('http://ip-10-0-0-7.example.com:9870')] },
      classpath: [
        '$HADOOP_CONF_DIR',
        '$HADOOP_COMMON_HOME/*',
        '$HADOOP_COMMON_HOME/lib/*',
        '/usr/share/aws/emr/emrfs/lib/*',
      ],
    },
    'by-hand': {
      resourceManagers: [rm('http://hadoop1:18088')],
      webHdfs: { 'hadoop1:9000': [nn('http://hadoop1:19870')] },
    },
  };
  for (const [name, expected] of Object.entries(folders)) {
    it(`reads the ${name} folder, also as Windows saves it`, async () => {
      const files = folder(name);
      const settings = await hadoopSettings({ files });
      assert.deepEqual(settings, { ...settings, ...expected });
      const saved = Object.entries(files).map(([file, text]) => [file, `\ufeff${text.replaceAll('\n', '\r\n')}`]);
      assert.deepEqual(await hadoopSettings({ files: Object.fromEntries(saved) }), settings);
    });
  }

  it('needs only two properties', async () => {
    const settings = await hadoopSettings({ properties });
    assert.deepEqual(settings.resourceManagers, [rm('http://rm:8088')]);
    assert.deepEqual(settings.webHdfs, { 'nn:8020': [nn('http://nn:9870')] });
    assert.ok(settings.classpath.includes('$HADOOP_YARN_HOME/share/hadoop/yarn/lib/*'));
  });

  it('reads how soon YARN drops a silent node', async () => {
    const expiry = { 'yarn.nm.liveness-monitor.expiry-interval-ms': '90000' };
    assert.equal((await hadoopSettings({ properties: { ...properties, ...expiry } })).nodeExpiryMs, 90_000);
  });

  it('takes endpoints in place of addresses', async () => {
    const endpoints = { resourceManagers: [' https://knox/rm/v1/cluster/ '], webHdfs: ['https://knox/webhdfs/v1'] };
    const settings = await hadoopSettings({ properties: { 'fs.defaultFS': 'hdfs://prod' }, endpoints });
    assert.deepEqual(settings.resourceManagers, ['https://knox/rm/v1/cluster']);
    assert.deepEqual(settings.webHdfs, { prod: ['https://knox/webhdfs/v1'] });
  });

  it('lets the last value win, unless it is empty or an earlier one is final, and a property over all', async () => {
    const key = 'yarn.scheduler.minimum-allocation-mb';
    const read = async (core, yarn, more) => {
      const files = { 'yarn-site.xml': site(yarn), 'core-site.xml': site(core) };
      return (await hadoopSettings({ files, properties: { ...properties, ...more } })).minimumAllocationMb;
    };
    const final = property(key, 1, '<final>true</final>');
    assert.equal(await read(property(key, 1), property(key, '0x10')), 16);
    assert.equal(await read(property(key, 1), property(key, '')), 1);
    assert.equal(await read(property(key, 1), property(key, ' ')), 1024);
    assert.equal(await read(final, property(key, 2)), 1);
    assert.equal(await read(final, '', { [key]: '3' }), 3);
  });

  it("leaves a class path's environment variables to the container", async () => {
    const classpath = {
      'yarn.application.classpath': '${env.HOME}/a, ${PATH}/b, ${${which}}/c',
      which: 'x',
      x: '/opt',
    };
    const settings = await hadoopSettings({ properties: { ...properties, ...classpath } });
    assert.deepEqual(settings.classpath, ['${HOME}/a', '${PATH}/b', '/opt/c']);
  });

  const address = 'yarn.resourcemanager.webapp.address';
  const yarnSite = (body) => ({ files: { 'yarn-site.xml': site(body) } });
  const refusals = {
    'no file system': [{ properties: {} }, /fs.defaultFS is not set: set it in core-site.xml/],
    'a file system that is not HDFS': [
      { files: { 'core-site.xml': site(property('fs.default.name', 's3a://all')) }, properties: {} },
      /fs.default.name in core-site.xml is "s3a:\/\/all"/,
    ],
    'viewfs without its mount table': [{ properties: { 'fs.defaultFS': 'viewfs://all' } }, /supply the mount table/],
    'a mount that is chosen by a pattern': [
      { properties: { 'fs.defaultFS': 'viewfs://all', 'fs.viewfs.mounttable.all.linkRegex.^/(.*)': 'hdfs://ns/$1' } },
      /linkRegex.* is a kind of link that is not supported/,
    ],
    'only a wildcard address': [
      { ...yarnSite(property(address, '0.0.0.0:8088')), properties: { 'fs.defaultFS': 'hdfs://nn' } },
      /webapp.address in yarn-site.xml names no host, and nor does yarn.resourcemanager.hostname/,
    ],
    'HA with no ids': [yarnSite(property('yarn.resourcemanager.ha.enabled', 'TRUE')), /rm-ids is not set/],
    'a switch that is neither true nor false': [
      yarnSite(property('yarn.resourcemanager.ha.enabled', 'yes')),
      /ha.enabled in yarn-site.xml is "yes", but must be true or false/,
    ],
    'a name service with no addresses': [
      { properties: { ...properties, 'fs.defaultFS': 'hdfs://prod', 'dfs.ha.namenodes.prod': 'a,b' } },
      /dfs.namenode.http-address.prod.a names no host/,
    ],
    'a port out of range': [yarnSite(property(address, 'rm:80880')), /in yarn-site.xml is "rm:80880"/],
    'an unknown policy': [yarnSite(property('yarn.http.policy', 'HTTPS')), /yarn.http.policy in yarn-site.xml/],
    "the operator's own environment": [yarnSite(property(address, '${env.HOME}')), /refers to \$\{env.HOME\}/],
    'an undefined variable in the class path': [
      yarnSite(property('yarn.application.classpath', '/usr/hdp/${hdp.version}/*')),
      /classpath in yarn-site.xml refers to \$\{hdp.version\}/,
    ],
    'variables in a cycle': [yarnSite(property(address, '${a}') + property('a', '${a}${a}')), /refer to each other/],
    "an include of the operator's own file": [
      yarnSite(`<xi:include href="${join(import.meta.dirname, 'conf/by-hand/hosts.xml')}"/>`),
      /yarn-site.xml includes ".*hosts.xml", which is not among the supplied files/,
    ],
    'includes in a cycle': [yarnSite('<xi:include href="yarn-site.xml"/>'), /makes a cycle/],
    'too many includes': [yarnSite('<xi:include href="a"><xi:fallback/></xi:include>'.repeat(65)), /more than 64/],
    'broken XML': [yarnSite('\n<property>\n'), /yarn-site.xml is not well-formed XML, at line 3/],
    'an entity from a DTD': [
      { files: { 'core-site.xml': `<!DOCTYPE c [<!ENTITY e "x">]>${site('&e;')}` } },
      /Entities from a DTD are not supported/,
    ],
    'deep nesting': [yarnSite('<a>'.repeat(50_000) + '</a>'.repeat(50_000)), /nested more than 32/],
    'a huge file': [yarnSite(' '.repeat(2 ** 20)), /yarn-site.xml is larger than 1 MiB/],
    'a password in an endpoint': [{ endpoints: { webHdfs: ['https://a:hush@knox/'] } }, /^(?!.*hush).*webHdfs\[0\]/],
  };
  for (const [situation, [sources, message]] of Object.entries(refusals)) {
    it(`refuses ${situation}`, () =>
      assert.rejects(hadoopSettings(Object.assign({ properties }, sources)), {
        reason: 'InvalidHadoopConfig',
        message,
      }));
  }
});

describe('a viewfs mount table', () => {
  const table = {
    ...properties,
    'fs.defaultFS': 'viewfs://all/',
    'dfs.nameservices': 'ns1,ns2',
    'dfs.namenode.rpc-address.ns1': 'nn1:8020',
    'dfs.namenode.rpc-address.ns2': 'nn2:8020',
    'fs.viewfs.mounttable.all.link./user': 'hdfs://ns1/home/',
    'fs.viewfs.mounttable.all.link./user/flink': 'hdfs://nn2:8020/flink',
    'fs.viewfs.mounttable.all.link./lake': 's3a://lake',
    'fs.viewfs.mounttable.all.linkFallback': 'hdfs://ns1',
    'fs.viewfs.mounttable.other.link./users': 'hdfs://ns2/other',
  };
  const places = {
    '/user/ann/a.jar': 'hdfs://ns1/home/ann/a.jar',
    'viewfs://ALL/user//flink/': 'hdfs://nn2:8020/flink',
    'viewfs:///users': 'hdfs://ns1/users',
    'hdfs:///user': 'hdfs://ns1/home',
    'hdfs://ns2/user': 'hdfs://ns2/user',
    '/lake/a.jar': undefined,
    'viewfs://other/users': undefined,
  };

  for (const [uri, expected] of Object.entries(places)) {
    it(`leads from ${uri} to ${expected ?? 'no HDFS'}`, async () => {
      const place = locate(uri, await hadoopSettings({ properties: table }));
      assert.equal(place && uriOf(place), expected);
    });
  }
});

describe('the servers of aggregated logs', () => {
  const serversWith = async (more) => (await hadoopSettings({ properties: { ...properties, ...more } })).logServers;
  const named = {
    'yarn.log.server.url': 'https://history.example.com:19890/jobhistory/logs/',
    'yarn.log.server.web-service.url': 'timeline:8188/ws/v1/applicationhistory',
  };

  it('are asked only where logs are aggregated', async () => {
    assert.equal(await serversWith(named), undefined);
    assert.deepEqual(await serversWith({ ...named, 'yarn.log-aggregation-enable': 'true' }), [
      'http://timeline:8188/ws/v1/applicationhistory',
      'https://history.example.com:19890/ws/v1/history',
    ]);
  });

  it('do not make a cluster unusable by a variable that nothing defines', async () => {
    assert.deepEqual(
      await serversWith({ 'yarn.log-aggregation-enable': 'true', 'yarn.log.server.url': '${absent}' }),
      [],
    );
  });
});
