import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { run } from '../../sandbox/command.ts';
import { makeRelease } from '../../sandbox/release.ts';
import { crdFiles } from '../../src/api/crds.ts';
import { assertContinuous, CountingJob, eventually, useSuite } from '../support/index.ts';
import { scrape, sumOf } from '../support/metrics.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const QUICKLY = ['--prefer-offline', '--no-audit', '--no-fund'];

describe('the package, installed outside the checkout', () => {
  const suite = useSuite({ operator: false });
  let dir;
  let repository;
  let job;

  before('commit the working tree to a repository of its own', async () => {
    job = new CountingJob(suite, 'packaged');
    dir = await mkdtemp(join(tmpdir(), 'flink-yarn-package-'));
    repository = join(dir, 'repository');
    const files = await run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: ROOT });
    for (const file of files.split('\0').filter((each) => each && existsSync(join(ROOT, each)))) {
      await cp(join(ROOT, file), join(repository, file));
    }
    const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
    for (const args of [['init'], ['add', '.'], [...author, 'commit', '--no-gpg-sign', '-m', 'Test']]) {
      await run('git', args, { cwd: repository });
    }
  });
  after(() => rm(dir, { recursive: true, force: true }));

  /** Installs it, tries both of its commands, and makes it the suite's operator. */
  async function install(name, source) {
    const prefix = join(dir, name);
    await mkdir(prefix);
    await run('npm', ['install', '--prefix', prefix, ...QUICKLY, source], { cwd: prefix });
    const bin = (command) => join(prefix, 'node_modules/.bin', command);
    for (const command of ['flink-yarn', 'kubectl-flinkyarn']) {
      assert.equal(await run(bin(command), ['crds'], { cwd: prefix }), Object.values(crdFiles()).join(''));
    }
    await suite.install({ program: [bin('flink-yarn')] });
    await suite.operator.start();
  }

  it('from the release, runs a job', async () => {
    await install('packed', (await makeRelease(join(dir, 'release'))).package);
    await job.create('packed');
    await job.untilCounting('packed');
  });

  it('from a git URL, runs the next version of that job, and measures it', async () => {
    await install('cloned', `git+file://${repository}`);
    await job.edit('cloned');
    await job.untilCounting('cloned');
    assertContinuous(job.out.records());

    const value = async (name, labels) => sumOf(await scrape(suite.operator), `flinkyarn_${name}`, labels);
    assert.equal(await value('upgrade_pause_seconds_count'), 1);
    assert.ok(await value('calls_total', { service: 'JobManager', code: 200 }));
    await eventually(
      () => value('job_checkpoint_age_seconds'),
      (age) => age > 0 && age < 120,
    );
  });
});
