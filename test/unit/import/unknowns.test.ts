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
