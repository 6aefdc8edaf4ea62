/** The manifests of one import, each with a name of its own, and what `validate` would say against them. */
import { parseManifests } from '../manifests/read.ts';
import { review } from '../manifests/review.ts';
import type { Launch } from './launch.ts';
import { type Imported, manifestOf, type Target } from './manifest.ts';

/** Jobs often share a name, and resources cannot. A session that jobs refer to keeps its own. */
export function manifestsOf(launches: Launch[], target: Target): Imported[] {
  const taken = new Set<string>();
  return launches.map((launch) => {
    const keepsName = launch.kind === 'FlinkSession' && launches.length > 1;
    const wanted = manifestOf(launch, keepsName ? { ...target, name: undefined } : target);
    const { name: stem, namespace } = wanted.manifest.metadata;
    const keyOf = (name: string): string => `${launch.kind} ${namespace}/${name}`;
    let name = stem;
    for (let number = 2; taken.has(keyOf(name)); number += 1) name = `${stem}-${number}`;
    taken.add(keyOf(name));
    return name === stem ? wanted : manifestOf(launch, { ...target, name });
  });
}

export async function objectionsTo({ manifest }: Imported): Promise<string[]> {
  const [, mistakes] = await review(parseManifests('', JSON.stringify(manifest)));
  return mistakes.map(({ message }) => `This is not valid yet. ${message}`);
}
