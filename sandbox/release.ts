/** What a user installs from, all of the package's version. */
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { CHART } from './chart.ts';
import { CHECKOUT } from './checkout.ts';
import { run } from './command.ts';
import { namespaceManifest } from './manifests.ts';
import { kubernetesBin } from './tools.ts';

export interface Release {
  image: string;
  /** The paths of the files. */
  package: string;
  chart: string;
  install: string;
}

const [NAME, NAMESPACE] = ['flink-yarn-operator', 'flink-yarn'];

/** `repository` is where the image will be. install.yaml names it. */
export async function makeRelease(folder: string, repository = NAME): Promise<Release> {
  const { version } = JSON.parse(await readFile(join(CHECKOUT, 'package.json'), 'utf8')) as { version: string };
  const helm = join(await kubernetesBin(), 'helm');
  const [archive, install] = [`${NAME}-${version}.tgz`, join(folder, 'install.yaml')];
  const chart = join(folder, 'chart', archive);
  await mkdir(folder, { recursive: true });
  await run('npm', ['pack', '--silent', '--pack-destination', folder], { cwd: CHECKOUT });
  await run(helm, ['package', CHART, '--destination', join(folder, 'chart')]);
  // The oldest Kubernetes that the chart supports.
  const options = [
    '--include-crds',
    '--kube-version=1.25.0',
    '--namespace',
    NAMESPACE,
    '--set-string',
    `image.repository=${repository}`,
  ];
  await writeFile(
    install,
    stringify(namespaceManifest(NAMESPACE)) + (await run(helm, ['template', NAME, chart, ...options])),
  );
  return { image: `${repository}:${version}`, package: join(folder, archive), chart, install };
}
