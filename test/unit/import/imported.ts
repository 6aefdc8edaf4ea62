import assert from 'node:assert/strict';
import { manifestOf } from '../../../src/import/manifest.ts';
import { launchesOf } from '../../../src/import/script.ts';
import { commandsOf } from '../../../src/import/shell.ts';
import { parseManifests } from '../../../src/manifests/read.ts';
import { review } from '../../../src/manifests/review.ts';

/** Whatever is imported must also be valid. */
export async function validManifestOf(launch) {
  const { manifest, notes } = manifestOf(launch, {});
  assert.deepEqual((await review(parseManifests('imported', JSON.stringify(manifest))))[1], []);
  return { ...manifest, notes: notes.join('\n') };
}

/** `files` are those that the script can read, by path. */
export async function importScript(script, files = {}) {
  const launches = await launchesOf(commandsOf(script), async (path) => files[path]);
  return Promise.all(launches.map(validManifestOf));
}
