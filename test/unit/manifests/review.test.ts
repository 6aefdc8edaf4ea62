import assert from 'node:assert/strict';
import { parseManifests } from '../../../src/manifests/read.ts';
import { review } from '../../../src/manifests/review.ts';
import { cli } from '../../support/cli.ts';
import { documentedManifests } from '../../support/documented.ts';

const manifest = (kind, name, ...lines) =>
  [
    'apiVersion: flinkyarn.io/v1beta1',
    `kind: ${kind}`,
    `metadata: {name: ${name}}`,
    'spec:',
    ...lines.map((line) => `  ${line}`),
    '',
  ].join('\n');
const JAR = 'job: {jarURI: "hdfs:///a.jar"}';
const job = (...lines) => manifest('FlinkJob', 'orders', ...lines);
const sql = (script) => job(`job: {sql: ${JSON.stringify({ script })}}`);
const CLUSTER = manifest(
  'YarnCluster',
  'default',
  'hadoopProperties: {fs.defaultFS: "hdfs://nn:8020", yarn.resourcemanager.hostname: rm}',
  'distributions: [{name: old, path: /flink/1.18.1}]',
  'tenants: [{namespaces: [default], user: etl, queues: [stream]}]',
);
const reviewed = (text) => review(parseManifests('job.yaml', text));
const mistakesIn = async (text) => (await reviewed(text))[1].map(({ line, message }) => `${line}: ${message}`);

