import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { assertNothingRuns, COUNTER, testJars, useSuite } from '../support/index.ts';

describe('programs with a cluster of their own', function () {
  this.timeout(300_000);
  const certificate = join(tmpdir(), `flink-yarn-repository-${process.pid}.pem`);
  let repository;
  let prefix;

  before(async () => {
    const options = '-x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
    const pem = execFileSync('openssl', ['req', ...options.split(' ')], { encoding: 'utf8', stdio: 'pipe' });
    writeFileSync(certificate, pem);
    const jars = await testJars();
    repository = createServer({ key: pem, cert: pem }, ({ url }, response) =>
      response.end(readFileSync(join(jars, url))),
    );
    await once(repository.listen(0, '127.0.0.1'), 'listening');
    prefix = `https://127.0.0.1:${repository.address().port}/`;
  });
  after(() => {
    repository.close().closeAllConnections();
    rmSync(certificate);
  });

  const suite = useSuite({
    cluster: ({ namespace, sandbox }) => ({
      tenants: [{ namespaces: [namespace], user: 'flink', artifactSources: [{ prefix }] }],
      distributions: sandbox.flinks.map(({ name, path }) => ({
        name,
        path: `hdfs://${path}`,
        javaHome: `${sandbox.javaHome}/.`,
        hadoopClasspath: [...sandbox.hadoop.classpath.split(':'), '/marks/the/distribution'],
      })),
    }),
    operator: { env: { NODE_EXTRA_CA_CERTS: certificate } },
  });

  it('finds its files, from HDFS, HTTPS, a Secret and a ConfigMap, in its containers', async () => {
    const out = suite.output();
    writeFileSync(join(suite.dir, 'packed.txt'), 'from an archive');
    await suite.hdfs.put(`${suite.hdfsDir}/data.tgz`, execFileSync('tar', ['cz', '-C', suite.dir, 'packed.txt']));
    await suite.apply(
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'vault' }, stringData: { key: 'from a Secret' } },
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'rules' }, data: { text: 'from a ConfigMap' } },
    );
    const texts = {
      'file:data/packed.txt': 'from an archive',
      'file:key.txt': 'from a Secret',
      'file:rules.txt': 'from a ConfigMap',
      'env:PASSWORD': 'from a Secret',
      'env:JAVA_HOME': `${suite.sandbox.javaHome}/.`,
    };
    const classes = ['class:extra.Greeting', 'class:inner.Greeting'];
    await suite.applyJob('inspect', {
      mode: 'application',
      job: {
        jarURI: `${prefix}nested-lib.jar`,
        args: ['--out', out.path, ...Object.keys(texts), ...classes, 'env:CLASSPATH'],
      },
      flinkConfiguration: { 'yarn.classpath.include-user-jar': 'DISABLED' },
      flinkConfigurationFrom: [
        { key: 'containerized.taskmanager.env.PASSWORD', secretKeyRef: { name: 'vault', key: 'key' } },
        { key: 'shop.url', secretKeyRef: { name: 'vault', key: 'key' } },
      ],
      files: [
        { name: 'data', uri: `hdfs://${suite.hdfsDir}/data.tgz`, as: 'archive' },
        { name: 'extra.jar', uri: `${prefix}extra.jar`, as: 'classpath' },
        { name: 'key.txt', secretKeyRef: { name: 'vault', key: 'key' } },
        { name: 'rules.txt', configMapKeyRef: { name: 'rules', key: 'text' } },
      ],
    });
    const job = await suite.untilPhase('inspect', 'Succeeded');
    const answers = out.answers();
    for (const [question, text] of Object.entries(texts)) assert.equal(answers[question], text);
    for (const question of classes) assert.doesNotMatch(answers[question], /^missing/);
    assert.match(answers['env:CLASSPATH'], /extra\.jar.*\/marks\/the\/distribution/);
    assert.doesNotMatch(answers['env:CLASSPATH'], /nested-lib\.jar/);
    assert.doesNotMatch(JSON.stringify(job) + suite.operator.log(), /from a Secret/);
    const folder = join(suite.sandbox.dir, 'logs/nodemanager', job.status.application.id);
    const logs = readdirSync(folder, { recursive: true }).filter((path) => path.endsWith('manager.log'));
    const text = logs.map((path) => readFileSync(join(folder, path), 'utf8')).join('');
    assert.match(text, /property: shop\.url, \[secret\]\n/);
    assert.doesNotMatch(text, /from a Secret/);
  });

  it('stalls on a second execute(), and runs both jobs once it is called multiPart', async () => {
    const [refused, out] = [suite.output(), suite.output()];
    const job = { jarURI: COUNTER, entryClass: 'jobs.TwoJobs', args: ['--out', refused.path] };
    await suite.applyJob('two', { mode: 'application', flinkVersion: '2.3', job });
    const stalled = await suite.untilStalled('two');
    assert.equal(stalled.reason, 'MultiPartProgram', stalled.message);
    await assertNothingRuns(suite, 'two');

    await suite.patch('flinkjob', 'two', { spec: { job: { multiPart: true, args: ['--out', out.path] } } });
    const { status } = await suite.untilPhase('two', 'Succeeded');
    assert.deepEqual(out.lines(), ['first', 'second']);
    assert.deepEqual(status.result.jobs.map(({ name, state }) => `${name} ${state}`).sort(), [
      'first FINISHED',
      'second FINISHED',
    ]);
    await assertNothingRuns(suite, 'two');
  });

  it('runs a program that calls collect()', async () => {
    const out = suite.output();
    await suite.applyJob('collect', {
      job: { jarURI: COUNTER, entryClass: 'jobs.Collect', multiPart: true, args: ['--out', out.path] },
    });
    const { status } = await suite.untilPhase('collect', 'Succeeded');
    assert.deepEqual(out.lines(), ['sum=55']);
    assert.deepEqual(
      status.result.jobs.map(({ name }) => name),
      ['collect'],
    );
  });

  it('does not run a program again whose collect() has cancelled its own job', async () => {
    const out = suite.output();
    await suite.applyJob('limit', {
      job: { jarURI: COUNTER, entryClass: 'jobs.Collect', multiPart: true, args: ['--out', out.path, '--endless'] },
    });
    const stalled = await suite.untilStalled('limit');
    assert.equal(stalled.reason, 'OutcomeUnknown', stalled.message);
    assert.match(stalled.message, /collect\(\)/);
    assert.deepEqual(out.lines(), ['sum=55']);
    assert.equal((await suite.applications('limit')).length, 1);
  });
});
