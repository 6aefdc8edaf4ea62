import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openClients } from '../../../src/access/hadoop.ts';

const CORE = Object.entries({ 'fs.defaultFS': 'hdfs://127.0.0.1:8020', 'yarn.resourcemanager.hostname': '127.0.0.1' })
  .map(([name, value]) => `<property><name>${name}</name><value>${value}</value></property>`)
  .join('');

describe("a folder of Hadoop's configuration", () => {
  let folder;
  const writeCore = (more = '') =>
    writeFileSync(join(folder, 'core-site.xml'), `<configuration>${CORE}${more}</configuration>`);
  /** Permissions do not stop root, and a link to nothing stops everybody. */
  const unreadable = (name) => symlinkSync('nowhere', join(folder, name));
  const open = (hadoopConf = folder) => openClients({ hadoopConf, user: 'flink' });
  const refusal = (message) => ({ reason: 'InvalidHadoopConfig', message });

  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), 'hadoop-conf-'));
    writeCore();
  });
  afterEach(() => rmSync(folder, { recursive: true }));

  for (const name of ['core-site.xml', 'hdfs-site.xml', 'yarn-site.xml']) {
    it(`is refused if ${name} cannot be read`, async () => {
      rmSync(join(folder, name), { force: true });
      unreadable(name);
      await assert.rejects(open(), refusal(new RegExp(`${name} cannot be read: ENOENT`)));
    });
  }

  it('is refused if a site file is a folder, as a mount of a missing file leaves it', async () => {
    mkdirSync(join(folder, 'hdfs-site.xml'));
    await assert.rejects(open(), refusal(/hdfs-site.xml cannot be read: it is not a file/));
  });

  it("may hold the daemons' own files, which cannot be read", async () => {
    unreadable('ssl-server.xml');
    assert.equal((await open()).tenant.user, 'flink');
  });

  it('is refused with the cause if it cannot be listed', async () => {
    symlinkSync('loop', join(folder, 'loop'));
    await assert.rejects(open(join(folder, 'loop')), refusal(/loop cannot be read: ELOOP/));
  });
});
