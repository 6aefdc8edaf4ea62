import { Refused } from '../runtime/problem.ts';
import { refuseAny } from '../manifests/mistakes.ts';
import { type FileOptions, readManifests } from '../manifests/read.ts';
import { lackingIn, review, titleOf } from '../manifests/review.ts';
import { type Format, print, printData, remark, yamlOf } from './terminal.ts';

export async function run(options: FileOptions & { output?: Format }): Promise<void> {
  const [reviewed, mistakes] = await review(await readManifests(options), options.namespace);
  refuseAny(mistakes);
  const renderings = reviewed.flatMap(({ resource, rendering }) =>
    rendering ? [{ resource: titleOf(resource), ...rendering }] : [],
  );
  if (renderings.length === 0)
    throw new Refused('NoManifests', 'The files hold no FlinkJob or FlinkSession to render.');
  if (options.output === 'json') printData('json', renderings);
  else print(renderings.map(yamlOf).join('\n---\n'));
  remark(
    "Ids, checksums, sizes and words in capitals are placeholders, and of Flink's jars only flink-dist is listed.",
  );
  for (const name of lackingIn(reviewed)) {
    remark(
      `YarnCluster "${name}" is not among the files, so its user, paths and defaults are missing: add it with -f.`,
    );
  }
}
