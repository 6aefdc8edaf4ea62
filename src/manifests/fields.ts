/** Finds the field that a message is about, and takes fields out of a manifest. */
import { currentName } from '../flink/names.ts';
import { isRecord, type Manifest, type Path } from './read.ts';

/** Each field, with the words by which a message could mean it. */
function* mentions(value: unknown, path: Path): Iterable<[string, Path]> {
  const steps = path.slice(1).map(String);
  const option = steps.slice(steps.indexOf('flinkConfiguration') + 1).join('.');
  for (const word of [steps.join('.'), option, currentName(option)]) yield [word, path];
  if (typeof value === 'string' && value.length > 2) yield [value.trim(), path];
  if (typeof value !== 'object' || value === null) return;
  for (const [key, field] of Object.entries(value))
    yield* mentions(field, [...path, Array.isArray(value) ? +key : key]);
}

/** The operator's refusals are worded for status, and name what they are about. The longest match is the field. */
export function fieldMeantBy(manifest: Manifest, message: string): Path {
  const named = [...mentions(manifest.value.spec, ['spec'])].filter(([word]) =>
    message.toLowerCase().includes(word.toLowerCase()),
  );
  const [[, path] = ['', ['spec']]] = named.sort(([a], [b]) => b.length - a.length);
  return path;
}

function omit(value: unknown, [step, ...rest]: Path): unknown {
  if (!isRecord(value) || typeof step !== 'string') return value;
  const { [step]: field, ...others } = value;
  return rest.length === 0 || Array.isArray(field) ? others : { ...others, [step]: omit(field, rest) };
}

/** With a list, the whole of it goes. */
export const without = (manifest: Manifest, paths: Path[]): Manifest => ({
  ...manifest,
  value: paths.reduce(omit, manifest.value) as Manifest['value'],
});
