/** `make release`: writes release/, and builds the image if Docker or Podman can. Takes the image's repository. */
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { CHECKOUT } from './checkout.ts';
import { run } from './command.ts';
import { makeRelease } from './release.ts';

const folder = join(CHECKOUT, 'release');
await rm(folder, { recursive: true, force: true });
const { image, ...files } = await makeRelease(folder, process.argv[2]);
console.log(Object.values(files).join('\n'));

const answers = await Promise.all(
  ['docker', 'podman'].map((name) =>
    run(name, ['info']).then(
      () => name,
      () => undefined,
    ),
  ),
);
const builder = answers.find(Boolean);
if (builder) await run(builder, ['build', '--tag', image, CHECKOUT]);
console.log(builder ? image : `Neither Docker nor Podman answers, so ${image} is not built.`);
