import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { readFileSync } from 'node:fs';
import { parse, parseAllDocuments } from 'yaml';
import { COUNTERPARTS } from '../../../src/import/apache-options.ts';
import { readApaches } from '../../../src/import/apache.ts';
import { commandsOf } from '../../../src/import/shell.ts';
import { parseManifests } from '../../../src/manifests/read.ts';
import { cli } from '../../support/cli.ts';
import { importScript, validManifestOf } from './imported.ts';

const RUN = 'flink run -m yarn-cluster';
const JAR = 'hdfs:///j/one.jar';
const argsOf = async (script) => (await importScript(script)).map(({ spec }) => spec.job.args);

describe('import of a shell script', () => {
  const cases = {
    'two commands and a comment': [`${RUN} ${JAR} --topic a # nightly\n${RUN} ${JAR} b`, [['--topic', 'a'], ['b']]],
    'quoted operators': [`${RUN} ${JAR} -d '|' ';' ">5" 2>&1 | tee log`, [['-d', '|', ';', '>5']]],
    'variables and arrays': [
      `T="a b"; A=(-x "$T"); A+=(c)\n${RUN} ${JAR} $T "\${A[@]}" \${U:-d}`,
      [['a', 'b', '-x', 'a b', 'c', 'd']],
    ],
    'a loop': [`for t in a b; do nohup ${RUN} ${JAR} $t & done`, [['a'], ['b']]],
    'a function': [`go() { local t=$1; shift; ${RUN} ${JAR} "$t" "$@"; }\ngo a b; go a b; go c`, [['a', 'b'], ['c']]],
    'a function that only an argument calls': [`go() { ${RUN} ${JAR} a; go; }\n"$1"`, [['a']]],
    'a command in a variable': [
      `C="${RUN} ${JAR} 'a b'"; echo $C; eval "$C"; su - etl -c "$C c"`,
      [['a b'], ['a b', 'c']],
    ],
    'commands for another machine': [`ssh edge "${RUN} ${JAR} a"\nssh edge <<E\n${RUN} ${JAR} b\nE`, [['a'], ['b']]],
    'options that only a branch sets': [`if x; then R=(-s a); fi; flink run \${R[@]+"\${R[@]}"} -d ${JAR} a`, [['a']]],
    'a folder that is given twice': ['flink run-application -Dyarn.ship-files=code -pyfs code -pym main a', [['a']]],
    'words that ssh joins': [`ssh -i key edge ${RUN} ${JAR} "'a b'"`, [['a b']]],
    'no default for what a branch has set': [`if x; then Q=a; fi; ${RUN} ${JAR} \${Q:-d}`, [['$Q']]],
    'a substitution': [`ID=$(sh bin/flink run -c a.B ${JAR} a | grep JobID)`, [['a']]],
    'an option that is commented out': [`${RUN} ${JAR} a \\ \r\n  # --b \\\r\n  --c`, [['a', '--c']]],
  };
  for (const [what, [script, args]] of Object.entries(cases))
    it(`reads ${what}`, async () => assert.deepEqual(await argsOf(script), args));

  it('makes the same words as bash', () => {
    const plain = ['a', ' ', '\\ ', '\\$', "''", '""', "'$A b'", '"x\\"\\y"', "$'\\t'", '\\\n'];
    const atom = fc.constantFrom(
      ...plain,
      ...['$A', '${E}', '${P}', '${L[@]}', '${L[*]}', '${L[1]}', '${N[@]}', '${E:-d}', '${A:+p}', '${E-d}'].flatMap(
        (each) => [each, `"${each}"`],
      ),
    );
    const lines = fc.sample(fc.array(atom, { minLength: 1, maxLength: 6 }), { seed: 1, numRuns: 500 });
    const script = [
      'A="1 2"; E=; P=" p "; L=(x "y z"); N=()',
      ...lines.map((atoms) => `show . ${atoms.join('').replace(/\$A(?=\w|\\\n)/g, '${A}')} .`),
    ].join('\n');
    const printed = execFileSync('bash', ['-c', `show() { printf '[%s]' "$@"; echo; }\n${script}`], {
      encoding: 'utf8',
    });
    const ours = commandsOf(script).map(({ words }) =>
      words
        .slice(1)
        .map((word) => `[${word}]`)
        .join(''),
    );
    assert.deepEqual(ours, printed.trimEnd().split('\n'));
  });

  it('does not take an unknown variable for the jar', async () => {
    const [{ spec, notes }] = await importScript(
      `flink run-application -t yarn-application \${RESTORE} -c a.Main ${JAR}`,
    );
    assert.deepEqual(spec.job, { jarURI: JAR, entryClass: 'a.Main' });
    assert.match(notes, /options in \$\{RESTORE\} are left out/);
  });

  it('does not guess which branch sets a variable, and names what it cannot know', async () => {
    const script = `T=a; if [ -n "$1" ]; then T=b; fi\ncase $2 in start) ${RUN} ${JAR} $T $(date +%F) '$V';; esac; kinit`;
    const [{ spec, notes }] = await importScript(script);
    assert.deepEqual(spec.job.args, ['$T', '$(date +%F)', '$V']);
    assert.match(notes, /expand \$T, \$\(date \+%F\)\. .*Line 2 runs only under a condition.*left out: kinit\./s);
  });

  it('says to ship a file that main() reads, and ships a folder', async () => {
    const [{ spec, notes }] = await importScript(`${RUN} -yt deps ${JAR} --conf /home/etl/job.properties`);
    assert.deepEqual(spec.files, [{ name: 'deps', uri: 'hdfs:///jobs/deps/', as: 'classpath' }]);
    assert.match(notes, /If \/home\/etl\/job.properties is a local file, ship it/);
  });

  it('takes a name with a version for a folder, and USER=… for shell', async () => {
    const { spec } = parse((await cli(['import', '-'], { input: `USER=etl ${RUN} -yt deps-1.0 ${JAR}` })).out);
    assert.equal(spec.files[0].as, 'classpath');
  });

  it('sends jobs to the session that the script starts or attaches', async () => {
    const [session, guest, own] = await importScript(
      `flink-yarn-session -d -nm shared\nflink run ${JAR}\n${RUN} ${JAR}`,
    );
    assert.deepEqual(
      [session.kind, guest.spec.session, own.spec.session],
      ['FlinkSession', { name: 'shared' }, undefined],
    );
    const applicationId = 'application_1700000000000_0001';
    const attached = await importScript(`yarn-session.sh -id ${applicationId}; flink run ${JAR}`);
    assert.deepEqual(
      attached.map(({ spec }) => spec.session),
      [{ applicationId }],
    );
    const { out, err } = await cli(['import', 'yarn-session.sh', '-id', applicationId]);
    assert.deepEqual(parse(out).spec.session, { applicationId });
    assert.match(err, /not valid yet/);
  });

  it('takes the old names of memory sizes, and leaves out what has no effect', async () => {
    const [{ spec, notes }] = await importScript(
      `${RUN} -Djobmanager.heap.size=4096m -Dyarn.staging-directory=/a ${JAR}`,
    );
    assert.deepEqual([spec.jobManager, spec.flinkConfiguration], [{ memory: '4096m' }, undefined]);
    assert.match(notes, /Left out. yarn.staging-directory/);
  });

  for (const [what, script, message] of [
    ['an open quote', `echo\n${RUN} ${JAR} 'a`, /Line 2 is not valid shell/],
    ['a lost backslash', `${RUN} ${JAR}\n  --topic a`, /Line 2 starts with an option/],
    ['a variable that doubles', `A=a${'; A=$A$A'.repeat(40)}`, /more than 16 MiB/],
    ['loops in loops', `${'for a in 1 2 3 4 5 6; do '.repeat(20)}:${'; done'.repeat(20)}`, /too long/],
    ['an eval of itself', `A='eval $A'; eval $A`, /nested too deeply/],
  ])
    it(`refuses ${what}`, () => assert.rejects(importScript(script), message));
});

