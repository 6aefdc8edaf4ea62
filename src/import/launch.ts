/** A launch as Flink's own client sees it: a program and a set of options. */
import type { Settings } from '../flink/flink.ts';
import { entryOf } from './drivers.ts';
import { lastPartOf } from './lists.ts';

export interface Launch {
  kind: 'FlinkJob' | 'FlinkSession';
  /** The job's, which need not be fit for a resource. */
  name?: string;
  /** Where the source is a resource too. */
  metadata?: { name: string; namespace?: string };
  jar?: string;
  /** Without a script, it could not be read. */
  sql?: { script?: string };
  /** The SQL file. */
  file?: string;
  /** Given for a FlinkBlueGreenJob, whose template is the job. */
  blueGreen?: { labels?: Record<string, string>; cutover?: object };
  /** The FlinkSession to run in. */
  session?: string;
  /** Fields of the spec that need no translation. */
  fields?: { job?: object; [field: string]: unknown };
  args: string[];
  classpath: string[];
  /** Under their current names. Most flags are short for one of these. */
  settings: Settings;
  adopt?: { applicationId: string; jobId?: string };
  /** What could not be carried over, and what to do about it. */
  notes: string[];
}

export const emptyLaunch = (kind: Launch['kind']): Launch => ({
  kind,
  args: [],
  classpath: [],
  settings: {},
  notes: [],
});

/** A variable's name is not its value. */
const UNKNOWN = /\$(\{[^}]{0,1000}\}|\([^)]{0,1000}\)|\w+)/g;

const resourceName = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 52)
    .replace(/^-|-$/g, '');

/** A jar's name without its version, which would be out of date with the first upgrade. */
const stemOf = (jar = ''): string => lastPartOf(jar).replace(/([-_]\d.*)?\.(jar|py|sql)$/i, '');

export function nameOf({ metadata, name, settings, jar, file, args, kind }: Launch): string {
  const names = [name, settings['yarn.application.name'], stemOf(jar ?? file ?? entryOf(args)), kind];
  return metadata?.name ?? names.map((each = '') => resourceName(each.replace(UNKNOWN, ''))).find(Boolean) ?? '';
}
