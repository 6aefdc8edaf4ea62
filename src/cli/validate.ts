import { refuseAny } from '../manifests/mistakes.ts';
import { type FileOptions, readManifests } from '../manifests/read.ts';
import { lackingIn, review, titleOf } from '../manifests/review.ts';
import { type Format, paint, print, printData, remark, report } from './terminal.ts';

export async function run(options: FileOptions & { output?: Format }): Promise<void> {
  const [reviewed, mistakes] = await review(await readManifests(options), options.namespace);
  const valid = reviewed.map(({ resource }) => titleOf(resource));
  const remarks = reviewed.flatMap((each) => each.remarks ?? []);
  if (options.output) printData(options.output, { valid, mistakes, ...(remarks.length > 0 && { remarks }) });
  else print(...valid.map((title) => `${paint('green', '✓')} ${title}`));
  for (const each of remarks) report(each, 'warning: ');
  refuseAny(mistakes);
  for (const name of lackingIn(reviewed)) {
    remark(`Tenant, queue and Flink version were not checked: add YarnCluster "${name}" with another -f.`);
  }
}