describe('import of SQL', () => {
  const INIT =
    "SET 'sql-client.verbose' = 'true';\nset yarn.application.queue=etl;\nADD JAR '/opt/kafka.jar';\nUSE db -- last";
  const JOB = `-- Orders\nSET 'pipeline.name' = 'Daily Orders';\nSET 'parallelism.default' = '4';
CREATE TABLE t (x INT) WITH ('password' = 'hunter2');\nINSERT INTO t VALUES (1);\nINSERT INTO t VALUES (2);`;

  it("joins the client's files, and moves fields, jars and secrets out of them", async () => {
    const [{ metadata, spec, notes }] = await importScript('sql-client.sh embedded -i init.sql -f job.sql', {
      'init.sql': INIT,
      'job.sql': JOB,
    });
    const script = `USE db -- last\n;\n\n${JOB.replace(/SET 'par.*\n/, '').replace('hunter2', '${PASSWORD}')}\n`;
    assert.equal(metadata.name, 'daily-orders');
    assert.deepEqual(spec, {
      job: { sql: { script, variablesFrom: [{ secretRef: { name: 'daily-orders-sql' } }] }, parallelism: 4 },
      yarn: { queue: 'etl' },
      files: [{ name: 'kafka.jar', uri: 'hdfs:///jobs/kafka.jar', as: 'classpath' }],
    });
    assert.match(notes, /run together.*--from-literal=PASSWORD=….*sql-client.verbose/s);
  });

  it('reads here-documents as the shell does', async () => {
    const scripts = await importScript(
      "T=a\nsql-client.sh <<E\nINSERT INTO \\`$T\\` VALUES (1);\nE\ncat > b.sql <<E\nINSERT INTO \\`b\\` VALUES (1);\nE\nsql-client.sh -f b.sql\nsql-client.sh <<'E'\nINSERT INTO `$T` VALUES (1);\nE",
    );
    assert.deepEqual(
      scripts.map(({ spec }) => spec.job.sql.script.split(' ')[2]),
      ['`a`', '`b`', '`$T`'],
    );
  });

  it('reads a pipe, and leaves an option in the script if its value changes', async () => {
    const sql =
      "SET parallelism.default=8; RESET; CREATE FUNCTION f AS 'a.F' USING JAR '/f.jar'; INSERT INTO a VALUES (1);\n";
    const [{ spec, notes }] = await importScript('cat a.sql | sql-client.sh', { 'a.sql': sql });
    assert.deepEqual(spec.job, { sql: { script: sql } });
    assert.match(notes, /USING JAR on HDFS/);
  });

  it('leaves a file that is not there for a ConfigMap', async () => {
    const [{ spec, notes }] = await importScript('sql-client.sh -f /opt/rates.sql');
    assert.deepEqual(spec.job.sql, { configMapKeyRef: { name: 'rates', key: 'job.sql' } });
    assert.match(notes, /no file \/opt\/rates.sql/);
  });

  it('runs batch jobs in turn if the script says so, from a Windows file on standard input', async () => {
    const input = `\ufeffset table.dml-sync=true;\r\nINSERT INTO a VALUES (1);\r\nINSERT INTO b VALUES (1);`;
    assert.equal(parse((await cli(['import', '-f', '-'], { input })).out).spec.job.multiPart, true);
  });
});

