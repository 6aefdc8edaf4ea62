import assert from 'node:assert/strict';
import { parseManifests } from '../../../src/manifests/read.ts';
import { review } from '../../../src/manifests/review.ts';

async function mistakesIn({ job, ...spec }) {
  const manifest = {
    apiVersion: 'flinkyarn.io/v1beta1',
    kind: 'FlinkJob',
    metadata: { name: 'a' },
    spec: { ...spec, job: { jarURI: 'hdfs:///a.jar', ...job } },
  };
  return (await review(parseManifests('a', JSON.stringify(manifest))))[1].map(({ message }) => message).join('\n');
}

describe('what cannot work on YARN', () => {
  for (const [spec, message] of [
    [{ flinkConfiguration: { 'scheduler-mode': 'reactive' } }, /cannot be reactive/],
    [{ flinkConfiguration: { 'high-availability.storageDir': 'file:///ha' } }, /storageDir is on one node/],
    [{ flinkConfiguration: { 'security.kerberos.krb5-conf.path': '/etc/other.conf' } }, /Ship it under files/],
    [{ job: { initialSavepointPath: 'file:///savepoint' } }, /initialSavepointPath is on one node/],
    [{ logConfiguration: { 'logback.xml': '<configuration/>' } }, /only logback.xml/],
  ])
    it(`is refused: ${JSON.stringify(spec)}`, async () => assert.match(await mistakesIn(spec), message));

  it('does not include Logback where the job ships it', async () => {
    const files = [{ name: 'logback-classic.jar', uri: 'hdfs:///logback.jar', as: 'classpath' }];
    assert.equal(await mistakesIn({ files, logConfiguration: { 'logback.xml': '<configuration/>' } }), '');
  });
});
