import assert from 'node:assert/strict';
import { manifestOf } from '../../../src/import/manifest.ts';
import { launchesOf } from '../../../src/import/script.ts';
import { commandsOf } from '../../../src/import/shell.ts';
import { importScript } from './imported.ts';

const RUN = 'flink run -t yarn-per-job';

describe('what an imported script leaves open', () => {
  it('stays whole in a list of files', async () => {
    const [launch] = await launchesOf(
      commandsOf(`${RUN} -Dyarn.ship-files="\${jars//[[:space:]]/;};a.txt" hdfs:///a.jar`),
      async () => {},
    );
    const { manifest, notes } = manifestOf(launch, {});
    assert.deepEqual(
      manifest.spec.files.map(({ name }) => name),
      ['${jars//[[:space:]]/;}', 'a.txt'],
    );
    assert.match(notes.join(), /Only a running shell could expand/);
  });

  for (const loop of [
    'while getopts "n:p:" option; do case $option in',
    'while [ $# -gt 0 ]; do case $1 in',
    'while [[ $# -gt 0 ]]; do case $1 in',
    'while (( $# )); do case $1 in',
  ])
    it(`has its defaults after \`${loop}\``, async () => {
      const script = `name=orders; width=4\n${loop} n) name=$OPTARG;; p) width=$2;; esac; done\n${RUN} -p $width -ynm "$name" hdfs:///a.jar`;
      const [{ metadata, spec }] = await importScript(script);
      assert.deepEqual([metadata.name, spec.job.parallelism], ['orders', 4]);
    });

  it('names no job', async () => {
    const [{ metadata }] = await importScript(`${RUN} -ynm "$name" hdfs:///orders.jar`);
    assert.equal(metadata.name, 'orders');
  });

  for (const url of [
    'jdbc:mysql://db/shop?user=a&password=hunter2',
    'mongodb://a:hunter2@db:27017',
    'jdbc:sqlserver://db;pwd=hunter2',
  ])
    it(`takes the URL ${url} for a secret, and no other`, async () => {
      const table = `CREATE TABLE t (x INT) WITH ('url' = '${url}', 'other' = 'http://db:80/a@b?tokens=1');`;
      const imported = await importScript(`${RUN} '-Dshop.url=${url}' hdfs:///a.jar\nsql-client.sh -f job.sql`, {
        'job.sql': `${table} INSERT INTO t VALUES (1);`,
      });
      assert.doesNotMatch(JSON.stringify(imported), /hunter2/);
      assert.match(imported[1].spec.job.sql.script, /'url' = '\$\{URL\}', 'other' = 'http:/);
    });

  it('takes no class for a secret', async () => {
    const [{ spec }] = await importScript(
      `${RUN} -Dfs.s3a.aws.credentials.provider=com.example.P -Dfs.s3a.secret.key=x hdfs:///a.jar`,
    );
    assert.deepEqual(spec.flinkConfiguration, { 'fs.s3a.aws.credentials.provider': 'com.example.P' });
    assert.deepEqual(
      spec.flinkConfigurationFrom.map(({ key }) => key),
      ['fs.s3a.secret.key'],
    );
  });
});
