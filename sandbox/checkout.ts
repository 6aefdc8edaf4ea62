/** The project's files, as they are now and as they were released. */
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cached } from './cache.ts';
import { run } from './command.ts';

export const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));

/** The folder with that commit's files, built with that commit's packages. */
export function builtCommit(commit: string): Promise<string> {
  return cached(`operator-${commit}`, `Building commit ${commit}`, async (target, scratch) => {
    await run('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: CHECKOUT }).catch((cause: unknown) => {
      const remedy = 'Use a git clone with the whole history; "git fetch --unshallow" completes a shallow one.';
      throw new Error(`Git does not find commit ${commit} in ${CHECKOUT}. ${remedy}`, { cause });
    });
    const archive = join(scratch, 'files.tar');
    await run('git', ['archive', '--output', archive, commit], { cwd: CHECKOUT });
    await mkdir(target);
    await run('tar', ['-xf', archive], { cwd: target });
    await run('npm', ['ci', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund'], { cwd: target });
    await run('npm', ['run', 'prepare'], { cwd: target });
  });
}
