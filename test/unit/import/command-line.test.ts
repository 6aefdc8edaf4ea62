import assert from 'node:assert/strict';
import { parse } from 'yaml';
import { readApaches } from '../../../src/import/apache.ts';
import { itemsOf } from '../../../src/import/lists.ts';
import { parseManifests } from '../../../src/manifests/read.ts';
import { cli } from '../../support/cli.ts';
import { importScript } from './imported.ts';

const imported = async (line) => (await importScript(line))[0];

describe('import of a command line', () => {
  it("turns each flag into its field, and leaves the program's own arguments alone", async () => {
    const { metadata, spec, notes } = await imported(
      'bin/flink run -m yarn-cluster -d -c a.B -p4 -s hdfs:///s -n -C hdfs:///k.jar -yqu q -ys 2 -ytm 2048 -yt hdfs:///c.txt -yD a=b=c hdfs:///orders-1.4.jar -p 9',
    );
    assert.deepEqual([metadata.name, notes], ['orders', '']);
    assert.deepEqual(spec, {
      job: {
        jarURI: 'hdfs:///orders-1.4.jar',
        entryClass: 'a.B',
        args: ['-p', '9'],
        parallelism: 4,
        initialSavepointPath: 'hdfs:///s',
        allowNonRestoredState: true,
      },
      taskManager: { memory: '2048m', slots: 2 },
      yarn: { queue: 'q' },
      files: [
        { name: 'k.jar', uri: 'hdfs:///k.jar', as: 'classpath' },
        { name: 'c.txt', uri: 'hdfs:///c.txt' },
      ],
      flinkConfiguration: { a: 'b=c' },
    });
  });

  it('reads the mode from the action, the target or the session', async () => {
    for (const start of ['run-application', 'run -t yarn-application']) {
      assert.equal((await imported(`flink ${start} hdfs:///a.jar`)).spec.mode, 'application');
    }
    for (const flags of ['-yid application_1_2', '-t yarn-session -Dyarn.application.id=application_1_2']) {
      const { spec, notes } = await imported(`flink run ${flags} -ytm 2g hdfs:///a.jar`);
      assert.deepEqual(spec.session, { applicationId: 'application_1_2' });
      assert.match(notes, /taskmanager.memory.process.size is left out/);
    }
  });

  it('makes job.python of the Python flags', async () => {
    const { metadata, spec, notes } = await imported(
      'flink run -py hdfs:///rates.py -pyfs hdfs:///a.py,hdfs:///b.zip -pyarch hdfs:///e.zip#venv -pyexec venv/bin/python -pyreq r.txt -j hdfs:///k.jar -Da=b --day 1',
    );
    assert.equal(metadata.name, 'rates');
    assert.deepEqual(spec, {
      job: {
        python: { script: 'rates.py', files: ['a.py', 'b.zip'], executable: 'venv/bin/python' },
        args: ['--day', '1'],
      },
      files: [
        ...['rates.py', 'a.py', 'b.zip'].map((name) => ({ name, uri: `hdfs:///${name}` })),
        { name: 'venv', uri: 'hdfs:///e.zip', as: 'archive' },
        { name: 'k.jar', uri: 'hdfs:///k.jar', as: 'classpath' },
      ],
      flinkConfiguration: { a: 'b' },
    });
    assert.match(notes, /^The requirements file is left out/);
    const inSession = await imported('flink run -yid application_1_2 -pym shop.rates -pyfs hdfs:///shop.zip');
    assert.deepEqual(inSession.spec.job.python, { module: 'shop.rates', files: ['shop.zip'] });
    assert.match(inSession.notes, /session is left out/);
  });

  it("leaves a SQL driver's script for a ConfigMap", async () => {
    const { spec, notes } = await imported(
      'flink run -c org.apache.flink.table.runtime.application.SqlDriver hdfs:///orders.jar --script hunter2',
    );
    assert.deepEqual(spec.job, { sql: { configMapKeyRef: { name: 'orders', key: 'job.sql' } } });
    assert.match(notes, /create configmap orders/);
  });

  it('makes a FlinkSession of yarn-session.sh, whose -s and -t mean other things', async () => {
    const { kind, metadata, spec } = await imported('./bin/yarn-session.sh -d -nm Shared -s 4 -t hdfs:///a.jar');
    assert.deepEqual([kind, metadata.name, spec.taskManager.slots], ['FlinkSession', 'shared', 4]);
    assert.equal(spec.files[0].as, 'classpath');
  });

  it('says what it could not carry over, and copies no secret', async () => {
    const found = await imported(
      'A=b flink run -sae -Ds3.secret-key=hunter2 -Dyarn.provided.lib.dirs=x a.jar $DAY > log',
    );
    for (const said of [
      /variable A/,
      /-sae/,
      /create secret/,
      /yarn.provided/,
      /flink-yarn upload a.jar/,
      /\$DAY/,
      /">"/,
    ]) {
      assert.match(found.notes, said);
    }
    assert.doesNotMatch(JSON.stringify(found), /hunter2/);
  });

  it('refuses what Flink would', async () => {
    await assert.rejects(imported('flink run --paralelism 2 a.jar'), /Did you mean --parallelism/);
    await assert.rejects(imported('flink run -p'), /needs a value/);
    await assert.rejects(imported('flink run -d'), /names no jar/);
    await assert.rejects(imported('flink list'), /Expected a command line/);
  });

  it('takes a pasted script, and does not take the -n of flink for its own', async () => {
    const input = `#!/bin/sh\r\nflink run \\\r\n  -n hdfs:///a.jar 'a b' ""\r\n`;
    const pasted = parse((await cli(['import', '-'], { input })).out);
    const typed = parse((await cli(['import', 'flink', 'run', '-n', 'hdfs:///a.jar', 'a b', ''])).out);
    assert.deepEqual(pasted.spec.job, { jarURI: 'hdfs:///a.jar', args: ['a b', ''], allowNonRestoredState: true });
    assert.deepEqual(typed, pasted);
  });

  it("reads both of Flink's forms of a list", () => {
    assert.deepEqual(itemsOf("[--a, 007, 'b, c']"), ['--a', '007', 'b, c']);
    assert.deepEqual(itemsOf("--a;007;'b;''c'"), ['--a', '007', "b;'c"]);
  });
});

describe('import of a whole number above 2⁵³', () => {
  it('keeps that of a command line exact', async () => {
    const { spec } = await imported('flink run -t yarn-per-job -Da.b=9007199254740993 hdfs:///a.jar 9007199254740993');
    assert.deepEqual([spec.flinkConfiguration['a.b'], ...spec.job.args], ['9007199254740993', '9007199254740993']);
  });

  it("refuses one that the YAML of Apache's operator has without quotes", () => {
    const text = 'kind: FlinkDeployment\nmetadata: {name: a}\nspec:\n  job: {args: [9007199254740993]}';
    const [manifest] = parseManifests('a.yaml', text).manifests;
    assert.throws(() => readApaches(manifest), /a.yaml:4: spec.job.args.0 is too large.*quotes/);
  });
});