describe("import of Apache's manifests", () => {
  const apaches = (kind, spec) =>
    JSON.stringify({ apiVersion: 'flink.apache.org/v1beta1', kind, metadata: { name: 'a', namespace: 'shop' }, spec });
  const imported = (kind, spec) => validManifestOf(readApaches(parseManifests('a', apaches(kind, spec)).manifests[0]));

  it('makes a FlinkJob of a FlinkDeployment, and names all that it leaves out', async () => {
    const { metadata, spec, notes } = await imported('FlinkDeployment', {
      image: 'flink:1.20',
      flinkVersion: 'v1_20',
      flinkConfiguration: {
        'taskmanager.numberOfTaskSlots': 2,
        'high-availability': 'kubernetes',
        'job.autoscaler.enabled': 'true',
      },
      jobManager: { resource: { memory: '2048m', cpu: 0.5 }, replicas: 2 },
      taskManager: { resources: { requests: { memory: '2Gi', cpu: '1500m' } } },
      logConfiguration: { 'log4j-console.properties': 'a' },
      job: { jarURI: 'local:///opt/flink/usrlib/a.jar', args: ['-n', 7], parallelism: 2, state: 'suspended' },
    });
    assert.deepEqual(metadata, { name: 'a', namespace: 'shop' });
    assert.deepEqual(spec, {
      mode: 'application',
      flinkVersion: '1.20',
      job: {
        jarURI: 'hdfs:///jobs/a.jar',
        args: ['-n', '7'],
        parallelism: 2,
        state: 'suspended',
        upgradeMode: 'stateless',
      },
      jobManager: { memory: '2048m', cpu: 1 },
      taskManager: { memory: '2Gi', cpu: 2, slots: 2 },
      logConfiguration: { 'log4j.properties': 'a' },
      autoscaler: { mode: 'apply' },
    });
    for (const said of [
      /image is left/,
      /jobManager.replicas is left/,
      /stateless/,
      /high-availability.type/,
      /upload/,
    ])
      assert.match(notes, said);
  });

  it("gives a job the parallelism that Apache's operator gives it", async () => {
    const { spec } = await imported('FlinkDeployment', {
      flinkConfiguration: { 'taskmanager.numberOfTaskSlots': '4' },
      taskManager: { replicas: 3 },
      job: { jarURI: JAR, parallelism: 1 },
    });
    assert.equal(spec.job.parallelism, 12);
  });

  it('makes a FlinkBlueGreenJob, with a field or a remark for each option', async () => {
    const flinkConfiguration = {
      'job.autoscaler.enabled': 'true',
      'job.autoscaler.metrics.window': '15 min',
      'kubernetes.operator.job.autoscaler.vertex.max-parallelism': '24',
      'job.autoscaler.quota.cpu': '8',
      'kubernetes.operator.periodic.savepoint.interval': '6h',
      'kubernetes.operator.job.savepoint-on-deletion': 'true',
    };
    const { kind, spec, notes } = await imported('FlinkBlueGreenDeployment', {
      configuration: { 'kubernetes.operator.bluegreen.abort.grace-period': '90 s' },
      ingress: {},
      template: {
        metadata: { labels: { team: 'a' } },
        spec: { flinkConfiguration, job: { jarURI: JAR, autoscalerResetNonce: 2 } },
      },
    });
    assert.deepEqual(
      [kind, spec.cutover, spec.template.metadata],
      ['FlinkBlueGreenJob', { timeout: '90s' }, { labels: { team: 'a' } }],
    );
    assert.deepEqual(spec.template.spec, {
      mode: 'application',
      job: { jarURI: JAR, upgradeMode: 'stateless' },
      autoscaler: { mode: 'apply', window: '15m', maxParallelism: 24, resetNonce: 2 },
      savepoints: { schedule: '0 */6 * * *' },
      deletionPolicy: 'savepoint',
    });
    assert.deepEqual(notes.match(/\S+(?= is left out)/g), ['ingress', 'job.autoscaler.quota.cpu']);
  });

  it('has each option that it carries over in the manual', () => {
    const rows = readFileSync('docs/from-the-cli.md', 'utf8').split('\n');
    const isListed = ([key, field]) => rows.some((row) => row.includes(`\`${key}\``) && row.includes(`| \`${field}\``));
    assert.deepEqual(
      COUNTERPARTS.filter((each) => !isListed(each)),
      [],
    );
  });

  it("reads the flags of Python's driver from the arguments", async () => {
    const { spec } = await imported('FlinkDeployment', {
      job: {
        jarURI: 'local:///opt/flink/opt/flink-python.jar',
        entryClass: 'org.apache.flink.client.python.PythonDriver',
        args: ['-pyclientexec', '/usr/bin/python3', '-py', '/opt/a.py', '--day', '1'],
      },
    });
    assert.deepEqual(
      [spec.job.python, spec.job.args],
      [{ script: 'a.py', executable: '/usr/bin/python3' }, ['--day', '1']],
    );
  });

  it('makes a session and its job, which may share a name', async () => {
    const input = `${apaches('FlinkDeployment', {})}\n---\n${apaches('FlinkSessionJob', { deploymentName: 'a', job: { jarURI: JAR } })}`;
    const all = parseAllDocuments((await cli(['import', '-f', '-'], { input })).out).map((each) => each.toJS());
    assert.deepEqual(
      all.map(({ kind, metadata, spec }) => [kind, metadata.name, spec.session]),
      [
        ['FlinkSession', 'a', undefined],
        ['FlinkJob', 'a', { name: 'a' }],
      ],
    );
  });
});
