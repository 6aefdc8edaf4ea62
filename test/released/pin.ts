/** Writes the golden files of a release: `node --import=tsx test/released/pin.ts COMMIT`. See README.md. */
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const root = join(import.meta.dirname, '../..');
const git = (...args) => execFileSync('git', args, { cwd: root, maxBuffer: 2 ** 30 });

const [given] = process.argv.slice(2);
if (!given) throw new Error('Name the commit or tag of the release.');
const commit = String(git('rev-parse', '--verify', `${given}^{commit}`)).slice(0, 7);
const release = mkdtempSync(join(tmpdir(), 'release-'));
try {
  execFileSync('tar', ['-x', '-C', release], {
    input: git('archive', commit, 'package.json', 'java', 'src', 'test/sim'),
  });
  symlinkSync(join(root, 'node_modules'), join(release, 'node_modules'));
  cpSync(join(import.meta.dirname, 'recorder'), join(release, 'test/released/recorder'), { recursive: true });
  mkdirSync(join(release, 'golden/stages'), { recursive: true });
  execFileSync('node_modules/.bin/mocha', ['--import=tsx', '--timeout=0', 'test/released/recorder/record.ts'], {
    cwd: release,
    stdio: 'inherit',
  });
  const pinned = join(import.meta.dirname, 'golden', commit);
  rmSync(pinned, { recursive: true, force: true });
  cpSync(join(release, 'golden'), pinned, { recursive: true });
} finally {
  rmSync(release, { recursive: true });
}