describe('validate', () => {
  const cases = [
    ['a misspelt key, once', job('job:', '  jarUri: a'), /^6: spec.job.jarUri: unknown field. Did you mean jarURI/],
    ['a key at the wrong level', job(JAR, 'parallelism: 2'), /^6: .*belongs at spec.job.parallelism/],
    ['an unknown key in a list', job(JAR, 'files: [{name: a, uri: /a, sha265: x}]'), /files\[0\].sha265.*sha256/],
    ['a misspelt kind', manifest('Flinkjob', 'a', JAR), /^2: kind: .*Did you mean FlinkJob/],
    ['a word that kubectl reads as a boolean', job('job: {jarURI: /a.jar, args: [yes]}'), /put it in quotes/],
    ['a rule across fields', job(JAR, 'session: {name: s}', 'yarn: {}'), /^7: .*goes on the FlinkSession/],
    ['a rule of one field', job(JAR, 'upgrade: {stableTimeout: soon}'), /^6: .*must be a duration/],
    ['a name given twice', job(JAR, 'files:', '- {name: a, uri: /a}', '- {name: a, uri: /b}'), /^8: .*listed twice/],
    ['a rounded number', job(JAR, 'flinkConfiguration:', '  a.b: 9007199254740993'), /^7: .*a\.b is too large.*quotes/],
    [
      "a rounded number of a cluster's",
      `${CLUSTER}  flinkConfiguration: {a.b: -9007199254740993}`,
      /^8: .*a\.b is too large/,
    ],
    ['too little memory', job(JAR, 'taskManager: {memory: 300m}'), /^6: The TaskManager's memory/],
    ['a reserved option', job(JAR, 'flinkConfiguration:', '  yarn:', '    tags: a'), /^8: .*yarn.tags cannot be set/],
    ['text for the shell', job(JAR, 'flinkConfiguration:', '  env.java.opts.all: a;b'), /^7: .*launch script/],
    ['an unquoted version', job(JAR, 'flinkVersion: 1.20'), /^6: .*Write flinkVersion: "1.20"/],
    ['a minute that no hour has', job(JAR, 'savepoints:', '  schedule: 61 * * * *'), /^7: .*minute: 61/],
    ['a schedule that never comes', job(JAR, 'savepoints: {schedule: 0 0 30 2 *}'), /^6: .*no date matches/],
    ['a time zone in a schedule', job(JAR, 'savepoints: {schedule: TZ=CET 0 3 * * *}'), /^6: .*always in UTC/],
    ['a date for a schedule', job(JAR, 'savepoints: {schedule: "2099-01-01T03:00:00"}'), /^6: .*no colon/],
    ['a local jar', job('job:', '  jarURI: ./a.jar'), /^6: .*neither on this cluster's HDFS/],
    ["a queue that is not the tenant's", `${job(JAR, 'yarn: {queue: batch}')}---\n${CLUSTER}`, /^6: .*allows: stream/],
    ['a reserved option of a cluster', `${CLUSTER}  flinkConfiguration: {cluster.id: a}`, /^8: .*cluster.id/],
    ['a space from a web page', job(JAR).replace('kind: ', 'kind:\u00a0'), /no-break spaces/],
    ['the line in a file with bare carriage returns', job(JAR, 'mod: x').replaceAll('\n', '\r'), /^6: .*mode/],
    ['a Python script that is not shipped', job('job: {python: {script: a.py}}'), /^5: .*files has no a.py/],
    [
      'an environment that is not unpacked',
      job('job: {python: {module: a, executable: e/bin/python}}', 'files: [{name: e, uri: /e.zip}]'),
      /as: archive/,
    ],
    [
      'two jobs in a script',
      sql('INSERT INTO a SELECT 1; USE b;\ninsert into b select 1'),
      /Lines 1 and 2 .*statement set/,
    ],
    ['a script of comments', sql('-- soon'), /has no statement/],
    ['a variable with no Secret', sql("SET 'a' = '${A}'"), /Line 1 .*no Secret/],
    [
      'a script that picks its own savepoint',
      sql("SET 'execution.savepoint.path' = '/s'"),
      /use job.initialSavepointPath/,
    ],
    ['a script past the limit', sql('x'.repeat(110_000)), /longer than 100 KiB/],
    [
      'an argument that Flink 1.18 would cut',
      `${job('mode: application', 'job: {jarURI: /a.jar, args: ["a #1"]}')}---\n${CLUSTER}`,
      /has a # in it/,
    ],
    ['an alias in its own anchor', job(JAR, 'flinkConfiguration: &a {b: *a}'), /^6: .*inside its own anchor/],
    ['a command in the path of Java', job(JAR, 'flinkConfiguration: {env.java.home: "$(id)/j"}'), /launch script/],
    [
      'too little memory in a script',
      sql('SET taskmanager.memory.process.size=300m; INSERT INTO a SELECT 1'),
      /TaskManager's memory/,
    ],
    [
      "a cluster's option in a session's script",
      `${sql('SET rest.port=1; INSERT INTO a SELECT 1')}  session: {name: s}`,
      /belongs to a cluster/,
    ],
    ["a folder in the place of YARN's own", job(JAR, 'files: [{name: tmp, uri: /a/}]'), /tmp.FILE.jar is taken/],
    ['broken YAML', job(JAR, JAR), /^6: this is not valid YAML/],
  ];
  for (const [what, text, expected] of cases) {
    it(`finds ${what}`, async () => {
      const mistakes = await mistakesIn(text);
      assert.equal(mistakes.length, 1, mistakes.join('\n'));
      assert.match(mistakes[0], expected);
    });
  }

  it("checks a FlinkBlueGreenJob's template as a job, and points into it", async () => {
    const blueGreen = (field) =>
      manifest('FlinkBlueGreenJob', 'a', 'template:', '  spec:', `    ${JAR}`, `    ${field}`);
    assert.match((await mistakesIn(blueGreen('taskManager: {memory: 10m}'))).join(), /\b8\b.*does not add up/);
    assert.match((await mistakesIn(blueGreen('adopt: {applicationId: application_1_1}'))).join(), /cannot adopt/);
  });

  it('accepts fields that keep their rules, and a field with no value', async () => {
    const full = job(
      JAR,
      'yarn: {tags: [a]}',
      'logConfiguration: {log4j.properties: x}',
      'files: [{name: a, secretKeyRef: {name: s, key: k}}]',
      'deletionPolicy:',
    );
    assert.deepEqual(await mistakesIn(`${full}---\n${manifest('FlinkSavepoint', 'a', 'jobName: orders')}`), []);
  });

  it("renders a ConfigMap's script as a setting that is masked, on Flink 1.18 too", async () => {
    const script = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'c' }, data: { k: "SET 'a' = '#${A}'" } };
    const sqlJob = 'job: {sql: {configMapKeyRef: {name: c, key: k}, variablesFrom: [{secretRef: {name: s}}]}}';
    const render = async (mode) =>
      (await reviewed(`${job(sqlJob, `mode: ${mode}`)}---\n${JSON.stringify(script)}\n---\n${CLUSTER}`))[0][0]
        .rendering;
    assert.equal((await render('per-job')).job.settings['flinkyarn.secret.sql'], '******');
    assert.match((await render('application')).files['flink-conf.yaml'], /^flinkyarn.secret.sql: \*{6}$/m);
  });

  it('reads a file from Windows on standard input', async () => {
    const { out } = await cli(['validate', '-f', '-'], { input: `\ufeff${job(JAR).replaceAll('\n', '\r\n')}` });
    assert.equal(out, '✓ FlinkJob default/orders\n');
  });

  it('reads files that were joined with their byte order marks', async () => {
    const [all, mistakes] = await reviewed(`${job(JAR)}---\n\ufeff${job(JAR)}\ufeff---\n${CLUSTER}`);
    assert.deepEqual([all.length, mistakes], [3, []]);
  });

  it('finds all mistakes of a manifest at once', async () => {
    const options = ['flinkConfiguration:', '  yarn.tags: a', '  cluster.id: b', '  env.java.opts: a;b'];
    const mistakes = await mistakesIn(job(JAR, 'mod: x', 'taskManager: {memory: 300m}', ...options));
    assert.deepEqual(
      mistakes.map((each) => Number.parseInt(each)).sort((a, b) => a - b),
      [6, 7, 9, 10, 11],
    );
  });

  for (const [option, advice] of Object.entries({
    'yarn.rolled-logs.include-pattern: a': /roll-monitoring/,
    'yarn.application.type: Mine': /always "Apache Flink"/,
    'yarn.staging-directory: /tmp': /stateDir/,
    'job.autoscaler.enabled: true': /Use autoscaler/,
    'high-availability.type: kubernetes': /Use zookeeper/,
    'state.checkpoints.dir: file:///tmp': /folder on HDFS/,
    'rest.port: 8081': /takes a free port/,
    'rest.bind-port: 9000': /Use a range/,
    'flink.yarn.application.classpath: $(hadoop classpath)': /left out/,
  })) {
    it(`accepts ${option}, and says what to use`, async () => {
      const [[{ remarks }]] = await reviewed(job(JAR, 'flinkConfiguration:', '  pipeline.name: a', `  ${option}`));
      assert.deepEqual(
        remarks.map(({ line }) => line),
        [8],
      );
      assert.match(remarks[0].message, advice);
    });
  }

  it('says that an old option for memory has no effect beside the field', async () => {
    const sized = (...lines) => reviewed(job(JAR, 'flinkConfiguration: {jobmanager.heap.size: 4g}', ...lines));
    const [[[alone]], [[both]]] = [await sized(), await sized('jobManager: {memory: 2g}')];
    assert.deepEqual(alone.remarks, []);
    assert.match(both.remarks[0].message, /^jobmanager.heap.size has no effect.*jobManager.memory/);
  });

  it('warns of a parallelism that only a variable tells', async () => {
    const script = "SET 'parallelism.default' = '${P}'; INSERT INTO a SELECT 1";
    const [[{ remarks }]] = await reviewed(
      job(`job: ${JSON.stringify({ sql: { script, variablesFrom: [{ secretRef: { name: 'a' } }] } })}`),
    );
    assert.match(remarks[0].message, /does not know its value/);
  });

  it('warns on standard error, and still passes', async () => {
    const script = "SET 'parallelism.default' = '1'; INSERT INTO a SELECT 1";
    const input = job(
      `job: {parallelism: 2, sql: ${JSON.stringify({ script })}}`,
      'logConfiguration: {log4j-console.properties: a}',
    );
    const { err } = await cli(['validate', '-f', '-'], { input });
    assert.match(err, /warning: log4j-console.properties .* reads log4j.properties/);
    assert.match(err, /warning: The script's parallelism.default has no effect, since job.parallelism is set/);
  });

  it('reads the longest list that it takes in 400 MiB of heap, and refuses a longer one', async () => {
    const list = (items) => `${job(JAR)}---\nkind: Other\nlist: [${'1,'.repeat(items)}]`;
    const env = { NODE_OPTIONS: '--max-old-space-size=400' };
    assert.match((await cli(['validate', '-f', '-'], { input: list(199_000), env })).out, /✓/);
    assert.match((await cli(['validate', '-f', '-'], { input: list(2_000_000), env, code: 1 })).err, /YAML tokens/);
  }).timeout(120_000);

  it('refuses endless nesting', () => assert.throws(() => reviewed('- '.repeat(20_000)), /nested more than 200/));

  it('does not pass files that hold nothing to check', async () => {
    await assert.rejects(reviewed('apiVersion: v1\nkind: Namespace\n'), /hold no FlinkJob/);
  });

  for (const { where, text } of documentedManifests()) {
    it(`accepts ${where}`, async () => assert.deepEqual(await mistakesIn(text), []));
  }
});

describe('render', () => {
  it("gives a script's options to the cluster and the job, under the fields", async () => {
    const script = `SET 'taskmanager.memory.process.size' = '3g'; SET state.checkpoints.dir = hdfs:///mine;
      SET 'parallelism.default' = '3'; INSERT INTO a SELECT 1; RESET; SET 'parallelism.default' = '1'`;
    const rendered = async (more) =>
      (await reviewed(job(`job: {sql: ${JSON.stringify({ script })}, ${more}}`)))[0][0].rendering;
    const { files, job: request } = await rendered('');
    assert.match(files['config.yaml'], /"taskmanager.memory.process.size": "3g"/);
    assert.deepEqual([request.parallelism, request.settings['execution.checkpointing.dir']], [3, 'hdfs:///mine']);
    assert.equal((await rendered('parallelism: 2')).job.parallelism, 2);
  });

  it("keeps Java's largest whole number intact", async () => {
    const [[{ rendering, remarks }]] = await reviewed(
      job(JAR, 'flinkConfiguration: {execution.checkpointing.timeout: 9223372036854775807}'),
    );
    assert.deepEqual([rendering.job.settings['execution.checkpointing.timeout'], remarks], ['9223372036854775807', []]);
  });

  it('uses a YarnCluster that is among the files', async () => {
    const [[{ rendering, lacks }]] = await reviewed(`${job(JAR)}---\n${CLUSTER}`);
    const { queue, environment } = rendering.submission;
    assert.deepEqual([lacks, queue, environment.HADOOP_USER_NAME], [undefined, 'stream', 'etl']);
    assert.ok('flink-conf.yaml' in rendering.files);
  });

  it("shows a kerberised tenant's launch without reading its Secrets", async () => {
    const kerberos = 'kerberos: {principal: etl@A, keytabSecretRef: {namespace: a, name: b}}';
    const cluster = CLUSTER.replace('user: etl', `user: etl, ${kerberos}`).replace(
      '{fs.',
      '{hadoop.security.authentication: kerberos, fs.',
    );
    const [[{ rendering }]] = await reviewed(`${job(JAR)}---\n${cluster}`);
    assert.equal(rendering.submission.environment._KEYTAB_PRINCIPAL, 'etl@A');
    assert.match(rendering.submission.command, /YarnApplicationClusterEntryPoint/);
  });

  it('masks secrets, whether inline or referred to', async () => {
    const [[{ rendering }]] = await reviewed(
      job(
        JAR,
        'mode: application',
        'flinkConfiguration: {s3.secret-key: hunter2, containerized.master.env.DB_PASSWORD: hunter2}',
        'flinkConfigurationFrom: [{key: db.url, secretKeyRef: {name: db, key: url}}]',
      ),
    );
    assert.match(rendering.files['config.yaml'], /"db.url": "\*{6}"/);
    assert.doesNotMatch(JSON.stringify(rendering), /hunter2/);
  });
});
