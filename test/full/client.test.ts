import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { processesOf } from '../../sandbox/processes.ts';
import { testJars } from '../../sandbox/test-jobs.ts';
import { useSuite } from '../support/index.ts';
import { CountingJob, isReady } from '../support/jobs.ts';
import { containerLogs } from '../support/programs.ts';

/** The page names each difference in a table. A star stands for the rest of a name. */
const DELIBERATE = /## Differences from Flink's client(.*?)\n## /s
  .exec(readFileSync('docs/from-the-cli.md', 'utf8'))[1]
  .match(/(?<=^\|[^|]*[ ,]`)[^`|, ]+(?=`)/gm);

/** These are the shell's, YARN's and this test's. */
const INCIDENTAL = [
  '_',
  'SHLVL',
  'JVM_PID',
  'APP_SUBMIT_TIME_ENV',
  'LOCALIZATION_COUNTERS',
  'web.tmpdir',
  'yarn.application.name',
  'yarn.properties-file.location',
];

function isExplained(fact) {
  const [, name] = /^(?:config|\w+ env|\w+ flag) ([^= ]*)/.exec(fact);
  return [...DELIBERATE, ...INCIDENTAL].some((each) =>
    each.endsWith('*') ? name.startsWith(each.slice(0, -1)) : name === each,
  );
}

/** Without what differs between any two launches. */
const general = (text) =>
  text
    .replace(/(application|container)_[\d_]+/g, '$1')
    .replace(/(?<![\w.])\d{5}(?![\w.])/g, 'PORT')
    .replace(/[\da-f]{32}/g, 'ID');

describe("a container, beside one of Flink's own client", () => {
  const suite = useSuite();
  const folder = (name) => `${suite.sandbox.hadoop.fileSystem}${suite.hdfsDir}/${name}`;

  before(async () => {
    const jars = await testJars();
    await cp(join(jars, 'extra.jar'), join(suite.dir, 'deps/extra.jar'));
    await writeFile(join(suite.dir, 'deps/note.txt'), 'shipped');
    await cp(join(jars, 'inner.jar'), join(suite.dir, 'usrlib/inner.jar'));
    await cp(join(jars, 'plugin.jar'), join(suite.dir, 'plugins/plugged/plugin.jar'));
    for (const name of ['deps', 'usrlib', 'plugins'])
      await suite.hdfs.upload(join(suite.dir, name), `${suite.hdfsDir}/${name}`);
  });

  /** Lines such as `jobmanager env NAME=value`, and each role's class path. */
  async function factsOf(id) {
    const { amRPCAddress } = await suite.yarn.application(id);
    const config = await (await fetch(`http://${amRPCAddress}/jobmanager/config`)).json();
    const facts = config.map(({ key, value }) => `config ${key}=${value}`);
    const classpaths = {};
    for (const { pid, role } of suite.yarn.containers(id)) {
      const { env, argv } = processesOf(suite.sandbox.id).find((each) => each.pid === pid);
      const flags = argv.slice(1, argv.findIndex((word) => word.startsWith('org.apache.flink.')) + 1);
      facts.push(...env.map((line) => `${role} env ${line}`), ...flags.map((flag) => `${role} flag ${flag}`));
      const entries = env
        .find((line) => line.startsWith('CLASSPATH='))
        .slice('CLASSPATH='.length)
        .split(':');
      // An empty entry is the working directory too, and a repeated one changes nothing.
      classpaths[role] = [...new Set(entries.map((entry) => entry || '.'))];
    }
    return { facts: facts.map(general).filter((fact) => !/ env (_FLINK_)?CLASSPATH=/.test(fact)), classpaths };
  }

  for (const flinkVersion of ['1.20', '2.3']) {
    it(`has the same class path on Flink ${flinkVersion}, and only the listed differences`, async () => {
      const flinkConfiguration = {
        'containerized.master.env.ROLE': 'first',
        'containerized.taskmanager.env.ROLE': 'second',
        'env.java.opts.jobmanager': '-Drole=first',
        'env.java.opts.taskmanager': '-Drole=second',
      };
      const jarURI = `${suite.sandbox.hadoop.fileSystem}/jobs/rebuilt-counter.jar`;
      const files = ['deps', 'usrlib'].map((name) => ({ name, uri: folder(name), as: 'classpath' }));
      const [job, out] = [new CountingJob(suite, 'ours'), suite.output()];
      await job.create('ours', {
        mode: 'application',
        deletionPolicy: 'cancel',
        flinkVersion,
        flinkConfiguration,
        files,
        job: { jarURI, previousState: 'ignore' },
      });
      const id = await suite.flinkCli(flinkVersion).startApplication([jarURI, '--out', out.path, '--label', 'theirs'], {
        ...flinkConfiguration,
        'yarn.application.name': suite.namespace,
        'yarn.ship-files': join(suite.dir, 'deps'),
        'yarn.provided.usrlib.dir': folder('usrlib'),
      });
      await out.untilRecords(1);
      const [ours, theirs] = [await factsOf((await job.untilCounting('rebuilt')).application.id), await factsOf(id)];
      await suite.yarn.kill(id);
      await suite.delete('flinkjob', 'ours');

      const only = (whose, one, other) =>
        one.facts.filter((fact) => !other.facts.includes(fact)).map((fact) => `${fact} (${whose})`);
      const differences = [...only('ours', ours, theirs), ...only('theirs', theirs, ours)];
      assert.deepEqual(ours.classpaths, theirs.classpaths);
      assert.deepEqual(Object.keys(ours.classpaths).sort(), ['jobmanager', 'taskmanager']);
      assert.deepEqual(
        differences.filter((fact) => !isExplained(fact)),
        [],
      );
    });
  }

  it('loads plugins and folders, and prints UTF-8 with no locale', async () => {
    const out = suite.output();
    const expected = {
      'file:deps/note.txt': 'shipped',
      [`size:plugged://${suite.dir}/deps/note.txt`]: '7',
      [`print:${encodeURIComponent('你好')}`]: 'printed',
    };
    const classes = ['class:extra.Greeting', 'class:inner.Greeting'];
    await suite.applyJob('inspect', {
      job: {
        jarURI: 'hdfs:///jobs/counter.jar',
        entryClass: 'jobs.Inspect',
        args: ['--out', out.path, ...Object.keys(expected), ...classes],
      },
      files: ['deps', 'usrlib', 'plugins'].map((name) => ({ name, uri: `${folder(name)}/`, as: 'classpath' })),
      flinkConfiguration: {
        'containerized.taskmanager.env.LC_ALL': 'C',
        'metrics.reporter.log.factory.class': 'org.apache.flink.metrics.slf4j.Slf4jReporterFactory',
        'metrics.reporter.log.interval': '1s',
      },
    });
    await suite.untilPhase('inspect', 'Succeeded');
    const answers = out.answers();
    for (const [question, answer] of Object.entries(expected)) assert.equal(answers[question], answer);
    for (const question of classes) assert.doesNotMatch(answers[question], /^missing/);
    const logs = Object.values(containerLogs(suite, (await suite.hosts('inspect'))[0].id)).join('\n');
    for (const text of ['你好', 'Starting metrics report']) assert.ok(logs.includes(text), text);
  });

  it('runs twice on one node with a pasted rest.port, with a class path for both roles', async () => {
    const flinkConfiguration = { 'rest.port': 8081, 'flink.yarn.application.classpath': '/opt/extra' };
    const jobs = ['one', 'two'].map((name) => new CountingJob(suite, name));
    for (const job of jobs) await job.create('first', { flinkConfiguration });
    for (const job of jobs) {
      const { classpaths } = await factsOf((await job.untilCounting('first')).application.id);
      assert.ok(classpaths.jobmanager.includes('/opt/extra') && classpaths.taskmanager.includes('/opt/extra'));
    }
    assert.match(
      await suite.kubectl('get', 'events', '--field-selector=reason=IneffectiveSetting'),
      /rest.port has no effect/,
    );
  });

  it('is imported with its version, and plan says when adopt would be ignored', async () => {
    const out = suite.output();
    const jar = `${suite.sandbox.hadoop.fileSystem}/jobs/counter.jar`;
    const id = await suite
      .flinkCli('2.3')
      .startApplication([jar, '--out', out.path], { 'yarn.application.name': suite.namespace });
    await out.untilRecords(1);
    await suite.untilJob('one', isReady);
    const { out: input } = await suite.cli([
      'import',
      '--cluster',
      suite.cluster,
      '--application',
      id,
      '--name',
      'one',
      '--jar',
      jar,
    ]);
    assert.match(input, /flinkVersion: "2.3"/);
    assert.match((await suite.cli(['plan', '-f', '-'], { input })).out, /adopt is ignored/);
  });
});
